"""Usage: routines.py [FAMILY...]

Calls each function of src/cuda/blas/routines.txt with every choice of its options and types, and
with each argument in turn at an edge or out of range. Prints a checksum of what each call changed,
or its status after a `!`. routines.expected is what NVIDIA's cuBLAS 13.1 printed on an H100.
"""

import functools
import itertools
import math
import random
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gpu
from gpu import C8, I8, I32, I64, C, D, H, S, T, Type, Z

TABLE = Path(__file__).resolve().parents[2] / "src/cuda/blas/routines.txt"
ELEMENTS, ROOM = 256, 1 << 16
# Inputs are small whole numbers, so only these round.
ROUNDED = {"nrm2", "rotg", "rotmg", "trsv", "tbsv", "tpsv", "trsm", "getrf", "getrs", "getri"}
PREFIXES = {"S": (S, S), "D": (D, D), "C": (C, C), "Z": (Z, Z), "H": (H, H), "HSH": (H, H)}
PREFIXES |= {"HSS": (H, S), "TST": (T, T), "TSS": (T, S), "SC": (C, C), "DZ": (Z, Z)}
PREFIXES |= {"CS": (C, C), "ZD": (Z, Z), "-": (S, S)}
COMPUTES = {64: H, 65: H, 68: S, 69: S, 74: S, 75: S, 77: S, 70: D, 71: D, 72: I32, 73: I32}
NUMBERS = {"m": 3, "n": 4, "k": 2, "kl": 1, "ku": 2, "lda": 8, "ldb": 12, "ldc": 16, "incx": 2}
NUMBERS |= {"incy": -1, "strideA": 68, "strideB": 72, "strideC": 76, "stridex": 20, "stridey": 24}
NUMBERS |= {"batch": 2, "groups": 2, "compute": 68, "algo": -1}
OPTIONS = {"trans": 3, "transb": 3, "uplo": 2, "diag": 2, "side": 2}
SCALARS = {"alpha": 2 - 1j, "beta": -1 + 2j, "ralpha": 2, "rbeta": -2, "a": -3 + 1j, "b": 4 + 2j}
SCALARS |= {"x1": 3, "y1": 2, "result": 9, "norm": 9, "index": 9, "param": -1}
ARRAYS = {"As": "A", "Bs": "B", "Cs": "C", "xs": "x", "ys": "y"}
BUFFERS = ["A", "B", "C", "x", "y", "pivots", "infos"]
PLACES = [*BUFFERS, *ARRAYS, *SCALARS]
Changes = dict[str, complex | Type | str | None]


@dataclass
class Routine:
    name: str
    family: str
    prefix: str
    arguments: list[str]

    def has(self, name: str) -> bool:
        return name in self.arguments or name + "s" in self.arguments


def routines() -> Iterator[tuple[Routine, bool]]:
    """Each, and whether it has a twin with wide integers."""
    for line in TABLE.read_text().splitlines():
        if line and not line.startswith("#"):
            pattern, family, prefixes, *arguments = line.split()
            for prefix in prefixes.split(","):
                name = pattern.rstrip("*").replace("?", prefix)
                yield Routine(name, family, prefix.upper(), arguments), pattern.endswith("*")


