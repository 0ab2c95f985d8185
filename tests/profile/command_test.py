"""The options and reports of `margay profile`, and `margay devices --calibrate`."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from profiling import HERE, MARGAY, PROGRAM, line_of, profile


class Reports(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_the_summary_leads_with_what_to_fix(self) -> None:
        result = profile(PROGRAM, "strides")
        self.assertEqual((result.status, result.output), (0, "done\n"))
        self.assertRegex(
            result.text,
            r"\Amargay: 1 kernel would take [\d.]+ µs on the H100 80GB HBM3\n\n"
            r"strides\(float const\*, float\*\): [\d.]+ µs \(100%\) in 1 launch\n"
            rf"  subject.cu:{line_of('far apart')}: 32 sectors a request where 4 would do; .*\n"
            r" +\d+ \| +float c = ",
        )

    def test_the_same_program_gives_the_same_report(self) -> None:
        pages, results = [], []
        for threads in "3", "3", "1":
            page = self.folder / "page.html"
            words = ["--threads", threads, "--html", page, PROGRAM, "scatter", "flip", "hand_over"]
            results.append(profile(*words))
            pages.append(page.read_text())
        self.assertEqual(results[0], results[1])
        self.assertEqual(pages[0], pages[1])
        first, last = results[0].kernels(), results[2].kernels()
        for kernel in *first.values(), *last.values():
            del kernel["first_launch"]["guess"]  # the CPU's time depends on its threads
        self.assertEqual(first, last)

    def test_launches_and_processes_add_up(self) -> None:
        result = profile("sh", "-c", '"$0" many && "$0" many', PROGRAM, leaks=True)
        kernel = result.kernels()["void stray<float>"]
        self.assertEqual((kernel["launches"], kernel["blocks"]), (4000, 6000))
        self.assertEqual(kernel["global_store_sectors"], 4 * 6000)
        self.assertEqual(kernel["issued"]["thread_frontiers"], kernel["instructions"])
        self.assertEqual(kernel["limit"], "launch")
        self.assertIn("4000 launches that are mostly overhead", result.text)

    def test_the_report_outlives_the_program(self) -> None:
        for ending, status in ("abort", -signal.SIGABRT), ("quit", 7), ("stray", 3):
            result = profile(PROGRAM, "vote", ending)
            self.assertEqual(result.status, status)
            self.assertEqual(result.kernels()["vote"]["atomic_requests"], 512)
        self.assertEqual(result.output, "cudaErrorIllegalAddress\n")
        self.assertEqual(result.kernels()["void stray<int>"]["faulted_launches"], 1)
        self.assertIn("1 launch faulted", result.text)

    def test_a_program_with_no_kernel(self) -> None:
        result = profile(PROGRAM)
        self.assertEqual((result.status, result.kernels()), (0, {}))
        self.assertIn("launched no kernel", result.text)

    def test_the_page_stands_alone_and_keeps_source_as_text(self) -> None:
        result = profile("--html", self.folder / "page.html", PROGRAM, "many")
        page = (self.folder / "page.html").read_text()
        self.assertNotRegex(page, r"\b(src|href)=|@import|url\(")
        self.assertEqual(page.count("</script>"), 2)
        (text,) = re.findall(r'<script id="data" type="application/json">(.*?)</script>', page)
        data = json.loads(text)
        self.assertEqual(data["report"], json.loads(result.json_text))
        source = HERE / "subject.cu"
        self.assertEqual(data["sources"][str(source)], source.read_text().split("\n"))

    def test_other_gpus_are_marked_and_change_the_time(self) -> None:
        own = self.folder / "own.gpu"
        own.write_text("title = Slow atomics\r\n\natomic_cycles = 14.5 # ten times the H100's")
        usual, t4, slow = (profile("--gpu", gpu, PROGRAM, "vote") for gpu in ("h100", "T4", own))
        self.assertIn("Tesla T4 (a description that has not been measured)", t4.text)
        self.assertIn("Slow atomics (a description that has not been measured)", slow.text)
        times = [result.kernels()["vote"]["predicted_seconds"] for result in (usual, t4, slow)]
        self.assertTrue(times[0] < times[1] < times[0] * 5 < times[2], times)

    def test_bad_options_are_refused_before_the_run(self) -> None:
        gpu = self.folder / "bad.gpu"
        for contents, words, message in (
            ("", ["--gpu", "h1000"], "'h1000' is none of a100, h100, "),
            ("", ["--html", "/no/such/folder/x"], "cannot write /no/such/folder/x"),
            ("", ["--gpu", str(self.folder)], str(self.folder)),
            ("\nprocessors = 0", ["--gpu", str(gpu)], "bad.gpu:2: processors must be a number"),
            ("a\0b", ["--gpu", str(gpu)], "bad.gpu is not text"),
        ):
            gpu.write_text(contents)
            result = profile(*words, PROGRAM)
            self.assertEqual((result.status, result.output), (2, ""))
            self.assertIn(message, result.text)

    def test_checking_at_the_same_time_is_refused(self) -> None:
        result = profile(MARGAY, "check", PROGRAM, "vote")
        self.assertIn("cannot be checked and profiled at once", result.text)

    def test_calibration_is_kept(self) -> None:
        def devices(*words: str) -> str:
            variables = os.environ | {"MARGAY_CACHE": str(self.folder), "MARGAY_THREADS": "1"}
            return subprocess.check_output([MARGAY, "devices", *words], env=variables, text=True)

        self.assertIn("not measured", devices())
        measured = devices("--calibrate")
        self.assertRegex(measured, r"speed +\d+ GFLOP/s and [\d.]+ GB/s")
        self.assertEqual(devices(), measured)


unittest.main(argv=sys.argv[:1])
