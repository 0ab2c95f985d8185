#include "query/run/keys.h"

#include "base/bits.h"

enum { SLOT_BITS = 31, PIECE_BITS = 32, LEAST_SLOTS = 256 };
#define MOST_SPAN (1ULL << 63)

typedef unsigned __int128 span;

static span span_of(query_format f) {
  return (span)f.high - (span)f.low + 1 + f.is_nullable;
}

void query_lay_out(arena *a, query_keys *keys, query_terms terms, bool is_for_sorting) {
  uint64_t room = MOST_SPAN, later_room = is_for_sorting ? MOST_SPAN : MOST_SPAN >> SLOT_BITS;
  *keys = (query_keys){.words = 1, .span = 1};
  for (uint32_t i = 0; i < terms.count; i++) {
    span whole = span_of(terms.items[i].format);
    uint32_t pieces = 1;
    while (whole > MAX_OF(room, later_room) && pieces < 4 && (whole - 1) >> PIECE_BITS * pieces)
      pieces++;
    VEC_PUSH(a, &keys->formats, terms.items[i].format);
    for (uint32_t piece = pieces; piece-- && whole > 1;) {
      uint64_t radix = piece + 1 < pieces ? 1ULL << PIECE_BITS
                                          : (uint64_t)((whole - 1) >> PIECE_BITS * piece) + 1;
      if (radix > room) room = later_room, keys->words++;
      room /= radix, keys->span *= radix;
      VEC_PUSH(a, &keys->digits,
               (query_digit){i, PIECE_BITS * piece, keys->words - 1, radix, pieces > 1});
    }
  }
  keys->tables = ARENA_ARRAY(a, plan_area *, keys->words);
}

void query_choose_dense(query *q, query_keys *keys, double most, uint64_t bytes) {
  keys->is_dense = keys->words == 1 && (double)keys->span <= most &&
                   keys->span < 1U << (SLOT_BITS - 1) &&
                   (keys->span == 1 || keys->span * bytes <= q->machine->executor.limit / 8);
}

void plan_discard_keys(query_keys *keys) {
  for (uint32_t i = 0; i < keys->words; i++) plan_discard(keys->tables[i]), keys->tables[i] = NULL;
}

void query_clear_keys(query *q, query_keys *keys, double count) {
  plan_discard_keys(keys);
  if (keys->slots >= 1L << (SLOT_BITS - 1))
    query_fail(q, NULL, "a step of the query has more than %ld different keys",
               3L << (SLOT_BITS - 3));
  keys->slots = keys->is_dense ? (int64_t)keys->span : LEAST_SLOTS;
  while (!keys->is_dense && (double)keys->slots < 2 * count && keys->slots < 1L << (SLOT_BITS - 1))
    keys->slots *= 2;
  keys->mask = keys->slots - 1;
  for (uint32_t i = 0; i < keys->words && !keys->is_dense; i++)
    keys->tables[i] = query_zeros(q, 8 * (uint64_t)keys->slots);
}

static const plan_type *word_type(const query_keys *keys) {
  return keys->words == 1 && keys->span <= INT32_MAX ? &plan_int : &plan_ulong;
}

static const plan_expr *digit_of(query_flow *f, const query_keys *keys, const query_digit *d,
                                 const plan_expr *value, bool flips) {
  arena *a = f->arena;
  query_format format = keys->formats.items[d->term];
  const plan_type *type = span_of(format) > UINT64_MAX  ? &plan_huge
                          : span_of(format) > INT32_MAX ? &plan_ulong
                                                        : query_type_for(format);
  const plan_expr *base =
      plan_cast(a, type, query_literal(f, flips ? format.high + format.is_nullable : format.low));
  value = plan_cast(a, type, value);
  if (flips || format.low)
    value = flips ? QUERY_OP(f, SUB, base, value) : QUERY_OP(f, SUB, value, base);
  if (d->shift) value = QUERY_BY(f, SHR, value, d->shift);
  value = plan_cast(a, word_type(keys), value);
  return d->is_piece ? QUERY_BY(f, AND, value, low_mask(PIECE_BITS)) : value;
}

static const plan_expr *radix_of(query_flow *f, const query_keys *keys, const query_digit *d) {
  return plan_integer(f->arena, word_type(keys), (int64_t)d->radix);
}

plan_exprs query_words(query_flow *f, const query_keys *keys, plan_exprs values,
                       const bool *flips) {
  plan_exprs words = {ARENA_ARRAY(f->arena, const plan_expr *, keys->words), keys->words,
                      keys->words};
  VEC_EACH (d, &keys->digits) {
    if (d->is_piece) values.items[d->term] = query_let(f, "part", values.items[d->term]);
    const plan_expr *digit = digit_of(f, keys, d, values.items[d->term], flips && flips[d->term]),
                    **word = &words.items[d->word];
    *word = *word ? QUERY_OP(f, ADD, QUERY_OP(f, MUL, *word, radix_of(f, keys, d)), digit) : digit;
  }
  if (!keys->digits.count) words.items[0] = query_literal(f, 0);
  return words;
}

