// From StreamIt's syntax to plan trees, checking types on the way. Trees know only ints, floats and
// arrays of them, so a complex number or a struct is a list of leaves, and an array of those is an
// array for each leaf. Expressions with effects put statements before their value.
#pragma once

#include "stream/evaluate.h"
#include "stream/syntax.h"

typedef struct stream_type stream_type;

typedef struct stream_member {
  const char *name;
  const stream_type *type;
} stream_member;

// Up to TYPE_COMPLEX, each converts to the next without a cast.
typedef enum type_kind {
  TYPE_BOOLEAN,
  TYPE_BIT,
  TYPE_INT,
  TYPE_FLOAT,
  TYPE_COMPLEX,
  TYPE_STRUCT,
  TYPE_ARRAY,
  TYPE_VOID
} type_kind;

struct stream_type {
  type_kind kind;
  const char *name;
  uint32_t leaves, words;
  bool has_ints; // among its leaves
  uint32_t length;
  const stream_type *element;
  VEC(stream_member) members;
};

extern const stream_type type_boolean, type_bit, type_int, type_float, type_complex, type_void;

// The leaves of an array are references that lack their last subscripts.
typedef struct lowered {
  const stream_type *type;
  const plan_expr **leaves;
  bool is_place;  // can be assigned to
  bool is_frozen; // its cells have their final values
} lowered;

typedef struct lower_symbol {
  struct lower_symbol *outer;
  const char *name;
  lowered value;
  uint32_t level; // a symbol below the present level is frozen
} lower_symbol;

// One end of a filter, while its work or prework is lowered.
typedef struct lower_tape {
  const stream_type *type;
  plan_var *words, *cursor; // the second counts items
  int32_t rate, reach;      // the second is the peek rate
} lower_tape;

typedef struct lower_call lower_call;

typedef struct lowering {
  stream_compiler *c;
  arena *a;
  const syntax *program, *filter; // where functions are found; the second may be NULL
  map *structs;
  lower_symbol *scope, *members, *statics; // the last two are what functions see
  uint32_t level;
  const syntax *region; // what may assign to a variable that is declared now
  plan_block block;     // where statements go
  bool is_immediate;    // what is in `block` may be run at once
  bool is_in_loop;
  uint32_t depth;
  lower_call *call;
  lower_tape *in, *out;   // NULL outside work and prework
  plan_var *seed, *count; // the state of rand() and iter(), once they are used
} lowering;

// type.c
const stream_type *lower_type(lowering *l, const syntax *s);
// `model` gives the lengths, which the syntax may leave out.
const stream_type *lower_type_like(lowering *l, const syntax *s, const stream_type *model);
bool lower_same_type(const stream_type *one, const stream_type *other);
// What a channel of that type holds.
const plan_type *lower_word_type(const stream_type *type);
bool lower_is_scalar(const stream_type *type);

// place.c
void lower_emit(lowering *l, plan_stmt *stmt);
// Runs what has been emitted, and forgets it.
stream_flow lower_flush(lowering *l);
// Starts a block of its own, and returns the one to go back to; then ends it, and returns it.
plan_block lower_begin(lowering *l);
plan_block lower_end(lowering *l, plan_block outer);
lowered lower_scalar(lowering *l, const stream_type *type, const plan_expr *e);
lowered lower_new_place(lowering *l, uint32_t line, const char *name, const stream_type *type);
void lower_bind(lowering *l, const char *name, lowered value);
lowered lower_name(lowering *l, const syntax *s);
lowered lower_element(lowering *l, uint32_t line, lowered array, const plan_expr *index);
lowered lower_member(lowering *l, uint32_t line, lowered whole, const char *name);
// A call of `function` that reports that fault at that line.
const plan_expr *lower_check(lowering *l, const stream_function *function, const plan_expr *value,
                             const plan_expr *limit, uint32_t line, stream_fault fault);
// Calls `action` for each int and float in a place, inside loops over its arrays. `word` is where
// that one stands when the value is on a channel.
typedef void lower_action(lowering *l, const plan_expr *ref, uint32_t leaf, const plan_expr *word,
                          const void *context);
void lower_each(lowering *l, lowered place, lower_action *action, const void *context);
void lower_clear(lowering *l, lowered place);
void lower_store(lowering *l, uint32_t line, lowered place, lowered value);
// A copy that later effects cannot change.
lowered lower_keep(lowering *l, uint32_t line, lowered value);
// Literals, for a value that holds no array, in code that runs at once.
lowered lower_now(lowering *l, lowered value);

// operator.c
const plan_expr *lower_op(lowering *l, plan_op op, const plan_expr *left, const plan_expr *right);
lowered lower_convert(lowering *l, uint32_t line, lowered value, const stream_type *type);
lowered lower_cast(lowering *l, uint32_t line, lowered value, const stream_type *type);
lowered lower_complex(lowering *l, const plan_expr *real, const plan_expr *imaginary);
lowered lower_unary(lowering *l, uint32_t line, const char *sign, lowered x);
lowered lower_binary(lowering *l, uint32_t line, const char *sign, lowered x, lowered y);

// expression.c
lowered lower_expression(lowering *l, const syntax *s);
// Of a statement, whose value is not wanted.
void lower_effect(lowering *l, const syntax *s);
const plan_expr *lower_as(lowering *l, const syntax *s, const stream_type *type);
const plan_expr *lower_test(lowering *l, const syntax *s);
// An int that must be known now, and not negative. `what` is for the message.
int32_t lower_count(lowering *l, const syntax *s, const char *what);
// Keeps the value of `earlier` if lowering `later` could change it.
lowered lower_before(lowering *l, lowered value, const syntax *earlier, const syntax *later);

// builtin.c
bool lower_is_pure_builtin(const char *name);
lowered lower_builtin(lowering *l, const syntax *s);
// What `print` would write, in code that runs at once; NULL unless that is a string.
const char *lower_string_now(lowering *l, const syntax *s);

// call.c
lowered lower_call_of(lowering *l, const syntax *s);
// The body of init, prework or work.
void lower_body(lowering *l, const syntax *function);
void lower_return(lowering *l, const syntax *s);
// After a loop: leaves the next one too, if the function has returned inside.
void lower_pass_return(lowering *l, const syntax *loop);
// Brings a parameter into scope. `user` is the code that may assign to it.
void lower_parameter(lowering *l, const syntax *parameter, uint32_t line, lowered value,
                     const syntax *user);

// statement.c
// Goes one level into the syntax, within the limits. The caller lowers the compiler's `depth`
// again.
void lower_enter(lowering *l, const syntax *s);
void lower_statement(lowering *l, const syntax *s);
// perform.c
// Lowers and runs a statement at once. `builder`, if there is one, takes those that build a graph.
typedef struct lower_builder {
  void (*take)(struct lower_builder *builder, lowering *l, const syntax *s);
} lower_builder;
stream_flow lower_perform(lowering *l, const syntax *s, lower_builder *builder);
// Declares the fields of a filter or a static block, and runs its init.
void lower_initialise(lowering *l, const syntax *members);
_Noreturn void lower_refuse(lowering *l, const syntax *s);
