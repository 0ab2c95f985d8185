// Graphs: operations, and which must follow which.
#pragma once

#include "runtime/object.h"
#include "runtime/operation.h"

typedef struct CUuserObject_st rt_user_object;

// An ordered set of nodes, each with the data of an edge. A zeroed one is empty.
typedef struct rt_edges {
  rt_node **nodes;
  CUgraphEdgeData *data;
  size_t count;
} rt_edges;

// The edge's index, or `count` if there is none.
size_t rt_edges_find(const rt_edges *edges, const rt_node *node);
// Does nothing if the node is there already. `data` may be NULL.
void rt_edges_add(rt_edges *edges, rt_node *node, const CUgraphEdgeData *data);
void rt_edges_add_all(rt_edges *edges, const rt_edges *more);
void rt_edges_clear(rt_edges *edges);

// What a program said of a node beyond its operation, kept so that it can be told again.
typedef struct rt_node_notes {
  CUDA_MEMCPY3D copy; // if `has_copy`
  bool has_copy;
  CUlaunchAttributeValue attributes[CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING + 1];
} rt_node_notes;

struct CUgraphNode_st {
  rt_object object;
  rt_graph *graph;
  size_t index;    // in the graph
  uint64_t origin; // the id of the node that this is a clone of, or 0
  rt_context *context;
  rt_operation operation; // owns its data and the graphs inside it
  rt_edges dependencies, dependents;
  bool is_disabled;
  uint64_t visit;       // the last walk that came by
  rt_node_notes *notes; // or NULL
  void **arguments;     // pointers into a launch's data, once they have been asked for
};

// Something that lives while a graph, a clone or an unfinished launch of one has it.
struct CUuserObject_st {
  rt_object object;
  uint64_t references, program_references; // the second are among the first
  void *argument;
  void (*destroy)(rt_user_object *object); // frees it
  CUhostFn program_destructor;
};

// The word of device memory that a conditional node tests.
typedef struct rt_condition {
  rt_user_object shared;
  rt_device *device;
  uint64_t address;
  uint32_t initial;
  bool is_reset; // to `initial`, at each launch
} rt_condition;

struct CUgraph_st {
  rt_object object;
  unsigned references;
  rt_node *parent; // the node whose child graph or body this is, or NULL
  rt_node **nodes; // in the order of their making
  size_t node_count, node_capacity;
  rt_user_object **held; // one entry for each reference
  size_t held_count;
};

extern const rt_class rt_graph_class, rt_node_class, rt_user_object_class;

rt_graph *rt_graph_create(void);
rt_graph *rt_graph_clone(const rt_graph *graph);
void rt_graph_release(rt_graph *graph);

// The node gets a copy of the operation and its data, and takes over the graphs inside it.
// `after` holds nodes of the graph, or is NULL.
rt_node *rt_graph_add(rt_graph *graph, rt_context *context, const rt_operation *operation,
                      const rt_edges *after);
void rt_node_replace(rt_node *node, rt_context *context, const rt_operation *operation);
void rt_node_destroy(rt_node *node);
rt_node_notes *rt_node_get_notes(rt_node *node);
CUgraphNodeType rt_node_type(const rt_node *node);
// The graphs inside a node: its child, or its bodies.
size_t rt_node_inner(const rt_node *node, rt_graph *const **graphs);

void rt_graph_connect(rt_node *from, rt_node *to, const CUgraphEdgeData *data);
void rt_graph_disconnect(rt_node *from, rt_node *to);

// The clone of a node in a graph or in those inside it, or NULL.
rt_node *rt_graph_find_clone(const rt_graph *graph, const rt_node *original);
// The first node of that kind in a graph or in those inside it, or NULL.
rt_node *rt_graph_find_kind(const rt_graph *graph, rt_operation_kind kind);
// Sets the `visit` of some nodes and all their ancestors to a new number, and returns it.
uint64_t rt_graph_mark_ancestors(const rt_edges *nodes);
// Whether the graph, or one inside it, has a cycle.
bool rt_graph_has_cycle(const rt_graph *graph);

// `destructor` is called on the callback thread.
rt_user_object *rt_user_object_create(void *argument, CUhostFn destructor, uint64_t references);
void rt_user_object_release(rt_user_object *object, uint64_t count);
// Hands one reference to the graph.
void rt_graph_hold(rt_graph *graph, rt_user_object *object);
// Releases `count` of the graph's references; false if it has fewer.
bool rt_graph_let_go(rt_graph *graph, rt_user_object *object, uint64_t count);

// Makes a condition that the graph holds. `*handle` is its address.
CUresult rt_condition_create(rt_graph *graph, rt_context *context, uint32_t initial, bool is_reset,
                             uint64_t *handle);
// The condition that something held is, or NULL.
const rt_condition *rt_as_condition(const rt_user_object *object);
