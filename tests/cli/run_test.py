"""Usage: run_test.py MARGAY SUBJECT SUBJECT_LIBRARY CLOSED_USER CLOSED_LIBRARY NVCC

The margay command, used as a user would use it.
"""

import os
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MARGAY, SUBJECT, LIBRARY, CLOSED_USER, CLOSED_LIBRARY, NVCC = map(Path, sys.argv[1:7])
NINE = "9 cudaSuccess\n"
Result = subprocess.CompletedProcess[str]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("MARGAY_")}
        # In a sanitizer build, shells and compilers are checked along with Margay.
        self.environment |= {"XDG_CACHE_HOME": folder.name, "LSAN_OPTIONS": "detect_leaks=0"}

    def command(self, *words: str | Path, **variables: str) -> Result:
        return subprocess.run(
            words,
            env=self.environment | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )

    def margay(self, *words: str | Path, **variables: str) -> Result:
        return self.command(MARGAY, *words, **variables)

    def assert_prints(self, result: Result, output: str) -> None:
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, output, ""))

    def assert_says(self, result: Result, status: int, *phrases: str) -> None:
        """There is exactly one message, with these phrases."""
        self.assertRegex(result.stderr, r"\Amargay: [^\n]*\n\Z")
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)
        self.assertEqual(result.returncode, status)

    def program(self, contents: bytes) -> Path:
        path = self.folder / "program"
        path.write_bytes(contents)
        path.chmod(0o755)
        return path


class Running(Case):
    def test_streams_arguments_and_status_pass_through(self) -> None:
        result = self.margay("run", "sh", "-c", 'echo "$0|$1"; echo e >&2; exit 5', "--log", "a b")
        self.assertEqual(
            (result.returncode, result.stdout, result.stderr), (5, "--log|a b\n", "e\n")
        )

    def test_children_inherit(self) -> None:
        self.assert_prints(self.margay("run", "sh", "-c", '"$0"; true', SUBJECT), NINE)
        self.assert_prints(self.margay("run", MARGAY, "run", "--", SUBJECT), NINE)

    def test_env_makes_run_unnecessary(self) -> None:
        script = 'eval "$("$0" env --device=ref)" && "$1" && echo $MARGAY_DEVICE'
        self.assert_prints(self.command("sh", "-c", script, MARGAY, SUBJECT), NINE + "ref\n")

    def test_the_library_path_only_grows_once(self) -> None:
        result = self.margay(
            "run", MARGAY, "run", "printenv", "LD_LIBRARY_PATH", LD_LIBRARY_PATH="/a::/b"
        )
        self.assert_prints(result, f"/a::/b:{MARGAY.resolve().parents[1]}/lib/margay\n")

    def test_a_moved_tree_works(self) -> None:
        moved = self.folder / "it's moved"
        shutil.copytree(MARGAY.parents[1] / "lib", moved / "lib")
        shutil.copytree(MARGAY.parent, moved / "bin")
        (self.folder / "link").symlink_to(moved / "bin/margay")
        script = 'eval "$(./link env)" && "$0" && echo "$LD_AUDIT"'
        result = self.command("sh", "-c", script, SUBJECT, MARGAY_JIT="always")
        self.assert_prints(result, f"{NINE}{moved}/lib/margay/libmargay-audit.so\n")
        shutil.rmtree(moved / "lib")
        self.assert_says(self.command("./link", "run", SUBJECT), 2, "is missing", "run make")

    def test_constructors_and_destructors_may_use_cuda(self) -> None:
        result = self.margay("run", SUBJECT, SUBJECT_LIFETIME="1")
        self.assert_prints(result, f"4 cudaSuccess\n{NINE}16 cudaSuccess\n")

    def test_a_library_with_a_static_runtime_is_taken_over(self) -> None:
        result = self.margay("run", SUBJECT, "library", LIBRARY, "cudaSquare")
        self.assert_prints(result, "25 cudaSuccess\n" * 2)

    def test_cuda_libraries_are_substituted_whatever_their_path(self) -> None:
        for library, function in (
            ("/elsewhere/libcudart.so.13", "cudaGraphicsUnregisterResource"),
            ("libcudart-0123abcd.so.12", "cudaGraphicsUnregisterResource"),
            ("/elsewhere/libcuda.so.580.1", "cuGraphicsUnregisterResource"),
        ):
            result = self.margay("run", SUBJECT, "library", library, function)
            self.assertIn(f"margay: {function} is not supported", result.stderr)

    def test_log_names_the_kernel(self) -> None:
        result = self.margay("run", "--log", "--threads", "1", SUBJECT, MARGAY_JIT="always")
        self.assertEqual(result.stdout, NINE)
        self.assertRegex(result.stderr, r"margay: .*square")

    def test_ctrl_c_ends_an_endless_kernel(self) -> None:
        words = [str(MARGAY), "run", str(SUBJECT), "endless"]
        # A background job inherits an ignored SIGINT.
        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
        with subprocess.Popen(words, env=self.environment, stdout=subprocess.PIPE) as process:
            self.addCleanup(process.kill)
            assert process.stdout
            self.assertEqual(process.stdout.readline(), b"launched\n")
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(60), -signal.SIGINT)

    def test_exit_does_not_wait_for_a_kernel(self) -> None:
        self.assertEqual(self.margay("run", SUBJECT, "abandon").returncode, 7)

    def test_a_bad_cache_only_costs_time(self) -> None:
        self.assert_prints(self.margay("run", SUBJECT, MARGAY_JIT="always"), NINE)
        kept = [path for path in (self.folder / "margay").rglob("*") if path.is_file()]
        self.assertTrue(kept)
        for path in kept:
            path.write_bytes(path.read_bytes()[::-1])
        for cache in (self.folder / "margay", kept[0] / "below", "off"):
            result = self.margay("run", SUBJECT, MARGAY_JIT="always", MARGAY_CACHE=str(cache))
            self.assert_prints(result, NINE)
        self.assertFalse((self.folder / "off").exists())

    def test_devices_help_and_version(self) -> None:
        self.assertRegex(self.margay("devices").stdout, r"(?m)^cpu +compiles.*\nref +interprets")
        self.assertIn("--device cpu|ref", self.margay("run", "--help").stdout)
        self.assertRegex(self.margay("--version").stdout, r"\Amargay \d+\.\d+\.\d+\n\Z")


