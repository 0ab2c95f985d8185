"""Usage: cases_test.py MARGAY DEVICE SOURCE PROGRAM

Runs each case of a program (see cases.h) under `margay check`, and compares what is reported with
the marks in the source.
"""

import json
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Marks = set[tuple[int, str]]


def read_cases(source: Path) -> dict[str, Marks]:
    cases: dict[str, Marks] = {}
    marks: Marks = set()
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if start := re.fullmatch(r"// case (\w+)", line):
            marks = cases[start[1]] = set()
        if mark := re.search(r"// error: ([a-z-]+)$", line):
            marks.add((number, mark[1]))
    return cases


def lines_of(finding: dict[str, Any], source: Path) -> Marks:
    sides = [finding, *(finding["notes"][:1] if finding["kind"] == "race" else [])]
    return {(side["line"] if side["file"] == str(source) else 0, finding["kind"]) for side in sides}


def main() -> int:
    margay, device, source, program = sys.argv[1:]
    cases = read_cases(Path(source))
    failures = 0
    for name, expected in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder) / "report.json"
            command = [margay, "check", "--device", device, "--json", str(report), program, name]
            result = subprocess.run(command, capture_output=True, text=True, timeout=200)
            findings = json.loads(report.read_text())["findings"]
        found = {mark for each in findings for mark in lines_of(each, Path(source).resolve())}
        # Touching device memory ends the program, as it does with a GPU.
        status = -signal.SIGSEGV if name.startswith("host_") else int(bool(expected))
        if found != expected or result.returncode != status:
            failures += 1
            print(f"{name}: status {result.returncode}, expected {sorted(expected)}", result.stderr)
    print(f"{len(cases) - failures} of {len(cases)} cases are right")
    return int(failures > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
