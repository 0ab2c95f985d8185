"""The .deb, the wheel, a git URL and `make install` each give a tree that works for any user."""

import array
import cmath
import math
import os
import re
import sys
import unittest
import wave
from pathlib import Path

from workspace import BUILD, EXAMPLES, Workspace

NOBODY = 65534 if os.getuid() == 0 else None
OVERRUN = """#include <cstdio>
__global__ void fill(int *x) { x[threadIdx.x] = 7; }
int main() {
  int *x, last;
  cudaMalloc(&x, 31 * sizeof *x);
  fill<<<1, 32>>>(x);
  cudaMemcpy(&last, x + 30, sizeof last, cudaMemcpyDefault);
  printf("%d\\n", last);
  cudaFree(x);
}
"""
CALLER = """#include <margay/ptx_run.h>
int main(void) {
  int status = 1;
  ptx_run(".version 8.0 .target sm_90 .address_size 64 .entry k(.param .u64 to) {"
          ".reg .b64 p; ld.param.u64 p, [to]; st.u32 [p], 0; }",
          1, (void *[]){&status}, 1, 1, 1, 1, 1, 1, 0);
  return status;
}
"""
PROJECT = """cmake_minimum_required(VERSION 3.25)
project(caller C)
find_package(Margay 0.1 REQUIRED)
add_executable(caller caller.c)
target_link_libraries(caller Margay::ptx)
enable_testing()
add_test(NAME caller COMMAND Margay::margay run $<TARGET_FILE:caller>)
"""


def newest(pattern: str) -> Path:
    return max((BUILD / "packages").glob(pattern), key=os.path.getmtime)


