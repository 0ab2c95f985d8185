#include "render.h"

#include <stdlib.h>

#include "../showcase/app.h"
#include "cpu.h"

const char *const backend_names[] = {"sequential", "openmp", "cuda", NULL};
const char *const method_names[] = {"textbook", "squared", "shapes", "strides",
                                    "cycles",   "divided", "best",   NULL};

void render_prepare(renderer *r, backend chosen, const job *j) {
  size_t count = (size_t)j->width * j->height;
  free(r->own);
  r->own = chosen == BACKEND_CUDA ? NULL : app_allocate(count, sizeof(escape));
  if (!r->own && !r->gpu) r->gpu = gpu_open();
  r->escapes = r->own ? r->own : gpu_pinned_escapes(r->gpu, count);
  r->backend = chosen;
}

double render_rows(renderer *r, const job *j, int top, int bottom) {
  double start = app_seconds();
  if (r->backend == BACKEND_CUDA)
    r->kernel_seconds = gpu_render(r->gpu, j, top, bottom, r->escapes);
  else
    cpu_render(j, r->backend == BACKEND_OPENMP, top, bottom, r->escapes);
  return app_seconds() - start;
}

void render_finish(renderer *r) {
  if (r->gpu) gpu_close(r->gpu);
  free(r->own);
}
