#include "cpu.h"

#include <complex.h>

#include "iterate.h"
#include "lanes.h"

enum { TILE = 64, SMALLEST_SQUARE = 8 };
#define ESCAPE_LISTED (ESCAPE_UNKNOWN - 1)

static escape textbook(const job *j, int x, int y) {
  point at = point_of(j, x, y);
  double complex c = at.x + at.y * I, z = 0;
  int count = 0;
  for (; count < j->limit && cabs(z) < 2; count++) z = z * z + c;
  return (escape)count << SHADE_BITS;
}

// Both ends belong to it.
typedef struct box {
  int left, top, right, bottom;
} box;

typedef struct tile {
  const job *job;
  bool uses_lanes;
  escape *escapes;
  int count, places[TILE * TILE]; // waiting to be computed
} tile;

static int least(int a, int b) {
  return a < b ? a : b;
}

static void list_unknown(tile *t, box b) {
  for (int y = b.top; y <= b.bottom; y++)
    for (int place = y * t->job->width + b.left; place <= y * t->job->width + b.right; place++)
      if (t->escapes[place] == ESCAPE_UNKNOWN)
        t->escapes[t->places[t->count++] = place] = ESCAPE_LISTED;
}

static void compute_listed(tile *t) {
  const job *j = t->job;
  if (t->uses_lanes) lanes_iterate(j, t->places, t->count, t->escapes);
  for (int i = 0; i < t->count && !t->uses_lanes && !job_is_cancelled(j); i++) {
    int x = t->places[i] % j->width, y = t->places[i] / j->width;
    t->escapes[t->places[i]] =
        j->method == METHOD_TEXTBOOK && !j->orbit ? textbook(j, x, y) : iterate(j, x, y);
  }
  t->count = 0;
}

static void fill(tile *t, box b, escape value) {
  for (int y = b.top; y <= b.bottom; y++)
    for (int x = b.left; x <= b.right; x++) t->escapes[y * t->job->width + x] = value;
}

static bool is_border_inside(const tile *t, box b) {
  const escape *escapes = t->escapes, wanted = inside(t->job);
  int width = t->job->width;
  for (int x = b.left; x <= b.right; x++)
    if (escapes[b.top * width + x] != wanted || escapes[b.bottom * width + x] != wanted)
      return false;
  for (int y = b.top; y <= b.bottom; y++)
    if (escapes[y * width + b.left] != wanted || escapes[y * width + b.right] != wanted)
      return false;
  return true;
}

// The set has no holes, so it contains whatever it surrounds. All the borders of one size are
// computed together, which keeps the lanes full.
static void divide(tile *t, box b, int size) {
  for (int y = b.top; y < b.bottom + size; y += size)
    list_unknown(t, (box){b.left, least(y, b.bottom), b.right, least(y, b.bottom)});
  for (int x = b.left; x < b.right + size; x += size)
    list_unknown(t, (box){least(x, b.right), b.top, least(x, b.right), b.bottom});
  compute_listed(t);
  for (int y = b.top; y < b.bottom; y += size)
    for (int x = b.left; x < b.right; x += size) {
      box square = {x, y, least(x + size, b.right), least(y + size, b.bottom)};
      if (is_border_inside(t, square)) fill(t, square, inside(t->job));
    }
}

void cpu_render(const job *j, bool is_parallel, int top, int bottom, escape *escapes) {
#pragma omp parallel for collapse(2) schedule(dynamic) if (is_parallel)
  for (int y = top; y < bottom; y += TILE)
    for (int x = 0; x < j->width; x += TILE) {
      if (job_is_cancelled(j)) continue;
      box b = {x, y, least(x + TILE, j->width) - 1, least(y + TILE, bottom) - 1};
      tile t = {.job = j, .uses_lanes = is_parallel && j->method >= METHOD_STRIDES};
      t.escapes = escapes;
      fill(&t, b, ESCAPE_UNKNOWN);
      for (int size = TILE; size >= SMALLEST_SQUARE && j->method >= METHOD_DIVIDED; size /= 2)
        divide(&t, b, size);
      list_unknown(&t, b);
      compute_listed(&t);
    }
}
