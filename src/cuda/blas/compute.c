#include "cuda/blas/compute.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/blas/openblas.h"

// A call's arguments as Fortran takes them.
typedef struct fortran {
  const void *arguments[BLAS_MOST_ARGUMENTS];
  int sizes[BLAS_NUMBER_COUNT];
} fortran;

// In a symmetric or Hermitian update, cuBLAS takes either kind of transposition for the right one.
static const char *transpositions(const blas_call *call) {
  if (!blas_is_complex(call->type) || strncmp(call->family->name, "syr", 3) == 0) return "NTT";
  return strncmp(call->family->name, "her", 3) == 0 ? "NCC" : "NTC";
}

static const char *letter_of(const blas_call *call, blas_number option) {
  const char *letters = option == BLAS_UPLO ? "LU" : option == BLAS_DIAG ? "NU" : "LR";
  if (option == BLAS_TRANS || option == BLAS_TRANSB) letters = transpositions(call);
  return letters + call->numbers[option];
}

static void translate(const blas_call *call, blas_view *views, fortran *f) {
  *f = (fortran){0};
  const void **next = f->arguments;
  BLAS_EACH_ARGUMENT(argument, call->routine) {
    unsigned target = argument->target;
    switch (argument->kind) {
    case BLAS_IS_OPTION: *next++ = letter_of(call, target); break;
    case BLAS_IS_SIZE:
      f->sizes[target] = (int)call->numbers[target];
      *next++ = &f->sizes[target];
      break;
    case BLAS_IS_LEADING:
    case BLAS_IS_INCREMENT: *next++ = &views[target].step; break;
    case BLAS_IS_BUFFER:
    case BLAS_IS_LIST:
    case BLAS_IS_SCALAR:
    case BLAS_IS_REAL: *next++ = views[target].data; break;
    default: break;
    }
  }
}

static double complex get(const blas_call *call, blas_view view, int64_t row, int64_t column) {
  return blas_load(call->type, view.data, row + column * view.step);
}

static void put(const blas_call *call, blas_view view, int64_t row, int64_t column,
                double complex value) {
  blas_store(call->type, view.data, row + column * view.step, value);
}

static double complex element(const blas_call *call, const blas_view *views, blas_slot vector,
                              int64_t index) {
  int64_t first = views[vector].step < 0 ? call->operands[vector].columns - 1 : 0;
  return get(call, views[vector], 0, index - first);
}

static char *column_of(const blas_call *call, blas_view view, int64_t column) {
  return (char *)view.data + column * view.step * blas_size_of(call->type);
}

// C is beta times C, or zero whatever it holds if beta is.
static void only_scale(const blas_call *call, blas_view *views) {
  double complex beta = get(call, views[BLAS_BETA], 0, 0);
  for (int64_t j = 0; j < call->numbers[BLAS_N]; j++)
    for (int64_t i = 0; i < call->numbers[BLAS_M]; i++)
      put(call, views[BLAS_C], i, j, beta == 0 ? 0 : beta * get(call, views[BLAS_C], i, j));
}

void blas_run_same(const blas_call *call, blas_view *views) {
  fortran f;
  translate(call, views, &f);
  if (strcmp(call->family->name, "gemm") == 0 && !views[BLAS_A].data)
    only_scale(call, views);
  else
    blas_invoke(call->type, call->family->name, f.arguments);
}

void blas_run_reduction(const blas_call *call, blas_view *views) {
  const char *stem = call->family->name;
  cudaDataType result = call->operands[BLAS_RESULT].work_type;
  char name[16], letter = blas_letter_of(call->type);
  if (strncmp(stem, "dot", 3) == 0)
    snprintf(name, sizeof name, "%cdot%s", letter,
             !blas_is_complex(result) ? "" : (stem[3] ? "c" : "u"));
  else if (blas_takes(call->routine, BLAS_ARGUMENT_index))
    snprintf(name, sizeof name, "i%c%s", letter, stem);
  else
    snprintf(name, sizeof name, "%s%c%s", letter == 'c' ? "s" : (letter == 'z' ? "d" : ""), letter,
             stem);
  fortran f;
  translate(call, views, &f);
  blas_store(result, views[BLAS_RESULT].data, 0,
             call->numbers[BLAS_N] ? blas_evaluate(name, result, f.arguments) : 0);
}

