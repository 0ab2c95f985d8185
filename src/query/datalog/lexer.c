#include "query/datalog/lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

static bool is_letter(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '?' || c & 0x80;
}

static const char *after_blanks(query *q, const char *at) {
  for (const char *end;; at = end) {
    end = at + strspn(at, " \t\r\n\f");
    if (at[0] == '/' && at[1] == '/') end = at + strcspn(at, "\r\n");
    if (at[0] == '/' && at[1] == '*') {
      if (!(end = strstr(at + 2, "*/"))) query_fail(q, at, "this comment does not end");
      end += 2;
    }
    if (end == at) return at;
  }
}

static void read_string(datalog_lexer *l) {
  query *q = l->p->q;
  plan_text text = {0};
  for (l->end++; *l->end != '"'; l->end++) {
    bool is_escaped = *l->end == '\\';
    char c = *(l->end += is_escaped);
    if (!c || c == '\n') query_fail(q, l->at, "this string does not end on its line");
    VEC_PUSH(&q->arena, &text,
             !is_escaped ? c
             : c == 'n'  ? '\n'
             : c == 't'  ? '\t'
             : c == 'r'  ? '\r'
                         : c);
  }
  l->end++;
  l->literal = query_constant(q, QUERY_TYPE(TEXT),
                              (query_value){.text = {text.count ? text.items : "", text.count}});
}

static void read_as(datalog_lexer *l, query_type type, const char *start, const char *end) {
  query *q = l->p->q;
  query_huge whole;
  if (!query_parse(type, (query_text){start, (uint32_t)(end - start)}, '.', &whole) ||
      whole < query_least(type) || whole > query_most(type))
    query_fail(q, l->at, "this is not a value of type %s", query_type_name(&q->arena, type));
  l->literal = query_whole(q, type, whole);
}

// In LogiQL a number with a point is a decimal, unless it has an exponent or ends in f.
static void read_number(datalog_lexer *l) {
  static const char digits[] = "0123456789";
  const char *end = l->at + strspn(l->at, digits);
  if (end == l->at + 1 && *l->at == '0' && (*end == 'x' || *end == 'b')) {
    l->literal = query_whole(l->p->q, QUERY_HUGEINT,
                             strtoull(end + 1, (char **)&l->end, *end == 'x' ? 16 : 2));
    l->literal = query_cast(l->p->q, l->at, l->literal, QUERY_BIGINT);
    return;
  }
  size_t scale = *end == '.' ? strspn(end + 1, digits) : 0;
  end += scale ? scale + 1 : 0;
  bool has_exponent = tolower((unsigned char)*end) == 'e' &&
                      isdigit((unsigned char)end[1 + (end[1] == '-' || end[1] == '+')]);
  if (has_exponent) end += 2 + strspn(end + 2, digits);
  query_type type = QUERY_BIGINT;
  if (scale || *end == 'd')
    type =
        (query_type){QUERY_DECIMAL, QUERY_MOST_DIGITS, (uint8_t)MIN_OF(scale, QUERY_MOST_DIGITS)};
  if (has_exponent || *end == 'f' || (scale && !l->p->is_logiql)) type = QUERY_TYPE(DOUBLE);
  read_as(l, type, l->at, end);
  l->end = end + (*end && strchr("dfu", *end));
}

static void read_date(datalog_lexer *l) {
  const char *end = l->at + 1 + strcspn(l->at + 1, "#\n");
  if (*end != '#') query_fail(l->p->q, l->at, "this date does not end with #");
  read_as(l, end - l->at > 11 ? QUERY_TYPE(TIMESTAMP) : QUERY_TYPE(DATE), l->at + 1, end);
  l->end = end + 1;
}

void datalog_advance(datalog_lexer *l) {
  static const char *const pairs[] = {":-", "<=", ">=", "!=", "<:", "<-", "->", "<<", ">>"};
  bool is_logiql = l->p->is_logiql;
  const char *at = l->at = l->end = after_blanks(l->p->q, l->end);
  l->token = DATALOG_LITERAL;
  if (*at == '"') return read_string(l);
  if (isdigit((unsigned char)*at)) return read_number(l);
  if (*at == '#' && is_logiql) return read_date(l);
  if (*at == '#') query_fail(l->p->q, at, "the C preprocessor is not supported");
  while (is_letter(*l->end) || (is_logiql && l->end > at && *l->end == ':' && is_letter(l->end[1])))
    l->end++;
  l->token = l->end > at ? DATALOG_WORD : *at ? DATALOG_SIGN : DATALOG_END;
  if (l->token != DATALOG_SIGN) return;
  l->end++;
  for (size_t i = 0; i < COUNT_OF(pairs) - (is_logiql ? 0 : 4); i++)
    l->end += strncmp(at, pairs[i], 2) == 0;
}

bool datalog_is(const datalog_lexer *l, const char *text) {
  return strlen(text) == (size_t)(l->end - l->at) &&
         strncmp(l->at, text, (size_t)(l->end - l->at)) == 0;
}

bool datalog_take(datalog_lexer *l, const char *text) {
  bool is_there = datalog_is(l, text);
  if (is_there) datalog_advance(l);
  return is_there;
}

void datalog_unexpected(const datalog_lexer *l, const char *wanted) {
  if (l->token == DATALOG_END)
    query_fail(l->p->q, l->at, "expected %s before the end of the file", wanted);
  query_fail(l->p->q, l->at, "expected %s, not '%.*s'", wanted, (int)MIN_OF(l->end - l->at, 40),
             l->at);
}

void datalog_expect(datalog_lexer *l, const char *text) {
  if (!datalog_take(l, text)) datalog_unexpected(l, plan_format(&l->p->q->arena, "'%s'", text));
}

const char *datalog_text(datalog_lexer *l) {
  const char *text = arena_string(&l->p->q->arena, l->at, (size_t)(l->end - l->at));
  datalog_advance(l);
  return text;
}

const char *datalog_word(datalog_lexer *l, const char *wanted) {
  if (l->token != DATALOG_WORD) datalog_unexpected(l, wanted);
  return datalog_text(l);
}
