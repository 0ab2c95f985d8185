// The kernel for a stage of rows.
#include "base/bits.h"
#include "plan/emit/skeleton.h"
#include "plan/emit/unit.h"

enum { MOST_TALLY_BYTES = 32 << 10, MOST_CPU_COPIES = 2, CPU_TILE = 4096, BLOCKS_EACH = 16 };

// With 32 copies no two lanes of a warp meet. A CPU takes its lanes one after another.
uint32_t plan_tally_copies(const model_gpu *gpu, uint64_t cells) {
  uint32_t copies = gpu ? 32 : MOST_CPU_COPIES;
  while (8 * cells * copies > MOST_TALLY_BYTES) copies /= 2;
  return copies;
}

uint32_t plan_row_threads(const model_gpu *gpu) {
  return gpu ? 256 : 32;
}

// A block with a tally needs enough rows to pay for clearing it and adding it up.
uint32_t plan_row_tile(const plan_rows *stage, const model_gpu *gpu, uint64_t rows) {
  uint64_t tile =
      gpu ? MIN_OF(rows / (uint64_t)(BLOCKS_EACH * gpu->processors), 8 * (uint64_t)stage->threads)
          : CPU_TILE;
  if (stage->totals) tile = MAX_OF(tile, (gpu ? 4 : 16) * (uint64_t)stage->cells * stage->copies);
  if (stage->totals && gpu) tile = MAX_OF(tile, rows / (uint64_t)(BLOCKS_EACH * gpu->processors));
  return (uint32_t)align_up(MAX_OF(tile, 1), stage->threads);
}

void plan_unit_rows(plan_unit *u, const plan_rows *stage) {
  arena *a = u->arena;
  plan_printer p = {.arena = a, .is_cuda = true};
  static const char *const own[] = {"first_row", "end_row", "tile_rows", "tile_end", "bins"};
  for (size_t i = 0; i < COUNT_OF(own); i++) plan_bind(&p, NULL, own[i]);
  const char *row = plan_bind(&p, stage->row, stage->row->name);
  plan_text parameters = {0};
  VEC_EACH (item, &stage->parameters) {
    const plan_var *var = *item;
    const char *name = plan_bind(&p, var, var->name);
    bool is_input = var->role == PLAN_BUFFER && !var->is_written;
    plan_write(a, &parameters, "%s, ",
               plan_declarator(&p, var, is_input ? plan_format(a, "__restrict %s", name) : name,
                               is_input));
  }
  const char *start = "", *finish = "", *cells = plan_format(a, "%u", stage->cells),
             *copies = plan_format(a, "%u", stage->copies);
  if (stage->totals) {
    start = PLAN_FILL(&p, "start tally", "cells", cells, "copies", copies);
    finish = PLAN_FILL(&p, "finish tally", "cells", cells, "copies", copies, "totals",
                       plan_name(&p, stage->totals), "kinds", stage->kinds);
  }
  plan_write(a, &u->text, "// %s\n%s\n", stage->comment,
             PLAN_FILL(&p, "rows", "name", stage->name, "threads",
                       plan_format(a, "%u", stage->threads), "parameters",
                       plan_string(a, parameters), "row", row, "start", start, "finish", finish,
                       "item", plan_print_block(&p, stage->item)));
}

const char *plan_merge_code(arena *a) {
  return plan_fill_from(a, true, "merge", (const char *const[]){NULL});
}
