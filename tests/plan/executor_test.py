"""Usage: executor_test.py MARGAY DRIVER_FOLDER

The schedules that the executor uses on a GPU, with their copies, on pretend/driver.c.
"""

import os
import subprocess
import sys
import tempfile
import unittest
from array import array
from collections import Counter
from pathlib import Path

MARGAY, DRIVER = sys.argv[1:3]
ROWS = 600_000
SUM = "select sum(a + b) as total from t"
STREAM = """
int->int pipeline Top {
  add int->int filter { work pop 1 peek 2 push 1 { push(peek(1) - peek(0)); pop(); } }
  add int->int filter { int sum; work pop 1 push 1 { sum += pop(); push(sum); } }
  add int->int filter { work pop 1 push 1 { push(3 * pop()); } }
}
"""


class Executor(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        lines = (f"{i << 33},{i}\n" for i in range(ROWS))
        (cls.folder / "t.csv").write_text("a,b\n" + "".join(lines))
        (cls.folder / "top.str").write_text(STREAM)
        cls.total = sum((i << 33) + i for i in range(ROWS))
        cls.samples = array("i", (i * i % 1000 for i in range(10_000)))

    def margay(self, *words, failure=""):
        trace = self.folder / "trace"
        env = {"LD_LIBRARY_PATH": DRIVER, "PRETEND_FAILURE": failure, "PRETEND_TRACE": str(trace)}
        done = subprocess.run(
            [MARGAY, *words, "--device", "gpu"],
            input=self.samples.tobytes(),
            capture_output=True,
            env=os.environ | env,
            timeout=250,
        )
        self.calls = [line.split() for line in trace.read_text().splitlines()]
        return done

    def query(self, text, *options, failure=""):
        words = ["query", "--data", str(self.folder), "--format", "csv", "-c", text, *options]
        return self.margay(*words, failure=failure)

    def stream(self, failure=""):
        return self.margay("stream", str(self.folder / "top.str"), failure=failure)

    def copied(self):
        return sum(int(size) for _, size in self.calls)

    def test_columns_stay_for_the_next_query(self):
        done = self.query(f"{SUM}; {SUM}")
        self.assertEqual(done.stdout.decode().split(), 2 * ["total", str(self.total)])
        self.assertAlmostEqual(self.copied(), 12 * ROWS, delta=1000)

    def test_columns_without_room_pass_through(self):
        done = self.query(f"{SUM}; {SUM}", "--memory", "4")
        self.assertEqual(done.stdout.decode().split(), 2 * ["total", str(self.total)])
        self.assertAlmostEqual(self.copied(), 2 * 12 * ROWS, delta=1000)

    def test_a_stream_goes_to_the_host_and_back(self):
        expected = array("i", (3 * sample for sample in self.samples[1:]))
        self.assertEqual(self.stream().stdout, expected.tobytes())
        self.assertGreaterEqual(self.copied(), 4 * len(expected.tobytes()))

    def check_failures(self, run):
        self.assertEqual(run("").returncode, 0)
        counts = Counter(name for name, _ in self.calls)
        names = ["cuStreamCreate", "cuEventCreate", "cuModuleLoadData", "cuMemsetD8Async"]
        names += ["cuMemcpyAsync", "cuEventRecord", "cuLaunchKernel", "cuStreamWaitEvent"]
        for name in filter(counts.get, names):
            for turn in {1, counts[name]}:
                with self.subTest(name=name, turn=turn):
                    done = run(f"{name} {turn}")
                    self.assertIn(done.returncode, (1, 126))
                    self.assertRegex(done.stderr.decode(), rf"^margay: .*\(in {name}\)\n$")

    def test_a_query_reports_the_call_that_failed(self):
        self.check_failures(lambda failure: self.query(SUM, "--memory", "4", failure=failure))

    def test_a_stream_reports_the_call_that_failed(self):
        self.check_failures(self.stream)


unittest.main(argv=sys.argv[:1])
