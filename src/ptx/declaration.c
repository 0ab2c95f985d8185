#include "ptx/declaration.h"

#include "base/bits.h"
#include "ptx/constant.h"

static const uint64_t MAX_VARIABLE_BYTES = 1ULL << 40;
enum { MAX_INITIAL_BYTES = 256 << 20, MAX_ALIGNMENT = 1 << 23, MAX_PARAMETERS = 32768 };

static const struct {
  const char *directive;
  ir_space space;
} spaces[] = {
    {".reg", IR_SPACE_LOCAL},     {".param", IR_SPACE_PARAM},        {".local", IR_SPACE_LOCAL},
    {".shared", IR_SPACE_SHARED}, {".global", IR_SPACE_GLOBAL},      {".const", IR_SPACE_CONST},
    {".tex", IR_SPACE_GLOBAL},    {".shared::cta", IR_SPACE_SHARED},
};

static int space_at(const ptx_lexer *lexer) {
  for (size_t i = 0; i < COUNT_OF(spaces); i++)
    if (ptx_at(lexer, spaces[i].directive)) return (int)i;
  return -1;
}

bool ptx_at_declaration(const ptx_lexer *lexer) {
  return lexer->token.kind == PTX_DIRECTIVE && (space_at(lexer) >= 0 || ptx_at(lexer, ".align"));
}

static ir_type type_at(const ptx_lexer *lexer) {
  ptx_token name = {.text = lexer->token.text + 1, .length = lexer->token.length - 1};
  for (ir_type type = IR_NO_TYPE + 1; type < IR_TYPE_COUNT; type++)
    if (ptx_token_is(name, ir_types[type].name)) return type;
  return IR_NO_TYPE;
}

// attributes = "(" (".managed" | ".unified" "(" constant "," constant ")"),* ")"
bool ptx_parse_attributes(ptx_lexer *lexer) {
  bool is_managed = false;
  ptx_expect(lexer, "(");
  do {
    if (ptx_accept(lexer, ".managed")) {
      is_managed = true;
      continue;
    }
    if (!ptx_accept(lexer, ".unified")) ptx_fail_expecting(lexer, "'.managed' or '.unified'");
    ptx_expect(lexer, "(");
    do ptx_parse_integer(lexer);
    while (ptx_accept(lexer, ","));
    ptx_expect(lexer, ")");
  } while (ptx_accept(lexer, ","));
  ptx_expect(lexer, ")");
  return is_managed;
}

// pragma = string,+ ";"
void ptx_skip_pragma(ptx_lexer *lexer) {
  do ptx_expect_string(lexer);
  while (ptx_accept(lexer, ","));
  ptx_expect(lexer, ";");
}

static uint32_t parse_alignment(ptx_lexer *lexer) {
  uint64_t alignment = ptx_parse_count(lexer, MAX_ALIGNMENT, "an alignment");
  if (!is_power_of_two(alignment))
    PTX_FAIL(lexer, "the alignment %lu is not a power of two", alignment);
  return (uint32_t)alignment;
}

// What a kernel's parameter points at says nothing about the parameter itself.
// pointee = space? (".align" number)?
static void skip_pointee(ptx_lexer *lexer) {
  if (space_at(lexer) >= 0) ptx_take(lexer);
  if (ptx_accept(lexer, ".align")) parse_alignment(lexer);
}

static void parse_specifier(ptx_lexer *lexer, ptx_declaration *d, bool *has_space) {
  if (!*has_space && space_at(lexer) >= 0) {
    *has_space = true;
    d->variable.space = spaces[space_at(lexer)].space;
    d->is_register = ptx_at(lexer, ".reg");
    d->is_opaque = ptx_token_is(ptx_take(lexer), ".tex");
  } else if (ptx_accept(lexer, ".align")) {
    d->variable.alignment = parse_alignment(lexer);
  } else if (!d->type && type_at(lexer)) {
    d->type = type_at(lexer);
    ptx_take(lexer);
  } else if (ptx_at(lexer, ".v2") || ptx_at(lexer, ".v4") || ptx_at(lexer, ".v8")) {
    d->lanes = (uint8_t)(ptx_take(lexer).text[2] - '0');
  } else if (ptx_accept(lexer, ".attribute")) {
    d->variable.is_managed |= ptx_parse_attributes(lexer);
  } else if (ptx_accept(lexer, ".ptr")) {
    skip_pointee(lexer);
  } else if (ptx_accept(lexer, ".texref") || ptx_accept(lexer, ".samplerref") ||
             ptx_accept(lexer, ".surfref")) {
    d->is_opaque = true;
    d->type = IR_B64;
  } else {
    ptx_fail_expecting(lexer, d->type ? "a name" : "a type");
  }
}

