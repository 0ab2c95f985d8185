// Written operands, flattened into leaves.
#include "base/bits.h"
#include "ptx/body.h"

void ptx_clear_leaves(ptx_body *body) {
  body->leaves.count = body->leaf_kinds.count = 0;
}

static void add_leaf(ptx_body *body, ir_operand leaf) {
  VEC_PUSH(body->lexer.arena, &body->leaves, leaf);
  VEC_PUSH(body->lexer.arena, &body->leaf_kinds, PTX_SIGNED);
}

static ir_operand *last_leaf(const ptx_body *body) {
  return &body->leaves.items[body->leaves.count - 1];
}

static void add_constant(ptx_body *body) {
  ptx_constant constant = ptx_parse_constant(&body->lexer);
  add_leaf(body, ir_imm((int64_t)constant.bits));
  body->leaf_kinds.items[body->leaves.count - 1] = constant.kind;
}

ir_operand ptx_typed_leaf(const ptx_body *body, unsigned index, ir_type type) {
  ir_operand leaf = body->leaves.items[index];
  if (leaf.kind != IR_IMM || leaf.is_address) return leaf;
  ptx_constant constant = {body->leaf_kinds.items[index], (uint64_t)leaf.value};
  return ir_imm((int64_t)ptx_constant_bits(constant, type));
}

// The lane of a vector that `.x` or `.r` selects, or -1.
static int lane_at(const ptx_lexer *lexer) {
  static const char letters[] = "xyzwrgba";
  if (lexer->token.kind != PTX_DIRECTIVE || lexer->token.length != 2) return -1;
  const char *found = strchr(letters, lexer->token.text[1]);
  return found ? (int)(found - letters) % 4 : -1;
}

static void add_registers(ptx_body *body, ir_operand first, const ptx_declaration *d) {
  unsigned count = ptx_leaf_count(d);
  int lane = d->lanes > 1 ? lane_at(&body->lexer) : -1;
  if (lane >= d->lanes) PTX_FAIL(&body->lexer, "the vector has only %u elements", d->lanes);
  if (lane >= 0) {
    ptx_take(&body->lexer);
    count /= d->lanes;
    first.id += (unsigned)lane * count;
  }
  for (unsigned i = 0; i < count; i++) add_leaf(body, ir_reg(first.id + i));
}

// `suffix` is "" or a component such as ".x".
static bool add_special_named(ptx_body *body, ptx_token name, const char *suffix) {
  for (uint32_t id = 0; id < IR_SPECIAL_COUNT; id++) {
    const char *text = ir_specials[id].name;
    if (strncmp(text, name.text, name.length) != 0 || strcmp(text + name.length, suffix) != 0)
      continue;
    add_leaf(body, (ir_operand){.kind = IR_SPECIAL, .id = id});
    return true;
  }
  return false;
}

// %tid and its like are vectors of four, of which the last is zero.
static bool add_special(ptx_body *body, ptx_token name) {
  static const char *const components[] = {".x", ".y", ".z"};
  if (add_special_named(body, name, "")) return true;
  int lane = lane_at(&body->lexer);
  if (lane >= 0) ptx_take(&body->lexer);
  for (int i = 0; i < 3; i++)
    if ((lane < 0 || lane == i) && !add_special_named(body, name, components[i])) return false;
  if (lane < 0 || lane == 3) add_leaf(body, ir_imm(0));
  return true;
}

// place = name ("[" constant "]")? offset. `a[i]` is an element, or its address in a mov.
static void add_place(ptx_body *body, ir_operand place, unsigned element_bytes) {
  ptx_lexer *lexer = &body->lexer;
  uint64_t offset = 0;
  if (ptx_accept(lexer, "[")) {
    offset = (uint64_t)ptx_parse_integer(lexer) * element_bytes;
    ptx_expect(lexer, "]");
    place.is_address = true;
  }
  place.value = (int64_t)(offset + (uint64_t)ptx_parse_offset(lexer));
  add_leaf(body, place);
}

static void add_symbol(ptx_body *body, ptx_token name, uint32_t symbol) {
  if (body->module->definitions.items[symbol].is_opaque && !body->skips_unsupported)
    ptx_fail_at(&body->lexer, name.line,
                "'%.*s' is a texture, sampler or surface reference, which CUDA 12 removed: use a "
                "texture or surface object",
                PTX_SPELLING(name));
  add_place(body, (ir_operand){.kind = IR_SYMBOL, .id = symbol},
            body->module->symbols.symbols.items[symbol].variable.element_bytes);
}

