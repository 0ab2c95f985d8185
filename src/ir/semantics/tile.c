// Tiles, and the instructions that load, store and transpose fragments.
#include "ir/semantics/tile.h"

#include <string.h>

#include "ir/semantics/address.h"
#include "ir/semantics/transpose.h"

// One line of a block: as packed words, and as the operands of its four lanes.
typedef uint32_t words IR_VECTOR(16);
typedef uint64_t lanes IR_VECTOR(32);

void ir_tile_start(ir_tile *tile, const ir_form *form, ir_matrix matrix) {
  ir_fragment f = ir_fragment_of(form, matrix);
  bool is_sum = matrix >= IR_MATRIX_C;
  // The hardware computes a wide product as the transpose of a tall one.
  bool is_wide = matrix != IR_MATRIX_A && f.columns == 32;
  tile->element = f.element;
  tile->element_bits = ir_types[f.element].bits;
  tile->by_column = matrix == IR_MATRIX_B || (is_sum && is_wide);
  tile->lines = tile->by_column ? f.columns : f.rows;
  tile->length = tile->by_column ? f.rows : f.columns;
  tile->line_bytes = tile->length * tile->element_bits / 8;
  tile->registers = f.registers;
  tile->in_pairs = is_sum && tile->element_bits >= 32;
  tile->stripe = matrix == IR_MATRIX_B && !is_wide ? 8 : MIN_OF(tile->lines, 16);
}

IR_INLINE void gather_words(uint8_t *to, size_t pitch, const uint64_t *from) {
  const words *halves = (const words *)from;
  for (size_t line = 0; line < IR_BLOCK_LINES; line++)
    *(words *)(to + line * pitch) =
        __builtin_shufflevector(halves[2 * line], halves[2 * line + 1], 0, 2, 4, 6);
}

IR_INLINE void scatter_words(uint64_t *to, const uint8_t *from, size_t pitch) {
  words *halves = (words *)to;
  for (size_t line = 0; line < IR_BLOCK_LINES; line++) {
    words packed = *(const words *)(from + line * pitch);
    halves[2 * line] = __builtin_shufflevector(packed, (words){0}, 0, 4, 1, 5);
    halves[2 * line + 1] = __builtin_shufflevector(packed, (words){0}, 2, 6, 3, 7);
  }
}

IR_INLINE void gather_pairs(uint8_t *to, size_t pitch, const uint64_t *const *from) {
  const lanes *even = (const lanes *)from[0];
  const lanes *odd = (const lanes *)from[1];
  for (size_t line = 0; line < IR_BLOCK_LINES; line++)
    *(lanes *)(to + line * pitch) = (even[line] & 0xffffffff) | odd[line] << 32;
}

IR_INLINE void scatter_pairs(uint64_t *const *to, const uint8_t *from, size_t pitch,
                             uint64_t sign) {
  lanes *even = (lanes *)to[0];
  lanes *odd = (lanes *)to[1];
  for (size_t line = 0; line < IR_BLOCK_LINES; line++) {
    lanes packed = *(const lanes *)(from + line * pitch);
    even[line] = ((packed & 0xffffffff) ^ sign) - sign;
    odd[line] = (packed >> 32 ^ sign) - sign;
  }
}

// Only D is ever gathered as f64, since products of f64 work on the registers.
IR_INLINE void gather_doubles(uint8_t *to, size_t pitch, const uint64_t *const *from) {
  for (size_t lane = 0; lane < IR_WARP_SIZE; lane++) {
    uint64_t pair[] = {from[0][lane], from[1][lane]};
    memcpy(to + lane / IR_LANES_PER_LINE * pitch + lane % IR_LANES_PER_LINE * sizeof pair, pair,
           sizeof pair);
  }
}

IR_INLINE void scatter_doubles(uint64_t *const *to, size_t count, const uint8_t *from,
                               size_t pitch) {
  for (size_t r = 0; r < count; r++) {
    uint64_t *restrict own = to[r];
    for (size_t line = 0; line < IR_BLOCK_LINES; line++)
      for (size_t i = 0; i < IR_LANES_PER_LINE; i++)
        memcpy(own++, from + line * pitch + (i * count + r) * sizeof *own, sizeof *own);
  }
}

static size_t block_bytes(const ir_tile *tile) {
  return sizeof(words) << tile->in_pairs << (tile->element_bits == 64);
}

// Visits the first line and the offset in it of each block, in the order of the registers.
#define EACH_BLOCK(tile, line, offset)                                                             \
  for (size_t top = 0; top < (tile)->lines; top += (tile)->stripe)                                 \
    for (size_t offset = 0; offset < (tile)->line_bytes; offset += block_bytes(tile))              \
      for (size_t line = top; line < top + (tile)->stripe; line += IR_BLOCK_LINES)

IR_VECTORISED static void gather(ir_tile *tile, const uint64_t *const *registers) {
  size_t pitch = tile->line_bytes;
  EACH_BLOCK(tile, line, offset) {
    uint8_t *to = tile->bytes + line * pitch + offset;
    if (tile->element_bits == 64)
      gather_doubles(to, pitch, registers);
    else if (tile->in_pairs)
      gather_pairs(to, pitch, registers);
    else
      gather_words(to, pitch, *registers);
    registers += 1 + tile->in_pairs;
  }
}

