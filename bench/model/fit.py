"""Usage: fit.py power | regressions

Fits on the fitting set alone, and needs NumPy. `power` prints lines for src/model/gpus/h100.gpu.
`regressions` times the cases on one core of this machine, which should be calibrated and quiet,
and writes src/model/regressions.inc.
"""

import math
import os
import subprocess
import sys
from itertools import takewhile

import numpy as np
from measured import CASES, MARGAY, ROOT, Json, profile_case, table

PROCESSORS, HERTZ = 132, 1.98e9
CACHED_BYTES = 25 << 20  # a repeated launch that touches less finds it all in the L2


def activity(launch: Json, seconds: float) -> dict[str, float]:
    """What each figure of the power model is multiplied by, as in src/model/estimate.c."""
    busy = min(launch["blocks"], PROCESSORS)
    cycles = {k: v * launch["predicted_seconds"] * HERTZ * busy for k, v in launch["busy"].items()}
    memory = launch["memory_read_bytes"] + launch["memory_written_bytes"]
    counts = {
        "issue_nj": 4 * cycles["issue"],
        "float_nj": 4 * cycles["float"] + 2 * cycles["multiply"],
        "double_nj": 2 * cycles["double"],
        "matrix_nj": launch["matrix_flops"] / 1024,
        "l1_nj": cycles["l1"],
        "l2_nj": sum(launch["l2"]["sectors"].values()) + launch["global_store_sectors"],
        "memory_nj": memory / 32 if memory > CACHED_BYTES else 0,
    }
    rates = {name: count * 1e-9 / seconds for name, count in counts.items()}
    return {"idle_watts": 1, "busy_watts": busy / PROCESSORS, **rates}


def fit_power() -> None:
    """Least squares of the relative errors, with no figure below 0."""
    rows = table("power_fitting")
    activities = [activity(profile_case(row["case"]), row["nanoseconds"] * 1e-9) for row in rows]
    x = np.array(
        [[v / r["watts"] for v in a.values()] for a, r in zip(activities, rows, strict=True)]
    )
    figures = np.zeros(x.shape[1])
    for _ in range(20000):
        for i, column in enumerate(x.T):
            figures[i] = max(figures[i] + column @ (1 - x @ figures) / (column @ column), 0)
    for name, figure in zip(activities[0], figures, strict=True):
        print(f"{name} = {figure:.3g}")


def cpu_seconds(case: str) -> float:
    command = [str(MARGAY), "run", "--threads=1", str(CASES), "--steady", "0.004", *[case] * 3]
    output = subprocess.check_output(command, text=True, env=os.environ | {"MARGAY_JIT": "always"})
    times = [line.split() for line in output.splitlines()]
    return min((float(end) - float(start)) / int(count) for _, start, end, count in times)


def regress(name: str, features: list[list[float]], seconds: list[float]) -> str:
    """Keeps the number of principal components that predicts best when each case is left out.

    Cases that are far off get less weight, so that the fit serves the median.
    """
    logs = np.array(features)
    ratios, y = logs[:, 1:] - logs[:, :1], np.log(seconds) - logs[:, 0]
    means, scales = ratios.mean(axis=0), ratios.std(axis=0)
    axes = np.linalg.svd((ratios - means) / scales, full_matrices=False)[2].T / scales[:, None]
    fits = []
    for count in range(axes.shape[1] + 1):
        x = np.column_stack([np.ones(len(y)), (ratios - means) @ axes[:, :count]])
        weights = np.ones(len(y))
        for _ in range(30):
            solver = np.linalg.pinv(x * weights[:, None]) * weights
            weights = 1 / np.sqrt(np.maximum(abs(y - x @ solver @ y), 0.2))
        left_out = (y - x @ solver @ y) / (1 - np.diag(x @ solver))
        fits.append((float(np.mean(abs(left_out))), count, solver @ y, np.median(abs(left_out))))
    _, count, solution, error = min(fits)

    def braces(numbers: list[float]) -> str:
        return "{" + ", ".join(f"{number:.4f}" for number in numbers) + "}"

    return (
        f"// {count} components; median error {math.expm1(error):.0%} on a case that is left out.\n"
        f"static const regression {name} = {{\n    {solution[0]:.4f},\n    {braces(list(means))},\n"
        f"    {braces(list(axes[:, :count] @ solution[1:]))}}};\n"
    )


def fit_regressions() -> None:
    rows = table("fitting")
    guesses = [profile_case(row["case"])["guess"] for row in rows]
    # The cases after the programs each load one part of a GPU, in ways that mean nothing to a CPU.
    programs = takewhile(lambda row: not row["case"].startswith("pattern"), rows)
    on_cpu = [cpu_seconds(row["case"]) for row in programs]
    on_gpu = [row["nanoseconds"] * 1e-9 for row in rows]
    text = "// Written by bench/model/fit.py.\n"
    text += regress("on_cpu", [g["cpu_features"] for g in guesses[: len(on_cpu)]], on_cpu)
    text += regress("on_gpu", [guess["gpu_features"] for guess in guesses], on_gpu)
    (ROOT / "src/model/regressions.inc").write_text(text)
    print(text, end="")


if __name__ == "__main__":
    if sys.argv[1:] not in (["power"], ["regressions"]):
        sys.exit(__doc__)
    fit_power() if sys.argv[1] == "power" else fit_regressions()
