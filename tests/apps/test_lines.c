// The stages of line detection, against their definitions.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lines/edges.h"
#include "lines/hough.h"

static void expect_votes(int width, int height, double share) {
  static unsigned short seed[3] = {4, 5, 6};
  hough_space s = hough_space_of(width, height);
  size_t bytes = sizeof(int) * HOUGH_ANGLES * s.bins;
  unsigned char *edges = calloc(width, height);
  int *wanted = calloc(1, bytes), *votes = malloc(bytes);
  for (int i = 0; i < width * height; i++) {
    if (erand48(seed) >= share) continue;
    edges[i] = 1 + i % 255;
    for (int a = 0; a < HOUGH_ANGLES; a++) {
      int bin = (i % width * s.cosine[a] + i / width * s.sine[a] + s.offset[a]) >> HOUGH_SHIFT;
      if (bin < 0 || bin >= s.bins) fail_msg("pixel %d has no bin at angle %d", i, a);
      wanted[a * s.bins + bin]++;
    }
  }
  hough_fast(&s, edges, memset(votes, -1, bytes));
  assert_true(memcmp(votes, wanted, bytes) == 0);
  hough_constant(&s, edges, memset(votes, -1, bytes));
  assert_true(memcmp(votes, wanted, bytes) == 0);
  free(votes), free(wanted), free(edges);
}

static void both_forms_give_the_sequential_votes(void **state) {
  (void)state;
  expect_votes(1, 1, 1);
  expect_votes(2, 41, 0);
  expect_votes(97, 64, 1);
  expect_votes(333, 401, 0.1);
  expect_votes(3500, 3, 0.5);
}

static void the_largest_pictures(void **state) {
  (void)state;
  if (!getenv("WITH_GPU")) skip(); // they would take minutes
  expect_votes(HOUGH_LONGEST_SIDE, HOUGH_LONGEST_SIDE, 0.01);
  expect_votes(2, HOUGH_LONGEST_SIDE, 1);
}

static void equalising_spreads_the_greys(void **state) {
  (void)state;
  unsigned char grey[] = {50, 52, 52, 51, 50, 90}, flat[] = {7, 7};
  edges_equalise(3, 2, grey);
  assert_memory_equal(grey, ((unsigned char[]){0, 191, 191, 64, 0, 255}), sizeof grey);
  edges_equalise(1, 2, flat);
  assert_memory_equal(flat, ((unsigned char[]){7, 7}), sizeof flat);
}

static void a_disc_has_a_thin_closed_edge(void **state) {
  (void)state;
  enum { SIDE = 80, MIDDLE = 40, RADIUS = 25, SECTORS = 36 };
  unsigned char grey[SIDE][SIDE], edges[SIDE][SIDE];
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++)
      grey[y][x] = (hypot(x - MIDDLE, y - MIDDLE) < RADIUS ? 180 : 60) + (x * 7 + y * y * 3) % 11;
  edges_find(SIDE, SIDE, *grey, *edges);
  int in_sector[SECTORS] = {0};
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE; x++) {
      if (!edges[y][x]) continue;
      assert_true(fabs(hypot(x - MIDDLE, y - MIDDLE) - RADIUS) < 1.5);
      in_sector[(int)((atan2(y - MIDDLE, x - MIDDLE) / M_PI + 1) * SECTORS / 2) % SECTORS]++;
    }
  for (int i = 0; i < SECTORS; i++) assert_in_range(in_sector[i], 3, 8);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(both_forms_give_the_sequential_votes),
                                     cmocka_unit_test(the_largest_pictures),
                                     cmocka_unit_test(equalising_spreads_the_greys),
                                     cmocka_unit_test(a_disc_has_a_thin_closed_edge)};
  setenv("MARGAY_PARALLEL", "always", 0);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
