// A picture of mirrored spheres, with shadows and up to four bounces: divergent float code.
#include "harness.h"

struct Problem {
  int width, height, count;
  float *spheres, *pixels; // a sphere is x, y, z and radius; a pixel is a brightness
};

static uint32_t make_sphere_field(size_t index) {
  static const float ranges[4][2] = {{-6, 6}, {-4, 4}, {6, 14}, {0.4F, 1.3F}};
  union {
    float number;
    uint32_t bits;
  } field = {bench_uniform(ranges[index % 4][0], ranges[index % 4][1])};
  return field.bits;
}

const Problem *problem_make(void) {
  static Problem p;
  p.width = 1024;
  p.height = 768;
  p.count = 48;
  p.spheres = (float *)bench_words(4 * p.count, make_sphere_field);
  p.pixels = (float *)bench_zeros(p.width * p.height);
  bench_result(p.pixels, p.width * p.height, 1e-2, 0.005);
  // In this scene a pixel takes 2.6 rays on average, and testing a sphere takes 17 operations.
  bench_work(4.0 * p.width * p.height, 2.6 * 17 * p.count * p.width * p.height);
  return &p;
}
