// The driver's linker. Where a GPU's makes a cubin, this makes a text that holds the units' PTX.
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cuda/code/image.h"
#include "cuda/code/load.h"

struct CUlinkState_st {
  rt_object object;
  ptx_bundle bundle;
  cuda_jit_options options; // the program keeps them while the state lives
};

static const rt_class linker_class = {0};

static CUresult check_linker(CUlinkState state) {
  RT_TRY(cuda_ready());
  return rt_object_is(state, &linker_class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkCreate(unsigned numOptions, CUjit_option *options, void **optionValues,
                      CUlinkState *stateOut) {
  rt_context *context;
  cuda_jit_options given = {numOptions, options, optionValues};
  RT_TRY(cuda_context(&context));
  RT_TRY(cuda_jit_check(given));
  RT_TRY(CUDA_GIVE(stateOut, RT_NEW(struct CUlinkState_st)));
  rt_object_add(&(*stateOut)->object, &linker_class, NULL);
  (*stateOut)->options = given;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuLinkCreate, cuLinkCreate_v2);

// Units may refer to each other, so only whether they link waits for the end.
static CUresult check_units(const ptx_bundle *bundle, uint32_t first, diag *error) {
  for (uint32_t i = first; i < bundle->units.count; i++) {
    ptx_module *unit = ptx_module_open(&bundle->units.items[i], 1, error);
    bool valid = unit && ptx_module_check(unit, error);
    if (unit) ptx_module_close(unit);
    if (!valid) return CUDA_ERROR_INVALID_PTX;
  }
  return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned numOptions, CUjit_option *options,
                       void **optionValues) {
  RT_TRY(check_linker(state));
  RT_TRY(cuda_jit_check((cuda_jit_options){numOptions, options, optionValues}));
  if (!data || (unsigned)type >= CU_JIT_NUM_INPUT_TYPES) return CUDA_ERROR_INVALID_VALUE;
  if (type == CU_JIT_INPUT_NVVM)
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED, "cuLink takes no NVVM IR; link it with nvJitLink");
  ptx_bundle *bundle = &state->bundle;
  uint32_t before = bundle->units.count;
  diag error;
  CUresult status = rt_image_status(
      cuda_image_add(bundle, name ? name : "linker input", data, size ? size : SIZE_MAX, &error));
  if (status == CUDA_SUCCESS && type == CU_JIT_INPUT_PTX)
    status = check_units(bundle, before, &error);
  if (status != CUDA_SUCCESS) bundle->units.count = before;
  return cuda_jit_finish(state->options, status, &error);
}
CUDA_ALIAS(cuLinkAddData, cuLinkAddData_v2);

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path,
                       unsigned numOptions, CUjit_option *options, void **optionValues) {
  RT_TRY(check_linker(state));
  if (!path) return CUDA_ERROR_INVALID_VALUE;
  size_t size;
  diag error;
  char *data = file_read(path, CUDA_MOST_IMAGE_BYTES, &size, &error);
  if (!data) return CUDA_ERROR_FILE_NOT_FOUND;
  CUresult status =
      cuLinkAddData(state, type, data, size + 1, path, numOptions, options, optionValues);
  free(data);
  return status;
}
CUDA_ALIAS(cuLinkAddFile, cuLinkAddFile_v2);

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut) {
  RT_TRY(check_linker(state));
  rt_library *trial;
  diag error;
  CUresult status = rt_library_link("linked image", &state->bundle, false, &trial, &error);
  RT_TRY(cuda_jit_finish(state->options, status, &error));
  rt_library_destroy(trial);
  char *image = cuda_image_of(&state->bundle);
  if (cubinOut) *cubinOut = image;
  if (sizeOut) *sizeOut = strlen(image) + 1;
  return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state) {
  RT_TRY(check_linker(state));
  rt_object_remove(&state->object);
  arena_free(&state->bundle.arena);
  free(state);
  return CUDA_SUCCESS;
}
