#include "writer.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

// SplitMix64.
uint64_t next_random(uint64_t *state) {
  uint64_t x = *state += 0x9e3779b97f4a7c15ULL;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

uint32_t special_word(uint64_t *state) {
  static const uint32_t edges[] = {0,          1,          0xffffffff, 0x80000000, 0x7fffffff,
                                   0x7f800000, 0xff800000, 0x7fc00000, 0x007fffff, 0x00800000,
                                   0x3f800000, 0xbf000000, 0x4f000000, 0x0000ffff, 0x00008000};
  uint64_t x = next_random(state);
  uint32_t bits = (uint32_t)(x >> 32);
  switch (x % 8) {
  case 0: return edges[bits % COUNT_OF(edges)];
  case 1: return bits % 70;
  case 2: return bits % 2000 - 1000;
  case 3:
  case 4:
  case 5: return (bits & 0x83ffffff) + 0x3e000000; // a float of moderate size
  default: return bits;
  }
}

void random_fill(uint32_t *words, size_t count, uint64_t seed) {
  for (size_t i = 0; i < count; i++) words[i] = special_word(&seed);
}

void emit_raw(writer *w, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!w->muted) vfprintf(w->out, format, arguments);
  va_end(arguments);
}

static void emit_immediate(writer *w, char kind) {
  uint32_t low = special_word(&w->random), high = special_word(&w->random);
  switch (kind) {
  case 'h': emit_raw(w, "%u", low & 0xffff); break;
  case 'f': emit_raw(w, "0f%08X", low); break;
  case 'x': emit_raw(w, "0d%08X%08X", high, low); break;
  case 'd': emit_raw(w, "0x%08X%08X", one_in(w, 2) ? high : 0, low); break;
  default: emit_raw(w, "%d", (int32_t)low);
  }
}

static void emit_operand(writer *w, char kind) {
  static const char *const indices[] = {"tid", "gid", "lane", "u0", "u1", "u2", "u3"};
  if (kind == 's' && one_in(w, 3)) kind = 'R';
  if (kind == 's' || kind == 'n')
    emit_raw(w, "%u", kind == 'n' ? 1 + below(w, 9) : below(w, one_in(w, 6) ? 70 : 32));
  else if (kind >= 'a' && one_in(w, 6))
    emit_immediate(w, kind);
  else if (kind == 'r' && one_in(w, 4))
    emit_raw(w, "%s", PICK(w, indices));
  else
    emit_raw(w, "%c%u", kind | 0x20, below(w, (kind | 0x20) == 'r' ? 8 : 4));
}

static void expand(writer *w, const char *text, const char *end);

// Returns the end of the alternatives, which do not nest.
static const char *expand_choice(writer *w, const char *text) {
  const char *end = strchr(text, '>');
  unsigned count = 1;
  for (const char *c = text; c < end; c++) count += *c == '|';
  for (unsigned skipped = below(w, count); skipped; text++) skipped -= *text == '|';
  expand(w, text, text + strcspn(text, "|>"));
  return end;
}

static void expand(writer *w, const char *text, const char *end) {
  for (; text < end; text++) {
    if (*text == '<') {
      text = expand_choice(w, text + 1);
    } else if (*text == '$') {
      emit_operand(w, *++text);
    } else if (*text == ';' || *text == ':') {
      emit_raw(w, "%c\n ", *text);
      if (text[1] != ' ') emit_raw(w, " ");
    } else {
      emit_raw(w, "%c", *text);
    }
  }
}

void emit(writer *w, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  assert(length < (int)sizeof text);
  expand(w, text, text + length);
}

static const struct {
  statement *write;
  unsigned weight;
} kinds[] = {
    {write_arithmetic, 30},  {write_uniform_arithmetic, 3},
    {write_observation, 4},  {write_load, 10},
    {write_array_access, 9}, {write_shared_access, 5},
    {write_local_access, 5}, {write_atomic, 4},
    {write_branch, 9},       {write_switch, 1},
    {write_loop, 7},         {write_irreducible_loop, 3},
    {write_leave, 6},        {write_exit, 2},
    {write_call, 5},         {write_barrier, 4},
    {write_exchange, 6},     {write_vote, 5},
    {write_shuffle, 6},      {write_split_sync, 4},
    {write_lock, 2},         {write_hand_off, 3},
};

static statement *choose_kind(writer *w) {
  unsigned total = 0, i = 0;
  for (unsigned k = 0; k < COUNT_OF(kinds); k++) total += kinds[k].weight;
  for (unsigned rest = below(w, total); rest >= kinds[i].weight; i++) rest -= kinds[i].weight;
  return kinds[i].write;
}

void write_statements(writer *w, scope s, unsigned most) {
  for (unsigned count = 1 + below(w, most); count && w->budget > 0; count--) {
    w->budget--;
    bool is_omitted = w->omitted && w->omitted[w->statement_count];
    w->statement_count++;
    w->muted += is_omitted;
    while (!choose_kind(w)(w, s)) continue;
    w->muted -= is_omitted;
  }
}
