// The operands. The first 1024 threads see every pair of 32 special values in their first two
// operands, and the others see random values that favour ties, cancellation and the ends of ranges.
#include "conformance.h"
#include "ir/semantics/formats.h"

enum { SPECIALS = 32, FINITE_SPECIALS = 26, FIRST_NAN = 29 };

uint64_t mix(uint64_t x) {
  x = (x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 29) * 0x94d049bb133111eb;
  return x ^ x >> 32;
}

uint64_t digest_bytes(const void *data, size_t size) {
  uint64_t digest = size;
  for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, (const char *)data + done, MIN_OF(size - done, sizeof word));
    digest = mix(digest ^ word);
  }
  return digest;
}

static uint64_t next(uint64_t *state) {
  return *state = mix(*state);
}

static int between(uint64_t *state, int least, int most) {
  return least + (int)(next(state) % (unsigned)(most - least + 1));
}

static uint64_t special_integer(unsigned bits, unsigned index) {
  static const int64_t plain[SPECIALS - 3] = {
      0,   1,    2,      3,      -1,     -2,       7,         8,          15,        16,
      24,  31,   32,     33,     63,     64,       65,        127,        128,       255,
      256, -129, 0x7fff, 0x8000, 0xffff, 0x800000, 0x1000001, 0x80000000, 0xffffffff};
  if (index < COUNT_OF(plain)) return (uint64_t)plain[index];
  return (1ULL << (bits - 1)) + index - COUNT_OF(plain) - 1;
}

// Each operand has NaNs of its own, which shows whose payload a result carries.
static uint64_t special_float(const ir_format *f, unsigned index, unsigned position) {
  static const double plain[] = {0.5, 1.5, 2.5, -0.5, -1.5, 3, 0x1p31, -0x1p31, 0x1p32, 0x1p63, -1};
  uint64_t least = 1ULL << f->fraction_bits;
  uint64_t one = f->bias * least;
  uint64_t payload = (position % 4 + 1) * (1 + least / 16);
  const uint64_t edges[SPECIALS - COUNT_OF(plain)] = {
      0,
      f->sign,
      1,
      f->sign | 1,
      least - 1,
      f->sign | (least - 1),
      least,
      f->sign | least,
      least + 1,
      one - 2,
      one - 1,
      one,
      one + 1,
      f->largest,
      f->sign | f->largest,
      f->largest - least,
      f->infinity,
      f->sign | f->infinity,
      f->bits == 16 ? 0x7ff7 : f->infinity | least / 2 | payload, // what .oob looks for
      f->sign | f->infinity | least / 2 | payload,
      f->infinity | payload};
  // In f64, a number that only a subnormal f32 rounds up to the least normal one.
  if (index == 1 && f->bits == 64) return ir_f64_bits(0x1.fffffep-127);
  if (index < COUNT_OF(plain)) return ir_encode(f, IR_TO_ZERO, plain[index]);
  return edges[index - COUNT_OF(plain)];
}

// Random in the top bits only, give or take one in the last place.
static uint64_t short_bits(uint64_t *state, unsigned bits) {
  unsigned dropped = between(state, 0, (int)bits - 1);
  uint64_t top = zero_extend(next(state), bits) >> dropped << dropped;
  return top + (next(state) % 4 ? 0 : between(state, -1, 1));
}

static uint64_t random_integer(uint64_t *state, unsigned bits) {
  uint64_t random = next(state);
  switch (between(state, 0, 6)) {
  case 0: return random % 70;
  case 1: return -(random % 40);
  case 2: return zero_extend(random, between(state, 1, (int)bits));
  case 3: return -zero_extend(random, between(state, 1, (int)bits));
  case 4: return short_bits(state, between(state, 1, (int)bits));
  default: return random;
  }
}

static uint64_t float_in_range(const ir_format *f, uint64_t *state, int least, int most,
                               bool is_short) {
  int exponent = between(state, MAX_OF(least, -f->bias), MIN_OF(most, f->bias));
  uint64_t fraction = is_short ? short_bits(state, f->fraction_bits) : next(state);
  uint64_t magnitude = (uint64_t)(exponent + f->bias) << f->fraction_bits;
  return (next(state) & f->sign) | magnitude | zero_extend(fraction, f->fraction_bits);
}

static uint64_t random_float(const ir_format *f, uint64_t key, unsigned position) {
  uint64_t state = mix(key) + position;
  int bias = MIN_OF(f->bias, 127);
  switch (between(&state, 0, 9)) {
  case 0: return next(&state);
  case 1: return float_in_range(f, &state, -26, 17, true);
  case 2: return float_in_range(f, &state, -2, 66, true);
  case 3: return float_in_range(f, &state, -bias - 24, -bias + 3, true);
  case 4: return float_in_range(f, &state, -f->bias, -f->bias + 2, false);
  case 5: return float_in_range(f, &state, -10, 9, true);
  case 6:
    if (position == 1) return random_float(f, key, 0) ^ (next(&state) & (f->sign | 3));
    if (position != 2) break;
    return ir_encode(f, IR_TO_ZERO,
                     -ir_decode(f, random_float(f, key, 0)) *
                         ir_decode(f, random_float(f, key, 1)));
  default: break;
  }
  return float_in_range(f, &state, -4, 4, false);
}

