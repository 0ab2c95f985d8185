// Texels between their stored forms and 32-bit values.
#include "ir/texture/sampler.h"

// What an H100 makes of each 8-bit sRGB value, as a bf16.
static const uint16_t linear_of_srgb[256] = {
    0x0000, 0x39A0, 0x3A20, 0x3A70, 0x3AA0, 0x3AC8, 0x3AF0, 0x3B0C, 0x3B20, 0x3B34, 0x3B48, 0x3B5C,
    0x3B70, 0x3B84, 0x3B90, 0x3B9C, 0x3BAA, 0x3BB8, 0x3BC6, 0x3BD6, 0x3BE6, 0x3BF6, 0x3C03, 0x3C0C,
    0x3C16, 0x3C1F, 0x3C29, 0x3C34, 0x3C3E, 0x3C49, 0x3C55, 0x3C60, 0x3C6C, 0x3C7A, 0x3C83, 0x3C8A,
    0x3C91, 0x3C98, 0x3C9F, 0x3CA6, 0x3CAE, 0x3CB6, 0x3CBE, 0x3CC6, 0x3CCE, 0x3CD7, 0x3CE0, 0x3CE9,
    0x3CF2, 0x3CFC, 0x3D03, 0x3D08, 0x3D0D, 0x3D12, 0x3D17, 0x3D1C, 0x3D22, 0x3D28, 0x3D2D, 0x3D33,
    0x3D39, 0x3D3F, 0x3D45, 0x3D4C, 0x3D52, 0x3D58, 0x3D60, 0x3D66, 0x3D6C, 0x3D74, 0x3D7A, 0x3D81,
    0x3D85, 0x3D88, 0x3D8C, 0x3D90, 0x3D94, 0x3D98, 0x3D9C, 0x3DA0, 0x3DA4, 0x3DA9, 0x3DAD, 0x3DB1,
    0x3DB6, 0x3DBA, 0x3DBF, 0x3DC3, 0x3DC8, 0x3DCD, 0x3DD1, 0x3DD6, 0x3DDB, 0x3DE0, 0x3DE5, 0x3DEA,
    0x3DF0, 0x3DF4, 0x3DFA, 0x3E00, 0x3E02, 0x3E05, 0x3E08, 0x3E0B, 0x3E0E, 0x3E11, 0x3E14, 0x3E17,
    0x3E1A, 0x3E1D, 0x3E20, 0x3E23, 0x3E26, 0x3E29, 0x3E2C, 0x3E30, 0x3E33, 0x3E36, 0x3E3A, 0x3E3D,
    0x3E40, 0x3E44, 0x3E47, 0x3E4B, 0x3E4E, 0x3E52, 0x3E56, 0x3E59, 0x3E5D, 0x3E61, 0x3E65, 0x3E68,
    0x3E6C, 0x3E70, 0x3E74, 0x3E78, 0x3E7C, 0x3E80, 0x3E82, 0x3E84, 0x3E86, 0x3E88, 0x3E8A, 0x3E8D,
    0x3E8F, 0x3E91, 0x3E93, 0x3E95, 0x3E98, 0x3E9A, 0x3E9C, 0x3E9E, 0x3EA1, 0x3EA3, 0x3EA5, 0x3EA8,
    0x3EAA, 0x3EAD, 0x3EAF, 0x3EB2, 0x3EB4, 0x3EB6, 0x3EB9, 0x3EBC, 0x3EBE, 0x3EC1, 0x3EC3, 0x3EC6,
    0x3EC8, 0x3ECB, 0x3ECE, 0x3ED1, 0x3ED3, 0x3ED6, 0x3ED9, 0x3EDB, 0x3EDE, 0x3EE1, 0x3EE4, 0x3EE7,
    0x3EEA, 0x3EED, 0x3EF0, 0x3EF2, 0x3EF6, 0x3EF8, 0x3EFC, 0x3EFE, 0x3F01, 0x3F02, 0x3F04, 0x3F05,
    0x3F07, 0x3F09, 0x3F0A, 0x3F0C, 0x3F0D, 0x3F0F, 0x3F11, 0x3F12, 0x3F14, 0x3F16, 0x3F17, 0x3F19,
    0x3F1B, 0x3F1C, 0x3F1E, 0x3F20, 0x3F21, 0x3F23, 0x3F25, 0x3F27, 0x3F29, 0x3F2A, 0x3F2C, 0x3F2E,
    0x3F30, 0x3F32, 0x3F33, 0x3F35, 0x3F37, 0x3F39, 0x3F3B, 0x3F3D, 0x3F3F, 0x3F41, 0x3F43, 0x3F45,
    0x3F47, 0x3F49, 0x3F4B, 0x3F4D, 0x3F4F, 0x3F51, 0x3F53, 0x3F55, 0x3F57, 0x3F59, 0x3F5B, 0x3F5D,
    0x3F5F, 0x3F61, 0x3F63, 0x3F65, 0x3F68, 0x3F6A, 0x3F6C, 0x3F6E, 0x3F70, 0x3F72, 0x3F74, 0x3F76,
    0x3F7A, 0x3F7C, 0x3F7E, 0x3F80};

