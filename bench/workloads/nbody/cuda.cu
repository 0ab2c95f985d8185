// One thread for each body; the others pass through shared memory a tile at a time.
#include "problem.h"

constexpr int THREADS = 256;

__global__ void attract(int n, float softening, const float4 *bodies, float4 *pulls) {
  __shared__ float4 tile[THREADS];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 me = bodies[i], pull = make_float4(0, 0, 0, 0);
  for (int start = 0; start < n; start += THREADS) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < THREADS; j++) {
      float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
      float strength = tile[j].w * inverse * inverse * inverse;
      pull.x += dx * strength;
      pull.y += dy * strength;
      pull.z += dz * strength;
    }
    __syncthreads();
  }
  pulls[i] = pull;
}

void problem_run(const Problem *p) {
  attract<<<p->n / THREADS, THREADS>>>(p->n, p->softening, (float4 *)p->bodies, (float4 *)p->pulls);
}
