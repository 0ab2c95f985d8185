"""Usage: limits_test.py BUILD [--long]

Gives each reader inputs at and beyond its limits, under caps on memory and time.
"""

import os
import struct
from collections.abc import Callable

from trials import PTX_HEAD, SUBJECT, Trial, long_only, main

DEEP = 100_000
ACCEPTED = ""
COMMANDS = {
    "a.ptx": ["ptx", "--verify", "a.ptx"],
    "a.fatbin": ["ptx", "--verify", "a.fatbin"],
    "a.c": ["cc", "--target", "openmp", "--explain", "a.c"],
    "a.str": ["stream", "--iterations", "0", "a.str"],
    "a.sql": ["query", "--device", "ref", "a.sql"],
    "a.dl": ["query", "--device", "ref", "a.dl"],
    "a.csv": ["query", "--device", "ref", "-c", "select max(c0) from a"],
    "a.gpu": ["profile", "--gpu", "a.gpu", SUBJECT],
    "a.txt": ["check", "--suppressions", "a.txt", SUBJECT],
}


def nest(opening: str, middle: str, closing: str, depth: int = DEEP) -> str:
    return opening * depth + middle + closing * depth


def each(line: Callable[[int], str], count: int) -> str:
    return "\n".join(map(line, range(count))) + "\n"


def kernel(body: str, before: str = "", parameters: str = "") -> str:
    return f"{PTX_HEAD}{before}\n.entry k({parameters}) {{ .reg .b32 r; .reg .pred p; {body} }}"


def fat_binary(claimed: int, runs: int) -> bytes:
    """One entry of PTX, packed by zstd, of so many runs of 128 KiB of spaces."""
    blocks = [struct.pack("<I", 1 << 20 | 2 | (i == runs - 1))[:3] + b" " for i in range(runs)]
    frame = b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(blocks)
    size = len(frame)
    entry = struct.pack("<HHIQI8xI8xQ8xQ", 1, 0x101, 64, size, size, 90, 0x8011, claimed)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry) + size) + entry + frame


def loop(body: str) -> str:
    return f"void f(int n, float *restrict x) {{ for (int i = 0; i < n; i++) {{ {body} }} }}"


def work(body: str, members: str = "") -> str:
    return f"int->int filter F {{ {members} work pop 1 push 1 {{ {body} push(pop()); }} }}"


def pipeline(body: str, name: str = "Top") -> str:
    return f"int->int pipeline {name} {{ {body} }}\n"


def helpers(value: Callable[[int], str]) -> str:
    """g30 calls g29, and so on."""
    chain = each(lambda i: f"int g{i + 1}(int a) {{ return {value(i)}; }}", 30)
    return work("int z = g30(peek(0));", "int g0(int a) { return a; }" + chain)


