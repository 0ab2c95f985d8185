// Reads the parser's tree.
#include <string.h>

#include "query/sql/sql.h"

const char *query_kind_of(const json_t *node, const json_t **body) {
  void *first = json_object_iter((json_t *)node);
  *body = json_object_iter_value(first);
  return first ? json_object_iter_key(first) : "";
}

const json_t *query_body(const json_t *node, const char *kind) {
  return QUERY_GET(node, kind);
}

const char *query_string(const json_t *object, const char *key) {
  return json_string_value(QUERY_GET(object, key));
}

bool query_says(const json_t *object, const char *key, const char *value) {
  const char *own = query_string(object, key);
  return own && strcmp(own, value) == 0;
}

const char *query_word(const json_t *list, int index) {
  return query_string(
      query_body(json_array_get(list, (size_t)index + (index < 0 ? json_array_size(list) : 0)),
                 "String"),
      "sval");
}

bool query_contains(const json_t *tree, const char *kind, bool (*test)(const json_t *body)) {
  const json_t *body = query_body(tree, kind);
  if (body && (!test || test(body))) return true;
  QUERY_EACH(item, tree)
  if (query_contains(item, kind, test)) return true;
  for (void *i = json_object_iter((json_t *)tree); i; i = json_object_iter_next((json_t *)tree, i))
    if (strcmp(json_object_iter_key(i), "subselect") != 0 &&
        query_contains(json_object_iter_value(i), kind, test))
      return true;
  return false;
}

void query_refuse(const query_scope *s, const json_t *tree, const char *what) {
  query_fail(s->q, query_place(s, tree), "%s is not supported", what);
}
