#include "ptx/lexer.h"

#include <stdarg.h>
#include <stdio.h>

void ptx_fail_at(ptx_lexer *lexer, uint32_t line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(lexer->error->text, sizeof lexer->error->text, format, arguments);
  va_end(arguments);
  diag_prefix(lexer->error, "%s:%u", lexer->file, line);
  longjmp(lexer->escape, 1);
}

void ptx_fail_expecting(ptx_lexer *lexer, const char *what) {
  if (lexer->token.kind == PTX_END) PTX_FAIL(lexer, "expected %s, but the text ends", what);
  PTX_FAIL(lexer, "expected %s, found '%.*s'", what, PTX_SPELLING(lexer->token));
}

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
  return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static const char *skip_name(const char *p) {
  while (is_name_character(*p)) p++;
  return p;
}

static const char *skip_line(const char *p) {
  return strchrnul(p, '\n');
}

// Returns `p` if no comment starts there.
static const char *skip_comment(ptx_lexer *lexer, const char *p) {
  if (p[1] == '/') return skip_line(p);
  if (p[1] != '*') return p;
  uint32_t line = lexer->line;
  for (p += 2; *p; p++) {
    if (p[0] == '*' && p[1] == '/') return p + 2;
    lexer->line += *p == '\n';
  }
  ptx_fail_at(lexer, line, "the comment does not end");
}

// What the C preprocessor leaves behind: `#line 3 "a.ptx"` or `# 3 "a.ptx"`.
static bool is_line_marker(const char *p) {
  p += 1 + strspn(p + 1, " \t");
  return is_digit(*p) || strncmp(p, "line", 4) == 0;
}

static const char *skip_blanks(ptx_lexer *lexer, const char *p) {
  for (;;) {
    if (*p == ' ' || (*p >= '\t' && *p <= '\r')) {
      lexer->line += *p++ == '\n';
    } else if (*p == '/' && (p[1] == '/' || p[1] == '*')) {
      p = skip_comment(lexer, p);
    } else if (*p == '#' && is_line_marker(p)) {
      p = skip_line(p);
    } else {
      return p;
    }
  }
}

static const char *skip_string(ptx_lexer *lexer, const char *p) {
  for (p++; *p && *p != '\n'; p++) {
    if (*p == '"') return p + 1;
    if (*p == '\\' && (p[1] == '"' || p[1] == '\\')) p++;
  }
  ptx_fail_at(lexer, lexer->line, "the string does not end");
}

static const char *skip_number(const char *p) {
  if (p[0] == '0' && p[1] && strchr("xXfFdDbB", p[1])) return skip_name(p);
  while (is_digit(*p) || *p == '.') p++;
  if ((*p | 0x20) == 'e' && (p[1] == '+' || p[1] == '-')) p += 2;
  return skip_name(p);
}

// `.5` and `.5e3` are numbers, and `.2d` is not.
static bool is_fraction(const char *p) {
  if (!is_digit(*++p)) return false;
  while (is_digit(*p)) p++;
  return (*p | 0x20) == 'e' || !is_name_character(*p);
}

static const char *skip_directive(const char *p) {
  p = skip_name(p + 1);
  while (p[0] == ':' && p[1] == ':') p = skip_name(p + 2);
  return p;
}

static const char *skip_punctuation(ptx_lexer *lexer, const char *p) {
  switch (*p) {
  case '<':
  case '>': return p + 1 + (p[1] == p[0] || p[1] == '=');
  case '&':
  case '|': return p + 1 + (p[1] == p[0]);
  case '=':
  case '!': return p + 1 + (p[1] == '=');
  default: break;
  }
  if (*p && strchr(",;[]{}()+-@:*/%~^?", *p)) return p + 1;
  if (*p == '#') ptx_fail_at(lexer, lexer->line, "PTX is not preprocessed: run cpp over it first");
  if (*p > ' ' && *p <= '~') ptx_fail_at(lexer, lexer->line, "unexpected character '%c'", *p);
  ptx_fail_at(lexer, lexer->line, "unexpected byte 0x%02x: this is not PTX text", (uint8_t)*p);
}

