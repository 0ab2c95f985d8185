#include "support.h"

#include <string.h>

#include "base/file.h"

ptx_module *open_units(const char *const *texts, diag *error) {
  static const char *const names[] = {"a.ptx", "b.ptx", "c.ptx"};
  ptx_text units[COUNT_OF(names)];
  size_t count = 0;
  for (; count < COUNT_OF(names) && texts[count]; count++)
    units[count] =
        (ptx_text){.name = names[count], .text = texts[count], .length = strlen(texts[count])};
  return ptx_module_open(units, count, error);
}

loaded try_load(const char *const *texts, const char *kernel, bool lowers) {
  loaded l = {0};
  l.module = open_units(texts, &l.error);
  if (!l.module) return l;
  int symbol = ptx_module_find(l.module, kernel);
  assert_true(symbol >= 0);
  l.program = ptx_load_kernel(l.module, (uint32_t)symbol, &l.error);
  if (l.program && lowers && !ir_lower(l.program, &l.error)) {
    ir_program_free(l.program);
    l.program = NULL;
  }
  return l;
}

loaded load(const char *text, bool lowers) {
  loaded l = try_load(UNITS(text), "k", lowers);
  if (!l.program) fail_msg("%s", l.error.text);
  VEC_EACH (function, &l.program->functions) {
    if (!ir_verify(l.program, *function, &l.error)) fail_msg("%s", l.error.text);
  }
  return l;
}

void unload(loaded *l) {
  ir_program_free(l->program);
  ptx_module_close(l->module);
}

char *printed(const ir_program *program) {
  char *text = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&text, &size);
  ptx_print_program(out, program);
  fclose(out);
  return text;
}

char *contents_of(const char *path, size_t *size) {
  diag error;
  char *text = file_read(path, 1 << 24, size, &error);
  if (!text) fail_msg("%s", error.text);
  return text;
}

unsigned count_instructions(const ir_program *program, ir_op op) {
  unsigned count = 0;
  VEC_EACH (function, &program->functions) {
    VEC_EACH (block, &(*function)->blocks) {
      IR_EACH_INSTR (instr, *block) count += instr->form.op == op;
    }
  }
  return count;
}

void assert_contains(const char *text, const char *part) {
  if (!strstr(text, part)) fail_msg("'%s' is not in:\n%s", part, text);
}
