"""Usage: manual_test.py BUILD NVCC

Runs the `sh` blocks of the README and the tutorial, in a folder that looks like the checkout. A
plain block straight after one has the lines that it must print, in any order. It must fail if they
show an error, and only then.
"""

import re
import subprocess
import sys
from pathlib import Path

from trials import BUILD, SOURCE, Trial, main

NVCC = Path(sys.argv.pop(1))
BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:```\n(.*?)^```\n)?", re.M | re.S)
# These install or build Margay, as CI has done before it gets here.
LEFT_OUT = re.compile(r"^(make|git clone|cd margay|sudo|apt|pip install)\b.*", re.M)
# What the README calls a program of your own.
APP = """__global__ void fill(int *x) { x[threadIdx.x] = 7; }
int main() {
  int *x, last = 0;
  cudaMalloc(&x, 32 * sizeof(int));
  fill<<<1, 32>>>(x);
  cudaMemcpy(&last, x + 31, sizeof last, cudaMemcpyDeviceToHost);
  return cudaFree(x) != cudaSuccess || last != 7;
}
"""


class Manual(Trial):
    def follow(self, page: str) -> None:
        blocks = BLOCK.findall((SOURCE / page).read_text())
        (self.folder / "examples").symlink_to(SOURCE / "examples")
        (self.folder / "build").mkdir()
        (self.folder / "build/bin").symlink_to(BUILD / "bin")
        # One shell runs them all, since a block may set what the next one needs.
        script = ""
        for i, (commands, _) in enumerate(blocks):
            script += f"""trap 'echo "$BASH_COMMAND" >>"{self.folder}/failed{i}"' ERR\n"""
            script += f"{{ :\n{LEFT_OUT.sub('', commands)}}} >'{self.folder}/printed{i}' 2>&1\n"
        environment = self.environment | {"PATH": f"{NVCC.parent}:{self.environment['PATH']}"}
        subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=self.folder, env=environment)
        for i, (commands, shown) in enumerate(blocks):
            with self.subTest(commands):
                printed = (self.folder / f"printed{i}").read_text(errors="replace")
                has_failed = (self.folder / f"failed{i}").exists()
                self.assertEqual(has_failed, ": error: " in shown, printed)
                if shown:
                    self.assertCountEqual(printed.splitlines(), shown.splitlines(), printed)
        self.assertIn("margay", LEFT_OUT.sub("", "".join(commands for commands, _ in blocks)))

    def test_readme(self) -> None:
        self.file("app.cu", APP)
        self.follow("README.md")

    def test_tutorial(self) -> None:
        self.follow("docs/tutorial.md")
        self.assertIn("<html", (self.folder / "slopes.html").read_text())
        listing = (SOURCE / "docs/tutorial.md").read_text().split("```cuda\n")[1].split("```")[0]
        self.assertIn(listing, (SOURCE / "examples/slopes.cu").read_text())


main()
