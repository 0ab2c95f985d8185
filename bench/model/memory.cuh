// Cases that each show one property of the caches, of device memory, or of atomics.
#pragma once

#include <cuda_pipeline.h>
#include <mma.h>

#include "cases.h"

template <class T> __device__ float total(T v) {
  float sum = 0;
  for (int k = 0; k < sizeof v / 4; k++) sum += ((float *)&v)[k];
  return sum;
}

// Lane l reads element `l / share % period * stride + offset`, nearly always from the L1.
template <class T>
__global__ void pattern(const T *x, float *out, int share, int period, int stride, int offset) {
  x += threadIdx.x % 32 / share % period * stride + offset;
  float sum = 0;
  for (int i = 0; i < 64; i++, x += offset >> 20) {
    for (int k = 0; k < 4; k++) sum += total(x[k * 1024]);
  }
  out[THREAD] = sum;
}

template <class T> void add_pattern(int share, int period, int stride, int offset, int blocks = 1) {
  add_case(named("pattern", sizeof(T), share, period, stride, offset, blocks), [=]() -> Launch {
    float *x = floats(1 << 20), *out = floats(blocks * 1024);
    return [=] { pattern<<<blocks, 1024>>>((T *)x, out, share, period, stride, offset); };
  });
}

// Every pass reads `count` elements `stride` apart, and starts `shift` threads further on.
__global__ void sweep(const float *x, float *out, int count, int stride, int passes, int shift) {
  float sum = 0;
  for (int pass = 0; pass < passes; pass++) {
    for (int i = (THREAD + pass * shift) % THREADS; i < count; i += THREADS) sum += x[i * stride];
    __syncthreads();
  }
  out[THREAD] = sum;
}

static void add_sweep(std::string name, dim3 shape, int count, int stride, int passes, int shift) {
  add_case(name, [=]() -> Launch {
    float *x = floats((size_t)count * stride), *out = floats(shape.x * shape.y);
    return [=] { sweep<<<shape.x, shape.y, shape.z - 1>>>(x, out, count, stride, passes, shift); };
  });
}

__global__ void random_reads(const float *x, float *out, unsigned count, int turns) {
  unsigned state = THREAD * 2654435761U;
  float sum = 0;
  for (int i = 0; i < turns; i++) {
    state = (state ^ state >> 15) * 2246822519U + 1;
    sum += x[__umulhi(state, count)];
  }
  out[THREAD] = sum;
}

enum Policy { SAME_STREAM, AFTER_STORE, AFTER_UPDATE, AFTER_PART, AFTER_ATOMIC, GLOBAL, VOLATILE };

// What the L2 keeps of each kind of access. `same` is `x`, which the compiler does not know.
template <Policy P> __global__ void policy(float *x, float *same, float *out, int count) {
  float sum = 0;
  for (int i = threadIdx.x; P != SAME_STREAM && i < count; i += blockDim.x) {
    if (P == AFTER_STORE || (P == AFTER_PART && i % 2)) x[i] = i;
    if (P == AFTER_UPDATE) x[i] += 1;
    if (P == AFTER_ATOMIC) atomicAdd(x + i, x[i]);
    if (P == GLOBAL) sum += __ldcg(x + i);
    if (P == VOLATILE) sum += ((volatile float *)x)[i];
  }
  __syncthreads();
  for (int i = P ? threadIdx.x : threadIdx.x % 32; i < count; i += P ? blockDim.x : 32)
    sum += P == GLOBAL ? __ldcg(same + i) : ((volatile float *)same)[i];
  out[THREAD] = sum;
}

template <Policy P> void add_policy(std::string name, int blocks = 1) {
  add_case("policy_" + name, [=]() -> Launch {
    float *x = floats(16384), *out = floats(blocks * 512);
    return [=] { policy<P><<<blocks, 512>>>(x, x, out, 16384); };
  });
}

template <int BYTES> __global__ void async_copy(const float *x, float *out) {
  __shared__ float4 tile[256];
  for (int i = 0; i < 32; i++) {
    __pipeline_memcpy_async(tile + threadIdx.x, x + (i / 2 * 256 + threadIdx.x) * BYTES / 4, BYTES);
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }
  out[THREAD] = tile[threadIdx.x].x;
}

