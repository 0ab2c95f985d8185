// Parses statements and declarations.
#include <string.h>

#include "stream/parser.h"

static const syntax *statement(parser *p);
static const syntax *stream_of(parser *p, bool is_named);

// What follows a name and any brackets after it; NULL if no name is next.
static const stream_token *after_type(const parser *p) {
  const stream_token *token = p->next;
  if (token++->kind != TOKEN_WORD) return NULL;
  for (int depth = 0; token->kind != TOKEN_END && (depth || parse_is(token, "[")); token++)
    depth += parse_is(token, "[") - parse_is(token, "]");
  return token;
}

static bool starts_declaration(const parser *p) {
  const stream_token *token = after_type(p);
  return token && (token->kind == TOKEN_WORD || parse_is(p->next, "portal"));
}

// declaration = type NAME ["=" initialiser] ("," NAME ["=" initialiser])*
static void declarators(parser *p, const syntax *type, syntax *sequence) {
  do {
    syntax s = {SYNTAX_DECLARE, p->next->line, .a = type, .text = parse_name(p)};
    if (parse_accept(p, "=")) s.b = parse_initialiser(p);
    parse_add(p, sequence, parse_node(p, s));
  } while (parse_accept(p, ","));
}

// simple = declaration | [expression ("," expression)*]
static const syntax *simple(parser *p, const char *end) {
  syntax *sequence = parse_node(p, (syntax){SYNTAX_SEQUENCE, .line = p->next->line});
  if (starts_declaration(p)) {
    declarators(p, parse_type(p), sequence);
  } else if (!parse_is(p->next, end)) {
    do parse_add(p, sequence, parse_expression(p));
    while (parse_accept(p, ","));
  }
  parse_expect(p, end);
  return sequence;
}

// block = "{" statement* "}"
static const syntax *block(parser *p) {
  parse_expect(p, "{");
  syntax *s = parse_node(p, (syntax){.kind = SYNTAX_BLOCK});
  while (!parse_accept(p, "}")) {
    if (p->next->kind == TOKEN_END) stream_fail(p->c, s->line, "this '{' is never closed");
    parse_add(p, s, statement(p));
  }
  return s;
}

static const syntax *condition(parser *p) {
  parse_expect(p, "(");
  const syntax *test = parse_expression(p);
  parse_expect(p, ")");
  return test;
}

// added = (stream [";"] | NAME ["<" type ">"] [arguments] ";"), with ["to" NAME ("," NAME)*]
static const syntax *added(parser *p) {
  const stream_token *after = after_type(p);
  bool is_anonymous =
      after && (parse_is(after, "->") || parse_is(after, "{") || parse_is(p->next, "stateful"));
  const syntax *s;
  if (is_anonymous) {
    s = stream_of(p, false);
  } else {
    syntax *use = parse_node(p, (syntax){SYNTAX_USE, .text = parse_name(p)});
    if (parse_accept(p, "<")) use->a = parse_type(p), parse_expect(p, ">");
    if (parse_is(p->next, "(")) parse_arguments(p, use);
    s = use;
  }
  if (parse_accept(p, "to")) {
    do parse_name(p);
    while (parse_accept(p, ","));
    s = parse_refusal(p, "teleport messages");
  }
  if (!parse_accept(p, ";") && !is_anonymous) parse_expect(p, ";");
  return s;
}

// route = ("split" | "join") ("duplicate" | "roundrobin") [arguments] ";"
static const syntax *route(parser *p, syntax s) {
  s.is_late = strcmp(s.text, "split") == 0 && parse_accept(p, "duplicate");
  if (!s.is_late) parse_expect(p, "roundrobin");
  if (parse_is(p->next, "(")) parse_arguments(p, &s);
  parse_expect(p, ";");
  return parse_node(p, s);
}

// Returns false if no statement with a keyword is next.
static bool control(parser *p, syntax *s) {
  if (parse_accept(p, "if")) {
    s->kind = SYNTAX_IF, s->a = condition(p), s->b = statement(p);
    if (parse_accept(p, "else")) s->c = statement(p);
  } else if (parse_accept(p, "while")) {
    s->kind = SYNTAX_LOOP, s->b = condition(p), s->d = statement(p);
  } else if (parse_accept(p, "do")) {
    s->kind = SYNTAX_LOOP, s->is_late = true, s->d = statement(p);
    parse_expect(p, "while"), s->b = condition(p), parse_expect(p, ";");
  } else if (parse_accept(p, "for")) {
    s->kind = SYNTAX_LOOP, parse_expect(p, "("), s->a = simple(p, ";");
    if (!parse_is(p->next, ";")) s->b = parse_expression(p);
    parse_expect(p, ";"), s->c = simple(p, ")"), s->d = statement(p);
  } else if (parse_accept(p, "break") || parse_accept(p, "continue")) {
    s->kind = *s->text == 'b' ? SYNTAX_BREAK : SYNTAX_CONTINUE, parse_expect(p, ";");
  } else if (parse_accept(p, "return") || parse_accept(p, "enqueue")) {
    s->kind = *s->text == 'r' ? SYNTAX_RETURN : SYNTAX_ENQUEUE;
    if (s->kind == SYNTAX_ENQUEUE || !parse_is(p->next, ";")) s->a = parse_expression(p);
    parse_expect(p, ";");
  } else if (parse_accept(p, "add") || parse_accept(p, "body") || parse_accept(p, "loop")) {
    s->kind = SYNTAX_ADD, s->a = added(p);
  } else {
    return false;
  }
  return true;
}

