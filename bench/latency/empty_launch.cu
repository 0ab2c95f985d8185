// Prints the median time, in seconds, to launch an empty kernel and wait for it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void empty() {}

int main() {
  std::vector<double> times(20000);
  for (double &time : times) {
    auto start = std::chrono::steady_clock::now();
    empty<<<1, 32>>>();
    if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  printf("%.9f\n", times[times.size() / 2]);
  return cudaGetLastError() != cudaSuccess;
}
