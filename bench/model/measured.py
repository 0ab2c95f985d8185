"""The H100's figures in h100/, and Margay's for the same kernels."""

import csv
import json
import re
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MARGAY = ROOT / "build/bin/margay"
CASES = ROOT / "build/programs/bench_model"
Json = dict[str, Any]


def table(name: str) -> list[Json]:
    with (HERE / "h100" / f"{name}.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [{key: int(text) if text.isdigit() else text for key, text in r.items()} for r in rows]


def first_launches(report: Path) -> dict[str, Json]:
    """By the kernel's name, with no return type and no parameters."""
    kernels = json.loads(report.read_text())["kernels"]
    return {
        re.sub(r"^void |\([^()]*\)$", "", kernel["name"]): kernel["first_launch"]
        for kernel in kernels
        if kernel["launches"]
    }


def profile_case(case: str) -> Json:
    report = ROOT / "build/bench/model.json"
    command = [str(MARGAY), "profile", "--threads=1", f"--json={report}", str(CASES), case]
    subprocess.run(command, check=True, capture_output=True)
    (launch,) = first_launches(report).values()
    return launch
