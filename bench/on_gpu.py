"""What the gpu and auto devices cost and gain, on a machine with a GPU."""

import statistics
from dataclasses import replace

from measure import MARGAY_RUN, Runner, build
from table import Table

NATIVE = ()
CPU, GPU, AUTO = ((*MARGAY_RUN, "--device", name) for name in ("cpu", "gpu", "auto"))
COUNTING = (*GPU, "--probes", "blocks")


def report_launches(runner: Runner) -> None:
    table = Table("An empty launch.", "Under", "Synchronised µs", "Queued µs")
    for name, launcher in {"no Margay": NATIVE, "gpu": GPU, "auto": AUTO}.items():
        table.row(name, *(f"{seconds * 1e6:.2f}" for seconds in runner.launch_time(launcher)))


def report_mixed(runner: Runner) -> None:
    columns = ("gpu ms", "cpu ms", "auto ms", "Gain")
    table = Table("Wide kernels beside long ones, in one stream.", "Long ones", *columns)
    patient = replace(runner, seconds=max(runner.seconds, 1))  # the scheduler learns for a while
    for kind in ("narrow", "skewed"):
        gpu, cpu, auto = (patient.time_under(each, "mixed", kind) for each in (GPU, CPU, AUTO))
        times = (f"{seconds * 1e3:.2f}" for seconds in (gpu, cpu, auto))
        table.row(kind, *times, f"{min(gpu, cpu) / auto:.2f}x")


def report_workloads(runner: Runner, workloads: list[str]) -> None:
    columns = ("Native µs", "gpu/native", "cpu/native", "auto/better", "Counting/gpu")
    table = Table("Times, and their ratios.", "Workload", *columns)
    rows = []
    for workload in workloads:
        native, gpu, cpu, auto, counting = (
            runner.time_under(launcher, f"{workload}_cuda")
            for launcher in (NATIVE, GPU, CPU, AUTO, COUNTING)
        )
        rows.append((gpu / native, cpu / native, auto / min(gpu, cpu), counting / gpu))
        table.row(workload, f"{native * 1e6:.1f}", *(f"{ratio:.3f}" for ratio in rows[-1]))
    means = (statistics.geometric_mean(column) for column in zip(*rows, strict=True))
    table.row("geometric mean", "", *(f"{mean:.3f}" for mean in means))


def report_gpu(runner: Runner, workloads: list[str]) -> None:
    build(["empty_launch", "mixed", *(f"{workload}_cuda" for workload in workloads)])
    report_launches(runner)
    report_mixed(runner)
    report_workloads(runner, workloads)
