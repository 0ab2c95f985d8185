// Operands, instructions and the endings of blocks, as text.
#include <inttypes.h>

#include "base/bits.h"
#include "ir/opcode.h"
#include "ptx/linked.h"
#include "ptx/printer.h"

void ptx_print_symbol_name(const ptx_printer *p, uint32_t symbol) {
  const char *name = p->program->module->symbols.items[symbol].name;
  fputs(name, p->out);
  if (ptx_module_find(ptx_module_of(p->program), name) != (int)symbol)
    fprintf(p->out, "$%u", symbol);
}

static void print_variable_name(const ptx_printer *p, uint32_t id) {
  static const char *const prefixes[] = {
      [IR_SPACE_SHARED] = "shared", [IR_SPACE_LOCAL] = "local", [IR_SPACE_PARAM] = "param"};
  fprintf(p->out, "%%%s%u", prefixes[p->function->variables.items[id].space], id);
}

static void print_register(const ptx_printer *p, uint32_t id) {
  fprintf(p->out, "%%%s%u", ptx_register_prefix(p->function->registers.items[id].bits), id);
}

static void print_immediate(const ptx_printer *p, uint64_t bits, ir_type type) {
  if (type == IR_F32)
    fprintf(p->out, "0f%08" PRIX32, (uint32_t)bits);
  else if (type == IR_F64)
    fprintf(p->out, "0d%016" PRIX64, bits);
  else if (ir_types[type].kind == IR_KIND_SIGNED)
    fprintf(p->out, "%" PRId64, sign_extend(bits, ir_types[type].bits));
  else
    fprintf(p->out, bits <= UINT16_MAX ? "%" PRIu64 : "0x%" PRIX64, bits);
}

void ptx_print_operand(const ptx_printer *p, ir_operand operand, ir_type type) {
  switch ((ir_operand_kind)operand.kind) {
  case IR_NONE: fputs("_", p->out); break;
  case IR_REG: print_register(p, operand.id); break;
  case IR_IMM: print_immediate(p, (uint64_t)operand.value, type); return;
  case IR_SYMBOL: ptx_print_symbol_name(p, operand.id); break;
  case IR_VARIABLE: print_variable_name(p, operand.id); break;
  case IR_SPECIAL: fputs(ir_specials[operand.id].name, p->out); break;
  case IR_FRAME: fputs("%frame", p->out); break;
  case IR_PARAMS: fputs("%params", p->out); break;
  }
  if (operand.value) fprintf(p->out, "+%" PRId64, operand.value);
}

// One written operand: leaves `first` to `first + count` of the results or the sources.
typedef struct group {
  bool is_result;
  unsigned first, count;
} group;

static void print_leaves(const ptx_printer *p, const ir_instr *instr, group g) {
  for (unsigned i = g.first; i < g.first + g.count; i++) {
    if (i > g.first) fputs(", ", p->out);
    if (g.is_result)
      ptx_print_operand(p, instr->dst[i], IR_NO_TYPE);
    else
      ptx_print_operand(p, instr->src[i], ir_src_type(&instr->form, i));
  }
}

static void print_vector(const ptx_printer *p, const ir_instr *instr, group g, bool in_braces) {
  if (in_braces) fputc('{', p->out);
  print_leaves(p, instr, g);
  if (in_braces) fputc('}', p->out);
}

// Where ptxas wants braces around even one register.
static bool is_always_vector(const ir_instr *instr, group g, unsigned index) {
  switch (instr->form.op) {
  case IR_OP_TEX: // gradients and offsets
    if (index < 2 || (index == 2 && ir_has(&instr->form, IR_W_LEVEL))) return false;
    return (index < 4 && ir_has(&instr->form, IR_W_GRAD)) ||
           ir_src_type(&instr->form, g.first) == IR_S32;
  case IR_OP_MMA:
  case IR_OP_WMMA_MMA: return index < 4;
  case IR_OP_LDMATRIX:
  case IR_OP_WMMA_LOAD: return index == 0;
  case IR_OP_STMATRIX:
  case IR_OP_WMMA_STORE: return index == 1;
  default: return false;
  }
}

static bool is_wide(const ir_instr *instr, group g) {
  const ir_operand *leaf = (g.is_result ? instr->dst : instr->src) + g.first;
  return instr->form.types[0] == IR_B128 && g.count == 2 && !leaf->is_address;
}

static void print_address(const ptx_printer *p, const ir_instr *instr, group g) {
  fputc('[', p->out);
  ptx_print_operand(p, instr->src[g.first], IR_U64);
  if (g.count > 1) {
    fputs(", ", p->out);
    print_vector(p, instr, (group){false, g.first + 1, g.count - 1}, true);
  }
  fputc(']', p->out);
}

