#!/usr/bin/env python3
"""Expands routines.txt and others.txt.

usage: expand.py OUTPUT_FOLDER

  blas_routines.def    ROUTINE(name, family, is_wide, input, output, scalar, argument...), sorted
  blas_others.def      OTHER(name), sorted
  stubs_LIBRARY_N.S    the exported functions of libcublas.so.N and libcublasLt.so.N
"""

import re
import sys
from pathlib import Path

# The types of a prefix: of what is read, of what is written, and of alpha and beta.
LETTERS = {"S": "R_32F", "D": "R_64F", "C": "C_32F", "Z": "C_64F", "H": "R_16F", "T": "R_16BF"}
MIXED = {"Sc": "CCC", "Dz": "ZZZ", "Cs": "CCC", "Zd": "ZZZ", "-": "SSS"}
MIXED |= {"HSH": "HHS", "HSS": "HSS", "TST": "TTS", "TSS": "TSS"}
APIS = {12: 2, 13: 3}  # see cuda_api


def rows(file: str) -> list[list[str]]:
    lines = Path(__file__).with_name(file).read_text().splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def expand(pattern: str) -> list[str]:
    if choice := re.search(r"\{(.*?)\}", pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        return [name for word in choice[1].split(",") for name in expand(before + word + after)]
    name = "cublas" + pattern.rstrip("*")
    return [name, name + "_64"] if pattern.endswith("*") else [name]


def routines() -> dict[str, str]:
    found = {}
    for pattern, family, prefixes, *arguments in rows("routines.txt"):
        for prefix in prefixes.split(","):
            types = [f"CUDA_{LETTERS[letter]}" for letter in MIXED.get(prefix, prefix.upper() * 3)]
            for name in expand(pattern.replace("?", prefix)):
                fields = [name, family, str(int(name.endswith("_64"))), *types]
                found[name] = ", ".join(fields + [f"BLAS_ARGUMENT_{word}" for word in arguments])
    return found


def write(path: Path, lines: list[str]) -> None:
    text = "\n".join(["// Made by blas/expand.py.", *lines, ""])
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main(output: Path) -> None:
    table = routines()
    others = sorted(name for row in rows("others.txt") for word in row for name in expand(word))
    first_api = [name.removesuffix("_v2") for name in [*table, "cublasGetVersion_v2"]]
    write(output / "blas_routines.def", [f"ROUTINE({table[name]})" for name in sorted(table)])
    write(output / "blas_others.def", [f"OTHER({name})" for name in others])
    light = {name for name in others if name.startswith("cublasLt")}
    libraries = {"cublas": {*table, *others, *first_api} - light, "cublasLt": light}
    for library, names in libraries.items():
        for version, api in APIS.items():
            lines = ['#include "cuda/entry/stub.inc"']
            lines += [f"stub {name}, {api}" for name in sorted(names)]
            write(output / f"stubs_{library}_{version}.S", lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
