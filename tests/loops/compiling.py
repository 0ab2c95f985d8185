"""What the tests of `margay cc` share. Their first two arguments are margay and nvcc."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MARGAY, NVCC = (Path(word).absolute() for word in sys.argv[1:3])
HERE = Path(__file__).resolve().parent
Result = subprocess.CompletedProcess[str]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("MARGAY_")}
        self.environment |= {
            "XDG_CACHE_HOME": folder.name,
            "PATH": f"{NVCC.parent}:{os.environ['PATH']}",
            "OMP_NUM_THREADS": "3",
            "OMP_WAIT_POLICY": "passive",
        }

    def command(self, *words: str | Path, **variables: str) -> Result:
        env = self.environment | variables
        return subprocess.run(words, env=env, cwd=self.folder, capture_output=True, text=True)

    def output(self, *words: str | Path, **variables: str) -> str:
        """Of a command that must succeed, and say nothing on its standard error."""
        result = self.command(*words, **variables)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def cc(self, *words: str | Path, target: str = "openmp") -> str:
        return self.output(MARGAY, "cc", "--target", target, *words)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return path


def main() -> None:
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
