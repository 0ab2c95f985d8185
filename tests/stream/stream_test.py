"""Usage: stream_test.py MARGAY

The language, the messages and the files of `margay stream`.
"""

import array
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MARGAY = Path(sys.argv[1]).absolute()
HERE = Path(__file__).resolve().parent
FOLDER = tempfile.TemporaryDirectory()
os.chdir(FOLDER.name)
os.environ["MARGAY_CACHE"] = FOLDER.name
PAIRS = "int->int filter Top { work peek 2 pop 1 push 1 { push(peek(0) + peek(1)); } }"
COUNT = "void->int filter Top { int n; work push 1 { push(n++); } }"


def command(text: str, *options: str) -> list[str]:
    Path("p.str").write_bytes(text.encode())
    return [str(MARGAY), "stream", "p.str", *options]


def stream(text: str, *options: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command(text, *options), input=data, capture_output=True, timeout=200)


def ints(*values: int) -> bytes:
    return array.array("i", values).tobytes()


def work(body: str, rates: str = "pop 1 push 1", members: str = "") -> str:
    return f"int->int filter Top {{ {members}\nwork {rates} {{\n{body}\n}} }}"


def pipeline(body: str) -> str:
    return f"int->int pipeline Top {{\n{body}\n}}"


SAME, DOUBLE = "Identity<int>;", "int->int filter { work pop 1 push 2 { push(1); push(pop()); } }"
REFUSED = [
    (work("push(pop() + pop());"), "3: the filter pops more than the 1 it declares"),
    (work("for (int i = 0; i < 2; i++) push(i);"), "3: the filter pushes more than the 1"),
    (work("pop();"), "2: the filter declares push 1, but pushes 0"),
    (work("push(peek(1));"), "3: the filter peeks at item 1 of its input, but declares peek 1"),
    (work("int[2] a; push(a[2]);"), "3: index 2 is outside an array of 2"),
    (work("push(pop() / 0);"), "3: an integer is divided by zero"),
    (work("push(0.5);"), "3: type mismatch: float is given where int is needed"),
    (work("push(x);"), "3: x is not declared"),
    (work("int[pop()] a;"), "3: an array's length must be known at compile time"),
    (work("push(1)"), "4: expected ';', not '}'"),
    (work("", "pop * push 1"), "2: dynamic rates are not supported"),
    (work("", "pop [1, 2] push 1"), "2: dynamic rates are not supported"),
    (work("", members="handler set(int x) {}"), "1: teleport messages are not supported"),
    (work("push(f(1));", members="int f(int x) { return f(x); }"), "1: f calls itself"),
    (work("int[100000][100000] a;"), "3: this type holds more than"),
    (work("push(" + "(" * 999 + "1" + ")" * 999 + ");"), "3: this is nested more than 256 deep"),
    (work("push(" + "1+" * 9999 + "1);"), "3: this chains more than 2000 operations"),
    (pipeline("portal<Top> p;"), "2: teleport messages are not supported"),
    (pipeline(f"add {SAME}\nadd Identity<float>;"), "3: type mismatch: Identity gives int, but"),
    (pipeline("add Missing;"), "2: there is no stream Missing"),
    (
        pipeline(f"add splitjoin {{ split duplicate; add {SAME} add {DOUBLE}\njoin roundrobin; }}"),
        "3: unbalanced rates: line2 (line 2) gives 2 for every 1 that this join takes",
    ),
    (
        pipeline(f"add feedbackloop {{\njoin roundrobin; body {SAME} split roundrobin; }}"),
        "3: deadlock: this feedback loop runs out of items",
    ),
    (pipeline("add R;") + "\nint->int pipeline R { add R; }", "4: streams are nested more than"),
    ("/* open", "1: this comment never ends"),
    ("", "1: no stream can be the top one"),
]


def sizes_of_open_files(process: int) -> list[int]:
    sizes = []
    for path in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return sizes


