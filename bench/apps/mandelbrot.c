// Times each method of the Mandelbrot explorer on the back ends that the arguments name.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mandelbrot/render.h"
#include "mandelbrot/view.h"
#include "showcase/app.h"

enum { WIDTH = 1000, HEIGHT = 800, PIXELS = WIDTH * HEIGHT, MOST_RUNS = 51 };
#define SECONDS 1.0

static const struct {
  const char *name, *view;
  int limit;
  method first;
} views[] = {
    {"whole set", "-0.75,0,3.5", 3000, METHOD_TEXTBOOK},
    {"seahorse valley", "-0.746,0.1,0.005", 3000, METHOD_TEXTBOOK},
    {"a small copy of the set", "-1.7686,0,0.06", 3000, METHOD_TEXTBOOK},
    {"a copy at 1e-100",
#include "../../tests/apps/deep_view.inc"
     , 20000, METHOD_CYCLES},
    {"inside the set, at 1e-20", "-0.12,0.75,1e-20", 3000, METHOD_CYCLES},
};

// The least times of the kernels, or of the CPU's loops, and of the whole call.
static void measure(renderer *r, const job *j, double *inner, double *whole) {
  *inner = *whole = INFINITY;
  double start = app_seconds();
  for (int run = 0; run < 2 || (run < MOST_RUNS && app_seconds() - start < SECONDS); run++) {
    double seconds = render_rows(r, j, 0, HEIGHT);
    *whole = fmin(*whole, seconds);
    *inner = fmin(*inner, r->backend == BACKEND_CUDA ? r->kernel_seconds : seconds);
  }
}

static void report(renderer *r, backend chosen, int which) {
  static escape first[PIXELS];
  view v;
  job j = {.width = WIDTH, .height = HEIGHT, .limit = views[which].limit};
  if (!view_parse(&v, views[which].view)) abort();
  view_plan(&v, &j);
  render_prepare(r, chosen, &j);
  printf("\nMandelbrot on %s: %s.\n\n| Method | ms | Speed | Equal counts | Whole call, ms |\n"
         "|---|--:|--:|--:|--:|\n",
         backend_names[chosen], views[which].name);
  double baseline = 0, inner, whole;
  for (j.method = views[which].first; j.method < METHOD_COUNT; j.method++) {
    measure(r, &j, &inner, &whole);
    if (!baseline) baseline = inner, memcpy(first, r->escapes, sizeof first);
    int equal = 0;
    for (int i = 0; i < PIXELS; i++) equal += first[i] >> SHADE_BITS == r->escapes[i] >> SHADE_BITS;
    printf("| %s | %.3f | %.1fx | %.2f%% | %.3f |\n", method_names[j.method], inner * 1e3,
           baseline / inner, 100.0 * equal / PIXELS, whole * 1e3);
    fflush(stdout);
  }
  if (chosen == BACKEND_CUDA && which == 0) {
    escape *pinned = r->escapes;
    r->escapes = first, j.method = METHOD_CYCLES;
    measure(r, &j, &inner, &whole);
    printf("| cycles, to pageable memory | | | | %.3f |\n", whole * 1e3);
    r->escapes = pinned;
  }
  free((void *)j.orbit);
  view_free(&v);
}

int main(int argc, char **argv) {
  renderer r = {0};
  for (int i = 1; i < argc; i++) {
    backend chosen = 0;
    while (backend_names[chosen] && strcmp(backend_names[chosen], argv[i]) != 0) chosen++;
    if (chosen == BACKEND_COUNT) app_fail(APP_USAGE, "no such back end: %s", argv[i]);
    for (size_t which = 0; which < sizeof views / sizeof *views; which++) report(&r, chosen, which);
  }
  render_finish(&r);
}