static void print_group(const ptx_printer *p, const ir_instr *instr, group g, unsigned index) {
  const ir_form *form = &instr->form;
  bool is_paired = g.is_result && form->paired;
  g.count -= is_paired;
  if (form->negated >> index & 1) fputc(ir_src_type(form, g.first) == IR_PRED ? '!' : '-', p->out);
  if (is_wide(instr, g))
    fprintf(p->out, "%%wide%u", index);
  else if (!g.is_result && instr->src[g.first].is_address)
    print_address(p, instr, g);
  else
    print_vector(p, instr, g, g.count > 1 || is_always_vector(instr, g, index));
  if (index < COUNT_OF(form->selectors) && form->selectors[index][0])
    fprintf(p->out, ".%s", form->selectors[index]);
  if (!is_paired) return;
  fputc('|', p->out);
  print_leaves(p, instr, (group){true, g.count, 1});
}

// Passes leave `groups` empty, and then only a mov or a store has a vector among its sources.
static unsigned find_groups(const ir_form *form, group groups[IR_MAX_GROUPS]) {
  unsigned results = form->dst_count - ir_form_writes_carry(form);
  unsigned sources = form->src_count - ir_form_reads_carry(form);
  unsigned count = 0;
  if (results) groups[count++] = (group){true, 0, results};
  for (unsigned first = 0; first < sources; first += groups[count++].count) {
    bool takes_rest = count == IR_MAX_GROUPS - 1 || form->op == IR_OP_MOV ||
                      (form->op == IR_OP_ST && first && !form->groups[count]);
    unsigned leaves = takes_rest ? sources : MAX_OF(form->groups[count], 1U);
    groups[count] = (group){false, first, MIN_OF(leaves, sources - first)};
  }
  return count;
}

static void start_line(const ptx_printer *p, ir_operand guard, bool negated) {
  fputs("  ", p->out);
  if (guard.kind == IR_NONE) return;
  fputs(negated ? "@!" : "@", p->out);
  ptx_print_operand(p, guard, IR_PRED);
  fputc(' ', p->out);
}

static void end_line(const ptx_printer *p) {
  fprintf(p->out, ";%s", p->line_end);
}

// 128 bits are two registers in the IR and must be one in PTX.
static void print_wide_copy(const ptx_printer *p, const ir_instr *instr, group g, unsigned index) {
  start_line(p, instr->guard, instr->guard_negated);
  fprintf(p->out, g.is_result ? "mov.b128 " : "mov.b128 %%wide%u, ", index);
  print_vector(p, instr, g, true);
  if (g.is_result) fprintf(p->out, ", %%wide%u", index);
  end_line(p);
}

// The carry flag has no spelling in PTX, but later stages are read for their data flow.
static void print_carry(const ptx_printer *p, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (ir_form_reads_carry(form)) {
    fputs(", carry in ", p->out);
    print_leaves(p, instr, (group){false, form->src_count - 1U, 1});
  }
  if (ir_form_writes_carry(form)) {
    fputs(", carry out ", p->out);
    print_leaves(p, instr, (group){true, form->dst_count - 1U, 1});
  }
}

static void print_ordinary(const ptx_printer *p, const ir_instr *instr) {
  group groups[IR_MAX_GROUPS];
  unsigned count = find_groups(&instr->form, groups);
  for (unsigned i = 0; i < count; i++)
    if (!groups[i].is_result && is_wide(instr, groups[i])) print_wide_copy(p, instr, groups[i], i);
  char mnemonic[256];
  start_line(p, instr->guard, instr->guard_negated);
  fputs(ir_form_print(&instr->form, mnemonic, sizeof mnemonic), p->out);
  for (unsigned i = 0; i < count; i++) {
    fputs(i ? ", " : " ", p->out);
    print_group(p, instr, groups[i], i);
  }
  if (p->function->is_lowered) print_carry(p, instr);
  end_line(p);
  if (count && groups[0].is_result && is_wide(instr, groups[0]))
    print_wide_copy(p, instr, groups[0], 0);
}

static void print_phi(const ptx_printer *p, const ir_instr *phi) {
  fputs("  phi ", p->out);
  ptx_print_operand(p, phi->dst[0], IR_NO_TYPE);
  for (unsigned i = 0; i < phi->form.src_count; i++) {
    fputs(", [", p->out);
    ptx_print_operand(p, phi->src[i], IR_NO_TYPE);
    if (i < phi->block->preds.count) fprintf(p->out, ", $B%u", phi->block->preds.items[i]->index);
    fputc(']', p->out);
  }
  end_line(p);
}

