// Relocatable device code: externally linked functions and variables, weak templates, pointers in
// initialisers.
// flags: -rdc=true
#include "../common.h"

constexpr int N = 64;

struct Span {
  int lo, hi;
  double weight;
};

extern __device__ int calls;
extern __constant__ int weights[4];
extern __device__ int (*const transforms[2])(int);
extern "C" __device__ int weigh(int v);
__device__ Span widen(Span s, int by);
__device__ int read_any(const int *p, int i);

template <int K> __device__ __noinline__ int scaled(int v) {
  return v * K + weigh(v);
}

__global__ void exercise(const int *global, int *out) {
  __shared__ int shared[N];
  int t = threadIdx.x, local[4] = {t, -t, t * t, 9};
  shared[t] = t * 5;
  __syncthreads();
  out[t] = weigh(t);
  Span s = widen(Span{t, 2 * t, 0.5}, t % 5);
  out[N + t] = s.lo * s.hi + int(s.weight);
  out[2 * N + t] = transforms[t % 2](t);
  out[3 * N + t] = read_any(global, t) + read_any(shared, N - 1 - t) + read_any(local, t % 4);
}

__device__ int calls = 1000;
__constant__ int weights[4] = {3, -1, 4, -5};
__device__ int (*const transforms[2])(int) = {scaled<2>, scaled<-7>};

extern "C" __device__ __noinline__ int weigh(int v) {
  atomicAdd(&calls, 1);
  return v * weights[v % 4];
}

__device__ __noinline__ Span widen(Span s, int by) {
  return Span{s.lo - by, s.hi + by, s.weight * 4 * by};
}

__device__ __noinline__ int read_any(const int *p, int i) {
  return p[i] * 4 + __isShared(p) + 2 * __isLocal(p);
}

int main() {
  Buffer<int> in(random_ints<int>(N, 0, 999, 1)), out(4 * N);
  exercise<<<1, N>>>(in, out);
  SYNC();
  print_rows({"extern C function", "struct return", "table of templates", "generic pointers"},
             out.host());
  int count;
  CHECK(cudaMemcpyFromSymbol(&count, calls, sizeof count));
  printf("extern variable: %d\n", count);
}
