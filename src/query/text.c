#include "query/text.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <wctype.h>

#include "base/bits.h"

enum { MOST_RESULT_BYTES = 1 << 28, MOST_SHORT_WORD = 32 };

static uint32_t next_character(query_text t, uint32_t at) {
  for (at++; at < t.length && (t.bytes[at] & 0xc0) == 0x80;) at++;
  return at;
}

static int64_t characters_in(query_text t) {
  int64_t count = 0;
  for (uint32_t i = 0; i < t.length; i++) count += (t.bytes[i] & 0xc0) != 0x80;
  return count;
}

static query_text part(query_text t, uint32_t from, uint32_t to) {
  return (query_text){t.bytes + from, to - from};
}

// From one character up to another, both counted from 0.
static query_text between(query_text t, query_huge first, query_huge end) {
  uint32_t from = 0;
  query_huge n = 0;
  for (; n < first && from < t.length; n++) from = next_character(t, from);
  uint32_t to = from;
  for (; n < end && to < t.length; n++) to = next_character(t, to);
  return part(t, from, to);
}

static void add(query_text_call *c, query_text t) {
  for (uint32_t i = 0; i < t.length; i++) VEC_PUSH(c->arena, &c->room, t.bytes[i]);
}

static bool made(query_text_call *c, query_value *result) {
  result->text = (query_text){c->room.count ? c->room.items : "", c->room.count};
  c->room.count = 0;
  return result->text.length < MOST_RESULT_BYTES;
}

typedef char bytes16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t halves __attribute__((vector_size(16)));

// Tries sixteen places at once for the first byte and the last, which is several times memmem's
// speed for short words.
const char *query_search(const char *at, const char *end, query_text wanted) {
  uint32_t last = wanted.length - 1;
  if (!wanted.length) return at;
  if (wanted.length > MOST_SHORT_WORD)
    return memmem(at, (size_t)(end - at), wanted.bytes, wanted.length);
  for (; end - at >= last + 16; at += 16) {
    halves hits = (halves)((*(const bytes16 *)at == wanted.bytes[0]) &
                           (*(const bytes16 *)(at + last) == wanted.bytes[last]));
    for (int half = 0; half < 2 && hits[0] | hits[1]; half++)
      for (uint64_t left = hits[half] & 0x0101010101010101U; left; left &= left - 1) {
        const char *place = at + 8 * half + __builtin_ctzll(left) / 8;
        if (place[last / 2] == wanted.bytes[last / 2] && memcmp(place, wanted.bytes, last) == 0)
          return place;
      }
  }
  for (; end - at > last; at++)
    if (*at == *wanted.bytes && memcmp(at, wanted.bytes, wanted.length) == 0) return at;
  return NULL;
}

static const char *find(query_text t, query_text wanted) {
  return query_search(t.bytes, t.bytes + t.length, wanted);
}

query_text query_longest_piece(query_text pattern) {
  query_text best = part(pattern, 0, 0);
  for (uint32_t from = 0, to = 0; to <= pattern.length; to++) {
    if (to < pattern.length && pattern.bytes[to] != '%' && pattern.bytes[to] != '_') continue;
    if (to - from > best.length) best = part(pattern, from, to);
    from = to + 1;
  }
  return best;
}

// After a mismatch, only the latest % need take more.
static bool matches(query_text t, query_text pattern, int escape) {
  uint32_t at = 0, p = 0, retry = 0, resume = 0;
  while (at < t.length || p < pattern.length) {
    if (p < pattern.length && pattern.bytes[p] == '%' && escape != '%') {
      resume = ++p;
      if (p == pattern.length) return true;
      char next = pattern.bytes[p];
      const char *found = next == '%' || next == '_' || next == escape
                              ? t.bytes + at
                              : memchr(t.bytes + at, next, t.length - at);
      if (!found) return false;
      retry = at = (uint32_t)(found - t.bytes);
      continue;
    }
    bool is_escaped = p + 1 < pattern.length && pattern.bytes[p] == escape,
         can_match = at < t.length && p < pattern.length;
    if (can_match && !is_escaped && pattern.bytes[p] == '_') {
      at = next_character(t, at), p++;
    } else if (can_match && pattern.bytes[p + is_escaped] == t.bytes[at]) {
      at++, p += 1 + is_escaped;
    } else if (resume && retry < t.length) {
      at = next_character(t, retry), p = resume - 1;
    } else {
      return false;
    }
  }
  return true;
}

