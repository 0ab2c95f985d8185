// Cases that each load one part of a processor: launching, the pipes, and shared memory.
#pragma once

#include <cuda_fp16.h>
#include <mma.h>

#include "cases.h"

__global__ void empty() {}

__global__ void touch(float *x) {
  x[THREAD] += 1;
}

// Code that runs once, so that fetching it takes the time.
template <int LENGTH> __global__ void straight(float *x, float a) {
  float v[4] = {a, a + 1, a + 2, a + threadIdx.x};
#pragma unroll
  for (int i = 0; i < LENGTH; i++) v[i % 4] = v[i % 4] * a + v[(i + 2) % 4];
  x[THREAD] = v[0] + v[1] + v[2] + v[3];
}

#define OPERATION(name, type, ...)                                                                 \
  struct name {                                                                                    \
    using T = type;                                                                                \
    static __device__ T step(T x, T a) {                                                           \
      return __VA_ARGS__;                                                                          \
    }                                                                                              \
  }

OPERATION(real_fma, float, -x *a + 1.3F);
OPERATION(dfma, double, -x *a + 1.3);
OPERATION(logic, unsigned, (x >> 3) ^ (x + a + 77));
OPERATION(imad, unsigned, x *x + a + 1);
OPERATION(lmad, uint64_t, x *x + a + 1);
OPERATION(choose, float, x > a ? x - 0.3F : x + a);
OPERATION(sine, float, __sinf(x + a));
OPERATION(fexp, float, expf(-x *a));
OPERATION(real_divide, float, 2.5F / (x + a));
OPERATION(froot, float, sqrtf(x + a));
OPERATION(ddivide, double, 2.5 / (x + a));
OPERATION(droot, double, sqrt(x + a));
OPERATION(idivide, int, (a + 1000000) / (x | 1));
OPERATION(ldivide, int64_t, (a + 1000000) / (x | 1));
OPERATION(truncate, float, (float)(int)(x *a + 9.5F));
OPERATION(widen, float, (float)(x * 0.3 + a));
OPERATION(shuffle, float, __shfl_xor_sync(~0U, x, 1) * a);
OPERATION(barrier, float, (__syncthreads(), -x *a + 1.3F));

template <class Op, int CHAINS> __global__ void repeat(float *out, float a, int turns) {
  using T = typename Op::T;
  T x[CHAINS], sum = 0;
  for (int c = 0; c < CHAINS; c++) x[c] = T(THREAD * 1.37F + c);
#pragma unroll 8
  for (int i = 0; i < turns; i++)
    for (int c = 0; c < CHAINS; c++) x[c] = Op::step(x[c], T(a));
  for (int c = 0; c < CHAINS; c++) sum += x[c];
  out[THREAD] = float(sum);
}

template <class Op, int CHAINS>
void add_repeat(std::string name, int blocks, int threads, int turns) {
  add_case(name, [=]() -> Launch {
    float *out = floats(blocks * threads);
    return [=] { repeat<Op, CHAINS><<<blocks, threads>>>(out, 0.9993F, turns); };
  });
}

template <class Op> void add_operation(std::string name, int turns) {
  add_repeat<Op, 1>("latency_" + name, 1, 32, 4 * turns);
  add_repeat<Op, 4>("rate_" + name, 1, 1024, turns);
}

__global__ void branches(float *out, float a, int turns, int paths) {
  float x = threadIdx.x;
#pragma unroll 1
  for (int i = 0; i < turns; i++) {
    x = x * a + 1;
    if ((threadIdx.x + i) % 4 < paths) continue;
#pragma unroll 1
    for (int k = 0; k < paths; k++) x = x * a - 1;
  }
  out[THREAD] = x;
}

__global__ void tensor(float *out, int turns) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  for (int i = 0; i < a.num_elements; i++) a.x[i] = b.x[i] = out[(threadIdx.x + 37 * i) % 256] - 1;
  fill_fragment(c, 0);
  for (int i = 0; i < turns; i++) mma_sync(c, a, b, c);
  store_matrix_sync(out + 256 + THREAD / 32 * 256, c, 16, mem_row_major);
}

// Lane l reads element l / share * stride.
template <class T> __global__ void shared_loads(float *out, int stride, int share, int turns) {
  __shared__ T tile[2048];
  for (int i = threadIdx.x; i < 2048; i += blockDim.x) tile[i].x = i * 1.37F;
  __syncthreads();
  float sum = 0;
  int at = threadIdx.x % 32 / share * stride;
#pragma unroll 8
  for (int i = 0; i < turns; i++) {
    T v = tile[at + i];
    for (int k = 0; k < sizeof v / 4; k++) sum += ((float *)&v)[k];
  }
  out[THREAD] = sum;
}

template <class T> void add_shared(int stride, int share, int blocks = 1) {
  add_case(named("shared", sizeof(T), stride, share, blocks), [=]() -> Launch {
    float *out = floats(blocks * 1024);
    return [=] { shared_loads<T><<<blocks, 1024>>>(out, stride, share, 1024); };
  });
}

