"""Usage: stream_examples_test.py MARGAY [OPTION...]

Checks what examples/stream computes against NumPy.
"""

import hashlib
import random
import subprocess
import sys
import tempfile
import unittest
import wave
from pathlib import Path
from typing import Any

import numpy as np

MARGAY, OPTIONS = sys.argv[1], sys.argv[2:]
EXAMPLES = Path(__file__).resolve().parents[2] / "examples/stream"
NOISE = np.random.default_rng(1).standard_normal(128 * 200).astype("f4")


def stream(name: str, data: bytes, *options: str) -> bytes:
    words = [MARGAY, "stream", str(EXAMPLES / f"{name}.str"), *OPTIONS, *options]
    return subprocess.run(words, input=data, stdout=subprocess.PIPE, check=True).stdout


def fir(signal: Any, weights: Any) -> Any:
    return np.correlate(signal, weights, "valid")


def low_pass(taps: int, cutoff: float) -> Any:
    return 2 * cutoff * np.sinc(2 * cutoff * (np.arange(taps) - (taps - 1) / 2)) * np.hamming(taps)


class Examples(unittest.TestCase):
    def check(self, name: str, given: Any, expected: Any) -> None:
        actual = np.frombuffer(stream(name, given.tobytes()), given.dtype.str.replace("c8", "f4"))
        if np.iscomplexobj(expected):
            actual = actual.view("c8")
        self.assertGreater(actual.size, expected.size - 8)
        np.testing.assert_allclose(actual, expected.ravel()[: actual.size], atol=2e-5)

    def test_fft(self) -> None:
        self.check("fft", NOISE, np.fft.fft(NOISE.view("c8").astype("c16").reshape(-1, 64)))

    def test_dct(self) -> None:
        def along(blocks: Any) -> Any:  # the transform of a block and its mirror image
            spectrum = np.fft.fft(np.concatenate([blocks, blocks[..., ::-1]], -1))[..., :8]
            scale = np.array([32**-0.5] + 7 * [0.25])
            return (spectrum * np.exp(-1j * np.pi * np.arange(8) / 16)).real * scale

        rows = along(NOISE.reshape(-1, 8, 8).astype("f8"))
        self.check("dct", NOISE, along(rows.swapaxes(1, 2)).swapaxes(1, 2))

    def test_bitonic_sort(self) -> None:
        self.check("bitonic_sort", NOISE.view("i4"), np.sort(NOISE.view("i4").reshape(-1, 32)))

    def test_matrix_multiply(self) -> None:
        pairs = NOISE.reshape(-1, 2, 8, 8).astype("f8")
        self.check("matrix_multiply", NOISE, pairs[:, 0] @ pairs[:, 1])

    def test_filter_bank(self) -> None:
        time = np.arange(64) - 31.5
        shape = 0.15 * np.sinc(0.075 * time) * np.sin(np.pi * (np.arange(64) + 0.5) / 64) ** 2
        bands = []
        for band in range(8):
            angle, phase = (band + 0.5) * np.pi * time / 8, (-1) ** band * np.pi / 4
            analysed = fir(NOISE, shape * np.cos(angle + phase))
            spread = 8 * analysed * (np.arange(analysed.size) % 8 == 0)
            bands.append(fir(spread, shape * np.cos(angle - phase)))
        self.check("filter_bank", NOISE, np.sum(bands, 0))

    def test_des(self) -> None:
        plain = np.frombuffer(random.Random(1).randbytes(8192), ">u4").astype("<u4")
        cipher = np.frombuffer(stream("des", plain.tobytes()), "<u4").astype(">u4")
        # Of what `openssl enc -des-ecb -nopad -K 133457799BBCDFF1` makes of those bytes.
        self.assertEqual(
            hashlib.md5(cipher.tobytes()).hexdigest(), "b4635bf74a27d460e1a323012eaecc96"
        )

    def test_fm_receiver(self) -> None:
        tone = np.sin(2 * np.pi * 440 * np.arange(96_000) / 960_000)
        station = np.exp(2j * np.pi * 37_500 / 960_000 * np.cumsum(tone)).astype("c8")
        channel = fir(station, low_pass(64, 100 / 960))[::4]
        turns = np.angle(channel[1:] * channel[:-1].conj()) * 240 / (2 * np.pi * 75)
        decay = np.exp(-1 / 3.6)
        sound = fir(fir(turns, low_pass(80, 15 / 240))[::5], (1 - decay) * decay ** np.r_[23:-1:-1])
        self.check("fm_receiver", station, sound)

        with tempfile.TemporaryDirectory() as folder:
            with wave.open(f"{folder}/station.wav", "wb") as given:
                given.setparams((2, 2, 960_000, 0, "NONE", ""))
                given.writeframes((station.view("f4") * 30_000).astype("i2").tobytes())
            piped = Path(folder, "station.wav").read_bytes()
            stream("fm_receiver", piped, "--output", f"{folder}/sound.wav")
            with wave.open(f"{folder}/sound.wav") as made:
                self.assertEqual(made.getparams()[:3], (1, 2, 48_000))
                heard = np.frombuffer(made.readframes(10**6), "i2") / 32768
        np.testing.assert_allclose(heard, sound[: heard.size], atol=1e-3)
        pitch = np.argmax(abs(np.fft.rfft(heard, 48_000)))
        self.assertAlmostEqual(float(pitch), 440, delta=1)


unittest.main(argv=sys.argv[:1])