static unsigned channel_bits(ir_texel_format format, unsigned channel) {
  return format.bits == 10 && channel == 3 ? 2 : format.bits;
}

static bool is_signed(ir_texel_format format) {
  return format.kind == IR_TEXEL_SIGNED || format.kind == IR_TEXEL_SNORM;
}

IR_INLINE uint32_t word_at(const uint8_t *base, size_t index, unsigned bytes) {
  if (bytes == 1) return base[index];
  return bytes == 2 ? ((const uint16_t *)base)[index] : ((const uint32_t *)base)[index];
}

// Lanes in the border load the first texel and drop it, so that the loop has no branch.
IR_INLINE void load_words(const ir_texture *texture, const uint8_t *base, const uint32_t *indices,
                          unsigned bytes, uint32_t words[4][IR_BATCH]) {
  size_t count = divide_up(bytes, 4);
  for (unsigned word = 0; word < count; word++) {
    uint32_t border = texture->border[word], *to = words[word];
    const uint8_t *first = base + 4 * word;
    IR_EACH_IN_BATCH (i) {
      uint32_t outside = -(uint32_t)(indices[i] == IR_BORDER_TEXEL);
      uint32_t loaded = word_at(first, (indices[i] & ~outside) * count, bytes);
      to[i] = (loaded & ~outside) | (border & outside);
    }
  }
}

// The last channel goes first, because it is spread over the words that the others are still in.
IR_INLINE void unpack_channels(ir_texel_format format, uint32_t words[4][IR_BATCH]) {
  for (unsigned channel = format.channels; channel-- > 0;) {
    unsigned spare = 32 - channel_bits(format, channel), first = channel * format.bits;
    unsigned above = spare - first % 32;
    const uint32_t *from = words[first / 32];
    uint32_t *to = words[channel];
    if (is_signed(format))
      IR_EACH_IN_BATCH (i) to[i] = (uint32_t)((int32_t)(from[i] << above) >> spare);
    else
      IR_EACH_IN_BATCH (i) to[i] = from[i] << above >> spare;
  }
}

IR_VECTORISED void ir_load_texels(const ir_texture *texture, const ir_texture_level *level,
                                  const uint32_t *indices, ir_texels *texels) {
  const uint8_t *base = (const uint8_t *)(uintptr_t)level->address;
  switch (ir_texel_bytes(texture->format)) {
  case 1: load_words(texture, base, indices, 1, texels->channels); break;
  case 2: load_words(texture, base, indices, 2, texels->channels); break;
  case 4: load_words(texture, base, indices, 4, texels->channels); break;
  case 8: load_words(texture, base, indices, 8, texels->channels); break;
  default: load_words(texture, base, indices, IR_MAX_TEXEL_BYTES, texels->channels); break;
  }
  if (texture->format.bits < 32) unpack_channels(texture->format, texels->channels);
}

