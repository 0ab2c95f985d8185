// Edges, and walks along them.
#include <stdlib.h>
#include <string.h>

#include "runtime/graph/graph.h"

size_t rt_edges_find(const rt_edges *edges, const rt_node *node) {
  size_t i = 0;
  while (i < edges->count && edges->nodes[i] != node) i++;
  return i;
}

// The arrays' room is the count, rounded up to a power of two.
static void append(rt_edges *edges, rt_node *node, const CUgraphEdgeData *data) {
  if ((edges->count & (edges->count - 1)) == 0) {
    size_t room = edges->count ? 2 * edges->count : 1;
    edges->nodes = rt_resize(edges->nodes, room, sizeof *edges->nodes);
    edges->data = rt_resize(edges->data, room, sizeof *edges->data);
  }
  edges->nodes[edges->count] = node;
  edges->data[edges->count++] = data ? *data : (CUgraphEdgeData){0};
}

static void remove_edge(rt_edges *edges, const rt_node *node) {
  size_t i = rt_edges_find(edges, node), rest = --edges->count - i;
  memmove(&edges->nodes[i], &edges->nodes[i + 1], rest * sizeof *edges->nodes);
  memmove(&edges->data[i], &edges->data[i + 1], rest * sizeof *edges->data);
}

void rt_edges_add(rt_edges *edges, rt_node *node, const CUgraphEdgeData *data) {
  if (rt_edges_find(edges, node) == edges->count) append(edges, node, data);
}

void rt_edges_add_all(rt_edges *edges, const rt_edges *more) {
  for (size_t i = 0; i < more->count; i++)
    rt_edges_add(edges, more->nodes[i], more->data ? &more->data[i] : NULL);
}

void rt_edges_clear(rt_edges *edges) {
  free(edges->nodes);
  free(edges->data);
  *edges = (rt_edges){0};
}

void rt_graph_connect(rt_node *from, rt_node *to, const CUgraphEdgeData *data) {
  append(&from->dependents, to, data);
  append(&to->dependencies, from, data);
}

void rt_graph_disconnect(rt_node *from, rt_node *to) {
  remove_edge(&from->dependents, to);
  remove_edge(&to->dependencies, from);
}

static void visit_all(rt_edges *unexplored, const rt_edges *nodes, uint64_t walk) {
  for (size_t i = 0; i < nodes->count; i++) {
    if (nodes->nodes[i]->visit != walk) append(unexplored, nodes->nodes[i], NULL);
    nodes->nodes[i]->visit = walk;
  }
}

uint64_t rt_graph_mark_ancestors(const rt_edges *nodes) {
  static uint64_t walks;
  rt_edges found = {0};
  visit_all(&found, nodes, ++walks);
  for (size_t i = 0; i < found.count; i++) visit_all(&found, &found.nodes[i]->dependencies, walks);
  rt_edges_clear(&found);
  return walks;
}

static bool inner_has_cycle(const rt_node *node) {
  rt_graph *const *inner;
  for (size_t i = rt_node_inner(node, &inner); i-- > 0;)
    if (rt_graph_has_cycle(inner[i])) return true;
  return false;
}

// Without a cycle, every node comes to have all its dependencies in the sorted part.
bool rt_graph_has_cycle(const rt_graph *graph) {
  size_t *sorted_dependencies = rt_alloc(graph->node_count * sizeof(size_t));
  rt_edges sorted = {0};
  bool inside = false;
  for (size_t i = 0; i < graph->node_count; i++) {
    if (graph->nodes[i]->dependencies.count == 0) append(&sorted, graph->nodes[i], NULL);
    inside = inside || inner_has_cycle(graph->nodes[i]);
  }
  for (size_t i = 0; i < sorted.count; i++) {
    const rt_edges *next = &sorted.nodes[i]->dependents;
    for (size_t j = 0; j < next->count; j++)
      if (++sorted_dependencies[next->nodes[j]->index] == next->nodes[j]->dependencies.count)
        append(&sorted, next->nodes[j], NULL);
  }
  bool has_cycle = inside || sorted.count < graph->node_count;
  rt_edges_clear(&sorted);
  free(sorted_dependencies);
  return has_cycle;
}
