// Parses expressions and types.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "stream/parser.h"

bool parse_is(const stream_token *token, const char *text) {
  return (token->kind == TOKEN_WORD || token->kind == TOKEN_SIGN) && strcmp(token->text, text) == 0;
}

bool parse_accept(parser *p, const char *text) {
  bool is_there = parse_is(p->next, text);
  p->next += is_there;
  return is_there;
}

void parse_unexpected(parser *p, const char *wanted) {
  const char *quote = p->next->kind == TOKEN_END ? "" : "'";
  stream_fail(p->c, p->next->line, "expected %s, not %s%.40s%s", wanted, quote,
              p->next->kind == TOKEN_STRING ? "\"...\"" : p->next->text, quote);
}

void parse_expect(parser *p, const char *text) {
  if (!parse_accept(p, text)) parse_unexpected(p, plan_format(p->c->arena, "'%s'", text));
}

const char *parse_name(parser *p) {
  if (p->next->kind != TOKEN_WORD) parse_unexpected(p, "a name");
  return p->next++->text;
}

void parse_enter(parser *p) {
  if (++p->depth > STREAM_MOST_NESTING)
    stream_fail(p->c, p->next->line, "this is nested more than %d deep", STREAM_MOST_NESTING);
}

static void raise_above(parser *p, syntax *s, const syntax *part) {
  if (part) s->height = MAX_OF(s->height, part->height + 1);
  if (s->height > STREAM_MOST_HEIGHT)
    stream_fail(p->c, s->line, "this chains more than %d operations", STREAM_MOST_HEIGHT);
}

syntax *parse_node(parser *p, syntax s) {
  if (!s.line) s.line = p->next[-1].line;
  const syntax *parts[] = {s.a, s.b, s.c, s.d};
  for (size_t i = 0; i < COUNT_OF(parts); i++) raise_above(p, &s, parts[i]);
  return arena_copy(p->c->arena, &s, sizeof s);
}

syntax *parse_refusal(parser *p, const char *what) {
  return parse_node(p, (syntax){SYNTAX_REFUSED, .text = what});
}

void parse_add(parser *p, syntax *parent, const syntax *item) {
  raise_above(p, parent, item);
  VEC_PUSH(p->c->arena, &parent->list, item);
}

bool parse_is_type_word(const stream_token *token) {
  static const char *const words[] = {"boolean", "bit",    "int",    "float",  "double", "complex",
                                      "void",    "portal", "float2", "float3", "float4"};
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (parse_is(token, words[i])) return true;
  return false;
}

// type = (NAME | "portal" "<" NAME ">") ("[" [expression] "]")*
const syntax *parse_type(parser *p) {
  const char *name = parse_name(p);
  if (strcmp(name, "portal") == 0) {
    parse_expect(p, "<"), parse_name(p), parse_expect(p, ">");
    return parse_refusal(p, "teleport messages");
  }
  syntax *type = parse_node(p, (syntax){SYNTAX_TYPE, .text = name});
  while (parse_accept(p, "[")) {
    parse_add(p, type, parse_is(p->next, "]") ? NULL : parse_expression(p));
    parse_expect(p, "]");
  }
  return type;
}

// arguments = "(" [expression ("," expression)*] ")"
void parse_arguments(parser *p, syntax *call) {
  parse_expect(p, "(");
  while (!parse_accept(p, ")")) {
    if (call->list.count && !parse_accept(p, ",")) parse_unexpected(p, "',' or ')'");
    parse_add(p, call, parse_expression(p));
  }
}

// initialiser = expression | "{" [initialiser ("," initialiser)* [","]] "}"
const syntax *parse_initialiser(parser *p) {
  if (!parse_accept(p, "{")) return parse_expression(p);
  parse_enter(p);
  syntax *list = parse_node(p, (syntax){.kind = SYNTAX_LIST});
  while (!parse_accept(p, "}")) {
    parse_add(p, list, parse_initialiser(p));
    if (!parse_is(p->next, "}") && !parse_accept(p, ",")) parse_unexpected(p, "',' or '}'");
  }
  p->depth--;
  return list;
}

