#include "ptx/constant.h"

#include <locale.h>
#include <stdlib.h>

#include "base/bits.h"

static bool is_float(ptx_constant c) {
  return c.kind == PTX_SINGLE || c.kind == PTX_DOUBLE;
}

static ptx_constant from_double(double value) {
  ptx_constant c = {.kind = PTX_DOUBLE};
  memcpy(&c.bits, &value, sizeof value);
  return c;
}

static ptx_constant from_truth(bool value) {
  return (ptx_constant){PTX_SIGNED, value};
}

static double to_double(ptx_constant c) {
  union {
    uint64_t bits;
    float single;
    double wide;
  } value = {c.bits};
  switch (c.kind) {
  case PTX_SIGNED: return (double)(int64_t)c.bits;
  case PTX_UNSIGNED: return (double)c.bits;
  case PTX_SINGLE: return value.single;
  default: return value.wide;
  }
}

static uint64_t single_bits(ptx_constant c) {
  if (c.kind == PTX_SINGLE) return c.bits;
  float value = (float)to_double(c);
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

uint64_t ptx_constant_bits(ptx_constant constant, ir_type type) {
  unsigned bits = type == IR_NO_TYPE ? 64 : ir_types[type].bits;
  if (type == IR_PRED) return constant.bits != 0;
  if (type == IR_F64)
    return constant.kind == PTX_DOUBLE ? constant.bits : from_double(to_double(constant)).bits;
  if (type == IR_F32 || (bits == 32 && is_float(constant))) return single_bits(constant);
  return zero_extend(constant.bits, bits);
}

static void fail_malformed(ptx_lexer *lexer) {
  PTX_FAIL(lexer, "'%.*s' is not a number", PTX_SPELLING(lexer->token));
}

static uint64_t read_digits(ptx_lexer *lexer, const char *p, const char *end, unsigned base) {
  if (p == end) fail_malformed(lexer);
  uint64_t value = 0;
  for (; p < end; p++) {
    unsigned digit = *p <= '9' ? (unsigned)(*p - '0') : (unsigned)((*p | 0x20) - 'a' + 10);
    if (digit >= base) fail_malformed(lexer);
    if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
      PTX_FAIL(lexer, "'%.*s' does not fit in 64 bits", PTX_SPELLING(lexer->token));
  }
  return value;
}

// The host program may have chosen a locale with a decimal comma.
static ptx_constant read_decimal_float(ptx_lexer *lexer, const char *text, const char *end) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  char *stop = NULL;
  double value = strtod_l(text, &stop, plain);
  freelocale(plain);
  if (stop != end) fail_malformed(lexer);
  return from_double(value);
}

// literal = 0fXXXXXXXX | 0dXXXXXXXXXXXXXXXX | decimal float | (0x hex | 0b binary | 0 octal |
//           decimal) U?
static ptx_constant read_literal(ptx_lexer *lexer) {
  const char *text = lexer->token.text, *end = text + lexer->token.length;
  int prefix = text[0] == '0' && text + 1 < end ? text[1] | 0x20 : 0;
  if (prefix == 'f' || prefix == 'd') {
    if (end - text != (prefix == 'f' ? 10 : 18)) fail_malformed(lexer);
    return (ptx_constant){prefix == 'f' ? PTX_SINGLE : PTX_DOUBLE,
                          read_digits(lexer, text + 2, end, 16)};
  }
  unsigned base = text[0] == '0' ? 8 : 10;
  if (prefix == 'x' || prefix == 'b') {
    base = prefix == 'x' ? 16 : 2;
    text += 2;
  } else {
    for (const char *p = text; p < end; p++)
      if (*p == '.' || (*p | 0x20) == 'e') return read_decimal_float(lexer, text, end);
  }
  bool is_unsigned = end[-1] == 'U';
  uint64_t value = read_digits(lexer, text, end - is_unsigned, base);
  return (ptx_constant){is_unsigned || value > INT64_MAX ? PTX_UNSIGNED : PTX_SIGNED, value};
}

static uint64_t integer_of(ptx_lexer *lexer, ptx_constant c) {
  if (is_float(c)) PTX_FAIL(lexer, "expected an integer, found a floating-point number");
  return c.bits;
}

static ptx_constant parse_unary(ptx_lexer *lexer);

