// From coordinates to texels and their weights.
#include "ir/texture/sampler.h"

// A position along an axis is in 512ths of a texel, rounded down.
enum { POSITION_BITS = 9 };

// Subnormal and NaN coordinates count as zero.
IR_INLINE float coordinate(uint32_t bits) {
  uint32_t magnitude = bits & 0x7fffffff;
  return ir_as_f32(magnitude - 0x00800000 <= 0x7f000000 ? bits : 0);
}

IR_INLINE float limited(float x, float limit) {
  x = x < limit ? x : limit;
  return x > -limit ? x : -limit;
}

IR_INLINE int32_t rounded_down(float x) {
  return (int32_t)floorf(x);
}

IR_INLINE void place_plain(const uint32_t *at, int32_t *positions) {
  IR_EACH_IN_BATCH (i)
    positions[i] = rounded_down(limited(coordinate(at[i]), 1 << 20) * (1 << POSITION_BITS));
}

// A normalised coordinate is cut to a fixed-point number before it is multiplied by the size. Large
// textures get more bits.
IR_INLINE void place_normalised(const uint32_t *at, const ir_texture_level *level, int32_t size,
                                ir_edge edge, int32_t *positions) {
  uint32_t longest = MAX_OF(level->size[0], MAX_OF(level->size[1], level->size[2]));
  int bits = 21 + (longest > 1 << 13) + (longest > 1 << 16);
  float scale = (float)(1 << bits);
  int32_t fixed[IR_BATCH];
  if (edge == IR_EDGE_WRAP || edge == IR_EDGE_MIRROR) {
    int32_t period = (edge == IR_EDGE_WRAP ? 1 : 2) << bits;
    IR_EACH_IN_BATCH (i) {
      float x = limited(coordinate(at[i]), 1 << 25);
      fixed[i] = rounded_down((x - 2 * truncf(x / 2)) * scale) & (period - 1);
    }
  } else {
    float far = size > 64 ? 2 : 16; // outside whatever the offset
    IR_EACH_IN_BATCH (i) fixed[i] = rounded_down(limited(coordinate(at[i]), far) * scale);
  }
  // The product in two halves, so that it needs no 64-bit lanes.
  IR_EACH_IN_BATCH (i)
    positions[i] = ((fixed[i] >> 12) * size + ((fixed[i] & 0xfff) * size >> 12)) >>
                   (bits - 12 - POSITION_BITS);
}

// Where the texture repeats, the result is at most one period.
static void add_offsets(const int32_t *offsets, int32_t period, int32_t *indices) {
  for (unsigned i = 0; i < IR_BATCH; i++) {
    indices[i] += offsets[i];
    if (period) indices[i] = (indices[i] % period + period) % period;
  }
}

IR_INLINE void apply_edge(ir_edge edge, int32_t size, int32_t period, int32_t *indices) {
  if (edge == IR_EDGE_CLAMP) {
    IR_EACH_IN_BATCH (i) indices[i] = MIN_OF(MAX_OF(indices[i], 0), size - 1);
  } else if (edge == IR_EDGE_BORDER) {
    IR_EACH_IN_BATCH (i) indices[i] = indices[i] < size ? indices[i] : -1;
  } else {
    IR_EACH_IN_BATCH (i) {
      int32_t index = indices[i] + (indices[i] < 0 ? period : 0);
      index -= index >= period ? period : 0;
      indices[i] = index < size ? index : period - 1 - index;
    }
  }
}

static ir_edge edge_of(const ir_texture *texture, unsigned axis, ir_footprint footprint) {
  if (!texture->is_cube || !texture->is_seamless) return texture->edges[axis];
  return footprint == IR_NEAREST ? IR_EDGE_CLAMP : IR_EDGE_BORDER; // see ir_fold_taps
}

IR_VECTORISED void ir_find_span(const ir_request *request, const ir_texture_level *level,
                                unsigned axis, ir_footprint footprint, ir_span *span) {
  const ir_texture *texture = request->texture;
  ir_edge edge = edge_of(texture, axis, footprint);
  int32_t size = (int32_t)level->size[axis], *first = span->ends[0];
  int32_t period = edge == IR_EDGE_WRAP ? size : edge == IR_EDGE_MIRROR ? 2 * size : 0;
  int32_t positions[IR_BATCH];
  if (texture->is_normalised)
    place_normalised(request->at[axis], level, size, edge, positions);
  else
    place_plain(request->at[axis], positions);

  // Blending measures from the centres of texels, to the nearest 256th.
  int32_t shift = footprint == IR_NEAREST ? 0 : 1 - IR_WHOLE_WEIGHT;
  int32_t fraction_mask = footprint == IR_NEAREST ? 0 : IR_WHOLE_WEIGHT - 1;
  IR_EACH_IN_BATCH (i) {
    first[i] = (positions[i] + shift) >> POSITION_BITS;
    span->fraction[i] = (positions[i] + shift) >> 1 & fraction_mask;
  }
  if (request->has_offsets) add_offsets(request->offsets[axis], period, first);
  int32_t any = 0;
  if (footprint == IR_BLENDED) {
    uint32_t last = edge == IR_EDGE_CLAMP ? (uint32_t)size - 1 : 0;
    IR_EACH_IN_BATCH (i) {
      // Past a clamped edge both ends are one texel, which takes the whole weight.
      span->fraction[i] &= -(int32_t)((edge != IR_EDGE_CLAMP) | ((uint32_t)first[i] < last));
      span->ends[1][i] = first[i] + 1;
      any |= span->fraction[i];
    }
    apply_edge(edge, size, period, span->ends[1]);
  }
  apply_edge(edge, size, period, first);
  span->has_fraction = any != 0;
}

IR_VECTORISED void ir_find_taps(const ir_request *request, const ir_texture_level *level,
                                const ir_span spans[2], const int32_t *slices,
                                const ir_share *share, ir_taps *taps) {
  uint32_t height = level->size[1], row_texels = level->row_texels;
  for (unsigned tap = 0; tap < taps->count; tap++) {
    const int32_t *x = spans[0].ends[tap & 1], *y = spans[1].ends[tap >> 1];
    IR_EACH_IN_BATCH (i) {
      uint32_t index =
          ((uint32_t)slices[i] * height + (uint32_t)y[i]) * row_texels + (uint32_t)x[i];
      uint32_t outside = (uint32_t)((x[i] | y[i] | slices[i]) >> 31);
      taps->texels[tap][i] = index | outside | ~request->live[i];
    }
  }
  if (!share) return;
  const int32_t *weight = share->weight;
  IR_EACH_IN_BATCH (i) {
    int32_t right = (weight[i] * spans[0].fraction[i] + 128) >> 8, left = weight[i] - right;
    int32_t upper_left = (left * spans[1].fraction[i] + 127) >> 8;
    int32_t upper_right = (right * spans[1].fraction[i] + 128) >> 8;
    taps->weights[0][i] = left - upper_left;
    taps->weights[1][i] = right - upper_right;
    taps->weights[2][i] = upper_left;
    taps->weights[3][i] = upper_right;
    taps->counts[0][i] = share->counts[i];
    taps->counts[1][i] = MIN_OF(share->counts[i], spans[0].fraction[i]);
    taps->counts[2][i] = MIN_OF(share->counts[i], spans[1].fraction[i]);
    taps->counts[3][i] = MIN_OF(taps->counts[1][i], spans[1].fraction[i]);
  }
}