static void add_bound(ptx_body *body, ptx_token name, ptx_binding *binding) {
  if (binding->kind == PTX_BOUND_SYMBOL) {
    add_symbol(body, name, binding->id - 1);
    return;
  }
  if (binding->kind != PTX_BOUND_DATA)
    ptx_fail_at(&body->lexer, name.line, "the label '%.*s' is not a value", PTX_SPELLING(name));
  ir_operand first = ptx_use_data(body, binding, name);
  if (first.kind == IR_REG)
    add_registers(body, first, binding->declaration);
  else
    add_place(body, first, binding->declaration->variable.element_bytes);
}

static bool at_name(const ptx_lexer *lexer) {
  return lexer->token.kind == PTX_NAME && !ptx_at(lexer, "WARP_SZ");
}

// value = "_" | register component? | special component? | place | constant
static void add_value(ptx_body *body) {
  if (!at_name(&body->lexer)) {
    add_constant(body);
    return;
  }
  ptx_token name = ptx_take(&body->lexer);
  ptx_binding *binding = ptx_look_up(body, name);
  int symbol = binding ? -1 : ptx_link_find(body->module, body->unit, name);
  if (binding)
    add_bound(body, name, binding);
  else if (symbol >= 0)
    add_symbol(body, name, (uint32_t)symbol);
  else if (ptx_token_is(name, "_"))
    add_leaf(body, (ir_operand){.kind = IR_NONE});
  else if (!add_special(body, name))
    ptx_fail_at(&body->lexer, name.line, "'%.*s' is not declared", PTX_SPELLING(name));
}

// values = value | "{" value,+ "}"
static void add_values(ptx_body *body) {
  if (!ptx_accept(&body->lexer, "{")) {
    add_value(body);
    return;
  }
  do add_value(body);
  while (ptx_accept(&body->lexer, ","));
  ptx_expect(&body->lexer, "}");
}

// address = "[" value offset ("," values)* "]" ".unified"?
static void add_address(ptx_body *body) {
  ptx_lexer *lexer = &body->lexer;
  uint32_t before = body->leaves.count;
  add_value(body);
  ir_operand *base = last_leaf(body);
  if (body->leaves.count != before + 1 || base->kind == IR_NONE || base->kind == IR_SPECIAL)
    PTX_FAIL(lexer, "an address must be a register, a variable or a number");
  if (base->kind == IR_REG) base->value = ptx_parse_offset(lexer);
  base->is_address = true;
  while (ptx_accept(lexer, ",")) add_values(body);
  ptx_expect(lexer, "]");
  ptx_accept(lexer, ".unified");
}

// A `!` or `-` in front of a number belongs to the number.
static bool accept_negation(ptx_lexer *lexer) {
  if (!ptx_at(lexer, "!") && !ptx_at(lexer, "-")) return false;
  ptx_token sign = ptx_take(lexer);
  if (at_name(lexer)) return true;
  ptx_seek(lexer, sign.text, sign.line);
  return false;
}

static void parse_selector(ptx_lexer *lexer, ir_form *form, unsigned group) {
  ptx_token token = lexer->token;
  if (group >= COUNT_OF(form->selectors) || token.length > sizeof form->selectors[0] ||
      (token.text[1] != 'b' && token.text[1] != 'h') || token.length < 3 ||
      strspn(token.text + 2, "01234567") != token.length - 2)
    ptx_fail_expecting(lexer, "',' or ';'");
  memcpy(form->selectors[group], token.text + 1, token.length - 1);
  ptx_take(lexer);
}

// operand = address | ("!" | "-")? values selector? ("|" value)?
void ptx_parse_operand(ptx_body *body, ir_form *form, unsigned group) {
  ptx_lexer *lexer = &body->lexer;
  if (ptx_accept(lexer, "[")) {
    add_address(body);
    return;
  }
  if (accept_negation(lexer)) form->negated |= (uint8_t)(1U << group);
  add_values(body);
  if (lexer->token.kind == PTX_DIRECTIVE) parse_selector(lexer, form, group);
  if (group == 0 && ptx_accept(lexer, "|")) {
    form->paired = true;
    add_value(body);
  }
}

ir_operand ptx_parse_register(ptx_body *body) {
  ptx_token first = body->lexer.token;
  ptx_clear_leaves(body);
  add_value(body);
  if (body->leaves.count != 1 || last_leaf(body)->kind != IR_REG)
    ptx_fail_at(&body->lexer, first.line, "expected a register, found '%.*s'", PTX_SPELLING(first));
  return *last_leaf(body);
}
