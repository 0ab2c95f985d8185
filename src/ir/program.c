#include <stdlib.h>

#include "ir/ir.h"

ir_function *ir_find_function(const ir_program *program, uint32_t symbol) {
  return (ir_function *)map_get(&program->by_symbol, &symbol, sizeof symbol);
}

void ir_add_function(ir_program *program, ir_function *function) {
  VEC_PUSH(&program->arena, &program->functions, function);
  *map_insert(&program->arena, &program->by_symbol, &function->symbol, sizeof function->symbol) =
      (uintptr_t)function;
}

void ir_program_free(ir_program *program) {
  if (!program) return;
  arena_free(&program->arena);
  free(program);
}