void blas_run_scal(const blas_call *call, blas_view *views) {
  cudaDataType factor = call->operands[BLAS_ALPHA].work_type;
  const char *stem = factor == call->type ? "scal" : (factor == CUDA_R_32F ? "sscal" : "dscal");
  fortran f;
  translate(call, views, &f);
  if (blas_load(factor, views[BLAS_ALPHA].data, 0) != 0) {
    blas_invoke(call->type, stem, f.arguments);
    return;
  }
  // OpenBLAS would turn a NaN into 0.
  for (int64_t i = 0; i < call->numbers[BLAS_N]; i++)
    put(call, views[BLAS_X], 0, i, 0.0 * get(call, views[BLAS_X], 0, i));
}

// Releases of OpenBLAS differ in the complex rotation.
void blas_run_rotg(const blas_call *call, blas_view *views) {
  double complex a = get(call, views[BLAS_A], 0, 0), b = get(call, views[BLAS_B], 0, 0);
  if (!blas_is_complex(call->type)) {
    blas_run_same(call, views);
    return;
  }
  double length = hypot(cabs(a), cabs(b));
  double complex phase = a == 0 ? 0 : a / cabs(a);
  put(call, views[BLAS_A], 0, 0, a == 0 ? b : phase * length);
  blas_store(blas_real_of(call->type), views[BLAS_ALPHA].data, 0, a == 0 ? 0 : cabs(a) / length);
  put(call, views[BLAS_BETA], 0, 0, a == 0 ? 1 : phase * conj(b) / length);
}

// Only the real routine is part of BLAS.
void blas_run_syr2(const blas_call *call, blas_view *views) {
  if (!blas_is_complex(call->type)) {
    blas_run_same(call, views);
    return;
  }
  int64_t n = call->numbers[BLAS_N];
  bool is_upper = call->numbers[BLAS_UPLO];
  double complex alpha = get(call, views[BLAS_ALPHA], 0, 0);
  for (int64_t j = 0; alpha != 0 && j < n; j++) {
    double complex x = element(call, views, BLAS_X, j), y = element(call, views, BLAS_Y, j);
    for (int64_t i = is_upper ? 0 : j; i < (is_upper ? j + 1 : n); i++)
      put(call, views[BLAS_A], i, j,
          get(call, views[BLAS_A], i, j) +
              alpha * (element(call, views, BLAS_X, i) * y + element(call, views, BLAS_Y, i) * x));
  }
}

// BLAS has only the form that writes over B.
void blas_run_trmm(const blas_call *call, blas_view *views) {
  for (int64_t j = 0; views[BLAS_B].data && j < call->numbers[BLAS_N]; j++)
    memmove(column_of(call, views[BLAS_C], j), column_of(call, views[BLAS_B], j),
            call->numbers[BLAS_M] * blas_size_of(call->type));
  views[BLAS_B] = views[BLAS_C];
  blas_run_same(call, views);
}

static double complex term(const blas_call *call, blas_view matrix, int64_t trans,
                           double complex factor, int64_t i, int64_t j) {
  if (!matrix.data) return 0;
  double complex value = trans ? get(call, matrix, j, i) : get(call, matrix, i, j);
  if (!blas_is_complex(call->type)) return creal(factor) * creal(value);
  return factor * (trans == BLAS_CONJUGATED ? conj(value) : value);
}

