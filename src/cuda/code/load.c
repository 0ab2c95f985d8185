#include "cuda/code/load.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cuda/code/image.h"

CUresult cuda_jit_check(cuda_jit_options options) {
  if (options.count && (!options.names || !options.values)) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < options.count; i++)
    if ((unsigned)options.names[i] >= CU_JIT_NUM_OPTIONS) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

static void **find_option(cuda_jit_options options, CUjit_option name) {
  for (unsigned i = 0; i < options.count; i++)
    if (options.names[i] == name) return &options.values[i];
  return NULL;
}

static bool write_log(cuda_jit_options options, CUjit_option buffer_name, CUjit_option size_name,
                      const char *text) {
  void **buffer = find_option(options, buffer_name), **size = find_option(options, size_name);
  unsigned room = size ? (unsigned)(uintptr_t)*size : 0;
  if (!buffer || !*buffer || !room) return false;
  snprintf(*buffer, room, "%s", text);
  // A linker's logs are written after each step, and need their room until the last.
  if (*text) *size = cuda_pointer(strlen(*buffer) + 1);
  return true;
}

CUresult cuda_jit_finish(cuda_jit_options options, CUresult status, const diag *error) {
  void **time = find_option(options, CU_JIT_WALL_TIME);
  if (time) *time = NULL; // a float: nothing is compiled before its launch
  write_log(options, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
  bool logged = write_log(options, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                          status == CUDA_SUCCESS ? "" : error->text);
  bool says_enough = logged && status == CUDA_ERROR_INVALID_PTX;
  return status == CUDA_SUCCESS || says_enough ? status : rt_fail(status, "%s", error->text);
}

static CUresult load(const char *name, const void *image, size_t size, cuda_jit_options options,
                     rt_library **made) {
  ptx_bundle bundle = {0};
  diag error;
  CUresult status = rt_image_status(cuda_image_add(&bundle, name, image, size, &error));
  // A compiler's output is checked kernel by kernel as it is used; text may be anyone's.
  if (status == CUDA_SUCCESS)
    status = rt_library_link(name, &bundle, cuda_image_is_text(image), made, &error);
  arena_free(&bundle.arena);
  return cuda_jit_finish(options, status, &error);
}

CUresult cuda_load_image(const void *image, cuda_jit_options options, rt_library **made) {
  RT_TRY(cuda_jit_check(options));
  return image ? load("loaded image", image, SIZE_MAX, options, made) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuda_load_file(const char *path, cuda_jit_options options, rt_library **made) {
  RT_TRY(cuda_jit_check(options));
  if (!path) return CUDA_ERROR_INVALID_VALUE;
  size_t size;
  diag error;
  char *image = file_read(path, CUDA_MOST_IMAGE_BYTES, &size, &error);
  if (!image) return CUDA_ERROR_FILE_NOT_FOUND;
  CUresult status = load(path, image, size, options, made);
  free(image);
  return status;
}
