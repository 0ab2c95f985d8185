#include "stream/token.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

typedef struct scanner {
  stream_compiler *c;
  const char *at, *end;
  uint32_t line;
} scanner;

static bool is_letter(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

static void advance(scanner *s) {
  s->line += *s->at == '\n' || (*s->at == '\r' && s->at[1] != '\n');
  s->at++;
}

static void skip_blanks(scanner *s) {
  while (s->at < s->end) {
    if (isspace((unsigned char)*s->at)) {
      advance(s);
    } else if (strncmp(s->at, "//", 2) == 0) {
      while (s->at < s->end && *s->at != '\n' && *s->at != '\r') s->at++;
    } else if (strncmp(s->at, "/*", 2) == 0) {
      const char *close = memmem(s->at + 2, (size_t)(s->end - s->at) - 2, "*/", 2);
      if (!close) stream_fail(s->c, s->line, "this comment never ends");
      while (s->at < close + 2) advance(s);
    } else {
      return;
    }
  }
}

static void scan_number(scanner *s, stream_token *token) {
  const char *start = s->at;
  char *end = NULL;
  bool is_hex = start[0] == '0' && tolower((unsigned char)start[1]) == 'x';
  token->number = is_hex ? (double)strtoull(start, &end, 16) : strtod(start, &end);
  token->kind = is_hex || start + strspn(start, "0123456789") == end ? TOKEN_INT : TOKEN_REAL;
  if (*end == 'i' || *end == 'f') token->kind = *end++ == 'i' ? TOKEN_IMAGINARY : TOKEN_REAL;
  if (is_letter(*end)) stream_fail(s->c, s->line, "'%c' cannot follow a number", *end);
  if (token->kind == TOKEN_INT && token->number > UINT32_MAX && !is_hex) token->kind = TOKEN_REAL;
  if (token->kind == TOKEN_INT && token->number > UINT32_MAX)
    stream_fail(s->c, s->line, "%.*s does not fit in an int", (int)MIN_OF(end - start, 40), start);
  s->at = end;
}

static char scan_character(scanner *s) {
  if (s->at >= s->end || *s->at == '\n' || !*s->at)
    stream_fail(s->c, s->line, "this string never ends");
  if (*s->at++ != '\\') return s->at[-1];
  static const char letters[] = "nrtbf\"'\\", meanings[] = "\n\r\t\b\f\"'\\";
  const char *letter = *s->at ? strchr(letters, *s->at++) : NULL;
  if (!letter) stream_fail(s->c, s->line, "unknown escape in a string");
  return meanings[letter - letters];
}

static void scan_string(scanner *s, stream_token *token) {
  plan_text text = {0};
  char quote = *s->at++;
  while (*s->at != quote) {
    char next = scan_character(s);
    VEC_PUSH(s->c->arena, &text, next);
  }
  s->at++;
  token->kind = TOKEN_STRING;
  token->text = plan_string(s->c->arena, text);
}

static void scan_sign(scanner *s, stream_token *token) {
  static const char *const longer[] = {"<<=", ">>=", "->", "++", "--", "+=", "-=",
                                       "*=",  "/=",  "%=", "&=", "|=", "^=", "&&",
                                       "||",  "<<",  ">>", "==", "!=", "<=", ">="};
  token->kind = TOKEN_SIGN;
  for (size_t i = 0; i < COUNT_OF(longer); i++) {
    if (strncmp(s->at, longer[i], strlen(longer[i])) != 0) continue;
    s->at += strlen(longer[i]);
    return;
  }
  if (!*s->at || !strchr("(){}[]+-*/%&|^~=<>?:;,.!", *s->at))
    stream_fail(s->c, s->line,
                isgraph((unsigned char)*s->at) ? "unexpected '%c'" : "unexpected byte 0x%02x",
                (unsigned char)*s->at);
  s->at++;
}

const stream_token *stream_tokens(stream_compiler *c, const char *text, size_t size) {
  scanner s = {c, text, text + size, 1};
  if (strncmp(text, "\xef\xbb\xbf", 3) == 0) s.at += 3;
  if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
    stream_fail(c, 1, "the file is UTF-16; save it as UTF-8");
  VEC(stream_token) tokens = {0};
  for (skip_blanks(&s); s.at < s.end; skip_blanks(&s)) {
    stream_token token = {TOKEN_WORD, s.line, NULL, 0};
    const char *start = s.at;
    if (isdigit((unsigned char)s.at[*s.at == '.']))
      scan_number(&s, &token);
    else if (*s.at == '"' || *s.at == '\'')
      scan_string(&s, &token);
    else if (!is_letter(*s.at))
      scan_sign(&s, &token);
    else
      while (is_letter(*s.at)) s.at++;
    if (!token.text) token.text = arena_string(c->arena, start, (size_t)(s.at - start));
    VEC_PUSH(c->arena, &tokens, token);
  }
  VEC_PUSH(c->arena, &tokens, (stream_token){TOKEN_END, s.line, "the end of the file", 0});
  return tokens.items;
}
