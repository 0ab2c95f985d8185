"""Runs margay query, and compares its answers with DuckDB's."""

import json
import math
import subprocess
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

Rows = list[tuple[object, ...]]


def start(
    margay: str, folder: Path, *words: str, text: str = ""
) -> "subprocess.CompletedProcess[str]":
    command = [margay, "query", "--data", str(folder), *words]
    return subprocess.run(
        command, input=text, capture_output=True, text=True, timeout=900, check=False
    )


def read_results(output: str) -> list[Rows]:
    """The rows of each statement, from --format json."""
    decoder = json.JSONDecoder(
        parse_float=Decimal, object_pairs_hook=lambda pairs: tuple(value for _, value in pairs)
    )
    results, at = [], 0
    while at < len(output):
        rows, at = decoder.raw_decode(output, at)
        results.append(rows)
        at += 1
    return results


def answers(margay: str, folder: Path, queries: Sequence[str], *options: str) -> list[Rows | str]:
    """Each query's rows, or its error."""
    results: list[Rows | str] = []
    while len(results) < len(queries):
        done = start(
            margay, folder, "--format", "json", *options, text=";\n".join(queries[len(results) :])
        )
        assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, (
            done.stderr,
            queries[len(results) + len(read_results(done.stdout)) :][:1],
        )
        results += [*read_results(done.stdout), *([done.stderr] if done.returncode else [])]
    return results


def oracle(folder: Path) -> Any:
    """DuckDB, with the folder's declared tables in memory."""
    connection = duckdb.connect()
    connection.execute((folder / "schema.sql").read_text())
    for path in folder.glob("*.tbl"):
        connection.execute(f"copy {path.stem} from '{path}' (delimiter '|')")
    for path in folder.glob("*.csv"):
        connection.execute(f"copy {path.stem} from '{path}' (header, auto_detect false)")
    return connection


def is_same(ours: object, theirs: object) -> bool:
    """Exactly, except for doubles."""
    if isinstance(theirs, float) and isinstance(ours, Decimal | str):
        return math.isclose(float(ours), theirs, rel_tol=1e-10, abs_tol=1e-9) or str(ours) == str(
            theirs
        )
    if isinstance(theirs, datetime) and isinstance(ours, str):
        return datetime.fromisoformat(ours) == theirs
    return ours == (theirs if theirs is None or isinstance(theirs, int | Decimal) else str(theirs))


def sort_key(row: tuple[object, ...]) -> list[str]:
    return [f"{float(x) + 0.0:.7g}" if isinstance(x, float | Decimal) else str(x) for x in row]


def difference(ours: Rows | str, theirs: Rows, is_ordered: bool) -> str:
    """Empty if there is none."""
    if isinstance(ours, str):
        return ours
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, not {len(theirs)}"
    if not is_ordered:
        ours, theirs = sorted(ours, key=sort_key), sorted(theirs, key=sort_key)
    for one, other in zip(ours, theirs, strict=True):
        if len(one) != len(other) or not all(map(is_same, one, other)):
            return f"{one}, not {other}"
    return ""
