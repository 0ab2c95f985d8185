"""Usage: random_test.py MARGAY TARGET FIRST COUNT

Random loop nests, with the seeds from FIRST on, must print what they print under the C compiler.
Floating-point ones are built with --exact. CUDA runs under `margay check`.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from nests import program

MARGAY, TARGET = sys.argv[1:3]
FIRST, COUNT = map(int, sys.argv[3:5])
BATCH = 20
VARIABLES = {"MARGAY_PARALLEL": "always", "OMP_NUM_THREADS": "3", "LSAN_OPTIONS": "detect_leaks=0"}


def output(*words: str | Path) -> str:
    result = subprocess.run(words, env=os.environ | VARIABLES, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{Path(words[0]).name} failed:\n{result.stderr[-3000:]}")
    return result.stdout


def run_batch(seeds: range, folder: Path) -> tuple[set[str], int]:
    """Returns the cases that differ, and how many have a parallel nest."""
    is_floating = seeds.start // BATCH % 4 == 3
    source, plain, parallel = folder / "nests.c", folder / "plain", folder / "parallel"
    text = program(seeds, is_floating)
    source.write_text(text)
    output("cc", "-w", source, "-o", plain)
    flags = ["--explain", "--target", TARGET, *(["--exact"] if is_floating else [])]
    explanation = output(MARGAY, "cc", *flags, "-O2", source, "-o", parallel)
    launcher = [MARGAY, "check"] if TARGET == "cuda" else []
    pairs = zip(output(plain).splitlines(), output(*launcher, parallel).splitlines(), strict=True)
    lines = text.splitlines()
    gained = {
        sum(line.startswith("T case") for line in lines[: int(number)])
        for number in re.findall(r":(\d+): parallel:", explanation)
    }
    return {wanted.split()[0] for wanted, found in pairs if wanted != found}, len(gained)


def main() -> int:
    failures, gained = 0, 0
    for start in range(FIRST, FIRST + COUNT, BATCH):
        seeds = range(start, min(start + BATCH, FIRST + COUNT))
        with tempfile.TemporaryDirectory() as folder:
            try:
                wrong, parallel = run_batch(seeds, Path(folder))
            except RuntimeError as error:
                wrong, parallel = {f"seeds from {start}: {error}"}, 0
        failures, gained = failures + len(wrong), gained + parallel
        for case in sorted(wrong):
            print(f"wrong: {case}", flush=True)
    print(f"{COUNT} cases, {gained} with parallel nests, {failures} wrong")
    return int(failures > 0 or gained < COUNT / 3)


if __name__ == "__main__":
    sys.exit(main())