// A pattern of only % and plain bytes is a search for each piece in turn.
static bool has_pieces(query_text t, query_text pattern) {
  for (uint32_t p = 0, at = 0;;) {
    const char *stop = memchr(pattern.bytes + p, '%', pattern.length - p);
    query_text piece = part(pattern, p, stop ? (uint32_t)(stop - pattern.bytes) : pattern.length);
    if (t.length - at < piece.length) return false;
    if (!stop)
      return (p || t.length == piece.length) &&
             memcmp(t.bytes + t.length - piece.length, piece.bytes, piece.length) == 0;
    const char *found = find(part(t, at, p ? t.length : piece.length), piece);
    if (!found) return false;
    at = (uint32_t)(found - t.bytes) + piece.length, p += piece.length + 1;
  }
}

#define TEXT(n) c->args[n].text
#define NUMBER(n) c->args[n].whole
#define FUNCTION(name) static bool name(query_text_call *c, query_value *result)

FUNCTION(like) {
  int escape = c->count > 2 && TEXT(2).length ? TEXT(2).bytes[0] : 256;
  bool is_plain = escape == 256 && !memchr(TEXT(1).bytes, '_', TEXT(1).length);
  result->whole = is_plain ? has_pieces(TEXT(0), TEXT(1)) : matches(TEXT(0), TEXT(1), escape);
  return true;
}

FUNCTION(substring) {
  query_huge first = NUMBER(1) < 0 ? characters_in(TEXT(0)) + NUMBER(1) : NUMBER(1) - 1;
  query_huge end = c->count > 2 ? first + NUMBER(2) : INT64_MAX;
  result->text = between(TEXT(0), MIN_OF(first, end), MAX_OF(first, end));
  return true;
}

FUNCTION(left) {
  result->text =
      between(TEXT(0), 0, NUMBER(1) < 0 ? characters_in(TEXT(0)) + NUMBER(1) : NUMBER(1));
  return true;
}

FUNCTION(right) {
  result->text =
      between(TEXT(0), (NUMBER(1) < 0 ? 0 : characters_in(TEXT(0))) - NUMBER(1), INT64_MAX);
  return true;
}

FUNCTION(length) {
  result->whole = characters_in(TEXT(0));
  return true;
}

FUNCTION(position) {
  const char *found = find(TEXT(0), TEXT(1));
  result->whole =
      found ? 1 + characters_in(part(TEXT(0), 0, (uint32_t)(found - TEXT(0).bytes))) : 0;
  return true;
}

FUNCTION(contains) {
  result->whole = find(TEXT(0), TEXT(1)) != NULL;
  return true;
}

FUNCTION(starts_with) {
  result->whole = find(part(TEXT(0), 0, MIN_OF(TEXT(0).length, TEXT(1).length)), TEXT(1)) != NULL;
  return true;
}

FUNCTION(ends_with) {
  result->whole =
      find(part(TEXT(0), TEXT(0).length - MIN_OF(TEXT(0).length, TEXT(1).length), TEXT(0).length),
           TEXT(1)) != NULL;
  return true;
}

static query_text trimmed(const query_text_call *c, bool from_left, bool from_right) {
  query_text t = TEXT(0), set = c->count > 1 ? TEXT(1) : query_text_of(" ");
  uint32_t from = 0, to = 0;
  for (uint32_t at = 0, next; at < t.length; at = next) {
    next = next_character(t, at);
    if (!find(set, part(t, at, next)))
      to = next;
    else if (from_left && from == at && !to)
      from = next;
  }
  return part(t, from, from_right ? MAX_OF(from, to) : t.length);
}

