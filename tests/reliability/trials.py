"""What the reliability tests share. Each takes the build folder, and then --long or -k NAME."""

import os
import resource
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()
LONG = "--long" in sys.argv
SOURCE = Path(__file__).resolve().parents[2]
MARGAY = str(BUILD / "bin/margay")
SUBJECT = str(BUILD / "tests/reliability_subject")
PTX_HEAD = ".version 8.0\n.target sm_90\n.address_size 64\n"
MOST_BYTES, MOST_SECONDS = 4 << 30, 60

long_only = unittest.skipUnless(LONG, "part of the long form")


@dataclass
class Outcome:
    status: int
    output: bytes
    errors: str
    seconds: float  # of the processor
    peak_mib: float


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))


class Trial(unittest.TestCase):
    """A test with a folder, a cache and a TMPDIR of its own, whose commands run under the caps."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.cache, self.temporary = self.folder / "cache", self.folder / "tmp"
        self.temporary.mkdir()
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("MARGAY_")}
        self.environment |= {"MARGAY_CACHE": str(self.cache), "TMPDIR": str(self.temporary)}

    def file(self, name: str, content: str | bytes) -> str:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def margay(self, words: Sequence[str], **variables: str) -> Outcome:
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            child = subprocess.Popen(
                [MARGAY, *words],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                cwd=self.folder,
                env=self.environment | variables,
                preexec_fn=cap,
            )
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            return Outcome(
                child.returncode,
                output.read(),
                errors.read().decode(errors="replace"),
                usage.ru_utime + usage.ru_stime,
                usage.ru_maxrss / 1024,
            )


def main() -> None:
    unittest.main(argv=[word for word in sys.argv if word != "--long"])
