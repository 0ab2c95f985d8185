// Copying vectors and matrices. Getting and setting are alike, since an address says where it is.
#include "cuda/copy.h"
#include "cuda/blas/blas.h"

static blas_status matrix(int64_t rows, int64_t columns, int64_t size, const void *from,
                          int64_t from_step, void *to, int64_t to_step, cudaStream_t stream) {
  if (rows < 0 || columns < 0 || size <= 0 || from_step <= 0 || to_step <= 0)
    return BLAS_INVALID_VALUE;
  if (!rows || !columns) return BLAS_SUCCESS;
  uint64_t unit = size;
  cudaError_t status =
      (from_step == rows && to_step == rows) || columns == 1
          ? cudaMemcpyAsync(to, from, unit * rows * columns, cudaMemcpyDefault, stream)
          : cudaMemcpy2DAsync(to, unit * to_step, from, unit * from_step, unit * rows, columns,
                              cudaMemcpyDefault, stream);
  return status == cudaSuccess ? BLAS_SUCCESS : BLAS_MAPPING_ERROR;
}

static blas_status vector(int64_t n, int64_t size, const void *from, int64_t from_step, void *to,
                          int64_t to_step, cudaStream_t stream) {
  return n < 0 ? BLAS_MAPPING_ERROR : matrix(1, n, size, from, from_step, to, to_step, stream);
}

#define COPIES(verb, width, integer)                                                               \
  blas_status cublas##verb##VectorAsync##width(integer n, integer size, const void *x,             \
                                               integer incx, void *y, integer incy,                \
                                               cudaStream_t stream) {                              \
    return vector(n, size, x, incx, y, incy, stream);                                              \
  }                                                                                                \
  blas_status cublas##verb##Vector##width(integer n, integer size, const void *x, integer incx,    \
                                          void *y, integer incy) {                                 \
    return vector(n, size, x, incx, y, incy, CUDA_SYNCHRONOUS);                                    \
  }                                                                                                \
  blas_status cublas##verb##MatrixAsync##width(integer m, integer n, integer size, const void *a,  \
                                               integer lda, void *b, integer ldb,                  \
                                               cudaStream_t stream) {                              \
    return matrix(m, n, size, a, lda, b, ldb, stream);                                             \
  }                                                                                                \
  blas_status cublas##verb##Matrix##width(integer m, integer n, integer size, const void *a,       \
                                          integer lda, void *b, integer ldb) {                     \
    return matrix(m, n, size, a, lda, b, ldb, CUDA_SYNCHRONOUS);                                   \
  }

COPIES(Set, , int)
COPIES(Get, , int)
COPIES(Set, _64, int64_t)
COPIES(Get, _64, int64_t)