// primary = NUMBER | STRING | "(" expression ")" | NAME | [NAME "."] NAME arguments
static const syntax *primary(parser *p) {
  static const syntax_kind literals[] = {[TOKEN_INT] = SYNTAX_INT,
                                         [TOKEN_REAL] = SYNTAX_REAL,
                                         [TOKEN_IMAGINARY] = SYNTAX_IMAGINARY,
                                         [TOKEN_STRING] = SYNTAX_STRING};
  if (parse_accept(p, "(")) {
    const syntax *inside = parse_expression(p);
    parse_expect(p, ")");
    return inside;
  }
  const stream_token *token = p->next;
  if (token->kind == TOKEN_END || token->kind == TOKEN_SIGN) parse_unexpected(p, "a value");
  p->next++;
  syntax s = {literals[token->kind], .text = token->text, .number = token->number};
  if (token->kind != TOKEN_WORD) return parse_node(p, s);
  if (parse_is(token, "pi")) return parse_node(p, (syntax){SYNTAX_REAL, .number = M_PI});
  if (parse_is(token, "true") || parse_is(token, "false"))
    return parse_node(p, (syntax){SYNTAX_BOOLEAN, .number = parse_is(token, "true")});
  if (parse_is(p->next, ".") && p->next[1].kind == TOKEN_WORD && parse_is(p->next + 2, "(")) {
    s.text = plan_format(p->c->arena, "%s.%s", s.text, p->next[1].text);
    p->next += 2;
  }
  s.kind = parse_is(p->next, "(") ? SYNTAX_CALL : SYNTAX_NAME;
  syntax *node = parse_node(p, s);
  if (s.kind == SYNTAX_CALL) parse_arguments(p, node);
  if (!strchr(s.text, '.') || !parse_accept(p, "[")) return node;
  while (p->next->kind != TOKEN_END && !parse_is(p->next++, "]")) continue; // a message's latency
  return parse_refusal(p, "teleport messages");
}

static const syntax *stepped(parser *p, const syntax *place, const char *sign, bool is_late) {
  return parse_node(p, (syntax){SYNTAX_ASSIGN, .text = sign + 1, .is_late = is_late, .a = place,
                                .b = parse_node(p, (syntax){SYNTAX_INT, .number = 1})});
}

// postfix = primary ("[" expression "]" | "." NAME | "++" | "--")*
static const syntax *postfix(parser *p) {
  for (const syntax *s = primary(p);;) {
    if (parse_accept(p, "[")) {
      s = parse_node(p, (syntax){SYNTAX_INDEX, .a = s, .b = parse_expression(p)});
      parse_expect(p, "]");
    } else if (parse_accept(p, ".")) {
      s = parse_node(p, (syntax){SYNTAX_MEMBER, .a = s, .text = parse_name(p)});
    } else if (parse_accept(p, "++") || parse_accept(p, "--")) {
      s = stepped(p, s, p->next[-1].text, true);
    } else {
      return s;
    }
  }
}

// unary = ("-" | "+" | "!" | "~" | "++" | "--" | "(" type ")") unary | postfix
static const syntax *unary(parser *p) {
  const stream_token *token = p->next;
  const syntax *s;
  parse_enter(p);
  if (parse_accept(p, "++") || parse_accept(p, "--")) {
    s = stepped(p, unary(p), token->text, false);
  } else if (token->kind == TOKEN_SIGN && !token->text[1] && strchr("-+!~", *token->text)) {
    p->next++;
    s = parse_node(p, (syntax){SYNTAX_UNARY, .text = token->text, .a = unary(p)});
  } else if (parse_is(token, "(") && parse_is_type_word(token + 1) && parse_is(token + 2, ")")) {
    p->next++;
    const syntax *type = parse_type(p);
    parse_expect(p, ")");
    s = parse_node(p, (syntax){SYNTAX_CAST, .a = type, .b = unary(p)});
  } else {
    s = postfix(p);
  }
  p->depth--;
  return s;
}

// StreamIt is not C here: &, | and ^ bind alike, and shifts bind as * does.
static int precedence_of(const stream_token *token) {
  static const char *const levels[] = {
      " || ", " && ", " | & ^ ", " == != ", " < <= > >= ", " + - ", " * / % << >> "};
  char sign[8] = " ";
  if (token->kind != TOKEN_SIGN) return 0;
  stpcpy(stpcpy(sign + 1, token->text), " ");
  for (size_t i = 0; i < COUNT_OF(levels); i++)
    if (strstr(levels[i], sign)) return (int)i + 1;
  return 0;
}

static const syntax *binary(parser *p, int least) {
  const syntax *left = unary(p);
  for (int level; (level = precedence_of(p->next)) >= least;) {
    const stream_token *sign = p->next++;
    left = parse_node(p, (syntax){SYNTAX_BINARY, sign->line, .text = sign->text, .a = left,
                                  .b = binary(p, level + 1)});
  }
  return left;
}

// expression = binary ["?" expression ":" expression | ("=" | "+=" | ...) expression]
const syntax *parse_expression(parser *p) {
  const syntax *s = binary(p, 1);
  const stream_token *sign = p->next;
  size_t length = strlen(sign->text);
  parse_enter(p);
  if (parse_accept(p, "?")) {
    const syntax *yes = parse_expression(p);
    parse_expect(p, ":");
    s = parse_node(p,
                   (syntax){SYNTAX_CHOICE, sign->line, .a = s, .b = yes, .c = parse_expression(p)});
  } else if (sign->kind == TOKEN_SIGN && sign->text[length - 1] == '=') {
    p->next++;
    s = parse_node(p, (syntax){SYNTAX_ASSIGN, sign->line,
                               .text = arena_string(p->c->arena, sign->text, length - 1), .a = s,
                               .b = parse_expression(p)});
  }
  p->depth--;
  return s;
}
