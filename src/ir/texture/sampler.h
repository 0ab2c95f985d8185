// The stages of a texture fetch. Each works on a batch of lanes in loops of a fixed length with no
// branches, which the compiler turns into vector code; idle lanes go along and read the border.
//
// The arithmetic is that of an H100. Positions have 8 fraction bits. A weight of 256 is split
// between two levels, then two slices, then two columns, then two rows, rounding at each step.
#pragma once

// gcc would turn the short loops into copies in narrow pieces, and a wide load of what was just
// stored in pieces stalls. These are not compiler flags because clang-tidy would reject them.
#ifndef __clang__
#pragma GCC optimize("no-tree-loop-distribute-patterns", "vect-cost-model=dynamic")
#endif

#include "ir/semantics/formats.h"
#include "ir/texture/texture.h"

enum { IR_BATCH = 16, IR_WHOLE_WEIGHT = 256 };
#define IR_BORDER_TEXEL IR_MAX_TEXELS
#define IR_EACH_IN_BATCH(i) IR_INDEPENDENT for (unsigned i = 0; i < IR_BATCH; i++)

// Faults unless the handle is that of an object.
static inline const ir_texture *ir_texture_of(const ir_step *step, uint64_t handle) {
  const ir_texture *texture = (const ir_texture *)(uintptr_t)handle;
  if (!handle || handle % _Alignof(ir_texture) || texture->mark != IR_TEXTURE_MARK)
    step->cta->grid->fault(step->cta, IR_FAULT_ADDRESS);
  return texture;
}

// What the mnemonic says about the coordinates.
typedef struct ir_geometry {
  unsigned axes; // written after the layer: 3 for a cube
  bool is_layered, is_cube;
} ir_geometry;

static inline ir_geometry ir_geometry_of(const ir_form *form) {
  for (unsigned i = 0; i < IR_MAX_WORDS; i++) {
    switch (form->words[i]) {
    case IR_W_1D: return (ir_geometry){1, false, false};
    case IR_W_2D: return (ir_geometry){2, false, false};
    case IR_W_A1D: return (ir_geometry){1, true, false};
    case IR_W_A2D: return (ir_geometry){2, true, false};
    case IR_W_CUBE: return (ir_geometry){3, false, true};
    case IR_W_ACUBE: return (ir_geometry){3, true, true};
    }
  }
  return (ir_geometry){3, false, false};
}

// Where a batch samples one texture.
typedef struct ir_request {
  const ir_texture *texture;
  uint32_t live[IR_BATCH];  // all ones, or 0 for an idle lane
  unsigned axes;            // of `at` that count; a cube's direction has become a place on a face
  uint32_t at[3][IR_BATCH]; // the bits of floats, or integers
  uint32_t slice[IR_BATCH]; // of the layer and the face
  int32_t level[IR_BATCH];  // in 256ths, within the texture's levels
  bool has_offsets;
  int32_t offsets[3][IR_BATCH];
} ir_request;

// The two texels that a coordinate falls between.
typedef struct ir_span {
  int32_t ends[2][IR_BATCH];  // negative for the border
  int32_t fraction[IR_BATCH]; // in 256ths, towards the second
  bool has_fraction;          // in any lane
} ir_span;

typedef enum ir_footprint {
  IR_NEAREST, // only the first end counts
  IR_BLENDED,

} ir_footprint;

// The part of a fetch that falls to one slice of one level.
typedef struct ir_share {
  int32_t weight[IR_BATCH];
  int32_t counts[IR_BATCH]; // not 0 where the weight is not, or is 0 only through rounding
} ir_share;

// The texels of one slice of one level: lower row first, left before right.
typedef struct ir_taps {
  unsigned count;               // 1, 2 or 4
  uint32_t texels[4][IR_BATCH]; // indices in the level, or IR_BORDER_TEXEL
  int32_t weights[4][IR_BATCH];
  int32_t counts[4][IR_BATCH]; // as in ir_share
} ir_taps;

// position.c
void ir_find_span(const ir_request *request, const ir_texture_level *level, unsigned axis,
                  ir_footprint footprint, ir_span *span);
// Sets `count` taps of these slices, which may be negative, and divides `share` between them
// unless it is NULL.
void ir_find_taps(const ir_request *request, const ir_texture_level *level, const ir_span spans[2],
                  const int32_t *slices, const ir_share *share, ir_taps *taps);

// cube.c
// Turns the directions in `at` into places on faces, and adds the faces to `slice`.
void ir_project_on_cube(ir_request *request);
// How fast the place on the face moves as `direction` changes by `slope`.
void ir_project_slope(const float direction[3], float slope[3]);
// Moves the taps that hang over the edge of a face to the faces next to it.
void ir_fold_taps(const ir_request *request, const ir_texture_level *level, const ir_span spans[2],
                  ir_taps *taps);

// detail.c: the level of detail for slopes along the screen's x and y, in normalised coordinates
int32_t ir_level_of_slopes(const ir_texture *texture, const float along_x[3],
                           const float along_y[3]);

// texel.c
typedef struct ir_texels {
  uint32_t channels[4][IR_BATCH];
} ir_texels;

// Loads texels, with each channel extended to 32 bits and otherwise as it is stored.
void ir_load_texels(const ir_texture *texture, const ir_texture_level *level,
                    const uint32_t *indices, ir_texels *texels);
// Turns one channel of loaded texels into what an unfiltered fetch returns.
void ir_decode_channel(ir_texel_format format, unsigned channel, uint32_t *values);

// A NaN keeps its sign and what fits of its payload.
uint32_t ir_narrow_to_half(uint32_t single, ir_rounding rounding);

static inline bool ir_has_gamma(ir_texel_format format, unsigned channel) {
  return format.kind == IR_TEXEL_SRGB && (channel == 0 || channel + 1 < format.channels);
}

// sample.c. These set the channels that the texture has, and some lane must be live.
void ir_sample(const ir_request *request, ir_texels *result);
// At integer coordinates, and a whole `level`. Outside the texture the result is zero, or with
// `clamps` the nearest texel.
void ir_sample_indexed(const ir_request *request, bool clamps, ir_texels *result);
// Sets four values instead: one channel of each texel that a blend would use.
void ir_gather(const ir_request *request, unsigned channel, ir_texels *result);

// filter.c
// A weighted sum of one channel, over the slices and levels added so far.
typedef struct ir_blend {
  int32_t whole[IR_BATCH];    // of a normalised integer format
  double sum[IR_BATCH];       // of a floating-point one
  int32_t exponent[IR_BATCH]; // biased; that of the largest texel in `sum`
} ir_blend;

// `texels` has an entry for each tap, and is used up.
void ir_blend_taps(ir_texel_format format, unsigned channel, const ir_taps *taps, ir_texels *texels,
                   bool is_first, ir_blend *blend);
// The bits of the floats that a filtered fetch returns.
void ir_finish_blend(ir_texel_format format, unsigned channel, const ir_blend *blend,
                     uint32_t *values);
