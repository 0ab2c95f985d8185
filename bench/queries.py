"""Usage: queries.py [--device gpu] [--scale N] [--data DIR] [--margay PATH] [--switches]

TPC-H under margay query against DuckDB in memory, on all the cores; every answer is compared too.
With --switches, what fusion and fission are worth instead.
Margay's times are those that --time gives. Run it with build/tools/python/bin/python.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests/query"))

from query_support import Rows, difference, oracle, read_results, start  # noqa: E402
from table import Table  # noqa: E402
from tpch_test import prepare  # noqa: E402

RUNS = 4
CHAINS = {
    "select": (
        "select sum(l_extendedprice) from (select * from (select l_extendedprice, "
        "l_tax, l_discount from lineitem where l_quantity < 45) where l_tax > 0) where "
        "l_discount < 0.09"
    ),
    "project": (
        "select sum(x * (1 + l_tax)) from (select l_extendedprice * (1 - l_discount) x, "
        "l_tax from lineitem where l_quantity < 45)"
    ),
    "join": (
        "select sum(l_quantity + p_size + s_nationkey + o_totalprice) from lineitem "
        "join orders on l_orderkey = o_orderkey join part on l_partkey = p_partkey join "
        "supplier on l_suppkey = s_suppkey"
    ),
    "all three": (
        "select sum(l_extendedprice * (1 - l_discount) - p_retailprice) from lineitem "
        "join orders on l_orderkey = o_orderkey join part on l_partkey = p_partkey "
        "where l_quantity < 45 and o_orderdate > '1993-01-01' and p_size < 45"
    ),
}
SCANS = {
    "hashed join": (
        "select count(*) from lineitem where l_partkey * 1000003 in (select p_partkey * "
        "1000003 from part where p_size < 25)"
    ),
    "distinct count": "select count(distinct l_extendedprice) from lineitem",
    "statistics": (
        "select max(low), min(high), avg(mean) from (select min(l_quantity) low, "
        "max(l_quantity) high, avg(l_quantity) mean from lineitem group by l_suppkey)"
    ),
    "functions": "select sum(exp(sin(l_extendedprice)) + pow(l_extendedprice, 0.3)) from lineitem",
    "filter": "select count(*) from lineitem where l_shipdate < l_commitdate and l_quantity < 25",
    "small groups": (
        "select l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice * (1 - "
        "l_discount)), sum(l_extendedprice * l_tax), count(*) from lineitem group by "
        "all"
    ),
    "many groups": (
        "select max(total) from (select sum(l_quantity) + max(l_tax) total from "
        "lineitem group by l_partkey)"
    ),
    "hashed groups": "select count(*) from (select distinct l_suppkey, l_partkey from lineitem)",
}


class Engine:
    def __init__(self, margay: str, folder: Path, device: str) -> None:
        self.margay, self.folder, self.device = margay, folder, device

    def run(
        self, queries: list[str], *options: str
    ) -> tuple[list[Rows], list[tuple[float, float]]]:
        """Each query's rows, and its seconds of compiling and of running."""
        done = start(
            self.margay,
            self.folder,
            "--device",
            self.device,
            "--time",
            "--format",
            "json",
            *options,
            text=";\n".join(queries),
        )
        if done.returncode:
            sys.exit(done.stderr)
        times = re.findall(r"compiling (\S+), running (\S+),", done.stderr)
        return read_results(done.stdout), [(float(one), float(other)) for one, other in times]

    def resident(self, queries: list[str], *options: str) -> list[float]:
        times = self.run([text for text in queries for _ in range(RUNS)], *options)[1]
        return [
            min(running for _, running in times[n : n + RUNS]) for n in range(0, len(times), RUNS)
        ]

    def with_transfers(self, queries: list[str], *options: str) -> list[float]:
        """Declaring the tables again drops their columns from the device."""
        schema = (self.folder / "schema.sql").read_text()
        return self.resident([schema + text for text in queries], *options)


def duckdb_times(folder: Path, queries: list[str], answers: list[Rows]) -> list[float]:
    """The better of fetching the rows into Python and keeping them in a table."""
    connection, best = oracle(folder), []
    for number, text in enumerate(queries):
        times = []
        for form in [text, f"create or replace temp table result as {text}"] * (RUNS // 2):
            began = time.perf_counter()
            connection.execute(form).fetchall()
            times.append(time.perf_counter() - began)
        if why := difference(answers[number], connection.sql(text).fetchall(), True):
            sys.exit(f"Q{number + 1}: {why}")
        best.append(min(times))
    return best


def compare(engine: Engine, queries: list[str]) -> None:
    answers, first = engine.run(queries)
    ours = [engine.resident(queries)]
    if engine.device == "gpu":
        ours.append(engine.with_transfers(queries))
    # NVRTC's time is not all: the cpu device compiles a kernel when it first starts it.
    compiling = [sum(both) - later for both, later in zip(first, ours[-1], strict=True)]
    theirs = duckdb_times(engine.folder, queries, answers)
    names = ["Margay", "DuckDB / Margay", "With transfers", "DuckDB / that"][: 2 * len(ours)]
    table = Table("TPC-H, in ms; all answers agree", "Query", "Compiling", "DuckDB", *names)
    rows = [
        (f"Q{n + 1}", compiling[n], theirs[n], [own[n] for own in ours])
        for n in range(len(queries))
    ]

    for name, mean in (("sum", sum), ("geometric mean", statistics.geometric_mean)):
        rows.append((name, mean(compiling), mean(theirs), [mean(own) for own in ours]))
    for name, built, peer, times in rows:
        table.row(
            name,
            f"{1e3 * built:.0f}",
            f"{1e3 * peer:.1f}",
            *(cell for own in times for cell in (f"{1e3 * own:.2f}", f"{peer / own:.2f}")),
        )
    print(f"\nThe median first compilation takes {statistics.median(compiling):.2f} s.")


def report_switch(title: str, names: list[str], on: list[float], off: list[float]) -> None:
    table = Table(f"{title}, in ms", "Query", "With", "Without", "Gain")
    for name, fast, slow in zip(
        [*names, "geometric mean"],
        [*on, statistics.geometric_mean(on)],
        [*off, statistics.geometric_mean(off)],
        strict=True,
    ):
        table.row(name, f"{1e3 * fast:.2f}", f"{1e3 * slow:.2f}", f"{slow / fast:.2f}")


def compare_switches(engine: Engine) -> None:
    chains, scans = list(CHAINS.values()), list(SCANS.values())
    report_switch(
        "Fusion",
        list(CHAINS),
        engine.resident(chains),
        engine.resident(chains, "--without", "fusion"),
    )
    if engine.device == "gpu":
        serial = engine.with_transfers(scans, "--without", "fission")
        shares = (1 - own / both for own, both in zip(engine.resident(scans), serial, strict=True))
        names = [f"{name}, {share:.0%}" for name, share in zip(SCANS, shares, strict=True)]
        report_switch(
            "Fission, by the transfers' share", names, engine.with_transfers(scans), serial
        )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--scale", default="1")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--margay", default=str(ROOT / "build/bin/margay"))
    parser.add_argument("--switches", action="store_true")
    options = parser.parse_args()
    folder = options.data or ROOT / f"build/bench/tpch-{options.scale}"
    queries, engine = prepare(folder, options.scale), Engine(options.margay, folder, options.device)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["MARGAY_CACHE"] = cache
        if options.switches:
            compare_switches(engine)
        else:
            compare(engine, queries)


if __name__ == "__main__":
    main()
