#!/usr/bin/env python3
"""Lists the CUDA APIs' functions from the toolkit's headers, as sources for the libraries.

usage: generate.py INCLUDE_FOLDER OUTPUT_FOLDER

  functions.def    FUNCTION(name, kind) for both APIs, sorted, without the per-thread variants
  versions.def     VERSION(symbol, since, name): what cuGetProcAddress chooses from
  stubs_API.S      the exported functions of each library
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

DRIVER_HEADERS = ["cuda.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h", "cudaProfiler.h"]
RUNTIME_HEADERS = [
    "cuda_runtime_api.h",
    "cuda_gl_interop.h",
    "cuda_egl_interop.h",
    "cuda_vdpau_interop.h",
    "cuda_profiler_api.h",
]
# Functions of the runtime API whose result is not a status to be kept as the last error.
PLAIN = {
    "cudaCreateChannelDesc",
    "cudaGetErrorName",
    "cudaGetErrorString",
    "cudaGetLastError",
    "cudaPeekAtLastError",
}
NOT_ON_LINUX = re.compile(r"WGL|cuGetProcAddress_v2_ptsz")
PER_THREAD = re.compile(r"_pt(sz|ds)$")


def code_of(folder: Path, headers: list[str]) -> str:
    """The headers without comments. A toolkit may come without those for graphics."""
    paths = [folder / header for header in headers]
    text = "".join(path.read_text(errors="replace") for path in paths if path.exists())
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.S)


def functions_in(code: str) -> set[str]:
    """Every declared function, and every name that a macro turns one into."""
    names = set(re.findall(r"CUDA(?:RT)?API\s+(cu\w+)\s*\(", code))
    for name, target in re.findall(r"#\s*define\s+(cu\w+)\s+(cu\w+)\s*$", code, re.M):
        if name in names:
            names.add(target)
    for kind, target in re.findall(r"_API_(PTSZ|PTDS)\((cu\w+)\)", code):
        names |= {target, f"{target}_{kind.lower()}"}
    return {name for name in names if not NOT_ON_LINUX.search(name)}


def undeclared_functions() -> list[list[str]]:
    lines = Path(__file__).with_name("undeclared.txt").read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def version_rows(folder: Path, driver: set[str]) -> list[tuple[str, int, str]]:
    """Pairs a symbol's versions, which the PFN_ typedefs date, with NAME, NAME_v2 and so on."""
    code = code_of(folder, [header.replace(".h", "Typedefs.h") for header in DRIVER_HEADERS])
    dates = defaultdict(set)
    for symbol, since, suffix in re.findall(r"PFN_(cu\w+?)_v(\d{4,})(_pt..)?\)", code):
        dates[symbol, suffix].add(int(since))
    rows = []
    for (symbol, suffix), versions in dates.items():
        names = [f"{symbol}{version}{suffix}" for version in ("", "_v2", "_v3", "_v4")]
        exported = [name for name in names if name in driver]
        for since, name in zip(sorted(versions, reverse=True), reversed(exported), strict=False):
            rows.append((symbol, since, name))
    return sorted(rows)


def write(path: Path, lines: list[str]) -> None:
    heading = "// Made by generate.py from the CUDA toolkit's headers."
    text = "\n".join([heading, *lines, ""])
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    folder, output = Path(sys.argv[1]), Path(sys.argv[2])
    driver = functions_in(code_of(folder, DRIVER_HEADERS))
    runtime = functions_in(code_of(folder, RUNTIME_HEADERS))
    exports = {"0": driver, "12": set(runtime), "13": set(runtime), "ptx": set()}
    kinds = {name: "DRIVER" for name in driver}
    kinds |= {name: "PLAIN" if name in PLAIN else "RUNTIME" for name in runtime}
    for name, kind, *apis in undeclared_functions():
        kinds[name] = kind.upper()
        for api in apis:
            exports[api].add(name)

    output.mkdir(parents=True, exist_ok=True)
    functions = sorted(name for name in kinds if not PER_THREAD.search(name))
    write(output / "functions.def", [f"FUNCTION({name}, {kinds[name]})" for name in functions])
    versions = version_rows(folder, driver)
    write(output / "versions.def", [f'VERSION("{s}", {v}, "{name}")' for s, v, name in versions])
    for library, names in exports.items():
        number = library if library.isdigit() else 0
        stubs = [f"stub {name}, {number}" for name in sorted(names)]
        write(output / f"stubs_{library}.S", ['#include "cuda/entry/stub.inc"', *stubs])


if __name__ == "__main__":
    main()