IR_VECTORISED static void scatter(const ir_tile *tile, const uint8_t *first, size_t pitch,
                                  uint64_t *const *registers) {
  for (uint64_t *const *end = registers + tile->registers; registers < end;) {
    EACH_BLOCK(tile, line, offset) {
      const uint8_t *from = first + line * pitch + offset;
      if (tile->element_bits == 64)
        tile->in_pairs ? scatter_doubles(registers, 2, from, pitch)
                       : scatter_doubles(registers, 1, from, pitch);
      else if (tile->in_pairs)
        scatter_pairs(registers, from, pitch, ir_width_of(tile->element).sign);
      else
        scatter_words(*registers, from, pitch);
      registers += 1 + tile->in_pairs;
    }
  }
}

void ir_tile_gather(ir_tile *tile, const uint64_t *const *registers) {
  gather(tile, registers);
}

void ir_tile_scatter(const ir_tile *tile, const uint8_t *first, size_t pitch,
                     uint64_t *const *registers) {
  scatter(tile, first, pitch, registers);
}

// A matrix as wmma finds it in memory.
typedef struct stored_tile {
  uint8_t *first;
  size_t lines, line_bytes, pitch;
  bool crosses; // its lines run across the tile's
} stored_tile;

// `stride` is the source that has the stride, if there is one.
IR_INLINE stored_tile find_in_memory(const ir_step *step, const ir_tile *tile, unsigned stride) {
  stored_tile s = {.crosses = tile->by_column != ir_has(step->form, IR_W_COL)};
  s.lines = s.crosses ? tile->length : tile->lines;
  s.line_bytes = s.crosses ? tile->lines * tile->element_bits / 8 : tile->line_bytes;
  s.pitch = s.line_bytes;
  if (stride < step->form->src_count)
    s.pitch = (size_t)(uint32_t)step->src[stride][0] * tile->element_bits / 8;
  ir_window window = ir_step_window(step);
  s.first = ir_locate_range(&window, step->src[0][0], (s.lines - 1) * s.pitch + s.line_bytes,
                            MAX_OF(tile->element_bits / 8, 1));
  return s;
}

static ir_matrix loaded_matrix(const ir_form *form) {
  switch (IR_WHICH(form, IR_W_A, IR_W_B)) {
  case IR_W_A: return IR_MATRIX_A;
  case IR_W_B: return IR_MATRIX_B;
  default: return IR_MATRIX_C;
  }
}

void ir_do_wmma_load(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_tile tile;
  ir_tile_start(&tile, step->form, loaded_matrix(step->form));
  stored_tile s = find_in_memory(step, &tile, 1);
  if (!s.crosses) {
    scatter(&tile, s.first, s.pitch, step->dst);
    return;
  }
  ir_transpose(tile.bytes, tile.line_bytes, s.first, s.pitch, s.lines, tile.lines,
               tile.element_bits / 8);
  scatter(&tile, tile.bytes, tile.line_bytes, step->dst);
}

void ir_do_wmma_store(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_tile tile;
  ir_tile_start(&tile, step->form, IR_MATRIX_D);
  gather(&tile, step->src + 1);
  stored_tile s = find_in_memory(step, &tile, 1 + tile.registers);
  if (s.crosses) {
    ir_transpose(s.first, s.pitch, tile.bytes, tile.line_bytes, tile.lines, tile.length,
                 tile.element_bits / 8);
    return;
  }
  for (size_t line = 0; line < s.lines; line++)
    memcpy(s.first + line * s.pitch, tile.bytes + line * s.line_bytes, s.line_bytes);
}

// The matrix of ldmatrix, stmatrix and movmatrix, which is one register.
typedef struct square {
  uint8_t rows[IR_BLOCK_LINES][sizeof(words)];
} square;

// `s`, or under .trans its transpose, which goes in `spare`.
static const square *oriented(const ir_form *form, const square *s, square *spare) {
  if (!ir_has(form, IR_W_TRANS)) return s;
  ir_transpose(spare, sizeof(words), s, sizeof(words), IR_BLOCK_LINES, IR_BLOCK_LINES,
               sizeof(uint16_t));
  return spare;
}

// Eight lanes give the addresses of the rows of each matrix.
static uint8_t *row_in_memory(const ir_step *step, const ir_window *window, unsigned matrix,
                              unsigned row) {
  return ir_locate(window, step->src[0][matrix * IR_BLOCK_LINES + row], sizeof(words));
}

IR_VECTORISED static void write_square(uint64_t *to, const ir_form *form, const square *s) {
  square spare;
  scatter_words(to, (const uint8_t *)oriented(form, s, &spare), sizeof(words));
}

void ir_do_ldmatrix(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_window window = ir_step_window(step);
  for (unsigned matrix = 0; matrix < step->form->dst_count; matrix++) {
    square s;
    for (unsigned row = 0; row < IR_BLOCK_LINES; row++)
      memcpy(s.rows[row], row_in_memory(step, &window, matrix, row), sizeof(words));
    write_square(step->dst[matrix], step->form, &s);
  }
}

void ir_do_stmatrix(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_window window = ir_step_window(step);
  for (unsigned matrix = 0; matrix + 1 < step->form->src_count; matrix++) {
    square held;
    square spare;
    gather_words((uint8_t *)&held, sizeof(words), step->src[1 + matrix]);
    const square *s = oriented(step->form, &held, &spare);
    for (unsigned row = 0; row < IR_BLOCK_LINES; row++)
      memcpy(row_in_memory(step, &window, matrix, row), s->rows[row], sizeof(words));
  }
}

void ir_do_movmatrix(const ir_step *step) {
  ir_need_whole_warp(step);
  square s;
  gather_words((uint8_t *)&s, sizeof(words), step->src[0]);
  write_square(step->dst[0], step->form, &s);
}