static const plan_expr *unless(query_flow *f, const char *name, const plan_expr *test,
                               const plan_expr *value) {
  return query_let(f, name,
                   test ? plan_select(f->arena, test, value, query_literal(f, -1)) : value);
}

static const plan_expr *walk(query_flow *f, const query_keys *keys, plan_exprs values,
                             const plan_expr *test, bool enters) {
  plan_exprs words = query_words(f, keys, values, NULL);
  if (keys->is_dense)
    return enters ? unless(f, "entry", test, QUERY_BY(f, MUL, words.items[0], 2))
                  : unless(f, "slot", test, words.items[0]);
  const plan_expr *mask = query_parameter(f, "mask", &keys->mask), *found = NULL;
  for (uint32_t i = 0; i < keys->words; i++) {
    const plan_expr *table = query_buffer(f, "keys", &plan_ulong, &keys->tables[i], enters),
                    *key = words.items[i];
    if (found)
      key = QUERY_OP(f, ADD, QUERY_BY(f, SHL, key, SLOT_BITS),
                     enters ? QUERY_BY(f, SHR, found, 1) : found),
      test = QUERY_BY(f, GE, found, 0);
    found =
        enters ? unless(f, "entry", test,
                        QUERY_CALL(f, "margay_enter", &plan_int, table, mask, key, f->status))
               : unless(f, "slot", test, QUERY_CALL(f, "margay_find", &plan_int, table, mask, key));
  }
  return found;
}

const plan_expr *query_enter(query_flow *f, const query_keys *keys, query_terms terms,
                             const plan_expr *test) {
  plan_exprs values = {0};
  for (uint32_t i = 0; i < terms.count; i++)
    VEC_PUSH(f->arena, &values, query_stored(f, terms.items[i], keys->formats.items[i]));
  return walk(f, keys, values, test, true);
}

const plan_expr *query_find(query_flow *f, const query_keys *keys, query_terms terms) {
  arena *a = f->arena;
  plan_exprs values = {0};
  const plan_expr *may_be_there = NULL;
  for (uint32_t i = 0; i < terms.count; i++) {
    query_format format = keys->formats.items[i];
    query_term t =
        format.dictionary ? query_recode(f, terms.items[i], format.dictionary) : terms.items[i];
    t.e = query_let(f, "key", t.e);
    const plan_expr *fits =
        plan_both(a, t.format.low < format.low ? QUERY_BY(f, GE, t.e, format.low) : NULL,
                  t.format.high > format.high ? QUERY_BY(f, LE, t.e, format.high) : NULL);
    if (!format.is_nullable) fits = plan_both(a, query_is_set(f, t.null), fits), t.null = NULL;
    may_be_there = plan_both(a, may_be_there, fits ? query_either(f, t.null, fits) : NULL);
    VEC_PUSH(a, &values, query_stored(f, t, format));
  }
  return walk(f, keys, values, may_be_there, false);
}

void query_read_keys(query_flow *f, const query_keys *keys, query_terms terms) {
  arena *a = f->arena;
  const plan_expr *slot = f->row, **offsets = ARENA_ARRAY(a, const plan_expr *, terms.count + 1);
  uint32_t next = keys->digits.count;
  for (uint32_t word = keys->words; word--;) {
    const plan_expr *rest = slot;
    if (!keys->is_dense) {
      rest = query_let(
          f, "key",
          query_at(f, query_buffer(f, "keys", &plan_ulong, &keys->tables[word], false), slot));
      if (slot == f->row) query_require(f, rest);
      rest = QUERY_BY(f, SUB, rest, 1);
      if (word)
        slot = QUERY_BY(f, AND, rest, low_mask(SLOT_BITS)),
        rest = QUERY_BY(f, SHR, rest, SLOT_BITS);
    }
    for (rest = plan_cast(a, word_type(keys), rest);
         next && keys->digits.items[next - 1].word == word; next--) {
      const query_digit *d = &keys->digits.items[next - 1];
      bool is_first = next == 1 || d[-1].word != word;
      const plan_expr *digit = is_first ? rest : QUERY_OP(f, MOD, rest, radix_of(f, keys, d));
      digit = plan_cast(
          a, span_of(keys->formats.items[d->term]) > UINT64_MAX ? &plan_huge : digit->type, digit);
      offsets[d->term] =
          d->shift ? QUERY_OP(f, OR, QUERY_BY(f, SHL, digit, d->shift), offsets[d->term]) : digit;
      if (!is_first) rest = query_let(f, "rest", QUERY_OP(f, DIV, rest, radix_of(f, keys, d)));
    }
  }
  for (uint32_t i = 0; i < terms.count; i++) {
    query_format format = keys->formats.items[i];
    const plan_type *type = query_type_for(format);
    const plan_expr *e = query_literal(f, format.low);
    if (offsets[i])
      e = query_local(f, "key", type, QUERY_OP(f, ADD, offsets[i], plan_cast(a, type, e)));
    terms.items[i] = query_whole_term(f, terms.items[i].type, format, e,
                                      format.is_nullable ? QUERY_BY(f, GT, e, format.high) : NULL);
  }
}
