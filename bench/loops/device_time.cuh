// Include this before what `margay cc` emits, and each job leaves its kernels' time behind.
#pragma once

#include <cstdio>
#include <cstdlib>

static void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA says: %s\n", cudaGetErrorString(status));
  exit(1);
}

// Reading this much empties the L2, and gives the host time to queue what is to be measured.
static constexpr long FILLER_WORDS = 64L << 20;
static __device__ int filler[FILLER_WORDS];
static __global__ void read_filler() {
  int sum = 0;
  for (long i = blockIdx.x * blockDim.x + threadIdx.x; i < FILLER_WORDS;
       i += gridDim.x * blockDim.x)
    sum += filler[i];
  if (sum) filler[0] = sum;
}

static cudaEvent_t started, stopped;
static double device_seconds;

static cudaError_t start_clock() {
  if (!started) require(cudaEventCreate(&started)), require(cudaEventCreate(&stopped));
  require(cudaDeviceSynchronize());
  read_filler<<<1024, 256>>>();
  return cudaEventRecord(started);
}

static cudaError_t stop_clock() {
  float milliseconds = 0;
  require(cudaGetLastError());
  require(cudaEventRecord(stopped));
  require(cudaEventSynchronize(stopped));
  require(cudaEventElapsedTime(&milliseconds, started, stopped));
  device_seconds = milliseconds / 1e3;
  return cudaSuccess;
}

// A job calls the first after each copy to the GPU, and the second after its last launch.
#define cudaStreamWaitEvent(stream, event) start_clock()
#define cudaGetLastError() stop_clock()
