// The iteration of one point, shared by the C and the CUDA back ends.
#pragma once

#include <math.h>
#include <string.h>

#include "job.h"

#ifdef __CUDACC__
#define EVERYWHERE static __device__ __forceinline__
#else
#define EVERYWHERE static inline __attribute__((always_inline))
#endif

enum { STRIDE = 16 };

EVERYWHERE point point_of(const job *j, int x, int y) {
  point c = {j->left + x * j->step, j->top - y * j->step};
  return c;
}

EVERYWHERE escape inside(const job *j) {
  return (escape)j->limit << SHADE_BITS;
}

// Three fused multiply-adds and an addition.
EVERYWHERE point next(point z, point c) {
  point result = {z.x * z.x + (c.x - z.y * z.y), (z.x + z.x) * z.y + c.y};
  return result;
}

// False also once a stride has overflowed.
EVERYWHERE bool is_bounded(point z) {
  return z.x * z.x + z.y * z.y < 4;
}

EVERYWHERE bool is_in_cardioid_or_bulb(point c) {
  double x = c.x - 0.25, y2 = c.y * c.y, q = x * x + y2;
  return q * (q + x) < 0.25 * y2 || (c.x + 1) * (c.x + 1) + y2 < 0.0625;
}

// How near an orbit must come to its own past to count as a cycle.
EVERYWHERE double cycle_tolerance(const job *j) {
  return j->method < METHOD_CYCLES ? 0 : j->step < 1e-4 ? j->step * 1e-3 : 1e-7;
}

// The top bits of a float are nearly its logarithm.
EVERYWHERE escape escape_of(const job *j, int count, point z, point c) {
  if (count == j->limit) return inside(j);
  for (int i = 0; i < SHADE_STEPS; i++) z = next(z, c);
  float size = (float)(z.x * z.x + z.y * z.y);
  int bits;
  memcpy(&bits, &size, sizeof bits);
  int shade = (bits >> 19) - (127 << 4), most = (1 << SHADE_BITS) - 1;
  return (escape)count << SHADE_BITS | (shade < 16 ? 16 : shade > most ? most : shade);
}

// Goes on from z, which `count` iterations have reached, with a test after each.
EVERYWHERE escape step_to_the_end(const job *j, point c, point z, int count) {
  for (; count < j->limit && is_bounded(z); count++) z = next(z, c);
  return escape_of(j, count, z, c);
}

// What has escaped never returns, so only a stride that ends outside needs a closer look. Cycles
// are found as Brent does: by comparing with the point after 1, 2, 4, 8... strides.
EVERYWHERE escape stride_to_the_end(const job *j, point c) {
  point z = {0, 0}, past = z;
  double tolerance = cycle_tolerance(j);
  int count = 0;
  while (count + STRIDE <= j->limit) {
    point later = z;
    for (int i = 0; i < STRIDE; i++) later = next(later, c);
    if (!is_bounded(later)) break;
    z = later, count += STRIDE;
    if (j->method < METHOD_CYCLES) continue;
    if (fabs(z.x - past.x) + fabs(z.y - past.y) < tolerance) return inside(j);
    if (!(count & (count - 1))) past = z;
  }
  return step_to_the_end(j, c, z, count);
}

// Perturbation. With z = Z + d, where Z is on the reference orbit, d' = (Z + z) d + c, which
// doubles can hold however small c is. When z is nearer to 0 than to Z, d would lose its digits;
// then, and at the end of the orbit, the point starts along it anew (Zhuoran's rebasing).
EVERYWHERE point perturbed_next(point d, point c, point reference, int last, int *place) {
  point z = {reference.x + d.x, reference.y + d.y};
  bool restarts = (fabs(z.x) + fabs(z.y) < fabs(d.x) + fabs(d.y)) | (*place == last);
  point sum = {(restarts ? 0 : reference.x) + z.x, (restarts ? 0 : reference.y) + z.y};
  point own = {restarts ? z.x : d.x, restarts ? z.y : d.y};
  *place = restarts ? 1 : *place + 1;
  point result = {sum.x * own.x + (c.x - sum.y * own.y), sum.x * own.y + (sum.y * own.x + c.y)};
  return result;
}

EVERYWHERE escape perturb_to_the_end(const job *j, point c, point d, int place, int count) {
  for (;; count++) {
    point reference = j->orbit[place], z = {reference.x + d.x, reference.y + d.y};
    if (count == j->limit || !is_bounded(z)) return escape_of(j, count, z, j->orbit[1]);
    d = perturbed_next(d, c, reference, j->orbit_length - 1, &place);
  }
}

// Any method but the textbook's, which each language spells in its own way.
EVERYWHERE escape iterate(const job *j, int x, int y) {
  point c = point_of(j, x, y), zero = {0, 0};
  if (j->orbit) return perturb_to_the_end(j, c, zero, 0, 0);
  if (j->method >= METHOD_SHAPES && is_in_cardioid_or_bulb(c)) return inside(j);
  return j->method >= METHOD_STRIDES ? stride_to_the_end(j, c) : step_to_the_end(j, c, zero, 0);
}
