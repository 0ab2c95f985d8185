// A function as text or as a graph.
#include <inttypes.h>

#include "base/bits.h"
#include "ir/build.h"
#include "ptx/printer.h"

const char *ptx_register_prefix(unsigned bits) {
  switch (bits) {
  case 1: return "p";
  case 8: return "rc";
  case 16: return "rs";
  case 32: return "r";
  default: return "rd";
  }
}

const char *ptx_register_type(const ir_function *function, ir_operand reg) {
  unsigned bits = reg.kind == IR_REG ? function->registers.items[reg.id].bits : 32;
  return ir_types[ir_bits_type(bits)].name;
}

void ptx_print_specifiers(const ptx_printer *p, const ir_variable *variable) {
  static const char *const spaces[] = {
      [IR_SPACE_GLOBAL] = "global", [IR_SPACE_CONST] = "const", [IR_SPACE_SHARED] = "shared",
      [IR_SPACE_LOCAL] = "local",   [IR_SPACE_PARAM] = "param",
  };
  fprintf(p->out, ".%s ", spaces[variable->space]);
  if (variable->is_managed) fputs(".attribute(.managed) ", p->out);
  if (variable->is_array || variable->alignment != variable->element_bytes)
    fprintf(p->out, ".align %u ", variable->alignment);
  // ptxas takes an address only in an unsigned element.
  fprintf(p->out, ".%c%u ", variable->relocations.count ? 'u' : 'b', variable->element_bytes * 8U);
}

void ptx_print_dimension(const ptx_printer *p, const ir_variable *variable) {
  if (!variable->is_array) return;
  if (variable->size)
    fprintf(p->out, "[%" PRIu64 "]", variable->size / variable->element_bytes);
  else
    fputs("[]", p->out);
}

static void print_extents(FILE *out, const char *directive, const uint32_t extents[3]) {
  if (extents[0]) fprintf(out, "\n%s %u, %u, %u", directive, extents[0], extents[1], extents[2]);
}

static void print_tuning(FILE *out, const ir_kernel *kernel) {
  if (kernel->max_threads) fprintf(out, "\n.maxntid %u", kernel->max_threads);
  print_extents(out, ".reqntid", kernel->required_block);
  if (kernel->min_blocks_per_sm) fprintf(out, "\n.minnctapersm %u", kernel->min_blocks_per_sm);
  if (kernel->max_registers) fprintf(out, "\n.maxnreg %u", kernel->max_registers);
  if (kernel->explicit_cluster) fputs("\n.explicitcluster", out);
  if (kernel->blocks_are_clusters) fputs("\n.blocksareclusters", out);
  print_extents(out, ".reqnctapercluster", kernel->required_cluster);
  if (kernel->max_cluster_rank) fprintf(out, "\n.maxclusterrank %u", kernel->max_cluster_rank);
}

void ptx_print_header(const ptx_printer *p) {
  const ir_function *function = p->function;
  bool is_kernel = p->program->module->symbols.items[function->symbol].kind == IR_IS_KERNEL;
  fputs(is_kernel ? ".visible .entry " : ".func ", p->out);
  if (function->results.count) {
    ptx_print_parameters(p, function->results.items, function->results.count, true);
    fputc(' ', p->out);
  }
  ptx_print_symbol_name(p, function->symbol);
  ptx_print_parameters(p, function->params.items, function->params.count, true);
}

// The header has declared the first `*registers` and the first `*variables`.
static void count_header_names(const ir_operands *list, uint32_t *registers, uint32_t *variables) {
  VEC_EACH (operand, list) ++*(operand->kind == IR_REG ? registers : variables);
}

static bool has_wide_instruction(const ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      if (instr->form.types[0] == IR_B128) return true;
    }
  }
  return false;
}

// A range would also declare the names in the header, so with those each register has a line.
static void print_registers(const ptx_printer *p, uint32_t in_header) {
  const ir_function *function = p->function;
  uint32_t range_end[65] = {0};
  for (uint32_t id = in_header; id < function->registers.count; id++) {
    unsigned bits = function->registers.items[id].bits;
    if (in_header)
      fprintf(p->out, "  .reg .%s %%%s%u;\n", ptx_register_type(function, ir_reg(id)),
              ptx_register_prefix(bits), id);
    else
      range_end[bits] = id + 1;
  }
  for (unsigned bits = 1; bits < COUNT_OF(range_end); bits++)
    if (range_end[bits])
      fprintf(p->out, "  .reg .%s %%%s<%u>;\n", ir_types[ir_bits_type(bits)].name,
              ptx_register_prefix(bits), range_end[bits]);
  if (has_wide_instruction(function)) fputs("  .reg .b128 %wide<4>;\n", p->out);
}

static void print_declarations(const ptx_printer *p) {
  const ir_function *function = p->function;
  uint32_t registers = 0, variables = 0;
  count_header_names(&function->results, &registers, &variables);
  count_header_names(&function->params, &registers, &variables);
  print_registers(p, registers);
  for (uint32_t id = variables; id < function->variables.count; id++) {
    fputs("  ", p->out);
    ptx_print_specifiers(p, &function->variables.items[id]);
    ptx_print_operand(p, (ir_operand){.kind = IR_VARIABLE, .id = id}, IR_NO_TYPE);
    ptx_print_dimension(p, &function->variables.items[id]);
    fputs(";\n", p->out);
  }
}

void ptx_print_definition(ptx_printer *p) {
  const ir_function *function = p->function;
  ptx_print_header(p);
  print_tuning(p->out, &p->program->module->symbols.items[function->symbol].kernel);
  fputs("\n{\n", p->out);
  if (!function->is_lowered) print_declarations(p);
  if (function->frame_bytes) fprintf(p->out, "  .frame %u;\n", function->frame_bytes);
  for (uint32_t i = 0; i < function->blocks.count; i++)
    ptx_print_block(p, function->blocks.items[i],
                    i + 1 < function->blocks.count ? function->blocks.items[i + 1] : NULL);
  fputs("}\n", p->out);
}

void ptx_print_function(FILE *out, const ir_program *program, const ir_function *function) {
  ptx_print_definition(&(ptx_printer){out, program, function, .line_end = "\n"});
}

// Names in PTX have no quote or backslash, so nothing here needs escaping.
static void print_subgraph(FILE *out, const ir_program *program, const ir_function *function) {
  ptx_printer p = {out, program, function, .line_end = "\\l"};
  uint32_t id = function->symbol;
  fprintf(out, "  subgraph cluster_%u {\n    label=\"", id);
  ptx_print_symbol_name(&p, id);
  fputs("\";\n", out);
  VEC_EACH (block, &function->blocks) {
    fprintf(out, "    f%u_%u [label=\"", id, (*block)->index);
    ptx_print_block(&p, *block, NULL);
    fputs("\"];\n", out);
    VEC_EACH (succ, &(*block)->succs)
      fprintf(out, "    f%u_%u -> f%u_%u;\n", id, (*block)->index, id, (*succ)->index);
  }
  fputs("  }\n", out);
}

void ptx_print_graph(FILE *out, const ir_program *program) {
  fputs("digraph {\n  node [shape=box, fontname=monospace];\n", out);
  VEC_EACH (function, &program->functions) print_subgraph(out, program, *function);
  fputs("}\n", out);
}
