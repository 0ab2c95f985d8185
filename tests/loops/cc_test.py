"""Usage: cc_test.py MARGAY NVCC

`margay cc` in the place of `cc`: flags, files, diagnostics and limits.
"""

from compiling import MARGAY, Case, main

SCALE = "void scale(int n, float *x) {\n  for (int i = 0; i < n; i++) x[i] *= FACTOR;\n}\n"
SUM = """float sum(int n, float *x) {
  float s = 0;
  for (int i = 0; i < n; i++) s += x[i];
  return s;
}
"""
MAIN = """#include <stdio.h>
#include "scale.h"
static float x[100000] = {[99999] = 7};
int main(void) {
  scale(100000, x);
  printf("%g %s:%d\\n", x[99999], __FILE__, __LINE__);
}
"""


# Row 1 reads the element that it has just written; GCC 12 swaps the two under `omp simd`.
OWN_STORE = """#include <stdio.h>
static unsigned long rows[40][80], terms[4000];
void update(int n, int m, unsigned long *c, unsigned long d[][80]) {
  for (int i = 1; i <= n; i++)
    for (int k = 2; k >= 0; k--) d[i][k] = c[i * m + k] + (i - d[i][i + k] * 3);
}
int main(int count, char **words) {
  for (int i = 0; i < 4000; i++) terms[i] = i * i;
  update(29 + count, 11 + count, terms, rows);
  printf("%lu %lu %lu\\n", rows[1][0], rows[1][1], rows[1][2]);
}
"""


class Command(Case):
    def assert_fails(self, words: list[str], status: int, phrase: str) -> None:
        result = self.command(MARGAY, "cc", *words)
        self.assertEqual(result.returncode, status)
        self.assertIn(phrase, result.stderr)

    def test_make_can_use_it(self) -> None:
        self.write("include/scale.h", "void scale(int n, float *x);\n")
        self.write("scale.c", '#include "scale.h"\n' + SCALE)
        self.write("main.c", MAIN)
        self.write("Makefile", "CFLAGS = -O2 -Iinclude -DFACTOR=3 -MMD\nmain: main.o scale.o\n")
        said = self.output("make", f"CC={MARGAY} cc --target openmp --explain", MAKEFLAGS="")
        self.assertIn("scale.c:3: parallel: x[0:n-1]|element -> x[0:n-1]|element\n", said)
        self.assertRegex(said, r"predicted for n = 1000000: .* as written, .* on the H100")
        self.assertEqual(self.output("./main"), "21 main.c:6\n")
        self.assertIn("scale.o: scale.c include/scale.h", (self.folder / "scale.d").read_text())

    def test_files_as_people_save_them(self) -> None:
        name = 'a "b" *\\/é.c'
        text = (
            "\ufeff// é\n#define FACTOR \\\n 2\n" + SCALE + MAIN.replace('#include "scale.h"', "")
        )
        self.write(name, text.replace("\n", "\r\n").rstrip())
        self.assertIn(f"{name}:5: parallel", self.cc("--explain", name, "-o", "main"))
        self.assertEqual(self.output("./main", MARGAY_PARALLEL="always"), f"14 {name}:12\n")

    def test_old_standards(self) -> None:
        self.write(
            "old.c", "void f(n, x) int n; int *x; { int i; for (i = 0; i < n; i++) x[i]++; }"
        )
        for flag in ("-ansi", "-std=c89", "-std=c90", "-std=gnu89", "-std=c99", "-std=c17"):
            self.assertIn("old.c:1: parallel", self.cc("--explain", flag, "-c", "old.c"))

    def test_exact_keeps_the_order_of_sums(self) -> None:
        self.write("sum.c", SUM)
        self.assertIn("sum.c:3: parallel", self.cc("--explain", "sum.c"))
        said = self.cc("--explain", "--exact", "sum.c")
        self.assertIn("sum.c:3: sequential: flow dependence on s", said)

    def test_a_turn_reads_what_it_has_stored(self) -> None:
        self.write("own.c", OWN_STORE)
        self.output("cc", "own.c", "-o", "plain")
        self.assertIn("own.c:4: parallel", self.cc("--explain", "-O2", "own.c", "-o", "parallel"))
        wanted = self.output("./plain")
        self.assertEqual(self.output("./parallel", MARGAY_PARALLEL="always"), wanted)

    def test_flags_that_change_the_language(self) -> None:
        self.write("sum.c", SUM)
        said = self.cc("--explain", "-fwrapv", "-c", "sum.c")
        self.assertEqual(said, "sum.c:3: sequential: the flag -fwrapv is not modelled\n")

    def test_invalid_c_gets_clangs_diagnostic(self) -> None:
        self.write("bad.c", SCALE)
        message = "bad.c:2:39: error: use of undeclared identifier 'FACTOR'"
        self.assert_fails(["bad.c", "-o", "bad"], 1, message)
        self.assertFalse((self.folder / "bad").exists())

    def test_what_only_gcc_accepts_is_still_built(self) -> None:
        self.write("nested.c", "int main(void) { int f(void) { return 0; } return f(); }\n")
        self.assert_fails(["--target", "openmp", "nested.c"], 0, "nested.c stays sequential")
        self.output("./a.out")

    def test_mistakes(self) -> None:
        self.write("sum.c", SUM)
        self.write("pragma.c", "\n#pragma margay of\n")
        self.assert_fails(["pragma.c"], 1, "pragma.c:2: error: `#pragma margay` takes `off` or")
        self.assert_fails(["missing.c"], 1, "cannot read missing.c")
        self.assert_fails([], 2, "needs a file")
        self.assert_fails(["--target", "opencl", "sum.c"], 2, "takes cuda or openmp, not 'opencl'")
        self.assert_fails(["sum.c", "--emit"], 2, "--emit needs a value")
        self.assert_fails(["sum.c", "--emit", "./sum.c"], 2, "would overwrite sum.c")
        self.assertEqual((self.folder / "sum.c").read_text(), SUM)

    def test_limits(self) -> None:
        loop = "void f(int n, int *x) {{ for (int i = 0; i < n; i++) {{ {} }} }}\n"
        self.write("deep.c", loop.format("x[i] = " + " + ".join(["x[i]"] * 400) + ";"))
        self.write("long.c", loop.format("x[i] += i;" * 9000))
        self.assertIn("sequential: line 1 is nested over 200 deep", self.cc("--explain", "deep.c"))
        self.assertIn("is past the limit of 20000 operations", self.cc("--explain", "long.c"))


if __name__ == "__main__":
    main()
