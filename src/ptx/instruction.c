// Instructions that do not end a block. Apart from mov and call, nothing here knows one opcode from
// another: the opcode table says what each takes.
#include "base/bits.h"
#include "ir/opcode.h"
#include "ptx/body.h"

enum { MAX_MNEMONIC = 255, MAX_CALL_OPERANDS = 32768 };

typedef struct mnemonic {
  char text[MAX_MNEMONIC + 1];
  size_t length;
} mnemonic;

#define FAIL(body, ...) ptx_fail_at(&(body)->lexer, (body)->builder.place.ptx_line, __VA_ARGS__)

// mnemonic = name directive*
static void parse_mnemonic(ptx_body *body, ptx_token part, mnemonic *m) {
  for (m->length = 0;; part = ptx_take(&body->lexer)) {
    if (part.length > MAX_MNEMONIC - m->length)
      FAIL(body, "unknown instruction '%.*s%.*s'", (int)m->length, m->text, PTX_SPELLING(part));
    memcpy(m->text + m->length, part.text, part.length);
    m->length += part.length;
    if (body->lexer.token.kind != PTX_DIRECTIVE) break;
  }
  m->text[m->length] = 0;
}

// operands = operand,* ";"
static void parse_operands(ptx_body *body, ir_form *form) {
  ptx_lexer *lexer = &body->lexer;
  ptx_clear_leaves(body);
  if (ptx_accept(lexer, ";")) return;
  unsigned group = 0;
  do {
    uint32_t before = body->leaves.count;
    if (group == IR_MAX_GROUPS) FAIL(body, "too many operands");
    ptx_parse_operand(body, form, group);
    if (body->leaves.count - before > UINT8_MAX) FAIL(body, "the vector is too long");
    const ir_operand *leaf = &body->leaves.items[before];
    if (leaf->kind == IR_REG && body->builder.function->registers.items[leaf->id].bits == 1)
      form->predicates |= (uint8_t)(1U << group);
    form->groups[group++] = (uint8_t)(body->leaves.count - before);
  } while (ptx_accept(lexer, ","));
  ptx_expect(lexer, ";");
}

static ir_instr *emit_guarded(ptx_body *body, const ir_form *form) {
  ir_instr *instr = ir_emit(&body->builder, form);
  instr->guard = body->guard;
  instr->guard_negated = body->guard_negated;
  return instr;
}

static ir_operand new_register(ptx_body *body, unsigned bits) {
  return ir_new_register(body->builder.program, body->builder.function, bits);
}

static ir_operand carry(ptx_body *body) {
  if (body->carry.kind == IR_NONE) body->carry = new_register(body, 1);
  return body->carry;
}

static bool applies_negation(ir_op op) {
  return op == IR_OP_SETP || op == IR_OP_SET || op == IR_OP_VOTE || op == IR_OP_BAR;
}

// Any predicate source may have `!` in front. Most instructions get it as a `not` of its own.
static void expand_negations(ptx_body *body, ir_form *form) {
  ir_operand *leaf = body->leaves.items;
  for (unsigned group = 1; group < IR_MAX_GROUPS && form->groups[group]; group++) {
    leaf += form->groups[group - 1];
    if (!((form->negated & form->predicates) >> group & 1)) continue;
    *leaf = IR_VALUE(&body->builder, IR_FORM(NOT, IR_PRED), 1, *leaf);
    form->negated &= (uint8_t)~(1U << group);
  }
}

static void check_result(ptx_body *body, ir_operand result) {
  if (result.is_address || (result.kind != IR_REG && result.kind != IR_NONE))
    FAIL(body, "a result must be a register");
}

// Only loads, stores, conversions and textures may use a register wider than their type, but
// devices ignore the spare bits everywhere, so only a register that is too narrow is an error.
static void check_width(ptx_body *body, const mnemonic *m, ir_operand operand, ir_type type) {
  if (operand.kind != IR_REG || type == IR_NO_TYPE) return;
  const ir_register *reg = &body->builder.function->registers.items[operand.id];
  unsigned needed = operand.is_address ? 16 : MIN_OF(ir_types[type].bits, 64);
  if (reg->bits < needed || (needed == 1 && reg->bits != 1))
    FAIL(body, "%s: the register '%.100s' cannot hold a .%s", m->text, reg->name ? reg->name : "",
         ir_types[type].name);
}