void blas_run_geam(const blas_call *call, blas_view *views) {
  enum { BAND = 32 }; // rows at a time, which keeps a transposed input in the cache
  const int64_t *numbers = call->numbers;
  double complex alpha = get(call, views[BLAS_ALPHA], 0, 0),
                 beta = get(call, views[BLAS_BETA], 0, 0);
  int64_t band = numbers[BLAS_TRANS] || numbers[BLAS_TRANSB] ? BAND : numbers[BLAS_M];
  for (int64_t top = 0; top < numbers[BLAS_M]; top += band)
    for (int64_t j = 0; j < numbers[BLAS_N]; j++)
      for (int64_t i = top; i < MIN_OF(top + band, numbers[BLAS_M]); i++)
        put(call, views[BLAS_C], i, j,
            term(call, views[BLAS_A], numbers[BLAS_TRANS], alpha, i, j) +
                term(call, views[BLAS_B], numbers[BLAS_TRANSB], beta, i, j));
}

void blas_run_dgmm(const blas_call *call, blas_view *views) {
  for (int64_t j = 0; j < call->numbers[BLAS_N]; j++) {
    for (int64_t i = 0; i < call->numbers[BLAS_M]; i++) {
      double complex factor = element(call, views, BLAS_X, call->numbers[BLAS_SIDE] ? j : i);
      put(call, views[BLAS_C], i, j, term(call, views[BLAS_A], BLAS_PLAIN, factor, i, j));
    }
  }
}

void blas_run_repack(const blas_call *call, blas_view *views) {
  fortran f;
  int info;
  translate(call, views, &f);
  f.arguments[5] = &info;
  blas_invoke(call->type, call->family->name, f.arguments);
}

// The number of the first zero on the diagonal, from 1; or 0.
static int first_zero(const blas_call *call, blas_view matrix) {
  for (int i = 0; i < call->numbers[BLAS_N]; i++)
    if (get(call, matrix, i, i) == 0) return i + 1;
  return 0;
}

static void factor_without_pivots(const blas_call *call, blas_view a) {
  int64_t n = call->numbers[BLAS_N];
  for (int64_t k = 0; k < n && get(call, a, k, k) != 0; k++) {
    for (int64_t i = k + 1; i < n; i++) put(call, a, i, k, get(call, a, i, k) / get(call, a, k, k));
    for (int64_t j = k + 1; j < n; j++)
      for (int64_t i = k + 1; i < n; i++)
        put(call, a, i, j, get(call, a, i, j) - get(call, a, i, k) * get(call, a, k, j));
  }
}

void blas_run_getrf(const blas_call *call, blas_view *views) {
  int n = (int)call->numbers[BLAS_N], info;
  blas_view a = views[BLAS_A];
  if (views[BLAS_PIVOTS].data)
    BLAS_INVOKE(call->type, "getrf", &n, &n, a.data, &a.step, views[BLAS_PIVOTS].data, &info);
  else
    factor_without_pivots(call, a);
  *(int *)views[BLAS_RESULT].data = first_zero(call, a);
}

// A pivot that is absent or out of range exchanges no rows.
static void solve(const blas_call *call, blas_view *views, blas_view b, int columns) {
  int n = (int)call->numbers[BLAS_N], info, *pivots = rt_alloc(n * sizeof *pivots);
  const int *given = views[BLAS_PIVOTS].data;
  for (int i = 0; i < n; i++)
    pivots[i] = given && given[i] >= 1 && given[i] <= n ? given[i] : i + 1;
  BLAS_INVOKE(call->type, "getrs", letter_of(call, BLAS_TRANS), &n, &columns, views[BLAS_A].data,
              &views[BLAS_A].step, pivots, b.data, &b.step, &info);
  free(pivots);
}

void blas_run_getrs(const blas_call *call, blas_view *views) {
  solve(call, views, views[BLAS_B], (int)call->numbers[BLAS_K]);
}

void blas_run_getri(const blas_call *call, blas_view *views) {
  int n = (int)call->numbers[BLAS_N];
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) put(call, views[BLAS_C], i, j, i == j);
  solve(call, views, views[BLAS_C], n);
  *(int *)views[BLAS_RESULT].data = first_zero(call, views[BLAS_A]);
}
