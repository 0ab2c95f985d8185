"""Usage: growth_test.py BUILD

Runs each command on a usual job and on one ten times as large, from an empty cache. Processor time
and peak memory may grow no faster than the job, within an allowance for noise and for caches. It
measures time, so CI does not run it.
"""

import shutil
from collections.abc import Callable

from trials import PTX_HEAD, SOURCE, SUBJECT, Outcome, Trial, main

FACTOR, MOST_TIME, MOST_MEMORY, REPEATS = 10, 15, 10, 3

Job = Callable[[int], list[str]]


class Growth(Trial):
    def least(self, words: list[str]) -> Outcome:
        outcomes = []
        for _ in range(REPEATS):
            shutil.rmtree(self.cache, ignore_errors=True)
            outcomes.append(self.margay(words, MARGAY_THREADS="1", MARGAY_JIT="always"))
            self.assertEqual(outcomes[-1].status, 0, outcomes[-1].errors)
        return min(outcomes, key=lambda outcome: outcome.seconds)

    def compare(self, what: str, usual: int, job: Job) -> None:
        small, large = self.least(job(usual)), self.least(job(FACTOR * usual))
        command = job(usual)[0]
        print(
            f"| `{command}` | {usual:,} {what} | {small.seconds:.2f} s, {small.peak_mib:.0f} MiB "
            f"| {large.seconds:.2f} s, {large.peak_mib:.0f} MiB |",
            flush=True,
        )
        with self.subTest(f"{command}: {what}"):
            self.assertLess(large.seconds, MOST_TIME * small.seconds)
            self.assertLess(large.peak_mib, MOST_MEMORY * small.peak_mib)

    def test_programs(self) -> None:
        for command in ["run"], ["check", "--kinds=-leak"], ["profile"]:
            self.compare_program([*command, SUBJECT])

    def compare_program(self, words: list[str]) -> None:
        self.compare("blocks", 50_000, lambda n: [*words, str(n), "4"])
        self.compare("launches", 20_000, lambda n: [*words, "4", str(n)])
        self.compare("kernels", 30, lambda n: [*words, "4", "1", str(n)])

    def test_ptx(self) -> None:
        def module(kernels: int, instructions: int) -> list[str]:
            body = "add.u32 r, r, 1; @p bra END;" * (instructions // 2)
            entry = f"() {{ .reg .b32 r; .reg .pred p; {body} END: ret; }}\n"
            text = PTX_HEAD + "".join(f".entry k{i}{entry}" for i in range(kernels))
            return ["ptx", "--ir", self.file("a.ptx", text)]

        self.compare("kernels", 1000, lambda n: module(n, 100))
        self.compare("instructions in a kernel", 20_000, lambda n: module(1, n))

    def test_cc(self) -> None:
        def source(functions: int, nests: int) -> list[str]:
            nest = """for (int i = 1; i < n; i++)
                        for (int j = 1; j < n; j++) x[i * n + j] += y[i * n + j - 1];\n"""
            body = f"(int n, float *restrict x, float *restrict y) {{ {nest * nests} }}\n"
            text = "".join(f"void f{i}{body}" for i in range(functions))
            return ["cc", "--target", "openmp", "--emit", "out.c", self.file("a.c", text)]

        self.compare("functions", 50, lambda n: source(n, 1))
        self.compare("nests in a function", 20, lambda n: source(1, n))

    def test_stream(self) -> None:
        def samples(count: int) -> list[str]:
            radio = str(SOURCE / "examples/stream/fm_receiver.str")
            with open(self.folder / "in.raw", "wb") as silence:
                silence.truncate(8 * count)
            return ["stream", radio, "--input", "in.raw", "--output", "out.raw"]

        def filters(count: int) -> list[str]:
            text = f"""void->float pipeline Top {{
                  add void->float filter {{ float n; work push 1 {{ push(n++); }} }}
                  for (int i = 0; i < {count}; i++) add Mix(i);
                }}
                float->float filter Mix(int k) {{
                  work peek 2 pop 1 push 1 {{ push(peek(1) / (k + 2) + pop()); }}
                }}"""
            return ["stream", self.file("a.str", text), "--iterations", "1000"]

        self.compare("samples", 10_000_000, samples)
        self.compare("filters", 20, filters)

    def test_query(self) -> None:
        def rows(count: int) -> list[str]:
            folder = self.folder / str(count)
            if not folder.exists():
                folder.mkdir()
                with open(folder / "t.csv", "w") as table:
                    table.write("n,other,word\n")
                    table.writelines(f"{i},{i * 7919 % count},w{i // 10}\n" for i in range(count))
            join = "select a.word, sum(b.n) from t a join t b on a.other = b.n group by 1"
            return ["query", "--data", str(folder), "-c", f"{join} order by 2, 1"]

        def edges(count: int) -> list[str]:
            self.file("edge.facts", "".join(f"{i}\t{i + 1}\n" for i in range(count) if i % 5))
            text = """.decl edge(x: number, y: number) .input edge
                .decl path(x: number, y: number) .output path
                path(x, y) :- edge(x, y). path(x, z) :- path(x, y), edge(y, z)."""
            return ["query", self.file("a.dl", text)]

        self.compare("rows", 1_000_000, rows)
        self.compare("edges", 200_000, edges)


main()
