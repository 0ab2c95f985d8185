"""CuPy agrees with NumPy."""

import unittest
from collections.abc import Callable
from typing import Any

import cupy
import numpy

DRAW = numpy.random.default_rng(1)
A, B = DRAW.standard_normal((2, 70, 50), dtype=numpy.float32)
PICKS = DRAW.integers(0, 70, 30)


class AgreesWithNumPy(unittest.TestCase):
    def agree(self, *jobs: Callable[[Any, Any, Any], Any], tolerance: float = 1e-5) -> None:
        """Each job gets the library, and two matrices."""
        for number, job in enumerate(jobs):
            with self.subTest(number):
                got, want = job(cupy, cupy.asarray(A), cupy.asarray(B)).get(), job(numpy, A, B)
                self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
                numpy.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)

    def test_creation(self) -> None:
        self.agree(lambda xp, a, b: xp.arange(5, 900, 7), lambda xp, a, b: xp.zeros((3, 4)))

    def test_indexing(self) -> None:
        self.agree(lambda xp, a, b: a[xp.asarray(PICKS), ::-3], lambda xp, a, b: a[b > 1])

    def test_ufuncs(self) -> None:
        self.agree(lambda xp, a, b: xp.exp(a) * b[0])

    def test_reductions(self) -> None:
        self.agree(lambda xp, a, b: a.sum(axis=0), lambda xp, a, b: a.argmax())

    def test_sorting(self) -> None:
        self.agree(lambda xp, a, b: xp.sort(a.ravel()))

    def test_matmul(self) -> None:
        self.agree(
            lambda xp, a, b: a @ b.T,
            lambda xp, a, b: a.reshape(7, 10, 50) @ b.reshape(7, 50, 10),
        )

    def test_random_numbers_are_those_of_an_h100(self) -> None:
        cupy.random.seed(1)
        uniform = cupy.random.rand(100000).get()[[0, -1]]
        normal = cupy.random.normal(3, 2, 100000, dtype="f").get()[[0, -1]]
        self.assertEqual(uniform.tolist(), [0.724491826018745, 0.5360044725755404])
        numpy.testing.assert_allclose(normal, [3.264774, 6.912498], rtol=1e-6)

    def test_raw_kernel(self) -> None:
        source = """extern "C" __global__ void reverse(float *rows) {
          __shared__ float row[50];
          row[threadIdx.x] = rows[blockIdx.x * 50 + threadIdx.x];
          __syncthreads();
          rows[blockIdx.x * 50 + threadIdx.x] = row[49 - threadIdx.x];
        }"""
        rows = cupy.asarray(A)
        cupy.RawKernel(source, "reverse")((70,), (50,), (rows,))
        numpy.testing.assert_array_equal(rows.get(), A[:, ::-1])


if __name__ == "__main__":
    unittest.main()
