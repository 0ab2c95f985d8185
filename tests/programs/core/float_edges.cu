// Float edge cases: NaN, infinities, denormals, rounding modes, saturating conversions, min/max.
#include "../common.h"

constexpr int V = 16, PAIRS = V * V, OPS = 22;

// NaN payloads are left out of the hashes; every other bit counts.
__device__ u64 bits(float v) {
  return v != v ? 0x7fffffffu : __float_as_uint(v);
}
__device__ u64 bits(double v) {
  return v != v ? ~0ull : __double_as_longlong(v);
}
__device__ u64 bits(int v) {
  return u32(v);
}
__device__ u64 bits(u32 v) {
  return v;
}
__device__ u64 bits(i64 v) {
  return v;
}
__device__ u64 bits(u64 v) {
  return v;
}
template <class T> __device__ u64 fold(T a, T b, T c, T d) {
  return ((bits(a) * 1000003 + bits(b)) * 1000003 + bits(c)) * 1000003 + bits(d);
}
#define MODES(f, ...)                                                                              \
  fold(f##_rn(__VA_ARGS__), f##_rz(__VA_ARGS__), f##_ru(__VA_ARGS__), f##_rd(__VA_ARGS__))

__global__ void evaluate(const float *floats, const double *doubles, u64 *out) {
  int i = threadIdx.x, j = threadIdx.y, k = (i * 3 + j * 7 + 2) % V;
  float a = floats[i], b = floats[j], c = floats[k], flushed;
  double x = doubles[i], y = doubles[j], z = doubles[k];
  double not_nan = x != x ? 0.5 : x;
  u64 whole = (0x9e3779b97f4a7c15ull * (i + 1)) >> (j * 3);
  u64 *slot = out + j * V + i;
  auto put = [&](u64 v) { *slot = v, slot += PAIRS; };

  put(MODES(__fadd, a, b));
  put(MODES(__fmul, a, b));
  put(MODES(__fmaf, a, b, c));
  put(MODES(__fdiv, a, b));
  put(MODES(__fsqrt, a) + 3 * MODES(__frcp, b));
  put(MODES(__dadd, x, y));
  put(MODES(__dmul, x, y));
  put(MODES(__fma, x, y, z));
  put(MODES(__ddiv, x, y));
  put(MODES(__dsqrt, x) + 3 * MODES(__drcp, y));
  put(MODES(__float2int, a));
  put(MODES(__float2uint, a));
  put(MODES(__double2int, not_nan) + 3 * MODES(__double2ll, not_nan) +
      5 * MODES(__double2ull, not_nan));
  put(MODES(__double2float, x));
  put(MODES(__int2float, int(whole)) + 3 * MODES(__ull2float, whole) +
      5 * MODES(__ll2double, i64(whole)));
  put(fold(rintf(a), truncf(a), ceilf(a), floorf(a)) + 3 * bits(roundf(a)));
  put(bits(fminf(a, b)) << 32 | bits(fmaxf(a, b)));
  put(bits(fmin(x, y)) * 3 + bits(fmax(x, y)));
  put((a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | !(a >= b) << 4 | isinf(a) << 5 |
      isnan(y) << 6);
  put(bits(__saturatef(a)));
  asm("mul.rn.ftz.f32 %0, %1, %2;" : "=f"(flushed) : "f"(a), "f"(b));
  put(bits(flushed));
  int narrow;
  asm("cvt.rni.sat.s8.f32 %0, %1;" : "=r"(narrow) : "f"(a));
  put(narrow & 0xff);
}

__global__ void nan_results(const float *f, const double *d, u64 *out) {
  out[0] = __float_as_uint(__fmul_rn(f[0], f[13]));
  out[1] = u32(__float2int_rz(f[15]));
  out[2] = __float2ll_rz(f[15]);
  out[3] = u32(__double2int_rz(d[15]));
}

int main() {
  const float inf = __builtin_inff(), nan = __builtin_nanf("");
  Buffer<float> floats(std::vector<float>{0.0f, -0.0f, 1.0f, -1.5f, 2.5f, 0.1f, 0x1p-149f,
                                          -0x1.8p-130f, 0x1p-126f, 16777215.0f, 0x1p31f, -5e9f,
                                          0x1.fffffep127f, inf, -inf, nan});
  Buffer<double> doubles(std::vector<double>{0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 0x1p-1074, -0x1.8p-140,
                                             0x1p-1022, 2147483647.5, 0x1p63, -1e30,
                                             0x1.fffffffffffffp1023, inf, -inf, nan});
  Buffer<u64> out(OPS * PAIRS), nans(4);
  evaluate<<<1, dim3(V, V)>>>(floats, doubles, out);
  nan_results<<<1, 1>>>(floats, doubles, nans);
  SYNC();
  print_rows({"float add",          "float mul",       "float fma",          "float div",
              "float sqrt/rcp",     "double add",      "double mul",         "double fma",
              "double div",         "double sqrt/rcp", "float to int",       "float to unsigned",
              "double to integers", "double to float", "integers to floats", "round to whole",
              "float min/max",      "double min/max",  "comparisons",        "saturate",
              "flush to zero",      "float to int8"},
             out.host());
  auto n = nans.host();
  printf("bits of 0 * inf: %llx\nfloat NaN to int: %llx\nfloat NaN to long long: %llx\ndouble NaN "
         "to int: %llx\n",
         n[0], n[1], n[2], n[3]);
}
