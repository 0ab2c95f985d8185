#include "view.h"

#include <math.h>
#include <stdlib.h>

#include "../showcase/app.h"

enum { BITS = 1088, SPARE_BITS = 80, FURTHEST = 100 };
#define FINEST_PLAIN_STEP 1e-12

static bool parse_coordinate(mpfr_t number, const char **text) {
  char *end;
  mpfr_strtofr(number, *text, &end, 10, MPFR_RNDN);
  if (end == *text || *end != ',') return false;
  *text = end + 1;
  return mpfr_number_p(number) && mpfr_cmpabs_ui(number, FURTHEST) <= 0;
}

bool view_parse(view *v, const char *text) {
  mpfr_inits2(BITS, v->x, v->y, NULL);
  if (!parse_coordinate(v->x, &text) || !parse_coordinate(v->y, &text)) return false;
  char *end;
  v->width = strtod(text, &end);
  return !*end && v->width >= VIEW_NARROWEST && v->width <= VIEW_WIDEST;
}

void view_copy(view *to, const view *from) {
  mpfr_inits2(BITS, to->x, to->y, NULL);
  mpfr_set(to->x, from->x, MPFR_RNDN), mpfr_set(to->y, from->y, MPFR_RNDN);
  to->width = from->width;
}

void view_free(view *v) {
  mpfr_clears(v->x, v->y, NULL);
}

void view_print(const view *v, char text[VIEW_TEXT]) {
  int digits = 6 - (int)floor(log10(v->width));
  mpfr_snprintf(text, VIEW_TEXT, "%.*Rf,%.*Rf,%.7g", digits, v->x, digits, v->y, v->width);
}

bool view_move(view *v, double right, double down, double factor) {
  double width = v->width * factor, dx = right * v->width, dy = -down * v->width;
  if (width < VIEW_NARROWEST || width > VIEW_WIDEST ||
      fabs(mpfr_get_d(v->x, MPFR_RNDN) + dx) > FURTHEST ||
      fabs(mpfr_get_d(v->y, MPFR_RNDN) + dy) > FURTHEST)
    return false;
  mpfr_add_d(v->x, v->x, dx, MPFR_RNDN), mpfr_add_d(v->y, v->y, dy, MPFR_RNDN);
  v->width = width;
  return true;
}

int view_iterations(const view *v) {
  return 100 * (int)fmax(30, 10 * log10(3.5 / v->width));
}

bool view_is_deep(const view *v, int pixels) {
  return v->width / pixels < FINEST_PLAIN_STEP;
}

static void follow_middle(const view *v, job *j) {
  static int serial;
  point *orbit = app_allocate(j->limit + 1, sizeof *orbit);
  mpfr_t x, y, xx, yy;
  mpfr_inits2(SPARE_BITS - ilogb(j->step), x, y, xx, yy, NULL);
  mpfr_set_zero(x, 1), mpfr_set_zero(y, 1);
  int count = 0;
  do {
    mpfr_sqr(xx, x, MPFR_RNDN), mpfr_sqr(yy, y, MPFR_RNDN);
    mpfr_mul_2ui(x, x, 1, MPFR_RNDN), mpfr_fma(y, x, y, v->y, MPFR_RNDN);
    mpfr_sub(x, xx, yy, MPFR_RNDN), mpfr_add(x, x, v->x, MPFR_RNDN);
    orbit[++count] = (point){mpfr_get_d(x, MPFR_RNDN), mpfr_get_d(y, MPFR_RNDN)};
  } while (count < j->limit && hypot(orbit[count].x, orbit[count].y) < 2 && !job_is_cancelled(j));
  mpfr_clears(x, y, xx, yy, NULL);
  j->orbit = orbit, j->orbit_length = count + 1, j->orbit_serial = ++serial;
}

void view_plan(const view *v, job *j) {
  j->step = v->width / j->width;
  j->left = -j->step * (j->width - 1) / 2;
  j->top = j->step * (j->height - 1) / 2;
  j->orbit = NULL;
  if (view_is_deep(v, j->width)) {
    follow_middle(v, j);
  } else {
    j->left += mpfr_get_d(v->x, MPFR_RNDN);
    j->top += mpfr_get_d(v->y, MPFR_RNDN);
  }
}