// Makes an instruction from `dst_count` leaves at `dst` and the rest of its leaves at `src`.
static void emit_checked(ptx_body *body, const mnemonic *m, ir_form form, unsigned dst,
                         unsigned src) {
  unsigned results = form.dst_count, sources = form.src_count;
  form.dst_count += ir_form_writes_carry(&form);
  form.src_count += ir_form_reads_carry(&form);
  diag cause;
  if (!ir_form_check(&form, &cause)) FAIL(body, "%s", cause.text);
  ir_instr *instr = emit_guarded(body, &form);
  for (unsigned i = 0; i < form.dst_count; i++) {
    instr->dst[i] = i < results ? body->leaves.items[dst + i] : carry(body);
    check_result(body, instr->dst[i]);
    check_width(body, m, instr->dst[i], ir_dst_type(&form, i));
  }
  for (unsigned i = 0; i < form.src_count; i++) {
    ir_type type = ir_src_type(&form, i);
    instr->src[i] = i < sources ? ptx_typed_leaf(body, src + i, type) : carry(body);
    if (instr->src[i].kind == IR_NONE) FAIL(body, "'_' cannot be read");
    check_width(body, m, instr->src[i], type);
  }
}

static void emit_move(ptx_body *body, const mnemonic *m, ir_type type, unsigned dst,
                      unsigned dst_count, unsigned src, unsigned src_count) {
  bool is_wanted = false;
  for (unsigned i = 0; i < dst_count; i++) is_wanted |= body->leaves.items[dst + i].kind != IR_NONE;
  ir_form form = IR_FORM(MOV, type);
  form.dst_count = form.groups[0] = (uint8_t)dst_count;
  form.src_count = form.groups[1] = (uint8_t)src_count;
  if (is_wanted) emit_checked(body, m, form, dst, src);
}

// `mov.v2.b32 {a, b}, {b, a}` reads every source before it writes.
static void copy_overwritten_sources(ptx_body *body, unsigned dst_count) {
  ir_operand *leaves = body->leaves.items;
  for (unsigned src = dst_count; src < body->leaves.count; src++) {
    for (unsigned dst = 0; dst < dst_count && leaves[src].kind == IR_REG; dst++) {
      if (leaves[dst].kind != IR_REG || leaves[dst].id != leaves[src].id) continue;
      ir_operand copy =
          new_register(body, body->builder.function->registers.items[leaves[src].id].bits);
      ir_emit_move(&body->builder, copy, leaves[src]);
      leaves[src] = copy;
    }
  }
}

static ir_type type_named(const char *name) {
  for (ir_type type = IR_NO_TYPE + 1; type < IR_TYPE_COUNT; type++)
    if (strcmp(name, ir_types[type].name) == 0) return type;
  return IR_NO_TYPE;
}

// A mov of vectors or of 128 bits becomes one mov for each register, so that a mov in the IR packs
// or unpacks but never both.
static void parse_move(ptx_body *body, const mnemonic *m) {
  const char *suffix = m->text + strlen("mov");
  unsigned parts = 1;
  if (strncmp(suffix, ".v2.", 4) == 0 || strncmp(suffix, ".v4.", 4) == 0) {
    parts = (unsigned)(suffix[2] - '0');
    suffix += 3;
  }
  ir_type type = *suffix ? type_named(suffix + 1) : IR_NO_TYPE;
  if (!type) FAIL(body, "unknown instruction '%s'", m->text);
  if (type == IR_B128) {
    type = IR_B64;
    parts *= 2;
  }
  ir_form written = {0};
  parse_operands(body, &written);
  expand_negations(body, &written);
  unsigned results = written.groups[0], sources = written.groups[1];
  if (!sources || written.groups[2] || results % parts || sources % parts || written.paired ||
      written.negated || (results > parts && sources > parts))
    FAIL(body, "the operands do not fit '%s'", m->text);
  for (unsigned i = results; i < results + sources; i++) body->leaves.items[i].is_address = false;
  if (parts > 1) copy_overwritten_sources(body, results);
  for (unsigned i = 0; i < parts; i++)
    emit_move(body, m, type, i * results / parts, results / parts, results + i * sources / parts,
              sources / parts);
}

static void skip_operands(ptx_lexer *lexer) {
  while (lexer->token.kind != PTX_END && !ptx_at(lexer, ";")) ptx_take(lexer);
  ptx_expect(lexer, ";");
}

// Nothing is fused in a debug build. Saying so in the instruction keeps it true when it is printed.
static void pin_rounding(ir_form *form) {
  if (form->op != IR_OP_MUL || ir_types[form->types[0]].kind != IR_KIND_FLOAT ||
      IR_WHICH(form, IR_W_RN, IR_W_RZ, IR_W_RM, IR_W_RP))
    return;
  memmove(form->words + 1, form->words, sizeof form->words - sizeof *form->words);
  form->words[0] = IR_W_RN;
  form->types_at++;
}

