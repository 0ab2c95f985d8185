"""Usage: query_sql_test.py MARGAY

SQL that the random queries do not reach, against DuckDB; what is refused; and plans.
"""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from query_support import answers, difference, oracle, start

MARGAY = sys.argv[1]
KEPT = tempfile.TemporaryDirectory()
FOLDER = Path(KEPT.name)
ROWS = 200_000
(FOLDER / "schema.sql").write_text(
    "create table t (a int, b varchar, at_ timestamp); create table u (a bigint, c decimal(18,2));"
    "create table big (n int, wide bigint, word varchar);"
)
(FOLDER / "t.csv").write_text(
    "a,b,at_\n3,x,2024-02-29 23:59:58.5\n1,,1969-12-31 00:00:01\n,12,\n2,x,2000-01-01\n"
)
(FOLDER / "u.csv").write_text("a,c\n2,9999999999999999.99\n2,-0.05\n4,\n")
(FOLDER / "big.csv").write_text(
    "n,wide,word\n"
    + "".join(f"{n},{n * 46116860184273 - 2**62},w{n * 7919 % 70001}\n" for n in range(ROWS))
)

AGREED = [
    "select * from t",
    "select * from t left join u on t.a = u.a and c in (select min(c) from u) and t.a > (select 1)",
    "select * from t left join lateral (select max(c) m from u where u.a = t.a) on m > 0",
    "select at_ - date '2000-01-01' > interval '1 month', epoch(at_ - date '2024-01-01') from t",
    "select strftime(at_, '%a %d %B %Y, %H%%'), last_day(at_) from t",
    "select lpad(b, 4, 'é-'), repeat(b, a) from t",
    "select count(*) from big where " + " and ".join(f"n <> {n * n}" for n in range(40)),
    "select 1 x, '2000-01-01' union select 2.5, date '2000-01-02' order by x",
    "select * from t semi join (select 1 from t join u using (a)) x on a > 1 anti join u using (a)",
    "select (select c from u where u.a > t.a order by c limit 1 offset 1) from t order by a",
    "select count(*) from big where word like '%12_4%' or word like 'w7%0' or word like '%1w%'",
    "select *, t.a, u.a from t full join u using (a) order by all",
    "select * from t natural right join u order by c",
    (
        "select a // 2 * 2 h, h + 1, a == 2, -a, - 2, -(3) from (select * from t) where "
        "h > 0 order by 1, 4"
    ),
    "select b, count(*), sum(a) as a from t group by all having a > 1 order by all",
    "select x.a, y.m from t x, lateral (select max(c) m from u where u.a = x.a) y order by 1",
    (
        "select (a, 1) in (select a, 1 from u), (a, b) <> (2, 'x') from t where a is "
        "not null order by a"
    ),
    f"select a from t where a not in ({', '.join(map(str, range(2, 99)))})",
    "select (select b from t x where x.a = t.a + 1) from t order by a",
    (
        "select * from (values (1, 'a'), (2.5, null)) v(n, s) union all values "
        "(floor(sqrt(9))::int, 'b')"
    ),
    (
        "with recursive r(n, s) as (select 1, 'x' union all select n + 1, s || 'y' from "
        "r where n < 9) select max(n), max(s) from r"
    ),
    (
        "with recursive r(n) as (select 0 union select (n * 5 + 3) % 64 from r) select "
        "count(*), sum(n) from r"
    ),
    (
        "select at_ + interval 1 year, date_trunc('week', at_), hour(at_), "
        "date_diff('month', at_, date '2025-01-01') from t"
    ),
    "select sum(d * d), max(d * d), min(d * -d), avg(d) from (select c::decimal(19,2) d from u)",
    "select case when a > 2 then 0 else 6 // (a - 3) end from t where a <> 1 and 6 % (a - 1) = 0",
    "select b::int + 1, 'a%' like 'a!%' escape '!', exp(a), 1e308 * 10 from t where b <> 'x'",
    'select exp(a) + exp, "Round Up" from (select a, a as exp, a as "Round Up" from t) where a = 1',
    "select sum(wide), count(distinct word), min(word), count(distinct wide % 1000003) from big",
    (
        "select count(*), sum(c) from (select wide, word, count(*) c from big where n % "
        "1 = 0 group by 1, 2)"
    ),
    "select count(*), sum(x.n) from big x join big y on x.word = y.word and x.n % 1 = y.n % 1",
    "select word || n, wide from big order by word desc, wide limit 5 offset 70000",
    "select concat_ws('é-', b, a, null), concat_ws(b, a, a), concat_ws(',', b) from t order by a",
    "select count_if(a > 1), count_if(b = 'x') filter (where a > 9) from t",
    "select (a, b) > (2, 'w'), (a, b) <= (2, 'x'), (a, 1, a) < (2, 1, 3) from t order by a",
    "select (a, b) = (1, null), (a, b) <> (2, 'x'), (a, b) in ((1, 'x'), (null, '12')) from t",
]
REFUSED = [
    ("from t select a", "1:1: FROM before SELECT is not supported"),
    ("select * from 't.csv'", "1:15: a file's name in FROM"),
    ("select 1 a union all by name select 2 a", "1:22: UNION BY NAME is not supported"),
    ("select a,\n  rank() over () from t", "2:3: a window function (OVER) is not supported"),
    ("select a from t group by rollup (a)", "1:26: ROLLUP, CUBE or GROUPING SETS is not supported"),
    ("select distinct on (a) b from t", "1:21: DISTINCT ON is not supported"),
    ("select 'é', median(a) from t", "1:13: the function median with 1 argument is not supported"),
    ("select * from (select 1), (select 2) where a ~ b", "1:46: the operator ~ is not supported"),
    ("select try_cast(a as int) from t", "1:8: try_cast is not supported"),
    ("select a::json from t", "1:11: the type json is not supported"),
    ("select current_date", "1:8: current_date is not supported"),
    ("select * from range(3)", "1:15: a function in FROM is not supported"),
    ("select 1 from t asof join u on t.a < u.a", "1:17: asof JOIN is not supported"),
    (" insert into t values (1)", "1:2: INSERT is not supported"),
    ("select a from t where", "1:22: syntax error at end of input"),
    ("select 'a", "1:8: unterminated quoted string"),
    ("select z from t", "1:8: there is no column z"),
    ("select 1 from z", "1:15: there is no table z"),
    ("select a from t, u", "1:8: the name a is ambiguous"),
    ("select b, sum(a) from t", "1:8: column b must be in GROUP BY"),
    ("select 1 from t where sum(a) > 1", "1:23: the aggregate sum is not allowed here"),
    ("select a + b from t", "1:10: type mismatch: INTEGER and VARCHAR"),
    ("select 1 union select 1, 2", "1:23: this query has 2 columns"),
    ("select a * 1000000000 from t", "1:10: overflow: this value is out of the range of INTEGER"),
    ("select c * c * c from u", "1:14: overflow"),
    ("select sum(wide::hugeint * wide) from big where n < 9999", "1:26: overflow"),
    ("select 1 // (a - 2) from t", "1:10: division by zero"),
    ("select b::int from t", "1:9: a text here is not a value of type INTEGER"),
    ("select (select a from u) from t", "1:8: this subquery stands for one value"),
    (
        "create view v as select 1; create or replace view v as select * from v; select * from v",
        "defined by itself",
    ),
    ("select " + "(" * 300 + "1" + ")" * 300, "1:208: brackets are nested more than 200 deep"),
    ("select 1" + "+1" * 5000, "nested too deeply"),
    ("select 1" + "+1" * 500_000, "too long a chain"),
    ("select 1 from " + ", ".join(f"t t{n}" for n in range(101)), "more than 100 tables"),
]
JOIN = "select word, sum(a) from big join t on n = a where wide < 0 group by word"


