"""Usage: tpch_test.py MARGAY FOLDER SCALE [OPTION...]

The 22 queries of TPC-H, and three of them in LogiQL, against DuckDB. FOLDER keeps the data, which
tpchgen-cli makes. The schema and the queries' text come from a DuckDB that has them built in.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from query_support import answers, difference, oracle, read_results, start

ROOT = Path(__file__).resolve().parents[2]
EXPORT = """
import duckdb, json
duckdb.sql("call dbgen(sf = 0)")
lists = ("select sql from duckdb_tables()", "select query from tpch_queries() order by query_nr")
print(json.dumps([[row[0] for row in duckdb.sql(each).fetchall()] for each in lists]))
"""


def prepare(folder: Path, scale: str) -> list[str]:
    """Makes the data if it is not there, and returns the queries."""
    kept = folder / "queries.json"
    if not kept.exists():
        generator = Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([generator, "-s", scale, "--output-dir", folder], check=True)
        older = os.environ | {"PYTHONPATH": str(ROOT / "build/tools/tpch")}
        tables, queries = json.loads(
            subprocess.check_output([sys.executable, "-c", EXPORT], env=older)
        )
        (folder / "schema.sql").write_text("\n".join(tables))
        kept.write_text(json.dumps(queries))
    return [text.strip().rstrip(";") for text in json.loads(kept.read_text())]


def main() -> None:
    margay, folder, scale, options = sys.argv[1], Path(sys.argv[2]), sys.argv[3], sys.argv[4:]
    queries = prepare(folder, scale)
    connection = oracle(folder)
    expected = [connection.sql(text).fetchall() for text in queries]
    results = answers(margay, folder, queries, *options)
    failures = {f"Q{n + 1}": difference(results[n], expected[n], True) for n in range(22)}
    for number in (1, 3, 6):
        done = start(
            margay,
            folder,
            "--format",
            "json",
            *options,
            str(Path(__file__).with_name(f"q{number}.logic")),
        )
        rows = done.stderr or read_results(done.stdout)[0]
        if number == 3 and not isinstance(
            rows, str
        ):  # a relation has no order, and so no first ten
            rows = sorted(rows, key=lambda row: (row[1], str(row[2])), reverse=True)[:10]
        failures[f"Q{number} in LogiQL"] = difference(rows, expected[number - 1], False)
    print(f"{list(failures.values()).count('')} of {len(failures)} agree")
    sys.exit("\n".join(f"{name}: {why}" for name, why in failures.items() if why) or None)


if __name__ == "__main__":
    main()