class Limits(Trial):
    def expect(self, name: str, content: str | bytes | int, refusal: str, says: str = "") -> None:
        """A number stands for a file of that size."""
        with self.subTest(refusal or says or repr(content)[-80:]):
            self.file(name, b"" if isinstance(content, int) else content)
            if isinstance(content, int):
                os.truncate(self.folder / name, content)
            outcome = self.margay(COMMANDS[name])
            self.assertIn(outcome.status, (1, 2) if refusal else (0,), outcome.errors[:500])
            self.assertIn(refusal, outcome.errors)
            self.assertIn(says.encode(), outcome.output)

    def test_ptx(self) -> None:
        for value in nest("(", "1", ")"), "~" * DEEP + "1", "1 ? 1 : " * DEEP + "1":
            self.expect("a.ptx", kernel(f"mov.u32 r, {value};"), "nested more than 200 deep")
        for content, refusal in [
            (kernel(nest("{", "", "}")), "nested more than 200 deep"),
            (kernel(nest("{", "", "}", 190)), ACCEPTED),
            (kernel("mov.u32 r, " + "1 + " * DEEP + "1;"), ACCEPTED),
            (kernel(".reg .b32 x<2000000000>; mov.u32 x1999999999, 1;"), ACCEPTED),
            (kernel("", ".global .b8 v[2000000000000];"), "larger than 1 TiB"),
            (kernel("", "", ".param .b8 a[32765]"), "at most 32764 bytes"),
            (kernel(".shared .b8 s[240000]; mov.u32 r, s;"), "static shared memory"),
            (kernel(".local .b8 s[600000]; mov.u32 r, s;"), "at most 512 KiB"),
        ]:
            self.expect("a.ptx", content, refusal)
        self.expect("a.ptx", (4 << 30) + 1, "larger than the limit")

    @long_only
    def test_long_ptx(self) -> None:
        calls = each(lambda i: f".func f{i + 1}() {{ call f{i}; ret; }}", DEEP)
        self.expect("a.ptx", kernel(f"call f{DEEP};", ".func f0() { ret; }" + calls), ACCEPTED)
        blocks = each(lambda i: f"L{i}: @p bra L{i + 1}; add.u32 r, r, 1;", DEEP)
        self.expect("a.ptx", kernel(f"{blocks} L{DEEP}: ret;"), ACCEPTED)
        self.expect("a.ptx", PTX_HEAD.encode().ljust((1 << 30) + 1), "more than 1024 MiB")

    def test_fat_binary(self) -> None:
        self.expect("a.fatbin", fat_binary((1 << 30) + 1, 8), "more than 1024 MiB")
        self.expect("a.fatbin", fat_binary(1 << 20, 80_000), "damaged")  # it holds 10 GiB

    def test_c(self) -> None:
        self.expect("a.c", (64 << 20) + 1, "at most 64 MiB")
        self.expect("a.c", loop(f"x[i] = {'!' * DEEP}n;"), "nested too deeply")
        self.expect("a.c", loop(f"x[i] = {'n + ' * 300}1;"), ACCEPTED, "nested over 200 deep")
        loops = each(lambda i: f"for (int j{i} = 0; j{i} < n; j{i}++)", 16)
        self.expect("a.c", loop(loops + "break;"), ACCEPTED, "inside 16 other loops")

    @long_only
    def test_long_c(self) -> None:
        self.expect("a.c", '#include "a.c"\n', "nested too deeply")
        self.expect("a.c", loop(f"x[i] = {nest('(', '1', ')')};"), "maximum of 256")
        choices = each(lambda i: f"if (n == {i}) x[i] = {i}; else", DEEP)
        self.expect("a.c", loop(choices + ";"), "nested too deeply")
        self.expect("a.c", loop("x[i]++;" * 30_000), ACCEPTED, "20000 operations")
        loops = each(lambda i: f"for (int j{i} = 0; j{i} < n; j{i}++)", 300)
        self.expect("a.c", loop(loops + "x[i]++;"), ACCEPTED, "inside 16 other loops")

    def test_streamit(self) -> None:
        copy = "add Identity<int>;"
        self.expect("a.str", (16 << 20) + 1, "larger than the limit")
        for content, refusal in [
            (work(f"int a = {nest('(', '1', ')')};"), "nested more than 256 deep"),
            (work(nest("{", "", "}")), "nested more than 256 deep"),
            (pipeline(nest("add pipeline {", copy, "}", 300)), "nested more than 256 deep"),
            (work(f"int a = {'1 + ' * 2001}1;"), "chains more than 2000"),
            (work(f"int a = peek(0); a = {'a + ' * 1900}1;"), ACCEPTED),
            (helpers(lambda i: f"g{i}(a){' + a' * 1900}"), "nested more than 2500 deep"),
            (
                pipeline("add P;") + pipeline(nest("{", "add P;", "}", 240), "P"),
                "nested more than 2500 deep",
            ),
            (work("", "int[100000000] a;"), "more than 67108864 values"),
            (work("", "int[60000000] a, b, c;"), "more than 134217728 values"),
            (pipeline(f"for (int i = 0; i < 200000; i++) {copy}"), "more than 100000 filters"),
            (
                "int->int splitjoin Top { split duplicate;"
                f"for (int i = 0; i < 2001; i++) {copy} join roundrobin; }}",
                "at most 2000 streams",
            ),
        ]:
            self.expect("a.str", content, refusal)

    @long_only
    def test_long_streamit(self) -> None:
        returns = each(lambda i: f"if (a == {i}) return {i};", DEEP)
        filters = each(lambda i: work("").replace("F", f"F{i}"), DEEP // 2)
        slow = work("int z = 0; for (int i = 0; i < 100000000; i++) z += i; push(z);")
        for content, refusal in [
            (work("", "init { while (true) {} }"), "has not ended"),
            (work("", f'init {{ while (true) print("{"x" * 1000}"); }}'), "has not ended"),
            (pipeline("while (true) { int[1] a; }"), "has not ended"),
            (helpers(lambda i: f"g{i}(a) + g{i}(a + 1)"), "more than 4194304 operations"),
            (work(each(lambda i: f"int a{i} = z;", DEEP), "int z;"), "steps to compile"),
            (work("int z = g(peek(0));", f"int g(int a) {{ {returns} return 0; }}"), ACCEPTED),
            (filters + pipeline(each(lambda i: f"add F{i};", DEEP // 2)), ACCEPTED),
            (
                slow.replace("push 1", "push 2") + "int->int splitjoin Top { split duplicate;"
                "for (int i = 0; i < 2000; i++) add F; join roundrobin; }",
                ACCEPTED,
            ),
        ]:
            self.expect("a.str", content, refusal)

    def test_sql(self) -> None:
        self.expect("a.sql", (16 << 20) + 1, "larger than the limit")
        doubling = each(lambda i: f"create view v{i + 1} as select a + a a from v{i};", 60)

        for content, refusal in [
            (f"select {nest('(', '1', ')')}", "nested more than 200 deep"),
            (f"select {nest('(', '1', ')', 190)}", ACCEPTED),
            ("select " + "1 + " * DEEP + "1", "too long a chain"),
            ("select " + "not " * DEEP + "true", "a.sql:1:"),
            ("select 1" + " union all select 1" * DEEP, "too long a chain"),
            ("select 1 from " + ",".join(f"(select 1) t{i}" for i in range(101)), "100"),
            (f"create view v0 as select 0 a; {doubling} select * from v60", ACCEPTED),
            ("select repeat('abc', 2000000000)", "too long"),
        ]:
            self.expect("a.sql", content, refusal)

    def test_datalog(self) -> None:
        head = ".decl p(x: number) .output p\n"
        self.expect("a.dl", (16 << 20) + 1, "larger than the limit")
        for content, refusal in [
            (f"p({nest('(', '1', ')')}).", "nested more than 200 deep"),
            (f"p({'1 + ' * DEEP}1).", "more than 10000 parts"),
            (f"p({'-' * DEEP}1).", "nested more than 200 deep"),
            ("p(x) :- " + "p(x), " * DEEP + "p(x).", "more than 10000 parts"),
            ("p(x) :- " + "(p(x); p(x)), " * 60 + "p(x).", "more than 1000 alternatives"),
            (each(lambda i: f"p({i}).", DEEP), ACCEPTED),
        ]:
            self.expect("a.dl", head + content, refusal)

    def test_table(self) -> None:
        def columns(count: int) -> str:
            return ",".join(f"c{i}" for i in range(count)) + "\n" + ",".join("1" * count)

        self.expect("a.csv", columns(16_384), ACCEPTED)
        self.expect("a.csv", columns(16_385), "16384")
        self.expect("a.csv", 'c0\n"' + "a\n" * DEEP, "a.csv:2")
        self.expect("a.csv", "c0\n" + "9" * DEEP, ACCEPTED)
        self.expect("a.csv", 8 << 30, "longer than 256 MiB")

    def test_gpu_description(self) -> None:
        self.expect("a.gpu", "#" * (32 << 10), ACCEPTED)
        self.expect("a.gpu", (32 << 10) + 1, "larger than the limit")
        self.expect("a.gpu", "title = " + "x" * 300, "the line is too long")
        self.expect("a.gpu", "processors = 1e9", "from 1 to 4096")
        self.expect("a.gpu", "processors = 4096\nl1_kib = 65536\nl2_mib = 65536", ACCEPTED)

    def test_suppressions(self) -> None:
        self.expect("a.txt", (1 << 20) + 1, "larger than the limit")
        self.expect("a.txt", "leak:*?x*y\n" * 90_000 + "leak:main", ACCEPTED)
        self.expect("a.txt", "leak:" + "*?" * 500_000 + "z\nleak:main", ACCEPTED)


main()
