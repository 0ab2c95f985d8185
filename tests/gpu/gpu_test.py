"""Usage: gpu_test.py BUILD PROGRAMS stand-in|real [TEST...]

The gpu and auto devices, probes and traces, with NVIDIA's driver or with a stand-in for it.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

BUILD, PROGRAMS = (Path(name).resolve() for name in sys.argv[1:3])
IS_REAL = sys.argv[3] == "real"
MARGAY = BUILD / "bin/margay"
SUBJECT = PROGRAMS / "gpu_subject"
SOURCES = Path(__file__).resolve().parent.parent / "programs"
CORE, WIDE = (sorted((SOURCES / folder).glob("*.cu")) for folder in ("core", "wide"))
SKIPPED = 77

ENVIRONMENT = dict(os.environ)
if not IS_REAL:
    ENVIRONMENT["LD_LIBRARY_PATH"] = str(BUILD / "tests/driver")


def command(*words: object, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        list(map(str, words)),
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=int(os.environ.get("GPU_TEST_SECONDS", 100)),
        check=False,
    )


def among(sources: list[Path], *stems: str) -> list[Path]:
    return [source for source in sources if IS_REAL or source.stem in stems]


def has_gpu(**variables: str) -> bool:
    return "\ngpu    runs" in command(MARGAY, "devices", **variables).stdout


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.file = Path(folder.name) / "result"

    def subject(self, device: str, *words: object, options: tuple[object, ...] = ()) -> str:
        result = command(MARGAY, "run", "--device", device, *options, SUBJECT, *words)
        self.assertEqual((result.stdout, result.returncode), ("ok\n", 0), result.stderr)
        return result.stderr

    def spans(self, device: str, *words: object) -> list[dict[str, Any]]:
        self.subject(device, *words, options=("--trace", self.file))
        events = json.loads(self.file.read_text())["traceEvents"]
        return [event for event in events if event["ph"] == "X"]

    def programs_pass(self, sources: list[Path], *options: str) -> None:
        def fault(source: Path) -> str:
            judge = (sys.executable, "-S", SOURCES / "judge.py", source.with_suffix(".expected"))
            program = PROGRAMS / f"program_{source.stem}_sm90"
            result = command(*judge, MARGAY, "run", *options, program)
            said = f"{source.stem}: {result.stdout[:600]}{result.stderr[-600:]}"
            return said if result.returncode else ""

        with ThreadPoolExecutor(8 if IS_REAL else 1) as pool:
            faults = list(filter(None, pool.map(fault, sources)))
        if faults:
            self.fail("\n".join(faults))

    def refuses(self, words: tuple[object, ...], message: str) -> None:
        result = command(MARGAY, *words, SUBJECT, "counted", 1)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(message, result.stderr)


class Gpu(Case):
    def test_programs(self) -> None:
        # The stand-in has no libcudadevrt to link with, and the slow ones add nothing here.
        memory = ("memory_copies", "stream_allocation", "surfaces", "textures", "virtual_memory")
        launches = ("clusters", "cooperative_grid", "dynamic_shared", "streams_events")
        modules = ("device_printf", "driver_ptx", "heap_assert", "relocatable", "variables")
        rest = ("api_errors", "graph_capture", "graph_nodes")
        sources = among(CORE + WIDE, *memory, *launches, *modules, *rest)
        self.programs_pass(sources, "--device", "gpu")

    def test_random_work(self) -> None:
        self.subject("gpu", "threads", 5)

    def test_a_waiting_kernel_holds_up_no_other_stream(self) -> None:
        self.subject("gpu", "waiter")

    def test_gpu_and_cpu_as_two_devices(self) -> None:
        self.subject("gpu,cpu", "two")
        self.subject("cpu,gpu", "two")

    def test_the_program_never_gets_the_real_driver(self) -> None:
        self.subject("gpu", "late")

    def test_check_needs_a_host_device(self) -> None:
        self.refuses(("check", "--device", "gpu"), "works on the devices cpu and ref")


class Scheduler(Case):
    def test_programs(self) -> None:
        stems = ("api_errors", "look_back", "memory_copies", "streams_events", "variables")
        self.programs_pass(among(CORE, *stems), "--device", "auto")
        wide = ("graph_capture", "stream_allocation", "textures", "virtual_memory")
        self.programs_pass(among(WIDE, *wide), "--device", "auto")
        self.programs_pass(among(CORE, "saxpy", "scan", "streams_events"), "--device", "cpu+cpu")

    def test_results_are_those_of_running_in_order(self) -> None:
        for device in ("auto", "cpu+cpu", "ref+cpu"):
            with self.subTest(device):
                self.subject(device, "play", 100 if IS_REAL else 20)
                self.subject(device, "threads", 20 if IS_REAL else 5)

    def test_a_waiting_kernel_holds_up_no_other_stream(self) -> None:
        self.subject("auto", "waiter")
        self.subject("cpu+cpu", "waiter")

    def test_launches_move_with_their_data(self) -> None:
        spans = self.spans("auto", "switch")
        steps = [s["args"]["device"] if s["cat"] == "kernel" else s["name"] for s in spans]
        middle = ["gpu", "move away", "cpu", "move home", "gpu"]
        self.assertEqual(steps, ["copy to the device", *middle, "copy to the host"])

    def test_a_writer_does_not_wait_for_a_long_reader(self) -> None:
        for device in ("auto", "cpu+cpu"):
            spans = self.spans(device, "overlap", 2_000_000 if IS_REAL else 20_000_000)
            reader = [span for span in spans if span["name"].startswith("mix")][-1]
            writer = [span for span in spans if span["name"].startswith("bump")][-1]
            self.assertLess(writer["ts"], reader["ts"] + reader["dur"], device)

    def test_the_log_says_why_a_kernel_stays(self) -> None:
        log = self.subject("auto", "play", 1, options=("--log",))
        self.assertRegex(log, r"note_pointer.*since it stores a pointer")
        self.assertRegex(log, r"add_through.*since it follows a pointer that is in memory")
        self.assertNotRegex(log, r"(mix|bump|trade_with_table).*stays")


class Probes(Case):
    def counts(self, device: str, probes: object) -> tuple[list[dict[str, str]], str]:
        log = self.subject(
            device, "counted", 10, options=("--probes", probes, "--counts", self.file)
        )
        with self.file.open() as file:
            return list(csv.DictReader(file, delimiter="\t")), log

    def totals(self, device: str, probes: object) -> dict[str, int]:
        totals: dict[str, int] = {}
        for row in self.counts(device, probes)[0]:
            totals[row["counter"]] = totals.get(row["counter"], 0) + int(row["count"])
        return totals

    def test_programs_survive_the_trip_through_ir(self) -> None:
        sources = among(CORE, "calls", "device_printf", "divergence", "variables", "warp_vote")
        self.programs_pass(sources, "--device", "gpu", "--probes", "blocks")

    def test_blocks_are_counted_alike(self) -> None:
        rows, _ = self.counts("ref", "blocks")
        # All threads enter, 68 pass the test, and each takes the loop that does four rounds twice.
        self.assertEqual(rows[0]["count"], "96")
        self.assertLessEqual({"0", "68", "96", "136"}, {row["count"] for row in rows})
        self.assertTrue(all(row["file"].endswith("subject.cu") for row in rows))
        for device in ("cpu", "gpu", "auto"):
            self.assertEqual(self.counts(device, "blocks")[0], rows, device)

    def test_programs_count_alike(self) -> None:
        def counts(source: Path, device: str) -> list[str]:
            file = self.file.with_name(f"{source.stem}.{device}")
            program = PROGRAMS / f"program_{source.stem}_sm90"
            command(MARGAY, "run", "--device", device, "--probes=blocks", "--counts", file, program)
            return file.read_text().splitlines()

        # These fault, or retry or wait, so that their paths depend on timing.
        timed = {"api_errors", "atomics", "look_back", "spin_lock", "streams_events"}
        sources = [s for s in among(CORE, "calls", "divergence") if s.stem not in timed]
        with ThreadPoolExecutor(8 if IS_REAL else 1) as pool:
            pairs = list(pool.map(lambda s: (counts(s, "ref"), counts(s, "gpu")), sources))
        for source, (on_ref, on_gpu) in zip(sources, pairs, strict=True):
            with self.subTest(source.stem):
                self.assertGreater(len(on_ref), 1)
                self.assertEqual(sorted(set(on_ref) ^ set(on_gpu))[:6], [])

    def test_ptxas_takes_the_result(self) -> None:
        plain, probed = self.file.with_name("plain.ptx"), self.file.with_name("probed.ptx")
        probes = ("blocks", "branches", "memory", "processors")
        for name in (
            "calls_sm90",
            "variables_sm90",
            "texture_forms_sm90",
            "atomics_sm75",
            "divergence_debug",
        ):
            plain.write_text(
                command(MARGAY, "ptx", "--extract", PROGRAMS / f"program_{name}").stdout
            )
            probed.write_text(command(BUILD / "tests/add_probes", plain, *probes).stdout)
            self.assertIn("margay_at_access_sectors", probed.read_text())
            result = command("ptxas", "-O0", "-arch=sm_90", probed, "-o", self.file)
            self.assertEqual(result.returncode, 0, result.stderr[:1000])

    def test_memory_and_branches(self) -> None:
        for device in ("ref", "cpu", "gpu"):
            totals = self.totals(device, "memory,branches")
            # The stores touch 4 + 4 + 1 sectors, and the shifted loads 5 + 5 + 1.
            wanted = {"requests": 6, "sectors": 20, "bytes": 2 * 68 * 4, "divergent": 1}
            self.assertEqual({name: totals[name] for name in wanted}, wanted, device)

    def test_one_block_uses_one_processor(self) -> None:
        for device in ("ref", "cpu", "gpu"):
            rows, log = self.counts(device, "processors")
            self.assertEqual(sum(row["count"] != "0" for row in rows), 1)
            self.assertIn(f"imbalance 1.00, utilisation {100 / len(rows):.1f}%", log)

    def test_the_example(self) -> None:
        for device in ("ref", "cpu", "gpu"):
            totals = self.totals(device, PROGRAMS / "example_probe.ptx")
            self.assertEqual(totals, {"warps": 6, "off_line": 3}, device)

    def test_bad_probes(self) -> None:
        self.refuses(("run", "--probes", "block"), "unknown probe 'block'")
        self.refuses(("run", "--probes", SOURCES / "common.h"), "is not PTX")
        heading = ".version 8.0\n.target sm_90\n.address_size 64\n"
        self.file.write_text(heading)
        self.refuses(("run", "--probes", self.file), "has no probe")
        self.file.write_text(heading + ".func margay_at_block_x(.param .b32 a) { ret; }")
        self.refuses(("run", "--probes", self.file), "result:4: margay_at_block_x does not have")
        self.refuses(("run", "--counts", self.file), "without --probes")


class Options(Case):
    def test_a_trace_on_each_device(self) -> None:
        for device in ("cpu", "gpu"):
            spans = self.spans(device, "counted", 1)
            names = [span["name"].partition("(")[0] for span in spans]
            self.assertEqual(names, [*["copy to the device"] * 2, "mix", "copy to the host"])
            self.assertEqual(
                spans[2]["args"], dict(device=device, grid=[1, 1, 1], block=[96, 1, 1])
            )

    def test_paths_survive_a_change_of_folder(self) -> None:
        folder = self.file.parent
        (folder / "own.ptx").write_text((PROGRAMS / "example_probe.ptx").read_text())
        options = "--trace t --counts c --probes blocks,own.ptx"
        run = f'cd "$1" && "$2" run {options} env -C / "$3" counted'
        self.assertEqual(command("sh", "-c", run, "", folder, MARGAY, SUBJECT).stdout, "ok\n")
        self.assertIn("off_line", (folder / "c").read_text())
        self.assertIn("traceEvents", (folder / "t").read_text())

    def test_bad_options(self) -> None:
        self.refuses(("run", "--trace", self.file / "x"), "cannot write")
        self.refuses(("run", "--device", "cpu+gpu"), "must be cpu or ref")
        self.refuses(("run", "--device", "gpu,auto"), "only one of")
        self.refuses(("run", "--device", "cpu,ref", "--devices", 3), "names 2")

    def test_without_a_gpu(self) -> None:
        hidden = {"LD_LIBRARY_PATH": "", "CUDA_VISIBLE_DEVICES": "-1"}
        result = command(MARGAY, "run", "--device", "gpu", SUBJECT, "counted", 1, **hidden)
        self.assertIn("there is no GPU", result.stderr)
        self.assertNotEqual(result.returncode, 0)
        if not has_gpu(LD_LIBRARY_PATH=""):
            words = (MARGAY, "run", "--device", "auto", SUBJECT, "counted", 1)
            self.assertEqual(command(*words, LD_LIBRARY_PATH="").stdout, "ok\n")


if __name__ == "__main__":
    if IS_REAL and not has_gpu():
        print("skipped: there is no GPU")
        sys.exit(SKIPPED)
    unittest.main(argv=[sys.argv[0], *sys.argv[4:]])
