"""The showcase programs without a window, as a user starts them."""

import math
import random
import shutil
import unittest
from pathlib import Path
from xml.etree import ElementTree

from showcase_support import BIN, ShowcaseTest, grey_png

WIDTH, HEIGHT = 200, 150
# As angle and distance. quarters.jpg shows the same, in colours.
LINES = ((30.0, 120.0), (112.5, 25.0))


def quarters() -> bytes:
    """A dim and noisy picture, whose greys change at each line."""
    noise = random.Random(1)

    def grey(x: int, y: int) -> int:
        sides = (
            x * math.cos(math.radians(a)) + y * math.sin(math.radians(a)) > d for a, d in LINES
        )
        return 90 + 20 * sum(sides) + noise.randrange(5)

    return grey_png(WIDTH, HEIGHT, bytes(grey(x, y) for y in range(HEIGHT) for x in range(WIDTH)))


class Commands(ShowcaseTest):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "in.png").write_bytes(quarters())
        shutil.copy(Path(__file__).with_name("quarters.jpg"), self.folder / "in.jpg")

    def test_mandelbrot_has_the_classic_colours(self) -> None:
        for backend in ("sequential", "openmp", "cuda"):
            line = "margay-mandelbrot --size 40x30 --view -0.5,0.5,2 --iterations 40"
            picture = self.picture_from(f"{line} --backend {backend}")
            for x, y in ((0, 0), (12, 14), (20, 25), (24, 8), (33, 9), (39, 29)):
                c, z, count = complex(-0.5 + (x - 19.5) / 20, 0.5 - (y - 14.5) / 20), 0j, 0
                while count < 40 and abs(z) < 2:
                    z, count = z * z + c, count + 1
                t = count / 40
                parts = (9 * (1 - t) * t**3, 15 * (1 - t) ** 2 * t**2, 8.5 * (1 - t) ** 3 * t)
                self.assertEqual(picture.at(x, y), bytes(int(255 * part) for part in parts))

    def test_the_limit_follows_the_depth(self) -> None:
        for width, limit in (("3.5", 3000), ("0.005", 3000), ("3e-50", 50000)):
            said = self.do(f"margay-mandelbrot --size 8x8 --view 0,1,{width} --png a.png").stderr
            self.assertIn(f" {limit} iterations", said)

    def test_the_flock_moves_alike_by_any_method(self) -> None:
        line = "margay-flock --boids 500 --side 40 --size 120x100 --steps"
        start, later = self.picture_from(f"{line} 0"), self.picture_from(f"{line} 20")
        self.assertLess(start.share_equal_to(later), 0.9)
        self.assertGreater(
            self.picture_from(f"{line} 20 --method naive").share_equal_to(later), 0.995
        )

    def test_the_sweep_plots_what_it_prints(self) -> None:
        table = self.do("margay-flock --sweep a.svg --boids 300 --steps 1 --size 64x64").stdout
        rows = [row.split("\t") for row in table.splitlines()[1:]]
        self.assertEqual([row[1] for row in rows if row[0] == "cell width"], ["0.5", "1", "2"] * 2)
        self.assertEqual(
            {(row[0], row[2]) for row in rows if row[1] in ("300", "1024")},
            {(axis, drawn) for axis in ("boids", "block") for drawn in ("yes", "no")},
        )
        dots = ElementTree.parse(self.folder / "a.svg").findall(".//{*}circle")
        self.assertEqual(len(dots), sum(cell != "-" for row in rows for cell in row[3:]))

    def test_lines_are_found_and_drawn(self) -> None:
        for name in ("in.png", "in.jpg"):
            table = self.do(f"margay-lines {name} --lines 2").stdout
            found = sorted([float(n) for n in row.split()[1:]] for row in table.splitlines()[1:])
            for (angle, distance), wanted in zip(found, LINES, strict=True):
                self.assertAlmostEqual(angle, wanted[0], delta=0.5)
                self.assertAlmostEqual(distance, wanted[1], delta=1.5)
        self.assertEqual(self.do("margay-lines in.jpg --lines 2 --hough constant").stdout, table)
        picture = self.picture_from("margay-lines in.png --lines 2")
        self.assertEqual(picture.at(127, 20), b"\xff\x2a\x55")
        self.assertEqual(len(set(picture.at(10, 10))), 1)

    def test_the_stages_are_those_of_the_sequential_c(self) -> None:
        lines = [f"margay-lines in.jpg --show {stage}" for stage in ("grey", "edges")]
        parallel = [self.picture_from(line) for line in lines]
        self.environment["MARGAY_PARALLEL"] = "never"
        self.assertEqual([self.picture_from(line) for line in lines], parallel)

    def test_a_blank_pixel_has_no_lines(self) -> None:
        (self.folder / "dot.png").write_bytes(grey_png(1, 1, b"\x80"))
        self.assertEqual(self.do("margay-lines dot.png --png a.png").stdout.count("\n"), 1)

    def test_margay_check_finds_nothing(self) -> None:
        flock = "margay-flock --boids 200 --side 20 --steps 2 --size 50x40"
        for line in (
            "--devices 2 margay-mandelbrot --size 70x150 --iterations 99 --method divided",
            "margay-mandelbrot --size 20x20 --iterations 99 --method textbook",
            "margay-mandelbrot --size 20x20 --view 0,1,1e-20",
            *(
                f"{flock} --method {name}"
                for name in ("naive", "scattered", "coherent", "trimmed", "rows")
            ),
            f"{flock} --alignment-distance 4",
            "margay-lines small.png",
            "margay-lines small.png --hough constant",
        ):
            (self.folder / "small.png").write_bytes(
                grey_png(20, 14, (b"\0" * 9 + b"\x99" * 11) * 14)
            )
            self.assertNotIn(
                "running on the CPU", self.do(f"margay check {line} --png a.png").stderr
            )

    def test_an_installed_and_stripped_tree_works(self) -> None:
        self.do(f"cmake --install {BIN.parent} --strip --prefix tree")
        for line in ("mandelbrot --size 9x9", "flock --steps 1 --size 9x9", "lines in.png"):
            self.assertNotIn("CPU", self.do(f"./tree/bin/margay-{line} --png a.png").stderr)

    def test_mistakes_are_named_and_leave_no_file(self) -> None:
        for name in ("png", "jpg"):
            (self.folder / f"cut.{name}").write_bytes(
                (self.folder / f"in.{name}").read_bytes()[:900]
            )
        (self.folder / "wide.png").write_bytes(grey_png(9000, 1, bytes(9000)))
        (self.folder / "text").write_text("hello")
        before = set(self.folder.iterdir())
        for line, status, said in (
            ("mandelbrot --view 1,2", 2, "--view takes X,Y,WIDTH"),
            ("mandelbrot --view nan,0,1", 2, "--view takes"),
            ("mandelbrot --view 0,0,1e-300", 2, "from 1e-280"),
            ("mandelbrot --size 9000x1", 2, "from 1 to 8192"),
            ("mandelbrot --backend gl", 2, "sequential, openmp or cuda, not 'gl'"),
            ("mandelbrot --png", 2, "--png needs a value"),
            ("mandelbrot --png no/a.png", 1, "cannot write no/a.png"),
            ("mandelbrot --size 9x9 --png .", 1, "cannot write ."),
            ("mandelbrot", 1, "cannot open a window"),
            ("flock --boids 2.5", 2, "a whole number from 1 to 16777216"),
            ("flock --cell-width=nan", 2, "--cell-width takes a number"),
            ("flock --fly", 2, "unknown option '--fly'"),
            ("flock --png a --sweep b", 2, "not both"),
            ("lines", 2, "usage: margay-lines PICTURE"),
            ("lines none.png --png a.png", 1, "cannot read none.png"),
            ("lines text --png a.png", 1, "neither a PNG nor a JPEG"),
            ("lines cut.png --png a.png", 1, "cut.png: damaged PNG"),
            ("lines cut.jpg --png a.png", 1, "cut.jpg: cannot read this JPEG"),
            ("lines wide.png --png a.png", 1, "a side may have 8192"),
        ):
            self.assertIn(said, self.do(f"margay-{line}", status).stderr)
        self.assertEqual(set(self.folder.iterdir()), before)


if __name__ == "__main__":
    unittest.main()