// instruction = mnemonic operands
void ptx_parse_instruction(ptx_body *body, ptx_token name) {
  mnemonic m;
  parse_mnemonic(body, name, &m);
  if (ptx_token_is(name, "mov")) {
    parse_move(body, &m);
    return;
  }
  ir_form form = {0};
  diag cause;
  if (!ir_form_parse(m.text, m.length, &form, &cause)) {
    if (!body->skips_unsupported || !ir_mnemonic_is_refused(m.text, m.length))
      FAIL(body, "%s", cause.text);
    skip_operands(&body->lexer);
    return;
  }
  if (body->unit->narrows_doubles && memchr(form.types, IR_F64, IR_MAX_TYPES) &&
      !body->skips_unsupported)
    FAIL(body, "%s: double precision under '.target map_f64_to_f32' is not supported", m.text);
  if (body->unit->is_debug) pin_rounding(&form);
  parse_operands(body, &form);
  if (!applies_negation(form.op)) expand_negations(body, &form);
  form.dst_count = ir_form_has_result(&form) ? form.groups[0] : 0;
  form.src_count = (uint16_t)(body->leaves.count - form.dst_count);
  emit_checked(body, &m, form, 0, form.dst_count);
}

// list = "(" operand,* ")"
static void parse_call_list(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  ir_form unused = {0};
  for (bool more = !ptx_at(lexer, ")"); more; more = ptx_accept(lexer, ","))
    ptx_parse_operand(body, &unused, 1);
  ptx_expect(lexer, ")");
}

// The last operand of a call through a pointer: a prototype, a list of targets or a table of them.
static const ptx_signature *parse_prototype_name(ptx_body *body) {
  ptx_token name = ptx_expect_name(&body->lexer);
  const ptx_binding *binding = ptx_look_up(body, name);
  if (binding && binding->kind == PTX_BOUND_PROTOTYPE) return &binding->signature;
  if (!binding && ptx_link_find(body->module, body->unit, name) < 0)
    FAIL(body, "'%.*s' is not declared", PTX_SPELLING(name));
  return NULL;
}

// An immediate goes through a register, so that every argument has a size of its own.
static ir_operand argument(ptx_body *body, unsigned leaf, const ptx_signature *signature,
                           unsigned position) {
  if (body->leaves.items[leaf].kind != IR_IMM) return body->leaves.items[leaf];
  bool is_known = signature && position < signature->params.count;
  ir_type type = is_known ? signature->params.items[position].type : IR_B32;
  ir_operand copy = new_register(body, MIN_OF(ir_types[type].bits, 64));
  ir_emit_move(&body->builder, copy, ptx_typed_leaf(body, leaf, type));
  return copy;
}

static void check_call_operand(ptx_body *body, ir_operand operand) {
  const ir_function *function = body->builder.function;
  bool is_param =
      operand.kind == IR_VARIABLE && function->variables.items[operand.id].space == IR_SPACE_PARAM;
  if ((!is_param && operand.kind != IR_REG) || operand.is_address || operand.value)
    FAIL(body, "the arguments and results of a call must be registers or .param variables");
}

static const ptx_signature *signature_of_callee(ptx_body *body, ir_operand callee) {
  bool is_direct = callee.kind == IR_SYMBOL &&
                   body->module->symbols.symbols.items[callee.id].kind == IR_IS_FUNCTION;
  if ((!is_direct && callee.kind != IR_REG) || callee.is_address || callee.value)
    FAIL(body, "only a function or a register can be called");
  return is_direct ? &body->module->definitions.items[callee.id].signature : NULL;
}

// call = ".uni"? (list ",")? callee ("," list)? ("," prototype)? ";"
void ptx_parse_call(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  ptx_accept(lexer, ".uni");
  ptx_clear_leaves(body);
  if (ptx_accept(lexer, "(")) {
    parse_call_list(body);
    ptx_expect(lexer, ",");
  }
  unsigned results = body->leaves.count;
  ir_form unused = {0};
  ptx_parse_operand(body, &unused, 1);
  const ptx_signature *signature = signature_of_callee(body, body->leaves.items[results]);
  bool more = ptx_accept(lexer, ",");
  if (more && ptx_accept(lexer, "(")) {
    parse_call_list(body);
    more = ptx_accept(lexer, ",");
  }
  if (more) signature = parse_prototype_name(body);
  ptx_expect(lexer, ";");

  unsigned count = body->leaves.count;
  if (count > MAX_CALL_OPERANDS) FAIL(body, "more than %d arguments", MAX_CALL_OPERANDS);
  ir_operand *leaves = body->leaves.items;
  for (unsigned i = results + 1; i < count; i++)
    leaves[i] = argument(body, i, signature, i - results - 1);
  for (unsigned i = 0; i < count; i++)
    if (i != results) check_call_operand(body, leaves[i]);
  ir_form form = {.op = IR_OP_CALL, .dst_count = results, .src_count = count - results};
  ir_instr *call = emit_guarded(body, &form);
  memcpy(call->dst, leaves, results * sizeof *leaves);
  memcpy(call->src, leaves + results, (count - results) * sizeof *leaves);
}
