// Prints the median times, in seconds, to launch an empty kernel and wait for it, and for each of
// many that are waited for together.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void empty() {}

static double time_launches(int together) {
  std::vector<double> times(20000 / together);
  for (double &time : times) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < together; i++) empty<<<1, 32>>>();
    cudaDeviceSynchronize();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2] / together;
}

int main() {
  printf("%.9f ", time_launches(1));
  printf("%.9f\n", time_launches(500));
  return cudaGetLastError() != cudaSuccess;
}
