"""Usage: stream_random_test.py MARGAY FIRST COUNT [DEVICE]

Runs seeded random graphs with random options, and compares them with --sequential, bit for bit.
"""

import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graphs

SWITCHES = ["fusion", "fission", "indexing", "shared", "coalescing", "helpers", "padding"]
SWITCHES += ["prefetch", "unrolling"]
MARGAY, FIRST, COUNT = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
DEVICE = sys.argv[4] if len(sys.argv) > 4 else "cpu"


def run(source: Path, data: bytes, *options: str) -> subprocess.CompletedProcess[bytes]:
    env = os.environ | {"MARGAY_CACHE": "off"}
    words = [MARGAY, "stream", str(source), *options]
    return subprocess.run(words, input=data, capture_output=True, env=env, timeout=250)


def problem_with(seed: int) -> str | None:
    r = random.Random(seed)
    options = ["--device", DEVICE]
    if r.random() < 0.5:
        options += ["--gpu", r.choice(["h100", "t4"])]
    if r.random() < 0.5:
        options += ["--without", ",".join(r.sample(SWITCHES, r.randint(1, 4)))]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "random.str")
        # A graph whose iteration is longer than the input shows nothing, so try another.
        for attempt in range(100):
            source.write_text(graphs.program(100 * seed + attempt))
            data = r.randbytes(4 * r.randint(100_000, 200_000))
            expected = run(source, data, "--sequential")
            if expected.stdout or (expected.returncode and b"more than" not in expected.stderr):
                break
        actual = run(source, data, *options)
    if expected.returncode == actual.returncode == 0 and expected.stdout == actual.stdout != b"":
        return None
    errors = (expected.stderr + actual.stderr).decode()
    return f"graphs.program({100 * seed + attempt}) differs with {' '.join(options)}\n{errors}"


with ThreadPoolExecutor(os.cpu_count()) as pool:
    problems = [found for found in pool.map(problem_with, range(FIRST, FIRST + COUNT)) if found]
print(*problems, f"{len(problems)} of {COUNT} graphs differ", sep="\n")
sys.exit(bool(problems))
