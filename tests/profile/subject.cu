// Usage: subject CASE...   Kernels whose counts are plain from their text.
#include <cstdio>
#include <cstdlib>
#include <cuda_pipeline.h>
#include <string>
#include <unistd.h>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void strides(const float *x, float *y) {
  float a = x[THREAD];                                     // in a row
  float b = x[(1 << 20) + THREAD + 1];                     // one off
  float c = x[(2 << 20) + 32 * THREAD];                    // far apart
  float4 d = ((const float4 *)x)[(15 << 18) + blockIdx.x]; // all the same
  y[2 * THREAD] = a + b + c + d.x + d.y + d.z + d.w;       // every other
}

template <int PITCH> __global__ void flip(float *y) {
  __shared__ float tile[32][PITCH];
  tile[threadIdx.y][threadIdx.x] = threadIdx.x; // by rows
  __syncthreads();                              // wait
  y[blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x] =
      tile[threadIdx.x][threadIdx.y]; // by columns
}

__global__ void vote(float *bins) {
  atomicAdd(bins + threadIdx.x % 4, 1.0F); // four bins
}

__constant__ float table[32];

__global__ void look_up(float *y) {
  y[THREAD] = table[threadIdx.x % 8]; // eight constants
}

__global__ void mixed_spaces(float *x) {
  __shared__ float own[32];
  own[threadIdx.x] = 1;
  const float *p = threadIdx.x < 16 ? x + threadIdx.x : own + threadIdx.x;
  x[32 + threadIdx.x] = *p; // either space
}

__global__ void copy_ahead(const float4 *x, float *y) {
  __shared__ float4 tile[32];
  __pipeline_memcpy_async(tile + threadIdx.x, x + threadIdx.x, sizeof *x);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  y[threadIdx.x] = tile[threadIdx.x].x;
}

// One thread follows zeros round `lines` lines, ten times.
__global__ void cycle(const int *x, int *y, int lines) {
  int at = 0;
  for (int i = 0; i < 10 * lines; i++) at = x[at + i % lines * 32];
  *y = at;
}

// Every block reads the same 1,024 floats, and writes its own.
__global__ void share(const float *x, float *y) {
  y[THREAD] = x[threadIdx.x];
}

__global__ void stream(const float4 *x, float4 *y) {
  y[THREAD] = x[THREAD];
}

__global__ void scatter(float *x, unsigned count) {
  unsigned state = THREAD * 2654435761U;
  for (unsigned i = 0; i < THREAD % 5; i++, state = state * 1664525 + 1013904223)
    atomicAdd(x + count + state % 999, x[state % count]);
}

__global__ void arithmetic(float *y, float a) {
  float v[4] = {1, 2, 3, 4.0F + threadIdx.x};
  for (int i = 0; i < 256; i++)
    for (float &each : v) each = each * a + 1;
  y[THREAD] = v[0] + v[1] + v[2] + v[3];
}

// Only a block that no sample has does any work.
__global__ void lone(float *y, int turns) {
  if (blockIdx.x != 777) return;
  float x = threadIdx.x;
  for (int i = 0; i < turns; i++) x = x * x + 1;
  y[threadIdx.x] = x;
}

// Block 0 waits for the last.
__global__ void hand_over(volatile int *flag) {
  if (blockIdx.x == gridDim.x - 1) *flag = 1;
  while (blockIdx.x == 0 && !*flag) {
  }
}

template <class T> __global__ void stray(T *x) {
  x[threadIdx.x] = 1; // </script><b>&
}

int main(int argc, char **argv) {
  float *x, *y;
  cudaMalloc(&x, 64 << 20);
  cudaMalloc(&y, 64 << 20);
  cudaMemset(x, 0, 1 << 20);
  for (char **word = argv + 1; word < argv + argc; word++) {
    std::string name = *word;
    if (name == "strides") strides<<<192, 256>>>(x, y);
    if (name == "flip") flip<32><<<264, dim3(32, 32)>>>(y), flip<33><<<264, dim3(32, 32)>>>(y);
    if (name == "vote") vote<<<64, 256>>>(y);
    if (name == "look_up") look_up<<<2, 64>>>(y);
    if (name == "mixed_spaces") mixed_spaces<<<1, 32>>>(x);
    if (name == "copy_ahead") copy_ahead<<<1, 32>>>((float4 *)x, y);
    if (name == "cycle") cycle<<<1, 1>>>((int *)x, (int *)y, atoi(*++word));
    if (name == "share") share<<<16, 1024>>>(x, y);
    if (name == "stream") stream<<<16384, 256>>>((float4 *)x, (float4 *)y);
    if (name == "scatter") scatter<<<3000, 96>>>(x, 1 << 22);
    if (name == "arithmetic") arithmetic<<<528, 256>>>(y, 0.5F);
    if (name == "lone") lone<<<5000, 64>>>(y, 100000);
    if (name == "hand_over") hand_over<<<64, 32>>>((int *)x);
    if (name == "stray") stray<<<1, 32>>>((int *)nullptr);
    for (int i = 0; name == "many" && i < 2000; i++) stray<<<1 + i % 2, 32>>>(y);
    cudaError_t status = cudaDeviceSynchronize();
    if (name == "abort") abort();
    if (name == "quit") _exit(7);
    if (status != cudaSuccess) return puts(cudaGetErrorName(status)), 3;
  }
  puts("done");
}
