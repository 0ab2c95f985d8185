#include "sweep.h"

#include <errno.h>

#include "../showcase/app.h"
#include "../showcase/output.h"
#include "../showcase/window.h"
#include "draw.h"
#include "plot.h"

_Static_assert(PLOT_SERIES - FLOCK_METHODS == 0, "a line for each method");

enum { BOIDS, BLOCK, CELL_WIDTH, AXES, MOST_SAMPLES = 99 };
#define POINT_SECONDS 0.15 // sampling stops after this long
#define SLOWEST_NAIVE 0.25 // the naive method is left out where a step would take longer

typedef struct sweep {
  int width, height, steps;
  SDL_Window *window;
  canvas canvas;
  double naive_pair_seconds;
} sweep;

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The first step compiles, allocates and sorts from scratch, so it does not count.
static double median_seconds(sweep *w, const settings *s, bool draws) {
  flock f = flock_new(s->boids, s->side, NULL);
  double times[MOST_SAMPLES + 1], spent = 0;
  int count = 0;
  for (; count <= w->steps && count <= MOST_SAMPLES && spent < POINT_SECONDS; count++) {
    double start = app_seconds();
    flock_step(&f, &s->rules, &s->search);
    if (draws) draw_flock(&w->canvas, w->width, w->height, &f, (camera)DRAW_FIRST_CAMERA);
    if (draws && w->window) SDL_PumpEvents(), window_show(w->window, &w->canvas.picture);
    flock_wait();
    times[count] = app_seconds() - start;
    if (count) spent += times[count];
  }
  flock_free(&f);
  qsort(times + 1, count - 1, sizeof *times, compare);
  return times[1 + (count - 1) / 2];
}

static void measure_point(sweep *w, settings s, int axis, chart *c, int point, bool draws) {
  if (axis == BOIDS) s.boids = (int)c->x[point];
  if (axis == BLOCK) s.search.block = (int)c->x[point];
  if (axis == CELL_WIDTH) s.search.cell_width = c->x[point];
  printf("%s\t%.8g\t%s", c->x_name, c->x[point], draws ? "yes" : "no");
  double pairs = (double)s.boids * s.boids;
  for (int method = 0; method < FLOCK_METHODS; method++) {
    s.search.method = method;
    bool is_naive = method == FLOCK_NAIVE;
    if (is_naive && (axis == CELL_WIDTH || w->naive_pair_seconds * pairs > SLOWEST_NAIVE)) {
      printf("\t-");
      continue;
    }
    double seconds = median_seconds(w, &s, draws);
    if (is_naive && axis == BOIDS && !draws) w->naive_pair_seconds = seconds / pairs;
    printf("\t%.4g", c->y[method][point] = seconds * 1e3);
  }
  putchar('\n'), fflush(stdout);
}

void sweep_run(settings base, int width, int height, int steps, const char *svg) {
  chart charts[2][AXES] = {{{.x_name = "boids"},
                            {.x_name = "block", .points = 6, .x = {32, 64, 128, 256, 512, 1024}},
                            {.x_name = "cell width", .points = 3, .x = {0.5, 1, 2}}}};
  chart *counts = &charts[0][BOIDS];
  for (int part = 256; part; part /= 4) {
    int boids = base.boids / part;
    if (boids) counts->x[counts->points++] = boids;
  }
  memcpy(charts[1], charts[0], sizeof charts[0]);
  sweep w = {width, height, steps, .window = window_try("Flock: sweep", width, height)};
  printf("varied\tvalue\tdrawn");
  for (int method = 0; method < FLOCK_METHODS; method++)
    printf("\t%s ms", settings_methods[method]);
  putchar('\n');
  for (int draws = 0; draws < 2; draws++)
    for (int axis = 0; axis < AXES; axis++) {
      chart *c = &charts[draws][axis];
      c->title = !draws ? "Not drawn" : w.window ? "Drawn and shown" : "Drawn";
      for (int point = 0; point < c->points; point++)
        measure_point(&w, base, axis, c, point, draws);
    }
  draw_free(&w.canvas);
  window_close(w.window);

  output out;
  bool is_open = output_open(&out, svg);
  if (is_open)
    plot_write(out.file, "Milliseconds a step", settings_methods, (chart *)charts, 2, AXES);
  if (!is_open || !output_close(&out))
    app_fail(APP_FAILED, "cannot write %s: %s", svg, strerror(errno));
}
