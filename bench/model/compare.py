"""Usage: compare.py [FOLDER]

Prints how far `margay profile` is from the H100. With no folder it runs the fitting set. A folder
holds PROGRAM.json, from `margay profile --json`, for the programs of h100/held_out.tsv.
"""

import sys
from pathlib import Path
from statistics import mean, median

from measured import Json, first_launches, profile_case, table

Pairs = list[tuple[Json, Json]]  # what the card did, and what Margay says


def share(part: int, whole: int) -> float:
    return part / whole if whole else 0


def report_times(what: str, ratios: list[float]) -> None:
    near = sum(0.5 <= ratio <= 2 for ratio in ratios)
    error = median(abs(ratio - 1) for ratio in ratios)
    print(f"  {what}: median error {error:.1%}; {near} of {len(ratios)} within a factor of 2")


def report(title: str, pairs: Pairs) -> None:
    loading = [(real, own) for real, own in pairs if real["load_sectors"]]
    print(f"{title}: {len(pairs)} kernels, of which {len(loading)} load from global memory")
    close = sum(abs(o["global_load_sectors"] / r["load_sectors"] - 1) <= 0.05 for r, o in loading)
    print(f"  load sectors: {close} within 5%")
    for level, reads in ("l1", "load_sectors"), ("l2", "l2_reads"):
        errors = [
            abs(own[f"{level}_load_hit_rate"] - min(share(real[f"{level}_hits"], real[reads]), 1))
            for real, own in loading
        ]
        print(f"  {level.upper()} hit rate: mean error {100 * mean(errors):.1f} points")
    for what, least in ("time", 0), ("time, from 10 µs", 10000):
        chosen = [(real["nanoseconds"], own) for real, own in pairs if real["nanoseconds"] >= least]
        report_times(what, [own["predicted_seconds"] * 1e9 / time for time, own in chosen])
        report_times(
            "  guessed", [own["guess"]["gpu_seconds"] * 1e9 / time for time, own in chosen]
        )


def report_power(pairs: Pairs) -> None:
    errors = [abs(own["power"]["watts"] / real["watts"] - 1) for real, own in pairs]
    print(
        f"Power: {len(errors)} kernels; median error {median(errors):.1%}, mean {mean(errors):.1%},"
        f" largest {max(errors):.1%}; {sum(error <= 0.15 for error in errors)} within 15%"
    )


def held_out(name: str, folder: Path) -> Pairs:
    pairs = []
    for row in table(name):
        path = folder / f"{row['program']}.json"
        if own := path.exists() and first_launches(path).get(row["kernel"]):
            pairs.append((row, own))
        else:
            print(f"no profile of {row['kernel']} in {path}", file=sys.stderr)
    return pairs


def main() -> None:
    if len(sys.argv) < 2:
        report("Fitting set", [(row, profile_case(row["case"])) for row in table("fitting")])
        report_power([(row, profile_case(row["case"])) for row in table("power_fitting")])
        return
    pairs = held_out("held_out", Path(sys.argv[1]))
    report("Held out", pairs)
    for half in "open", "sealed":
        report(f"The {half} half", [pair for pair in pairs if pair[0]["half"] == half])
    report_power(held_out("power_held_out", Path(sys.argv[1])))


if __name__ == "__main__":
    main()