@functools.cache
def filling(name: str, kind: Type, style: str) -> bytes:
    draw = random.Random(name)
    if name == "pivots":
        return kind.pack([2, 4, 3, 4, 3, 2, 4, 4] * (ELEMENTS // 8))
    values = [complex(draw.choice((-2, -1, 1, 2)), draw.randint(-1, 1)) for _ in range(ELEMENTS)]
    if style == "distinct":  # no two candidates for a pivot are equal
        values = [v * (1 + draw.random()) for v in values]
    if style in ("nan", "zero"):
        values = [complex(math.nan, math.nan) if style == "nan" else 0] * ELEMENTS
    return kind.pack(values)


class Call:
    def __init__(self, routine: Routine, changes: Changes) -> None:
        self.routine, self.changes = routine, changes
        self.watched: list[tuple[Type, bytes, gpu.Word]] = []

    def number(self, name: str) -> int:
        value = self.changes.get(name, NUMBERS.get(name, 0))
        assert isinstance(value, int)
        return value

    def chosen(self, name: str, default: Type) -> Type:
        value = self.changes.get(name, default)
        assert isinstance(value, Type)
        return value

    def type_of(self, name: str) -> Type:
        given, made = PREFIXES[self.routine.prefix]
        if name in ("pivots", "infos", "index"):
            return I64 if self.routine.name.endswith("_64") else I32
        if name in BUFFERS:
            return self.chosen(name + "type", made if name in "Cy" else given)
        kind = S if len(self.routine.prefix) == 3 else given
        if self.routine.has("compute"):
            kind = COMPUTES.get(self.number("compute"), S)
            kind = {S: C, D: Z}.get(kind, kind) if self.type_of("C").is_complex else kind
        kind = self.chosen("resulttype" if name in ("result", "norm") else "alphatype", kind)
        return {C: S, Z: D}.get(kind, kind) if name in ("ralpha", "rbeta", "norm") else kind

    def on_device(self, name: str, kind: Type, contents: bytes) -> int:
        address = memory + ROOM * (1 + PLACES.index(name))
        gpu.write(address, contents)
        self.watched.append((kind, contents, address))
        return address

    def scalar(self, name: str) -> gpu.Word:
        kind, value = self.type_of(name), self.changes.get(name, SCALARS[name])
        assert isinstance(value, complex | int)
        value = abs(value.real) if self.routine.family == "rotmg" else value
        contents = kind.pack([value, 3, -2, 1, 2])
        if self.changes.get("mode"):
            return self.on_device(name, kind, contents)
        self.watched.append((kind, contents, gpu.cell(contents)))
        return self.watched[-1][2]

    def buffer(self, name: str) -> int:
        style = self.changes.get(name, "distinct" if self.routine.family[:4] == "getr" else "")
        return self.on_device(name, self.type_of(name), filling(name, self.type_of(name), style))

    def word(self, name: str) -> gpu.Word:
        if self.changes.get(name, "") is None:
            return None
        if name in ARRAYS:
            first, step = self.buffer(ARRAYS[name]), len(self.type_of(ARRAYS[name]).pack([0] * 64))
            return self.on_device(
                name, I64, struct.pack("<3q", first + step, first, first + 2 * step)
            )
        if name in BUFFERS:
            return self.buffer(name)
        if name in SCALARS:
            return self.scalar(name)
        if name == "info":
            self.watched.append((I32, I32.pack([9]), gpu.cell(I32.pack([9]))))
            return self.watched[-1][2]
        if name.endswith("type") or name == "execution":
            return self.chosen(name, PREFIXES[self.routine.prefix][0]).code
        if self.routine.has("groups") and name not in ("groups", "compute"):
            second = {"m": 2, "batch": 1, "trans": 1}.get(name, NUMBERS.get(name, 0))
            is_wide = self.routine.name.endswith("_64") and name not in OPTIONS
            return (I64 if is_wide else I32).pack([self.number(name), second])
        return self.number(name)

    def checksum(self) -> str:
        total = 0.0
        for place, (kind, before, where) in enumerate(self.watched):
            assert where is not None and not isinstance(where, bytes)
            after = gpu.read(where, len(before)) if isinstance(where, int) else where.raw
            if after == before:
                continue
            for i, (old, new) in enumerate(zip(kind.parts(before), kind.parts(after), strict=True)):
                step = (
                    0 if math.isnan(old) and math.isnan(new) else new - (old if old == old else 7)
                )
                total += (1 + (i * 7 + place * 3) % 23) * (step + 2 * abs(step))
        if self.routine.family in ROUNDED and math.isfinite(total):
            return f"~{total:.6g}"
        return f"{total:.12g}"

    def run(self) -> str:
        gpu.blas("SetPointerMode_v2", handle, self.number("mode"))
        words = [self.word(name) for name in self.routine.arguments]
        status = gpu.blas(self.routine.name, None if "handle" in self.changes else handle, *words)
        gpu.cu("CtxSynchronize")
        return f"!{status}" if status else self.checksum()


def options(routine: Routine) -> Iterator[Changes]:
    names = [name for name in OPTIONS if routine.has(name)]
    for values in itertools.product(*(range(OPTIONS[name]) for name in names)):
        yield dict(zip(names, values, strict=True))


def is_erratic(routine: Routine, case: Changes) -> bool:
    """cuBLAS skips some checks that its manual promises, and then crashes or computes nonsense."""
    if routine.family == "gemv" and routine.has("batch") and {-1, None} & set(case.values()):
        return True
    if routine.family == "gemv":
        return case in ({"trans": 3}, {"trans": 9}, {"incy": 0})
    if routine.family == "getrs":
        return case in ({"batch": 0}, {"batch": -1})
    return routine.name.endswith("BatchedEx") and case == {"batch": -1}


def edges(routine: Routine) -> Iterator[Changes]:
    output = next((name for name in "Cy" if routine.has(name)), "")
    alpha, beta = ("r" * routine.has("r" + name) + name for name in ("alpha", "beta"))
    cases: list[Changes] = [{"incx": 1}, {"incx": -2}, {"incy": 3}, {"algo": 99}, {"algo": 50}]
    cases += [{name: value} for name in OPTIONS for value in (OPTIONS[name], 9)]
    sizes = ("m", "n", "k", "kl", "ku", "batch", "groups")
    cases += [{name: value} for name in sizes for value in (0, -1)]
    for name in ("lda", "ldb", "ldc"):
        cases += [{name: value} for value in (0, 1, 2, 3, 4)]
        cases += [{name: 2, option: 1} for option in ("trans", "transb", "side")]
        cases += [{name: 3, option: 1} for option in ("trans", "transb", "side")]
        cases += [{name: 0, "m": 0}, {name: 0, "n": 0}, {name: 0, "k": 0}]
    # Where a vector is written, all its elements would race for one place.
    if routine.family not in ("swap", "rot", "rotm"):
        cases += [{"incx": 0}]
    if routine.family not in ("swap", "rot", "rotm", "axpy", "copy"):
        cases += [{"incy": 0}]
    cases += [{"strideA": 0}, {"stridex": 0}, {"param": 0}, {"param": 1}, {"param": -2}]
    cases += [{"pivots": None}, {"b": 0}, {"y1": 0}, {"y1": 7}, {alpha: 0}]
    cases += [{"a": 0}] * (routine.family == "rotg")  # for rotmg, more than one answer is right
    cases += [{alpha: 0, "x": "nan"}] * (routine.family in ("scal", "axpy"))
    if routine.has(beta) and routine.family[:3] != "rot":
        cases += [{beta: 0, output: "nan"}, {alpha: 0, beta: 0, output: "nan"}, {beta: 1}]
    if routine.family == "geam":
        cases += [{"beta": 0, "B": "nan"}, {"beta": 0, "B": None}, {"alpha": 0, "A": None}]
    if routine.family == "getrf":
        cases += [{"A": "zero"}]
    cases = [case for case in cases if not is_erratic(routine, case)]
    yield from (case for case in cases if all(routine.has(name) for name in case))
    if any(name in SCALARS for name in routine.arguments):
        yield {"mode": 1}
    if not is_erratic(routine, {"handle": None}):
        yield {"handle": None}


def typings(routine: Routine) -> Iterator[Changes]:
    names = [name for name in routine.arguments if name.endswith("type") or name == "execution"]
    if "Atype" in names:
        kinds = (H, T, S, D, C, Z, I8, C8, I32)
        for given, made in itertools.product(kinds, kinds):
            for compute in COMPUTES if routine.has("compute") else [68]:
                yield {"Atype": given, "Btype": given, "Ctype": made, "compute": compute}
        yield {"Atype": H, "Btype": S, "Ctype": S, "compute": 68}
    elif names:
        for chosen in itertools.product((H, T, S, D, C, Z), repeat=len(names)):
            yield dict(zip(names, chosen, strict=True))


def label(changes: Changes) -> str:
    return ",".join(f"{k}={v.name if isinstance(v, Type) else v}" for k, v in changes.items())


def probe(routine: Routine, has_twin: bool, is_first: bool) -> None:
    def say(title: str, words: list[str]) -> None:
        print(routine.name, title, *words, file=gpu.results)

    say("options", [Call(routine, changes).run() for changes in options(routine)])
    if has_twin:
        twin = Routine(routine.name + "_64", routine.family, routine.prefix, routine.arguments)
        say("wide", [Call(twin, {}).run()])
    if is_first or routine.prefix == "Z":
        say("edges", [f"{label(case)}:{Call(routine, case).run()}" for case in edges(routine)])
    typed = [(label(changes), Call(routine, changes).run()) for changes in typings(routine)]
    if typed:
        say("refusals", sorted({result for _, result in typed if result[0] == "!"}))
    for name, result in typed:
        if result[0] != "!":
            say(name, [result])


handle = gpu.start()
memory = gpu.made_by("MemAlloc_v2", ROOM * (len(PLACES) + 2))


def main() -> None:
    previous = None
    for routine, has_twin in routines():
        if routine.family in sys.argv[1:] or not sys.argv[1:]:
            probe(routine, has_twin, (routine.family, routine.arguments) != previous)
        previous = routine.family, routine.arguments


if __name__ == "__main__":
    main()
