"""Plain C loops under `margay cc`, against the C compilers' own optimisers."""

import math
import statistics

from measure import BENCH, BUILD, MARGAY, Failure, Runner, execute
from table import Table

COMPILERS = {
    "Margay": "{margay} cc --target openmp",
    "gcc -O3": "gcc -O3",
    "autopar": "gcc -O3 -ftree-parallelize-loops={threads}",
    "Polly": "clang-19 -O3 -mllvm -polly -mllvm -polly-parallel -lgomp"
    " -mllvm -polly-vectorizer=stripmine",
}


def time_kernels(runner: Runner, compiler: str, name: str) -> dict[str, tuple[float, float]]:
    """Each kernel's seconds, and the sum of its results."""
    words = [word.format(margay=MARGAY, threads=runner.threads) for word in compiler.split()]
    binary = str(BUILD / "bench/loop_nests")
    execute([*words, str(BENCH / f"loops/{name}.c"), "-o", binary, "-lm"], {})
    output, _ = execute([binary, "1000", str(runner.seconds)], runner.variables())
    rows = (line.split() for line in output.splitlines())
    return {kernel: (float(seconds), float(total)) for kernel, seconds, total in rows}


def report_loops(runner: Runner) -> None:
    peers = list(COMPILERS)[1:]
    title = f"C loops at size 1000, {runner.threads} threads."
    table = Table(title, "Kernel", "Margay ms", *(f"vs {peer}" for peer in peers))
    rows = []
    for name in ("images", "numeric"):
        own, *others = (time_kernels(runner, compiler, name) for compiler in COMPILERS.values())
        for kernel, (seconds, total) in own.items():
            if not math.isclose(total, others[0][kernel][1], rel_tol=1e-9):
                raise Failure(f"{kernel}: the result differs from gcc's")
            rows.append([other[kernel][0] / seconds for other in others])
            table.row(kernel, f"{seconds * 1e3:.2f}", *(f"{gain:.2f}x" for gain in rows[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    table.row("geometric mean", "", *(f"{mean:.2f}x" for mean in means))
