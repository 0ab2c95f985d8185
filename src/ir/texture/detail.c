// The level of detail.
#include "ir/texture/sampler.h"

int32_t ir_fixed_level(float level) {
  enum { FAR = 64 };
  return isnan(level) ? 0 : (int32_t)(fminf(fmaxf(level, -FAR), FAR) * IR_WHOLE_WEIGHT);
}

// The GPU's estimate of a vector's length.
static float length_of(const float v[3]) {
  float a = fabsf(v[0]), b = fabsf(v[1]), c = fabsf(v[2]);
  float most = fmaxf(fmaxf(a, b), c), least = fminf(fminf(a, b), c);
  float middle = fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
  return most + middle * (11.0F / 32) + least / 4;
}

// The footprint is measured along both slopes and both diagonals. The GPU's logarithm comes from a
// table, so its level can differ from this by a 256th or two.
int32_t ir_level_of_slopes(const ir_texture *texture, const float along_x[3],
                           const float along_y[3]) {
  float x[3] = {0}, y[3] = {0}, sum[3] = {0}, difference[3] = {0};
  for (unsigned axis = 0; axis < texture->dimensions; axis++) {
    float size = (float)texture->levels[0].size[axis];
    x[axis] = along_x[axis] * size;
    y[axis] = along_y[axis] * size;
    sum[axis] = x[axis] + y[axis];
    difference[axis] = x[axis] - y[axis];
  }
  float diagonal = fmaxf(length_of(sum), length_of(difference)) * (11.0F / 16);
  float longest = fmaxf(fmaxf(length_of(x), length_of(y)), diagonal);
  return ir_fixed_level(log2f(longest) + 0.5F / IR_WHOLE_WEIGHT);
}
