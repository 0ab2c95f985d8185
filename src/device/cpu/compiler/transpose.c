// Between a float4 for each lane and four vectors. Rows l and l + 4 share a register, so that the
// shuffles stay inside its 128-bit halves.
#include "device/cpu/compiler/address.h"

enum { GROUP = 8, MOST_GROUPS = IR_WARP_SIZE / GROUP };

// Transposes the 4 by 4 square in each half of four registers.
static void transpose_halves(emitter *e, value *x) {
  static const int low[] = {0, 8, 1, 9, 4, 12, 5, 13}, high[] = {2, 10, 3, 11, 6, 14, 7, 15};
  static const int left[] = {0, 1, 8, 9, 4, 5, 12, 13}, right[] = {2, 3, 10, 11, 6, 7, 14, 15};
  value pairs[4];
  for (unsigned i = 0; i < 4; i++)
    pairs[i] = ll_shuffle(e, x[i & 2], x[(i & 2) + 1], i & 1 ? high : low, GROUP);
  for (unsigned i = 0; i < 4; i++)
    x[i] = ll_shuffle(e, pairs[i / 2], pairs[i / 2 + 2], i & 1 ? right : left, GROUP);
}

void emit_rows_to_columns(emitter *e, const value *rows, value *columns) {
  value parts[4][MOST_GROUPS];
  for (unsigned group = 0; group < e->lanes / GROUP; group++, rows += GROUP) {
    value x[4];
    for (unsigned i = 0; i < 4; i++) x[i] = ll_concat(e, (value[]){rows[i], rows[i + 4]}, 2);
    transpose_halves(e, x);
    for (unsigned i = 0; i < 4; i++) parts[i][group] = x[i];
  }
  for (unsigned i = 0; i < 4; i++) columns[i] = ll_concat(e, parts[i], e->lanes / GROUP);
}

void emit_columns_to_rows(emitter *e, const value *columns, value *rows) {
  for (unsigned group = 0; group < e->lanes / GROUP; group++, rows += GROUP) {
    value x[4];
    for (unsigned i = 0; i < 4; i++) x[i] = ll_slice(e, columns[i], group * GROUP, 1, GROUP);
    transpose_halves(e, x);
    for (unsigned i = 0; i < GROUP; i++) rows[i] = ll_slice(e, x[i % 4], i / 4 * 4, 1, 4);
  }
}
