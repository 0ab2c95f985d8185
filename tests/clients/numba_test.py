"""A Numba kernel with shared memory, a barrier and atomics."""

from typing import Any

import numpy
from numba import cuda, int32

BINS = 64


@cuda.jit
def histogram(values: Any, totals: Any) -> None:
    counts = cuda.shared.array(BINS, int32)
    counts[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, values[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(totals, cuda.threadIdx.x, counts[cuda.threadIdx.x])


@cuda.jit(device=True)
def successor(x: int) -> int:
    return x + 1


# The cubin carries the PTX of this kernel, and not that of the function.
@cuda.jit(debug=True, opt=False)
def count_first(totals: Any) -> None:
    totals[0] = successor(totals[0])


values = numpy.random.default_rng(1).integers(0, BINS, 100_000)
totals = cuda.to_device(numpy.zeros(BINS, numpy.int32))
histogram[300, BINS](cuda.to_device(values), totals)
count_first[1, 1](totals)
numpy.testing.assert_array_equal(totals.copy_to_host(), numpy.bincount([*values, 0]))