class Sources(Case):
    def test_a_source_is_built_again_only_when_an_input_changes(self) -> None:
        tools = self.folder / "tools"
        tools.mkdir()
        (tools / "nvcc").write_text(f'#!/bin/sh\necho >>builds\nexec "{NVCC}" "$@"\n')
        (tools / "nvcc").chmod(0o755)
        self.environment["PATH"] = f"{tools}:{self.environment['PATH']}"
        (self.folder / "my app.cu").write_text(
            '#include <cstdio>\n#include "my value.h"\n'
            '__global__ void k() { printf("%d\\n", VALUE); }\n'
            "int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }\n"
        )
        for value, builds in ((1, 1), (1, 1), (2, 2)):
            (self.folder / "my value.h").write_text(f"#define VALUE {value}\n")
            self.assert_prints(self.margay("run", "my app.cu"), f"{value}\n")
            self.assertEqual((self.folder / "builds").read_text(), "\n" * builds)

    def test_a_source_with_an_error_is_not_run(self) -> None:
        (self.folder / "bad.cu").write_text("#error on purpose\n")
        result = self.margay("run", "bad.cu")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertRegex(result.stderr, r"(?s)on purpose.*margay: nvcc could not build bad.cu\n\Z")

    def test_a_name_that_a_shell_would_run_is_refused(self) -> None:
        (self.folder / "$(touch ran).cu").touch()
        self.assert_says(self.margay("run", "$(touch ran).cu"), 126, "rename")
        self.assertFalse((self.folder / "ran").exists())