static uint64_t mixed_value(ir_type type, unsigned position, unsigned thread, unsigned part) {
  const ir_type_info *info = &ir_types[type];
  unsigned bits = MIN_OF(info->bits / info->parts, 64);
  uint64_t key = thread * 16ULL + part;
  uint64_t state = mix(key) + position;
  if (type == IR_PRED) return next(&state) & 1;
  bool is_float = info->kind == IR_KIND_FLOAT;
  if (thread >= SPECIALS * SPECIALS)
    return is_float ? random_float(ir_format_of(type), key, position)
                    : random_integer(&state, bits);
  unsigned index = position ? thread / SPECIALS : thread % SPECIALS;
  if (position > 1 || part)
    index = between(&state, is_float && next(&state) % 3 == 0 ? FIRST_NAN : 0, SPECIALS - 1);
  return is_float ? special_float(ir_format_of(type), index, position)
                  : special_integer(bits, index);
}

static uint64_t clustered_value(ir_type type, unsigned thread) {
  uint64_t warp = mix(thread / IR_WARP_SIZE);
  uint64_t kinds = thread / IR_WARP_SIZE % 4;
  uint64_t value = mix(warp + (kinds == 3 ? thread % 2 : mix(thread) % (1 + kinds * kinds)));
  return type == IR_PRED ? value & 1 : value;
}

static uint64_t mostly_finite(const ir_format *f, uint64_t *state, unsigned position) {
  uint64_t index = next(state);
  return special_float(f, index % (next(state) % 8 ? FINITE_SPECIALS : SPECIALS), position);
}

// Operands from position 16 on are sums.
static uint64_t factor_value(ir_type type, unsigned position, unsigned thread, unsigned part) {
  uint64_t state = mix(mix(thread) + position) + part;
  unsigned warp = thread / IR_WARP_SIZE;
  bool is_sum = position >= 16;
  if (ir_types[type].kind != IR_KIND_FLOAT)
    return is_sum && warp % 2 ? 0x80000000 + between(&state, -300, 300) : next(&state);
  const ir_format *f = ir_format_of(type);
  int tiny = is_sum ? -f->bias : -f->bias / 2 - 4;
  int huge = is_sum ? f->bias : f->bias / 2;
  switch (warp % 16) {
  case 0: return ir_encode(f, IR_TO_ZERO, between(&state, -3, 4));
  case 1: return float_in_range(f, &state, 0, 0, false) & ~f->sign;
  case 2: return float_in_range(f, &state, -14, 6, false);
  case 3: return float_in_range(f, &state, -f->bias, f->bias, false);
  case 4: return float_in_range(f, &state, tiny - 4, tiny + 4, false);
  case 5: return float_in_range(f, &state, huge - 2, huge, false);
  case 6:
    return next(&state) % 4 ? next(&state) & f->sign : float_in_range(f, &state, -12, 8, true);
  case 7: return is_sum ? 0 : float_in_range(f, &state, -f->bias, -f->bias + 2, false);
  case 8: return next(&state) % 6 ? f->sign : special_float(f, next(&state) % SPECIALS, position);
  case 9: return mostly_finite(f, &state, position);
  case 10: return float_in_range(f, &state, is_sum ? 4 : -6, is_sum ? 14 : 0, false);
  case 11: return float_in_range(f, &state, -f->bias, is_sum ? -f->bias : 3, false);
  default: return float_in_range(f, &state, -3, 2, false);
  }
}

// Places are in rising order, and those of tf32 are the two halves of one element.
static uint64_t metadata_value(ir_type type, unsigned thread) {
  static const uint8_t nibbles[] = {0x4, 0xe, 0x8, 0x9, 0xc, 0xd};
  uint64_t state = thread;
  uint64_t value = 0;
  for (unsigned i = 0; i < 8; i++)
    value = value << 4 | nibbles[next(&state) % (type == IR_TF32 ? 2 : COUNT_OF(nibbles))];
  return value;
}

static uint64_t value_of(column c, unsigned thread, unsigned part) {
  switch (c.flavour) {
  case CLUSTERED: return clustered_value(c.type, thread);
  case FACTORS: return factor_value(c.type, c.position, thread, part);
  case METADATA: return metadata_value(c.type, thread);
  default: return mixed_value(c.type, c.position, thread, part);
  }
}

void fill_column(column c, unsigned threads, uint8_t *bytes) {
  const ir_type_info *info = &ir_types[c.flavour == METADATA ? IR_B32 : c.type];
  unsigned size = MIN_OF(MAX_OF(info->bits / info->parts / 8, 1), 8);
  for (unsigned thread = 0; thread < threads; thread++)
    for (unsigned part = 0; part < c.bytes / size; part++, bytes += size) {
      uint64_t value = value_of(c, thread, part);
      memcpy(bytes, &value, size);
    }
}