template <class Layout> __global__ void matrix_loads(const half *x, float *out) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, Layout> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(c, out, 16, mem_row_major);
  for (int i = 0; i < 16; i++) {
    load_matrix_sync(a, x + 16 * i, 256);
    load_matrix_sync(b, x + 4096 + 16 * i, 256);
    mma_sync(c, a, b, c);
  }
  store_matrix_sync(out, c, 16, mem_row_major);
}

__global__ void chase(const int *next, int *out, int turns) {
  int at = 0;
  for (int i = 0; i < turns; i++) at = next[at];
  *out = at;
}

template <class T> __global__ void copy(const T *x, T *y, int from, int to) {
  y[(size_t)THREAD * to] = x[(size_t)THREAD * from];
}

template <class T> void add_copy(int count, int from, int to) {
  add_case(named("copy", sizeof(T), count >> 10, from, to), [=]() -> Launch {
    size_t words = count * sizeof(T) / 4;
    float *x = floats(words * from + 4), *y = floats(words * to + 4);
    return [=] { copy<<<count / 256, 256>>>((T *)x, (T *)y, from, to); };
  });
}

__global__ void stores(float *x, int stride, int turns) {
  for (int i = 0; i < turns; i++) x[THREAD * stride + i % 2 * THREADS * stride] = i;
}

template <class T> __global__ void atomics(T *bins, const int *keys, T amount) {
  atomicAdd(bins + keys[THREAD], amount);
}

template <class T> __global__ void one_counter(T *counter, T *out, T amount, bool keeps) {
  if (keeps)
    out[THREAD] = atomicAdd(counter, amount);
  else
    atomicAdd(counter, amount + threadIdx.x);
}

__global__ void row_atomics(float *x, int width) {
  atomicAdd(x + THREAD % width, 1.0F);
}

__global__ void texture_blur(cudaTextureObject_t t, float *out, int taps) {
  float sum = 0;
  for (int i = 0; i < taps; i++) sum += tex2D<float>(t, THREAD + i, ROW);
  out[ROW * THREADS + THREAD] = sum;
}

static void add_on(std::string name, size_t count, std::function<void(float *, float *)> launch) {
  add_case(name, [=]() -> Launch {
    float *x = floats(count), *out = floats(1 << 19);
    return [=] { launch(x, out); };
  });
}

static void add_first_level() {
  for (int stride : {0, 1, 2, 8, 32, 33, 64, 96, 256, 1024, 4096})
    add_pattern<float>(1, 32, stride, 0);
  add_pattern<float>(1, 32, 1, 1);
  add_pattern<float>(1, 32, 1, 0, 8 * SMS);
  for (auto [share, period] : {std::pair{1, 32}, {32, 32}, {2, 32}, {1, 8}, {1, 16}, {8, 32}}) {
    add_pattern<float2>(share, period, 1, 0);
    add_pattern<float4>(share, period, 1, 0);
  }
  add_pattern<float2>(1, 32, 1, 1);
  add_pattern<float4>(1, 32, 1, 1);
  for (int kib : {128, 176, 192, 208, 224, 240, 256, 320, 512})
    add_sweep(named("l1_sweep", kib), {1, 256}, kib * 256, 1, 8, 0);
  for (int kib : {96, 128, 160})
    add_sweep(named("l1_beside_shared", kib), {1, 256, 12289}, kib * 256, 1, 8, 0);
  for (int stride : {32, 1024, 4096})
    for (int lines : {256, 1024, 1536, 2048, 4096})
      add_sweep(named("l1_lines", stride, lines), {1, 256}, lines, stride, 8, 0);
  for (int kib : {128, 256, 1024})
    add_on(named("l1_random", kib), kib * 256,
           [=](float *x, float *out) { random_reads<<<1, 256>>>(x, out, kib * 256, 512); });
  add_policy<SAME_STREAM>("same_stream");
  add_policy<SAME_STREAM>("same_stream_everywhere", SMS);
  add_policy<AFTER_STORE>("after_store");
  add_policy<AFTER_UPDATE>("after_update");
  add_policy<AFTER_PART>("after_part");
  add_policy<AFTER_ATOMIC>("after_atomic");
  add_policy<GLOBAL>("global");
  add_policy<VOLATILE>("volatile");
  add_on("async_4", 16384, [](float *x, float *out) { async_copy<4><<<1, 256>>>(x, out); });
  add_on("async_16", 16384, [](float *x, float *out) { async_copy<16><<<1, 256>>>(x, out); });
  add_on("matrix_rows", 16384, [](float *x, float *out) {
    matrix_loads<nvcuda::wmma::row_major><<<1, 32>>>((half *)x, out);
  });
  add_on("matrix_columns", 16384, [](float *x, float *out) {
    matrix_loads<nvcuda::wmma::col_major><<<1, 32>>>((half *)x, out);
  });
}

