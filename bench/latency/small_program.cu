// A first CUDA program, timed from start to end: it adds two vectors and checks the sum.
#include <vector>

__global__ void add(const float *a, const float *b, float *sum, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}

int main() {
  const int n = 50000, bytes = n * sizeof(float);
  std::vector<float> host(n);
  for (int i = 0; i < n; i++) host[i] = i;

  float *a, *b, *sum;
  cudaMalloc(&a, bytes);
  cudaMalloc(&b, bytes);
  cudaMalloc(&sum, bytes);
  cudaMemcpy(a, host.data(), bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(b, host.data(), bytes, cudaMemcpyHostToDevice);
  add<<<(n + 255) / 256, 256>>>(a, b, sum, n);
  cudaMemcpy(host.data(), sum, bytes, cudaMemcpyDeviceToHost);

  for (int i = 0; i < n; i++)
    if (host[i] != 2 * i) return 1;
}
