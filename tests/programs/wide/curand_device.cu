// The cuRAND device API: XORWOW, Philox and MRG32k3a, saved state, skip-ahead, distributions.
#include <curand_kernel.h>

#include "../common.h"

constexpr int THREADS = 32, DRAWS = 16, N = THREADS * DRAWS;

template <class State> __global__ void seed(State *states) {
  curand_init(20240229, threadIdx.x % 4, threadIdx.x * 3, &states[threadIdx.x]);
}

template <class State>
__global__ void draw(State *states, u32 *raw, float *uniform, float *normal, double *log_normal) {
  State state = states[threadIdx.x];
  for (int i = threadIdx.x; i < N; i += THREADS) raw[i] = curand(&state);
  skipahead(100ull, &state);
  for (int i = threadIdx.x; i < N; i += THREADS) {
    uniform[i] = curand_uniform(&state);
    normal[i] = fabsf(curand_normal(&state));
    log_normal[i] = curand_log_normal_double(&state, 0.0, 0.5);
  }
  states[threadIdx.x] = state;
}

template <class State> void run(const char *name) {
  Buffer<State> states(THREADS);
  Buffer<u32> raw(N);
  Buffer<float> uniform(N), normal(N);
  Buffer<double> log_normal(N);
  printf("%s\n", name);
  seed<<<1, THREADS>>>(states.ptr);
  for (const char *label : {"  integers", "  integers from saved state"}) {
    draw<<<1, THREADS>>>(states.ptr, raw.ptr, uniform.ptr, normal.ptr, log_normal.ptr);
    SYNC();
    print_hash(label, raw.host());
  }
  print_approx("  uniform sum", sum_of<double>(uniform.host()));
  print_approx("  normal magnitude sum", sum_of<double>(normal.host()));
  print_approx("  log-normal sum", sum_of<double>(log_normal.host()));
}

int main() {
  run<curandStateXORWOW_t>("xorwow");
  run<curandStatePhilox4_32_10_t>("philox");
  run<curandStateMRG32k3a_t>("mrg32k3a");
}
