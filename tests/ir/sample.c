#include "sample.h"

#include <stdlib.h>

static sample current;

int sample_free(void **state) {
  (void)state;
  ir_program_free(current.program);
  if (current.module) ptx_module_close(current.module);
  arena_free(&current.scratch);
  current = (sample){0};
  return 0;
}

sample *sample_with_functions(const char *functions, const char *body) {
  sample_free(NULL);
  char *text = NULL;
  int length = asprintf(&text,
                        ".version 8.8\n.target sm_90\n.address_size 64\n%s\n"
                        ".entry k() {" REGISTERS "%s\n}",
                        functions, body);
  assert_true(length > 0);
  diag error;
  sample *s = &current;
  s->module = ptx_module_open(&(ptx_text){"sample.ptx", text, (size_t)length, false}, 1, &error);
  free(text);
  if (s->module)
    s->program = ptx_load_kernel(s->module, (uint32_t)ptx_module_find(s->module, "k"), &error);
  if (!s->program || !ir_lower(s->program, &error)) fail_msg("%s in\n%s", error.text, body);
  s->kernel = s->program->functions.items[0];
  return s;
}

sample *sample_of(const char *body) {
  return sample_with_functions("", body);
}

sample *sample_in_ssa(const char *body) {
  sample *s = sample_of(body);
  convert_to_ssa(s);
  apply(s, ir_simplify);
  apply(s, ir_expand);
  apply(s, ir_simplify);
  apply(s, ir_build_ssa);
  return s;
}

void verify(const sample *s) {
  diag error;
  VEC_EACH (function, &s->program->functions) {
    if (!ir_verify(s->program, *function, &error)) fail_msg("%s", error.text);
  }
}

void apply(sample *s, sample_pass *pass) {
  VEC_EACH (function, &s->program->functions) pass(s->program, *function);
  verify(s);
}

void convert_to_ssa(sample *s) {
  apply(s, ir_remove_guards);
  apply(s, ir_fit_widths);
  apply(s, ir_make_reducible);
  apply(s, ir_shape_loops);
  apply(s, ir_build_ssa);
}

ir_shapes *find_shapes(sample *s, unsigned lanes, bool has_huge_memory) {
  apply(s, ir_simplify);
  apply(s, ir_build_ssa);
  return ir_find_shapes(&s->scratch, s->program, s->kernel, lanes, has_huge_memory);
}

ir_layout specialise(sample *s, uint32_t threads, uint32_t lanes) {
  ir_layout layout = {{threads, 1, 1}, {threads, 1, 1}, lanes, threads};
  ir_specialise(s->program, s->kernel, &layout);
  verify(s);
  return layout;
}

unsigned count_of(const sample *s, ir_op op) {
  unsigned count = 0;
  IR_EACH_IN_FUNCTION (instr, s->kernel) count += instr->form.op == op;
  return count;
}

ir_instr *nth(const sample *s, ir_op op, unsigned index) {
  IR_EACH_IN_FUNCTION (instr, s->kernel) {
    if (instr->form.op == op && index-- == 0) return instr;
  }
  fail_msg("too few such instructions");
  return NULL;
}

ir_block *labelled(const sample *s, const char *label) {
  VEC_EACH (block, &s->kernel->blocks) {
    if ((*block)->label && strcmp((*block)->label, label) == 0) return *block;
  }
  fail_msg("no block is labelled %s", label);
  return NULL;
}

ir_operand stored(const sample *s, unsigned index) {
  return nth(s, IR_OP_ST, index)->src[1];
}

// The upper half of Knuth's 64-bit congruential generator.
static uint32_t random_word(uint64_t *seed) {
  *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
  return (uint32_t)(*seed >> 32);
}

uint32_t random_below(uint64_t *seed, uint32_t limit) {
  return (uint32_t)((uint64_t)random_word(seed) * limit >> 32);
}

uint64_t random_operand(uint64_t *seed) {
  uint64_t high = random_word(seed), power = 1ULL << random_below(seed, high % 2 ? 64 : 8);
  switch (random_below(seed, 8)) {
  case 0: return random_below(seed, 70);
  case 1: return power;
  case 2: return power - 1;
  case 3: return -power;
  default: return high << 32 | random_word(seed);
  }
}
