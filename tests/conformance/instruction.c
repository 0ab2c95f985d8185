// Chooses an instruction's operands, loads them and spells it out.
#include <stdarg.h>
#include <string.h>

#include "ir/fragment.h"
#include "ir/opcode.h"
#include "writer.h"

// A written operand, and which source of the table's line it is.
typedef struct operand {
  const ir_pattern *pattern;
  unsigned source;
} operand;

__attribute__((format(printf, 2, 3))) static void spell(writer *w, const char *format, ...) {
  size_t used = strlen(w->instruction);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(w->instruction + used, sizeof w->instruction - used, format, arguments);
  va_end(arguments);
}

static bool is_video(const ir_form *form) {
  return form->op >= IR_OP_VADD && form->op <= IR_OP_VSET4;
}

// A mov of bits may pack or unpack.
static void choose_parts(writer *w) {
  ir_form *form = &w->form;
  const ir_type_info *type = &ir_types[form->types[0]];
  unsigned length = ir_has(form, IR_W_V4) ? 4 : 1 + ir_has(form, IR_W_V2);
  form->groups[0] = form->groups[1] = type->bits == 128 ? 2 : length;
  if (length > 1 || type->kind != IR_KIND_BITS || type->bits == 128 || type->bits == 16) return;
  unsigned parts = 1U << choose(w, type->bits == 64 ? 3 : 2);
  form->groups[choose(w, 2)] = parts;
}

static bool must_pair(const ir_form *form) {
  return form->op == IR_OP_LOP3 || form->op == IR_OP_ELECT || ir_types[form->types[0]].parts == 2;
}

// Fills in the form's groups, and returns how many there are.
static unsigned choose_operands(writer *w, operand *operands) {
  ir_form *form = &w->form;
  const ir_syntax *line = w->c->line;
  unsigned count = 0;
  for (unsigned i = 0; i < line->patterns.count; i++) {
    const ir_pattern *pattern = &line->patterns.items[i];
    if (!ir_pattern_applies(pattern, form) || (pattern->is_optional && choose(w, 2))) continue;
    if (pattern->may_negate && choose(w, 2)) form->negated |= 1U << count;
    if (pattern->may_pair) form->paired = must_pair(form) || choose(w, 2);
    form->groups[count] = ir_pattern_leaves(pattern, form) + (!i && form->paired);
    operands[count++] = (operand){pattern, i - line->has_result};
  }
  if (form->op == IR_OP_MOV) choose_parts(w);
  // vmad may negate its product or c, but not both.
  if (form->op == IR_OP_VMAD && (form->negated >> 1 ^ form->negated >> 2) & 1) form->negated &= 7;
  for (unsigned g = 0; g < count; g++)
    *(g || !line->has_result ? &form->src_count : &form->dst_count) += form->groups[g];
  form->dst_count += ir_form_writes_carry(form);
  form->src_count += ir_form_reads_carry(form);
  return count;
}

static void spell_scalar_selector(writer *w, unsigned g) {
  static const char *const selectors[] = {".b0", ".b1", ".b2", ".b3", ".h0", ".h1"};
  bool merges = w->form.src_count == 3 && w->form.op != IR_OP_VMAD &&
                !IR_WHICH(&w->form, IR_W_ADD, IR_W_MIN, IR_W_MAX);
  if (g ? choose(w, 2) : merges) spell(w, "%s", selectors[choose(w, COUNT_OF(selectors))]);
}

static void spell_selector(writer *w, unsigned g) {
  if (!is_video(&w->form) || g > 2) return;
  if (w->form.op <= IR_OP_VMAD) {
    spell_scalar_selector(w, g);
    return;
  }
  if (choose(w, 2)) return;
  unsigned parts = w->form.op <= IR_OP_VSET2 ? 2 : 4;
  unsigned mask = 1 + choose(w, (1U << parts) - 1);
  spell(w, parts == 2 ? ".h" : ".b");
  for (unsigned part = parts; part--;)
    if (g || mask >> part & 1) spell(w, "%u", g ? choose(w, 2 * parts) : part);
}

// Bytes are held in wider registers, which only conversions of bf16 refuse.
static bool has_byte_registers(const ir_form *form) {
  return form->types[0] == IR_BF16 || form->types[1] == IR_BF16;
}

const char *register_type(const writer *w, ir_type type) {
  switch (ir_types[type].bits) {
  case 1: return "pred";
  case 8: return has_byte_registers(&w->form) ? "b8" : "b16";
  case 16: return "b16";
  case 32: return "b32";
  default: return "b64";
  }
}

static bool is_b128(const writer *w, const ir_pattern *pattern) {
  return w->form.types[0] == IR_B128 && pattern->role != IR_ROLE_FIXED;
}

static void spell_registers(writer *w, char letter, unsigned first, unsigned count, bool braces) {
  if (braces) spell(w, "{");
  for (unsigned i = 0; i < count; i++) spell(w, "%s%%%c%u", i ? ", " : "", letter, first + i);
  if (braces) spell(w, "}");
}

static bool has_braces(const ir_pattern *pattern, unsigned count) {
  return count > 1 || pattern->role == IR_ROLE_FRAGMENT ||
         (pattern->role == IR_ROLE_FIXED && pattern->count == IR_COUNT_BY_WORD);
}

