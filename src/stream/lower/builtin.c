// The functions that every program has: those of the channels, printing and mathematics.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "stream/lower/lower.h"

static const lowered nothing = {.type = &type_void};

static void emit_call(lowering *l, const plan_expr *call) {
  lower_emit(l, plan_new_stmt(l->a, (plan_stmt){.kind = PLAN_DO, .value = call}));
}

static const plan_expr *plus(lowering *l, const plan_expr *e, int32_t constant) {
  return lower_op(l, constant < 0 ? PLAN_SUB : PLAN_ADD, e,
                  plan_number(l->a, constant < 0 ? -constant : constant));
}

static const lower_tape *tape_for(lowering *l, const syntax *s, const lower_tape *tape) {
  if (!tape) stream_fail(l->c, s->line, "%s() belongs in work or prework", s->text);
  if (tape->type == &type_void)
    stream_fail(l->c, s->line, "type mismatch: %s() in a filter whose %s is void", s->text,
                tape == l->in ? "input" : "output");
  return tape;
}

typedef struct item {
  const lower_tape *tape;
  const plan_expr *index;
} item;

static const plan_expr *word_of(lowering *l, const item *at, const plan_expr *word) {
  const plan_expr *first =
      lower_op(l, PLAN_MUL, plan_number(l->a, at->tape->type->words), at->index);
  return plan_element(l->a, at->tape->words,
                      (const plan_expr *[]){lower_op(l, PLAN_ADD, first, word)});
}

// A channel with any ints holds floats as their bits.
static const plan_expr *recast(lowering *l, const plan_expr *e, const plan_type *type) {
  return e->type == type
             ? e
             : STREAM_CALL(l->c, type == &plan_int ? &stream_bits_of : &stream_real_of, e);
}

static void read_word(lowering *l, const plan_expr *ref, uint32_t leaf, const plan_expr *word,
                      const void *at) {
  (void)leaf;
  lower_emit(l, plan_assign(l->a, ref, recast(l, word_of(l, at, word), ref->type)));
}

static void write_word(lowering *l, const plan_expr *ref, uint32_t leaf, const plan_expr *word,
                       const void *at) {
  (void)leaf;
  const plan_expr *target = word_of(l, at, word);
  lower_emit(l, plan_assign(l->a, target, recast(l, ref, target->type)));
}

static lowered read_item(lowering *l, uint32_t line, item at) {
  const stream_type *type = at.tape->type;
  if (lower_is_scalar(type)) return lower_scalar(l, type, word_of(l, &at, plan_number(l->a, 0)));
  lowered value = lower_new_place(l, line, "item", type);
  lower_each(l, value, read_word, &at);
  return value;
}

static const plan_expr *checked_cursor(lowering *l, const lower_tape *tape, uint32_t line,
                                       stream_fault fault) {
  const plan_expr *cursor = plan_ref(l->a, tape->cursor);
  emit_call(l, lower_check(l, &stream_index, cursor, plan_number(l->a, tape->rate), line, fault));
  return cursor;
}

static lowered pop(lowering *l, const syntax *s) {
  const plan_expr *cursor = checked_cursor(l, tape_for(l, s, l->in), s->line, STREAM_POPS);
  lower_emit(l, plan_assign(l->a, cursor, plus(l, cursor, 1)));
  return read_item(l, s->line, (item){l->in, plus(l, cursor, -1)});
}

static lowered peek(lowering *l, const syntax *s) {
  const lower_tape *in = tape_for(l, s, l->in);
  const plan_expr *index =
      lower_op(l, PLAN_ADD, plan_ref(l->a, in->cursor), lower_as(l, s->list.items[0], &type_int));
  index = lower_check(l, &stream_index, index, plan_number(l->a, in->reach), s->line, STREAM_PEEKS);
  return read_item(l, s->line, (item){in, index});
}

static lowered push(lowering *l, const syntax *s) {
  const lower_tape *out = tape_for(l, s, l->out);
  lowered value = lower_convert(l, s->line, lower_expression(l, s->list.items[0]), out->type);
  const plan_expr *cursor = checked_cursor(l, out, s->line, STREAM_PUSHES);
  lower_each(l, value, write_word, &(item){out, cursor});
  lower_emit(l, plan_assign(l->a, cursor, plus(l, cursor, 1)));
  return nothing;
}

static void show(lowering *l, stream_shown how, const plan_expr *e) {
  emit_call(l, STREAM_CALL(l->c, &stream_print, plan_number(l->a, how), recast(l, e, &plan_int)));
}