FUNCTION(ltrim) {
  result->text = trimmed(c, true, false);
  return true;
}

FUNCTION(rtrim) {
  result->text = trimmed(c, false, true);
  return true;
}

FUNCTION(trim) {
  result->text = trimmed(c, true, true);
  return true;
}

FUNCTION(concatenate) {
  add(c, TEXT(0));
  add(c, TEXT(1));
  return made(c, result);
}

FUNCTION(replace) {
  query_text rest = TEXT(0);
  for (const char *found;
       TEXT(1).length && c->room.count < MOST_RESULT_BYTES && (found = find(rest, TEXT(1)));) {
    uint32_t at = (uint32_t)(found - rest.bytes);
    add(c, part(rest, 0, at));
    add(c, TEXT(2));
    rest = part(rest, at + TEXT(1).length, rest.length);
  }
  add(c, rest);
  return made(c, result);
}

FUNCTION(split_part) {
  query_text rest = TEXT(0);
  query_huge wanted = NUMBER(2);
  for (const char *found; NUMBER(2) < 0 && TEXT(1).length && (found = find(rest, TEXT(1)));
       wanted++)
    rest = part(rest, (uint32_t)(found - rest.bytes) + TEXT(1).length, rest.length);
  if (NUMBER(2) < 0) wanted += 2, rest = TEXT(0);
  result->text = part(rest, 0, 0);
  for (const char *found = rest.bytes; found && wanted > 0; wanted--) {
    found = TEXT(1).length ? find(rest, TEXT(1)) : NULL;
    uint32_t end = found ? (uint32_t)(found - rest.bytes) : rest.length;
    if (wanted == 1) result->text = part(rest, 0, end);
    if (found) rest = part(rest, end + TEXT(1).length, rest.length);
  }
  return true;
}

FUNCTION(reverse) {
  for (uint32_t end = TEXT(0).length, at = end; at--;)
    if (!at || (TEXT(0).bytes[at] & 0xc0) != 0x80) add(c, part(TEXT(0), at, end)), end = at;
  return made(c, result);
}

static locale_t unicode;

