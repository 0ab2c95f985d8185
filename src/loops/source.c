#include "loops/source.h"

#include <string.h>

static const char *kept(arena *a, CXString string) {
  const char *text = clang_getCString(string);
  text = text ? arena_string(a, text, strlen(text)) : "";
  clang_disposeString(string);
  return text;
}

static uint32_t offset_of(CXSourceLocation location) {
  unsigned offset;
  clang_getExpansionLocation(location, NULL, NULL, NULL, &offset);
  return offset;
}

typedef struct gatherer {
  arena *arena;
  loops_cursors found;
  enum CXCursorKind kind; // 0 for the children, of any kind
} gatherer;

static enum CXChildVisitResult gather(CXCursor cursor, CXCursor parent, CXClientData data) {
  (void)parent;
  gatherer *g = data;
  if (!g->kind || cursor.kind == g->kind) VEC_PUSH(g->arena, &g->found, cursor);
  return g->kind ? CXChildVisit_Recurse : CXChildVisit_Continue;
}

loops_cursors loops_find(arena *a, CXCursor root, enum CXCursorKind kind) {
  gatherer g = {a, .kind = kind};
  if (root.kind == kind) VEC_PUSH(a, &g.found, root);
  clang_visitChildren(root, gather, &g);
  return g.found;
}

loops_cursors loops_children(arena *a, CXCursor cursor) {
  return loops_find(a, cursor, 0);
}

const char *loops_spelling(arena *a, CXCursor cursor) {
  return kept(a, clang_getCursorSpelling(cursor));
}

const char *loops_type_spelling(arena *a, CXType type) {
  return kept(a, clang_getTypeSpelling(type));
}

CXType loops_type(CXCursor cursor) {
  return clang_getCanonicalType(clang_getCursorType(cursor));
}

CXCursor loops_bare(arena *a, CXCursor cursor) {
  while (cursor.kind == CXCursor_ParenExpr || cursor.kind == CXCursor_UnexposedExpr) {
    loops_cursors inside = loops_children(a, cursor);
    // An implicit conversion covers exactly its operand; va_arg and its like cover more.
    if (inside.count != 1 ||
        (cursor.kind == CXCursor_UnexposedExpr &&
         !clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(inside.items[0]))))
      break;
    cursor = inside.items[0];
  }
  return cursor;
}

CXCursor loops_variable(arena *a, CXCursor cursor) {
  cursor = loops_bare(a, cursor);
  CXCursor declaration = clang_getCursorReferenced(cursor);
  bool is_variable = cursor.kind == CXCursor_DeclRefExpr && (declaration.kind == CXCursor_VarDecl ||
                                                             declaration.kind == CXCursor_ParmDecl);
  return is_variable ? clang_getCanonicalCursor(declaration) : clang_getNullCursor();
}

bool loops_is_loop(CXCursor cursor) {
  return cursor.kind == CXCursor_ForStmt || cursor.kind == CXCursor_WhileStmt ||
         cursor.kind == CXCursor_DoStmt;
}

bool loops_is_array(CXType type) {
  return type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray ||
         type.kind == CXType_VariableArray;
}

uint32_t loops_line(CXCursor cursor) {
  unsigned line;
  clang_getExpansionLocation(clang_getRangeStart(clang_getCursorExtent(cursor)), NULL, &line, NULL,
                             NULL);
  return line;
}

uint32_t loops_start(CXCursor cursor) {
  return offset_of(clang_getRangeStart(clang_getCursorExtent(cursor)));
}

static bool is_in_file(const loops_source *s, CXSourceLocation location) {
  CXFile file;
  clang_getExpansionLocation(location, &file, NULL, NULL, NULL);
  return file && clang_File_isEqual(file, s->file);
}

bool loops_is_own(const loops_source *s, CXCursor cursor) {
  CXSourceRange extent = clang_getCursorExtent(cursor);
  return is_in_file(s, clang_getRangeStart(extent)) && is_in_file(s, clang_getRangeEnd(extent));
}

