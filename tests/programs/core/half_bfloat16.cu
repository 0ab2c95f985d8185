// half and bfloat16: conversions, scalar and packed arithmetic, comparisons, maths functions.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.h"

constexpr int N = 4096, OPS = 10;

// NaN payloads are left out of the hashes.
__device__ u64 bits(__half v) {
  return __hisnan(v) ? 0x7fff : __half_as_ushort(v);
}
__device__ u64 bits(__nv_bfloat16 v) {
  return __hisnan(v) ? 0x7fff : __bfloat16_as_ushort(v);
}
template <class... T> __device__ u64 join(T... v) {
  u64 all = 0;
  ((all = all << 16 | bits(v)), ...);
  return all;
}
__device__ u64 round_four_ways(float f, __half) {
  return join(__float2half_rn(f), __float2half_rz(f), __float2half_ru(f), __float2half_rd(f));
}
__device__ u64 round_four_ways(float f, __nv_bfloat16) {
  return join(__float2bfloat16_rn(f), __float2bfloat16_rz(f), __float2bfloat16_ru(f),
              __float2bfloat16_rd(f));
}

template <class T, class Pair> __global__ void exact(const T *in, const float *floats, u64 *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  T a = in[i], b = in[(i + 1) % N], c = in[(i + 2) % N];
  Pair p(a, b), q(c, a);
  auto put = [&](u64 v) { out[i] = v, out += N; };
  put(round_four_ways(floats[i], a));
  put(__hisnan(a) ? 0 : __float_as_uint(float(a)));
  put(join(T(int(i * 37 - 70000)), T(double(floats[i]))));
  put(join(__hadd_rn(a, b), __hsub_rn(a, b), __hmul_rn(a, b)));
  put(join(__hfma(a, b, c), __hfma_relu(a, b, c)));
  put(join(__hmin(a, b), __hmax(a, b), __hmin_nan(a, b), __hneg(__habs(a))));
  put(__hlt(a, b) | __hgeu(a, b) << 1 | __heq(a, a) << 2 | (__hisinf(a) != 0) << 3);
  Pair sum = __hadd2_rn(p, q), product = __hmul2_rn(p, q), fused = __hfma2(p, q, p),
       less = __hlt2(p, q);
  put(join(sum.x, sum.y, product.x, product.y));
  put(join(fused.x, fused.y));
  put(join(less.x, less.y));
}

// A long sum, so that one result rounding the other way stays within the tolerance.
template <class T> __global__ void functions(float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  T x = T(0.5f + i / float(N));
  out[i] = float(hexp(x)) + float(hsqrt(x)) + float(hlog(x)) + float(hsin(x)) +
           float(__hdiv(T(3.0f), x));
}

template <class T, class Pair> void run(const char *name) {
  auto patterns = random_ints<unsigned short>(N, 0, 0xffff, 1);
  const unsigned short special[] = {0,      0x8000, 1,      0x8001, 0x7c00, 0xfc00,
                                    0x7bff, 0x7bff, 0x7f80, 0xff80, 0x7f7f, 0x7fff};
  memcpy(patterns.data(), special, sizeof special);
  auto values = random_floats(N, 2);
  for (int i = 0; i < N; i++) values[i] = ldexpf(i % 2 ? values[i] : -values[i], i % 47 - 27);
  Buffer<unsigned short> in(patterns);
  Buffer<float> floats(values), results(N);
  Buffer<u64> out(OPS * N);
  exact<T, Pair><<<N / 256, 256>>>((const T *)in.ptr, floats, out);
  functions<T><<<N / 256, 256>>>(results);
  SYNC();
  printf("%s\n", name);
  print_rows({"  from float", "  to float", "  from int and double", "  add/sub/mul", "  fma",
              "  min/max/abs/neg", "  comparisons", "  packed add/mul", "  packed fma",
              "  packed compare"},
             out.host());
  print_approx("  functions", sum_of<double>(results.host()));
}

int main() {
  run<__half, __half2>("half");
  run<__nv_bfloat16, __nv_bfloat162>("bfloat16");
}
