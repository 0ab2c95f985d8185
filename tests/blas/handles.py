"""Prints what cuBLAS's handles, streams and copies do. handles.expected is from an H100."""

import ctypes
import struct

import gpu
from gpu import S, blas, cell, cu, made_by, number

handle = gpu.start()


def say(*words: object) -> None:
    print(*words, file=gpu.results)


def floats(*values: float) -> int:
    address = made_by("MemAlloc_v2", 4 * len(values))
    gpu.write(address, S.pack(values))
    cu("CtxSynchronize")
    return address


def fetch(address: int, count: int) -> list[float]:
    cu("CtxSynchronize")
    return S.parts(gpu.read(address, 4 * count))


def settings() -> None:
    for name, values in (
        ("PointerMode_v2", (1, 2, 0)),
        ("AtomicsMode", (1, 2, 0)),
        ("MathMode", (1, 2, 3, 4, 5, 8, 16, 19, 32, 0)),
        ("SmCountTarget", (10, -1, 1000, 0)),
        ("EmulationStrategy", (2, 3, 0)),
    ):
        got = cell(bytes(4))
        say(name, "starts as", blas("Get" + name, handle, got), number(got))
        for value in values:
            status = blas("Set" + name, handle, value)
            blas("Get" + name, handle, got)
            say(name, value, "gives", status, number(got))
        say(name, "without a handle", blas("Set" + name, None, 0), blas("Get" + name, None, got))
    space = made_by("MemAlloc_v2", 1 << 20)
    say("workspace", [blas("SetWorkspace_v2", handle, space + i, 1 << 19) for i in (0, 4, 256)])
    say("destroying nothing", blas("Destroy_v2", None))


