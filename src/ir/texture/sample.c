// One batch's fetch from one texture, from its request to the values of its channels.
#include <stdlib.h>

#include "ir/texture/sampler.h"

// The spans of one level. The slices of a layer are a span with no fraction.
typedef struct cell {
  const ir_texture_level *level;
  ir_span spans[3];
} cell;

// A 1-D fetch is a 2-D one at y = 0, which is half way into the border if there is one.
static unsigned axes_that_matter(const ir_request *request) {
  const ir_texture *texture = request->texture;
  bool has_rows =
      texture->dimensions > 1 || (!texture->is_layered && texture->edges[1] == IR_EDGE_BORDER);
  return MAX_OF(request->axes, has_rows ? 2U : 1U);
}

IR_INLINE void find_cell(const ir_request *request, unsigned level, ir_footprint footprint,
                         cell *c) {
  unsigned axes = axes_that_matter(request);
  c->level = &request->texture->levels[level];
  c->spans[1].has_fraction = c->spans[2].has_fraction = false;
  for (unsigned axis = 0; axis < axes; axis++)
    ir_find_span(request, c->level, axis, footprint, &c->spans[axis]);
  if (axes < 2)
    IR_EACH_IN_BATCH (i) c->spans[1].ends[0][i] = c->spans[1].fraction[i] = 0;
  if (axes < 3)
    IR_EACH_IN_BATCH (i) c->spans[2].ends[0][i] = (int32_t)request->slice[i];
}

IR_INLINE void load_taps(const ir_request *request, const cell *c, unsigned end,
                         const ir_share *share, ir_taps *taps, ir_texels *texels) {
  const ir_texture *texture = request->texture;
  ir_find_taps(request, c->level, c->spans, c->spans[2].ends[end], share, taps);
  if (texture->is_cube && texture->is_seamless && taps->count == 4)
    ir_fold_taps(request, c->level, c->spans, taps);
  for (unsigned tap = 0; tap < taps->count; tap++)
    ir_load_texels(texture, c->level, taps->texels[tap], &texels[tap]);
}

IR_INLINE void decode(ir_texel_format format, ir_texels *texels) {
  for (unsigned channel = 0; channel < format.channels; channel++)
    ir_decode_channel(format, channel, texels->channels[channel]);
}

// Sets each lane's share of a level. Returns whether any lane has one.
IR_INLINE bool share_of_level(const ir_request *request, unsigned level, int32_t *weight) {
  if (request->texture->level_count == 1) {
    IR_EACH_IN_BATCH (i) weight[i] = IR_WHOLE_WEIGHT;
    return true;
  }
  int32_t any = 0;
  IR_EACH_IN_BATCH (i) {
    int32_t distance = abs(request->level[i] - (int32_t)level * IR_WHOLE_WEIGHT);
    weight[i] = MAX_OF(IR_WHOLE_WEIGHT - distance, 0) & (int32_t)request->live[i];
    any |= weight[i];
  }
  return any != 0;
}

IR_INLINE void sample_nearest(const ir_request *request, ir_texels *result) {
  const ir_texture *texture = request->texture;
  bool is_first = true;
  for (unsigned level = 0; level < texture->level_count; level++) {
    int32_t weight[IR_BATCH];
    if (!share_of_level(request, level, weight)) continue;
    cell c;
    ir_taps taps;
    ir_texels texels;
    taps.count = 1;
    find_cell(request, level, IR_NEAREST, &c);
    load_taps(request, &c, 0, NULL, &taps, is_first ? result : &texels);
    for (unsigned channel = 0; !is_first && channel < texture->format.channels; channel++) {
      uint32_t *values = result->channels[channel];
      IR_EACH_IN_BATCH (i) values[i] = weight[i] ? texels.channels[channel][i] : values[i];
    }
    is_first = false;
  }
  decode(texture->format, result);
}

typedef struct blender {
  ir_blend channels[4];
  bool is_started;
} blender;

IR_INLINE void blend_slice(const ir_request *request, const cell *c, unsigned end,
                           const ir_share *share, blender *b) {
  const ir_texture *texture = request->texture;
  ir_taps taps;
  ir_texels texels[4];
  // Programs often filter at the centres of texels, or of rows, where the other taps have no
  // weight.
  taps.count = c->spans[1].has_fraction ? 4 : 1 + c->spans[0].has_fraction;
  if (texture->is_seamless && texture->is_cube && texture->blends_texels) taps.count = 4;
  load_taps(request, c, end, share, &taps, texels);
  for (unsigned channel = 0; channel < texture->format.channels; channel++)
    ir_blend_taps(texture->format, channel, &taps, texels, !b->is_started, &b->channels[channel]);
  b->is_started = true;
}