void ptx_print_parameters(const ptx_printer *p, const ir_operand *operands, unsigned count,
                          bool with_names) {
  fputc('(', p->out);
  for (unsigned i = 0; i < count; i++) {
    const ir_variable *variable =
        operands[i].kind == IR_VARIABLE ? &p->function->variables.items[operands[i].id] : NULL;
    if (i) fputs(", ", p->out);
    if (variable)
      ptx_print_specifiers(p, variable);
    else
      fprintf(p->out, ".reg .%s ", ptx_register_type(p->function, operands[i]));
    ptx_print_operand(p, with_names ? operands[i] : (ir_operand){0}, IR_NO_TYPE);
    if (variable) ptx_print_dimension(p, variable);
  }
  fputc(')', p->out);
}

static void print_prototype(ptx_printer *p, const ir_instr *call) {
  fprintf(p->out, "  $L%u: .callprototype ", ++p->label_count);
  if (call->form.dst_count) ptx_print_parameters(p, call->dst, call->form.dst_count, false);
  fputs(" _ ", p->out);
  ptx_print_parameters(p, call->src + 1, call->form.src_count - 1U, false);
  end_line(p);
}

static void print_call(ptx_printer *p, const ir_instr *call) {
  bool is_direct = call->src[0].kind == IR_SYMBOL;
  if (!is_direct) print_prototype(p, call);
  start_line(p, call->guard, call->guard_negated);
  fputs("call ", p->out);
  if (call->form.dst_count) {
    fputc('(', p->out);
    print_leaves(p, call, (group){true, 0, call->form.dst_count});
    fputs("), ", p->out);
  }
  ptx_print_operand(p, call->src[0], IR_NO_TYPE);
  fputs(", (", p->out);
  print_leaves(p, call, (group){false, 1, call->form.src_count - 1U});
  fputc(')', p->out);
  if (!is_direct) fprintf(p->out, ", $L%u", p->label_count);
  end_line(p);
}

static void print_position(const ptx_printer *p, const ir_source *source) {
  fprintf(p->out, "%u %u %u", p->file_numbers[source - p->program->sources.items], source->line,
          source->column);
}

// `inlined_at` means the latest .loc of that position, so the callers are printed first.
static void print_source(ptx_printer *p, uint32_t id, unsigned depth) {
  if (!p->file_numbers || !id || id == p->source) return;
  const ir_source *source = &p->program->sources.items[id - 1];
  bool is_inlined = source->inlined_at && depth < PTX_MAX_NESTING;
  if (is_inlined) print_source(p, source->inlined_at, depth + 1);
  fputs("  .loc ", p->out);
  print_position(p, source);
  if (is_inlined) {
    fputs(", function_name $inlined, inlined_at ", p->out);
    print_position(p, &p->program->sources.items[source->inlined_at - 1]);
  }
  fputs(p->line_end, p->out);
  p->source = id;
}

static void print_jump(const ptx_printer *p, ir_operand guard, bool negated, const ir_block *to) {
  start_line(p, guard, negated);
  fprintf(p->out, "bra $B%u", to->index);
  end_line(p);
}

static void print_switch(ptx_printer *p, const ir_block *block) {
  fprintf(p->out, "  $L%u: .branchtargets", ++p->label_count);
  for (uint32_t i = 0; i < block->succs.count; i++)
    fprintf(p->out, "%s $B%u", i ? "," : "", block->succs.items[i]->index);
  end_line(p);
  fputs("  brx.idx ", p->out);
  ptx_print_operand(p, block->condition, IR_U32);
  fprintf(p->out, ", $L%u", p->label_count);
  end_line(p);
}

static void print_ending(ptx_printer *p, const ir_block *block, const ir_block *next) {
  ir_block *const *succs = block->succs.items;
  if (block->ending == IR_JUMP && succs[0] == next) return;
  print_source(p, block->ending_place.source, 0);
  switch (block->ending) {
  case IR_JUMP: print_jump(p, (ir_operand){0}, false, succs[0]); break;
  case IR_BRANCH: {
    bool negated = succs[0] == next;
    print_jump(p, block->condition, negated, succs[negated]);
    if (succs[!negated] != next) print_jump(p, (ir_operand){0}, false, succs[!negated]);
    break;
  }
  case IR_SWITCH: print_switch(p, block); break;
  case IR_RETURN: fprintf(p->out, "  ret;%s", p->line_end); break;
  case IR_EXIT: fprintf(p->out, "  exit;%s", p->line_end); break;
  }
}

void ptx_print_block(ptx_printer *p, const ir_block *block, const ir_block *next) {
  fprintf(p->out, "$B%u:%s", block->index, p->line_end);
  IR_EACH_INSTR (instr, block) {
    print_source(p, instr->place.source, 0);
    if (instr->form.op == IR_OP_CALL)
      print_call(p, instr);
    else if (instr->form.op == IR_OP_PHI)
      print_phi(p, instr);
    else
      print_ordinary(p, instr);
  }
  print_ending(p, block, next);
}
