// A filter with its arguments: what init has left, and the code of its firings.
#pragma once

#include "stream/lower/lower.h"

// Work or prework. The function's parameters are `in` and `out`, where the rates are not 0, and
// then the state that it uses. Rates are in words.
typedef struct stream_code {
  plan_function function;
  uint32_t line;
  int64_t peek, pop, push;
  plan_var *in, *out;
  uint64_t size;     // in operations, if its loops are unrolled
  bool is_irregular; // some cannot be
  bool prints, may_fail;
} stream_code;

typedef struct stream_filter {
  const stream_type *input, *output;
  const stream_code *work, *prework; // filters with equal code share it; the second may be NULL
  plan_vars state;                   // whose cells hold its first values
} stream_filter;

// `l` has the filter's parameters in scope, and is used up.
const stream_filter *stream_make_filter(lowering *l, const syntax *s, const char *name,
                                        const stream_type *input, const stream_type *output);

// The code as it is to be printed, after the trial: with literals and tables for what never
// changes, without the checks that cannot fail, and with arithmetic that wraps where it must.
typedef struct stream_settling {
  stream_compiler *c;
  const stream_run *trial;
  bool prints, may_fail;
} stream_settling;
plan_block stream_settle(stream_settling *s, plan_block block);
// Without the statements at its top level that change only locals that nothing reads.
plan_block stream_without_dead_code(arena *a, plan_block block);
// A copy in which the loops of known turns have that pragma.
plan_block stream_with_pragma(arena *a, plan_block block, const char *pragma);
