// Describes operators to the fusion pass. A filter, a map and the left side of a join depend only
// on their own row, so they can join their child's kernel. A group and a sort depend on all of
// their input: they can join its kernel too, but their rows start another.
#include "base/bits.h"
#include "plan/fusion.h"
#include "query/planner/planner.h"

enum { JOIN_WORDS = 2, WORDS_PER_HELD = 2 }; // arithmetic needs about as many again as are held

typedef struct kernel {
  query_columns held; // that its tests have read
  uint32_t joins;
  bool only_scans;
} kernel;

typedef struct link {
  query_node *node;
  plan_group *child, *own;
} link;

typedef struct graph {
  query *q;
  plan_fusion fusion;
  VEC(link) links;
} graph;

static int64_t held_words(const kernel *k) {
  int64_t words = (int64_t)JOIN_WORDS * k->joins;
  VEC_EACH (column, &k->held) {
    const query_vector *known = (*column)->statistics;
    words += known ? MAX_OF(query_width(known->format) / 4, 1) : 2;
  }
  return words;
}

// What the second reads it needs in either case, so only what the first holds counts against them.
static plan_merger propose(void *context, arena *scratch, void *from, void *to) {
  (void)scratch;
  query *q = context;
  const kernel *first = from, *second = to;
  if (q->without & QUERY_FUSION && !first->only_scans) return (plan_merger){0};
  kernel *both = ARENA_NEW(&q->arena, kernel);
  both->joins = first->joins + second->joins;
  VEC_EACH (column, &first->held) VEC_PUSH(&q->arena, &both->held, *column);
  VEC_EACH (column, &second->held) query_add_column(q, &both->held, *column);
  return (plan_merger){both, {.words = WORDS_PER_HELD * held_words(first)}};
}

static plan_group *new_group(graph *g, kernel k) {
  return plan_new_group(&g->fusion, arena_copy(&g->q->arena, &k, sizeof k));
}

// Returns the group that has the operator's rows.
static plan_group *add_operator(graph *g, query_node *node) {
  VEC_EACH (rule, &node->rules) add_operator(g, rule->node);
  if (node->other) add_operator(g, node->other);
  if (!node->child) return new_group(g, (kernel){.only_scans = node->kind == QUERY_SCAN});
  kernel k = {.joins = node->other != NULL};
  VEC_EACH (test, &node->tests) query_add_mentions(g->q, &k.held, *test);
  link l = {node, add_operator(g, node->child), new_group(g, k)};
  plan_add_feed(&g->fusion, l.child, l.own);
  VEC_PUSH(&g->q->arena, &g->links, l);
  return node->kind == QUERY_GROUP || node->kind == QUERY_SORT ? new_group(g, (kernel){0}) : l.own;
}

void query_fuse(query *q, const model_gpu *gpu, query_node *node) {
  graph g = {q, .fusion = {&q->arena, gpu, q, .propose = propose}};
  add_operator(&g, node);
  plan_fuse(&g.fusion);
  VEC_EACH (l, &g.links) l->node->is_fused = plan_kernel_of(l->child) == plan_kernel_of(l->own);
}
