"""The .deb, the wheel and `make install` each give a tree that works for any user."""

import os
import re
import sys
import unittest
from pathlib import Path

from workspace import BUILD, Workspace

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

    def test_deb(self) -> None:
        self.assertRegex(self.do("dpkg-deb", "--field", newest("*.deb"), "Depends"), "libdw1")
        self.do("dpkg-deb", "--extract", newest("*.deb"), "root")
        self.assert_works(self.folder / "root/usr")
        self.assertTrue((self.folder / "root/usr/share/zsh/vendor-completions/_margay").is_file())

    def test_wheel(self) -> None:
        self.do(sys.executable, "-m", "venv", "--without-pip", "environment")
        pip = (sys.executable, "-m", "pip", "--python", "environment/bin/python")
        self.do(*pip, "install", "--no-index", newest("*.whl"))
        self.assert_works(self.folder / "environment")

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
