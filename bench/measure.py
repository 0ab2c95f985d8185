"""Builds the benchmark programs, runs them and collects their times."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"
MARGAY = str(BUILD / "bin/margay")
MARGAY_RUN = (MARGAY, "run")
WORKLOADS = sorted(folder.name for folder in (BENCH / "workloads").iterdir())
POCL_RELEASES = (
    Path("/etc/OpenCL/vendors/pocl.icd"),
    BUILD / "tools/pocl/etc/OpenCL/vendors/pocl.icd",
)
# The language of each implementation's programs.
IMPLEMENTATIONS = {"margay": "cuda", "pocl": "opencl", "openmp": "openmp"}
THREAD_VARIABLES = (
    "MARGAY_THREADS",
    "OMP_NUM_THREADS",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_CPU_MAX_CU_COUNT",
)


class Failure(Exception):
    """A program that failed, or whose result differs from its twin's."""


@dataclass(frozen=True)
class Work:
    """An amount of memory traffic and of arithmetic, or the rates of both."""

    bytes: float
    operations: float


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_memory: int
    work: Work


def build(targets: Iterable[str]) -> None:
    if not (BUILD / "build.ninja").exists():  # the programs were built elsewhere
        return
    command = ["ninja", "--quiet", "-C", str(BUILD), *(f"bench_{name}" for name in targets)]
    if subprocess.run(command).returncode:
        raise Failure("the programs did not build")


def program(name: str) -> str:
    return str(BUILD / "programs" / f"bench_{name}")


def execute(
    command: list[str], variables: dict[str, str], errors: int | None = None
) -> tuple[str, int]:
    """Returns what the command printed and its peak memory in bytes."""
    env = os.environ | variables
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors) as process:
        assert process.stdout
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise Failure(f"exit status {os.waitstatus_to_exitcode(status)}: {' '.join(command)}")
    return output, usage.ru_maxrss * 1024


@dataclass(frozen=True)
class Runner:
    threads: int
    seconds: float
    best: bool = False
    scale: int = 1

    def variables(self) -> dict[str, str]:
        return dict.fromkeys(THREAD_VARIABLES, str(self.threads))

    def ceilings(self) -> Work:
        return Work(**json.loads(execute([program("ceilings")], self.variables())[0]))

    def time(self, workload: str, implementation: str, *options: str) -> Timing:
        command = [program(f"{workload}_{IMPLEMENTATIONS[implementation]}"), *options]
        command += [f"--seconds={self.seconds}", f"--scale={self.scale}"]
        if implementation == "margay":
            return self._time([*MARGAY_RUN, *command], {})
        if implementation == "openmp":
            return self._time(command, {})
        releases = [{"OCL_ICD_VENDORS": str(icd)} for icd in POCL_RELEASES if icd.exists()]
        if not releases:
            raise Failure("PoCL is not installed: `make bench` installs it")
        timings = [self._time(command, release) for release in releases]
        return min(timings, key=lambda timing: timing.seconds)

    def compare(self, workload: str, implementations: list[str]) -> dict[str, Timing]:
        """Times each implementation, having checked its result against the OpenMP twin's."""
        with tempfile.NamedTemporaryFile() as result:
            execute([program(f"{workload}_openmp"), f"--save={result.name}", "--seconds=0"], {})
            option = f"--compare={result.name}"
            return {name: self.time(workload, name, option) for name in implementations}

    def time_checked(self, workload: str, kinds: str) -> Timing:
        """Times a workload under `margay check`. Its findings are not the point here."""
        with tempfile.NamedTemporaryFile("w") as everything:
            print("*:*", file=everything, flush=True)
            check = [MARGAY, "check", f"--kinds={kinds}", f"--suppressions={everything.name}"]
            command = [*check, program(f"{workload}_cuda"), f"--seconds={self.seconds}"]
            return self._time(command, {}, subprocess.DEVNULL)

    def launch_time(self, launcher: Iterable[str] = MARGAY_RUN) -> tuple[float, float]:
        """Of an empty launch: with a synchronise, and when many are queued."""
        alone, queued = execute([*launcher, program("empty_launch")], self.variables())[0].split()
        return float(alone), float(queued)

    def time_under(self, launcher: Iterable[str], name: str, *options: str) -> float:
        """Times a CUDA program that is started by `launcher`, which may be empty."""
        command = [*launcher, program(name), *options, f"--seconds={self.seconds}"]
        return self._time(command, {}, subprocess.DEVNULL).seconds

    def time_profiled(self, workload: str) -> Timing:
        command = [MARGAY, "profile", program(f"{workload}_cuda"), f"--seconds={self.seconds}"]
        return self._time(command, {}, subprocess.DEVNULL)

    def start_to_end(self, name: str) -> tuple[float, float]:
        """The median times of a whole program with an empty code cache and with a filled one."""
        cold, warm = [], []
        for _ in range(5):
            with tempfile.TemporaryDirectory() as cache:
                cold.append(self._wall_time(name, cache))
                warm.append(self._wall_time(name, cache))
        return statistics.median(cold), statistics.median(warm)

    def _wall_time(self, name: str, cache: str) -> float:
        start = time.perf_counter()
        execute([*MARGAY_RUN, program(name)], self.variables() | {"MARGAY_CACHE": cache})
        return time.perf_counter() - start

    def _time(
        self, command: list[str], variables: dict[str, str], errors: int | None = None
    ) -> Timing:
        output, peak_memory = execute(command, self.variables() | variables, errors)
        report = json.loads(output)
        seconds = min(report["times"]) if self.best else statistics.median(report["times"])
        return Timing(seconds, peak_memory, Work(report["bytes"], report["operations"]))
