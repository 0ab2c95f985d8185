enum { THREADS = 256 };

#ifdef __OPENCL_VERSION__
__kernel void attract(int n, float softening, __global const float4 *bodies,
                      __global float4 *pulls) {
  __local float4 tile[THREADS];
  int i = get_global_id(0);
  float4 me = bodies[i], pull = (float4)(0, 0, 0, 0);
  for (int start = 0; start < n; start += THREADS) {
    tile[get_local_id(0)] = bodies[start + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < THREADS; j++) {
      float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
      float inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
      float strength = tile[j].w * inverse * inverse * inverse;
      pull.x += dx * strength;
      pull.y += dy * strength;
      pull.z += dz * strength;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  pulls[i] = pull;
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("attract", SHAPE(p->n / THREADS), SHAPE(THREADS), ARG(p->n), ARG(p->softening),
         ARG(p->bodies), ARG(p->pulls));
}
#endif