// A NaN keeps its payload.
IR_INLINE uint32_t widen_half(uint32_t half) {
  uint32_t magnitude = half & 0x7fff;
  uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
  uint32_t small = ir_f32_bits((float)(int32_t)magnitude * 0x1p-24F);
  return (half & 0x8000) << 16 | (magnitude < 0x400 ? small : normal);
}

uint32_t ir_narrow_to_half(uint32_t single, ir_rounding rounding) {
  if (!ir_is_nan(&ir_f32, single)) return (uint32_t)ir_encode(&ir_f16, rounding, ir_as_f32(single));
  return (single >> 16 & 0x8000) | 0x7c00 | MAX_OF(single >> 13 & 0x3ff, 1U);
}

IR_VECTORISED void ir_decode_channel(ir_texel_format format, unsigned channel, uint32_t *values) {
  if (ir_has_gamma(format, channel)) {
    IR_EACH_IN_BATCH (i) values[i] = (uint32_t)linear_of_srgb[values[i]] << 16;
  } else if (format.kind == IR_TEXEL_FLOAT) {
    if (format.bits == 16)
      IR_EACH_IN_BATCH (i) values[i] = widen_half(values[i]);
  } else if (format.kind != IR_TEXEL_UNSIGNED && format.kind != IR_TEXEL_SIGNED) {
    int32_t one = (int32_t)low_mask(channel_bits(format, channel) - is_signed(format));
    IR_EACH_IN_BATCH (i)
      values[i] = ir_f32_bits((float)MAX_OF((int32_t)values[i], -one) / (float)one);
  }
}

// The float is first cut to four more bits than the result has, and a tie goes towards zero.
static uint32_t encode_normalised(float value, unsigned bits, bool has_sign) {
  if (isnan(value) || (value < 0 && !has_sign)) return 0;
  bits -= has_sign;
  unsigned kept = bits + 4;
  uint64_t fixed = (uint64_t)ldexpf(fminf(fabsf(value), 1), (int)kept);
  uint32_t magnitude = (uint32_t)((fixed * low_mask(bits) + low_mask(kept - 1)) >> kept);
  return value < 0 ? -magnitude : magnitude;
}

static float with_gamma(float linear) {
  return linear <= 0.0031308F ? linear * 12.92F : 1.055F * powf(linear, 1 / 2.4F) - 0.055F;
}

static uint32_t encode_channel(ir_texel_format format, unsigned channel, uint32_t value,
                               bool saturates) {
  unsigned bits = channel_bits(format, channel);
  float real = ir_as_f32(value);
  switch ((ir_texel_kind)format.kind) {
  case IR_TEXEL_UNSIGNED: return saturates ? MIN_OF(value, (uint32_t)low_mask(bits)) : value;
  case IR_TEXEL_SIGNED:
    return saturates ? (uint32_t)ir_clamp(ir_make_width(bits, true), (int32_t)value) : value;
  case IR_TEXEL_FLOAT: return bits == 32 ? value : ir_narrow_to_half(value, IR_TO_ZERO);
  default: break;
  }
  if (ir_has_gamma(format, channel)) real = with_gamma(real);
  return encode_normalised(real, bits, is_signed(format));
}

void ir_encode_texel(ir_texel_format format, const uint32_t values[4], bool saturates,
                     void *texel) {
  uint32_t words[4] = {0};
  for (unsigned channel = 0; channel < format.channels; channel++) {
    uint32_t bits = encode_channel(format, channel, values[channel], saturates);
    unsigned first = channel * format.bits;
    words[first / 32] |= (uint32_t)zero_extend(bits, channel_bits(format, channel)) << first % 32;
  }
  memcpy(texel, words, ir_texel_bytes(format));
}