static const syntax *statement(parser *p) {
  syntax s = {SYNTAX_ROUTE, p->next->line, .text = p->next->text};
  const syntax *result;
  parse_enter(p);
  if (parse_is(p->next, "{"))
    result = block(p);
  else if (parse_accept(p, "split") || parse_accept(p, "join"))
    result = route(p, s);
  else
    result = control(p, &s) ? parse_node(p, s) : simple(p, ";");
  p->depth--;
  return result;
}

// parameters = "(" [type NAME ("," type NAME)*] ")"
static void parameters(parser *p, syntax *owner) {
  parse_expect(p, "(");
  while (!parse_accept(p, ")")) {
    if (owner->list.count && !parse_accept(p, ",")) parse_unexpected(p, "',' or ')'");
    const syntax *type = parse_type(p);
    parse_add(p, owner, parse_node(p, (syntax){SYNTAX_DECLARE, .a = type, .text = parse_name(p)}));
  }
}

// rate = expression | "*" | "[" ... "]"
static const syntax *rate(parser *p) {
  if (parse_accept(p, "["))
    while (p->next->kind != TOKEN_END && !parse_is(p->next++, "]")) continue;
  else if (!parse_accept(p, "*"))
    return parse_expression(p);
  return parse_refusal(p, "dynamic rates");
}

// rates = (("peek" | "pop" | "push") rate)*
static void rates(parser *p, syntax *s) {
  while (!parse_is(p->next, "{")) {
    const syntax **slot = parse_accept(p, "peek")   ? &s->a
                          : parse_accept(p, "pop")  ? &s->b
                          : parse_accept(p, "push") ? &s->c
                                                    : NULL;
    if (!slot) parse_unexpected(p, "'peek', 'pop', 'push' or '{'");
    *slot = rate(p);
  }
}

// member = ("init" | "prework" | "work") rates block | "handler" NAME parameters block
//        | type NAME parameters rates block | declaration ";"
static void member(parser *p, syntax *members, const char *package) {
  syntax s = {SYNTAX_FUNCTION, p->next->line, .text = p->next->text};
  if (parse_accept(p, ";")) return;
  if (parse_accept(p, "init") || parse_accept(p, "prework") || parse_accept(p, "work")) {
    rates(p, &s);
  } else if (parse_accept(p, "handler")) {
    parse_add(p, members, parse_refusal(p, "teleport messages"));
    parse_name(p), parameters(p, &s);
  } else {
    s.a = parse_type(p);
    if (p->next->kind != TOKEN_WORD || !parse_is(p->next + 1, "(")) {
      declarators(p, s.a, members);
      parse_expect(p, ";");
      return;
    }
    s.text = parse_name(p);
    if (package) s.text = plan_format(p->c->arena, "%s.%s", package, s.text);
    parameters(p, &s);
    if (package && parse_accept(p, ";"))
      s.d = parse_refusal(p, "native functions");
    else
      rates(p, &(syntax){0}); // only the filter's own count
  }
  if (!s.d) s.d = block(p);
  parse_add(p, members, parse_node(p, s));
}

static syntax *members_of(parser *p, syntax *members, const char *package) {
  parse_expect(p, "{");
  if (!members) members = parse_node(p, (syntax){.kind = SYNTAX_SEQUENCE});
  while (!parse_accept(p, "}")) member(p, members, package);
  return members;
}

// stream = [type "->" type] (["stateful"] "filter" | "pipeline" | "splitjoin" | "feedbackloop")
//          [NAME [parameters]] ("{" member* "}" | block)
static const syntax *stream_of(parser *p, bool is_named) {
  syntax s = {.line = p->next->line};
  const stream_token *after = after_type(p);
  if (is_named || (after && parse_is(after, "->")))
    s.a = parse_type(p), parse_expect(p, "->"), s.b = parse_type(p);
  parse_accept(p, "stateful");
  s.kind = parse_accept(p, "filter")         ? SYNTAX_FILTER
           : parse_accept(p, "pipeline")     ? SYNTAX_PIPELINE
           : parse_accept(p, "splitjoin")    ? SYNTAX_SPLITJOIN
           : parse_accept(p, "feedbackloop") ? SYNTAX_FEEDBACK
                                             : SYNTAX_USE;
  if (s.kind == SYNTAX_USE)
    parse_unexpected(p, "'filter', 'pipeline', 'splitjoin' or 'feedbackloop'");
  if (is_named) s.text = parse_name(p);
  if (is_named && parse_is(p->next, "(")) parameters(p, &s);
  s.d = s.kind == SYNTAX_FILTER ? members_of(p, NULL, NULL) : block(p);
  return parse_node(p, s);
}

// program = (stream | "struct" NAME "{" member* "}" | "static" "{" member* "}"
//            | ("helper" | "native") NAME "{" member* "}" | ";")*
const syntax *stream_parse(stream_compiler *c, const char *text, size_t size) {
  parser *p = &(parser){c, stream_tokens(c, text, size), 0};
  syntax *program = parse_node(p, (syntax){SYNTAX_SEQUENCE, .line = 1});
  while (p->next->kind != TOKEN_END) {
    if (parse_accept(p, "struct")) {
      syntax *s = parse_node(p, (syntax){SYNTAX_STRUCT, .text = parse_name(p)});
      parse_add(p, program, members_of(p, s, NULL));
    } else if (parse_accept(p, "static")) {
      parse_add(p, program, parse_node(p, (syntax){SYNTAX_STATIC, .d = members_of(p, NULL, NULL)}));
    } else if (parse_accept(p, "helper") || parse_accept(p, "native")) {
      members_of(p, program, parse_name(p));
    } else if (!parse_accept(p, ";")) {
      parse_add(p, program, stream_of(p, true));
    }
  }
  return program;
}
