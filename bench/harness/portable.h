// Lets one function's text serve CUDA, OpenCL and C, where the work on an element is the same in
// all.
#pragma once

#if defined(__CUDACC__)
#define PORTABLE __device__ inline
#define GLOBAL
#define UNROLL _Pragma("unroll")
#elif defined(__OPENCL_VERSION__)
#define PORTABLE static inline
#define GLOBAL __global
#define UNROLL _Pragma("unroll")
#define expf exp
#define fabsf fabs
#define logf log
#define sqrtf sqrt
#else
#include <math.h>
#define PORTABLE static inline __attribute__((always_inline))
#define GLOBAL
#define UNROLL _Pragma("GCC unroll 80")
#endif
