// Cuts SQL into tokens, and parses a statement. The parser is PostgreSQL's, so it gets a copy in
// which some of DuckDB's spellings have been replaced by others of the same length.
#include <ctype.h>
#include <pg_query.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "query/sql/sql.h"

enum { MOST_RUN = 100000, MOST_INSERTIONS = 200 };
static const char alias[] = "\" \"";

static bool is_letter(char c) {
  return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

// An unfinished comment is left to the parser.
static const char *after_blanks(const char *at) {
  for (;;) {
    const char *end = at;
    if (isspace((unsigned char)*at)) end++;
    if (at[0] == '-' && at[1] == '-') end += strcspn(at, "\r\n");
    for (int depth = 0; *end && ((end == at && end[0] == '/' && end[1] == '*') || depth);) {
      int step = end[0] == '/' && end[1] == '*' ? 1 : end[0] == '*' && end[1] == '/' ? -1 : 0;
      depth += step, end += step ? 2 : 1;
      if (depth && !*end) return at;
    }
    if (end == at) return at;
    at = end;
  }
}

query_token query_next_token(const char *at) {
  const char *end = at = after_blanks(at);
  bool has_escapes = tolower((unsigned char)*at) == 'e' && at[1] == '\'';
  char quote = at[has_escapes];
  if (quote == '\'' || quote == '"') {
    for (end += 1 + has_escapes; *end && (*end != quote || end[1] == quote); end++)
      end += *end == quote || (has_escapes && *end == '\\' && end[1]);
    end += *end != 0;
  } else if ((at[0] == '$' && at[1] == '$') || (at[0] == '/' && at[1] == '*')) {
    end = *at == '$' ? strstr(at + 2, "$$") : NULL;
    end = end ? end + 2 : at + strlen(at);
  } else {
    while (is_letter(*end)) end++;
    end += end == at && *at;
  }
  return (query_token){at, (uint32_t)(end - at)};
}

bool query_is_word(query_token t, const char *word) {
  return strlen(word) == t.length && strncasecmp(t.at, word, t.length) == 0;
}

bool query_sql_is_whole(const char *text) {
  query_token last = {";", 1};
  for (query_token t = query_next_token(text); t.length; t = query_next_token(t.at + t.length))
    last = t;
  return *last.at == ';';
}

const query_token *query_token_at(const query_sql *text, const char *at) {
  uint32_t low = 0, high = text->tokens.count;
  while (high - low > 1)
    *(text->tokens.items[(low + high) / 2].at <= at ? &low : &high) = (low + high) / 2;
  return &text->tokens.items[low];
}

static const char *lowered(arena *a, const char *word, size_t length) {
  char *copy = arena_string(a, word, length);
  for (char *c = copy; *c; c++) *c = (char)tolower((unsigned char)*c);
  return copy;
}

bool query_mentions_word(const query_scope *s, const char *name) {
  size_t length = strlen(name);
  return s->text->has_star || strchr(name, '"') ||
         map_get(&s->text->words, lowered(&s->q->arena, name, length), length);
}

// The parser recurses over its tree, whose depth is at most the tokens between two commas, with
// those of what they enclose.
static void check_depth(query *q, const query_sql *text) {
  uint32_t depth = 0, runs[QUERY_MOST_NESTING + 1] = {0}, longest[QUERY_MOST_NESTING + 1] = {0},
           links = 0;
  VEC_EACH (t, &text->tokens) {
    if (*t->at == '(' && ++depth > QUERY_MOST_NESTING)
      query_fail(q, t->at, "brackets are nested more than %d deep", QUERY_MOST_NESTING);
    if (*t->at == '(') runs[depth] = longest[depth] = 0;
    if (*t->at == ')' && depth) depth--, runs[depth] += longest[depth + 1];
    runs[depth] = *t->at == ',' ? 0 : runs[depth] + 1;
    longest[depth] = MAX_OF(longest[depth], runs[depth]);
    links +=
        query_is_word(*t, "select") || query_is_word(*t, "join") || query_is_word(*t, "values");
    if (runs[depth] > MOST_RUN || links > QUERY_MOST_NODES)
      query_fail(q, t->at, "this statement is too long a chain of operators");
  }
}

static void overwrite(char *place, const query_token *t, const char *word) {
  for (uint32_t i = 0; i < t->length; i++) place[i] = (char)(*word ? *word++ : ' ');
}

// What DuckDB's grammar has and this one lacks, if the token shows it; or NULL.
static const char *foreign_form(query *q, const query_token *first, const query_token *t) {
  query_token before = t > first ? t[-1] : (query_token){"(", 1};
  if (query_is_word(*t, "from") && *before.at == '(') return "FROM before SELECT";
  if (query_is_word(*t, "from") && *before.at == ',') return "a comma before FROM";
  if (query_is_word(*t, "by") && query_is_word(t[1], "name") &&
      (query_is_word(before, "union") || query_is_word(before, "all")))
    return "UNION BY NAME";
  if (*t->at == '\'' && (query_is_word(before, "from") || query_is_word(before, "join")) &&
      memchr(t->at, '.', t->length))
    return "a file's name in FROM, instead of its table's,";
  bool is_foreign =
      query_is_word(*t, "try_cast") || query_is_word(*t, "qualify") || query_is_word(*t, "pivot") ||
      query_is_word(*t, "unpivot") ||
      ((query_is_word(*t, "exclude") || query_is_word(*t, "replace")) && *before.at == '*');
  return is_foreign ? plan_format(&q->arena, "%.*s", (int)t->length, t->at) : NULL;
}

static void respell(query *q, query_sql *text, char *copy) {
  const query_token *first = text->tokens.items;
  for (const query_token *t = first; t->length; t++) {
    char *own = copy + (t->at - first->at);
    bool is_quoted = *t->at == '"' && t->length > 2,
         follows_by = t > first && query_is_word(t[-1], "by");
    if (is_quoted || is_letter(*t->at)) {
      uint32_t length = t->length - 2 * is_quoted;
      *map_insert(&q->arena, &text->words, lowered(&q->arena, t->at + is_quoted, length), length) =
          1;
    }
    bool is_item = t > first && (strchr(",.", *t[-1].at) || query_is_word(t[-1], "select") ||
                                 query_is_word(t[-1], "distinct"));
    bool is_idle = t > first + 2 && query_is_word(t[-3], "exists");
    text->has_star |= (*t->at == '*' && is_item && !is_idle) || query_is_word(*t, "natural");
    if ((*own == '/' || *own == '=') && t->length == 1 && own[1] == *own) own[1] = ' ';
    if (query_is_word(t[1], "join") &&
        (query_is_word(*t, "asof") || query_is_word(*t, "positional")))
      query_fail(q, t->at, "%.*s JOIN is not supported", (int)t->length, t->at);
    if (query_is_word(t[1], "join") && (query_is_word(*t, "semi") || query_is_word(*t, "anti")))
      overwrite(own, t, "left");
    if (t > first && *t[-1].at == '\'' && query_is_word(*t, "day") &&
        strncmp(t[1].at, "(3)", 3) == 0) // a precision
      memset(own + (t[1].at - t->at), ' ', 3);
    const char *form = foreign_form(q, first, t);
    if (form) text->foreign = form, text->foreign_at = t->at;
    if (follows_by && query_is_word(*t, "all")) overwrite(own, t, "\"*\"");
    if (t == first && query_is_word(*t, "describe")) overwrite(own, t, "show");
    if (t > first && query_is_word(t[-1], "interval") && isdigit((unsigned char)*own) &&
        own[-1] == ' ' && own[t->length] == ' ')
      own[-1] = own[t->length] = '\'';
  }
}

static const char *original(const query_sql *text, int64_t offset) {
  for (uint32_t i = text->insertions.count; i--;)
    if (offset >= text->insertions.items[i])
      offset = MAX_OF(offset - (int64_t)strlen(alias), text->insertions.items[i]);
  return text->tokens.items[0].at + MAX_OF(offset - 1, 0);
}

const char *query_place(const query_scope *s, const json_t *tree) {
  const json_t *location = QUERY_GET(tree, "location");
  if (json_integer_value(location) > 0) return original(s->text, json_integer_value(location));
  const char *first = s->text->tokens.items[0].at, *found = first;
  for (size_t i = 0; i < json_array_size(tree) && found == first; i++)
    found = query_place(s, json_array_get(tree, i));
  for (void *i = json_object_iter((json_t *)tree); i && found == first;
       i = json_object_iter_next((json_t *)tree, i))
    found = query_place(s, json_object_iter_value(i));
  return found;
}

// Gives the subquery that opens there the alias that PostgreSQL wants.
static char *with_alias(query *q, query_sql *text, char *copy, const char *open) {
  query_token t = query_next_token(open);
  for (int depth = 0; t.length && (depth += (*t.at == '(') - (*t.at == ')'));)
    t = query_next_token(t.at + t.length);
  uint32_t offset = (uint32_t)(t.at + t.length - copy);
  VEC_PUSH(&q->arena, &text->insertions, offset);
  return (char *)plan_format(&q->arena, "%.*s%s%s", (int)offset, copy, alias, copy + offset);
}

static void parse(query *q, query_sql *text, char *copy) {
  json_set_alloc_funcs(fatal_malloc, free); // or a lack of memory would look like bad text
  for (;;) {
    PgQueryParseResult result = pg_query_parse(copy);
    const char *why = result.error ? plan_format(&q->arena, "%.300s", result.error->message) : NULL,
               *at = copy;
    json_error_t error;
    json_t *tree = why ? NULL : json_loads(result.parse_tree, 0, &error);
    for (int left = why ? result.error->cursorpos - 1 : 0; left > 0 && *at; left--)
      for (at++; (*at & 0xc0) == 0x80;) at++;
    pg_query_free_parse_result(result);
    if (tree) {
      VEC_PUSH(&q->arena, &q->trees, tree);
      text->kind = query_kind_of(QUERY_GET(json_array_get(QUERY_GET(tree, "stmts"), 0), "stmt"),
                                 &text->tree);
      return;
    }
    if (!why)
      why = json_error_code(&error) == json_error_stack_overflow
                ? "this statement is nested too deeply"
                : "this statement is not UTF-8";
    if (text->foreign && strstr(why, "syntax error"))
      query_fail(q, text->foreign_at, "%s is not supported", text->foreign);
    if (!strstr(why, "in FROM must have an alias") || *at != '(' ||
        text->insertions.count == MOST_INSERTIONS)
      query_fail(q, original(text, at - copy), "%.*s", (int)strcspn(why, "\r\n"), why);
    copy = with_alias(q, text, copy, at);
  }
}

// The copy starts with a space, since the tree leaves out a location of 0.
const query_sql *query_parse_sql(query *q, const char *start, const char *end) {
  query_sql *text = ARENA_NEW(&q->arena, query_sql);
  for (query_token t = query_next_token(start); t.at < end; t = query_next_token(t.at + t.length))
    VEC_PUSH(&q->arena, &text->tokens, t);
  VEC_PUSH(&q->arena, &text->tokens, (query_token){end, 0});
  check_depth(q, text);
  start = text->tokens.items[0].at;
  char *copy = (char *)plan_format(&q->arena, " %.*s", (int)(end - start), start);
  respell(q, text, copy + 1);
  parse(q, text, copy);
  return text;
}
