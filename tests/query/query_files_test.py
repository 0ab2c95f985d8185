"""Usage: query_files_test.py MARGAY

Tables as people save them, the column cache, and the prompt.
"""

import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from query_support import start

MARGAY = sys.argv[1]
CLEAN = 'name,price,day\n"Smith, J",1.5,2024-01-02\nZoë,,\n"say ""hi""",-2.25,1999-12-31\n'
TABS = 'name\tprice\tday\nSmith, J\t1.5\t2024-01-02\nZoë\t\t\n"say ""hi"""\t-2.25\t1999-12-31\n'
SAVED = {
    "crlf.csv": CLEAN.replace("\n", "\r\n").encode(),
    "cr.csv": CLEAN.replace("\n", "\r").encode(),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unended.csv": CLEAN[:-1].encode(),
    "blank_lines.CSV": f"\n{CLEAN}\n\n".encode(),
    "semicolons.csv": TABS.replace("\t", ";").replace(".", ",").encode(),
    "told.csv": ("sep=|\n" + TABS.replace("\t", "|")).encode(),
    "day_first.csv": CLEAN.replace("2024-01-02", "02/01/2024")
    .replace("1999-12-31", "31/12/1999")
    .encode(),
    "month_first.csv": CLEAN.replace("2024-01-02", "1/2/2024")
    .replace("1999-12-31", "12/31/1999")
    .encode(),
    "month_name.csv": CLEAN.replace("2024-01-02", "2 Jan 2024").encode(),
    "extra_comma.csv": CLEAN.replace("\n", ",\n").encode() + b"  \n",
    "tabs.tsv": TABS.encode(),
    "unicode.csv": TABS.replace("\n", "\r\n").encode("utf-16"),
    "quoted.csv": CLEAN.replace("1.5", '"1.5"').replace("price", '"price"').encode(),
}
BAD = [
    (b"a,b\n1,2\n3\n", "", "t.csv:3: this line has 1 fields, and the table has 2 columns"),
    (b'a,b\n1,2\n3,"x\n', "", "t.csv:3: a quoted field does not end"),
    (b"a\nx\ncaf\xe9\n", "", "t.csv:3: the text in column a is not UTF-8"),
    (b"a\n1\nx\n", "create table t (a int);", "t.csv:3: 'x' in column a is not of type INTEGER"),
    (
        b"a\n3000000000\n",
        "create table t (a int);",
        "t.csv:2: '3000000000' in column a is out of the range",
    ),
    (
        b"a\n2023-02-29\n",
        "create table t (a date);",
        "t.csv:2: '2023-02-29' in column a is not of type DATE",
    ),
    (b"a\n1/1/2020\n1/2/2020\n", "", "t.csv:3: the dates of column a may have the day first"),
    (b"Report,,\n,,\na,b,c\n1,2,3\n", "", "t.csv:3: this seems to be the header"),
    (b"", "", "t.csv:1: the file is empty"),
    (b"PK\3\4\0\0", "", "t.csv:1: this is not text"),
    (b"a," * 20000, "", "t.csv:1: there are more than 16384 columns"),
]


class Files(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.environ["MARGAY_CACHE"] = str(self.folder / "cache")

    def csv(self, text: str) -> str:
        done = start(MARGAY, self.folder, "--format", "csv", "-c", text)
        return done.stdout + done.stderr

    def test_every_way_of_saving_reads_alike(self) -> None:
        for name, data in SAVED.items():
            with self.subTest(name):
                (self.folder / name).write_bytes(data)
                table = name.split(".")[0]
                types = "column_name,column_type\nname,VARCHAR\nprice,DOUBLE\nday,DATE\n"
                self.assertEqual(
                    self.csv(f"select * from {table}; describe {table}"), CLEAN + types
                )

    def test_marks_between_thousands(self) -> None:
        for text in (
            'a,b\n"1,300","12,000.5"\n',
            "a;b\n1.300;12.000,5\n0;0,0\n",
            "a;b\n1\xa0300;12000,5\n",
        ):
            (self.folder / "t.csv").write_text(text)
            self.assertEqual(self.csv("select * from t limit 1"), "a,b\n1300,12000.5\n")

    def test_bad_files_have_a_line_and_a_cause(self) -> None:
        for data, declaration, message in BAD:
            with self.subTest(message):
                (self.folder / "t.csv").write_bytes(data)
                self.assertIn(message, self.csv(f"{declaration} select * from t"))

    def test_a_late_value_widens_the_type_and_quoted_lines_span_chunks(self) -> None:
        lines = [f'{n},"{"a," * 9}\n{n}"\n' for n in range(100_000)]
        (self.folder / "t.csv").write_text("".join(["n,s\n", *lines, "0.5,z\n"]))
        self.assertEqual(
            self.csv("select * from t offset 99999"), f'n,s\n99999.0,"{"a," * 9}\n99999"\n0.5,z\n'
        )

    def test_the_cache_follows_the_file_and_may_be_damaged(self) -> None:
        for last in "123":
            (self.folder / "t.csv").write_text("a,b\n" + "1000000,x\n" * 200_000 + f"{last},y\n")
            for _ in range(2):
                self.assertEqual(self.csv("select a from t offset 200000"), f"a\n{last}\n")
            (kept,) = (self.folder / "cache/columns").iterdir()
        kept.write_bytes(kept.read_bytes()[:-4] + b"\7\0\0\0")
        self.assertEqual(self.csv("select a from t offset 200000"), "a\n3\n")

    def test_the_prompt_survives_errors_and_remembers(self) -> None:
        (self.folder / "t.csv").write_text("a\n20\n22\n")
        try:
            ours, theirs = pty.openpty()
        except OSError:
            self.skipTest("there are no terminals here; mount /dev/pts")
        environment = os.environ | {"HOME": str(self.folder), "TERM": "dumb"}
        command = [MARGAY, "query", "--data", str(self.folder), "--format", "csv"]
        process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )
        self.addCleanup(process.kill)

        def say(keys: bytes, answer: bytes, prompt: bytes = b"margay> ") -> None:
            os.write(ours, keys)
            heard = b""
            while answer not in heard or prompt not in heard.split(answer, 1)[1]:
                self.assertTrue(select.select([ours], [], [], 120)[0], heard)
                heard += os.read(ours, 4096)

        say(b"", b"semicolon")
        say(b"select z;\n", b"there is no column z")
        say(b"select sum(a)\n", b"sum", b"...> ")
        say(b"from t;\n", b"42")
        (self.folder / "t.csv").write_text("a\n1234\n")
        say(b"\x1b[A\n", b"1234")
        say(
            (
                b"select 7; with recursive r(n) as (select 1 union all select n from r) select n "
                b"from r;\n"
            ),
            b"7\r\n7",
            b"",
        )
        process.send_signal(signal.SIGINT)
        say(b"", b"interrupted")
        os.write(ours, b"quit\n")
        self.assertEqual(process.wait(120), 0)
        self.assertIn("sum(a)", (self.folder / ".margay_history").read_text())


unittest.main(argv=sys.argv[:1])
