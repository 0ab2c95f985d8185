// Start-up, and where Margay's messages and kernels' output go.
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "check/check.h"
#include "cuda/api.h"
#include "profile/profile.h"
#include "runtime/attributes.h"
#include "runtime/settings.h"

static char own_folder[PATH_MAX];

void cuda_say(const char *format, ...) {
  char line[2 * sizeof(diag)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  fprintf(stderr, "margay: %s\n", line);
}

static void say_line(const char *line) {
  cuda_say("%s", line);
}

static void print(const char *text, size_t length, bool is_error) {
  fwrite(text, 1, length, is_error ? stderr : stdout);
}

// Unlike dladdr, this takes none of the loader's locks, under which constructors call us.
const char *cuda_file_of(const void *address) {
  struct dl_find_object found;
  if (_dl_find_object((void *)address, &found) != 0) return "image";
  return found.dlfo_link_map->l_name[0] ? found.dlfo_link_map->l_name : program_invocation_name;
}

static void find_own_folder(void) {
  char *slash = realpath(cuda_file_of(own_folder), own_folder) ? strrchr(own_folder, '/') : NULL;
  if (slash) *slash = '\0';
}

const char *cuda_own_folder(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_own_folder);
  return own_folder;
}

static bool answer_attribute(int attribute, int *value) {
  rt_device *first = NULL;
  if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX ||
      rt_device_get(0, &first) != CUDA_SUCCESS)
    return false;
  *value = rt_device_attribute(first, attribute);
  return true;
}

static const char *answer_error_name(int error) {
  return cudaGetErrorName(error);
}

static const char *answer_error_string(int error) {
  return cudaGetErrorString(error);
}

static const device_answers answers = {answer_attribute, answer_error_name, answer_error_string,
                                       CUDART_VERSION};

void *cuda_open_own_driver(void) {
  char path[PATH_MAX + sizeof "/libcuda.so.1"];
  snprintf(path, sizeof path, "%s/libcuda.so.1", cuda_own_folder());
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static CUresult start(void) {
  static rt_settings settings;
  diag error;
  if (!rt_settings_read(&settings, &error)) {
    say_line(error.text);
    return CUDA_ERROR_NO_DEVICE;
  }
  // The loader answers a request by name with the first library that it loaded under that name,
  // without asking the auditor. That must not be NVIDIA's.
  if (strstr(settings.device, "gpu") || strstr(settings.device, "auto")) cuda_open_own_driver();
  const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
  rt_options options = {
      .device = settings.device,
      .device_count = settings.device_count,
      .visible_devices = getenv("CUDA_VISIBLE_DEVICES"),
      .trace_path = settings.trace_path,
      .probes = settings.probes,
      .counts_path = settings.counts_path,
      .device_options = {.threads = settings.threads,
                         .log = settings.log ? say_line : NULL,
                         .cache_folder = settings.cache_folder[0] ? settings.cache_folder : NULL,
                         .plugin_folder = cuda_own_folder(),
                         .always_compile = settings.always_compile,
                         .answers = &answers,
                         .perf_map = settings.perf_map,
                         .shuffles = settings.shuffles,
                         .seed = settings.seed},
      .blocking_launches = blocking && strcmp(blocking, "1") == 0,
      .report = say_line,
      .print = print};
  const char *channel = getenv(CHECK_VARIABLE);
  const char *folder = getenv(PROFILE_VARIABLE);
  if ((channel && !check_start(channel, &options, &error)) ||
      (folder && !profile_start(folder, &options, &error))) {
    say_line(error.text);
    return CUDA_ERROR_NO_DEVICE;
  }
  return rt_start(&options);
}

CUresult cuda_start(void) {
  static bool tried;
  static CUresult status;
  if (!tried) status = start();
  tried = true;
  return status == CUDA_SUCCESS ? rt_status() : status;
}

CUresult cuda_ready(void) {
  return cuda_is_runtime_call() ? cuda_start() : rt_status();
}

CUresult cuInit(unsigned Flags) {
  return Flags ? CUDA_ERROR_INVALID_VALUE : cuda_start();
}

CUresult cuDriverGetVersion(int *driverVersion) {
  return CUDA_GIVE(driverVersion, CUDA_VERSION);
}
CUDA_ALIAS(cudaDriverGetVersion, cuDriverGetVersion);

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
  enum { LAST_OF_12 = 12090 };
  return CUDA_GIVE(runtimeVersion,
                   cuda_this_thread.call.api == CUDA_RUNTIME_12 ? LAST_OF_12 : CUDART_VERSION);
}

// With no profiler attached these do nothing on a GPU either.
CUresult cuProfilerStart(void) {
  rt_context *context;
  return cuda_context(&context);
}
CUDA_ALIAS(cuProfilerStop, cuProfilerStart);
CUDA_ALIAS(cudaProfilerStart, cuProfilerStart);
CUDA_ALIAS(cudaProfilerStop, cuProfilerStart);
