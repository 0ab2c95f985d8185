// What a back end is asked to compute, and what it gives back for each pixel.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Each method has the optimisations of those before it.
typedef enum method {
  METHOD_TEXTBOOK, // cabs(z) < 2
  METHOD_SQUARED,  // no square root
  METHOD_SHAPES,   // the cardioid and the main bulb are known to be inside
  METHOD_STRIDES,  // several iterations between tests; with OpenMP, in SIMD lanes
  METHOD_CYCLES,   // an orbit that repeats is inside
  METHOD_DIVIDED,  // a square whose border is inside is inside
  METHOD_COUNT
} method;

typedef struct point {
  double x, y;
} point;

// The pixel (x, y) stands for left + x * step + (top - y * step) i.
typedef struct job {
  int width, height, limit;
  method method;
  double left, top, step;
  // In a deep view, points are relative to the one whose orbit this is. It runs from 0 until it has
  // escaped or reached the limit. Different orbits have different serial numbers.
  const point *orbit;
  int orbit_length, orbit_serial;
  const int *is_cancelled; // may be set by another thread, and may be NULL
} job;

static inline bool job_is_cancelled(const job *j) {
  return j->is_cancelled && __atomic_load_n(j->is_cancelled, __ATOMIC_RELAXED);
}

// An escape is the count of iterations, and under it SHADE_BITS for smooth colours: the logarithm
// of |z|² after SHADE_STEPS more, in sixteenths. Those bits are 0 inside, and from the textbook
// method.
typedef uint32_t escape;
enum { SHADE_BITS = 10, SHADE_STEPS = 3, MOST_ITERATIONS = 4000000 };
#define ESCAPE_UNKNOWN UINT32_MAX
