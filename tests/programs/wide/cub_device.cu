// CUB device-wide algorithms: radix sort of keys and pairs, select, histogram.
#include <chrono>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <numeric>

#include "../common.h"

struct MultipleOf {
  u32 divisor;
  __host__ __device__ bool operator()(u32 v) const {
    return v % divisor == 0;
  }
};

// Calls an algorithm once to size its scratch space and once to run it.
template <class Algorithm> void with_scratch(Algorithm algorithm) {
  size_t bytes = 0;
  CHECK(algorithm(nullptr, bytes));
  Buffer<char> scratch(bytes);
  CHECK(algorithm(scratch.ptr, bytes));
  SYNC();
}

// Blocks pass on a flag and a count in one vector. A device that tears it is only now and then
// wrong, so this repeats for a second. It prints nothing unless a count is wrong.
static void select_repeatedly() {
  using namespace std::chrono;
  const int n = 1 << 17;
  Buffer<u32> zeros(n), selected(n);
  Buffer<int> count(1);
  steady_clock::time_point end;
  for (int round = 0; round < 2 || steady_clock::now() < end; round++) {
    with_scratch([&](void *p, size_t &bytes) {
      return cub::DeviceSelect::If(p, bytes, zeros.ptr, selected.ptr, count.ptr, n, MultipleOf{7});
    });
    if (count.host()[0] != n) printf("round %d kept %d of %d\n", round, count.host()[0], n);
    if (round == 0) end = steady_clock::now() + seconds(1);
  }
}

int main() {
  const int n = 30000;
  std::vector<int> positions(n);
  std::iota(positions.begin(), positions.end(), 0);
  Buffer<u32> keys(random_ints<u32>(n, 0, (1 << 20) - 1, 1)), sorted(n), selected(n);
  Buffer<int> values(positions), permutation(n), count(1), bins(64);

  with_scratch([&](void *p, size_t &bytes) {
    return cub::DeviceRadixSort::SortPairs(p, bytes, keys.ptr, sorted.ptr, values.ptr,
                                           permutation.ptr, n, 4, 20);
  });
  print_hash("pairs by bits 4..19, keys", sorted.host());
  print_hash("pairs by bits 4..19, values", permutation.host());

  Buffer<float> floats(random_ints<float>(1000, -5000, 5000, 2)), descending(1000);
  with_scratch([&](void *p, size_t &bytes) {
    return cub::DeviceRadixSort::SortKeysDescending(p, bytes, floats.ptr, descending.ptr, 1000);
  });
  print_hash("floats descending", descending.host());

  with_scratch([&](void *p, size_t &bytes) {
    return cub::DeviceSelect::If(p, bytes, keys.ptr, selected.ptr, count.ptr, n, MultipleOf{7});
  });
  int kept = count.host()[0];
  printf("selected: %d\n", kept);
  print_hash("selection", selected.host().data(), kept);

  with_scratch([&](void *p, size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(p, bytes, keys.ptr, bins.ptr, 65, 0u, 1u << 20, n);
  });
  print_hash("histogram", bins.host());
  printf("histogram total: %d\n", sum_of<int>(bins.host()));
  select_repeatedly();
}
