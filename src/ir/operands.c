// Matches a form's operands with the patterns on its line of the opcode table.
#include <string.h>

#include "base/bits.h"
#include "ir/build.h"
#include "ir/fragment.h"
#include "ir/opcode.h"
#include "ir/syntax.h"

// The written operands, the result first.
typedef struct layout {
  unsigned count, first_source;
  const ir_pattern *patterns[IR_MAX_GROUPS];
  unsigned leaves[IR_MAX_GROUPS];
} layout;

static unsigned vector_length(const ir_form *form) {
  switch (IR_WHICH(form, IR_W_V2, IR_W_X2, IR_W_V4, IR_W_X4, IR_W_V8)) {
  case IR_W_V2:
  case IR_W_X2: return 2;
  case IR_W_V4:
  case IR_W_X4: return 4;
  case IR_W_V8: return 8;
  default: return 1;
  }
}

bool ir_pattern_applies(const ir_pattern *pattern, const ir_form *form) {
  if (!pattern->is_conditional) return true;
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++)
    if (ir_names_have(&pattern->condition, form->words[i])) return true;
  return false;
}

int ir_pattern_leaves(const ir_pattern *pattern, const ir_form *form) {
  if (pattern->role == IR_ROLE_FRAGMENT) return (int)ir_fragment_of(form, pattern->which).registers;
  if (pattern->role == IR_ROLE_PARTS || pattern->role == IR_ROLE_HANDLE ||
      pattern->count == IR_COUNT_ANY)
    return IR_COUNT_ANY;
  int count = pattern->count == IR_COUNT_BY_WORD ? (int)vector_length(form) : pattern->count;
  bool is_split = pattern->role == IR_ROLE_TYPED && form->types[pattern->which] == IR_B128;
  return is_split ? 2 * count : count;
}

static unsigned written_results(const ir_form *form) {
  return form->dst_count - (form->dst_count && ir_form_writes_carry(form));
}

static unsigned written_sources(const ir_form *form) {
  return form->src_count - (form->src_count && ir_form_reads_carry(form));
}

static unsigned group_count(const ir_form *form) {
  return (unsigned)strnlen((const char *)form->groups, IR_MAX_GROUPS);
}

// Counts the operands that must be written, and those that may be.
static void count_operands(const ir_form *form, const ir_syntax *line, unsigned *least,
                           unsigned *most) {
  *least = *most = 0;
  VEC_EACH (pattern, &line->patterns) {
    if (!ir_pattern_applies(pattern, form)) continue;
    *least += !pattern->is_optional;
    *most += 1;
  }
}

// The first `optional` of the optional operands are taken to be there.
static layout choose_patterns(const ir_form *form, const ir_syntax *line, unsigned optional) {
  layout l = {.first_source = line->has_result};
  VEC_EACH (pattern, &line->patterns) {
    if (!ir_pattern_applies(pattern, form) || (pattern->is_optional && !optional)) continue;
    optional -= pattern->is_optional;
    if (l.count < IR_MAX_GROUPS) l.patterns[l.count++] = pattern;
  }
  return l;
}

// Fills in the leaves, and returns how many sources are left over.
static unsigned count_leaves(const ir_form *form, layout *l) {
  unsigned left = written_sources(form);
  if (l->first_source) l->leaves[0] = written_results(form);
  for (unsigned g = l->first_source; g < l->count; g++) {
    int leaves = ir_pattern_leaves(l->patterns[g], form);
    l->leaves[g] = leaves == IR_COUNT_ANY ? 1 : (unsigned)leaves;
    left -= MIN_OF(left, l->leaves[g]);
  }
  return left;
}

// Without `groups`, sources that are left over are optional operands, or else lengthen a vector.
static layout infer_layout(const ir_form *form, const ir_syntax *line) {
  layout l = choose_patterns(form, line, 0);
  unsigned left = count_leaves(form, &l);
  if (!left) return l;
  l = choose_patterns(form, line, left);
  left = count_leaves(form, &l);
  for (unsigned g = l.first_source; g < l.count && left; g++) {
    if (l.patterns[g]->count == 1 && ir_pattern_leaves(l.patterns[g], form) != IR_COUNT_ANY)
      continue;
    l.leaves[g] += left;
    left = 0;
  }
  return l;
}

static bool groups_add_up(const ir_form *form) {
  unsigned sum = 0;
  for (unsigned g = 0; g < group_count(form); g++) sum += form->groups[g];
  return sum == written_results(form) + written_sources(form);
}

static layout layout_of(const ir_form *form) {
  const ir_syntax *line = ir_syntax_of(form);
  unsigned least = 0;
  unsigned most = 0;
  unsigned written = group_count(form);
  if (written) count_operands(form, line, &least, &most);
  if (!written || written < least || written > most || !groups_add_up(form))
    return infer_layout(form, line);
  layout l = choose_patterns(form, line, written - least);
  for (unsigned g = 0; g < l.count; g++) l.leaves[g] = form->groups[g];
  return l;
}

static ir_type part_type(const ir_form *form, unsigned leaves) {
  ir_type whole = form->types[0];
  if (leaves <= vector_length(form) && whole != IR_B128) return whole;
  return ir_bits_type(ir_types[whole].bits * vector_length(form) / MAX_OF(leaves, 2U));
}

static ir_type register_type(ir_type element) {
  return element == IR_F32 || element == IR_F64 || element == IR_S32 ? element : IR_B32;
}