def query(text: str, *options: str) -> "subprocess.CompletedProcess[str]":
    return start(MARGAY, FOLDER, *options, text=text)


class Sql(unittest.TestCase):
    def test_answers_agree_with_duckdb(self) -> None:
        connection = oracle(FOLDER)
        for text, rows in zip(AGREED, answers(MARGAY, FOLDER, AGREED), strict=True):
            with self.subTest(text):
                self.assertEqual(difference(rows, connection.sql(text).fetchall(), True), "")

    def test_refusals_have_a_name_and_a_place(self) -> None:
        for text, message in REFUSED:
            with self.subTest(text[:80]):
                done = query(text)
                self.assertIn(message, done.stderr)
                self.assertEqual(
                    (done.returncode, done.stdout, done.stderr.count("\n")), (1, "", 1)
                )

    def test_tables_are_listed(self) -> None:
        done = query("create view c as select 1; show tables", "--format=csv")
        self.assertEqual(done.stdout.split(), ["name", "big", "c", "t", "u"])

    def test_views(self) -> None:
        done = query(
            (
                "create view v(n) as select 1 + 1; select n from v; describe v; drop view v; "
                "select * from v"
            ),
            "--format=csv",
        )
        self.assertEqual(done.stdout, "n\n2\ncolumn_name,column_type\nn,INTEGER\n")
        self.assertIn("there is no table v", done.stderr)

    def test_formats(self) -> None:
        text = """select 1.50 As Total, null, '' e, 'a,"b"\n' as "x y", count(*)"""
        self.assertEqual(
            query(text, "--format=csv").stdout,
            'Total,null,e,x y,count_star()\n1.50,,"","a,""b""\n",1\n',
        )
        self.assertEqual(
            query(text, "--format=json").stdout,
            '[{"Total":1.50,"null":null,"e":"","x y":"a,\\"b\\"\\n","count_star()":1}]\n',
        )
        self.assertEqual(
            query("select a, b from t limit 2").stdout,
            "a | b\n--+-----\n3 | x\n1 | NULL\n(2 rows)\n",
        )

    def test_explain_shows_what_is_fused(self) -> None:
        self.assertIn("scan big, filter, join, group by", query(f"explain {JOIN}").stdout)
        self.assertIn(
            "scan big, filter, store\n", query(f"explain {JOIN}", "--without", "fusion").stdout
        )

    def test_a_chain_that_outgrows_the_registers_is_cut(self) -> None:
        joins = " ".join(f"left join big b{i + 1} on b{i + 1}.n = b{i}.n + 1" for i in range(32))
        text = f"select count(b32.n) from big b0 {joins}"
        self.assertIn("scan the stored rows, left join", query(f"explain {text}").stdout)
        self.assertEqual(query(text, "--format=csv").stdout.split()[1], str(ROWS - 32))

    def test_a_table_larger_than_the_device_passes_in_segments(self) -> None:
        text = "select sum(wide), max(n), min(word) from big"
        done = query(f"{text}; explain analyze {text}", "--memory", "1", "--format", "csv")
        self.assertIn(
            f"{sum(n * 46116860184273 - 2**62 for n in range(ROWS))},{ROWS - 1},w0\n", done.stdout
        )
        self.assertGreater(int(re.findall(rf" {ROWS} +(\d+) +\d+\.\d+ ", done.stdout)[0]), 2)
        self.assertIn("out of memory", query(text, "--memory", "1", "--without", "fission").stderr)

    def test_emitted_kernels_have_the_users_names_only_as_text(self) -> None:
        done = query(
            (
                'with "*/\\\n#error"("x;}") as (select a from t) select sum(p."x;}") from '
                '"*/\\\n#error" p, "*/\\\n#error" r'
            ),
            "--emit",
            str(FOLDER / "k.cu"),
            "--format=csv",
        )
        self.assertEqual(done.stdout.splitlines()[-1], "24")
        self.assertRegex(
            (FOLDER / "k.cu").read_text(), r"(?s)__global__ .* rows\(.*__global__ .* rows_2\("
        )


unittest.main(argv=sys.argv[:1])
