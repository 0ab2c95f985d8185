"""What each reconvergence scheme issues for the kernels of paths.ptx, worked out on paper."""

import sys
import unittest

from profiling import Json, profile

SCHEMES = (
    "post_dominator_stack",
    "thread_frontiers",
    "branch_interweaving",
    "warp_interweaving",
    "branch_and_warp_interweaving",
)
# The threads, and the cycles under each scheme.
EXPECTED = {
    # The two sides issue together, for as long as the longer takes.
    "if_else": (32, [4 + 4 + 5 + 2, 15, 4 + 5 + 2, 15, 11]),
    # The post-dominator is after the body, so the stack runs that twice. A second path may not
    # start the body while the first can still join it.
    "either": (32, [3 + 6 + 2 + 6 + 1, 3 + 2 + 6 + 1, 12, 12, 12]),
    # Lanes that leave early wait at the exit.
    "uneven_loop": (32, [2 + 4 * 4 + 3] * 5),
    # And those that go round early wait at the head.
    "two_latches": (32, [3 + 3 * 3 + 2 * (1 + 5) + 1] * 5),
    # Shuffling moves warp 1's low half to the high lanes, beside warp 0's.
    "low_half": (64, [2 * 10, 20, 20, 2 * 3 + 6 + 2 * 1, 14]),
    # But its even lanes stay even.
    "even_lanes": (64, [2 * 11] * 5),
    # The halves would fit, but are on either side of a barrier.
    "across_barrier": (64, [2 * (3 + 4 + 1) + 2 * 6] * 5),
    # Only one second instruction issues, whether from the other side or from the other warp.
    "nested": (64, [2 * 15, 30, 2 * (3 + 3 + 4 + 1), 6 + 3 + 4 + 4 + 2, 6 + 3 + 2 * 4 + 2]),
    # Four levels, of which three go deeper.
    "recursion": (32, [3 + 4 * (2 + 1) + 3 * (2 + 1) + 1] * 5),
    "guards": (32, [5] * 5),
}


class Schemes(unittest.TestCase):
    def kernels(self, device: str) -> dict[str, Json]:
        launches = [f"{name}:{threads}" for name, (threads, _) in EXPECTED.items()]
        command = [sys.executable, "launch.py", "paths.ptx", *launches]
        result = profile("--device", device, *command, leaks=True)
        self.assertEqual(result.status, 0, result.text)
        self.assertIn("build with -lineinfo", result.text)
        return result.kernels()

    def check(self, kernels: dict[str, Json]) -> None:
        for name, (_, cycles) in EXPECTED.items():
            with self.subTest(name):
                self.assertEqual([kernels[name]["issued"][scheme] for scheme in SCHEMES], cycles)
        self.assertEqual(kernels["if_else"]["instructions"], 15)
        self.assertEqual(kernels["if_else"]["thread_instructions"], (4 + 2) * 32 + (4 + 5) * 16)
        self.assertEqual(kernels["uneven_loop"]["branches"], 4)
        self.assertEqual(kernels["uneven_loop"]["divergent_branches"], 3)
        self.assertEqual(kernels["across_barrier"]["barriers"], 2)
        self.assertEqual(kernels["guards"]["branches"], 0)

    def test_compiled(self) -> None:
        self.check(self.kernels("cpu"))

    def test_interpreted(self) -> None:
        self.check(self.kernels("ref"))


unittest.main(argv=sys.argv[:1])
