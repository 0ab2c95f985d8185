"""What the recordings cannot show: Margay's own refusals, and work too large to run in the call."""

import ctypes
import os
import tempfile
import unittest

import gpu
from gpu import D, S, blas, cu, made_by

INVALID_VALUE, EXECUTION_FAILED, NOT_SUPPORTED, ILLEGAL_ADDRESS = 7, 13, 15, 700
ONE = S.pack([1])


class Limits(unittest.TestCase):
    def setUp(self) -> None:
        self.handle = gpu.start()
        self.addCleanup(cu, "DevicePrimaryCtxReset_v2", 0)
        self.x = made_by("MemAlloc_v2", 4096)

    def assert_refuses(self, status: int, phrase: str, name: str, *words: gpu.Word) -> None:
        with tempfile.TemporaryFile() as messages:
            usual = os.dup(2)
            os.dup2(messages.fileno(), 2)
            got = blas(name, self.handle, *words)
            os.dup2(usual, 2)
            messages.seek(0)
            self.assertRegex(messages.read().decode(), rf"\Amargay: cublas{name}\b.*{phrase}.*\n\Z")
        self.assertEqual(got, status)

    def test_what_is_not_built_is_named(self) -> None:
        self.assert_refuses(NOT_SUPPORTED, "is not supported", "SgelsBatched")
        self.assert_refuses(NOT_SUPPORTED, "is not supported", "Sgemm")

    def test_the_light_library_loads_and_refuses(self) -> None:
        light = ctypes.CDLL("/elsewhere/libcublasLt.so.13")
        self.assertEqual(gpu.invoke(light, "cublasLtGetVersion") // 10000, 13)
        self.assertEqual(gpu.invoke(light, "cublasLtCreate", gpu.cell()), NOT_SUPPORTED)

    def test_a_bad_argument_is_named(self) -> None:
        x = self.x
        words = (0, 0, 4, 4, 4, ONE, x, 4, x, 3, ONE, x, 4)
        self.assert_refuses(INVALID_VALUE, "ldb is 3, and must be at least 4", "Sgemm_v2", *words)
        self.assert_refuses(NOT_SUPPORTED, "n is 4294967296", "Sscal_v2_64", 1 << 32, ONE, x, 1)

    def test_host_memory_is_a_sticky_fault(self) -> None:
        self.assert_refuses(EXECUTION_FAILED, "x needs 4 bytes", "Sscal_v2", 1, ONE, ONE, 1)
        self.assertEqual(gpu.invoke(gpu.driver, "cuCtxSynchronize"), ILLEGAL_ADDRESS)

    def test_an_overrun_is_a_fault(self) -> None:
        self.assert_refuses(EXECUTION_FAILED, "8000 bytes", "Sscal_v2", 2000, ONE, self.x, 1)

    def test_a_null_member_of_a_batch_is_a_fault(self) -> None:
        x = self.x
        words = (0, 0, 1, 1, 1, ONE, x, 1, x, 1, ONE, x, 1, 1)
        blas("SgemmBatched", self.handle, *words)
        self.assertEqual(gpu.invoke(gpu.driver, "cuCtxSynchronize"), ILLEGAL_ADDRESS)

    def test_large_products_keep_their_order(self) -> None:
        """Squaring a cyclic shift of the rows four times shifts them by sixteen."""
        n = 200

        def shift(by: int) -> bytes:
            return D.pack([(j + by) % n == i for j in range(n) for i in range(n)])

        a, b = (made_by("MemAlloc_v2", 8 * n * n) for _ in range(2))
        gpu.write(a, shift(1))
        for _ in range(4):
            words = (0, 0, n, n, n, D.pack([1]), a, n, a, n, D.pack([0]), b, n)
            self.assertEqual(blas("Dgemm_v2", self.handle, *words), 0)
            a, b = b, a
        total = gpu.cell()
        self.assertEqual(blas("Dasum_v2", self.handle, n * n, a, 1, total), 0)
        self.assertEqual(D.parts(total.raw), [n])
        self.assertEqual(gpu.read(a, 8 * n * n), shift(16))


if __name__ == "__main__":
    unittest.main()
