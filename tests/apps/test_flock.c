// Every method against the rules, worked out pair by pair in doubles.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "flock/settings.h"

// Returns false if a neighbour is so near a rule's limit that rounding decides.
static bool step_one(const settings *s, const boid *all, int self, boid *result) {
  const flock_rules *r = &s->rules;
  const double limits[] = {r->cohesion_distance, r->separation_distance, r->alignment_distance};
  double sums[3][3] = {0}, counts[3] = {0}, velocity[3], speed = 0;
  for (int other = 0; other < s->boids; other++) {
    double way[3], distance = 0;
    for (int k = 0; k < 3; k++) {
      way[k] = (double)all[other].position[k] - all[self].position[k];
      distance += way[k] * way[k];
    }
    distance = sqrt(distance);
    for (int rule = 0; rule < 3 && other != self; rule++) {
      if (fabs(distance / limits[rule] - 1) < 1e-6) return false;
      if (distance >= limits[rule]) continue;
      counts[rule]++;
      for (int k = 0; k < 3; k++) sums[rule][k] += rule == 2 ? all[other].velocity[k] : way[k];
    }
  }
  for (int k = 0; k < 3; k++) {
    velocity[k] = all[self].velocity[k] + r->cohesion * sums[0][k] / fmax(counts[0], 1) -
                  r->separation * sums[1][k] + r->alignment * sums[2][k] / fmax(counts[2], 1);
    speed = hypot(speed, velocity[k]);
  }
  for (int k = 0; k < 3; k++) {
    result->velocity[k] = velocity[k] * fmin(1, r->top_speed / speed);
    result->position[k] = all[self].position[k] + result->velocity[k] * r->time_step;
  }
  return true;
}

static double error_of(const settings *s, const boid *got, const boid *wanted) {
  double worst = 0;
  for (int k = 0; k < 3; k++) {
    assert_true(fabsf(got->position[k]) <= s->side / 2 && isfinite(got->velocity[k]));
    worst = fmax(worst, fabsf(got->velocity[k] - wanted->velocity[k]));
    worst =
        fmax(worst, fabsf(remainderf(got->position[k] - wanted->position[k], s->side)) / s->side);
  }
  return worst;
}

// Takes two steps, so that the second has sorted boids and used counts, and checks the second.
static double worst_error(const settings *s, const boid *start, int every) {
  boid *before = calloc(2 * s->boids, sizeof *before), *after = before + s->boids, wanted;
  flock f = flock_new(s->boids, s->side, start);
  flock_step(&f, &s->rules, &s->search), flock_read(&f, before);
  flock_step(&f, &s->rules, &s->search), flock_read(&f, after);
  flock_free(&f);
  double worst = 0;
  int checked = 0;
  for (int i = 0; i < s->boids; i += every)
    if (step_one(s, before, i, &wanted))
      checked++, worst = fmax(worst, error_of(s, &after[i], &wanted));
  assert_true(checked >= 0.9 * s->boids / every);
  free(before);
  return worst;
}

static void expect(settings s, const boid *start, int every, const float *widths, int count) {
  double worst = 0;
  for (s.search.method = 0; s.search.method < FLOCK_METHODS; s.search.method++)
    for (int i = 0; i < (s.search.method == FLOCK_NAIVE ? 1 : count); i++) {
      s.search.cell_width = widths[i];
      double error = worst_error(&s, start, every);
      if (error > 1e-5)
        fail_msg("%s, cell width %g: off by %g", settings_methods[s.search.method], widths[i],
                 error);
      worst = fmax(worst, error);
    }
  print_message("%d boids: off by at most %.2g\n", s.boids, worst);
}

static const float widths[] = {0, 0.5f, 1, 2, 0.23f, 1.37f, 1000};

static void any_cell_width(void **state) {
  (void)state;
  settings s = settings_default;
  s.boids = 1501, s.side = 23;
  expect(s, NULL, 3, widths, 7);
}

static void other_rules(void **state) {
  (void)state;
  settings s = settings_default;
  s.boids = 700, s.side = 31, s.search.block = 50;
  s.rules = (flock_rules){0.05f, 0.02f, 0.3f, 4, 6.5f, 2.5f, 0.6f, 9};
  expect(s, NULL, 2, widths, 5);
  s.rules.alignment_distance = s.rules.cohesion_distance, s.search.block = 1024;
  expect(s, NULL, 2, widths, 3);
  s.side = 4000, s.rules = (flock_rules){0.5f, 0.001f, 0.1f, 600, 200, 600, 1, 1};
  expect(s, NULL, 2, widths, 1);
}

static void corners_twins_and_loners(void **state) {
  (void)state;
  const boid start[] = {{{10, 10, 10}, {0}},
                        {{10, 10, 10}, {0}},
                        {{9, 10, 8}, {1, 1, 1}},
                        {{0, 0, 0}, {0}},
                        {{-10, -10, -10}, {-1, 0, 0}}};
  settings s = settings_default;
  s.side = 20;
  for (s.boids = 1; s.boids <= 5; s.boids += 4) expect(s, start, 1, widths, 7);
}

static void a_million(void **state) {
  (void)state;
  if (!getenv("WITH_GPU")) skip(); // the naive method would take an hour
  settings s = settings_default;
  s.boids = 1000000;
  expect(s, NULL, 25013, widths, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_cell_width), cmocka_unit_test(other_rules),
      cmocka_unit_test(corners_twins_and_loners), cmocka_unit_test(a_million)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
