"""Usage: missing_barriers.py MARGAY NVCC HARNESS_LIBRARY

Takes each __syncthreads() out of the benchmarks' kernels in turn. `margay check` must report a race
that it does not report with the barrier in place.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"
BARRIER = "__syncthreads();"
MARGAY, NVCC, HARNESS = sys.argv[1:4]


def has_race(source: Path, text: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        copy, program = Path(folder) / source.name, Path(folder) / "program"
        copy.write_text(text)
        includes = [f"-I{source.parent}", f"-I{BENCH / 'harness'}"]
        build = [NVCC, "-arch=compute_90", *includes, str(copy), HARNESS, "-o", str(program)]
        subprocess.run(build, check=True)
        command = [MARGAY, "check", "--kinds=race", str(program), "--seconds=0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            found = any(": error: race: " in line for line in process.stderr)
            process.terminate()
        return found


def try_workload(source: Path) -> list[str]:
    text = source.read_text()
    places = [match.start() for match in re.finditer(re.escape(BARRIER), text)]
    faults = [f"{source}: a false race"] if places and has_race(source, text) else []
    for place in places:
        if not has_race(source, text[:place] + ";" + text[place + len(BARRIER) :]):
            faults.append(f"{source}:{text.count(chr(10), 0, place) + 1}: no race without it")
    return faults


def main() -> int:
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(try_workload, sorted(BENCH.glob("workloads/*/cuda.cu"))))
    faults = [fault for result in results for fault in result]
    print("\n".join(faults) or "every missing barrier is found")
    return int(bool(faults) or not results)


if __name__ == "__main__":
    sys.exit(main())