uint32_t loops_token_at(const loops_source *s, uint32_t offset) {
  uint32_t low = 0, high = s->tokens.count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (s->tokens.items[middle].start < offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

uint32_t loops_end(const loops_source *s, CXCursor statement) {
  if (!loops_is_own(s, statement)) return 0;
  if (statement.kind == CXCursor_ForStmt || statement.kind == CXCursor_WhileStmt ||
      statement.kind == CXCursor_IfStmt || statement.kind == CXCursor_SwitchStmt) {
    loops_cursors parts = loops_children(s->arena, statement);
    return loops_end(s, parts.items[parts.count - 1]);
  }
  uint32_t end = offset_of(clang_getRangeEnd(clang_getCursorExtent(statement)));
  if (statement.kind == CXCursor_CompoundStmt) return end && s->text[end - 1] == '}' ? end : 0;
  if (statement.kind == CXCursor_NullStmt) return end && s->text[end - 1] == ';' ? end : 0;
  // An expression that ends in a macro's argument is said to end at the macro's name.
  uint32_t at = loops_token_at(s, end);
  if (at + 1 < s->tokens.count && s->tokens.items[at].start == end &&
      *s->tokens.items[at + 1].text == '(' && *s->tokens.items[at].text != ';') {
    int depth = 0;
    do {
      char first = *s->tokens.items[++at].text;
      depth += (first == '(') - (first == ')');
    } while (depth && at + 1 < s->tokens.count);
    at++;
  }
  return at < s->tokens.count && *s->tokens.items[at].text == ';' ? s->tokens.items[at].end : 0;
}

bool loops_has_word(const loops_source *s, const char *word) {
  return map_get(&s->words, word, strlen(word));
}

const char *loops_new_name(loops_source *s, const char *wish) {
  for (int n = 1;; n++) {
    const char *name = n == 1 ? wish : plan_format(s->arena, "%s_%d", wish, n);
    if (!loops_has_word(s, name) && !(*map_insert(s->arena, &s->taken, name, strlen(name)))++)
      return name;
  }
}

bool loops_for_parts(const loops_source *s, CXCursor loop, CXCursor parts[4]) {
  loops_cursors given = loops_children(s->arena, loop);
  for (uint32_t i = 0; i < 3; i++)
    parts[i] = given.count == 4 ? given.items[i] : clang_getNullCursor();
  parts[3] = given.items[given.count - 1];
  if (given.count == 4 || given.count == 1) return true;
  uint32_t at = loops_token_at(s, loops_start(loop)), marks[2], found = 0;
  if (!loops_is_own(s, loop) || at == s->tokens.count ||
      strcmp(s->tokens.items[at].text, "for") != 0)
    return false;
  for (; at < s->tokens.count && found < 2; at++)
    if (*s->tokens.items[at].text == ';') marks[found++] = s->tokens.items[at].start;
  if (found < 2 || marks[1] > loops_start(parts[3])) return false;
  for (uint32_t i = 0; i + 1 < given.count; i++) {
    uint32_t start = loops_start(given.items[i]);
    parts[(start > marks[0]) + (start > marks[1])] = given.items[i];
  }
  return true;
}

static uint32_t directive_end(const loops_source *s, uint32_t at) {
  for (; at < s->size; at++) {
    if (s->text[at] != '\n') continue;
    uint32_t last = at - 1 - (s->text[at - 1] == '\r');
    if (s->text[last] != '\\') break;
  }
  return at;
}

static bool is_skipped(const CXSourceRangeList *skipped, uint32_t offset) {
  for (unsigned i = 0; i < skipped->count; i++)
    if (offset >= offset_of(clang_getRangeStart(skipped->ranges[i])) &&
        offset < offset_of(clang_getRangeEnd(skipped->ranges[i])))
      return true;
  return false;
}

static void read_tokens(loops_source *s) {
  arena *a = s->arena;
  CXToken *tokens;
  unsigned count;
  clang_tokenize(s->unit,
                 clang_getRange(clang_getLocationForOffset(s->unit, s->file, 0),
                                clang_getLocationForOffset(s->unit, s->file, s->size)),
                 &tokens, &count);
  CXSourceRangeList *skipped = clang_getSkippedRanges(s->unit, s->file);
  loops_pragma directive = {0};
  loops_pragma *pragma = NULL;
  for (unsigned i = 0; i < count; i++) {
    if (clang_getTokenKind(tokens[i]) == CXToken_Comment) continue;
    CXSourceRange extent = clang_getTokenExtent(s->unit, tokens[i]);
    loops_token token = {offset_of(clang_getRangeStart(extent)),
                         offset_of(clang_getRangeEnd(extent)),
                         kept(a, clang_getTokenSpelling(s->unit, tokens[i]))};
    if (token.start >= directive.end && strcmp(token.text, "#") == 0) {
      directive = (loops_pragma){token.start, directive_end(s, token.end), NULL};
      pragma = NULL;
    } else if (token.start >= directive.end) {
      if (!is_skipped(skipped, token.start)) VEC_PUSH(a, &s->tokens, token);
    } else if (pragma) {
      pragma->text = plan_format(a, "%s%s%s", pragma->text, *pragma->text ? " " : "", token.text);
      pragma->end = token.end;
    } else if (!directive.text) {
      directive.text = "";
      if (strcmp(token.text, "pragma") != 0 || is_skipped(skipped, token.start)) continue;
      VEC_PUSH(a, &s->pragmas, directive);
      pragma = &s->pragmas.items[s->pragmas.count - 1];
    }
  }
  clang_disposeSourceRangeList(skipped);
  clang_disposeTokens(s->unit, tokens, count);
}

static const char *errors_of(loops_source *s) {
  plan_text text = {0};
  for (unsigned i = 0; i < clang_getNumDiagnostics(s->unit); i++) {
    CXDiagnostic diagnostic = clang_getDiagnostic(s->unit, i);
    if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error)
      plan_write(s->arena, &text, "%s\n",
                 kept(s->arena,
                      clang_formatDiagnostic(diagnostic, clang_defaultDiagnosticDisplayOptions())));
    clang_disposeDiagnostic(diagnostic);
  }
  return plan_string(s->arena, text);
}

bool loops_open(loops_source *s, arena *a, const char *path, loops_words flags,
                const char **errors) {
  *s = (loops_source){.arena = a, .path = path, .index = clang_createIndex(0, 0)};
  if (clang_parseTranslationUnit2(s->index, path, flags.items, (int)flags.count, NULL, 0,
                                  CXTranslationUnit_DetailedPreprocessingRecord,
                                  &s->unit) != CXError_Success) {
    *errors = plan_format(a, "%s: error: clang cannot read this file with these flags\n", path);
    return false;
  }
  *errors = errors_of(s);
  if (**errors) return false;
  size_t size = 0;
  s->file = clang_getFile(s->unit, path);
  s->text = clang_getFileContents(s->unit, s->file, &size);
  s->size = (uint32_t)size;
  read_tokens(s);
  VEC_EACH (token, &s->tokens) *map_insert(a, &s->words, token->text, strlen(token->text)) = true;
  loops_cursors all = loops_children(a, clang_getTranslationUnitCursor(s->unit));
  VEC_EACH (cursor, &all)
    if (cursor->kind == CXCursor_FunctionDecl && clang_isCursorDefinition(*cursor) &&
        loops_is_own(s, *cursor))
      VEC_PUSH(a, &s->functions, *cursor);
  return true;
}

void loops_close(loops_source *s) {
  if (s->unit) clang_disposeTranslationUnit(s->unit);
  clang_disposeIndex(s->index);
}
