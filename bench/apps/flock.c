// Times a step of each method at each cell width, with that many boids: from the random start, and
// once flocks have formed.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "flock/settings.h"
#include "showcase/app.h"

enum { STEPS = 10, RUNS = 3, SETTLING_STEPS = 2000 };
static const float widths[] = {0.5f, 1, 2, 0};
enum { WIDTHS = sizeof widths / sizeof *widths };

// The best of three block sizes, each from the same boids.
static double step_seconds(settings *s, const boid *boids) {
  bool is_naive = s->search.method == FLOCK_NAIVE;
  int steps = is_naive ? 1 : STEPS;
  double least = INFINITY;
  for (int run = 0; run < (is_naive ? 1 : RUNS); run++) {
    s->search.block = 128 << run;
    flock f = flock_new(s->boids, s->side, boids);
    flock_step(&f, &s->rules, &s->search), flock_wait();
    double start = app_seconds();
    for (int i = 0; i < steps; i++) flock_step(&f, &s->rules, &s->search);
    flock_wait();
    least = fmin(least, (app_seconds() - start) / steps);
    flock_free(&f);
  }
  return least;
}

static void report(settings s, const boid *boids) {
  printf(
      "| Method | 0.5 | 1 | 2 | Default | Over the best coherent |\n|---|--:|--:|--:|--:|--:|\n");
  double times[FLOCK_METHODS][WIDTHS], coherent = INFINITY;
  for (int method = 0; method < FLOCK_METHODS; method++)
    for (int w = 0; w < WIDTHS; w++) {
      s.search.method = method, s.search.cell_width = widths[w];
      times[method][w] = method == FLOCK_NAIVE && w ? times[method][0] : step_seconds(&s, boids);
      if (method == FLOCK_COHERENT) coherent = fmin(coherent, times[method][w]);
    }
  for (int method = 0; method < FLOCK_METHODS; method++) {
    printf("| %s |", settings_methods[method]);
    for (int w = 0; w < WIDTHS; w++) printf(" %.3f |", times[method][w] * 1e3);
    printf(" %.3gx |\n", coherent / times[method][WIDTHS - 1]);
  }
  fflush(stdout);
}

int main(int argc, char **argv) {
  settings s = settings_default;
  if (argc != 2 || (s.boids = (int)strtol(argv[1], NULL, 10)) < 1)
    app_fail(APP_USAGE, "give the number of boids");
  boid *boids = app_allocate(s.boids, sizeof *boids);
  flock f = flock_new(s.boids, s.side, NULL);
  for (int steps = 0; steps <= SETTLING_STEPS; steps += SETTLING_STEPS) {
    for (int i = 0; i < steps; i++) flock_step(&f, &s.rules, &s.search);
    flock_read(&f, boids);
    printf("\n%d boids after %d steps: ms a step, by cell width.\n\n", s.boids, steps);
    report(s, boids);
  }
  flock_free(&f), free(boids);
}
