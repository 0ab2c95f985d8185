"""Usage: programs_test.py MARGAY NVCC [CLASS...]

Whole programs give the C compiler's results on each target, and their loops are explained rightly.
"""

import re
from pathlib import Path

from compiling import HERE, MARGAY, NVCC, Case, main

BENCH = HERE.parents[1] / "bench/loops"


def results(output: str) -> list[tuple[str, str]]:
    """Without the times that the benchmark's programs print."""
    return [(line.split()[0], line.split()[-1]) for line in output.splitlines()]


class Programs(Case):
    def build(self, source: Path, target: str, *flags: str) -> str:
        self.output("cc", "-w", source, "-o", "plain", "-lm")
        emit = ("--emit", "out.cu" if target == "cuda" else "out.c")
        return self.cc("--explain", *emit, *flags, source, "-o", "parallel", "-lm", target=target)

    def assert_explains(self, source: Path, explanation: str) -> None:
        for number, line in enumerate(source.read_text().splitlines(), 2):
            if wanted := re.match(r"\s*// ((parallel|sequential).*)", line):
                self.assertIn(f"{source}:{number}: {wanted[1]}", explanation)

    def assert_all_parallel(self, source: Path, explanation: str) -> None:
        lines = source.read_text().splitlines()
        numbers = (int(number) for number in re.findall(r":(\d+): parallel: ", explanation))
        found = {sum(line.startswith("void ") for line in lines[:number]) for number in numbers}
        self.assertEqual(len(found), sum(line.startswith("void ") for line in lines))

    def checked(self, *words: str) -> str:
        """Runs under `margay check`, which must find kernels and no bugs."""
        result = self.command(MARGAY, "check", "--log", *words)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("running on the CPU", result.stderr)
        self.assertIn("_line", result.stderr)
        return result.stdout


class Translation(Programs):
    def test_each_kernel_gets_its_skeleton(self) -> None:
        wanted = {
            "images.c": ("margay_pack<unsigned char, 16>", "rows_tile[", "margay_column_team team"),
            "numeric.c": ("__shared__ double a_i_block[", "margay_row_team team", "wave++"),
        }
        for name, phrases in wanted.items():
            self.cc("--emit", "out.cu", BENCH / name, target="cuda")
            for phrase in phrases:
                self.assertIn(phrase, (self.folder / "out.cu").read_text())

    def test_a_row_of_bins_is_tallied_unless_its_turns_depend_on_each_other(self) -> None:
        bodies = {
            "h[r][x] += 1;": True,
            "last = x / 2; h[r][last] += 1;": True,
            "h[r][x ^ last] += 1; last = x;": False,
            "if (x) last = x; h[r][last] += 1;": False,
            "h[r][x] += h[r][0];": False,
            "h[r][x] += 1; h[r][x / 2] *= 2;": False,
            "h[r][x] = i;": False,
        }
        head = "void f(int n, unsigned char in[n][n], float h[n][256]) {"
        loops = "for (int r = 0; r < n; r++) { int last = 0; for (int i = 0; i < n; i++) {"
        for body, is_tally in bodies.items():
            source = self.write("f.c", f"{head} {loops} int x = in[r][i]; {body} }} }} }}\n")
            for flags in ((), ("--exact",)):
                self.cc("--emit", "out.cu", *flags, source, target="cuda")
                found = "margay_item_ballot(" in (self.folder / "out.cu").read_text()
                self.assertEqual(found, is_tally and not flags, body)

    def test_a_factorisation_by_rows_leaves_no_long_sum_to_one_thread(self) -> None:
        source = self.write(
            "f.c",
            "void f(double m[900][900]) {\n"
            "  for (int r = 0; r < 900; r++) {\n"
            "    for (int c = 0; c < r; c++) {\n"
            "      for (int p = 0; p < c; p++) m[r][c] -= m[r][p] * m[p][c];\n"
            "      m[r][c] /= m[c][c];\n"
            "    }\n"
            "    for (int c = r; c < 900; c++)\n"
            "      for (int p = 0; p < r; p++) m[r][c] -= m[r][p] * m[p][c];\n"
            "  }\n}\n",
        )
        self.cc("--emit", "out.cu", source, target="cuda")
        emitted = (self.folder / "out.cu").read_text()
        self.assertIn("margay_launch(MARGAY_LIGHT, ", emitted)
        self.assertNotIn("margay_launch(MARGAY_HEAVY, ", emitted)

    def test_the_choice_of_device_weighs_each_loop_of_a_job(self) -> None:
        source = self.write(
            "f.c",
            "void f(int n, int m, float *a, float *b) {\n"
            "  for (int i = 0; i < n; i++) a[i] *= 2;\n"
            "  for (int i = 0; i < m; i++) b[i] += a[0];\n}\n",
        )
        self.cc("--emit", "out.cu", source, target="cuda")
        self.assertRegex((self.folder / "out.cu").read_text(), r"cpu_seconds = .* n \+ .* m;")


class OpenMP(Programs):
    def test_constructs(self) -> None:
        source = HERE / "constructs.c"
        self.assert_explains(source, self.build(source, "openmp"))
        wanted = self.output("./plain")
        for setting in ("always", "never", ""):
            self.assertEqual(self.output("./parallel", MARGAY_PARALLEL=setting), wanted)
        flags = ("-fopenmp", "-Wall", "-Wno-unknown-pragmas", "-Werror", "-fsanitize=address")
        self.output("cc", *flags, "out.c", "-o", "alone", "-lm")
        self.assertEqual(self.output("./alone", MARGAY_PARALLEL="always"), wanted)

    def test_kernels(self) -> None:
        for source in (BENCH / "images.c", BENCH / "numeric.c"):
            self.assert_all_parallel(source, self.build(source, "openmp"))
            for size in ("8", "203"):
                found = self.output("./parallel", size, MARGAY_PARALLEL="always")
                self.assertEqual(results(found), results(self.output("./plain", size)))


class Cuda(Programs):
    def test_constructs(self) -> None:
        source = HERE / "constructs.c"
        self.assert_explains(source, self.build(source, "cuda", "--steady-votes"))
        self.assertEqual(self.checked("./parallel"), self.output("./plain"))

    def test_kernels(self) -> None:
        for source in (BENCH / "images.c", BENCH / "numeric.c"):
            self.assert_all_parallel(source, self.build(source, "cuda"))
            found = self.checked("./parallel", "75")
            self.assertEqual(results(found), results(self.output("./plain", "75")))

    def test_emitted_source_needs_only_nvcc(self) -> None:
        source = self.write(
            "squares.c",
            "#include <stdio.h>\n#include <stdlib.h>\nint main(int n, char **argv) {\n"
            "  n *= 5000;\n  long *x = malloc(n * sizeof *x);\n"
            "  for (int i = 0; i < n; i++) x[i] = (long)i * i;\n"
            '  printf("%ld\\n", x[n - 1]);\n  free(x);\n}\n',
        )
        self.cc("--emit", "out.cu", source, target="cuda")
        self.output(NVCC, "out.cu", "-o", "alone", f"-L{NVCC.parents[1]}/lib")
        self.assertEqual(self.checked("./alone"), f"{4999**2}\n")
        bare = self.command("./alone", MARGAY_PARALLEL="always", CUDA_VISIBLE_DEVICES="")
        self.assertEqual((bare.returncode, bare.stdout), (0, f"{4999**2}\n"))
        self.assertIn("running on the CPU", bare.stderr)


if __name__ == "__main__":
    main()
