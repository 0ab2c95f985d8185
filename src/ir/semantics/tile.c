// Tiles, and the instructions that load, store and transpose fragments.
#include "ir/semantics/tile.h"

#include <string.h>

#include "ir/semantics/address.h"

enum { BLOCK_LINES = 8, LANES_PER_LINE = 4, BLOCK_LINE_BYTES = 16 };

void ir_tile_start(ir_tile *tile, const ir_form *form, ir_matrix matrix) {
  ir_fragment f = ir_fragment_of(form, matrix);
  bool is_sum = matrix >= IR_MATRIX_C;
  // The hardware computes a wide product as the transpose of a tall one.
  bool is_wide = ir_has(form, IR_W_M8N32K16);
  tile->element = f.element;
  tile->element_bits = ir_types[f.element].bits;
  tile->by_column = matrix == IR_MATRIX_B || (is_sum && is_wide);
  tile->lines = tile->by_column ? f.columns : f.rows;
  tile->length = tile->by_column ? f.rows : f.columns;
  tile->line_bytes = tile->length * tile->element_bits / 8;
  tile->registers = f.registers;
  tile->run = is_sum && tile->element_bits >= 32 ? 2 : 1;
  tile->stripe = matrix == IR_MATRIX_B && !is_wide ? 8 : MIN_OF(tile->lines, 16);
}

static unsigned register_bytes(const ir_tile *tile) {
  return tile->element_bits == 64 ? 8 : 4;
}

// Where lane 0's part of a register is. Registers past the end of the tile repeat it.
static unsigned register_offset(const ir_tile *tile, unsigned index) {
  unsigned block_bytes = LANES_PER_LINE * tile->run * register_bytes(tile);
  unsigned down = tile->stripe / BLOCK_LINES;
  unsigned along = tile->line_bytes / block_bytes;
  unsigned block = index / tile->run;
  unsigned line =
      (block / (down * along) * tile->stripe + block % down * BLOCK_LINES) % tile->lines;
  return line * tile->line_bytes + block / down % along * block_bytes +
         index % tile->run * register_bytes(tile);
}

IR_INLINE void gather_block(uint8_t *restrict to, const uint64_t *restrict lanes, size_t line_bytes,
                            size_t size, size_t run) {
  for (size_t line = 0; line < BLOCK_LINES; line++, to += line_bytes, lanes += LANES_PER_LINE)
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES_PER_LINE; i++) memcpy(to + i * run * size, &lanes[i], size);
}

IR_INLINE void scatter_block(uint64_t *restrict lanes, const uint8_t *restrict from,
                             size_t line_bytes, size_t size, size_t run) {
  for (size_t line = 0; line < BLOCK_LINES; line++, from += line_bytes, lanes += LANES_PER_LINE)
#pragma GCC unroll 4
    for (size_t i = 0; i < LANES_PER_LINE; i++) {
      uint64_t word = 0;
      memcpy(&word, from + i * run * size, size);
      lanes[i] = word;
    }
}

void ir_tile_gather(ir_tile *tile, const uint64_t *const *registers) {
  unsigned distinct = tile->lines * tile->line_bytes / (IR_WARP_SIZE * register_bytes(tile));
  for (unsigned r = 0; r < distinct; r++) {
    uint8_t *to = tile->bytes + register_offset(tile, r);
    if (register_bytes(tile) == 8)
      gather_block(to, registers[r], tile->line_bytes, 8, tile->run);
    else
      gather_block(to, registers[r], tile->line_bytes, 4, tile->run);
  }
}

void ir_tile_scatter(const ir_tile *tile, uint64_t *const *registers) {
  for (unsigned r = 0; r < tile->registers; r++) {
    const uint8_t *from = tile->bytes + register_offset(tile, r);
    if (register_bytes(tile) == 8)
      scatter_block(registers[r], from, tile->line_bytes, 8, tile->run);
    else
      scatter_block(registers[r], from, tile->line_bytes, 4, tile->run);
    if (tile->element != IR_S32) continue;
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++)
      registers[r][lane] = sign_extend(registers[r][lane], 32);
  }
}

IR_INLINE void transpose(ir_tile *tile, size_t size) {
  _Alignas(64) uint8_t old[IR_LARGEST_TILE];
  size_t lines = tile->lines;
  size_t length = tile->length;
  memcpy(old, tile->bytes, lines * length * size);
  for (size_t line = 0; line < lines; line++)
    for (size_t i = 0; i < length; i++)
      memcpy(tile->bytes + (i * lines + line) * size, old + (line * length + i) * size, size);
}

static void swap_sides(ir_tile *tile) {
  unsigned lines = tile->lines;
  tile->lines = tile->length;
  tile->length = lines;
  tile->line_bytes = lines * tile->element_bits / 8;
  tile->by_column = !tile->by_column;
}

