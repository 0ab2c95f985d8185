"""Keeps the models near what ncu counted on an H100, for some small kernels of the fitting set."""

import csv
import sys
import unittest

from profiling import HERE, PROGRAM, profile

# One case for each kernel, by the start of the kernel's name.
CASES = {
    "cross": "cross_1024_32_8",
    "transpose": "transpose_1024_16_16",
    "void tree_sum": "interleaved_sum_256_256_1",
    "search": "search_128_256_1",
    "march": "march_256_32_4",
    "triangle": "triangle_256_64_1",
    "void tiled_product": "tiled_product_128_16_16",
    "distances": "distances_128_32_8",
    "void matrix_vector": "by_columns_in_memory_512_64_1",
    "void pattern": "pattern_16_2_32_1_0_1",
    "sweep": "l1_lines_1024_4096",
    "void async_copy": "async_4",
    "void atomics": "float_atomics_256",
    "void repeat": "rate_dfma",
}


class Hardware(unittest.TestCase):
    def test_counters_and_times(self) -> None:
        with (HERE.parents[1] / "bench/model/h100/fitting.tsv").open() as file:
            rows = {row["case"]: row for row in csv.DictReader(file, delimiter="\t")}
        kernels = profile(PROGRAM, *CASES.values()).kernels()
        for start, case in CASES.items():
            (kernel,) = (k for name, k in kernels.items() if name.startswith(start))
            real = {key: int(value) for key, value in rows[case].items() if key != "case"}
            seconds = real["nanoseconds"] * 1e-9
            with self.subTest(case):
                self.assertEqual(kernel["global_load_sectors"], real["load_sectors"])
                for level, reads in ("l1", real["load_sectors"]), ("l2", real["l2_reads"]):
                    rate, slack = (
                        real[f"{level}_hits"] / max(reads, 1),
                        0.03 if level == "l1" else 0.2,
                    )
                    self.assertAlmostEqual(kernel[f"{level}_load_hit_rate"], rate, delta=slack)
                self.assertAlmostEqual(kernel["predicted_seconds"] / seconds, 1, delta=0.25)
                guess = kernel["first_launch"]["guess"]["gpu_seconds"]
                # Before the launch nothing shows how many atomics will meet.
                self.assertTrue(1 / 3 < guess / seconds < 3 or "atomics" in case)


unittest.main(argv=sys.argv[:1])
