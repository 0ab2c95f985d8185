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

// The GPU looks up eight bits of the fraction in a table, which is within a 256th of this.
static int32_t fixed_logarithm(float x) {
  uint32_t cut = ir_f32_bits(x) & 0xffff8000, middle = cut & 0x7fffff ? cut | 0x4000 : cut;
  return ir_fixed_level(roundf(log2f(ir_as_f32(middle)) * IR_WHOLE_WEIGHT) / IR_WHOLE_WEIGHT);
}

// The footprint is measured along both slopes and both diagonals.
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
  return fixed_logarithm(longest);
}
