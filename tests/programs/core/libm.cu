// The device maths library in float and double, and the fast float intrinsics.
#include "../common.h"

constexpr int N = 64;

// Every argument x lies in (0.1, 0.9).
// clang-format off
#define LIBRARY(F)                                                                                 \
  F(sin(x * 3)) F(cos(x)) F(tan(x)) F(sin(ldexp(x, 40))) F(sinpi(x)) F(asin(x)) F(acos(x))         \
  F(atan(x * 9)) F(atan2(x, -x * x)) F(sinh(x * 4)) F(cosh(x * 4)) F(tanh(x * 2)) F(asinh(x))      \
  F(acosh(x + 1)) F(atanh(x)) F(exp(x * 20)) F(exp2(-x * 9)) F(exp10(x)) F(expm1(x / 1024))        \
  F(log(x)) F(log2(x)) F(log10(x)) F(log1p(x / 1024)) F(pow(x + 1, x * 7)) F(sqrt(x))              \
  F(rsqrt(x)) F(cbrt(-x)) F(hypot(x, x + 2)) F(erf(x)) F(erfc(x * 4)) F(erfinv(x)) F(normcdf(x))   \
  F(tgamma(x * 6)) F(lgamma(x + 3)) F(j0(x)) F(fmod(x * 1024, x + 1))                              \
  F(remainder(x * 1024, x + 1)) F(logb(x / 64))
#define FAST(F)                                                                                    \
  F(__sinf(x)) F(__cosf(x)) F(__tanf(x)) F(__expf(x)) F(__exp10f(x)) F(__logf(x)) F(__log2f(x))    \
  F(__powf(x, 2.5f)) F(__fdividef(3.0f, x))
// clang-format on

#define STORE(expression) *out = (expression), out += N;
#define NAME(expression) #expression,

template <class T> __global__ void library(const T *in, T *out) {
  T x = in[threadIdx.x];
  out += threadIdx.x;
  LIBRARY(STORE)
}

__global__ void fast(const float *in, float *out) {
  float x = in[threadIdx.x];
  out += threadIdx.x;
  FAST(STORE)
}

template <class T>
void run(const char *kind, void (*kernel)(const T *, T *), const std::vector<const char *> &names) {
  std::vector<T> arguments(N);
  for (int i = 0; i < N; i++) arguments[i] = T(110 + i * 12 + i % 5) / 1024;
  Buffer<T> in(arguments), out(names.size() * N);
  kernel<<<1, N>>>(in, out);
  SYNC();
  auto results = out.host();
  for (size_t f = 0; f < names.size(); f++) {
    double magnitude = 0;
    for (int i = 0; i < N; i++) magnitude += fabs(double(results[f * N + i]));
    printf("%s %s: sample ~%.6g total magnitude ~%.6g\n", kind, names[f],
           double(results[f * N + 23]), magnitude);
  }
}

int main() {
  run<float>("float", library<float>, {LIBRARY(NAME)});
  run<double>("double", library<double>, {LIBRARY(NAME)});
  run<float>("fast", fast, {FAST(NAME)});
}