static void spell_result(writer *w, const ir_pattern *pattern) {
  const ir_form *form = &w->form;
  w->result_count = form->groups[0];
  for (unsigned i = 0; i < w->result_count; i++) {
    w->results[i] = ir_dst_type(form, i);
    // A narrow load or conversion extends its result to fill a wider register.
    if (ir_types[w->results[i]].bits == 8 && !has_byte_registers(form)) w->results[i] = IR_B32;
    fprintf(w->out, ".reg .%s %%d%u;\n", register_type(w, w->results[i]), i);
  }
  unsigned count = w->result_count - form->paired;
  if (is_b128(w, pattern))
    spell(w, "%%wide0");
  else if (pattern->role == IR_ROLE_TYPED && form->types[0] == IR_B64 && w->setting->hides_result &&
           ir_has(form, IR_W_SHARED_CLUSTER))
    spell(w, "_");
  else
    spell_registers(w, 'd', 0, count, has_braces(pattern, count));
  if (form->paired) spell(w, "|%%d%u", count);
}

static column column_for(const writer *w, const ir_pattern *pattern, unsigned index,
                         unsigned leaf) {
  const ir_form *form = &w->form;
  column c = {ir_src_type(form, index), MIXED, index, sizeof(uint64_t)};
  if (pattern->role == IR_ROLE_FRAGMENT) {
    c.type = ir_fragment_of(form, pattern->which).element;
    c.flavour = FACTORS;
    c.position = 8 * pattern->which + leaf;
  } else if (form->op == IR_OP_MMA) {
    c.type = form->types[1];
    c.flavour = METADATA;
  } else if (form->op == IR_OP_VOTE || form->op == IR_OP_MATCH || form->op == IR_OP_BAR) {
    c.flavour = CLUSTERED;
  }
  return c;
}

static void load_source(writer *w, column c, ir_type type, unsigned index) {
  size_t offset = column_offset(w->batch, c);
  w->c->sources[w->c->source_count++] = offset;
  fprintf(w->out, ".reg .%s %%s%u; ", register_type(w, type), index);
  if (type == IR_PRED)
    fprintf(w->out, "ld.global.u8 %%n, [%%in + %zu]; setp.ne.u32 %%s%u, %%n, 0;\n", offset, index);
  else
    fprintf(w->out, "ld.global.%s %%s%u, [%%in + %zu];\n", register_type(w, type), index, offset);
}

// Spells one of the alternatives in `a|b|c`.
static void spell_given(writer *w, const char *text) {
  unsigned count = 1;
  for (const char *c = text; *c; c++) count += *c == '|';
  for (unsigned skipped = choose(w, count); skipped; text++) skipped -= *text == '|';
  spell(w, "%.*s", (int)strcspn(text, "|"), text);
}

// A selector of metadata is limited by how many lanes of each four give some.
static const char *sparse_selectors(const ir_form *form) {
  unsigned registers = ir_fragment_of(form, IR_MATRIX_A).registers;
  unsigned givers = ir_types[form->types[1]].bits <= 8 ? registers : registers / 2;
  if (givers == 1) return "0|1|2|3";
  return givers == 2 ? "0|1" : "0";
}

// A stride in elements that is at least the longest line, and keeps a tile within its warp's cells.
static const char *wmma_stride(const ir_form *form) {
  unsigned bits = ir_types[form->types[0]].bits;
  if (bits < 8) return bits == 1 ? "256" : "64";
  bool has_long_lines = ir_has(form, ir_has(form, IR_W_COL) ? IR_W_M32N8K16 : IR_W_M8N32K16);
  if (bits >= 32) return has_long_lines ? "40" : "16";
  return bits == 8 ? "48" : "32";
}

static const char *given_source(const writer *w, operand o) {
  const ir_form *form = &w->form;
  if (w->c->special) return w->c->special;
  if (o.source < COUNT_OF(w->setting->given) && w->setting->given[o.source] &&
      !o.pattern->is_conditional)
    return w->setting->given[o.source];
  if (o.pattern->role == IR_ROLE_ADDRESS) return "[%at]";
  if (o.pattern->role == IR_ROLE_MASK) return "-1|%members";
  if (ir_names_have(&o.pattern->condition, IR_W_L2_CACHE_HINT)) return "%policy";
  if (o.pattern->role != IR_ROLE_FIXED || o.pattern->which != IR_U32) return NULL;
  if (form->op == IR_OP_MMA) return sparse_selectors(form);
  return form->op == IR_OP_WMMA_LOAD || form->op == IR_OP_WMMA_STORE ? wmma_stride(form) : NULL;
}

static void spell_source(writer *w, operand o, unsigned g, unsigned first) {
  const char *given = given_source(w, o);
  unsigned count = w->form.groups[g];
  if (given) {
    spell_given(w, given);
    return;
  }
  for (unsigned i = 0; i < count; i++)
    load_source(w, column_for(w, o.pattern, first + i, i), ir_src_type(&w->form, first + i),
                first + i);
  if (w->form.negated >> g & 1) spell(w, is_video(&w->form) ? "-" : "!");
  if (!is_b128(w, o.pattern)) {
    spell_registers(w, 's', first, count, has_braces(o.pattern, count));
    return;
  }
  fprintf(w->out, "mov.b128 %%wide%u, {%%s%u, %%s%u};\n", g + 1, first, first + 1);
  spell(w, "%%wide%u", g + 1);
}

void prepare_instruction(writer *w) {
  operand operands[IR_MAX_GROUPS];
  unsigned count = choose_operands(w, operands);
  spell(w, "%s", w->c->mnemonic);
  unsigned first = 0;
  for (unsigned g = 0; g < count; g++) {
    spell(w, g ? ", " : " ");
    if (!g && w->c->line->has_result) {
      spell_result(w, operands[0].pattern);
    } else {
      spell_source(w, operands[g], g, first);
      first += w->form.groups[g];
    }
    spell_selector(w, g);
  }
}