class Stream(unittest.TestCase):
    def output(self, text: str, *options: str, data: bytes = b"") -> bytes:
        result = stream(text, *options, data=data)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout

    def test_language(self) -> None:
        text, expected = (HERE / "language.str").read_text(), HERE / "language.expected"
        saved = "\ufeff" + text.replace("\n", "\r\n")
        for source, options in ((text, ["--sequential"]), (saved, ["--gpu", "h100"])):
            output = self.output(source, "--iterations", "2", *options)
            self.assertEqual(output.decode(), expected.read_text())

    def test_refusals(self) -> None:
        for text, message in REFUSED:
            with self.subTest(message):
                result = stream(text)
                self.assertEqual(result.returncode, 1)
                self.assertIn(f"margay: p.str:{message}", result.stderr.decode())

    def test_a_fault_that_depends_on_data_keeps_the_old_file(self) -> None:
        text = work("for (int i = pop(); i > 0; i--) push(i);")
        for options in (["--sequential"], []):
            Path("kept").write_text("old")
            result = stream(text, "--output", "kept", *options, data=ints(1, 1, 2, 1))
            self.assertEqual(result.returncode, 1)
            self.assertIn(b"p.str:3: the filter pushes more than the 1", result.stderr)
            self.assertEqual([path.read_text() for path in Path().glob("kept*")], ["old"])

    def test_state_is_detected(self) -> None:
        for body, is_kernel in (("t = pop(); push(t);", True), ("push(t); t = pop();", False)):
            self.output(work(body, members="int t;"), "--iterations", "0", "--emit", "k.cu")
            self.assertEqual("__global__" in Path("k.cu").read_text(), is_kernel)

    def test_branches_that_are_alike_share_their_kernels(self) -> None:
        pairs = PAIRS.replace("Top", "Pairs")
        branch = f"add pipeline {{ add Pairs; add Pairs; add {DOUBLE} }}"
        counts = set()
        for n in (2, 3):
            fork = f"split roundrobin; for (int i = 0; i < {n}; i++) {branch} join roundrobin(2);"
            text = pipeline(f"add splitjoin {{ {fork} }}") + pairs
            output = self.output(text, "--emit", "k.cu", data=ints(*range(4 * n)))
            self.assertEqual(output, ints(*(x for i in range(n, 3 * n) for x in (1, 4 * i))))
            counts.add(Path("k.cu").read_text().count("__global__"))
        self.assertEqual(len(counts), 1)

    def test_exact_rounds_each_product(self) -> None:
        text = """complex->complex filter Top { work pop 8 push 4 {
            for (int i = 0; i < 4; i++) push(pop() * pop()); } }"""
        x = 1 + 2**-12  # whose square loses its last bit
        data = array.array("f", [x] * 256).tobytes()
        for options in (["--sequential"], []):
            products = array.array("f", self.output(text, "--exact", *options, data=data))
            self.assertEqual(products.tolist(), [0, 2 + 2**-10] * 64)

    def test_many_rounds(self) -> None:
        count = 1_500_000
        expected = ints(*range(1, 2 * count - 2, 2))
        self.assertEqual(self.output(PAIRS, data=ints(*range(count))), expected)

    def test_a_pipe_is_answered_as_it_comes(self) -> None:
        with subprocess.Popen(command(PAIRS), stdin=-1, stdout=-1, bufsize=0) as child:
            assert child.stdin and child.stdout
            child.stdin.write(ints(1))
            for given, expected in ((2, 3), (5, 7)):
                child.stdin.write(ints(given))
                self.assertEqual(child.stdout.read(4), ints(expected))
            child.stdin.close()
        self.assertEqual(child.returncode, 0)

    def test_the_rest_of_the_input_is_mentioned(self) -> None:
        result = stream(work("push(pop());", "pop 3 push 1"), "--sequential", data=ints(*range(8)))
        self.assertEqual((result.returncode, result.stdout), (0, ints(0, 3)))
        self.assertIn(b"the last 2 items do not fill an iteration", result.stderr)

    def test_an_endless_program_ends_with_its_output(self) -> None:
        with subprocess.Popen(command(COUNT), stdout=-1, stderr=-1) as child:
            assert child.stdout and child.stderr
            self.assertEqual(child.stdout.read(4000), ints(*range(1000)))
            child.stdout.close()
            self.assertEqual((child.stderr.read(), child.wait()), (b"", 0))

    def test_an_interruption_keeps_what_has_been_written(self) -> None:
        with subprocess.Popen(command(PAIRS, "--output", "cut"), stdin=-1, bufsize=0) as child:
            assert child.stdin
            child.stdin.write(ints(1, 2, 3))
            while 8 not in sizes_of_open_files(child.pid):  # the output has no name yet
                self.assertIsNone(child.poll())
            child.send_signal(signal.SIGINT)
            self.assertEqual(child.wait(), -signal.SIGINT)
        self.assertEqual(Path("cut").read_bytes(), ints(3, 5))

    def test_bits_are_packed(self) -> None:
        Path("in 1").write_bytes(b"\x0f\xa5")
        text = """void->void pipeline Top { add FileReader<bit>("in " + 1);
            add bit->bit filter { work pop 1 push 1 { push(~pop()); } }
            add FileWriter<bit>("o"); }"""
        self.output(text, "--sequential")
        self.assertEqual(Path("o").read_bytes(), b"\xf0\x5a")

    def test_each_switch_changes_the_kernels(self) -> None:
        def code(*options: str) -> str:
            self.output(text, "--iterations", "0", "--emit", "k.cu", "--graph", "g.dot", *options)
            return Path("k.cu").read_text()

        def summing(peek: int, pop: int) -> str:
            body = f"int s; for (int i = 0; i < {peek}; i++) s += peek(i); push(s);"
            return f"add int->int filter {{ work peek {peek} pop {pop} push 1 {{ {body} }} }}"

        turn = "work pop 999 push 999 { for (int i = 0; i < 999; i++) push(peek(998 - i)); }"
        text = pipeline(
            f"{summing(9, 1)} add {DOUBLE} add splitjoin {{ split roundrobin; add {DOUBLE} "
            f"add {DOUBLE} join roundrobin; }} add int->int filter {{ {turn} }} {summing(96, 96)}"
        )
        codes = [code("--gpu", "t4"), code("--gpu", "h100")]
        self.assertIn("cluster_after", Path("g.dot").read_text())
        switches = (
            "fusion fission indexing shared coalescing helpers padding prefetch unrolling all"
        )
        codes += [code("--gpu", "h100", "--without", switch) for switch in switches.split()]
        self.assertEqual(len(set(codes)), len(codes))

    def test_usage(self) -> None:
        for options, status, message in (
            (["--without", "magic"], 2, "there is no optimisation 'magic'"),
            (["--iterations", "-1"], 2, "--iterations: '-1' is not a whole number"),
            (["--emit", "p.str"], 2, "p.str is the program"),
            (["--input", "absent"], 1, "cannot read absent: No such file"),
            (["--input", "p.wav"], 1, "p.wav: Format not recognised"),
            (["--output", "/dev/full"], 1, "cannot write /dev/full: No space left"),
        ):
            Path("p.wav").write_text("this is no sound at all")
            result = stream(PAIRS, "--sequential", *options, data=ints(1, 2))
            self.assertEqual(result.returncode, status)
            self.assertIn(message, result.stderr.decode())


unittest.main(argv=sys.argv[:1])
