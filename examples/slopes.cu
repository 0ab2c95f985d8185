// The program of docs/tutorial.md. It has one bug and one slow access, on purpose.
#include <stdio.h>

const int SIDE = 1024, BLOCK = 256;

// How much each pixel rises to the next one in its row.
__global__ void slopes(const float *height, float *slope) {
  int across = blockIdx.x * BLOCK + threadIdx.x;
  int x = blockIdx.y, y = across;
  if (x < SIDE) slope[y * SIDE + x] = height[y * SIDE + x + 1] - height[y * SIDE + x];
}

int main() {
  float *height, *slope;
  cudaMallocManaged(&height, SIDE * SIDE * sizeof(float));
  cudaMallocManaged(&slope, SIDE * SIDE * sizeof(float));
  for (int i = 0; i < SIDE * SIDE; i++) height[i] = 3 * (i % SIDE);

  slopes<<<dim3(SIDE / BLOCK, SIDE), BLOCK>>>(height, slope);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  double sum = 0;
  for (int y = 0; y < SIDE; y++)
    for (int x = 0; x < SIDE - 1; x++) sum += slope[y * SIDE + x];
  printf("mean slope %g\n", sum / (SIDE * (SIDE - 1)));
  cudaFree(height);
  cudaFree(slope);
}