class Packages(Workspace):
    def setUp(self) -> None:
        super().setUp()
        self.folder.chmod(0o777)
        self.environment |= {"XDG_CACHE_HOME": str(self.folder), "MARGAY_JIT": "always"}

    def assert_works(self, tree: Path) -> None:
        (self.folder / "overrun.cu").write_text(OVERRUN)
        self.do("nvcc", "-arch=compute_90", "-lineinfo", "overrun.cu")
        margay = tree / "bin/margay"
        self.assertEqual(self.do(margay, "run", "./a.out", user=NOBODY), "7\n")
        report = self.do(margay, "check", "./a.out", user=NOBODY, status=1)
        self.assertIn("overrun.cu:2: error: out-of-bounds", report)
        loop = "void f(size_t n, int *x) { for (size_t i = 0; i < n; i++) x[i]++; }\n"
        (self.folder / "loop.c").write_text("#include <stddef.h>\n" + loop)
        self.assertIn("loop.c:2: parallel", self.do(margay, "cc", "--explain", "loop.c"))

        (self.folder / "caller.c").write_text(CALLER)
        self.environment["PKG_CONFIG_PATH"] = str(tree / "lib/pkgconfig")
        self.do("sh", "-c", "cc caller.c $(pkg-config --cflags --libs margay) && ./a.out")
        self.assertTrue((tree / "share/man/man1/margay.1").is_file())
        (self.folder / "t.csv").write_text("n\n20\n22\n")
        total = self.do(margay, "query", "--format=csv", "-c", "select sum(n) from t", user=NOBODY)
        self.assertEqual(total, "sum(n)\n42\n")
        self.assertIn("1 kernel would take", self.do(margay, "profile", "./a.out", user=NOBODY))
        self.assert_streams(tree)
        self.assert_has_the_showcase(tree)

    def assert_streams(self, tree: Path) -> None:
        """A carrier that is off by half the deviation is received as a level of a half."""
        station = (cmath.rect(1, 2 * math.pi * 37_500 * n / 960_000) for n in range(2000))
        floats = array.array("f", (part for z in station for part in (z.real, z.imag)))
        (self.folder / "station").write_bytes(floats.tobytes())
        receiver = tree / "share/doc/margay/examples/stream/fm_receiver.str"
        files = ("--input", "station", "--output", "sound.wav")
        self.do(tree / "bin/margay", "stream", receiver, *files, user=NOBODY)
        with wave.open(str(self.folder / "sound.wav")) as sound:
            last = array.array("h", sound.readframes(sound.getnframes()))[-1]
        self.assertAlmostEqual(last / 32768, 0.5, delta=0.01)

    def assert_has_the_showcase(self, tree: Path) -> None:
        for name, *words in (
            ("mandelbrot", "--size", "64x48"),
            ("flock", "--size", "64x48", "--boids", "99", "--steps", "2"),
            ("lines", "mandelbrot.png"),
        ):
            said = self.do(tree / f"bin/margay-{name}", *words, "--png", f"{name}.png", user=NOBODY)
            self.assertNotIn("running on the CPU", said)
            self.assertIn("PNG image data, 64 x 48", self.do("file", f"{name}.png"))

    def test_deb(self) -> None:
        needs = self.do("dpkg-deb", "--field", newest("*.deb"), "Depends", "Recommends")
        for package in ("libdw1", "libsdl2", "libmpfr", "libsndfile1"):
            self.assertIn(package, needs)
        self.do("dpkg-deb", "--extract", newest("*.deb"), "root")
        self.assert_works(self.folder / "root/usr")
        self.assertTrue((self.folder / "root/usr/share/zsh/vendor-completions/_margay").is_file())

    def assert_pip_installs(self, *words: str | Path) -> None:
        self.do(sys.executable, "-m", "venv", "--without-pip", "environment")
        pip = (sys.executable, "-m", "pip", "--python", "environment/bin/python")
        self.do(*pip, "install", *words)
        self.assert_works(self.folder / "environment")

    def test_wheel(self) -> None:
        self.assert_pip_installs("--no-index", newest("*.whl"))

    @unittest.skipIf("CI" in os.environ, "it compiles Margay a third time")
    def test_git_url(self) -> None:
        """Of the files as they are now. Optimising them again would only take minutes."""
        self.do("git", "init", "--bare", "margay.git")
        git = ("git", "--git-dir=margay.git", f"--work-tree={EXAMPLES.parent}")
        self.do(*git, "add", "--all")
        self.do(*git, "-c", "user.name=Test", "-c", "user.email=test@", "commit", "-m", "All")
        hasty = self.folder / "hasty"
        hasty.write_text('#!/bin/sh\nexec "$@" -O0 -g0\n')
        hasty.chmod(0o755)
        self.environment["CMAKE_C_COMPILER_LAUNCHER"] = str(hasty)
        self.assert_pip_installs(f"git+file://{self.folder}/margay.git")

    def install(self) -> Path:
        self.do("cmake", "--install", BUILD, "--prefix", "elsewhere")
        return (self.folder / "elsewhere").rename(self.folder / "tree")

    def test_cmake_finds_a_moved_tree(self) -> None:
        tree = self.install()
        (self.folder / "caller.c").write_text(CALLER)
        (self.folder / "CMakeLists.txt").write_text(PROJECT)
        self.do("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tree}")
        self.do("cmake", "--build", "build")
        self.assertIn("0 tests failed out of 1", self.do("ctest", "--test-dir", "build"))

    def test_the_man_page_has_all_that_the_help_has(self) -> None:
        tree = self.install()
        page = self.do(
            "groff", "-man", "-ww", "-Tascii", "-P-cbou", tree / "share/man/man1/margay.1"
        )
        self.assertNotIn("warning", page)
        margay = tree / "bin/margay"
        text = self.do(margay, "--help") + self.do(margay, "ptx", "--help")
        for name in re.findall(r"(?m)^  --[\w-]+|MARGAY_\w+", text):
            self.assertIn(name.strip(), page)

    def test_bash_completes(self) -> None:
        file = self.install() / "share/bash-completion/completions/margay"
        (self.folder / "zebra.cu").touch()
        script = '. "$0"; COMP_WORDS=(margay "$@") COMP_CWORD=$#; _margay; echo "${COMPREPLY[*]}"'
        for line, offered in (
            ("ch", "check"),
            ("run --log --thr", "--threads"),
            ("run --device r", "ref"),
            ("run --device = r", "ref"),
            ("run --js", ""),
            ("check --threads 2 --js", "--json"),
            ("ptx --cf", "--cfg"),
            ("run --threads 2 zeb", "zebra.cu"),
            ("run ./app --thr", ""),
        ):
            self.assertEqual(
                self.do("bash", "-c", script, file, *line.split()), offered + "\n", line
            )


if __name__ == "__main__":
    unittest.main()
