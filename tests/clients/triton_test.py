"""Triton kernels on CuPy's arrays: a reduction, and a product on the tensor cores."""

from typing import Any

import cupy
import numpy
import triton
import triton.language as tl


class Tensor:
    """What Triton needs to know of an array."""

    def __init__(self, array: Any) -> None:
        self.array = cupy.asarray(array)
        self.dtype = self.array.dtype

    def data_ptr(self) -> int:
        return int(self.array.data.ptr)


@triton.jit
def softmax(rows: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    row = rows + tl.program_id(0) * width + column
    x = tl.load(row, column < width, -float("inf"))
    powers = tl.exp(x - tl.max(x, 0))
    tl.store(row, powers / tl.sum(powers, 0), column < width)


@triton.jit
def product(a: tl.tensor, b: tl.tensor, c: tl.tensor, N: tl.constexpr) -> None:
    at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at)))


draw = numpy.random.default_rng(1)
x = draw.standard_normal((20, 300), dtype=numpy.float32)
rows = Tensor(x)
softmax[(20,)](rows, 300, 512)
want = numpy.exp(x) / numpy.exp(x).sum(1, keepdims=True)
numpy.testing.assert_allclose(rows.array.get(), want, rtol=1e-5)

a, b = draw.integers(-4, 5, (2, 64, 64)).astype(numpy.float16)
c = Tensor(numpy.zeros((64, 64), numpy.float32))
product[(1,)](Tensor(a), Tensor(b), c, 64)
numpy.testing.assert_array_equal(c.array.get(), a @ b)
