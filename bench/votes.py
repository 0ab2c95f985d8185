"""The vote skeleton on a GPU: against CUB, across images, and against its time model."""

import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from measure import BENCH, BUILD, MARGAY, execute, program
from table import Table

FORMS = {"fastest": (), "steady": ("--steady-votes",)}
IMAGES = ("noise", "flat", "ramp", "text", "dim")
RECORDED = BENCH / "loops/h100_votes.tsv"
UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6}
HISTOGRAM = """void histogram(int count, const unsigned char *in, unsigned *bins) {
  for (int i = 0; i < count; i++) bins[in[i]]++;
}
"""
# The type of an item, and its votes.
KINDS = {
    "bytes": ("unsigned char", "bins[in[i] % BINS]++;"),
    "shorts": ("unsigned short", "bins[in[i] % BINS]++;"),
    "words": ("unsigned", "bins[in[i] % BINS]++;"),
    "many": ("unsigned", "for (int k = 0; k < 4; k++) bins[(in[i] >> 5 * k) % BINS]++;"),
    "placed": ("unsigned char", "bins[i % BINS] += in[i];"),
}


@dataclass(frozen=True)
class Case:
    form: str
    kind: str
    bins: int
    millions: int
    is_held_out: bool

    @property
    def name(self) -> str:
        return f"{self.form}_{self.kind}_{self.bins}_{self.millions}"

    @property
    def source(self) -> str:
        item, votes = KINDS[self.kind]
        bins = f"{self.name}_bins"
        votes = votes.replace("bins", bins).replace("BINS", str(self.bins))
        loop = f"for (int i = 0; i < {self.millions << 20}; i++) {votes}"
        return f"unsigned {bins}[{self.bins}];\nvoid {self.name}(const {item} *in) {{\n{loop}\n}}\n"


def cases() -> list[Case]:
    """The model's constants were fitted to the first list only."""
    fitting = [("bytes", 16), ("bytes", 256), ("shorts", 1024), ("shorts", 4096), ("many", 256)]
    fitting += [("words", 256), ("shorts", 32768), ("words", 1 << 20), ("placed", 1024)]
    held_out = [("bytes", 64), ("shorts", 512), ("words", 2048), ("shorts", 16384)]
    held_out += [("many", 1024), ("words", 1 << 18), ("placed", 256)]
    return [
        Case(form, kind, bins, millions, shapes is held_out)
        for shapes, sizes in ((fitting, (1, 8, 64)), (held_out, (3, 24)))
        for kind, bins in shapes
        for millions in sizes
        for form in FORMS
        if form == "fastest" or bins in (256, 512, 2048, 4096, 16384)
    ]


def translate(margay: str, folder: Path) -> dict[str, float]:
    """Writes each form's C and CUDA in the folder, and returns the predicted seconds."""
    predicted = {}
    for form, flags in FORMS.items():
        own = [case for case in cases() if case.form == form]
        source = folder / f"{form}.c"
        listing = " ".join(f"CASE({case.name})" for case in own)
        names = f'#define FORM "{form}"\n#define CASES {listing}\n'
        source.write_text("".join(case.source for case in own) + HISTOGRAM + names)
        words = [margay, "cc", "--target", "cuda", "--explain", *flags, str(source)]
        said, _ = execute([*words, "--emit", str(folder / f"{form}.cu")], {})
        times = re.findall(r"threads, (\S+) (\w+) on the", said)[:-1]
        for case, (number, unit) in zip(own, times, strict=True):
            predicted[case.name] = float(number) * UNITS[unit]
    return predicted


def read_times(text: str) -> dict[str, float]:
    rows = (line.split("\t") for line in text.splitlines() if not line.startswith("#"))
    return {name: float(seconds) for name, seconds in rows}


def mean_error(predicted: dict[str, float], measured: dict[str, float], held_out: bool) -> float:
    names = (case.name for case in cases() if case.is_held_out == held_out)
    return statistics.mean(abs(predicted[name] / measured[name] - 1) for name in names)


def build_votes(folder: Path) -> None:
    nvcc = execute([str(BENCH.parent / "scripts/find-nvcc")], {})[0].strip()
    translate(MARGAY, folder)
    for form in FORMS:
        flags = ["-O3", "-w", "-arch=sm_90", f'-DEMITTED="{folder / form}.cu"']
        libraries = f"-L{Path(nvcc).parents[1]}/lib"
        source = str(BENCH / "loops/votes.cu")
        execute([nvcc, *flags, libraries, source, "-o", program(f"votes_{form}")], {})


def report_votes(has_gpu: bool) -> None:
    """Without a GPU, this builds the programs for one, and reports what an H100 measured."""
    folder, can_build = BUILD / "bench/votes", (BUILD / "build.ninja").exists()
    if can_build:
        folder.mkdir(parents=True, exist_ok=True)
        build_votes(folder)
    text = RECORDED.read_text()
    if has_gpu:
        always = {"MARGAY_PARALLEL": "always"}
        text = "".join(execute([program(f"votes_{form}")], always)[0] for form in FORMS)
        (BUILD / "votes.tsv").write_text(text)
    measured = read_times(text)
    where = "this GPU" if has_gpu else "an H100, as recorded"
    table = Table(f"256 bins of 256 Mi bytes on {where}, in µs.", "Image", "CUB", *FORMS)
    for image in IMAGES:
        table.row(image, *(f"{measured[f'{way} {image}'] * 1e6:.1f}" for way in ("cub", *FORMS)))
    for held_out in (False, True) if can_build else ():
        error = mean_error(translate(MARGAY, folder), measured, held_out)
        print(f"Mean error of the model, {'held out' if held_out else 'fitted'}: {error:.1%}")
