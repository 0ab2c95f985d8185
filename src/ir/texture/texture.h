// What a texture or surface object is to a kernel. The object's handle is the device address of an
// ir_texture, which is plain data that never changes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { IR_MAX_TEXTURE_LEVELS = 18, IR_MAX_TEXEL_BYTES = 16 };
// A level has fewer texels than this, counting those in the padding of its rows.
#define IR_MAX_TEXELS UINT32_MAX

typedef enum ir_texel_kind {
  IR_TEXEL_UNSIGNED,
  IR_TEXEL_SIGNED,
  IR_TEXEL_UNORM, // read as a float from 0 to 1
  IR_TEXEL_SNORM, // from -1 to 1
  IR_TEXEL_SRGB,  // 8-bit unorm, whose colours (but not its last channel of two or four) have a
                  // gamma
  IR_TEXEL_FLOAT,
} ir_texel_kind;

typedef struct ir_texel_format {
  uint8_t kind;     // ir_texel_kind
  uint8_t bits;     // of a channel: 8, 16 or 32; or 10, where the fourth channel has 2
  uint8_t channels; // 1, 2 or 4
} ir_texel_format;

static inline unsigned ir_texel_bytes(ir_texel_format format) {
  return format.bits == 10 ? 4 : format.bits / 8U * format.channels;
}

// What lies beyond an edge. The numbers are CUDA's.
typedef enum ir_edge { IR_EDGE_WRAP, IR_EDGE_CLAMP, IR_EDGE_MIRROR, IR_EDGE_BORDER } ir_edge;

typedef struct ir_texture_level {
  uint64_t address;
  uint32_t size[3]; // each at least 1. The slices of layers and of a cube's faces count as depth.
  uint32_t row_texels; // from one row to the next; slices follow each other without a gap
} ir_texture_level;

enum { IR_TEXTURE_MARK = 0x78655421 };

typedef struct ir_texture {
  uint32_t mark; // IR_TEXTURE_MARK
  ir_texel_format format;
  uint8_t dimensions; // of one layer: 1, 2 or 3; 0 for linear memory, which has only whole indices
  bool is_layered, is_cube;
  bool is_empty; // of width 0, so that every fetch gives zero

  uint8_t edges[3]; // ir_edge; only normalised coordinates wrap or mirror
  bool is_normalised, blends_texels, blends_levels, is_seamless;
  int32_t level_bias, least_level, most_level; // in 256ths
  uint32_t border[IR_MAX_TEXEL_BYTES / 4];     // a texel

  uint32_t level_count;
  ir_texture_level levels[IR_MAX_TEXTURE_LEVELS];
} ir_texture;

// Makes a texel from four floats or, for the integer kinds, four integers, as the GPU does for a
// border colour or a formatted store. Integers that do not fit are cut, unless `saturates`.
void ir_encode_texel(ir_texel_format format, const uint32_t values[4], bool saturates, void *texel);

// A level of detail in 256ths.
int32_t ir_fixed_level(float level);
