// Two host threads each keep a stream busy. With an argument, the program has that bug of its own.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 20, ROUNDS = 4 };

__global__ void twice(int *x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

static void add_one(void *total) {
  ++*(int *)total;
}

static void *work(void *total) {
  int *here = (int *)calloc(COUNT, sizeof(int)), *there;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMalloc(&there, COUNT * sizeof(int));
  here[COUNT - 1] = 1;
  for (int round = 0; round < ROUNDS; round++) {
    cudaMemcpyAsync(there, here, COUNT * sizeof(int), cudaMemcpyDefault, stream);
    twice<<<COUNT / 256, 256, 0, stream>>>(there);
    cudaMemcpyAsync(here, there, COUNT * sizeof(int), cudaMemcpyDefault, stream);
    cudaLaunchHostFunc(stream, add_one, total);
    cudaStreamSynchronize(stream);
    *(int *)total += here[COUNT - 1];
  }
  cudaFree(there);
  cudaStreamDestroy(stream);
  free(here);
  return NULL;
}

static void *interfere(void *total) {
  add_one(total);
  return NULL;
}

int main(int argc, char **argv) {
  int totals[2] = {0, 0};
  pthread_t other;
  pthread_create(&other, NULL, work, &totals[0]);
  work(&totals[1]);
  pthread_join(other, NULL);
  printf("%d %d\n", totals[0], totals[1]);
  if (argc > 1 && strcmp(argv[1], "overflow") == 0) add_one(&totals[argc]);
  if (argc > 1 && strcmp(argv[1], "race") == 0) {
    pthread_create(&other, NULL, interfere, totals);
    add_one(totals);
    pthread_join(other, NULL);
  }
}
