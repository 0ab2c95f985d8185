// Thrust: sort, stable sort by key, scans, reduce_by_key, copy_if and transform_reduce.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/functional.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include "../common.h"

using Ints = thrust::device_vector<int>;

struct ByLastDigit {
  __host__ __device__ bool operator()(int a, int b) const {
    return (a & 15) < (b & 15);
  }
};
struct IsOdd {
  __host__ __device__ bool operator()(int v) const {
    return v & 1;
  }
};
struct Square {
  __host__ __device__ i64 operator()(int v) const {
    return i64(v) * v;
  }
};

static void show(const char *label, const Ints &v, size_t n) {
  std::vector<int> host(n);
  thrust::copy_n(v.begin(), n, host.begin());
  print_hash(label, host);
}

int main() {
  const int n = 20000;
  auto input = random_ints<int>(n, -300, 300, 1);
  const Ints data(input.begin(), input.end());

  Ints sorted = data;
  thrust::sort(sorted.begin(), sorted.end());
  show("sort", sorted, n);

  Ints keys = data, index(n);
  thrust::sequence(index.begin(), index.end());
  thrust::stable_sort_by_key(keys.begin(), keys.end(), index.begin(), ByLastDigit());
  show("stable_sort_by_key with a comparator", index, n);

  Ints out(n), unique(n);
  thrust::inclusive_scan(data.begin(), data.end(), out.begin());
  show("inclusive_scan", out, n);
  thrust::exclusive_scan(data.begin(), data.end(), out.begin(), 1000);
  show("exclusive_scan", out, n);

  auto ends = thrust::reduce_by_key(sorted.begin(), sorted.end(), index.begin(), unique.begin(),
                                    out.begin());
  size_t groups = ends.first - unique.begin();
  printf("reduce_by_key groups: %zu\n", groups);
  show("reduce_by_key keys", unique, groups);
  show("reduce_by_key sums", out, groups);

  show("copy_if", out,
       thrust::copy_if(data.begin(), data.end(), out.begin(), IsOdd()) - out.begin());
  printf("transform_reduce: %lld\n",
         thrust::transform_reduce(data.begin(), data.end(), Square(), 0ll, cuda::std::plus<i64>()));
}
