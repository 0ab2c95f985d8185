"""PyCUDA has nvcc make a cubin without PTX, so Margay must have watched ptxas."""

import numpy
import pycuda.autoinit  # noqa: F401
from pycuda import driver
from pycuda.compiler import SourceModule

module = SourceModule("__global__ void square(int *x) { x[threadIdx.x] *= x[threadIdx.x]; }")
x = numpy.arange(100, dtype=numpy.int32)
module.get_function("square")(driver.InOut(x), block=(x.size, 1, 1))
numpy.testing.assert_array_equal(x, numpy.arange(100) ** 2)
