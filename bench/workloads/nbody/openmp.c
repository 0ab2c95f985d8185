// The bodies are first split into an array for each field, so that the inner loop vectorises.
#include "problem.h"

#include <math.h>

void problem_run(const Problem *p) {
  int n = p->n;
  float softening = p->softening, x[n], y[n], z[n], mass[n];
  for (int i = 0; i < n; i++) {
    const float *body = p->bodies + 4 * i;
    x[i] = body[0], y[i] = body[1], z[i] = body[2], mass[i] = body[3];
  }
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float pull_x = 0, pull_y = 0, pull_z = 0;
#pragma omp simd reduction(+ : pull_x, pull_y, pull_z)
    for (int j = 0; j < n; j++) {
      float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening);
      float strength = mass[j] * inverse * inverse * inverse;
      pull_x += dx * strength;
      pull_y += dy * strength;
      pull_z += dz * strength;
    }
    float *pull = p->pulls + 4 * i;
    pull[0] = pull_x, pull[1] = pull_y, pull[2] = pull_z;
  }
}
