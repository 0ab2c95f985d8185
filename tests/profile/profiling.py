"""What the tests of `margay profile` share. Each is given the command and a program."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MARGAY, PROGRAM = sys.argv[1:3]
HERE = Path(__file__).resolve().parent
Json = dict[str, Any]


@dataclass
class Profile:
    status: int
    output: str
    text: str
    json_text: str

    def kernels(self) -> dict[str, Json]:
        """By name, without the parameters."""
        return {k["name"].partition("(")[0]: k for k in json.loads(self.json_text)["kernels"]}


def profile(*words: str | Path, leaks: bool = False) -> Profile:
    """With `leaks` the program is one that does not free its memory, such as Python."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "profile.json")
        variables = {"TMPDIR": folder} | ({"LSAN_OPTIONS": "detect_leaks=0"} if leaks else {})
        result = subprocess.run(
            [MARGAY, "profile", "--json", path, *words],
            capture_output=True,
            text=True,
            cwd=HERE,
            env=os.environ | variables,
        )
        assert set(Path(folder).iterdir()) <= {path}, "its temporary files are left behind"
        saved = path.read_text() if path.exists() else ""
    return Profile(result.returncode, result.stdout, result.stderr, saved)


def line_of(mark: str) -> int:
    """The line of subject.cu that ends with this comment."""
    lines = (HERE / "subject.cu").read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))
    return number