static void show_string(lowering *l, const char *text) {
  uint32_t i = 0;
  while (i < l->c->strings.count && strcmp(l->c->strings.items[i], text) != 0) i++;
  if (i == l->c->strings.count) VEC_PUSH(l->a, &l->c->strings, text);
  show(l, STREAM_SHOW_STRING, plan_number(l->a, i));
}

static bool is_string(const syntax *s) {
  return s->kind == SYNTAX_STRING ||
         (syntax_is(s, SYNTAX_BINARY, "+") && (is_string(s->b) || is_string(s->a)));
}

static void print_parts(lowering *l, const syntax *s) {
  if (s->kind == SYNTAX_STRING) {
    show_string(l, s->text);
  } else if (is_string(s)) {
    print_parts(l, s->a);
    print_parts(l, s->b);
  } else {
    lowered value = lower_expression(l, s);
    type_kind kind = value.type->kind;
    if (kind > TYPE_COMPLEX)
      stream_fail(l->c, s->line, "type mismatch: %s cannot be printed", value.type->name);
    show(l,
         kind == TYPE_BOOLEAN ? STREAM_SHOW_BOOLEAN
         : kind >= TYPE_FLOAT ? STREAM_SHOW_FLOAT
                              : STREAM_SHOW_INT,
         value.leaves[0]);
    if (kind == TYPE_COMPLEX) show(l, STREAM_SHOW_IMAGINARY, value.leaves[1]);
  }
}

const char *lower_string_now(lowering *l, const syntax *s) {
  if (!is_string(s)) return NULL;
  lower_flush(l);
  plan_text *printed = &l->c->printed;
  uint32_t start = printed->count;
  print_parts(l, s);
  lower_flush(l);
  const char *text = printed->count > start
                         ? arena_string(l->a, printed->items + start, printed->count - start)
                         : "";
  printed->count = start;
  return text;
}

static lowered print(lowering *l, const syntax *s) {
  if (s->list.count) print_parts(l, s->list.items[0]);
  if (strcmp(s->text, "println") == 0) show_string(l, "\n");
  return nothing;
}

// A linear congruential generator, whose sequence differs from filter to filter.
static lowered random_number(lowering *l, const syntax *s) {
  if (!l->seed) {
    l->seed = stream_new_var(l->c, s->line, "seed", &plan_int, NULL);
    stream_cells(l->c, l->seed)->integer = (int32_t)(uint32_t)(l->c->lowered * 2654435761U);
  }
  const plan_expr *seed = plan_ref(l->a, l->seed);
  lower_emit(
      l, plan_assign(l->a, seed,
                     plus(l, lower_op(l, PLAN_MUL, seed, plan_number(l->a, 1664525)), 1013904223)));
  const plan_expr *high = lower_op(l, PLAN_AND, lower_op(l, PLAN_SHR, seed, plan_number(l->a, 8)),
                                   plan_number(l->a, 0xffffff));
  return lower_keep(
      l, s->line,
      lower_scalar(l, &type_float,
                   lower_op(l, PLAN_MUL, high, plan_real(l->a, &plan_float, 0x1p-24))));
}

static lowered firings(lowering *l, const syntax *s) {
  if (!l->in) stream_fail(l->c, s->line, "iter() belongs in work or prework");
  if (!l->count) l->count = stream_new_var(l->c, s->line, "firings", &plan_int, NULL);
  return lower_scalar(l, &type_int, plan_ref(l->a, l->count));
}

#define MATH(name, ...) STREAM_CALL(l->c, stream_math(name), __VA_ARGS__)

static lowered polar(lowering *l, const plan_expr *size, const plan_expr *angle) {
  return lower_complex(l, lower_op(l, PLAN_MUL, size, MATH("cos", angle)),
                       lower_op(l, PLAN_MUL, size, MATH("sin", angle)));
}

