"""Compares CUDA programs under Margay with their OpenCL and OpenMP twins, in Markdown tables.

With no arguments it measures all that needs no GPU. docs/performance.md describes the method.
"""

import argparse
import os
import statistics
import sys
from dataclasses import replace

from loop_nests import report_loops
from measure import IMPLEMENTATIONS, WORKLOADS, Failure, Runner, Timing, Work, build
from on_gpu import report_gpu
from table import Table
from votes import report_votes

TITLES = {"margay": "Margay", "pocl": "PoCL", "openmp": "OpenMP"}
COMPUTE_BOUND = ("mandelbrot", "matmul", "nbody", "sha1")
SCALABLE = ("saxpy", "stencil2d", "mandelbrot")
CHECKS = {
    "Memory": "memory",
    "+ uninitialized": "memory,uninitialized",
    "All": "memory,uninitialized,race,barrier",
}


def share_of_ceiling(timing: Timing, ceilings: Work) -> str:
    memory = timing.work.bytes / timing.seconds / ceilings.bytes
    arithmetic = timing.work.operations / timing.seconds / ceilings.operations
    return f"{memory:.0%} memory" if memory > arithmetic else f"{arithmetic:.0%} FMA"


def report_kernels(runner: Runner, workloads: list[str], implementations: list[str]) -> bool:
    """Returns whether every workload ran and gave the right result."""
    build(["ceilings", *(f"{workload}_openmp" for workload in workloads)])
    build(f"{w}_{IMPLEMENTATIONS[name]}" for w in workloads for name in implementations)
    ceilings = runner.ceilings()
    subject, *peers = implementations
    table = Table(
        f"Kernel time, {runner.threads} threads. Ceilings: {ceilings.bytes / 1e9:.1f} GB/s, "
        f"{ceilings.operations / 1e9:.0f} GFLOP/s.",
        "Workload",
        *(f"{TITLES[name]} ms" for name in implementations),
        *(f"vs {TITLES[name]}" for name in peers),
        "Share of ceiling",
    )
    speedups = []
    for workload in workloads:
        try:
            timings = runner.compare(workload, implementations)
        except Failure as failure:
            print(f"{workload}: {failure}", file=sys.stderr)
            continue
        speedups.append([timings[peer].seconds / timings[subject].seconds for peer in peers])
        table.row(
            workload,
            *(f"{timing.seconds * 1e3:.1f}" for timing in timings.values()),
            *(f"{speedup:.2f}x" for speedup in speedups[-1]),
            share_of_ceiling(timings[subject], ceilings),
        )
    if peers and len(speedups) > 1:
        means = [f"{statistics.geometric_mean(each):.2f}x" for each in zip(*speedups, strict=True)]
        table.row("geometric mean", *[""] * len(implementations), *means, "")
    return len(speedups) == len(workloads)


def report_threads(runner: Runner) -> None:
    build(f"{workload}_{kind}" for workload in COMPUTE_BOUND for kind in ("cuda", "openmp"))
    table = Table(f"Speed on {runner.threads} threads over one.", "Workload", "Margay", "OpenMP")
    alone = replace(runner, threads=1)
    for workload in COMPUTE_BOUND:
        gains = [
            alone.time(workload, name).seconds / runner.time(workload, name).seconds
            for name in ("margay", "openmp")
        ]
        table.row(workload, *(f"{gain:.2f}x" for gain in gains))


def report_growth(runner: Runner) -> None:
    build(f"{workload}_{kind}" for workload in SCALABLE for kind in ("cuda", "openmp"))
    columns = ("Margay time", "OpenMP time", "Margay memory", "OpenMP memory")
    table = Table("Growth with ten times the data.", "Workload", *columns)
    tenfold = replace(runner, scale=10)
    for workload in SCALABLE:
        pairs = [
            (runner.time(workload, name), tenfold.time(workload, name))
            for name in ("margay", "openmp")
        ]
        table.row(
            workload,
            *(f"{large.seconds / small.seconds:.1f}x" for small, large in pairs),
            *(f"{large.peak_memory / small.peak_memory:.1f}x" for small, large in pairs),
        )


def report_latency(runner: Runner) -> None:
    programs = ("small_program", "thrust_sort")
    build(["empty_launch", *programs])
    table = Table("Whole programs, start to end.", "Program", "Cold cache ms", "Warm cache ms")
    for name in programs:
        table.row(name, *(f"{seconds * 1e3:.0f}" for seconds in runner.start_to_end(name)))
    print(f"\nAn empty launch and a synchronise take {runner.launch_time()[0] * 1e6:.1f} µs.")


def report_check(runner: Runner, workloads: list[str]) -> None:
    build(f"{workload}_cuda" for workload in workloads)
    columns = (*(f"{name} time" for name in CHECKS), "All memory")
    table = Table("The cost of margay check, over margay run.", "Workload", *columns)
    rows = []
    for workload in workloads:
        plain = runner.time(workload, "margay")
        checked = [runner.time_checked(workload, kinds) for kinds in CHECKS.values()]
        rows.append([timing.seconds / plain.seconds for timing in checked])
        rows[-1].append(checked[-1].peak_memory / plain.peak_memory)
        table.row(workload, *(f"{cost:.1f}x" for cost in rows[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    table.row("geometric mean", *(f"{mean:.1f}x" for mean in means))


def report_profile(runner: Runner, workloads: list[str]) -> None:
    build(f"{workload}_cuda" for workload in workloads)
    table = Table("The cost of margay profile, over margay run.", "Workload", "Time", "Memory")
    rows = []
    for workload in workloads:
        plain, profiled = runner.time(workload, "margay"), runner.time_profiled(workload)
        rows.append([profiled.seconds / plain.seconds, profiled.peak_memory / plain.peak_memory])
        table.row(workload, *(f"{cost:.1f}x" for cost in rows[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    table.row("geometric mean", *(f"{mean:.1f}x" for mean in means))


REPORTS = {
    "threads": report_threads,
    "growth": report_growth,
    "latency": report_latency,
    "loops": report_loops,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    parts = [*WORKLOADS, "kernels", "gpu", "votes", *REPORTS, "check", "profile"]
    add("parts", nargs="*", metavar="PART", help=f"what to measure: {', '.join(parts)}")
    add("--only", action="append", choices=IMPLEMENTATIONS, help="time this one; may be repeated")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: every core")
    add("--seconds", type=float, default=1, help="how long each program repeats its work")
    add("--best", action="store_true", help="take the least time, not the median: for a busy host")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if arguments.threads < 1 or arguments.seconds <= 0:
        parser.error("--threads and --seconds must be positive")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    parts = arguments.parts or ["kernels", *REPORTS, "check", "profile"]
    runner = Runner(arguments.threads, arguments.seconds, arguments.best)
    if "votes" in parts:
        report_votes(has_gpu=os.path.exists("/dev/nvidiactl"))
    if "gpu" in parts:
        report_gpu(runner, [name for name in WORKLOADS if name in parts] or WORKLOADS)
        return 0
    workloads = [name for name in WORKLOADS if name in parts or "kernels" in parts]
    implementations = [name for name in IMPLEMENTATIONS if name in (arguments.only or [name])]
    times_kernels = "kernels" in parts or (workloads and not {"check", "profile"} & set(parts))
    right = not times_kernels or report_kernels(runner, workloads, implementations)
    for name, report in REPORTS.items():
        if name in parts:
            report(runner)
    if "check" in parts:
        report_check(runner, workloads or WORKLOADS)
    if "profile" in parts:
        report_profile(runner, workloads or WORKLOADS)
    return 0 if right else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
