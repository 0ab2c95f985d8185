"""Measures what each optimisation of the showcase programs is worth, in Markdown tables."""

import os
import subprocess
import sys

from measure import MARGAY_RUN, Failure, build, program


def main() -> int:
    build(f"app_{name}" for name in ("mandelbrot", "flock", "hough"))
    mandelbrot, flock = program("app_mandelbrot"), program("app_flock")
    if os.path.exists("/dev/nvidiactl"):
        commands = [[mandelbrot, "cuda", "openmp"], [flock, "1000000"], [program("app_hough")]]
    else:
        print("There is no GPU: CUDA runs under Margay, and the Hough forms are left out.")
        commands = [[*MARGAY_RUN, mandelbrot, "cuda", "openmp"], [*MARGAY_RUN, flock, "20000"]]
    sys.stdout.flush()
    return any([subprocess.run(command, check=False).returncode for command in commands])


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
