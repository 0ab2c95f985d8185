"""Usage: report_test.py MARGAY MEMORY THREADS BARE NO_LINES

The options and reports of `margay check`, and `--shuffle`. The programs are memory.cu and
threads.cu, and then threads.cu and no_lines.cu without line information.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MARGAY, MEMORY, THREADS, BARE, NO_LINES = sys.argv[1:6]
SOURCES = Path(__file__).resolve().parent
Result = subprocess.CompletedProcess[str]


class Reports(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # In a sanitizer build, shells are checked along with Margay.
        self.environment = os.environ | {"TMPDIR": folder.name, "LSAN_OPTIONS": "detect_leaks=0"}

    def margay(self, *words: str | Path) -> Result:
        return subprocess.run(
            [MARGAY, *words], capture_output=True, text=True, cwd=SOURCES, env=self.environment
        )

    def check(self, *words: str | Path) -> Result:
        return self.margay("check", *words)

    def suppressed(self, contents: bytes, *words: str) -> Result:
        (self.folder / "rules").write_bytes(contents)
        return self.check("--suppressions", self.folder / "rules", *words)

    def test_a_finding_says_what_where_and_who(self) -> None:
        result = self.check(MEMORY, "scattered_and_far")
        self.assertRegex(
            result.stderr,
            r"\Amemory.cu:(\d+): error: out-of-bounds: write of 4 bytes at offset 16384 of a device"
            r" allocation of 400 bytes\n +\1 \|   out\[threadIdx.x .*\n"
            r" +by thread \(1,0,0\) of block \(0,0,0\) in scatter\(int\*, int\)\n"
            r"cases.h:\d+: note: allocated here\n.*cudaMalloc.*\n +called from memory.cu:\d+\n",
        )
        self.assertTrue(result.stderr.endswith("margay: 1 error: 1 out-of-bounds\n"))
        self.assertEqual((result.returncode, result.stdout), (1, "finished\n"))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_without_lines_it_gives_the_ptx_and_the_flags(self) -> None:
        result = self.check(BARE, "stencil_in_place")
        self.assertRegex(result.stderr, r"\A\S+:[1-9]\d*: error: race: ")
        self.assertNotIn(" | ", result.stderr)
        self.assertIn("build with -lineinfo", result.stderr)
        self.assertIn("build with -g", result.stderr)

    def test_without_lines_each_call_is_a_place_of_its_own(self) -> None:
        result = self.check("sh", "-c", '"$0"; "$0"; exit 0', NO_LINES)
        self.assertTrue(
            result.stderr.endswith("margay: 4 errors: 2 out-of-bounds, 2 leak\n"), result.stderr
        )

    def test_repeats_are_folded_across_processes(self) -> None:
        report = self.folder / "report.json"
        twice = '"$0" unwritten_index; "$0" unwritten_index; exit 0'
        self.assertEqual(self.check("--json", report, "sh", "-c", twice, MEMORY).returncode, 1)
        (finding,) = json.loads(report.read_text())["findings"]
        self.assertEqual((finding["kind"], finding["count"]), ("uninitialized", 2))
        self.assertEqual((finding["block"], finding["thread"]), ([0, 0, 0], [0, 0, 0]))
        self.assertEqual(finding["kernel"], "follow_index(int const*, int const*, int*)")

    def test_sarif(self) -> None:
        self.check(f"--sarif={self.folder}/report", THREADS, "stencil_in_place")
        log = json.loads((self.folder / "report").read_text())
        (run,) = log["runs"]
        result = run["results"][0]
        self.assertEqual((log["version"], result["ruleId"]), ("2.1.0", "race"))
        self.assertIn("race", [rule["id"] for rule in run["tool"]["driver"]["rules"]])
        lines = (SOURCES / "threads.cu").read_text().splitlines()
        for location in result["locations"][0], result["relatedLocations"][0]:
            place = location["physicalLocation"]
            self.assertEqual(place["artifactLocation"]["uri"], "threads.cu")
            self.assertIn("// error: race", lines[place["region"]["startLine"] - 1])

    def test_kinds(self) -> None:
        for kinds, summary in {
            "memory": "3 errors: 1 out-of-bounds, 1 use-after-free, 1 leak",
            "leak,race": "1 error: 1 leak",
            "-leak,-out-of-bounds": "1 error: 1 use-after-free",
            "barrier": "no errors",
        }.items():
            result = self.check("--kinds", kinds, MEMORY, "device_heap")
            self.assertTrue(result.stderr.endswith(f"margay: {summary}\n"), result.stderr)

    def test_memory_checks_alone_find_what_all_do(self) -> None:
        for case in "scattered_and_far", "misaligned_shared", "dynamic_shared", "variables":
            alone = self.check("--kinds=memory", "--threads=1", MEMORY, case)
            self.assertEqual(alone.stderr, self.check("--threads=1", MEMORY, case).stderr)

    def test_strict(self) -> None:
        self.assertIn("error: race", self.check("--strict", THREADS, "same_value").stderr)
        result = self.check("--strict", MEMORY, "unused_items_and_padding")
        self.assertIn("error: uninitialized: copy to the host", result.stderr)

    def test_suppressions(self) -> None:
        for rule in b"race:smooth", b"*: threads.cu", b"race:check/thr*.cu:*", b"race:sm*":
            contents = b"\xef\xbb\xbf# known\r\n\r\n" + rule + b"\r\n"
            result = self.suppressed(contents, THREADS, "stencil_in_place")
            self.assertEqual(result.stderr, "margay: no errors (1 suppressed)\n")
            self.assertEqual(result.returncode, 0)
        for rule in b"leak:smooth", b"race:mooth", b"race:threads.cu:1":
            self.assertEqual(self.suppressed(rule, THREADS, "stencil_in_place").returncode, 1)

    def test_bad_input_is_refused_before_the_run(self) -> None:
        for result, phrase in (
            (self.suppressed(b"race:a\nraces:b", "echo"), "rules:2: unknown kind 'races'"),
            (self.suppressed(b"smooth", "echo"), "rules:1: expected KIND:PATTERN"),
            (self.suppressed("race:a".encode("utf-16"), "echo"), "not UTF-8"),
            (self.check("--suppressions", "missing", "echo"), "missing"),
            (self.check("--kinds", "race,", "echo"), "unknown kind ''"),
            (self.check("--json", self.folder / "no/report", "echo"), "cannot write"),
            (self.check("--json", self.folder, "echo"), "not the name of a file"),
            (self.check("--shuffle", "-1", "echo"), "not a whole number"),
            (self.check(), "check needs a program"),
        ):
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(phrase, result.stderr)

    def test_status_and_signals_pass_through(self) -> None:
        result = self.check("sh", "-c", "exit 7")
        self.assertEqual(result.returncode, 7)
        self.assertIn("did not use CUDA", result.stderr)
        command = [MARGAY, "check", "sh", "-c", "echo; exec sleep 100"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=self.environment) as process:
            assert process.stdout
            process.stdout.readline()
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)

    def order(self, *options: str) -> list[int]:
        output = self.margay("run", *options, THREADS, "order_of_threads").stdout
        return [int(word) for word in output.split()[:-1]]

    def test_shuffle_gives_one_order_of_blocks_and_warps_for_each_seed(self) -> None:
        for device in "--device=cpu", "--device=ref":
            order = self.order(device, "--shuffle=5")
            self.assertEqual(sorted(order), list(range(32)))
            self.assertEqual(order, self.order(device, "--shuffle=5"))
            self.assertNotEqual(order, self.order(device, "--shuffle=6"))
            self.assertNotEqual([warp // 4 for warp in order[::4]], list(range(8)))
            self.assertNotEqual([warp % 4 for warp in order], [0, 1, 2, 3] * 8)

    def test_shuffled_blocks_can_still_wait_for_earlier_ones(self) -> None:
        self.assertEqual(self.check("--shuffle=1", THREADS, "flags_with_fences").returncode, 0)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
