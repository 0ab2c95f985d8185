#include <stdlib.h>
#include <string.h>

#include "runtime/counts.h"
#include "runtime/grid_groups.h"
#include "runtime/module.h"

const rt_class rt_library_class = {0}, rt_kernel_class = {0};

rt_library *rt_library_defer(const char *name, const void *image) {
  rt_library *library = RT_NEW(rt_library);
  rt_object_add(&library->object, &rt_library_class, NULL);
  library->name = arena_string(&library->arena, name, strlen(name));
  library->image = image;
  return library;
}

CUresult rt_image_status(ptx_image_status status) {
  if (status == PTX_IMAGE_OK) return CUDA_SUCCESS;
  return status == PTX_IMAGE_NO_PTX ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_IMAGE;
}

static CUresult link_units(rt_library *library, const ptx_bundle *bundle, diag *error) {
  library->source = rt_link_with_grid_groups(bundle, error);
  if (!library->source) return CUDA_ERROR_INVALID_PTX;
  ptx_module_set_fatbin(library->source, bundle->fatbin);
  library->target = ptx_module_symbols(library->source)->target;
  VEC_EACH (count, &bundle->register_counts) {
    size_t length = strlen(count->kernel);
    const char *name = arena_string(&library->arena, count->kernel, length);
    *map_insert(&library->arena, &library->registers, name, length) = count->registers;
  }
  return rt_counts_add_probes(library, error) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

CUresult rt_library_link(const char *name, const ptx_bundle *bundle, bool check, rt_library **made,
                         diag *error) {
  rt_library *library = rt_library_defer(name, NULL);
  CUresult status = link_units(library, bundle, error);
  if (status == CUDA_SUCCESS && check && !ptx_module_check(library->source, error))
    status = CUDA_ERROR_INVALID_PTX;
  if (status == CUDA_SUCCESS)
    *made = library;
  else
    rt_library_destroy(library);
  return status;
}

CUresult rt_library_open(rt_library *library) {
  if (library->source || library->failure != CUDA_SUCCESS) return library->failure;
  ptx_bundle bundle = {0};
  diag error;
  CUresult status =
      rt_image_status(ptx_bundle_add(&bundle, library->name, library->image, SIZE_MAX, &error));
  if (status == CUDA_SUCCESS) status = link_units(library, &bundle, &error);
  arena_free(&bundle.arena);
  library->image = NULL;
  library->failure = status;
  return status == CUDA_SUCCESS ? status : rt_fail(status, "%s", error.text);
}

void rt_library_destroy(rt_library *library) {
  for (rt_module *module; (module = LIST_FIRST(&library->modules));) {
    module->owns_library = false;
    rt_module_destroy(module);
  }
  VEC_EACH (kernel, &library->kernel_list) rt_object_remove(&(*kernel)->object);
  if (library->source) ptx_module_close(library->source);
  rt_object_remove(&library->object);
  arena_free(&library->arena);
  free(library);
}

rt_kernel *rt_library_kernel(rt_library *library, const char *name) {
  size_t length = strlen(name);
  rt_kernel *kernel = (rt_kernel *)map_get(&library->kernels, name, length);
  if (kernel) return kernel;
  kernel = ARENA_NEW(&library->arena, rt_kernel);
  rt_object_add(&kernel->object, &rt_kernel_class, NULL);
  kernel->library = library;
  kernel->name = arena_string(&library->arena, name, length);
  *map_insert(&library->arena, &library->kernels, kernel->name, length) = (uintptr_t)kernel;
  VEC_PUSH(&library->arena, &library->kernel_list, kernel);
  return kernel;
}

CUresult rt_kernel_function(rt_kernel *kernel, rt_context *context, rt_function **found) {
  if (!kernel->recent || kernel->recent->module->object.context != context) {
    rt_module *module;
    RT_TRY(rt_module_get(kernel->library, context, &module));
    if (rt_module_function(module, kernel->name, &kernel->recent) != CUDA_SUCCESS)
      return rt_fail(CUDA_ERROR_NOT_FOUND,
                     "%s: the PTX has no kernel %s; was it compiled for another architecture only?",
                     kernel->library->name, kernel->name);
  }
  *found = kernel->recent;
  return rt_function_prepare(*found);
}
