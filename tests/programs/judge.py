"""Usage: judge.py EXPECTED COMMAND...

Runs the command and compares what it prints with the file EXPECTED, word by word. A number that
follows a ~ may differ by 1e-4 of its value; everything else must be equal.
"""

import math
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

TOLERANCE = 1e-4


def same_word(got: str, want: str) -> bool:
    if got == want:
        return True
    got_label, _, got_number = got.rstrip(",;)").partition("~")
    want_label, _, want_number = want.rstrip(",;)").partition("~")
    try:
        close = math.isclose(float(got_number), float(want_number), rel_tol=TOLERANCE)
    except ValueError:
        return False
    return close and got_label == want_label


def same_line(got: str, want: str) -> bool:
    return all(same_word(*pair) for pair in zip_longest(got.split(), want.split(), fillvalue=""))


def main(expected: str, *command: str) -> int:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace")
    wanted = Path(expected).read_text().splitlines()
    pairs = zip_longest(result.stdout.splitlines(), wanted, fillvalue="")
    faults = [
        f"{expected}:{number}: expected {want!r}, got {got!r}"
        for number, (got, want) in enumerate(pairs, 1)
        if not same_line(got, want)
    ]
    if result.returncode:
        faults.append(f"exit status {result.returncode}")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