static void read_token(ptx_lexer *lexer) {
  const char *start = skip_blanks(lexer, lexer->next), *end = start;
  ptx_token_kind kind = PTX_END;
  if (is_digit(*start) || (*start == '.' && is_fraction(start))) {
    kind = PTX_NUMBER;
    end = skip_number(start);
  } else if (is_name_character(*start) || (*start == '%' && is_name_character(start[1]))) {
    kind = PTX_NAME;
    end = skip_name(start + 1);
  } else if (*start == '.' && is_name_character(start[1])) {
    kind = PTX_DIRECTIVE;
    end = skip_directive(start);
  } else if (*start == '"') {
    kind = PTX_STRING;
    end = skip_string(lexer, start);
  } else if (start < lexer->end) {
    kind = PTX_PUNCTUATION;
    end = skip_punctuation(lexer, start);
  }
  lexer->token = (ptx_token){kind, lexer->line, (uint32_t)(end - start), start};
  lexer->next = end;
}

void ptx_seek(ptx_lexer *lexer, const char *position, uint32_t line) {
  lexer->next = position;
  lexer->line = line;
  read_token(lexer);
}

ptx_token ptx_take(ptx_lexer *lexer) {
  ptx_token token = lexer->token;
  read_token(lexer);
  return token;
}

static bool starts_static_variable(const char *dot) {
  return (dot[1] == 'g' || dot[1] == 'c') && !is_name_character(dot[-1]) &&
         (strncmp(dot, ".global", 7) == 0 || strncmp(dot, ".const", 6) == 0);
}

bool ptx_skip_braces(ptx_lexer *lexer) {
  static const bool matters[256] = {
      [0] = true,   ['\n'] = true, ['{'] = true, ['}'] = true,
      ['/'] = true, ['"'] = true,  ['.'] = true,
  };
  if (!ptx_at(lexer, "{")) ptx_fail_expecting(lexer, "'{'");
  bool has_variables = false;
  const char *p = lexer->next;
  for (uint32_t depth = 1; depth;) {
    while (!matters[(uint8_t)*p]) p++;
    const char *after = p + 1;
    switch (*p) {
    case '\n': lexer->line++; break;
    case '.': has_variables |= starts_static_variable(p); break;
    case '{': depth++; break;
    case '}': depth--; break;
    case '"': after = skip_string(lexer, p); break;
    case '/': after = p[1] == '/' || p[1] == '*' ? skip_comment(lexer, p) : after; break;
    default: PTX_FAIL(lexer, "this '{' is never closed");
    }
    p = after;
  }
  ptx_seek(lexer, p, lexer->line);
  return has_variables;
}

void ptx_expect(ptx_lexer *lexer, const char *text) {
  if (ptx_accept(lexer, text)) return;
  char quoted[32];
  (void)snprintf(quoted, sizeof quoted, "'%s'", text);
  ptx_fail_expecting(lexer, quoted);
}

ptx_token ptx_expect_name(ptx_lexer *lexer) {
  if (lexer->token.kind != PTX_NAME) ptx_fail_expecting(lexer, "a name");
  return ptx_take(lexer);
}

static bool is_octal_escape(const char *p) {
  return p[0] == '\\' && strspn(p + 1, "01234567") >= 3;
}

const char *ptx_expect_string(ptx_lexer *lexer) {
  if (lexer->token.kind != PTX_STRING) ptx_fail_expecting(lexer, "a string");
  ptx_token token = ptx_take(lexer);
  char *text = arena_string(lexer->arena, token.text + 1, token.length - 2), *to = text;
  for (const char *from = text; *from;) {
    if (is_octal_escape(from)) {
      *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
      from += 4;
      continue;
    }
    if (from[0] == '\\' && (from[1] == '\\' || from[1] == '"')) from++;
    *to++ = *from++;
  }
  *to = 0;
  return text;
}

void ptx_enter(ptx_lexer *lexer) {
  if (++lexer->depth > PTX_MAX_NESTING)
    PTX_FAIL(lexer, "nested more than %d deep", PTX_MAX_NESTING);
}

void ptx_leave(ptx_lexer *lexer) {
  lexer->depth--;
}