__global__ void shared_chase(int *out, int turns) {
  __shared__ int next[32];
  int at = threadIdx.x;
  next[at] = (at + 1) % 32;
  __syncthreads();
  for (int i = 0; i < turns; i++) at = next[at];
  out[threadIdx.x] = at;
}

template <class T> __global__ void shared_atomics(T *out, int spread, T amount, int turns) {
  __shared__ T bins[1024];
  bins[threadIdx.x] = 0;
  __syncthreads();
  int at = threadIdx.x / spread;
  for (int i = 0; i < turns; i++) atomicAdd(&bins[(at + 32 * i) % 1024], amount ? amount + at : 1);
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x];
}

__constant__ float table[1024];

__global__ void constants(float *out, int spread, int turns) {
  float sum = 0;
  for (int i = 0; i < turns; i++) sum += table[(threadIdx.x % spread + i) % 256];
  out[THREAD] = sum;
}

__global__ void local_array(float *out, int step, int turns) {
  float own[32];
  for (int i = 0; i < 32; i++) own[i] = i;
  for (int i = 0; i < turns; i++) own[i * step % 32] += i;
  out[THREAD] = own[step];
}

static void add_small(std::string name, std::function<void(float *)> launch) {
  add_case(name, [=]() -> Launch {
    float *x = floats(1 << 21);
    return [=] { launch(x); };
  });
}

static void add_units() {
  int shapes[][2] = {{1, 32}, {SMS, 256}, {8192, 32}, {65536, 32}, {16384, 256}, {4096, 1024}};
  for (auto [blocks, threads] : std::vector<std::pair<int, int>>{{1, 32}, {SMS, 256}, {2048, 1024}})
    add_small(named("touch", blocks, threads),
              [blocks = blocks, threads = threads](float *x) { touch<<<blocks, threads>>>(x); });
  for (int *shape : shapes) {
    int blocks = shape[0], threads = shape[1];
    add_small(named("empty", blocks, threads), [=](float *) { empty<<<blocks, threads>>>(); });
  }
  add_small("straight_256", [](float *x) { straight<256><<<1, 32>>>(x, 0.5F); });
  add_small("straight_2048", [](float *x) { straight<2048><<<1, 32>>>(x, 0.5F); });

  add_operation<real_fma>("ffma", 1024);
  add_operation<dfma>("dfma", 1024);
  add_operation<logic>("logic", 512);
  add_operation<imad>("imad", 1024);
  add_operation<lmad>("lmad", 256);
  add_operation<choose>("choose", 256);
  add_operation<sine>("sine", 256);
  add_operation<fexp>("fexp", 128);
  add_operation<real_divide>("fdivide", 128);
  add_operation<froot>("froot", 128);
  add_operation<ddivide>("ddivide", 64);
  add_operation<droot>("droot", 64);
  add_operation<idivide>("idivide", 64);
  add_operation<ldivide>("ldivide", 64);
  add_operation<truncate>("truncate", 128);
  add_operation<widen>("widen", 128);
  add_operation<shuffle>("shuffle", 256);
  add_operation<barrier>("barrier", 256);
  add_repeat<real_fma, 4>("full_ffma", 2 * SMS, 1024, 1024);
  add_repeat<real_fma, 1>("thin_ffma", SMS, 128, 16384);
  add_repeat<real_fma, 4>("half_ffma", SMS / 2, 1024, 2048);
  add_repeat<dfma, 4>("full_dfma", 2 * SMS, 1024, 512);
  add_repeat<logic, 4>("full_logic", 2 * SMS, 1024, 256);
  add_repeat<imad, 4>("full_imad", 2 * SMS, 1024, 512);
  add_repeat<sine, 4>("full_sine", 2 * SMS, 1024, 128);
  for (int threads : {32, 1024})
    for (int paths : {0, 2})
      add_small(named("branches", threads, paths),
                [=](float *x) { branches<<<1, threads>>>(x, 0.5F, 1024, paths); });
  add_small("latency_tensor", [](float *x) { tensor<<<1, 32>>>(x, 1024); });
  add_small("full_tensor", [](float *x) { tensor<<<SMS, 1024>>>(x, 512); });

  for (int stride : {0, 1, 2, 32}) add_shared<float1>(stride, 1);
  for (int share : {1, 2, 16, 32}) add_shared<float2>(1, share), add_shared<float4>(1, share);
  add_shared<float1>(1, 1, 2 * SMS);
  add_small("latency_shared", [](float *x) { shared_chase<<<1, 32>>>((int *)x, 2048); });
  for (int spread : {1, 4, 32}) {
    add_small(named("shared_int_atomics", spread),
              [=](float *x) { shared_atomics<<<1, 1024>>>((int *)x, spread, 3, 256); });
    add_small(named("shared_float_atomics", spread),
              [=](float *x) { shared_atomics<<<1, 1024>>>(x, spread, 3.0F, 32); });
  }
  for (int spread : {1, 8})
    add_small(named("constants", spread),
              [=](float *x) { constants<<<1, 1024>>>(x, spread, 512); });
  add_small("local_array", [](float *x) { local_array<<<SMS, 256>>>(x, 3, 256); });
}
