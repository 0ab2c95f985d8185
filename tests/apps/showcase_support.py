"""What the tests of the showcase programs share: a folder to run them in, and pictures."""

import os
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.argv.pop(1))


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    rgb: bytes

    def at(self, x: int, y: int) -> bytes:
        start = 3 * (y * self.width + x)
        return self.rgb[start : start + 3]

    def pixels(self) -> list[bytes]:
        return [self.rgb[i : i + 3] for i in range(0, len(self.rgb), 3)]

    def share_equal_to(self, other: "Picture") -> float:
        pairs = list(zip(self.pixels(), other.pixels(), strict=True))
        return sum(a == b for a, b in pairs) / len(pairs)


def grey_png(width: int, height: int, greys: bytes) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + greys[y * width : (y + 1) * width] for y in range(height))
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, (header, b"IDAT" + zlib.compress(rows), b"IEND"))
    )


def predicted(kind: int, left: int, up: int, corner: int) -> int:
    if kind == 4:
        return min((left, up, corner), key=lambda value: abs(left + up - corner - value))
    return (0, left, up, (left + up) // 2)[kind]


def read_png(path: Path) -> Picture:
    """Reads 8-bit RGB, which is what the programs write."""
    data, place, packed = path.read_bytes(), 8, b""
    width, height = struct.unpack_from(">II", data, 16)
    while place < len(data):
        length, kind = struct.unpack_from(">I4s", data, place)
        packed += data[place + 8 : place + 8 + length] if kind == b"IDAT" else b""
        place += length + 12
    rows, size = zlib.decompress(packed), 3 * width + 1
    rgb, above = b"", bytearray(size + 2)
    for start in range(0, height * size, size):
        row = bytearray(3) + rows[start + 1 : start + size]
        for i in range(3, size + 2):
            row[i] = (row[i] + predicted(rows[start], row[i - 3], above[i], above[i - 3])) % 256
        rgb, above = rgb + row[3:], row
    return Picture(width, height, rgb)


class ShowcaseTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
        self.environment = {k: v for k, v in os.environ.items() if k not in hidden}

    def do(self, line: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        words = [str(BIN / word) if word.startswith("margay") else word for word in line.split()]
        result = subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.assertEqual(result.returncode, status, f"{line}: {result.stderr}")
        return result

    def picture_from(self, line: str) -> Picture:
        self.do(f"{line} --png made.png")
        return read_png(self.folder / "made.png")
