// Prints a plan, and the kernels that its operators have been fused into.
#include <inttypes.h>

#include "query/result.h"
#include "query/run/machine.h"

const char *query_describe(query *q, const query_expr *e) {
  static const char *const signs[] = {[QUERY_ADD] = "+",
                                      "-",
                                      "*",
                                      "/",
                                      "%",
                                      "//",
                                      "=",
                                      "is",
                                      "<",
                                      "<=",
                                      "and",
                                      "or",
                                      "not",
                                      "is_null",
                                      "if",
                                      "coalesce",
                                      "convert",
                                      [QUERY_ONLY] = "only",
                                      "interval"};
  arena *a = &q->arena;
  char room[QUERY_SHOWN_BYTES];
  if (e->op == QUERY_COLUMN || e->op == QUERY_ROW) return e->column ? e->column->name : "row";
  if (e->op == QUERY_CONSTANT) {
    query_text text =
        e->value.is_null ? query_text_of("NULL") : query_show(e->type, e->value, room);
    return plan_format(a, e->type.kind > QUERY_DOUBLE && !e->value.is_null ? "'%.*s'" : "%.*s",
                       (int)text.length, text.bytes);
  }
  bool is_infix = e->op <= QUERY_OR;
  plan_text text = {0};
  for (uint32_t i = 0; i < e->count; i++) {
    const query_expr *arg = e->args[i];
    bool has_brackets = is_infix && arg->count && arg->op <= QUERY_OR &&
                        (arg->op > e->op || (arg->op <= QUERY_FLOOR && e->op <= QUERY_FLOOR));
    plan_write_item(a, &text, is_infix ? plan_format(a, " %s ", signs[e->op]) : ", ",
                    plan_format(a, has_brackets ? "(%s)" : "%s", query_describe(q, arg)));
  }
  return is_infix ? plan_string(a, text)
                  : plan_format(a, "%s(%s)",
                                e->function ? e->function->name
                                : e->name   ? e->name
                                            : signs[e->op],
                                plan_string(a, text));
}

static const char *details(query *q, const query_node *node) {
  static const char *const aggregates[] = {"", "count", "sum", "min", "max"};
  arena *a = &q->arena;
  plan_text text = {0};
  VEC_EACH (test, &node->tests) plan_write_item(a, &text, "; ", query_describe(q, *test));
  VEC_EACH (d, &node->definitions) {
    const char *own =
        d->value && node->kind != QUERY_SCAN ? query_describe(q, d->value) : d->column->name;
    if (d->aggregate)
      own = plan_format(a, "%s(%s%s)", aggregates[d->aggregate], d->is_distinct ? "distinct " : "",
                        own);
    plan_write_item(a, &text, ", ", plan_format(a, "%s%s", own, d->descends ? " desc" : ""));
  }
  if (node->kind == QUERY_SORT && node->limit >= 0)
    plan_write_item(a, &text, "; ", plan_format(a, "the first %" PRId64, node->limit));
  return plan_for_comment(a, plan_string(a, text));
}

typedef struct explainer {
  query *q;
  VEC(const query_source *) sources; // that are computed, and have been met
} explainer;

static void note_source(explainer *x, const query_source *source) {
  if (source->stratum) source = source->stratum->members.items[0];
  VEC_EACH (known, &x->sources)
    if (*known == source) return;
  if (source->node || source->stratum) VEC_PUSH(&x->q->arena, &x->sources, source);
}

static void print_node(explainer *x, const query_node *node, int depth) {
  static const char *const kinds[] = {"scan",      "filter",    "map",       "group",
                                      "sort",      "repeat",    "union",     "join",
                                      "left join", "semi join", "anti join", "mark join"};
  query *q = x->q;
  bool is_shown = node->kind != QUERY_MAP || node->definitions.count;
  const char *more = details(q, node),
             *kernel = node->kernel ? plan_format(&q->arena, "%u", node->kernel) : "";
  if (is_shown)
    fprintf(q->out, "%6s %11.0f  %*s%s%s%s%s%s\n", kernel, node->rows, 2 * depth, "",
            kinds[node->kind], node->source ? " " : "", node->source ? node->source->name : "",
            *more ? ": " : "", more);
  if (node->source) note_source(x, node->source);
  if (node->child) print_node(x, node->child, depth + is_shown);
  if (node->other) print_node(x, node->other, depth + 1);
  VEC_EACH (rule, &node->rules) print_node(x, rule->node, depth + 1);
}

void query_explain(query *q, const query_node *node, bool has_times) {
  explainer x = {.q = q};
  fprintf(q->out, "%6s %11s  %s\n", "kernel", "est. rows", "operator");
  print_node(&x, node, 0);
  for (uint32_t i = 0; i < x.sources.count; i++) {
    const query_source *source = x.sources.items[i];
    if (source->node)
      fprintf(q->out, "%20s%s is:\n", "", source->name), print_node(&x, source->node, 1);
    for (uint32_t k = 0; source->stratum && k < source->stratum->rules.count; k++) {
      const query_rule *rule = &source->stratum->rules.items[k];
      fprintf(q->out, "%20s%s gets%s:\n", "", rule->target->name,
              rule->repeats ? ", in every round" : "");
      print_node(&x, rule->node, 1);
    }
  }
  fprintf(q->out,
          has_times ? "\nkernel   rows read  segments         ms  fuses\n" : "\nkernel  fuses\n");
  VEC_EACH (k, &q->machine->kernels) {
    fprintf(q->out, "%6td ", k - q->machine->kernels.items + 1);
    if (has_times)
      fprintf(q->out, "%11" PRIu64 " %9" PRIu64 " %10.3f ", k->rows, k->segments, 1e3 * k->seconds);
    fprintf(q->out, " %s\n", k->story);
  }
}
