"""cuda-python's bindings: NVRTC makes a cubin, and the driver API runs it."""

import ctypes
from typing import Any

import numpy
from cuda.bindings import driver, nvrtc

SOURCE = b'extern "C" __global__ void scale(int *x, int by) { x[threadIdx.x] *= by; }'


def do(answer: tuple[Any, ...]) -> Any:
    assert answer[0] == 0, answer
    return answer[-1]


program = do(nvrtc.nvrtcCreateProgram(SOURCE, b"scale.cu", 0, [], []))
do(nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_90"]))
cubin = b" " * do(nvrtc.nvrtcGetCUBINSize(program))
do(nvrtc.nvrtcGetCUBIN(program, cubin))

do(driver.cuInit(0))
do(driver.cuCtxSetCurrent(do(driver.cuDevicePrimaryCtxRetain(0))))
kernel = do(driver.cuModuleGetFunction(do(driver.cuModuleLoadData(cubin)), b"scale"))
x = numpy.arange(100, dtype=numpy.int32)
there = do(driver.cuMemAlloc(x.nbytes))
do(driver.cuMemcpyHtoD(there, x, x.nbytes))
arguments = ((int(there), 3), (ctypes.c_void_p, ctypes.c_int))
do(driver.cuLaunchKernel(kernel, 1, 1, 1, x.size, 1, 1, 0, 0, arguments, 0))
do(driver.cuMemcpyDtoH(x, there, x.nbytes))
numpy.testing.assert_array_equal(x, 3 * numpy.arange(100))
