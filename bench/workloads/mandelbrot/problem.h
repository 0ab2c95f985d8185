// Escape times over the whole Mandelbrot set: a loop whose length differs from pixel to pixel.
#include "harness.h"

struct Problem {
  int width, height, limit;
  uint32_t *counts;
};

const Problem *problem_make(void) {
  static Problem p;
  p.width = 1600;
  p.height = 1200 * bench_scale();
  p.limit = 256;
  p.counts = (uint32_t *)bench_zeros(p.width * p.height);
  bench_result(p.counts, p.width * p.height, 0, 0.01);
  // In this view a pixel takes 55 steps on average, of 8 operations each.
  bench_work(4.0 * p.width * p.height, 55.0 * 8 * p.width * p.height);
  return &p;
}
