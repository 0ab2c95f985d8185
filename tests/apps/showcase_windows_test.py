"""The windows, on an X server of the test's own, with real mouse and key events and screenshots."""

import os
import struct
import subprocess
import time
import unittest
from collections.abc import Callable
from decimal import Decimal

from showcase_support import BIN, Picture, ShowcaseTest, read_png

WIDTH, HEIGHT = 160, 128
PATIENCE = 60


class Windows(ShowcaseTest):
    def start(self, *words: str, keep: tuple[int, ...] = ()) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            words,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
            pass_fds=keep,
        )
        self.enterContext(process)
        self.addCleanup(process.terminate)
        return process

    def open(self, name: str, *options: str) -> None:
        told, tell = os.pipe()
        flags = f"-displayfd {tell} -screen 0 320x240x24 -fbdir . -nolisten tcp -nocursor -noreset"
        self.start("Xvfb", *flags.split(), "-extension", "GLX", keep=(tell,))
        os.close(tell)
        with open(told) as display:
            self.environment["DISPLAY"] = f":{int(display.readline())}"
        self.program = self.start(
            str(BIN / f"margay-{name}"), "--size", f"{WIDTH}x{HEIGHT}", *options
        )
        self.addCleanup(self.program.kill)
        self.window = self.do(
            f"xdotool search --sync --onlyvisible --name {name}..."
        ).stdout.strip()
        self.act("windowmove --sync @ 0 0 windowfocus --sync @ mousemove 5 5")

    def act(self, commands: str) -> str:
        return self.do("xdotool " + commands.replace("@", self.window)).stdout

    def title(self) -> str:
        return self.act("getwindowname @").strip()

    def screenshot(self, width: int = WIDTH, height: int = HEIGHT) -> Picture:
        dump = (self.folder / "Xvfb_screen0").read_bytes()
        fields = struct.unpack_from(">20I", dump)
        start, row = fields[0] + 12 * fields[19], fields[12]
        pixels = b"".join(dump[start + y * row :][: 4 * width] for y in range(height))
        rgb = bytearray(3 * width * height)
        rgb[0::3], rgb[1::3], rgb[2::3] = pixels[2::4], pixels[1::4], pixels[0::4]
        return Picture(width, height, bytes(rgb))

    def until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertIsNone(self.program.poll())
            self.assertLess(time.monotonic(), deadline, self.title())
            time.sleep(0.02)

    def until_titled(self, *parts: str) -> None:
        self.until(lambda: all(part in self.title() for part in parts))

    def until_shown(self, wanted: Picture) -> None:
        self.until(
            lambda: self.screenshot(wanted.width, wanted.height).share_equal_to(wanted) > 0.99
        )

    def until_at(self, view: str, options: str = "") -> None:
        """Waits for that view in the title, and on the screen for what --png makes of it."""
        numbers = [Decimal(number) for number in view.split(",")]
        self.until(lambda: [Decimal(n) for n in self.title().split()[-1].split(",")] == numbers)
        line = f"margay-mandelbrot --size {WIDTH}x{HEIGHT} --palette smooth --view {view} {options}"
        self.until_shown(self.picture_from(line))

    def quit(self) -> str:
        self.act("key q")
        said = self.program.communicate(timeout=PATIENCE)[0]
        self.assertEqual(self.program.returncode, 0)
        return said

    def test_exploring(self) -> None:
        self.open("mandelbrot", "--view", "-0.5,0,3.2", "--palette", "smooth")  # 0.02 a pixel
        self.until_at("-0.5,0,3.2")
        self.act("mousemove 40 32 mousedown 1 mousemove 80 40")
        self.until(lambda: self.screenshot().at(60, 64) == b"\xff\xff\xff")  # as high as is due
        self.act("mouseup 1")
        self.until_at("-0.9,0.32,0.8")
        self.act("mousemove 120 64 click 4")
        self.until_at("-0.8,0.32,0.4")
        self.act("mousedown 3 mousemove 100 70 mousemove 80 84 mouseup 3 key Left")
        self.until_at("-0.75,0.37,0.4")
        self.act("key BackSpace BackSpace BackSpace")
        self.until_at("-0.9,0.32,0.8")
        for key, name in (
            ("1", "sequential, divided"),
            ("2", "openmp, divided"),
            ("3 m", "cuda, textbook"),
        ):
            self.act(f"key {key}")
            self.until_titled(name, " ms")
        self.act("key 2 m minus p windowsize @ 200 100")
        self.until_at("-0.9,0.32,0.8", "--size 200x100 --iterations 1500 --palette classic")
        self.act("key s")
        self.until((self.folder / "mandelbrot-1.png").exists)
        self.until_shown(read_png(self.folder / "mandelbrot-1.png"))
        self.assertEqual(self.quit(), "--view -0.9000000,0.3200000,0.8\nsaved mandelbrot-1.png\n")

    def test_a_slow_picture_comes_coarsely_and_blocks_nothing(self) -> None:
        # In full, this picture would take minutes.
        slow = ("--backend", "sequential", "--method", "textbook", "--iterations", "4000000")
        self.open("mandelbrot", *slow, "--view", "0.6,0,0.8", "--palette", "smooth")
        self.until(lambda: self.screenshot().at(WIDTH - 1, 0) != bytes(3))
        corner = self.screenshot()
        self.assertEqual(corner.at(WIDTH - 1, 0), corner.at(WIDTH - 1, 2))
        self.assertIn("working", self.title())
        self.act("key 0 2 m m m m")
        self.until_at("0.6,0,0.8")
        self.quit()

    def test_watching_the_flock(self) -> None:
        self.open("flock", "--boids", "400", "--side", "40")
        self.until(lambda: len(set(self.screenshot().pixels())) > 200)
        flying = self.screenshot()
        self.until(lambda: self.screenshot() != flying)
        self.act("key space")
        self.until_titled("paused")
        self.act("key s")
        self.until((self.folder / "flock-1.png").exists)
        still = read_png(self.folder / "flock-1.png")
        self.until_shown(still)
        for away, back in (
            ("mousedown 1 mousemove 65 25", "mousemove 5 5 mouseup 1"),
            ("click 4", "click 5"),
        ):
            self.act(away)
            self.until(lambda: self.screenshot().share_equal_to(still) < 0.95)
            self.act(back)
            self.until_shown(still)
        self.act("key 3 Down Right")
        self.until_titled("coherent", "separation 0.125")
        self.act("key Down Down Down Down Down Down Down Left space windowsize @ 200 150")
        self.until_titled("200 boids")
        self.until(lambda: self.screenshot(200, 150).at(199, 149) == b"\x0a\x0d\x18")
        self.assertEqual(self.quit(), "saved flock-1.png\n")


if __name__ == "__main__":
    unittest.main()
