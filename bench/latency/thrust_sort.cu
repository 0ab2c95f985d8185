// A program with large library kernels, timed from start to end: it sorts a million keys.
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/sort.h>

#include <algorithm>
#include <random>

int main() {
  thrust::host_vector<unsigned> keys(1 << 20);
  std::generate(keys.begin(), keys.end(), std::mt19937());
  thrust::device_vector<unsigned> device = keys;
  thrust::sort(device.begin(), device.end());
  keys = device;
  return !std::is_sorted(keys.begin(), keys.end());
}
