// What each family of routines reads and writes.
#include <stdlib.h>
#include <string.h>

#include "cuda/blas/compute.h"

#define NUMBER(name) (call->numbers[BLAS_##name])
#define OPERAND(name) (&call->operands[BLAS_##name])

static blas_operand *matrix(blas_operand *o, int64_t rows, int64_t columns, bool is_transposed) {
  o->rows = is_transposed ? columns : rows;
  o->columns = is_transposed ? rows : columns;
  return o;
}

static blas_operand *vector(blas_operand *o, int64_t length) {
  return matrix(o, 1, length, false);
}

// An n by n matrix: in full, as a band, or as a packed triangle.
static blas_operand *square(const blas_call *call, blas_operand *o, blas_argument_id leading) {
  if (!blas_takes(call->routine, leading))
    return matrix(o, NUMBER(N) * (NUMBER(N) + 1) / 2, 1, false);
  return matrix(o, blas_takes(call->routine, BLAS_ARGUMENT_k) ? NUMBER(K) + 1 : NUMBER(N),
                NUMBER(N), false);
}

static void written(blas_operand *o) {
  o->is_written = true;
}

static void vectors(blas_call *call) {
  vector(OPERAND(X), NUMBER(N));
  vector(OPERAND(Y), NUMBER(N));
}

static void reduction(blas_call *call) {
  vectors(call);
  written(OPERAND(RESULT));
}

static void into_x(blas_call *call) {
  vectors(call);
  written(OPERAND(X));
}

static void into_y(blas_call *call) {
  vectors(call);
  written(OPERAND(Y));
}

static void into_both(blas_call *call) {
  into_x(call);
  written(OPERAND(Y));
  OPERAND(BETA)->work_type = call->type; // so that one routine serves a real or a complex sine
}

static void rotm(blas_call *call) {
  into_both(call);
  OPERAND(ALPHA)->rows = 5;
}

static void rotg(blas_call *call) {
  written(OPERAND(A));
  written(OPERAND(B));
  written(OPERAND(ALPHA));
  written(OPERAND(BETA));
}

static void rotmg(blas_call *call) {
  written(OPERAND(A));
  written(OPERAND(B));
  written(OPERAND(X));
  written(matrix(OPERAND(ALPHA), 5, 1, false));
}

static void gemv(blas_call *call) {
  bool is_band = blas_takes(call->routine, BLAS_ARGUMENT_kl), is_empty = !NUMBER(M) || !NUMBER(N);
  matrix(OPERAND(A), is_band ? NUMBER(KL) + NUMBER(KU) + 1 : NUMBER(M), NUMBER(N), false);
  vector(OPERAND(X), NUMBER(TRANS) ? NUMBER(M) : NUMBER(N));
  written(vector(OPERAND(Y), is_empty ? 0 : NUMBER(TRANS) ? NUMBER(N) : NUMBER(M)));
}

static void symv(blas_call *call) {
  square(call, OPERAND(A), BLAS_ARGUMENT_lda);
  into_y(call);
}

static void trmv(blas_call *call) {
  square(call, OPERAND(A), BLAS_ARGUMENT_lda);
  into_x(call);
}

static void ger(blas_call *call) {
  vector(OPERAND(X), NUMBER(M));
  vector(OPERAND(Y), NUMBER(N));
  written(matrix(OPERAND(A), NUMBER(M), NUMBER(N), false));
}

static void syr(blas_call *call) {
  vectors(call);
  written(square(call, OPERAND(A), BLAS_ARGUMENT_lda));
}

static void gemm(blas_call *call) {
  matrix(OPERAND(A), NUMBER(M), NUMBER(K), NUMBER(TRANS));
  matrix(OPERAND(B), NUMBER(K), NUMBER(N), NUMBER(TRANSB));
  written(matrix(OPERAND(C), NUMBER(M), NUMBER(N), false));
}

static void symm(blas_call *call) {
  int64_t order = NUMBER(SIDE) ? NUMBER(N) : NUMBER(M);
  matrix(OPERAND(A), order, order, false);
  matrix(OPERAND(B), NUMBER(M), NUMBER(N), false);
  written(matrix(OPERAND(C), NUMBER(M), NUMBER(N), false));
}

static void trsm(blas_call *call) {
  symm(call);
  written(OPERAND(B));
}

static void syrk(blas_call *call) {
  matrix(OPERAND(A), NUMBER(N), NUMBER(K), NUMBER(TRANS));
  matrix(OPERAND(B), NUMBER(N), NUMBER(K), NUMBER(TRANS));
  written(matrix(OPERAND(C), NUMBER(N), NUMBER(N), false));
}

static void geam(blas_call *call) {
  matrix(OPERAND(A), NUMBER(M), NUMBER(N), NUMBER(TRANS));
  matrix(OPERAND(B), NUMBER(M), NUMBER(N), NUMBER(TRANSB));
  written(matrix(OPERAND(C), NUMBER(M), NUMBER(N), false));
}

static void dgmm(blas_call *call) {
  geam(call);
  vector(OPERAND(X), NUMBER(SIDE) ? NUMBER(N) : NUMBER(M));
}

