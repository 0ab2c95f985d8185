#include "plan/run/executor.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MODULES = 1000 };

bool plan_executor_open(plan_executor *x, const plan_site *site, diag *error) {
  size_t free_bytes = 0, total = 0;
  *x = (plan_executor){.job = 1};
  if (!plan_device_open(&x->device, site, error) ||
      !PLAN_CALL_DRIVER(&x->device, error, cuMemGetInfo, &free_bytes, &total))
    return false;
  x->limit = (x->device.gpu ? free_bytes : total) / 10 * 9;
  return plan_lane_open(&x->work, x, error);
}

static void unload(plan_executor *x) {
  VEC_EACH (module, &x->modules) x->device.cuModuleUnload(*module);
  arena_free(&x->loaded);
  x->by_code = (map){0};
  memset(&x->modules, 0, sizeof x->modules);
}

void plan_executor_close(plan_executor *x) {
  unload(x);
  VEC_EACH (area, &x->areas)
    if ((*area)->at) x->device.cuMemFree((*area)->at);
  plan_lane_close(&x->work);
  arena_free(&x->arena);
}

void plan_end_job(plan_executor *x) {
  plan_finish(&x->work, &(diag){0});
  VEC_EACH (area, &x->areas)
    if ((*area)->life != PLAN_RESIDENT) plan_discard(*area);
  if (x->modules.count > MOST_MODULES) unload(x);
  x->is_dry = false;
  x->job++;
}

bool plan_load(plan_executor *x, const char *code, unsigned flags, CUmodule *module, diag *error) {
  const plan_device *d = &x->device;
  size_t length = strlen(code);
  if ((*module = (CUmodule)map_get(&x->by_code, code, length))) return true;
  plan_image image = {0};
  bool is_loaded = plan_compile_cuda(d->site, code, d->architecture, flags, &image, error) &&
                   PLAN_CALL_DRIVER(d, error, cuModuleLoadData, module, image.bytes);
  free(image.bytes);
  if (!is_loaded) return false;
  VEC_PUSH(&x->loaded, &x->modules, *module);
  *map_insert(&x->loaded, &x->by_code, arena_copy(&x->loaded, code, length), length) =
      (uintptr_t)*module;
  return true;
}

bool plan_find_kernel(const plan_executor *x, CUmodule module, const char *name, CUfunction *kernel,
                      diag *error) {
  return PLAN_CALL_DRIVER(&x->device, error, cuModuleGetFunction, kernel, module, name);
}

plan_address plan_find_variable(const plan_executor *x, CUmodule module, const char *name) {
  CUdeviceptr at = 0;
  return x->device.cuModuleGetGlobal(&at, NULL, module, name) == CUDA_SUCCESS ? at : 0;
}
