"""Usage: ptx_test.py MARGAY SUBJECT

`margay ptx`, on a program and on PTX text.
"""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MARGAY, SUBJECT = map(Path, sys.argv[1:3])
TEXT = """.version 8.8
.target sm_90
.address_size 64
.const .u32 limit = 3;
.entry count(.param .u32 n) {
  .reg .pred p;
  .reg .b32 i;
  ld.param.u32 i, [n];
again:
  sub.s32 i, i, 1;
  setp.gt.s32 p, i, 0;
  @p bra again;
}
.entry count_more() {}
"""


def ptx(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [MARGAY, "ptx", *words], capture_output=True, text=True, timeout=60, check=False
    )


class Ptx(unittest.TestCase):
    def write(self, contents: str | bytes) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name) / "input"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def output(self, *words: str | Path) -> str:
        result = ptx(*words)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def assert_fails(self, status: int, phrase: str, *words: str | Path) -> None:
        result = ptx(*words)
        self.assertEqual(result.returncode, status)
        self.assertRegex(result.stderr, r"\Amargay: [^\n]*\n\Z")
        self.assertIn(phrase, result.stderr)

    def test_lists_text(self) -> None:
        self.assertEqual(
            self.output(self.write(TEXT)).splitlines()[1:],
            [
                "  constant limit: 4 bytes",
                "  kernel   count: 4 bytes of parameters",
                "  kernel   count_more: 0 bytes of parameters",
            ],
        )

    def test_what_is_extracted_from_a_program_has_its_kernels(self) -> None:
        listing = self.output(SUBJECT)
        self.assertRegex(listing, r"ptx +sm_90, \d+ bytes\n")
        self.assertRegex(listing, r"kernel .*, \d+ registers\n")
        verdict = self.output("--verify", self.write(self.output("--extract", SUBJECT)))
        self.assertIn(f": {listing.count('  kernel ')} kernel", verdict)

    def test_a_whole_name_wins_over_a_part(self) -> None:
        path = self.write(TEXT)
        self.assertEqual(self.output("--print", "--kernel", "count", path).count(".entry"), 1)
        self.assertEqual(self.output("--print", "--kernel", "oun", path).count(".entry"), 2)

    def test_shows_the_lowered_form_and_the_graph(self) -> None:
        path = self.write(TEXT)
        self.assertIn("[%params]", self.output("--ir", path))
        self.assertEqual(self.output("--cfg", "--kernel", "count", path).count(" -> "), 3)

    def test_bad_input(self) -> None:
        unknown = self.write(TEXT.replace("sub.s32", "frob.s32"))
        self.assert_fails(1, "input:10: unknown instruction 'frob.s32'", "--verify", unknown)
        self.assert_fails(1, "no kernel has 'x' in its name", "--kernel", "x", self.write(TEXT))
        self.assert_fails(1, "no CUDA device code", "/bin/sh")
        self.assert_fails(1, "truncated", self.write(SUBJECT.read_bytes()[:50000]))
        self.assert_fails(1, "this is not PTX", self.write(""))
        self.assert_fails(1, "/no/such/file", "/no/such/file")
        self.assert_fails(2, "needs one file")
        self.assert_fails(2, "unknown option '--frob'", "--frob", SUBJECT)
        self.assert_fails(2, "only one action", "--ir", "--cfg", SUBJECT)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