IR_INLINE void sample_blended(const ir_request *request, ir_texels *result) {
  const ir_texture *texture = request->texture;
  blender b;
  b.is_started = false;
  for (unsigned level = 0; level < texture->level_count; level++) {
    ir_share shares[2];
    if (!share_of_level(request, level, shares[0].weight)) continue;
    IR_EACH_IN_BATCH (i) shares[0].counts[i] = shares[0].weight[i];
    cell c;
    find_cell(request, level, texture->blends_texels ? IR_BLENDED : IR_NEAREST, &c);
    unsigned slices = 1 + c.spans[2].has_fraction;
    if (slices == 2) {
      IR_EACH_IN_BATCH (i) {
        shares[1].counts[i] = shares[0].weight[i] * c.spans[2].fraction[i];
        shares[1].weight[i] = (shares[1].counts[i] + 127) >> 8;
        shares[0].weight[i] -= shares[1].weight[i];
      }
    }
    for (unsigned end = 0; end < slices; end++) blend_slice(request, &c, end, &shares[end], &b);
  }
  for (unsigned channel = 0; channel < texture->format.channels; channel++)
    ir_finish_blend(texture->format, channel, &b.channels[channel], result->channels[channel]);
}

IR_VECTORISED void ir_sample(const ir_request *request, ir_texels *result) {
  if (request->texture->blends_texels || request->texture->blends_levels)
    sample_blended(request, result);
  else
    sample_nearest(request, result);
}

// Gathered floats pass through the filter, which flushes subnormals and has one NaN.
IR_INLINE void pass_through_filter(ir_texel_format format, uint32_t *values) {
  uint32_t nan = format.bits == 16 ? 0x7fffe000 : 0x7fffffff;
  IR_EACH_IN_BATCH (i) {
    uint32_t magnitude = values[i] & 0x7fffffff;
    if (magnitude < 0x00800000) values[i] &= 0x80000000;
    if (magnitude > 0x7f800000) values[i] = nan;
  }
}

// Counter-clockwise from the upper left.
IR_VECTORISED void ir_gather(const ir_request *request, unsigned channel, ir_texels *result) {
  static const unsigned order[4] = {2, 3, 1, 0};
  ir_texel_format format = request->texture->format;
  cell c;
  ir_taps taps = {.count = 4};
  ir_texels texels[4];
  find_cell(request, 0, IR_BLENDED, &c);
  load_taps(request, &c, 0, NULL, &taps, texels);
  for (unsigned i = 0; i < 4; i++) {
    memcpy(result->channels[i], texels[order[i]].channels[channel], sizeof result->channels[i]);
    ir_decode_channel(format, channel, result->channels[i]);
    if (format.kind == IR_TEXEL_FLOAT) pass_through_filter(format, result->channels[i]);
  }
}

IR_INLINE void index_level(const ir_request *request, const ir_texture_level *level, bool clamps,
                           uint32_t *inside, uint32_t *indices) {
  uint32_t strides[] = {1, level->row_texels, level->row_texels * level->size[1]};
  IR_EACH_IN_BATCH (i) indices[i] = request->slice[i] * strides[2];
  for (unsigned axis = 0; axis < request->axes; axis++) {
    uint32_t at[IR_BATCH], size = level->size[axis];
    IR_EACH_IN_BATCH (i) at[i] = request->at[axis][i];
    if (request->has_offsets)
      IR_EACH_IN_BATCH (i) at[i] += (uint32_t)request->offsets[axis][i];
    if (clamps)
      IR_EACH_IN_BATCH (i) at[i] = MIN_OF((uint32_t)MAX_OF((int32_t)at[i], 0), size - 1);
    IR_EACH_IN_BATCH (i) {
      inside[i] &= at[i] < size ? ~0U : 0;
      indices[i] += at[i] * strides[axis];
    }
  }
  IR_EACH_IN_BATCH (i) indices[i] |= ~inside[i];
}

IR_VECTORISED void ir_sample_indexed(const ir_request *request, bool clamps, ir_texels *result) {
  const ir_texture *texture = request->texture;
  for (unsigned level = 0; level < (clamps ? texture->level_count : 1); level++) {
    uint32_t inside[IR_BATCH], indices[IR_BATCH];
    ir_texels texels;
    IR_EACH_IN_BATCH (i) inside[i] = request->level[i] == (int32_t)level ? request->live[i] : 0;
    index_level(request, &texture->levels[level], clamps, inside, indices);
    ir_load_texels(texture, &texture->levels[level], indices, &texels);
    for (unsigned channel = 0; channel < texture->format.channels; channel++) {
      uint32_t *values = result->channels[channel];
      IR_EACH_IN_BATCH (i)
        values[i] = (texels.channels[channel][i] & inside[i]) | (level ? values[i] : 0);
    }
  }
  decode(texture->format, result);
}
