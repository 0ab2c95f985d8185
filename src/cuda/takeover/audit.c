// The library that LD_AUDIT names. The dynamic loader shows it every library that a process looks
// for or has mapped, before that library's code runs. It lives in a namespace of its own, and loads
// the core library into the program's at the first CUDA call, so other processes pay very little.
#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/real_library.h"
#include "cuda/entry/entry.h"
#include "cuda/takeover/patch.h"

#define EXPORT __attribute__((visibility("default")))

enum { CANNOT_RUN = 126, LONGEST_NAME = 32 };

static char folder[PATH_MAX - LONGEST_NAME];

static const char *own_path(char path[PATH_MAX], const char *name) {
  snprintf(path, PATH_MAX, "%s/%s", folder, name);
  return path;
}

static void *core_function(const char *name) {
  char path[PATH_MAX];
  void *core = dlmopen(LM_ID_BASE, own_path(path, "libmargay.so"), RTLD_NOW | RTLD_LOCAL);
  void *function = core ? dlsym(core, name) : NULL;
  if (function) return function;
  dprintf(STDERR_FILENO, "margay: %s; build or install Margay again\n", dlerror());
  _exit(CANNOT_RUN);
}

// The gate in this library comes here, and patched code goes to that gate.
uint64_t margay_call(cuda_entry *entry, const cuda_frame *frame) {
  static __typeof__(margay_call) *_Atomic in_core;
  if (!in_core) in_core = (__typeof__(margay_call) *)core_function("margay_call");
  return in_core(entry, frame);
}

EXPORT unsigned la_version(unsigned version) {
  Dl_info self;
  char path[PATH_MAX];
  if (!dladdr(folder, &self) || !realpath(self.dli_fname, path)) return 0;
  snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
  return MIN_OF(version, LAV_CURRENT);
}

static char **arguments;
static bool has_started;

__attribute__((constructor)) static void keep_arguments(int count, char **words) {
  if (count > 0) arguments = words;
}

EXPORT void la_preinit(uintptr_t *cookie) {
  (void)cookie;
  has_started = true;
  if (!arguments || strncmp(basename(arguments[0]), "ptxas", strlen("ptxas")) != 0) return;
  margay_call(&(cuda_entry){.name = "ptxas", .api = CUDA_WATCHED},
              &(cuda_frame){.registers = {(uintptr_t)arguments}});
}

// Whether `name` is STEM.so..., or STEM-HASH.so... as in a Python wheel.
static bool is_library(const char *name, const char *stem) {
  size_t length = strlen(stem);
  return strncmp(name, stem, length) == 0 && (name[length] == '.' || name[length] == '-') &&
         strstr(name, ".so");
}

static const char *substitute_for(const char *name) {
  if (is_library(name, "libcuda")) return "libcuda.so.1";
  static const struct {
    const char *stem, *latest, *earlier;
  } versioned[] = {{"libcudart", "libcudart.so.13", "libcudart.so.12"},
                   {"libcublas", "libcublas.so.13", "libcublas.so.12"},
                   {"libcublasLt", "libcublasLt.so.13", "libcublasLt.so.12"}};
  for (size_t i = 0; i < COUNT_OF(versioned); i++) {
    if (!is_library(name, versioned[i].stem)) continue;
    const char *version = strstr(name, ".so") + strlen(".so");
    if (!*version || strncmp(version, ".13", 3) == 0) return versioned[i].latest;
    if (strncmp(version, ".12", 3) == 0) return versioned[i].earlier;
  }
  return NULL;
}

// With an auditor, the loader lays out thread-local storage before it has seen the program's
// libraries. These sanitizers need more than it keeps spare, and the room comes out of every
// thread's stack, so only their programs are started again with more.
static void make_room_for(const char *name) {
  static const char key[] = "glibc.rtld.optional_static_tls=";
  enum { BYTES = 2000000 };
  if (has_started || !arguments || !(is_library(name, "libtsan") || is_library(name, "liblsan")))
    return;
  const char *old = getenv("GLIBC_TUNABLES"), *last = NULL;
  for (const char *at = old; at && (at = strstr(at, key)); at++) last = at;
  char program[PATH_MAX], *tunables;
  if ((last && strtoul(last + strlen(key), NULL, 0) >= BYTES) || !getauxval(AT_BASE) ||
      !realpath("/proc/self/exe", program) ||
      asprintf(&tunables, "%s%s%s%d", old ? old : "", old ? ":" : "", key, BYTES) < 0)
    return;
  if (setenv("GLIBC_TUNABLES", tunables, true) == 0) execv(program, arguments);
  free(tunables);
}

// This wins over RPATH, RUNPATH and dlopen with a full path. The loader's lock is held.
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
  static char path[PATH_MAX];
  (void)cookie;
  if (strstr(name, BASE_REAL_LIBRARY_MARK)) return (char *)name;
  if (flag == LA_SER_ORIG) make_room_for(basename(name));
  const char *substitute = flag == LA_SER_ORIG ? substitute_for(basename(name)) : NULL;
  return (char *)(substitute ? own_path(path, substitute) : name);
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie) {
  (void)lmid;
  (void)cookie;
  size_t length = strlen(folder);
  bool is_ours = strncmp(map->l_name, folder, length) == 0 && map->l_name[length] == '/';
  const char *name = basename(map->l_name);
  cuda_binary binary;
  if (is_ours || substitute_for(name) || strstr(map->l_name, BASE_REAL_LIBRARY_MARK) ||
      !cuda_binary_open(*name ? map->l_name : "/proc/self/exe", &binary))
    return 0;
  diag error;
  if (is_library(name, "libnvrtc") || is_library(name, "libnvJitLink") ||
      is_library(name, "libcurand"))
    cuda_patch_watched(map, &binary);
  else if (!cuda_patch_runtime(map, &binary, &error))
    dprintf(
        STDERR_FILENO,
        "margay: cannot take over the CUDA runtime in %s: %s; build it with nvcc -cudart shared\n",
        *name ? map->l_name : "the program", error.text);
  cuda_binary_close(&binary);
  return 0;
}
