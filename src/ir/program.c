#include <stdlib.h>

#include "ir/ir.h"

ir_function *ir_find_function(const ir_program *program, uint32_t symbol) {
  VEC_EACH (function, &program->functions) {
    if ((*function)->symbol == symbol) return *function;
  }
  return NULL;
}

void ir_program_free(ir_program *program) {
  if (!program) return;
  arena_free(&program->arena);
  free(program);
}
