"""Usage: streams.py [--device gpu] [--switches] [--margay PATH]

The programs in examples/stream against their sequential C, with the times that --time gives.
Needs NumPy, and on a GPU CuPy.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from table import Table

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = sorted((ROOT / "examples/stream").glob("*.str"))
SWITCHES = ["fusion", "fission", "indexing", "shared", "coalescing", "helpers", "padding"]
SWITCHES += ["prefetch", "unrolling"]
Times = dict[str, float]


def measure(margay: str, example: Path, data: Path, options: list[str], runs: int = 2) -> Times:
    """The least seconds of each kind for an iteration."""
    words = [margay, "stream", str(example), "--input", str(data), "--output", "/dev/null"]
    best: Times = {}
    for _ in range(runs):
        report = subprocess.run([*words, "--time", *options], capture_output=True, check=True)
        line = report.stderr.decode().splitlines()[-1]
        for kind, seconds in re.findall(r"(\w+) (\d+\.\d+)", line):
            best[kind] = min(best.get(kind, np.inf), float(seconds) / int(line.split()[1]))
    return best


def low_pass(taps: int, cutoff: float) -> Any:
    return 2 * cutoff * np.sinc(2 * cutoff * (np.arange(taps) - (taps - 1) / 2)) * np.hamming(taps)


def receiver_with_cupy(samples: Any) -> tuple[float, float]:
    """The seconds for a sample of sound, without and with transfers from pinned memory."""
    import cupy
    from cupyx import empty_like_pinned
    from cupyx.scipy.signal import upfirdn

    decay = np.exp(-1 / 3.6)
    taps = low_pass(64, 100 / 960), low_pass(80, 15 / 240), (1 - decay) * decay ** np.arange(24)
    channel, audio, emphasis = (cupy.asarray(weights, "f4") for weights in taps)
    pinned = empty_like_pinned(samples)
    pinned[:] = samples
    station, best = cupy.empty_like(cupy.asarray(samples)), [np.inf, np.inf]
    for _ in range(5):
        start = time.perf_counter()
        station.set(pinned)
        cupy.cuda.Device().synchronize()
        copied = time.perf_counter()
        narrow = upfirdn(channel, station, down=4)
        turns = cupy.angle(narrow[1:] * narrow[:-1].conj()) * np.float32(240 / (2 * np.pi * 75))
        sound = upfirdn(emphasis, upfirdn(audio, turns, down=5))
        cupy.cuda.Device().synchronize()
        computed = time.perf_counter()
        sound.get()
        best = [min(best[0], computed - copied), min(best[1], time.perf_counter() - start)]
    return best[0] / sound.size, best[1] / sound.size


def report_means(table: Table, rows: list[list[float]], blanks: int) -> None:
    means = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    table.row("geometric mean", *[""] * blanks, *(f"{mean:.2f}x" for mean in means))


def report_cpu(margay: str, data: Path) -> None:
    table = Table("On the cpu device.", "Example", "ns", "vs C", "whole run")
    rows = []
    for example in EXAMPLES:
        own, plain = (measure(margay, example, data, how, 3) for how in ([], ["--sequential"]))
        rows.append([plain["host"] / own["kernels"], plain["running"] / own["running"]])
        table.row(example.stem, f"{own['kernels'] * 1e9:.1f}", *(f"{x:.2f}x" for x in rows[-1]))
    report_means(table, rows, 1)


def with_transfers(times: Times) -> float:
    return times["upload"] + times["kernels"] + times["download"]


def report_gpu(margay: str, data: Path, samples: Any, switches: list[str]) -> None:
    ways = [["--device", "gpu", "--without", switch] for switch in ["", "all", *switches]]
    ways.append(["--sequential", "--iterations", "100000"])
    with ThreadPoolExecutor(16) as pool:  # fills the cache
        short = [(example, [*way, "--iterations", "1"]) for example in EXAMPLES for way in ways]
        list(pool.map(lambda job: measure(margay, job[0], data, job[1], 1), short))
    columns = ["ns", "vs C", "with transfers", "whole run", "vs none", *switches]
    table = Table("On the GPU; a switch's column is the slowdown without it.", "Example", *columns)
    rows = []
    for example in EXAMPLES:
        own, plain = (
            measure(margay, example, data, ways[0]),
            measure(margay, example, data, ways[-1]),
        )
        others = [measure(margay, example, data, way, 1) for way in ways[1:-1]]
        rows.append([plain["host"] / own["kernels"], plain["host"] / with_transfers(own)])
        rows[-1] += [plain["running"] / own["running"]]
        rows[-1] += [other["kernels"] / own["kernels"] for other in others]
        table.row(example.stem, f"{own['kernels'] * 1e9:.3f}", *(f"{x:.2f}x" for x in rows[-1]))
        if example.stem == "fm_receiver":
            receiver = own
    report_means(table, rows, 1)
    alone, whole = receiver_with_cupy(samples.view("c8"))
    print(f"\nfm_receiver against CuPy: {alone / receiver['kernels']:.2f}x, ", end="")
    print(f"and {whole / with_transfers(receiver):.2f}x with transfers")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--switches", action="store_true", help="also turn each off alone")
    parser.add_argument("--margay", default=str(ROOT / "build/bin/margay"))
    options = parser.parse_args()
    words = 1 << (26 if options.device == "gpu" else 24)
    samples = np.random.default_rng(1).standard_normal(words, "f4")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "samples")
        samples.tofile(data)
        if options.device == "gpu":
            report_gpu(options.margay, data, samples, SWITCHES if options.switches else [])
        else:
            report_cpu(options.margay, data)


if __name__ == "__main__":
    main()
