#include "device/gpu/driver.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/real_library.h"

#define DRIVER_FILE "libcuda.so.1"
#define TEXT_OF(name) #name

enum { MOST_CACHE_BYTES = 64 << 20 };

static bool folder_has(const char *folder, int length, const char *name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%.*s/%s", length, folder, name) < PATH_MAX &&
         access(path, R_OK) == 0;
}

static void *open_in(const char *folder, size_t length, diag *error) {
  static const char stubs[] = "/stubs";
  if (!length || length > PATH_MAX / 2 || !folder_has(folder, (int)length, DRIVER_FILE) ||
      folder_has(folder, (int)length, "libmargay.so") ||
      memmem(folder, length, stubs, strlen(stubs)))
    return NULL;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s" BASE_REAL_LIBRARY_MARK DRIVER_FILE, (int)length, folder);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library) diag_fail(error, "NVIDIA's driver cannot be loaded: %s", dlerror());
  return library;
}

static void *open_in_any(const char *folders, diag *error) {
  void *library = NULL;
  for (size_t length = 0; folders && *folders && !library; folders += length) {
    folders += *folders == ':';
    length = strcspn(folders, ":");
    library = open_in(folders, length, error);
  }
  return library;
}

// The loader's cache holds each library's full path as a string.
static void *open_from_cache(diag *error) {
  static const char ending[] = "/" DRIVER_FILE;
  size_t size = 0;
  diag ignored;
  char *cache = file_read("/etc/ld.so.cache", MOST_CACHE_BYTES, &size, &ignored);
  void *library = NULL;
  for (char *at = cache; at && !library; at++) {
    at = memmem(at, size - (size_t)(at - cache), ending, sizeof ending);
    if (!at) break;
    char *start = memrchr(cache, '\0', (size_t)(at - cache));
    if (start) library = open_in(start + 1, (size_t)(at - start - 1), error);
  }
  free(cache);
  return library;
}

static void *find(void *library, const char *name, const char **missing) {
  void *function = dlsym(library, name);
  if (!function) *missing = name;
  return function;
}

bool gpu_driver_load(gpu_driver *driver, diag *error) {
  diag_fail(error, "there is no GPU: NVIDIA's driver (" DRIVER_FILE
                   ") is not installed; use --device cpu");
  void *library = open_in_any(getenv("LD_LIBRARY_PATH"), error);
  if (!library) library = open_from_cache(error);
  if (!library) library = open_in_any("/usr/lib/x86_64-linux-gnu:/usr/lib64:/usr/lib", error);
  if (!library) return false;
  const char *missing = NULL;
#define FIND(name) driver->name = (__typeof__(name) *)find(library, TEXT_OF(name), &missing);
  GPU_DRIVER_FUNCTIONS(FIND)
#undef FIND
  return !missing ||
         diag_fail(error, "NVIDIA's driver has no %s; install one for CUDA 12 or later", missing);
}

const char *gpu_error_text(const gpu_driver *driver, CUresult status) {
  const char *text = NULL;
  driver->cuGetErrorString(status, &text);
  return text ? text : "an unknown error";
}