def versions() -> None:
    got = cell(bytes(4))
    say("version", blas("GetVersion_v2", handle, got), number(got) // 10000)
    say("version without a handle", blas("GetVersion_v2", None, got))
    say("major", blas("GetProperty", 0, got), number(got), blas("GetProperty", 3, got))
    say("runtime", blas("GetCudartVersion") // 1000)
    gpu.cublas.cublasGetStatusName.restype = ctypes.c_char_p
    for status in (0, 1, 3, 7, 8, 11, 13, 14, 15, 16):
        say(status, gpu.cublas.cublasGetStatusName(status).decode())


def copies() -> None:
    source = S.pack(range(1, 13))
    for suffix, more in (("", ()), ("_64", ()), ("Async", (None,)), ("Async_64", (None,))):
        there, back = floats(*[0] * 12), cell(bytes(48))
        statuses = [blas("SetVector" + suffix, 3, 4, source, 2, there, 3, *more)]
        statuses += [blas("SetMatrix" + suffix, 2, 2, 4, source, 5, there + 28, 3, *more)]
        statuses += [blas("GetVector" + suffix, 2, 4, there, 3, back, 1, *more)]
        statuses += [blas("GetMatrix" + suffix, 3, 2, 4, there + 12, 4, back, 3, *more)]
        say("copies" + suffix, statuses, fetch(there, 12), S.parts(back.raw))
    for n, size, step in ((0, 4, 1), (-1, 4, 1), (2, 0, 1), (2, 4, 0), (2, 4, -1), (0, 4, 0)):
        say("vector", n, size, step, blas("SetVector", n, size, source, step, there, 1))
    for case in (
        (0, 2, 4, 2),
        (-1, 2, 4, 2),
        (2, -1, 4, 2),
        (2, 2, 0, 2),
        (2, 2, 4, 0),
        (2, 2, 4, 1),
    ):
        say("matrix", case, blas("SetMatrix", *case[:3], source, case[3], there, 2))


def streams() -> None:
    """Work waits its turn in the stream, and takes a host scalar's value at the call."""
    stream, got = made_by("StreamCreate", 1), cell()
    say("stream", blas("SetStream_v2", handle, stream), blas("GetStream_v2", handle, got))
    say("is the one set", number(got) == stream)
    x, y, alpha = floats(1, 2, 3), floats(10, 20, 30), cell(S.pack([2]))
    blas("Saxpy_v2", handle, 3, alpha, x, 1, y, 1)  # a GPU cannot load a kernel behind a wait
    cu("CtxSynchronize")
    gate = made_by("MemAllocHost_v2", 4)
    ctypes.memset(gate, 0, 4)
    cu("StreamWaitValue32_v2", stream, gate, 1, 1)
    say("queued", blas("Saxpy_v2", handle, 3, alpha, x, 1, y, 1))
    alpha.raw = S.pack([100])
    say("before its turn", S.parts(gpu.read(y, 12)))
    ctypes.memmove(gate, struct.pack("<I", 1), 4)
    result = cell(bytes(4))
    say("a result waits", blas("Sdot_v2", handle, 3, x, 1, y, 1, result), S.parts(result.raw))

    on_device, graph = floats(3), cell()
    cu("StreamBeginCapture_v2", stream, 0)
    statuses = [blas("Saxpy_v2", handle, 3, alpha, x, 1, y, 1)]
    blas("SetPointerMode_v2", handle, 1)
    statuses += [blas("Sscal_v2", handle, 3, on_device, y, 1)]
    cu("StreamEndCapture", stream, graph)
    say("captured", statuses, fetch(y, 3))
    executable = made_by("GraphInstantiateWithFlags", number(graph), 0)
    cu("GraphDestroy", number(graph))
    alpha.raw = S.pack([0])
    for factor in (2, -1):
        gpu.write(on_device, S.pack([factor]))
        cu("CtxSynchronize")
        cu("GraphLaunch", executable, stream)
        say("launched", fetch(y, 3))
    blas("SetPointerMode_v2", handle, 0)
    blas("SetStream_v2", handle, None)


def in_place() -> None:
    one, two = S.pack([1]), S.pack([2])
    a, b = floats(1, 2, 3, 4), floats(5, 6, 7, 8)
    say("geam", blas("Sgeam", handle, 0, 1, 2, 2, two, a, 2, one, b, 2, a, 2), fetch(a, 4))
    say("geam transposing", blas("Sgeam", handle, 1, 0, 2, 2, two, a, 2, one, b, 2, a, 2))
    say("trmm", blas("Strmm_v2", handle, 0, 0, 0, 0, 2, 2, one, a, 2, b, 2, b, 2), fetch(b, 4))
    say("dgmm", blas("Sdgmm", handle, 0, 2, 2, b, 2, a, 1, b, 2), fetch(b, 4))


def integers() -> None:
    a, c, one = floats(*[0] * 64), floats(*[0] * 64), struct.pack("<i", 1)
    for trans, transb in ((0, 0), (1, 0)):
        statuses = []
        for lda, ldb, shift in ((8, 8, 0), (7, 8, 0), (8, 7, 0), (8, 8, 1)):
            operands = (a + shift, 3, lda, a, 3, ldb, one, c, 10, 5)
            statuses += [blas("GemmEx", handle, trans, transb, 3, 3, 3, one, *operands, 72, -1)]
        say("bytes", trans, transb, statuses)


def old_compute_types() -> None:
    a, c, one = floats(1, 2, 3, 4), floats(0, 0, 0, 0), S.pack([1])
    operands = (one, a, 0, 2, a, 0, 2, one, c, 0, 2)
    say("data type for compute type", blas("GemmEx", handle, 0, 0, 2, 2, 2, *operands, 0, -1))
    say(fetch(c, 4))


def null_pointers() -> None:
    a, one = floats(1, 2, 3, 4), S.pack([1])
    say("no alpha", blas("Sgemm_v2", handle, 0, 0, 1, 1, 1, None, a, 1, a, 1, one, a + 4, 1))


for part in (
    settings,
    versions,
    copies,
    streams,
    in_place,
    integers,
    old_compute_types,
    null_pointers,
):
    part()
say("destroyed", blas("Destroy_v2", handle))
