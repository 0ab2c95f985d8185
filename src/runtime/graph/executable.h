// An instantiated graph. It has a clone of its own, which launches share; a change is made to a
// fresh clone if a launch is unfinished, so that it affects only later ones.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/task.h"

struct CUgraphExec_st {
  rt_object object;
  rt_graph *graph; // its nodes' origins are the nodes of the graph that was instantiated
  uint64_t flags;
  rt_event *finished; // the launches of one executable never overlap
};

extern const rt_class rt_executable_class;

CUresult rt_executable_create(const rt_graph *graph, uint64_t flags, rt_executable **made,
                              CUgraphInstantiateResult *result, rt_node **culprit);
void rt_executable_destroy(rt_executable *executable);
CUresult rt_executable_launch(rt_executable *executable, rt_stream *stream);

// The executable's node for one of the original graph's, which may be changed; or NULL.
rt_node *rt_executable_node(rt_executable *executable, const rt_node *original);
// Whether `from` differs from `to` only in parameters that an update may change.
CUgraphExecUpdateResultInfo rt_graph_compare(const rt_graph *to, const rt_graph *from);
// A clone of `from` that takes the place of the comparable `to`.
rt_graph *rt_graph_successor(const rt_graph *to, const rt_graph *from);
CUgraphExecUpdateResultInfo rt_executable_update(rt_executable *executable, const rt_graph *graph);

// For the scheduler.
rt_span rt_plan_graph(rt_context *context, const rt_graph *graph);
rt_span rt_plan_executable(rt_context *context, const rt_executable *executable);
// A conditional task has read its word. Returns false if it has nothing more to do; otherwise it
// will be started again after a body has run.
bool rt_plan_body(rt_task *task);