class BadInput(Case):
    def with_ptx_entries(self, offset: int, layout: str, value: int) -> Path:
        """The subject, with one field of each PTX entry of its fat binaries changed."""
        data = bytearray(SUBJECT.read_bytes())
        start = 0
        while (start := data.find(b"\x50\xed\x55\xba\x01\x00\x10\x00", start + 1)) > 0:
            entry = start + 16
            end = entry + struct.unpack_from("<Q", data, start + 8)[0]
            while entry < min(end, len(data) - 16):
                kind, _, header, payload = struct.unpack_from("<HHIQ", data, entry)
                if kind == 1:
                    struct.pack_into(layout, data, entry + offset, value)
                entry += max(header + payload, 1)
        return self.program(bytes(data))

    def test_no_ptx(self) -> None:
        result = self.margay("run", self.with_ptx_entries(0, "<H", 99), "twice")
        self.assert_says(result, 0, "no PTX", "-arch=sm_90")
        self.assertEqual(result.stdout, "3 cudaErrorNoKernelImageForDevice\n" * 2)

    def test_truncated_fat_binary(self) -> None:
        result = self.margay("run", self.with_ptx_entries(8, "<Q", 1 << 30), "twice")
        self.assert_says(result, 0, "fat binary", "again")
        self.assertEqual(result.stdout, "3 cudaErrorInvalidKernelImage\n" * 2)

    def test_unknown_instruction(self) -> None:
        changed = self.program(SUBJECT.read_bytes().replace(b"mul.lo.s32", b"zap.lo.s32"))
        result = self.margay("run", changed, "twice")
        self.assert_says(result, 0, "program:", "'zap")
        self.assertEqual(result.stdout, "3 cudaErrorInvalidPtx\n" * 2)

    def test_stripped(self) -> None:
        stripped = self.folder / "stripped"
        subprocess.run(["strip", SUBJECT, "-o", stripped], check=True)
        self.assert_says(self.margay("run", stripped), 126, "is stripped", "-cudart shared")
        self.assert_says(self.margay("run", "env", stripped), 0, "is stripped", "-cudart shared")

    def test_closed_library(self) -> None:
        present = {"LD_LIBRARY_PATH": str(CLOSED_LIBRARY.parent)}
        self.assert_prints(self.margay("run", CLOSED_USER, **present), "")
        self.assert_says(self.margay("run", CLOSED_USER, "use", **present), 0, "cuFFT", "replace")
        self.assert_says(self.margay("run", CLOSED_USER), 126, "cuFFT", "replace")

    def test_faults_do_not_end_the_process(self) -> None:
        for device in ("cpu", "ref"):
            for what, kernel in (("fault", "square"), ("overflow", "overflow")):
                result = self.margay("run", "--device", device, SUBJECT, what, MARGAY_JIT="always")
                self.assert_says(result, 0, kernel)
                self.assertIn("cudaErrorIllegalAddress", result.stdout)

    def test_missing_program(self) -> None:
        self.assert_says(self.margay("run", "./absent"), 127, "./absent", "No such file")
        self.assert_says(self.margay("run", "absent"), 127, "not on PATH")
        self.assert_says(self.margay("run", "absent.cu"), 127, "absent.cu", "No such file")
        self.assert_says(self.margay("run", "./"), 126, "not a file")
        self.assert_says(self.margay("run", self.program(b"\0\1\2")), 126, "format")
        self.assert_says(self.margay("run", "program"), 127, "write ./program")
        self.program(b"").chmod(0o644)
        self.assert_says(self.margay("run", "./program"), 126, "chmod +x")

    def test_usage(self) -> None:
        for words, phrase in (
            ("run", "needs a program"),
            ("run --device", "needs a value"),
            ("run --device tpu true", "use cpu, ref, gpu or auto"),
            ("run --threads 0 true", "from 1 to"),
            ("run --threads=2x true", "'2x'"),
            ("run --devices 99999999999999999999 true", "from 1 to 16"),
            ("run --log=1 true", "takes no value"),
            ("run --fast true", "unknown option '--fast'"),
            ("env true", "only options"),
            ("walk", "unknown command 'walk'"),
        ):
            with self.subTest(words):
                self.assert_says(self.margay(*words.split()), 2, phrase)
        self.assert_says(self.margay("run", "true", MARGAY_JIT="yes"), 2, "MARGAY_JIT", "always")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
