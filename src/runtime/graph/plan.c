// Turning graphs into tasks. A launch is planned at once, so that its events are pending from then
// on; only the body of a conditional node is planned when it is known to run.
#include <stdlib.h>
#include <string.h>

#include "runtime/context.h"
#include "runtime/graph/executable.h"

static rt_span plan_node(rt_context *context, const rt_node *node) {
  static const rt_operation nothing = {.kind = RT_NOTHING};
  const rt_operation *operation = &node->operation;
  bool skipped = node->is_disabled ||
                 (operation->kind == RT_TRANSFER && rt_transfer_is_empty(&operation->transfer));
  if (node->context && node->context->is_active) context = node->context;
  return rt_task_plan(context, skipped ? &nothing : operation);
}

// Programs leave out the edge from the kernel that sets a condition to the node that reads it, and
// an H100 runs the two in the order in which they were made. Only roots are ordered so, since that
// cannot close a cycle.
static void follow_setters(const rt_graph *graph, const rt_span *spans, size_t index) {
  const rt_node *node = graph->nodes[index];
  if (node->operation.kind != RT_CONDITIONAL || node->dependencies.count) return;
  uint64_t handle = node->operation.conditional.handle;
  for (size_t i = 0; i < index; i++) {
    const rt_operation *earlier = &graph->nodes[i]->operation;
    if (earlier->kind == RT_LAUNCH && graph->nodes[i]->dependencies.count == 0 &&
        earlier->data_size && memmem(earlier->data, earlier->data_size, &handle, sizeof handle))
      rt_task_follow(spans[index].first, spans[i].last);
  }
}

rt_span rt_plan_graph(rt_context *context, const rt_graph *graph) {
  rt_span whole = {rt_task_marker(context), rt_task_marker(context)};
  rt_span *spans = rt_resize(NULL, graph->node_count, sizeof *spans);
  for (size_t i = 0; i < graph->node_count; i++) spans[i] = plan_node(context, graph->nodes[i]);
  for (size_t i = 0; i < graph->node_count; i++) {
    const rt_node *node = graph->nodes[i];
    for (size_t j = 0; j < node->dependencies.count; j++)
      rt_task_follow(spans[i].first, spans[node->dependencies.nodes[j]->index].last);
    follow_setters(graph, spans, i);
    if (node->dependencies.count == 0) rt_task_follow(spans[i].first, whole.first);
    if (node->dependents.count == 0) rt_task_follow(whole.last, spans[i].last);
    rt_task_release(spans[i].first);
  }
  free(spans);
  rt_task_follow(whole.last, whole.first);
  rt_task_release(whole.last);
  return whole;
}

static void reset_conditions(rt_span *span, rt_context *context, const rt_graph *graph) {
  for (size_t i = 0; i < graph->held_count; i++) {
    const rt_condition *condition = rt_as_condition(graph->held[i]);
    if (!condition || !condition->is_reset) continue;
    device_transfer fill = {.to = {condition->address},
                            .width = sizeof condition->initial,
                            .height = 1,
                            .depth = 1,
                            .fill_size = sizeof condition->initial,
                            .fill = condition->initial};
    rt_span_extend(span, context, &(rt_operation){.kind = RT_TRANSFER, .transfer = fill});
  }
  for (size_t i = 0; i < graph->node_count; i++) {
    rt_graph *const *inner;
    for (size_t j = rt_node_inner(graph->nodes[i], &inner); j-- > 0;)
      reset_conditions(span, context, inner[j]);
  }
}

static bool release_graph(void *graph) {
  rt_graph_release(graph);
  return true;
}

rt_span rt_plan_executable(rt_context *context, const rt_executable *executable) {
  rt_graph *graph = executable->graph;
  rt_event *finished = executable->finished;
  graph->references++;
  rt_span span = rt_task_plan(context, &(rt_operation){.kind = RT_WAIT_EVENT, .event = finished});
  reset_conditions(&span, context, graph);
  rt_span_extend(&span, context, &(rt_operation){.kind = RT_GRAPH, .graph = graph});
  rt_span_extend(&span, context,
                 &(rt_operation){.kind = RT_ACTION, .action = {release_graph, graph}});
  rt_span_extend(&span, context, &(rt_operation){.kind = RT_RECORD, .event = finished});
  return span;
}

bool rt_plan_body(rt_task *task) {
  rt_operation *operation = &task->operation;
  CUgraphConditionalNodeType type = operation->conditional.type;
  // An `if` has its `else` second, and a `while` has none.
  uint64_t choice = type == CU_GRAPH_COND_TYPE_SWITCH ? task->word : task->word == 0;
  if (choice >= operation->data_size / sizeof(rt_graph *)) return false;
  rt_span body = rt_plan_graph(task->context, ((rt_graph *const *)operation->data)[choice]);
  if (type != CU_GRAPH_COND_TYPE_WHILE) operation->kind = RT_NOTHING;
  clock_merge(&body.first->past, task->past);
  rt_task_follow(task, body.last);
  rt_task_release(body.first);
  return true;
}