// A layer is an integer among coordinates of any type, and a surface's coordinates have no type.
static ir_type handle_leaf_type(const ir_form *form, const ir_pattern *pattern, unsigned leaf) {
  if (leaf == 0) return IR_U64;
  if (leaf == 1 && IR_WHICH(form, IR_W_A1D, IR_W_A2D, IR_W_ACUBE)) return IR_U32;
  return form->types[pattern->which] ? form->types[pattern->which] : IR_S32;
}

static ir_type leaf_type(const ir_form *form, const layout *l, unsigned g, unsigned leaf) {
  const ir_pattern *pattern = l->patterns[g];
  const ir_type_info *first = &ir_types[form->types[0]];
  // The last operand of cp.async is a size or a predicate, and only its register says which.
  if (form->op == IR_OP_CP_ASYNC && form->predicates >> g & 1) return IR_PRED;
  switch (pattern->role) {
  case IR_ROLE_FIXED: return pattern->which;
  case IR_ROLE_TYPED:
    return form->types[pattern->which] == IR_B128 ? IR_B64 : form->types[pattern->which];
  case IR_ROLE_WIDE: return ir_integer_type(2 * first->bits, first->kind == IR_KIND_SIGNED);
  case IR_ROLE_PARTS: return part_type(form, l->leaves[g]);
  case IR_ROLE_MASK: return IR_B32;
  case IR_ROLE_ADDRESS: return IR_U64;
  case IR_ROLE_HANDLE: return handle_leaf_type(form, pattern, leaf);
  case IR_ROLE_FRAGMENT: return register_type(ir_fragment_of(form, pattern->which).element);
  }
  return IR_NO_TYPE;
}

ir_type ir_src_type(const ir_form *form, unsigned index) {
  if (form->op == IR_OP_CALL || form->op == IR_OP_PROBE) return index ? IR_B32 : IR_U64;
  if (ir_form_reads_carry(form) && index + 1 == form->src_count) return IR_PRED;
  layout l = layout_of(form);
  for (unsigned g = l.first_source; g < l.count; g++) {
    if (index < l.leaves[g]) return leaf_type(form, &l, g, index);
    index -= l.leaves[g];
  }
  return IR_NO_TYPE;
}

ir_type ir_dst_type(const ir_form *form, unsigned index) {
  if (form->op == IR_OP_CALL) return IR_B32;
  if (form->op == IR_OP_PROBE) return IR_PRED;
  if ((ir_form_writes_carry(form) || form->paired) && index + 1 == form->dst_count) return IR_PRED;
  layout l = layout_of(form);
  return l.first_source ? leaf_type(form, &l, 0, index) : IR_NO_TYPE;
}

// Where the first line of a row ends with a mask, so do all that have .sync.
int ir_member_mask_source(const ir_form *form) {
  const ir_syntax *line = ir_row_of(form->op)->lines;
  unsigned count = line->patterns.count;
  bool has_mask = count && line->patterns.items[count - 1].role == IR_ROLE_MASK;
  return has_mask && ir_has(form, IR_W_SYNC) ? form->src_count - 1 : -1;
}

static bool parts_fit(const ir_form *form, unsigned leaves) {
  unsigned bits = ir_types[form->types[0]].bits;
  if (vector_length(form) > 1) return leaves == vector_length(form);
  if (leaves == 1) return bits <= 64;
  return (leaves == 2 || leaves == 4) && bits / leaves >= 8;
}

static bool check_operand(const ir_form *form, const layout *l, unsigned g, diag *error) {
  const ir_pattern *pattern = l->patterns[g];
  bool is_paired = g == 0 && form->paired;
  if (is_paired && !pattern->may_pair) return diag_fail(error, "the result cannot be a pair");
  if (form->negated >> g & 1 && !pattern->may_negate)
    return diag_fail(error, "operand %u cannot be negated", g + 1);

  unsigned leaves = l->leaves[g] - is_paired;
  if (pattern->role == IR_ROLE_PARTS && !parts_fit(form, leaves))
    return diag_fail(error, "operand %u cannot have %u elements", g + 1, leaves);
  if (form->types[0] == IR_B128 && vector_length(form) > 1)
    return diag_fail(error, "b128 cannot be in a vector");
  int expected = ir_pattern_leaves(pattern, form);
  bool is_free = !form->groups[0] && pattern->count == IR_COUNT_BY_WORD;
  if (expected == IR_COUNT_ANY || is_free || leaves == (unsigned)expected) return true;
  return diag_fail(error, "operand %u needs %d element%s, not %u", g + 1, expected,
                   expected == 1 ? "" : "s", leaves);
}

static bool check_operands(const ir_form *form, diag *error) {
  unsigned least = 0;
  unsigned most = 0;
  count_operands(form, ir_syntax_of(form), &least, &most);
  layout l = layout_of(form);
  unsigned sources = 0;
  for (unsigned g = l.first_source; g < l.count; g++) sources += l.leaves[g];
  bool counts_agree = sources == written_sources(form) && !l.first_source == !form->dst_count;
  if (!counts_agree || (form->groups[0] && group_count(form) != l.count)) {
    if (least != most) return diag_fail(error, "needs %u to %u operands", least, most);
    return diag_fail(error, "needs %u operand%s", least, least == 1 ? "" : "s");
  }
  for (unsigned g = 0; g < l.count; g++)
    if (!check_operand(form, &l, g, error)) return false;
  return true;
}

bool ir_form_check(const ir_form *form, diag *error) {
  if (form->op == IR_OP_CALL || form->op == IR_OP_PROBE || check_operands(form, error)) return true;
  char name[256];
  return diag_prefix(error, "%s", ir_form_print(form, name, sizeof name));
}
