// Every back end and method against the definition: in doubles, and for deep views in MPFR.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "mandelbrot/palette.h"
#include "mandelbrot/render.h"
#include "mandelbrot/view.h"

static renderer shared;

static int count_in_doubles(const view *v, const job *j, int column, int row) {
  double step = v->width / j->width, x = 0, y = 0;
  double cx = mpfr_get_d(v->x, MPFR_RNDN) + (column - (j->width - 1) / 2.0) * step;
  double cy = mpfr_get_d(v->y, MPFR_RNDN) - (row - (j->height - 1) / 2.0) * step;
  int count = 0;
  for (; count < j->limit && x * x + y * y < 4; count++) {
    double next_x = x * x - y * y + cx;
    y = 2 * x * y + cy, x = next_x;
  }
  return count;
}

static int count_in_mpfr(const view *v, const job *j, int column, int row) {
  mpfr_t cx, cy, x, y, t;
  mpfr_inits2(200 - ilogb(v->width), cx, cy, x, y, t, NULL);
  mpfr_add_d(cx, v->x, (column - (j->width - 1) / 2.0) * v->width / j->width, MPFR_RNDN);
  mpfr_sub_d(cy, v->y, (row - (j->height - 1) / 2.0) * v->width / j->width, MPFR_RNDN);
  mpfr_set_zero(x, 1), mpfr_set_zero(y, 1);
  int count = 0;
  for (; count < j->limit && hypot(mpfr_get_d(x, MPFR_RNDN), mpfr_get_d(y, MPFR_RNDN)) < 2;
       count++) {
    mpfr_fmms(t, x, x, y, y, MPFR_RNDN);
    mpfr_fmma(y, x, y, y, x, MPFR_RNDN);
    mpfr_add(x, t, cx, MPFR_RNDN), mpfr_add(y, y, cy, MPFR_RNDN);
  }
  mpfr_clears(cx, cy, x, y, t, NULL);
  return count;
}

// Compares each `every`th pixel. The picture is made in two bands, as the window makes it.
static void expect(const char *place, int width, int height, int limit, int every, double share) {
  view v;
  assert_true(view_parse(&v, place));
  job j = {.width = width, .height = height, .limit = limit};
  view_plan(&v, &j);
  int samples = (width * height + every - 1) / every, *wanted = calloc(samples, sizeof *wanted);
  int distinct = 0, fewest = samples;
  for (int i = 0; i < samples; i++) {
    wanted[i] =
        (j.orbit ? count_in_mpfr : count_in_doubles)(&v, &j, i * every % width, i * every / width);
    distinct += i && wanted[i] != wanted[i - 1];
  }
  assert_true(distinct >= samples / 20); // the view shows something
  for (backend b = 0; b < BACKEND_COUNT; b++)
    for (j.method = j.orbit ? METHOD_CYCLES : 0; j.method < METHOD_COUNT; j.method++) {
      render_prepare(&shared, b, &j);
      memset(shared.escapes, 0xee, sizeof(escape) * width * height);
      if (height > 2) render_rows(&shared, &j, 0, height / 3);
      render_rows(&shared, &j, height > 2 ? height / 3 : 0, height);
      int equal = 0;
      for (int i = 0; i < width * height; i++) {
        int count = (int)(shared.escapes[i] >> SHADE_BITS);
        assert_in_range(count, 1, limit);
        equal += i % every == 0 && count == wanted[i / every];
      }
      if (equal < share * samples)
        fail_msg("%s, %s: %d of %d are right", backend_names[b], method_names[j.method], equal,
                 samples);
      if (equal < fewest) fewest = equal;
    }
  print_message("width %g: at least %d of %d are right\n", v.width, fewest, samples);
  free(wanted), free((void *)j.orbit);
  view_free(&v);
}

static void shallow_views(void **state) {
  (void)state;
  expect("-0.75,0,3.5", 131, 105, 1000, 1, 0.998);
  expect("-0.746,0.1,0.005", 100, 80, 3000, 1, 0.98);
  expect("-1.7686,0,0.06", 150, 200, 500, 1, 0.998);
}

static void odd_sizes_and_limits(void **state) {
  (void)state;
  const int limits[] = {2, 15, 16, 17, 33};
  for (int i = 0; i < 5; i++) expect("-0.5,0.01,5", 17, 16, limits[i], 1, 1);
  expect("0,0,1", 1, 1, 1, 1, 1);
  expect("-0.75,0.3,3", 65, 1, 50, 1, 1);
  expect("-0.3,0,0.02", 1, 130, 50, 1, 1);
}

static void deep_views(void **state) {
  (void)state;
  const char *copy =
#include "deep_view.inc"
      ;
  expect(copy, 96, 72, 4000, 13, 0.995);
  expect("0,1,1e-100", 64, 48, 2000, 11, 1);
  expect("3e-281,1,1e-280", 32, 24, 2000, 11, 1); // its middle escapes before most pixels do
  expect("-0.743643887037158704752,0.131825904205311970493,2e-11", 32, 24, 6000, 7, 0.97);
}

static void views_keep_their_digits(void **state) {
  (void)state;
  view v;
  char text[VIEW_TEXT];
  assert_true(view_parse(&v, "1,0,1e-30"));
  assert_true(view_move(&v, 0.25, 0.5, 2));
  view_print(&v, text);
  assert_string_equal(text, "1.000000000000000000000000000000250000,"
                            "-0.000000000000000000000000000000500000,2e-30");
  assert_int_equal(view_iterations(&v), 30200);
  assert_false(view_move(&v, 0, 0, 1e-260));
  view_free(&v);
}

static void the_classic_palette(void **state) {
  (void)state;
  // At t = 1/2 the parts are 9/16, 15/16 and 8.5/16.
  assert_int_equal(palette_colour(PALETTE_CLASSIC, 50 << SHADE_BITS, 100),
                   143 << 16 | 239 << 8 | 135);
  assert_int_equal(palette_colour(PALETTE_CLASSIC, 25 << SHADE_BITS, 100),
                   26 << 16 | 134 << 8 | 228);
  assert_int_equal(palette_colour(PALETTE_SMOOTH, 100 << SHADE_BITS, 100), 0);
}

// Along this line the count steps from 3 to 6, which without shades changes a colour by over 12.
static void the_smooth_palette_has_no_bands(void **state) {
  (void)state;
  job j = {
      .width = 400, .height = 1, .limit = 99, .method = METHOD_CYCLES, .left = 0.45, .step = 1e-3};
  render_prepare(&shared, BACKEND_SEQUENTIAL, &j);
  render_rows(&shared, &j, 0, 1);
  assert_true((shared.escapes[0] >> SHADE_BITS) - (shared.escapes[399] >> SHADE_BITS) >= 3);
  for (int x = 1; x < j.width; x++) {
    int here = palette_colour(PALETTE_SMOOTH, shared.escapes[x], j.limit) & 255;
    assert_in_range(
        here + 2 - (palette_colour(PALETTE_SMOOTH, shared.escapes[x - 1], j.limit) & 255), 0, 4);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(shallow_views),       cmocka_unit_test(odd_sizes_and_limits),
      cmocka_unit_test(deep_views),          cmocka_unit_test(views_keep_their_digits),
      cmocka_unit_test(the_classic_palette), cmocka_unit_test(the_smooth_palette_has_no_bands)};
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  render_finish(&shared);
  return failures;
}
