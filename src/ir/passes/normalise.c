#include "ir/passes/passes.h"

typedef struct step {
  void (*run)(ir_program *program, ir_function *function);
  const char *name;
} step;

#define STEP(pass) ((step){pass, #pass})

static void run_on_all(ir_program *program, step pass, ir_after_pass *after) {
  VEC_EACH (function, &program->functions) {
    pass.run(program, *function);
    if (after) after(program, *function, pass.name);
  }
}

void ir_normalise(ir_program *program, ir_after_pass *after) {
  run_on_all(program, STEP(ir_remove_guards), after);
  run_on_all(program, STEP(ir_fit_widths), after);
  if (!program->probes) ir_inline(program, IR_INLINE_LIMIT); // with probes, that is done already
  const step rest[] = {STEP(ir_make_reducible), STEP(ir_shape_loops), STEP(ir_build_ssa),
                       STEP(ir_simplify),       STEP(ir_expand),      STEP(ir_simplify)};
  for (size_t i = 0; i < COUNT_OF(rest); i++) run_on_all(program, rest[i], after);
}
