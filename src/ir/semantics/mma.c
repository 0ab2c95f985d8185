// mma and wmma.mma: gathers the fragments, widens a sparse A, and multiplies.
#include "ir/semantics/formats.h"
#include "ir/semantics/product.h"

// Of each four units along k, two are stored, and a nibble of metadata has their places. A unit is
// a byte of the narrow types, and otherwise two.
static void widen_sparse(ir_tile *a, const uint64_t *metadata, unsigned selector,
                         uint64_t *present) {
  size_t unit = a->element_bits <= 8 ? 1 : 2;
  unsigned groups = a->line_bytes / (2 * unit); // in a line
  unsigned givers = groups / 4;                 // lanes of each four that give metadata
  uint8_t stored[IR_LARGEST_TILE];
  memcpy(stored, a->bytes, a->lines * a->line_bytes);
  a->length *= 2;
  a->line_bytes *= 2;
  memset(a->bytes, 0, a->lines * a->line_bytes);
  for (unsigned row = 0; row < a->lines; row++)
    for (unsigned group = 0; group < groups; group++) {
      unsigned lower = row / 8;
      unsigned giver = unit == 1 ? group / 8 * 2 + lower : group / 4;
      unsigned nibble = unit == 1 ? group % 8 : lower * 4 + group % 4;
      uint64_t places = metadata[row % 8 * 4 + (selector * givers + giver) % 4] >> 4 * nibble;
      size_t index = row * groups + group;
      for (size_t i = 0; i < 2; i++, places >>= 2) {
        size_t place = 4 * group + (places & 3);
        memcpy(a->bytes + row * a->line_bytes + place * unit, stored + (2 * index + i) * unit,
               unit);
        present[row] |= 1ULL << (a->element == IR_TF32 ? place / 2 : place);
      }
    }
}

// Volta's shape m8n8k4 makes four products, each in two groups of four lanes that are 16 apart. A
// lane holds the first or second four of the eight rows of A and columns of B by which group it is
// in. Later GPUs compute these with ordinary arithmetic.
static float half_at(const uint64_t *const *registers, unsigned lane, unsigned index) {
  return (float)ir_decode(&ir_f16, registers[index / 2][lane] >> index % 2 * 16);
}

static float quad_factor(const uint64_t *const *registers, bool along_k, unsigned first_lane,
                         unsigned line, unsigned k) {
  first_lane += line / 4 * 16;
  return along_k ? half_at(registers, first_lane + line % 4, k)
                 : half_at(registers, first_lane + k, line % 4);
}

typedef struct place {
  unsigned lane, index;
} place;

static place quad_sum_place(ir_type type, unsigned first_lane, unsigned row, unsigned column) {
  first_lane += row / 4 * 16;
  if (type == IR_F16) return (place){first_lane + row % 4, column};
  return (place){first_lane + (row & 1) + (column & 2), (column & 5) + (row & 2)};
}

static ir_word layout_word(const ir_form *form, unsigned which) {
  for (unsigned i = 0; i < IR_MAX_WORDS; i++)
    if ((form->words[i] == IR_W_ROW || form->words[i] == IR_W_COL) && !which--)
      return form->words[i];
  return IR_NO_WORD;
}

static float quad_element(const ir_step *step, unsigned first_lane, unsigned row, unsigned column) {
  const ir_form *form = step->form;
  const uint64_t *const *c = step->src + 4;
  place at = quad_sum_place(form->types[3], first_lane, row, column);
  float addend =
      form->types[3] == IR_F16 ? half_at(c, at.lane, at.index) : ir_as_f32(c[at.index][at.lane]);
  float p[4];
  for (unsigned k = 0; k < 4; k++)
    p[k] = quad_factor(step->src, layout_word(form, 0) == IR_W_ROW, first_lane, row, k) *
           quad_factor(step->src + 2, layout_word(form, 1) == IR_W_COL, first_lane, column, k);
  if (form->types[0] == IR_F16) return (p[0] + p[1] + addend) + (p[2] + p[3]);
  return 0.0F + p[0] + p[1] + p[2] + p[3] + addend;
}

static void multiply_quads(const ir_step *step) {
  ir_type type = step->form->types[0];
  for (unsigned first_lane = 0; first_lane < 16; first_lane += 4)
    for (unsigned i = 0; i < 8 * 8; i++) {
      float sum = quad_element(step, first_lane, i / 8, i % 8);
      place at = quad_sum_place(type, first_lane, i / 8, i % 8);
      if (type == IR_F32)
        step->dst[at.index][at.lane] = ir_f32_result(sum);
      else if (at.index % 2)
        step->dst[at.index / 2][at.lane] |= ir_encode(&ir_f16, IR_TO_NEAREST, sum) << 16;
      else
        step->dst[at.index / 2][at.lane] = ir_encode(&ir_f16, IR_TO_NEAREST, sum);
    }
}

static void multiply_tiles(const ir_step *step) {
  const ir_form *form = step->form;
  ir_tile tiles[4];
  const uint64_t *const *sources = step->src;
  for (ir_matrix matrix = IR_MATRIX_A; matrix <= IR_MATRIX_C; matrix++) {
    ir_tile_start(&tiles[matrix], form, matrix);
    ir_tile_gather(&tiles[matrix], sources);
    sources += tiles[matrix].registers;
  }
  uint64_t present[IR_SPARSE_LINES] = {0};
  bool is_sparse = ir_is_sparse(form);
  if (is_sparse) widen_sparse(&tiles[IR_MATRIX_A], sources[0], (uint32_t)sources[1][0], present);

  ir_tile *d = &tiles[IR_MATRIX_D];
  ir_tile_start(d, form, IR_MATRIX_D);
  ir_product product = {form,
                        &tiles[d->by_column ? IR_MATRIX_B : IR_MATRIX_A],
                        &tiles[d->by_column ? IR_MATRIX_A : IR_MATRIX_B],
                        &tiles[IR_MATRIX_C],
                        d,
                        is_sparse ? present : NULL};
  if (d->element == IR_S32)
    ir_multiply_integers(&product);
  else
    ir_multiply_floats(&product);
  ir_tile_scatter(d, d->bytes, d->line_bytes, step->dst);
}

void ir_do_mma(const ir_step *step) {
  ir_need_whole_warp(step);
  if (step->form->types[0] == IR_F64)
    ir_multiply_doubles(step);
  else if (ir_has(step->form, IR_W_M8N8K4))
    multiply_quads(step);
  else
    multiply_tiles(step);
}