// specifiers = space (".align" number | ".attribute" attributes | ".v2" | ".v4" | type |
//              ".ptr" pointee)*
ptx_declaration ptx_parse_specifiers(ptx_lexer *lexer) {
  ptx_declaration d = {.lanes = 1};
  bool has_space = false;
  while (lexer->token.kind == PTX_DIRECTIVE) parse_specifier(lexer, &d, &has_space);
  if (!has_space) ptx_fail_expecting(lexer, "a state space such as '.param'");
  if (!d.type) ptx_fail_expecting(lexer, "a type");
  unsigned bits = ir_types[d.type].bits;
  if (d.type == IR_PRED ? !d.is_register : bits < 8 || !is_power_of_two(bits))
    PTX_FAIL(lexer, "nothing of type .%s can be declared here", ir_types[d.type].name);
  if (bits * d.lanes > 256) PTX_FAIL(lexer, "a vector can have at most 256 bits");
  d.variable.element_bytes = (uint8_t)divide_up(bits, 8);
  d.variable.size = (uint64_t)d.variable.element_bytes * d.lanes;
  d.variable.is_array = d.lanes > 1;
  if (!d.variable.alignment) d.variable.alignment = (uint32_t)d.variable.size;
  return d;
}

static void parse_dimension(ptx_lexer *lexer, ptx_declaration *d) {
  if (d->is_register) PTX_FAIL(lexer, "a register cannot be an array");
  if (d->dimension_count == PTX_MAX_DIMENSIONS)
    PTX_FAIL(lexer, "an array can have at most %d dimensions", PTX_MAX_DIMENSIONS);
  uint64_t count = ptx_at(lexer, "]") ? 0 : (uint64_t)ptx_parse_integer(lexer);
  if (!count && d->dimension_count) PTX_FAIL(lexer, "only the first dimension can be left out");
  d->dimensions[d->dimension_count++] = count;
  if (count && (__builtin_mul_overflow(d->variable.size, count, &d->variable.size) ||
                d->variable.size > MAX_VARIABLE_BYTES))
    PTX_FAIL(lexer, "'%.*s' is larger than 1 TiB", PTX_SPELLING(d->name));
  d->variable.is_array = true;
  ptx_expect(lexer, "]");
}

// declarator = name ("<" number ">" | ("[" constant? "]")*)
ptx_declaration ptx_parse_declarator(ptx_lexer *lexer, const ptx_declaration *specifiers) {
  ptx_declaration d = *specifiers;
  d.name = ptx_expect_name(lexer);
  if (!d.is_register) d.variable.name = arena_string(lexer->arena, d.name.text, d.name.length);
  if (ptx_accept(lexer, "<")) {
    d.is_range = true;
    d.range_count = (uint32_t)ptx_parse_count(lexer, INT32_MAX, "a number of names");
    ptx_expect(lexer, ">");
    return d;
  }
  while (ptx_accept(lexer, "[")) parse_dimension(lexer, &d);
  if (d.dimension_count && !d.dimensions[0]) d.variable.size = 0;
  return d;
}

// parameters = ("(" (specifiers declarator),* ")")?
ptx_declarations ptx_parse_parameters(ptx_lexer *lexer) {
  ptx_declarations list = {0};
  if (!ptx_accept(lexer, "(") || ptx_accept(lexer, ")")) return list;
  do {
    ptx_declaration specifiers = ptx_parse_specifiers(lexer);
    ptx_declaration d = ptx_parse_declarator(lexer, &specifiers);
    if (d.is_range || (!d.is_register && d.variable.space != IR_SPACE_PARAM))
      ptx_fail_at(lexer, d.name.line, "a parameter must be one .param or .reg variable");
    if (list.count == MAX_PARAMETERS) PTX_FAIL(lexer, "more than %d parameters", MAX_PARAMETERS);
    VEC_PUSH(lexer->arena, &list, d);
  } while (ptx_accept(lexer, ","));
  ptx_expect(lexer, ")");
  return list;
}

typedef struct initialiser {
  ptx_lexer *lexer;
  ptx_declaration *declaration;
  const map *names;
  uint8_t *bytes;
  uint64_t capacity;
} initialiser;

static void store_element(initialiser *init, uint64_t offset, uint64_t bits) {
  ir_variable *variable = &init->declaration->variable;
  uint64_t end = offset + variable->element_bytes;
  if (end > MAX_INITIAL_BYTES)
    PTX_FAIL(init->lexer, "an initial value can have at most %d MiB", MAX_INITIAL_BYTES >> 20);
  if (end > init->capacity) {
    init->capacity = MAX_OF(end, 2 * init->capacity);
    uint8_t *larger = arena_alloc(init->lexer->arena, init->capacity);
    if (init->bytes) memcpy(larger, init->bytes, variable->initial_size);
    variable->initial = init->bytes = larger;
  }
  memcpy(init->bytes + offset, &bits, MIN_OF(variable->element_bytes, sizeof bits));
  variable->initial_size = end;
}