static void repack(blas_call *call) {
  square(call, OPERAND(A), BLAS_ARGUMENT_lda);
  written(square(call, OPERAND(C), BLAS_ARGUMENT_ldc));
}

static void getrs(blas_call *call) {
  matrix(OPERAND(A), NUMBER(N), NUMBER(N), false);
  written(matrix(OPERAND(B), NUMBER(N), NUMBER(K), false));
  vector(OPERAND(PIVOTS), NUMBER(N))->stride = NUMBER(N);
  OPERAND(PIVOTS)->is_optional = true;
}

static void getri(blas_call *call) {
  getrs(call);
  written(matrix(OPERAND(C), NUMBER(N), NUMBER(N), false));
  written(vector(OPERAND(RESULT), NUMBER(N) > 0));
  OPERAND(RESULT)->stride = 1;
}

static void getrf(blas_call *call) {
  getri(call);
  written(OPERAND(A));
  written(OPERAND(PIVOTS));
}

enum {
  LEVEL_1 = BLAS_ANY_SIZE | BLAS_ANY_INCX | BLAS_ANY_INCY,
  ONE_VECTOR = LEVEL_1 | BLAS_FORWARDS,
};

// Sorted by name.
static const blas_family families[] = {
    {"amax", reduction, blas_run_reduction, ONE_VECTOR},
    {"amin", reduction, blas_run_reduction, ONE_VECTOR},
    {"asum", reduction, blas_run_reduction, ONE_VECTOR},
    {"axpy", into_y, blas_run_same, LEVEL_1},
    {"copy", into_y, blas_run_same, LEVEL_1},
    {"dgmm", dgmm, blas_run_dgmm, BLAS_ANY_INCX},
    {"dot", reduction, blas_run_reduction, LEVEL_1},
    {"dotc", reduction, blas_run_reduction, LEVEL_1},
    {"gbmv", gemv, blas_run_same, 0},
    {"geam", geam, blas_run_geam, 0},
    {"gemm", gemm, blas_run_same, 0},
    {"gemv", gemv, blas_run_same, BLAS_ANY_SIZE | BLAS_ANY_INCX | BLAS_FORGIVING},
    {"ger", ger, blas_run_same, 0},
    {"gerc", ger, blas_run_same, 0},
    {"geru", ger, blas_run_same, 0},
    {"getrf", getrf, blas_run_getrf, BLAS_FORGIVING},
    {"getri", getri, blas_run_getri, BLAS_FORGIVING},
    {"getrs", getrs, blas_run_getrs, 0},
    {"hbmv", symv, blas_run_same, 0},
    {"hemm", symm, blas_run_same, 0},
    {"hemv", symv, blas_run_same, BLAS_FORGIVING},
    {"her", syr, blas_run_same, 0},
    {"her2", syr, blas_run_same, 0},
    {"her2k", syrk, blas_run_same, 0},
    {"herk", syrk, blas_run_same, 0},
    {"hpmv", symv, blas_run_same, 0},
    {"hpr", syr, blas_run_same, 0},
    {"hpr2", syr, blas_run_same, 0},
    {"nrm2", reduction, blas_run_reduction, ONE_VECTOR},
    {"rot", into_both, blas_run_same, LEVEL_1},
    {"rotg", rotg, blas_run_rotg, 0},
    {"rotm", rotm, blas_run_same, LEVEL_1},
    {"rotmg", rotmg, blas_run_same, 0},
    {"sbmv", symv, blas_run_same, 0},
    {"scal", into_x, blas_run_scal, ONE_VECTOR},
    {"spmv", symv, blas_run_same, 0},
    {"spr", syr, blas_run_same, 0},
    {"spr2", syr, blas_run_same, 0},
    {"swap", into_both, blas_run_same, LEVEL_1},
    {"symm", symm, blas_run_same, 0},
    {"symv", symv, blas_run_same, BLAS_FORGIVING},
    {"syr", syr, blas_run_same, 0},
    {"syr2", syr, blas_run_syr2, 0},
    {"syr2k", syrk, blas_run_same, 0},
    {"syrk", syrk, blas_run_same, 0},
    {"tbmv", trmv, blas_run_same, 0},
    {"tbsv", trmv, blas_run_same, 0},
    {"tpmv", trmv, blas_run_same, 0},
    {"tpsv", trmv, blas_run_same, 0},
    {"tpttr", repack, blas_run_repack, 0},
    {"trmm", symm, blas_run_trmm, 0},
    {"trmv", trmv, blas_run_same, 0},
    {"trsm", trsm, blas_run_same, 0},
    {"trsv", trmv, blas_run_same, 0},
    {"trttp", repack, blas_run_repack, 0},
};

static int compare_name(const void *name, const void *family) {
  return strcmp(name, ((const blas_family *)family)->name);
}

const blas_family *blas_family_named(const char *name) {
  return bsearch(name, families, COUNT_OF(families), sizeof *families, compare_name);
}

blas_slot blas_factor_of(const blas_call *call, blas_slot slot) {
  if (slot != BLAS_A && slot != BLAS_B) return BLAS_SLOT_COUNT;
  if (call->family->shape == geam) return slot == BLAS_A ? BLAS_ALPHA : BLAS_BETA;
  return call->family->shape == gemm ? BLAS_ALPHA : BLAS_SLOT_COUNT;
}
