// A sparse matrix in compressed rows times a vector. Rows have 4 to 28 entries, at random places
// in a band about the diagonal.
#include "harness.h"

struct Problem {
  int rows;
  uint32_t *starts, *columns;
  float *values, *x, *y;
};

enum { ROWS = 1000000, BAND = 20000 };
static uint32_t entries;

static uint32_t make_start(size_t row) {
  return row == 0 ? 0 : (entries += 4 + bench_random() % 25);
}

static uint32_t make_column(size_t entry) {
  return (entry * ROWS / entries + bench_random() % BAND) % ROWS;
}

const Problem *problem_make(void) {
  static Problem p;
  p.rows = ROWS;
  p.starts = bench_words(ROWS + 1, make_start);
  p.columns = bench_words(entries, make_column);
  p.values = bench_floats(entries, -1, 1);
  p.x = bench_floats(ROWS, -1, 1);
  p.y = (float *)bench_zeros(ROWS);
  bench_result(p.y, ROWS, 1e-5, 0);
  bench_work(8.0 * entries + 12.0 * ROWS, 2.0 * entries);
  return &p;
}
