// PTX text through the parser, the printer and lowering. Whatever parses must verify at each stage.
#include <stdlib.h>

#include "fuzz.h"
#include "ptx/ptx.h"

static void verify_or_abort(const ir_program *program) {
  diag error;
  VEC_EACH (function, &program->functions) {
    if (ir_verify(program, *function, &error)) continue;
    fprintf(stderr, "%s\n", error.text);
    abort();
  }
}

static void exercise(ir_program *program) {
  static FILE *sink;
  if (!sink) sink = fopen("/dev/null", "w");
  diag error;
  verify_or_abort(program);
  ptx_print_program(sink, program);
  if (!ir_lower(program, &error)) return;
  verify_or_abort(program);
  ptx_print_graph(sink, program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  diag error;
  ptx_module *module = ptx_module_open(
      &(ptx_text){.name = "input", .text = (const char *)data, .length = size}, 1, &error);
  if (!module) return 0;
  ptx_module_check(module, &error);
  for (uint32_t i = 0; i < ptx_module_symbols(module)->symbols.count; i++) {
    ir_program *program = ptx_load_kernel(module, i, &error);
    if (program) exercise(program);
    ir_program_free(program);
  }
  ptx_module_close(module);
  return 0;
}