// After "(": (".s64" | ".u64") ")" unary | constant ")"
static ptx_constant parse_bracketed(ptx_lexer *lexer) {
  if (ptx_at(lexer, ".s64") || ptx_at(lexer, ".u64")) {
    ptx_constant_kind kind = ptx_token_is(ptx_take(lexer), ".s64") ? PTX_SIGNED : PTX_UNSIGNED;
    ptx_expect(lexer, ")");
    return (ptx_constant){kind, integer_of(lexer, parse_unary(lexer))};
  }
  ptx_constant c = ptx_parse_constant(lexer);
  ptx_expect(lexer, ")");
  return c;
}

static ptx_constant negate(ptx_constant c) {
  if (c.kind == PTX_SINGLE) return (ptx_constant){c.kind, c.bits ^ 1ULL << 31};
  if (c.kind == PTX_DOUBLE) return (ptx_constant){c.kind, c.bits ^ 1ULL << 63};
  return (ptx_constant){c.kind, -c.bits};
}

static ptx_constant parse_prefixed(ptx_lexer *lexer) {
  if (ptx_accept(lexer, "-")) return negate(parse_unary(lexer));
  if (ptx_accept(lexer, "+")) return parse_unary(lexer);
  if (ptx_accept(lexer, "(")) return parse_bracketed(lexer);
  if (ptx_accept(lexer, "!")) return from_truth(!integer_of(lexer, parse_unary(lexer)));
  if (ptx_accept(lexer, "~"))
    return (ptx_constant){PTX_UNSIGNED, ~integer_of(lexer, parse_unary(lexer))};
  if (ptx_accept(lexer, "WARP_SZ")) return (ptx_constant){PTX_SIGNED, 32};
  ptx_fail_expecting(lexer, "a value");
}

// unary = literal | WARP_SZ | ("+" | "-" | "!" | "~") unary | "(" bracketed
static ptx_constant parse_unary(ptx_lexer *lexer) {
  if (lexer->token.kind == PTX_NUMBER) {
    ptx_constant c = read_literal(lexer);
    ptx_take(lexer);
    return c;
  }
  ptx_enter(lexer);
  ptx_constant c = parse_prefixed(lexer);
  ptx_leave(lexer);
  return c;
}

typedef enum operation {
  OR_ELSE,
  AND_THEN,
  OR,
  XOR,
  AND,
  EQUAL,
  UNEQUAL,
  LESS,
  GREATER,
  AT_MOST,
  AT_LEAST,
  SHIFT_LEFT,
  SHIFT_RIGHT,
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  REMAINDER,
  NO_OPERATION,
} operation;

static const struct {
  const char *text;
  unsigned precedence;
} operators[] = {
    [OR_ELSE] = {"||", 1},     [AND_THEN] = {"&&", 2}, [OR] = {"|", 3},
    [XOR] = {"^", 4},          [AND] = {"&", 5},       [EQUAL] = {"==", 6},
    [UNEQUAL] = {"!=", 6},     [LESS] = {"<", 7},      [GREATER] = {">", 7},
    [AT_MOST] = {"<=", 7},     [AT_LEAST] = {">=", 7}, [SHIFT_LEFT] = {"<<", 8},
    [SHIFT_RIGHT] = {">>", 8}, [ADD] = {"+", 9},       [SUBTRACT] = {"-", 9},
    [MULTIPLY] = {"*", 10},    [DIVIDE] = {"/", 10},   [REMAINDER] = {"%", 10},
    [NO_OPERATION] = {"", 0},
};

static operation operation_at(const ptx_lexer *lexer) {
  char first = lexer->token.text[0];
  if (lexer->token.kind != PTX_PUNCTUATION || first == ',' || first == ';' || first == ']')
    return NO_OPERATION;
  operation op = OR_ELSE;
  while (op < NO_OPERATION && !ptx_at(lexer, operators[op].text)) op++;
  return op;
}

