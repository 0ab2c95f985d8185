// fp8 E4M3 and E5M2: decoding every code, rounding and saturation, packed pairs.
#include <cuda_fp8.h>

#include "../common.h"

constexpr int N = 1024;

__global__ void decode(__nv_fp8_interpretation_t format, u32 *out) {
  float v = __half2float(__half(__nv_cvt_fp8_to_halfraw(threadIdx.x, format)));
  out[threadIdx.x] = v != v ? 0x7fffffff : __float_as_uint(v);
}

__global__ void encode(__nv_fp8_interpretation_t format, const float *in, u32 *out) {
  int i = threadIdx.x;
  float v = in[i];
  out[0 * N + i] = __nv_cvt_float_to_fp8(v, __NV_SATFINITE, format);
  out[1 * N + i] = __nv_cvt_float_to_fp8(v, __NV_NOSAT, format);
  out[2 * N + i] = __nv_cvt_double_to_fp8(v, __NV_SATFINITE, format);
  out[3 * N + i] = __nv_cvt_halfraw_to_fp8(__float2half_rn(v), __NV_SATFINITE, format);
  __nv_fp8x2_storage_t pair =
      __nv_cvt_float2_to_fp8x2(make_float2(v, in[N - 1 - i]), __NV_SATFINITE, format);
  out[4 * N + i] = pair;
  __half2_raw back = __nv_cvt_fp8x2_to_halfraw2(pair, format);
  out[5 * N + i] = u32(back.y) << 16 | back.x;
}

__global__ void round_trip(float v, float *out) {
  out[0] = float(__nv_fp8_e4m3(v));
  out[1] = float(__nv_fp8_e5m2(v));
}

int main() {
  // Six-bit significands land on, between and halfway between fp8 values.
  auto values = random_ints<float>(N, -63, 63, 1);
  for (int i = 0; i < N; i++) values[i] = ldexpf(values[i], i % 37 - 23);
  values[0] = __builtin_inff(), values[1] = -values[0], values[2] = -0.0f;
  Buffer<float> in(values), pair(2);
  Buffer<u32> codes(256), out(6 * N);

  for (auto format : {__NV_E4M3, __NV_E5M2}) {
    decode<<<1, 256>>>(format, codes);
    encode<<<1, N>>>(format, in, out);
    SYNC();
    printf("%s\n", format == __NV_E4M3 ? "e4m3" : "e5m2");
    print_hash("  all codes", codes.host());
    print_rows({"  saturating", "  not saturating", "  from double", "  from half", "  packed",
                "  unpacked"},
               out.host());
  }
  for (float v : {0.3f, 17.0f, -500.0f, 1e6f, 0.001f}) {
    round_trip<<<1, 1>>>(v, pair);
    SYNC();
    auto r = pair.host();
    printf("%g becomes %a and %a\n", v, r[0], r[1]);
  }
}
