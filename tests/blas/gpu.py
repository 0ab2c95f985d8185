"""The driver API and cuBLAS through ctypes, so that a test needs none of cuBLAS's headers."""

import ctypes
import os
import struct
import sys
from collections.abc import Sequence
from dataclasses import dataclass

Word = int | bytes | ctypes.Array[ctypes.c_char] | None

# cuBLAS complains of bad arguments on standard output, where only the results belong.
results = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

driver = ctypes.CDLL("libcuda.so.1")
cublas = ctypes.CDLL("libcublas.so.13")


def invoke(library: ctypes.CDLL, name: str, *words: Word) -> int:
    """Every argument of both libraries is an integer or a pointer."""
    status: int = getattr(library, name)(
        *(ctypes.c_int64(word) if isinstance(word, int) else word for word in words)
    )
    return status


def cu(name: str, *words: Word) -> None:
    if status := invoke(driver, "cu" + name, *words):
        sys.exit(f"cu{name} failed with {status}")


def blas(name: str, *words: Word) -> int:
    return invoke(cublas, "cublas" + name, *words)


def cell(contents: bytes = bytes(8)) -> ctypes.Array[ctypes.c_char]:
    """Host memory for a function to write to."""
    return ctypes.create_string_buffer(contents, len(contents))


def number(written: ctypes.Array[ctypes.c_char]) -> int:
    return int.from_bytes(written.raw, "little", signed=True)


def made_by(name: str, *words: Word) -> int:
    """What a function of the driver's gives through its first argument."""
    made = cell()
    cu(name, made, *words)
    return number(made)


def write(address: int, contents: bytes) -> None:
    cu("MemcpyHtoD_v2", address, contents, len(contents))


def read(address: int, size: int) -> bytes:
    contents = cell(bytes(size))
    cu("MemcpyDtoH_v2", contents, address, size)
    return contents.raw


def start() -> int:
    """Makes a context current, and returns a cuBLAS handle."""
    cu("Init", 0)
    cu("CtxSetCurrent", made_by("DevicePrimaryCtxRetain", 0))
    handle = cell()
    if status := blas("Create_v2", handle):
        sys.exit(f"cublasCreate failed with {status}")
    return number(handle)


@dataclass(frozen=True)
class Type:
    name: str
    code: int  # its cudaDataType
    layout: str  # for struct; a bfloat16 is the upper half of a float
    is_complex: bool = False

    def pack(self, values: Sequence[complex]) -> bytes:
        parts = [p for v in values for p in ((v.real, v.imag) if self.is_complex else (v.real,))]
        if self.layout == "bfloat16":
            return b"".join(struct.pack("<f", part)[2:] for part in parts)
        whole = self.layout in "biq"
        return struct.pack(f"<{len(parts)}{self.layout}", *(int(p) if whole else p for p in parts))

    def parts(self, data: bytes) -> list[float]:
        if self.layout == "bfloat16":
            return [struct.unpack("<f", b"\0\0" + h)[0] for (h,) in struct.iter_unpack("2s", data)]
        return [part for (part,) in struct.iter_unpack("<" + self.layout, data)]


H, T = Type("H", 2, "e"), Type("T", 14, "bfloat16")
S, D = Type("S", 0, "f"), Type("D", 1, "d")
C, Z = Type("C", 4, "f", True), Type("Z", 5, "d", True)
I8, C8 = Type("I8", 3, "b"), Type("C8", 7, "b", True)
I32, I64 = Type("I32", 10, "i"), Type("I64", 24, "q")
