"""The counts and models of `margay profile`, on kernels whose answers are plain from their text."""

import sys
import tempfile
import unittest

from profiling import PROGRAM, Json, line_of, profile

CASES = "strides flip vote look_up mixed_spaces copy_ahead share hand_over stream arithmetic lone"
KERNELS = profile(PROGRAM, *CASES.split()).kernels()


def line(kernel: str, mark: str) -> Json:
    found: list[Json] = [row for row in KERNELS[kernel]["lines"] if row["line"] == line_of(mark)]
    return found[0]


def advice(kernel: str) -> list[tuple[str, int | None]]:
    return [(item["kind"], item.get("line")) for item in KERNELS[kernel]["advice"]]


class Counts(unittest.TestCase):
    def test_sectors_for_each_request(self) -> None:
        warps = 192 * 8
        for mark, sectors, least in (
            ("in a row", 4, 4),
            ("one off", 5, 4),
            ("far apart", 32, 4),
            ("all the same", 1, 1),
        ):
            row = line("strides", mark)
            self.assertEqual(row["global_load_requests"], warps)
            self.assertEqual(row["global_load_sectors"], sectors * warps)
            self.assertEqual(row["global_load_least_sectors"], least * warps)
        self.assertEqual(line("strides", "every other")["global_store_sectors"], 8 * warps)
        self.assertEqual(KERNELS["strides"]["global_load_sectors"], 42 * warps)
        self.assertEqual(advice("strides")[0], ("coalescing", line_of("far apart")))

    def test_lines_add_up_to_their_kernel(self) -> None:
        for kernel in KERNELS.values():
            for key in "instructions", "thread_instructions", "shared_passes":
                self.assertEqual(sum(row.get(key, 0) for row in kernel["lines"]), kernel[key])
            self.assertEqual(sum(kernel["mix"].values()), kernel["instructions"])
            seconds = sum(row["predicted_seconds"] for row in kernel["lines"])
            self.assertAlmostEqual(seconds / kernel["predicted_seconds"], 1, delta=0.02)

    def test_bank_conflicts_and_padding(self) -> None:
        warps = 264 * 32
        self.assertEqual(line("void flip<32>", "by rows")["shared_passes"], warps)
        self.assertEqual(line("void flip<32>", "by columns")["shared_passes"], 32 * warps)
        self.assertEqual(line("void flip<33>", "by columns")["shared_passes"], warps)
        self.assertEqual(line("void flip<33>", "wait")["barriers"], warps)
        self.assertEqual(advice("void flip<32>"), [("bank-conflict", line_of("by columns"))])
        self.assertEqual(advice("void flip<33>"), [])

    def test_only_the_diagonal_reads_what_it_wrote(self) -> None:
        row = line("void flip<33>", "by columns")
        self.assertEqual(row["shared_reads"], 264 * 1024)
        self.assertEqual(row["shared_reads_from_other_threads"], 264 * (1024 - 32))

    def test_atomic_contention(self) -> None:
        row = line("vote", "four bins")
        counts = [row[f"atomic_{key}"] for key in ("requests", "updates", "rounds")]
        self.assertEqual(counts, [512, 512 * 32, 512 * 8])
        self.assertEqual(KERNELS["vote"]["limit"], "atomics")
        self.assertEqual(advice("vote")[0], ("atomics", line_of("four bins")))

    def test_constants_are_read_one_by_one(self) -> None:
        self.assertEqual(line("look_up", "eight constants")["constant_passes"], 4 * 8)

    def test_a_generic_access_counts_where_each_lane_goes(self) -> None:
        row = line("mixed_spaces", "either space")
        self.assertEqual((row["global_load_sectors"], row["shared_reads"]), (2, 16))

    def test_an_asynchronous_copy_is_a_load(self) -> None:
        self.assertEqual(KERNELS["copy_ahead"]["global_load_sectors"], 16)

    def test_data_that_blocks_share(self) -> None:
        kernel = KERNELS["share"]
        self.assertEqual(kernel["sectors_touched"], 128 + 16 * 128)
        self.assertEqual(kernel["sectors_shared_by_blocks"], 128)
        self.assertEqual(kernel["memory_read_bytes"], 4096)
        self.assertEqual(kernel["l1_load_hit_rate"], 0)
        self.assertEqual(kernel["l2_load_hit_rate"], 14 / 16)  # a miss in each half of the L2

    def test_parallelism_and_occupancy(self) -> None:
        kernel = KERNELS["share"]
        self.assertEqual((kernel["block_parallelism"], kernel["thread_parallelism"]), (16, 16384))
        self.assertEqual(kernel["occupancy"], 1)
        self.assertAlmostEqual(kernel["filled_occupancy"], 16 / (2 * 132), places=5)

    def test_one_slow_block_sets_the_time(self) -> None:
        least = 100000 * 4 / 1.98e9  # each multiply-add waits four cycles for the last
        self.assertTrue(least < KERNELS["lone"]["predicted_seconds"] < 3 * least)
        self.assertEqual(advice("lone"), [("imbalance", None)])

    def test_a_wait_counts_once(self) -> None:
        self.assertEqual(KERNELS["hand_over"]["global_load_requests"], 1)

    def test_a_stream_is_limited_by_memory_and_needs_less_core_clock(self) -> None:
        kernel = KERNELS["stream"]
        self.assertEqual(kernel["limit"], "memory")
        self.assertAlmostEqual(kernel["memory_read_bytes"] / 2**26, 1, delta=0.02)
        self.assertAlmostEqual(kernel["predicted_seconds"] / (2**27 / 2993e9), 1, delta=0.2)
        self.assertLess(kernel["power"]["core_mhz"], 1980)
        self.assertEqual(kernel["power"]["memory_mhz"], 2619)

    def test_arithmetic_is_limited_by_issue_and_needs_less_memory_clock(self) -> None:
        kernel = KERNELS["arithmetic"]
        self.assertIn(kernel["limit"], ("issue", "float"))
        self.assertAlmostEqual(kernel["flops"] / (528 * 256 * 2048), 1, delta=0.01)
        self.assertGreater(kernel["power"]["core_mhz"], 1900)
        self.assertEqual(kernel["power"]["memory_mhz"], 1593)

    def test_one_line_too_many_for_the_l1(self) -> None:
        with tempfile.NamedTemporaryFile("w") as gpu:
            print(
                "l1_kib = 33  # shared memory takes 32, which leaves 8 lines", file=gpu, flush=True
            )
            fits, spills = (
                profile("--gpu", gpu.name, PROGRAM, "cycle", lines).kernels()["cycle"]
                for lines in ("8", "9")
            )
        self.assertEqual(fits["l1_load_hit_rate"], 0.9)
        self.assertEqual(fits["l1"]["reuse_distances"], [{"below_lines": 8, "sectors": 72}])
        self.assertEqual(spills["l1_load_hit_rate"], 0)
        self.assertEqual(spills["l1"]["sectors"]["cold"], 9)
        self.assertEqual(spills["l1"]["sectors"]["capacity"], 81)
        self.assertEqual(spills["l1"]["sweep"][0], {"bytes": 8192, "hit_rate": 0.9})
        self.assertEqual(spills["l2_load_hit_rate"], 0.9)
        self.assertGreater(spills["predicted_seconds"], 2 * fits["predicted_seconds"])


unittest.main(argv=sys.argv[:1])
