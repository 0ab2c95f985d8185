// saxpy: a guarded launch, a grid-stride loop, and float4 loads and stores.
#include "../common.h"

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void saxpy_strided(int n, float a, const float *__restrict__ x, float *__restrict__ y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    y[i] = __fmaf_rn(a, x[i], y[i]);
}

__global__ void saxpy_vector(int quads, float a, const float4 *x, float4 *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= quads) return;
  float4 u = x[i], v = y[i];
  y[i] = make_float4(__fmaf_rn(a, u.x, v.x), __fmaf_rn(a, u.y, v.y), __fmaf_rn(a, u.z, v.z),
                     __fmaf_rn(a, u.w, v.w));
}

int main() {
  const int n = 100004;
  auto start = random_floats(n, 2);
  Buffer<float> x(random_floats(n, 1)), plain(start), strided(start), vector(start);

  saxpy<<<(n + 255) / 256, 256>>>(n, 2.7f, x, plain);
  saxpy_strided<<<7, 96>>>(n, 2.7f, x, strided);
  saxpy_vector<<<(n / 4 + 127) / 128, 128>>>(n / 4, 2.7f, (const float4 *)x.ptr,
                                             (float4 *)vector.ptr);
  SYNC();

  auto y = plain.host();
  print_approx("plain first", y.front());
  print_approx("plain last", y.back());
  print_approx("plain sum", sum_of<double>(y));
  print_hash("grid-stride", strided.host());
  print_hash("float4", vector.host());
}
