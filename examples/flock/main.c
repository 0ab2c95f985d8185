// margay-flock: boids in three dimensions.
#include <stdio.h>

#include "../showcase/app.h"
#include "../showcase/output.h"
#include "draw.h"
#include "sweep.h"
#include "viewer.h"

enum { PNG_STEPS = 500, SWEEP_STEPS = 20 };

static bool write_png(const settings *s, int width, int height, int steps, const char *path) {
  flock f = flock_new(s->boids, s->side, NULL);
  double start = app_seconds();
  for (int i = 0; i < steps; i++) {
    flock_step(&f, &s->rules, &s->search);
    if (i % 64 == 63) flock_wait(); // keeps the queue short
  }
  flock_wait();
  if (steps)
    fprintf(stderr, "%d boids, %s: %.3f ms a step\n", s->boids, settings_methods[s->search.method],
            (app_seconds() - start) * 1e3 / steps);
  canvas c = {0};
  draw_flock(&c, width, height, &f, (camera)DRAW_FIRST_CAMERA);
  bool is_written = picture_write(&c.picture, path);
  draw_free(&c), flock_free(&f);
  return is_written;
}

int main(int argc, char **argv) {
  (void)argc;
  settings s = settings_default;
  const char *png = NULL, *svg = NULL, *size = "1000x800";
  int steps = -1, width, height;
  enum { OWN_OPTIONS = 4 };
  option table[OWN_OPTIONS + SETTINGS_OPTIONS + 1] = {
      {"--png", "FILE", "Write the last picture, and open no window", .text = &png},
      {"--sweep", "FILE", "Time all the methods, and plot that as SVG", .text = &svg},
      {"--steps", "N", "When to end", .integer = &steps, .most = 1e9},
      {"--size", "WxH", "In pixels", .text = &size}};
  settings_options(&s, table + OWN_OPTIONS);
  options_read(argv, table, false, "margay-flock [OPTION...]", viewer_help);
  options_size(size, &width, &height);
  if (png && svg) app_fail(APP_USAGE, "give --png or --sweep, not both");
  if (svg && !steps) app_fail(APP_USAGE, "--sweep needs at least one step");
  if (png || svg) output_require(png ? png : svg);
  app_need_cuda(argv);
  if (png) return write_png(&s, width, height, steps < 0 ? PNG_STEPS : steps, png) ? 0 : APP_FAILED;
  if (svg)
    sweep_run(s, width, height, steps < 0 ? SWEEP_STEPS : steps, svg);
  else
    viewer_run(s, width, height, steps);
  return 0;
}
