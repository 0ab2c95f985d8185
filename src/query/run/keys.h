// Keys of several terms, as few words as their ranges allow, and tables of them.
//
// Each term is a digit of a word, or is cut into digits of 32 bits. A key of one short word can be
// its own slot. Any other is hashed, a word at a time: a table's key has the slot in the one
// before.
#pragma once

#include "query/run/flow.h"

typedef struct query_digit {
  uint32_t term, shift, word;
  uint64_t radix;
  bool is_piece;
} query_digit;

typedef struct query_keys {
  VEC(query_format) formats;
  VEC(query_digit) digits; // the most significant first
  uint32_t words;
  uint64_t span; // how many keys there are, if they have one word
  bool is_dense;
  int64_t slots, mask;
  plan_area **tables; // for each word, unless it is dense
} query_keys;

// Words that are for sorting have no room for a slot.
void query_lay_out(arena *a, query_keys *keys, query_terms terms, bool is_for_sorting);
// Makes the keys dense if they are at most that many, and that many bytes for each have room.
void query_choose_dense(query *q, query_keys *keys, double most, uint64_t bytes);
// New, empty tables for about that many keys.
void query_clear_keys(query *q, query_keys *keys, double count);
void plan_discard_keys(query_keys *keys);

// `values` are the terms as they are stored. With `flips`, a term's digits may count down.
plan_exprs query_words(query_flow *f, const query_keys *keys, plan_exprs values, const bool *flips);
// Twice the slot, plus one if a hashed key is new; or -1 where the table is full or `test`, which
// may be NULL, fails. The terms must be in the keys' formats.
const plan_expr *query_enter(query_flow *f, const query_keys *keys, query_terms terms,
                             const plan_expr *test);
// The slot, or -1. The terms may be anything.
const plan_expr *query_find(query_flow *f, const query_keys *keys, query_terms terms);
// For a flow over the slots: drops those of a hashed table that are empty, and sets the terms,
// whose types the caller has set, to the keys of the rest.
void query_read_keys(query_flow *f, const query_keys *keys, query_terms terms);
