"""A folder outside the checkout in which a test runs commands."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SUM = EXAMPLES / "cmake/sum.cu"


class Workspace(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("MARGAY_")}

    def do(self, *words: str | Path, status: int = 0, user: int | None = None) -> str:
        """Returns both outputs."""
        result = subprocess.run(
            words,
            env=self.environment,
            cwd=self.folder,
            user=user,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stdout)
        return result.stdout
