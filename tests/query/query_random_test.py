"""Usage: query_random_test.py MARGAY FIRST COUNT [OPTION...]

Random queries against DuckDB. Those on which it fails, as for an overflow, are drawn again.
"""

import random
import sys
import tempfile
from pathlib import Path

import duckdb
from query_support import Rows, answers, difference, oracle
from random_sql import Writer, write_tables

BATCH = 10  # queries over the same tables
SWITCHES = [(), (), (), ("--without", "fusion"), ("--memory", "64")]


def check(margay: str, seeds: range, options: list[str], folder: Path) -> int:
    batch = seeds[0] // BATCH
    write_tables(random.Random(batch), folder)
    connection = oracle(folder)
    cases: list[tuple[str, bool, Rows]] = []
    for count, seed in enumerate(seeds):
        chance = random.Random(seed)
        while len(cases) == count:
            text, is_ordered = Writer(chance).statement()
            try:
                cases.append((text, is_ordered, connection.sql(text).fetchall()))
            except (duckdb.DataError, duckdb.NotImplementedException):
                continue
            except duckdb.InternalException:
                connection = oracle(folder)
    results = answers(
        margay, folder, [case[0] for case in cases], *SWITCHES[batch % len(SWITCHES)], *options
    )
    failures = 0
    for seed, (text, is_ordered, expected), rows in zip(seeds, cases, results, strict=True):
        if why := difference(rows, expected, is_ordered):
            print(f"seed {seed}: {why}\n{text}\n", flush=True)
            failures += 1
    return failures


def main() -> None:
    margay, first, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    with tempfile.TemporaryDirectory() as folder:
        starts = range(first - first % BATCH, first + count, BATCH)
        failures = sum(
            check(
                margay,
                range(max(n, first), min(n + BATCH, first + count)),
                sys.argv[4:],
                Path(folder),
            )
            for n in starts
        )
    print(f"{failures} of {count} queries differ")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
