"""Margay with MPI, CMake, clang, the sanitizers and gdb."""

import os
import re
import unittest
from pathlib import Path

from workspace import BUILD, EXAMPLES, SUM, Workspace

MARGAY = BUILD / "bin/margay"
THREADS = Path(__file__).with_name("threads.cu")
TOTALS = "34 34\n"  # four callbacks, and 2 + 4 + 8 + 16


def heat_checksum(size: int, steps: int) -> int:
    """What examples/mpi/heat.cu should print."""
    import numpy

    y, x = numpy.indices((size, size))
    plate = numpy.where((x * 7 + y * 13) % 31 == 0, 100, 0).astype(numpy.float32)
    for _ in range(steps):
        p = numpy.pad(plate, 1)
        plate = (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1]) / 4
    cells = plate.view(numpy.uint32).ravel().tolist()
    return int(sum(bits * (2 * place + 1) for place, bits in enumerate(cells)) % 2**64)


class Tools(Workspace):
    def mpirun(self, ranks: int, *words: str) -> str:
        options = "--allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader"
        return self.do("mpirun", *options.split(), "-np", str(ranks), MARGAY, *words)

    def test_four_ranks_give_the_result_of_one(self) -> None:
        self.do("nvcc", "-ccbin", "mpicxx", EXAMPLES / "mpi/heat.cu", "-o", "heat")
        for ranks in (1, 4):
            output = self.mpirun(ranks, "run", "./heat", "301", "40")
            self.assertIn(f"checksum {heat_checksum(301, 40)}\n", output)

    def test_ranks_share_the_cores(self) -> None:
        def threads(ranks: int) -> int:
            counts = re.findall(r"cpu .* (\d+) thread", self.mpirun(ranks, "devices"))
            return sum(map(int, counts))

        self.assertEqual(threads(2), max(threads(1), 2))

    def test_ctest_with_one_setting(self) -> None:
        setting = f"-DCMAKE_CROSSCOMPILING_EMULATOR={MARGAY};run"
        self.do("cmake", "-S", EXAMPLES / "cmake", "-B", ".", "-G", "Ninja", setting)
        self.do("cmake", "--build", ".")
        self.assertIn("0 tests failed out of 2", self.do("ctest", "--output-on-failure"))

    def test_a_program_from_clang(self) -> None:
        """clang 19 does not know CUDA 13, which lacks a header and has another fatbinary."""
        toolkit = os.environ["CUDA_HOME"]
        (self.folder / "texture_fetch_functions.h").touch()
        clang = ["clang++-19", "-O2", "-I.", f"--cuda-path={toolkit}", "--cuda-gpu-arch=sm_90"]
        self.do(*clang, SUM, "--cuda-device-only", "-S", "-o", "sum.ptx")
        self.do("fatbinary", "--create=sum.fatbin", "--image3=kind=ptx,sm=90,file=sum.ptx")
        host = (
            "--cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang sum.fatbin -lcudart_static"
        )
        self.do(*clang, SUM, f"-L{toolkit}/lib64", *host.split())
        self.assertEqual(self.do(MARGAY, "run", "./a.out"), "500500\n")

    def sanitize(self, sanitizer: str, bug: str, status: int) -> str:
        """The right program is left alone, as a child too. Returns the report on the wrong one."""
        self.do("nvcc", "-g", "-Xcompiler", f"-fsanitize={sanitizer}", THREADS)
        self.environment |= {"MARGAY_JIT": "always", "MARGAY_THREADS": "4"}
        self.assertEqual(self.do(MARGAY, "run", "./a.out"), TOTALS)
        self.assertEqual(self.do(MARGAY, "run", "sh", "-c", "./a.out && true"), TOTALS)
        return self.do(MARGAY, "run", "./a.out", bug, status=status)

    def test_address_sanitizer(self) -> None:
        self.assertIn("stack-buffer-overflow", self.sanitize("address", "overflow", 1))

    def test_thread_sanitizer(self) -> None:
        self.assertIn("data race", self.sanitize("thread", "race", 66))

    def test_gdb(self) -> None:
        self.do("nvcc", "-g", SUM)
        steps = ("break check", "run", "backtrace", "delete", "continue")
        gdb = ["gdb", "-batch", "-nx", *(f"-ex={step}" for step in steps), "./a.out"]
        self.assertRegex(
            self.do(MARGAY, "run", *gdb),
            r"(?s)check \(status=cudaSuccess\).* in main .*500500\n.*exited normally",
        )


if __name__ == "__main__":
    unittest.main()
