// mixed narrow|skewed --seconds=S
//
// One stream has two simulations in turn, as a program that was written without a thought of
// overlap would. One is wide: heat in a large plate. The other is a long recurrence, in a single
// block (narrow), or in the one block of many that has much to do (skewed). Prints what the other
// benchmarks do, having checked the recurrence against the host's.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

constexpr int SIDE = 8192, STEPS = 8, DIFFUSIONS = 4, CHAINS = 32, ROUNDS = 100000, BLOCKS = 1024;

__global__ void diffuse(const float *in, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= SIDE - 1 || y >= SIDE - 1) return;
  int i = y * SIDE + x;
  out[i] = 0.6F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - SIDE] + in[i + SIDE]) + 1e-3F;
}

__host__ __device__ unsigned advance(unsigned x, int rounds) {
  for (int i = 0; i < rounds; i++) x = (x ^ x >> 15) * 0x2c1b3c6d + i;
  return x;
}

__global__ void recur(unsigned *state, int rounds) {
  unsigned *own = &state[blockIdx.x * blockDim.x + threadIdx.x];
  *own = advance(*own, blockIdx.x ? 1 : rounds);
}

static double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int main(int argc, char **argv) {
  if (argc != 3 || !strchr(argv[2], '=')) return 2;
  int blocks = strcmp(argv[1], "skewed") == 0 ? BLOCKS : 1;
  float *in, *out;
  unsigned *state, result;
  for (float **plate : {&in, &out}) {
    cudaMalloc(plate, sizeof(float) * SIDE * SIDE);
    cudaMemset(*plate, 0, sizeof(float) * SIDE * SIDE);
  }
  cudaMalloc(&state, sizeof *state * BLOCKS * CHAINS);
  unsigned expected = 0;
  for (int step = 0; step < STEPS; step++) expected = advance(expected, ROUNDS);

  printf("{\"bytes\": 0, \"operations\": 0, \"times\": [");
  double end = now() + atof(strchr(argv[2], '=') + 1);
  for (int repeat = 0; repeat < 3 || now() < end; repeat++) {
    double start = now();
    cudaMemset(state, 0, sizeof *state * BLOCKS * CHAINS);
    for (int step = 0; step < STEPS; step++) {
      for (int i = 0; i < DIFFUSIONS; i++, std::swap(in, out))
        diffuse<<<dim3(SIDE / 32, SIDE / 8), dim3(32, 8)>>>(in, out);
      recur<<<blocks, CHAINS>>>(state, ROUNDS);
    }
    cudaMemcpy(&result, state, sizeof result, cudaMemcpyDeviceToHost);
    if (cudaDeviceSynchronize() != cudaSuccess || result != expected) return 1;
    printf("%s%.9f", repeat ? ", " : "", now() - start);
  }
  printf("]}\n");
}
