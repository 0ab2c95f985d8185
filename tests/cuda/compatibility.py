"""Usage: compatibility.py BUILD_FOLDER [--write]

Checks that docs/compatibility.md lists the API functions that the core library defines. With
--write, rewrites that part of the page.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs" / "compatibility.md"
PART = re.compile(r"(<!-- begin api -->\n)(.*?)(<!-- end api -->)", re.S)


def states(build: Path) -> dict[str, bool]:
    """Whether each public function is built, going by its latest version."""
    table = (build / "src/cuda/generated/functions.def").read_text()
    symbols = subprocess.check_output(["nm", build / "lib/margay/libmargay.so"], text=True)
    defined = set(re.findall(r" [tT] (\w+)$", symbols, re.M))
    names = sorted(re.findall(r"FUNCTION\((cu\w+),", table))
    latest = {re.sub(r"_v\d$", "", name): name in defined for name in names}
    # In the runtime API the suffixes are CUDA 12's, so there the plain name is the latest.
    return latest | {n: n in defined for n in names if n in latest and n.startswith("cuda")}


def listing(built: dict[str, bool]) -> str:
    parts = []
    for api, is_runtime in (("Runtime API", True), ("Driver API", False)):
        for state, wanted in (("supported", True), ("not supported", False)):
            names = [n for n in built if n.startswith("cuda") == is_runtime and built[n] == wanted]
            words = textwrap.fill(" ".join(f"`{name}`" for name in names), 100)
            parts.append(f"### {api}: {state} ({len(names)})\n\n{words}\n")
    return "\n".join(parts)


def listed_as_supported(text: str) -> set[str]:
    sections = re.findall(r"### \w+ API: supported[^#]*", text)
    return set(re.findall(r"`(\w+)`", "".join(sections)))


def main(build: str, *options: str) -> int:
    built = states(Path(build))
    page = PAGE.read_text()
    if "--write" in options:
        PAGE.write_text(PART.sub(lambda part: part[1] + listing(built) + part[3], page))
        return 0
    # What is not supported depends on the toolkit's headers too, so only the rest is compared.
    wrong = listed_as_supported(page) ^ {name for name in built if built[name]}
    if wrong:
        print(
            f"{PAGE} is wrong about {', '.join(sorted(wrong))}; run {sys.argv[0]} {build} --write"
        )
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