static ptx_constant apply_to_floats(ptx_lexer *lexer, operation op, double a, double b) {
  switch (op) {
  case ADD: return from_double(a + b);
  case SUBTRACT: return from_double(a - b);
  case MULTIPLY: return from_double(a * b);
  case DIVIDE: return from_double(a / b);
  case EQUAL: return from_truth(a == b);
  case UNEQUAL: return from_truth(a != b);
  case LESS: return from_truth(a < b);
  case GREATER: return from_truth(a > b);
  case AT_MOST: return from_truth(a <= b);
  case AT_LEAST: return from_truth(a >= b);
  default: PTX_FAIL(lexer, "'%s' needs integers", operators[op].text);
  }
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed) {
  if (!is_signed) return a / b;
  return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shift_right(ptx_constant a, uint64_t count) {
  if (a.kind == PTX_SIGNED) return (uint64_t)((int64_t)a.bits >> MIN_OF(count, 63));
  return count < 64 ? a.bits >> count : 0;
}

static ptx_constant apply(ptx_lexer *lexer, operation op, ptx_constant left, ptx_constant right) {
  if (is_float(left) || is_float(right))
    return apply_to_floats(lexer, op, to_double(left), to_double(right));
  bool is_signed = left.kind == PTX_SIGNED && right.kind == PTX_SIGNED;
  ptx_constant_kind kind = is_signed ? PTX_SIGNED : PTX_UNSIGNED;
  uint64_t a = left.bits, b = right.bits;
  bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
  if ((op == DIVIDE || op == REMAINDER) && b == 0) PTX_FAIL(lexer, "division by zero");
  switch (op) {
  case OR_ELSE: return from_truth(a || b);
  case AND_THEN: return from_truth(a && b);
  case OR: return (ptx_constant){kind, a | b};
  case XOR: return (ptx_constant){kind, a ^ b};
  case AND: return (ptx_constant){kind, a & b};
  case EQUAL: return from_truth(a == b);
  case UNEQUAL: return from_truth(a != b);
  case LESS: return from_truth(less);
  case GREATER: return from_truth(!less && a != b);
  case AT_MOST: return from_truth(less || a == b);
  case AT_LEAST: return from_truth(!less);
  case SHIFT_LEFT: return (ptx_constant){left.kind, b < 64 ? a << b : 0};
  case SHIFT_RIGHT: return (ptx_constant){left.kind, shift_right(left, b)};
  case ADD: return (ptx_constant){kind, a + b};
  case SUBTRACT: return (ptx_constant){kind, a - b};
  case MULTIPLY: return (ptx_constant){kind, a * b};
  case DIVIDE: return (ptx_constant){kind, divide(a, b, is_signed)};
  default: return (ptx_constant){PTX_SIGNED, a % b}; // PTX takes the operands of % as unsigned
  }
}

// binary = unary (operator unary)*, with C's precedence
static ptx_constant parse_binary(ptx_lexer *lexer, unsigned weakest) {
  ptx_constant left = parse_unary(lexer);
  for (;;) {
    operation op = operation_at(lexer);
    if (operators[op].precedence < weakest) return left;
    ptx_take(lexer);
    left = apply(lexer, op, left, parse_binary(lexer, operators[op].precedence + 1));
  }
}

// constant = binary ("?" constant ":" constant)?
ptx_constant ptx_parse_constant(ptx_lexer *lexer) {
  ptx_constant condition = parse_binary(lexer, 1);
  if (!ptx_accept(lexer, "?")) return condition;
  ptx_enter(lexer);
  ptx_constant if_true = ptx_parse_constant(lexer);
  ptx_expect(lexer, ":");
  ptx_constant if_false = ptx_parse_constant(lexer);
  ptx_leave(lexer);
  return integer_of(lexer, condition) ? if_true : if_false;
}

int64_t ptx_parse_integer(ptx_lexer *lexer) {
  return (int64_t)integer_of(lexer, ptx_parse_constant(lexer));
}

uint64_t ptx_parse_count(ptx_lexer *lexer, uint64_t limit, const char *what) {
  if (lexer->token.kind != PTX_NUMBER && !ptx_at(lexer, "WARP_SZ")) ptx_fail_expecting(lexer, what);
  uint32_t line = lexer->token.line;
  uint64_t value = integer_of(lexer, parse_unary(lexer));
  if (value > limit) ptx_fail_at(lexer, line, "%s can be at most %lu, not %lu", what, limit, value);
  return value;
}

int64_t ptx_parse_offset(ptx_lexer *lexer) {
  return ptx_at(lexer, "+") || ptx_at(lexer, "-") ? ptx_parse_integer(lexer) : 0;
}
