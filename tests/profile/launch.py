"""Usage: launch.py FILE.ptx KERNEL:THREADS...   Launches one block of each, through the driver."""

import ctypes
import sys
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if status := getattr(driver, name)(*arguments):
        sys.exit(f"{name} failed with {status}")


context, module, function = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", ctypes.byref(module), Path(sys.argv[1]).read_bytes())
for kernel, threads in (word.split(":") for word in sys.argv[2:]):
    call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
    call("cuLaunchKernel", function, 1, 1, 1, int(threads), 1, 1, 0, None, None, None)
call("cuCtxSynchronize")
