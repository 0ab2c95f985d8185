// Each vertex's distance from vertex 0 in a random graph with 2 to 14 edges from each vertex,
// found a level at a time. A vertex that is not reached has level -1.
#include "harness.h"

struct Problem {
  int vertices;
  uint32_t *starts, *targets;
  int *levels, *deepest;
};

enum { VERTICES = 1000000 };
static uint32_t edges;

static uint32_t make_start(size_t vertex) {
  return vertex == 0 ? 0 : (edges += 2 + bench_random() % 13);
}

static uint32_t make_target(size_t edge __attribute__((unused))) {
  return bench_random() % VERTICES;
}

const Problem *problem_make(void) {
  static Problem p;
  p.vertices = VERTICES;
  p.starts = bench_words(VERTICES + 1, make_start);
  p.targets = bench_words(edges, make_target);
  p.levels = (int *)bench_zeros(VERTICES);
  p.deepest = (int *)bench_zeros(1);
  bench_result(p.levels, VERTICES, 0, 0);
  bench_work(4.0 * edges + 8.0 * VERTICES, 0);
  return &p;
}
