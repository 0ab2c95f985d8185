// margay-mandelbrot: explores the Mandelbrot set.
#include <stdio.h>
#include <stdlib.h>

#include "../showcase/app.h"
#include "../showcase/options.h"
#include "../showcase/output.h"
#include "explorer.h"

static bool write_png(const request *r, const char *path) {
  job j = request_job(r, NULL);
  renderer worker = {0};
  render_prepare(&worker, r->backend, &j);
  double seconds = render_rows(&worker, &j, 0, j.height);
  picture p = picture_new(j.width, j.height);
  for (int i = 0; i < j.width * j.height; i++)
    p.pixels[i] = palette_colour(r->palette, worker.escapes[i], j.limit);
  fprintf(stderr, "%s, %s: %.2f ms, %d iterations\n", backend_names[r->backend],
          method_names[j.method], seconds * 1e3, j.limit);
  bool is_written = picture_write(&p, path);
  render_finish(&worker);
  free(p.pixels), free((void *)j.orbit);
  return is_written;
}

int main(int argc, char **argv) {
  (void)argc;
  const char *png = NULL, *place = "-0.75,0,3.5", *size = "1000x800";
  request r = {.backend = BACKEND_CUDA, .method = METHOD_BEST, .palette = PALETTE_CLASSIC};
  const option table[] = {
      {"--png", "FILE", "Write the picture, and open no window", .text = &png},
      {"--view", "X,Y,WIDTH", "The middle, with any number of digits, and the width",
       .text = &place},
      {"--size", "WxH", "In pixels", .text = &size},
      {"--iterations", "N", "A limit that does not follow the depth", .integer = &r.iterations,
       .least = 1, .most = MOST_ITERATIONS},
      {"--backend", "NAME", "What computes", .integer = &r.backend, .words = backend_names},
      {"--method", "NAME", "How", .integer = &r.method, .words = method_names},
      {"--palette", "NAME", "The colours", .integer = &r.palette, .words = palette_names},
      {0}};
  options_read(argv, table, false, "margay-mandelbrot [OPTION...]", explorer_help);
  options_size(size, &r.width, &r.height);
  if (!view_parse(&r.view, place))
    app_fail(
        APP_USAGE,
        "--view takes X,Y,WIDTH, with X and Y within 100 of 0 and a width from %g to %g, not '%s'",
        VIEW_NARROWEST, VIEW_WIDEST, place);
  if (png) output_require(png);
  if (!png || r.backend == BACKEND_CUDA) app_need_cuda(argv);
  bool is_done = !png || write_png(&r, png);
  if (!png) explorer_run(&r);
  view_free(&r.view);
  return is_done ? 0 : APP_FAILED;
}
