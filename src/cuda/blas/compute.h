// The families' `run` functions.
#pragma once

#include "cuda/blas/call.h"

typedef void blas_runner(const blas_call *call, blas_view *views);

// Calls the BLAS routine that has the family's name and the call's arguments.
blas_runner blas_run_same;
// The others.
blas_runner blas_run_reduction, blas_run_scal, blas_run_rotg, blas_run_syr2, blas_run_trmm,
    blas_run_geam, blas_run_dgmm, blas_run_repack, blas_run_getrf, blas_run_getrs, blas_run_getri;
