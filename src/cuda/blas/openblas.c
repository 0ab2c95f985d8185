#include "cuda/blas/openblas.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *library;
static const char *prefix = ""; // of its symbols
static arena names;
static map functions;

static void *find(const char *name, const char *suffix) {
  char symbol[64];
  snprintf(symbol, sizeof symbol, "%s%s%s", prefix, name, suffix);
  return dlsym(library, symbol);
}

// Where conda and pip put it in the environment that Margay is installed in.
static void *open_beside(void) {
  static const char *const places[] = {"libopenblas.so.0",
                                       "python3*/*-packages/scipy_openblas32/lib/libscipy_*.so"};
  void *opened = NULL;
  for (size_t i = 0; !opened && i < COUNT_OF(places); i++) {
    char pattern[2 * PATH_MAX + 128], *end = pattern;
    for (const char *c = cuda_own_folder(); *c; *end++ = *c++)
      if (strchr("*?[\\", *c)) *end++ = '\\';
    stpcpy(stpcpy(end, "/../"), places[i]);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0) opened = dlopen(found.gl_pathv[0], RTLD_NOW);
    globfree(&found);
  }
  return opened;
}

static bool open_library(unsigned threads, diag *error) {
  static const char soname[] = "libopenblas.so.0";
  // If the program uses it too, the number of threads is the program's to set.
  if ((library = dlopen(soname, RTLD_NOW | RTLD_NOLOAD))) return true;
  if (!(library = open_beside()) && !(library = dlopen(soname, RTLD_NOW)))
    return diag_fail(error,
                     "cuBLAS needs OpenBLAS (%s); install it with `apt install libopenblas0` or, "
                     "beside Margay's wheel, `pip install scipy-openblas32`",
                     dlerror());
  if (!find("sgemm", "_")) prefix = "scipy_";
  void (*set_threads)(int) = find("openblas_set_num_threads", "");
  if (set_threads) set_threads((int)threads);
  return true;
}

bool blas_open_library(unsigned threads, diag *error) {
  pthread_mutex_lock(&lock);
  bool is_open = library || open_library(threads, error);
  pthread_mutex_unlock(&lock);
  return is_open;
}

static void *function_named(const char *name) {
  size_t length = strlen(name);
  pthread_mutex_lock(&lock);
  void *function = (void *)map_get(&functions, name, length);
  if (!function) {
    function = find(name, "_");
    *map_insert(&names, &functions, arena_string(&names, name, length), length) =
        (uintptr_t)function;
  }
  pthread_mutex_unlock(&lock);
  if (function) return function;
  cuda_say("this OpenBLAS has no %s; install one that includes LAPACK", name);
  abort();
}

char blas_letter_of(cudaDataType type) {
  return (blas_is_complex(type) ? "cz" : "sd")[blas_real_of(type) == CUDA_R_64F];
}

// Fortran wants the length of each string after the arguments, wherever they end.
#define CALL(type, function, a)                                                                    \
  ((type(*)(word, word, word, word, word, word, word, word, word, word, word, word, word, word,    \
            word, word))(function))((a)[0], (a)[1], (a)[2], (a)[3], (a)[4], (a)[5], (a)[6],        \
                                    (a)[7], (a)[8], (a)[9], (a)[10], (a)[11], (a)[12], (a)[13],    \
                                    (word)1, (word)1)
typedef const void *word;

double complex blas_evaluate(const char *name, cudaDataType result,
                             const void *const arguments[BLAS_MOST_ARGUMENTS]) {
  void *function = function_named(name);
  word a[BLAS_MOST_ARGUMENTS];
  for (int i = 0; i < BLAS_MOST_ARGUMENTS; i++) a[i] = arguments[i] ? arguments[i] : (word)1;
  switch (result) {
  case CUDA_R_32F: return CALL(float, function, a);
  case CUDA_R_64F: return CALL(double, function, a);
  case CUDA_C_32F: return CALL(float complex, function, a);
  case CUDA_C_64F: return CALL(double complex, function, a);
  default: return CALL(int, function, a);
  }
}

void blas_invoke(cudaDataType type, const char *stem,
                 const void *const arguments[BLAS_MOST_ARGUMENTS]) {
  char name[16] = {blas_letter_of(type)};
  strncat(name, stem, sizeof name - 2);
  blas_evaluate(name, CUDA_R_32I, arguments);
}