static lowered complex_math(lowering *l, const syntax *s, lowered z) {
  z = lower_keep(l, s->line, lower_convert(l, s->line, z, &type_complex));
  const plan_expr *x = z.leaves[0], *y = z.leaves[1], *size = MATH("hypot", x, y),
                  *angle = MATH("atan2", y, x);
  const char *name = s->text;
  if (strcmp(name, "abs") == 0) return lower_scalar(l, &type_float, size);
  if (strcmp(name, "arg") == 0) return lower_scalar(l, &type_float, angle);
  if (strcmp(name, "exp") == 0) return polar(l, MATH("exp", x), y);
  if (strcmp(name, "log") == 0) return lower_complex(l, MATH("log", size), angle);
  if (strcmp(name, "sqrt") == 0)
    return polar(l, MATH("sqrt", size),
                 lower_op(l, PLAN_MUL, angle, plan_real(l->a, &plan_float, 0.5)));
  bool is_sine = strcmp(name, "sin") == 0;
  if (!is_sine && strcmp(name, "cos") != 0)
    stream_fail(l->c, s->line, "%s() of a complex number is not supported", name);
  const plan_expr *other = is_sine ? MATH("cos", x) : plan_unary(l->a, PLAN_NEGATE, MATH("sin", x));
  return lower_complex(l, lower_op(l, PLAN_MUL, MATH(name, x), MATH("cosh", y)),
                       lower_op(l, PLAN_MUL, other, MATH("sinh", y)));
}

static lowered unary_math(lowering *l, const syntax *s) {
  lowered x = lower_expression(l, s->list.items[0]);
  if (x.type == &type_complex || strcmp(s->text, "arg") == 0) return complex_math(l, s, x);
  bool is_size = strcmp(s->text, "abs") == 0;
  if (is_size && x.type->kind <= TYPE_INT) {
    x = lower_keep(l, s->line, x);
    return lower_scalar(
        l, &type_int,
        lower_op(l, PLAN_MAX, x.leaves[0], lower_unary(l, s->line, "-", x).leaves[0]));
  }
  const plan_expr *e = lower_convert(l, s->line, x, &type_float).leaves[0];
  if (strcmp(s->text, "round") == 0)
    e = MATH("floor", lower_op(l, PLAN_ADD, e, plan_real(l->a, &plan_float, 0.5)));
  else
    e = MATH(is_size ? "fabs" : s->text, e);
  return lower_scalar(l, &type_float, e);
}

static lowered binary_math(lowering *l, const syntax *s) {
  const syntax *const *args = s->list.items;
  const stream_function *function = stream_math(s->text);
  // The macros for min and max repeat their operands.
  lowered x = lower_expression(l, args[0]);
  x = function ? lower_before(l, x, args[0], args[1]) : lower_keep(l, s->line, x);
  lowered y = lower_expression(l, args[1]);
  bool is_int = !function && x.type->kind <= TYPE_INT && y.type->kind <= TYPE_INT;
  const stream_type *type = is_int ? &type_int : &type_float;
  const plan_expr *left = lower_convert(l, s->line, x, type).leaves[0];
  y = lower_convert(l, s->line, y, type);
  if (function) return lower_scalar(l, type, STREAM_CALL(l->c, function, left, y.leaves[0]));
  return lower_scalar(l, type,
                      lower_op(l, s->text[1] == 'i' ? PLAN_MIN : PLAN_MAX, left,
                               lower_keep(l, s->line, y).leaves[0]));
}

typedef struct builtin {
  const char *name;
  uint32_t arguments;
  lowered (*lower)(lowering *l, const syntax *s);
} builtin;

static builtin builtin_named(const char *name) {
  static const builtin builtins[] = {
      {"pop", 0, pop},          {"peek", 1, peek},       {"push", 1, push},
      {"print", 1, print},      {"println", 1, print},   {"rand", 0, random_number},
      {"iter", 0, firings},     {"abs", 1, unary_math},  {"arg", 1, unary_math},
      {"round", 1, unary_math}, {"min", 2, binary_math}, {"max", 2, binary_math}};
  for (size_t i = 0; i < COUNT_OF(builtins); i++)
    if (strcmp(builtins[i].name, name) == 0) return builtins[i];
  const stream_function *f = stream_math(name);
  return !f         ? (builtin){0}
         : f->unary ? (builtin){name, 1, unary_math}
                    : (builtin){name, 2, binary_math};
}

bool lower_is_pure_builtin(const char *name) {
  builtin found = builtin_named(name);
  return found.lower == unary_math || found.lower == binary_math;
}

lowered lower_builtin(lowering *l, const syntax *s) {
  builtin found = builtin_named(s->text);
  if (!found.lower) stream_fail(l->c, s->line, "there is no function %s", s->text);
  if (s->list.count != found.arguments && (s->list.count || strcmp(s->text, "println") != 0))
    stream_fail(l->c, s->line, "%s() takes %u, not %u, arguments", s->text, found.arguments,
                s->list.count);
  return found.lower(l, s);
}