void ir_tile_transpose(ir_tile *tile) {
  switch (tile->element_bits) {
  case 8: transpose(tile, 1); break;
  case 16: transpose(tile, 2); break;
  case 32: transpose(tile, 4); break;
  default: transpose(tile, 8); break;
  }
  swap_sides(tile);
}

void ir_need_whole_warp(const ir_step *step) {
  if (step->active != IR_ALL_LANES) step->cta->grid->fault(step->cta, IR_FAULT_INSTRUCTION);
}

// The bytes from one line to the next in memory. `source` is where a stride would be.
static uint64_t pitch_of(const ir_step *step, const ir_tile *tile, unsigned source) {
  if (source >= step->form->src_count) return tile->line_bytes;
  return (uint64_t)(uint32_t)step->src[source][0] * tile->element_bits / 8;
}

static uint8_t *line_in_memory(const ir_step *step, const ir_window *window, const ir_tile *tile,
                               uint64_t offset) {
  unsigned alignment = MAX_OF(tile->element_bits / 8, 1);
  return ir_locate_range(window, step->src[0][0] + offset, tile->line_bytes, alignment);
}

void ir_do_wmma_load(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_word which = IR_WHICH(step->form, IR_W_A, IR_W_B);
  ir_tile tile;
  ir_tile_start(&tile, step->form,
                which ? (which == IR_W_A ? IR_MATRIX_A : IR_MATRIX_B) : IR_MATRIX_C);
  bool crosses = tile.by_column != ir_has(step->form, IR_W_COL);
  if (crosses) swap_sides(&tile);
  ir_window window = ir_step_window(step);
  uint64_t pitch = pitch_of(step, &tile, 1);
  for (size_t line = 0; line < tile.lines; line++)
    memcpy(tile.bytes + line * tile.line_bytes, line_in_memory(step, &window, &tile, line * pitch),
           tile.line_bytes);
  if (crosses) ir_tile_transpose(&tile);
  ir_tile_scatter(&tile, step->dst);
}

void ir_do_wmma_store(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_tile tile;
  ir_tile_start(&tile, step->form, IR_MATRIX_D);
  ir_tile_gather(&tile, step->src + 1);
  if (tile.by_column != ir_has(step->form, IR_W_COL)) ir_tile_transpose(&tile);
  ir_window window = ir_step_window(step);
  uint64_t pitch = pitch_of(step, &tile, 1 + tile.registers);
  for (size_t line = 0; line < tile.lines; line++)
    memcpy(line_in_memory(step, &window, &tile, line * pitch), tile.bytes + line * tile.line_bytes,
           tile.line_bytes);
}

// The matrix of ldmatrix, stmatrix and movmatrix, which is one register.
typedef struct square {
  uint16_t at[BLOCK_LINES][BLOCK_LINES];
} square;

static square oriented(const ir_form *form, square s) {
  if (!ir_has(form, IR_W_TRANS)) return s;
  square turned;
  for (unsigned row = 0; row < BLOCK_LINES; row++)
    for (unsigned column = 0; column < BLOCK_LINES; column++)
      turned.at[row][column] = s.at[column][row];
  return turned;
}

static square read_square(const ir_form *form, const uint64_t *lanes) {
  square s;
  gather_block((uint8_t *)s.at, lanes, BLOCK_LINE_BYTES, 4, 1);
  return oriented(form, s);
}

static void write_square(uint64_t *lanes, square s) {
  scatter_block(lanes, (const uint8_t *)s.at, BLOCK_LINE_BYTES, 4, 1);
}

// Eight lanes give the addresses of the rows of each matrix.
static uint8_t *row_in_memory(const ir_step *step, const ir_window *window, unsigned matrix,
                              unsigned row) {
  return ir_locate(window, step->src[0][matrix * BLOCK_LINES + row], BLOCK_LINE_BYTES);
}

void ir_do_ldmatrix(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_window window = ir_step_window(step);
  for (unsigned matrix = 0; matrix < step->form->dst_count; matrix++) {
    square s;
    for (unsigned row = 0; row < BLOCK_LINES; row++)
      memcpy(s.at[row], row_in_memory(step, &window, matrix, row), BLOCK_LINE_BYTES);
    write_square(step->dst[matrix], oriented(step->form, s));
  }
}

void ir_do_stmatrix(const ir_step *step) {
  ir_need_whole_warp(step);
  ir_window window = ir_step_window(step);
  for (unsigned matrix = 0; matrix + 1 < step->form->src_count; matrix++) {
    square s = read_square(step->form, step->src[1 + matrix]);
    for (unsigned row = 0; row < BLOCK_LINES; row++)
      memcpy(row_in_memory(step, &window, matrix, row), s.at[row], BLOCK_LINE_BYTES);
  }
}

void ir_do_movmatrix(const ir_step *step) {
  ir_need_whole_warp(step);
  write_square(step->dst[0], read_square(step->form, step->src[0]));
}
