// Cube maps: six square slices, seen from the centre.
#include "ir/texture/sampler.h"

// The axis of a direction that runs along a face's s, along its t, and out through it.
typedef struct face_axes {
  uint8_t axes[3];
  int8_t signs[3];
} face_axes;

static const face_axes faces[6] = {
    {{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}}, {{0, 2, 1}, {1, 1, 1}},
    {{0, 2, 1}, {1, -1, -1}}, {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}},
};

static unsigned face_of(const float direction[3]) {
  float x = fabsf(direction[0]), y = fabsf(direction[1]), z = fabsf(direction[2]);
  unsigned axis = z >= x && z >= y ? 2 : y >= x;
  return 2 * axis + (direction[axis] < 0);
}

static float along(unsigned face, unsigned which, const float vector[3]) {
  return (float)faces[face].signs[which] * vector[faces[face].axes[which]];
}

// The texture unit gets s / major as a float, and makes a fixed-point number of that.
static uint32_t place_on_face(float offset, float inverse_major) {
  double place = (double)(offset * inverse_major) / 2 + 0.5;
  return ir_f32_bits(isnan(place) ? 0.5F : (float)(floor(place * 0x1p23) * 0x1p-23));
}

void ir_project_on_cube(ir_request *request) {
  for (unsigned i = 0; i < IR_BATCH; i++) {
    float direction[3];
    for (unsigned axis = 0; axis < 3; axis++) direction[axis] = ir_as_f32(request->at[axis][i]);
    unsigned face = face_of(direction);
    float inverse_major = 1 / along(face, 2, direction);
    for (unsigned axis = 0; axis < 2; axis++)
      request->at[axis][i] = place_on_face(along(face, axis, direction), inverse_major);
    request->slice[i] += face;
  }
  request->axes = 2;
}

void ir_project_slope(const float direction[3], float slope[3]) {
  unsigned face = face_of(direction);
  float major = along(face, 2, direction), growth = along(face, 2, slope) / major;
  float s = along(face, 0, slope) - along(face, 0, direction) * growth;
  float t = along(face, 1, slope) - along(face, 1, direction) * growth;
  slope[0] = s / major / 2;
  slope[1] = t / major / 2;
  slope[2] = 0;
}

// In half texels from the cube's centre, a texel just off an edge lies on the next face once the
// two largest parts of its position are each made one less.
static uint32_t folded_texel(const ir_texture_level *level, uint32_t slice, const int32_t at[2]) {
  int32_t size = (int32_t)level->size[0];
  unsigned face = slice % 6;
  float position[3];
  for (unsigned which = 0; which < 3; which++) {
    int32_t part = which == 2 ? size - 1 : MIN_OF(MAX_OF(2 * at[which] + 1 - size, -size), size);
    position[faces[face].axes[which]] = (float)(faces[face].signs[which] * part);
  }
  unsigned next = face_of(position);
  uint32_t x = (uint32_t)((int32_t)along(next, 0, position) + size - 1) / 2;
  uint32_t y = (uint32_t)((int32_t)along(next, 1, position) + size - 1) / 2;
  return ((slice - face + next) * level->size[1] + y) * level->row_texels + x;
}

// Three texels meet at a corner, and they share the weight of the fourth.
static void share_corner(ir_taps *taps, unsigned corner, unsigned i) {
  int32_t weight = taps->weights[corner][i], third = (weight + 1) / 3;
  taps->weights[corner ^ 1][i] += third;
  taps->weights[corner ^ 2][i] += third;
  taps->weights[corner ^ 3][i] += weight - 2 * third;
  taps->weights[corner][i] = 0;
  taps->texels[corner][i] = taps->texels[corner ^ 3][i];
}

static void fold_tap(const ir_request *request, const ir_texture_level *level,
                     const ir_span spans[2], ir_taps *taps, unsigned tap, unsigned i) {
  int32_t at[2];
  unsigned outside = 0;
  for (unsigned axis = 0; axis < 2; axis++) {
    unsigned end = tap >> axis & 1;
    at[axis] = spans[axis].ends[end][i];
    if (at[axis] >= 0) continue;
    at[axis] = end ? (int32_t)level->size[0] : -1;
    outside++;
  }
  if (outside == 2)
    share_corner(taps, tap, i);
  else
    taps->texels[tap][i] = folded_texel(level, request->slice[i], at);
}

void ir_fold_taps(const ir_request *request, const ir_texture_level *level, const ir_span spans[2],
                  ir_taps *taps) {
  for (unsigned tap = 0; tap < 4; tap++)
    for (unsigned i = 0; i < IR_BATCH; i++)
      if (request->live[i] && taps->texels[tap][i] == IR_BORDER_TEXEL)
        fold_tap(request, level, spans, taps, tap, i);
}