static void add_second_level() {
  for (auto [links, turns] : {std::pair{16, 2048}, {256, 256}, {4096, 16384}})
    add_case(named("chase", links), [links = links, turns = turns]() -> Launch {
      std::vector<int> next(links * 288);
      for (int i = 0; i < links; i++) next[i * 288] = (i + 1) % links * 288;
      int *x = (int *)upload(next.data(), next.size() * 4), *out = indices(1, 1);
      return [=] { chase<<<1, 1>>>(x, out, turns); };
    });
  for (int mib : {16, 24, 32, 48, 96}) {
    add_sweep(named("l2_sweep", mib), {2 * SMS, 1024}, mib << 17, 2, 4, 0);
    add_sweep(named("l2_shifted", mib), {2 * SMS, 1024}, mib << 17, 2, 4, 37 * 1024);
  }
  add_sweep("l2_steady", {2 * SMS, 1024}, 2 << 20, 2, 16, 37 * 1024);
  add_sweep("read_alone", {1, 1024}, 1 << 20, 1, 1, 0);
  for (int stride : {1, 8, 16, 32})
    add_sweep(named("read", stride), {2 * SMS, 1024}, (32 << 20) / stride, stride, 1, 0);
  for (int mib : {4, 32, 256})
    add_on(named("l2_random", mib), mib << 18,
           [=](float *x, float *out) { random_reads<<<2 * SMS, 1024>>>(x, out, mib << 18, 16); });
  for (int count : {1 << 16, 1 << 18, 1 << 20, 1 << 22, 1 << 25}) add_copy<float>(count, 1, 1);
  for (int count : {1 << 19, 1 << 21, 1 << 23}) add_copy<float4>(count, 1, 1);
  for (int count : {1 << 20, 1 << 23}) add_copy<float4>(count, 0, 1);
  for (int stride : {2, 8, 32}) add_copy<float>(1 << 20, 1, stride);
  for (int blocks : {1, SMS})
    for (int stride : {1, 8, 32})
      add_on(named("stores", blocks, stride), blocks * 2048 * stride,
             [=](float *x, float *) { stores<<<blocks, 1024>>>(x, stride, 64); });
}

static void add_atomics() {
  for (int bins : {1, 16, 256, 4096, 1 << 20})
    add_case(named("atomics", bins), [=]() -> Launch {
      int *x = indices(bins, 1), *keys = indices(1 << 19, bins);
      return [=] { atomics<<<2048, 256>>>(x, keys, 1); };
    });
  for (int bins : {1, 256})
    add_case(named("float_atomics", bins), [=]() -> Launch {
      float *x = floats(bins);
      int *keys = indices(1 << 17, bins);
      return [=] { atomics<<<512, 256>>>(x, keys, 1.0F); };
    });
  for (bool keeps : {false, true})
    add_on(named("one_counter", keeps), 1, [=](float *x, float *out) {
      one_counter<<<2048, 256>>>((int *)x, (int *)out, 1, keeps);
    });
  for (int width : {32, 1 << 20})
    add_on(named("row_atomics", width), width,
           [=](float *x, float *) { row_atomics<<<4096, 256>>>(x, width); });
}

static void add_memory() {
  add_first_level();
  add_second_level();
  add_atomics();
  for (int taps : {1, 16})
    add_case(named("texture", taps), [=]() -> Launch {
      cudaResourceDesc resource = {cudaResourceTypePitch2D};
      resource.res.pitch2D = {floats(1 << 21), cudaCreateChannelDesc<float>(), 2048, 1024, 8192};
      cudaTextureDesc how = {};
      cudaTextureObject_t t;
      cudaCreateTextureObject(&t, &resource, &how, nullptr);
      float *out = floats(1 << 21);
      return [=] { texture_blur<<<dim3(128, 64), dim3(16, 16)>>>(t, out, taps); };
    });
}