static bool at_address(const ptx_lexer *lexer) {
  return lexer->token.kind == PTX_NAME && !ptx_at(lexer, "WARP_SZ");
}

// address = (name | "generic" "(" name offset ")") offset
static void parse_address(initialiser *init, ir_relocation relocation) {
  ptx_lexer *lexer = init->lexer;
  ptx_token name = ptx_take(lexer);
  relocation.is_generic = ptx_token_is(name, "generic") && ptx_accept(lexer, "(");
  uint64_t inner = 0;
  if (relocation.is_generic) {
    name = ptx_expect_name(lexer);
    inner = (uint64_t)ptx_parse_offset(lexer);
    ptx_expect(lexer, ")");
  }
  uintptr_t found = map_get(init->names, name.text, name.length);
  if (!found) ptx_fail_at(lexer, name.line, "'%.*s' is not declared", PTX_SPELLING(name));
  relocation.symbol = (uint32_t)found - 1;
  relocation.addend = (int64_t)(inner + (uint64_t)ptx_parse_offset(lexer));
  VEC_PUSH(lexer->arena, &init->declaration->variable.relocations, relocation);
}

// masked = "(" (address | constant) ")", after a mask such as 0xFF00
static uint64_t parse_masked(initialiser *init, uint64_t offset, uint64_t mask) {
  unsigned shift = mask ? (unsigned)__builtin_ctzll(mask) : 0;
  if (shift % 8 || mask >> shift != 0xFF) PTX_FAIL(init->lexer, "a mask must select one byte");
  uint64_t bits = 0;
  if (at_address(init->lexer))
    parse_address(init, (ir_relocation){offset, .first_byte = shift / 8, .byte_count = 1});
  else
    bits = ((uint64_t)ptx_parse_integer(init->lexer) & mask) >> shift;
  ptx_expect(init->lexer, ")");
  return bits;
}

// element = address | mask masked | constant
static void parse_element(initialiser *init, uint64_t offset) {
  const ptx_declaration *d = init->declaration;
  uint64_t bits = 0;
  if (at_address(init->lexer)) {
    parse_address(init,
                  (ir_relocation){offset, .byte_count = MIN_OF(d->variable.element_bytes, 8)});
  } else {
    ptx_constant value = ptx_parse_constant(init->lexer);
    bits = ptx_accept(init->lexer, "(") ? parse_masked(init, offset, value.bits)
                                        : ptx_constant_bits(value, d->type);
  }
  store_element(init, offset, bits);
}

// value = element | "{" value,* "}". Returns how many items the braces hold.
// As in ptxas, and unlike C, a list that is too short is not padded: the next one follows at once.
static uint64_t parse_value(initialiser *init, unsigned level) {
  const ptx_declaration *d = init->declaration;
  ptx_lexer *lexer = init->lexer;
  if (level == d->dimension_count + (d->lanes > 1 ? 1U : 0U)) {
    parse_element(init, d->variable.initial_size);
    return 0;
  }
  uint64_t count = 0, limit = level < d->dimension_count ? d->dimensions[level] : d->lanes;
  ptx_expect(lexer, "{");
  for (bool more = !ptx_at(lexer, "}"); more; more = ptx_accept(lexer, ",")) {
    if (limit && count == limit)
      PTX_FAIL(lexer, "too many values for '%.*s'", PTX_SPELLING(d->name));
    parse_value(init, level + 1);
    count++;
  }
  ptx_expect(lexer, "}");
  return count;
}

// The size of one item of the first dimension.
static uint64_t row_bytes(const ptx_declaration *d) {
  uint64_t bytes = (uint64_t)d->variable.element_bytes * d->lanes;
  for (unsigned i = 1; i < d->dimension_count; i++) bytes *= d->dimensions[i];
  return bytes;
}

void ptx_parse_initialiser(ptx_lexer *lexer, ptx_declaration *declaration, const map *names) {
  ir_variable *variable = &declaration->variable;
  if (declaration->is_opaque) {
    ptx_skip_braces(lexer);
    return;
  }
  if (variable->space != IR_SPACE_GLOBAL && variable->space != IR_SPACE_CONST)
    PTX_FAIL(lexer, "only .global and .const variables can have an initial value");
  initialiser init = {lexer, declaration, names, NULL, 0};
  uint64_t count = parse_value(&init, 0);
  if (variable->size) return;
  if (count > MAX_VARIABLE_BYTES / row_bytes(declaration))
    PTX_FAIL(lexer, "'%s' is larger than 1 TiB", variable->name);
  variable->size = count * row_bytes(declaration);
}
