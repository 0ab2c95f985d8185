#include "palette.h"

#include <math.h>
#include <stddef.h>

const char *const palette_names[] = {"classic", "smooth", NULL};

static uint32_t colour_of(double red, double green, double blue) {
  return (uint32_t)(255 * red) << 16 | (uint32_t)(255 * green) << 8 | (uint32_t)(255 * blue);
}

// Each iteration about doubles log |z|, so the logarithm of that is a fraction of an iteration.
static float smooth_count(escape e) {
  int shade = e & ((1 << SHADE_BITS) - 1);
  float count = e >> SHADE_BITS;
  return shade ? fmaxf(0, count + SHADE_STEPS + 2 - log2f(shade / 16.0f)) : count;
}

// A closed curve through these, which is gone round ever more slowly as the count grows.
static uint32_t smooth_colour(float count) {
  static const float stops[][3] = {{0.02f, 0.03f, 0.16f}, {0.05f, 0.33f, 0.58f},
                                   {0.55f, 0.86f, 0.88f}, {1, 0.97f, 0.86f},
                                   {0.98f, 0.64f, 0.16f}, {0.55f, 0.11f, 0.20f}};
  enum { STOPS = sizeof stops / sizeof *stops };
  float place = 0.6f * (sqrtf(count + 4) - 2), part = place - (int)place;
  const float *from = stops[(int)place % STOPS], *to = stops[((int)place + 1) % STOPS];
  return colour_of(from[0] + part * (to[0] - from[0]), from[1] + part * (to[1] - from[1]),
                   from[2] + part * (to[2] - from[2]));
}

uint32_t palette_colour(palette p, escape e, int limit) {
  int count = e >> SHADE_BITS;
  if (count >= limit) return 0;
  if (p == PALETTE_SMOOTH) return smooth_colour(smooth_count(e));
  double t = (double)count / limit, u = 1 - t;
  return colour_of(9 * u * t * t * t, 15 * u * u * t * t, 8.5 * u * u * u * t);
}