static void open_locale(void) {
  unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool in_case(query_text_call *c, bool is_upper, query_value *result) {
  static pthread_once_t opened = PTHREAD_ONCE_INIT;
  pthread_once(&opened, open_locale);
  const unsigned char *bytes = (const unsigned char *)TEXT(0).bytes;
  for (uint32_t at = 0, next; at < TEXT(0).length; at = next) {
    next = next_character(TEXT(0), at);
    wint_t code = next - at == 1 ? bytes[at] : bytes[at] & 0x7fU >> MIN_OF(next - at, 4);
    for (uint32_t i = at + 1; i < next; i++) code = code << 6 | (bytes[i] & 0x3f);
    code = unicode ? (is_upper ? towupper_l : towlower_l)(code, unicode)
                   : (is_upper ? towupper : towlower)(code);
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    VEC_PUSH(c->arena, &c->room, (char)(more ? 0xff80U >> more | code >> 6 * more : code));
    while (more--) VEC_PUSH(c->arena, &c->room, (char)(0x80 | (code >> 6 * more & 0x3f)));
  }
  return made(c, result);
}

FUNCTION(upper) {
  return in_case(c, true, result);
}

FUNCTION(lower) {
  return in_case(c, false, result);
}

FUNCTION(repeat) {
  if (NUMBER(1) * TEXT(0).length >= MOST_RESULT_BYTES) return false;
  for (query_huge n = 0; n < NUMBER(1) && TEXT(0).length; n++) add(c, TEXT(0));
  return made(c, result);
}

static bool padded(query_text_call *c, bool is_on_left, query_value *result) {
  query_text own = between(TEXT(0), 0, NUMBER(1));
  int64_t each = characters_in(TEXT(2));
  if (NUMBER(1) >= MOST_RESULT_BYTES) return false;
  if (!is_on_left) add(c, own);
  for (query_huge left = NUMBER(1) - characters_in(own); left > 0 && each; left -= each)
    add(c, between(TEXT(2), 0, left));
  if (is_on_left) add(c, own);
  return made(c, result);
}

FUNCTION(lpad) {
  return padded(c, true, result);
}

FUNCTION(rpad) {
  return padded(c, false, result);
}

FUNCTION(format_time) {
  query_huge micros = NUMBER(0) * (c->types[0].kind == QUERY_DATE ? QUERY_DAY : 1);
  time_t seconds = (time_t)(micros / 1000000 - (micros % 1000000 < 0));
  struct tm parts;
  gmtime_r(&seconds, &parts);
  for (uint32_t i = 0; i < TEXT(1).length; i++) {
    char field[32] = {TEXT(1).bytes[i]};
    size_t length =
        *field == '%' ? strftime(field, sizeof field, (char[]){'%', TEXT(1).bytes[++i], 0}, &parts)
                      : 1;
    add(c, (query_text){field, (uint32_t)length});
  }
  return made(c, result);
}

FUNCTION(cast) {
  char room[QUERY_SHOWN_BYTES];
  if (c->type.kind != QUERY_TEXT)
    return query_parse(c->type, TEXT(0), '.', &result->whole) &&
           result->whole >= query_least(c->type) && result->whole <= query_most(c->type);
  add(c, query_show(c->types[0], c->args[0], room));
  return made(c, result);
}

const query_text_function *query_text_function_named(const char *name) {
  static const query_text_function all[] = {{"like", "ttT", QUERY_BOOLEAN, like},
                                            {"substring", "tiI", QUERY_TEXT, substring},
                                            {"substr", "tiI", QUERY_TEXT, substring},
                                            {"left", "ti", QUERY_TEXT, left},
                                            {"right", "ti", QUERY_TEXT, right},
                                            {"length", "t", QUERY_INTEGER, length},
                                            {"char_length", "t", QUERY_INTEGER, length},
                                            {"len", "t", QUERY_INTEGER, length},
                                            {"position", "tt", QUERY_INTEGER, position},
                                            {"strpos", "tt", QUERY_INTEGER, position},
                                            {"instr", "tt", QUERY_INTEGER, position},
                                            {"contains", "tt", QUERY_BOOLEAN, contains},
                                            {"starts_with", "tt", QUERY_BOOLEAN, starts_with},
                                            {"ends_with", "tt", QUERY_BOOLEAN, ends_with},
                                            {"ltrim", "tT", QUERY_TEXT, ltrim},
                                            {"rtrim", "tT", QUERY_TEXT, rtrim},
                                            {"trim", "tT", QUERY_TEXT, trim},
                                            {"btrim", "tT", QUERY_TEXT, trim},
                                            {"||", "tt", QUERY_TEXT, concatenate},
                                            {"replace", "ttt", QUERY_TEXT, replace},
                                            {"split_part", "tti", QUERY_TEXT, split_part},
                                            {"reverse", "t", QUERY_TEXT, reverse},
                                            {"upper", "t", QUERY_TEXT, upper},
                                            {"lower", "t", QUERY_TEXT, lower},
                                            {"repeat", "ti", QUERY_TEXT, repeat},
                                            {"lpad", "tit", QUERY_TEXT, lpad},
                                            {"rpad", "tit", QUERY_TEXT, rpad},
                                            {"strftime", "at", QUERY_UNKNOWN, format_time},
                                            {"cast", "a", QUERY_UNKNOWN, cast}};
  for (size_t i = 0; i < COUNT_OF(all); i++)
    if (strcmp(all[i].name, name) == 0) return &all[i];
  return NULL;
}
