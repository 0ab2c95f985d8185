// Graphs as a whole, their edges, and user objects.
#include <limits.h>
#include <stdlib.h>

#include "cuda/graph/handles.h"
#include "runtime/graph/memory.h"

CUresult cuda_check_edges(const rt_graph *graph, const rt_edges *edges) {
  if (edges->count && !edges->nodes) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < edges->count; i++) {
    RT_TRY(cuda_node(edges->nodes[i]));
    if (edges->nodes[i]->graph != graph || rt_edges_find(edges, edges->nodes[i]) != i)
      return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuda_check_plain_edges(const rt_edges *edges) {
  for (size_t i = 0; i < edges->count; i++)
    if (edges->data[i].from_port || edges->data[i].to_port || edges->data[i].type)
      return CUDA_ERROR_LOSSY_QUERY;
  return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags) {
  RT_TRY(cuda_ready());
  return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_GIVE(phGraph, rt_graph_create());
}
CUDA_ALIAS(cudaGraphCreate, cuGraphCreate);

CUresult cuGraphDestroy(CUgraph hGraph) {
  RT_TRY(cuda_graph(hGraph));
  if (hGraph->parent) return CUDA_ERROR_INVALID_VALUE;
  rt_object_remove(&hGraph->object);
  rt_graph_release(hGraph);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphDestroy, cuGraphDestroy);

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph) {
  RT_TRY(cuda_graph(originalGraph));
  if (rt_graph_has_memory(originalGraph) || rt_graph_find_kind(originalGraph, RT_CONDITIONAL))
    return CUDA_ERROR_NOT_SUPPORTED;
  return CUDA_GIVE(phGraphClone, rt_graph_clone(originalGraph));
}
CUDA_ALIAS(cudaGraphClone, cuGraphClone);

CUresult cuGraphNodeFindInClone(CUgraphNode *phNode, CUgraphNode hOriginalNode,
                                CUgraph hClonedGraph) {
  RT_TRY(cuda_node(hOriginalNode));
  RT_TRY(cuda_graph(hClonedGraph));
  rt_node *found = rt_graph_find_clone(hClonedGraph, hOriginalNode);
  return found ? CUDA_GIVE(phNode, found) : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaGraphNodeFindInClone, cuGraphNodeFindInClone);

CUresult cuGraphDestroyNode(CUgraphNode hNode) {
  RT_TRY(cuda_node(hNode));
  if (rt_graph_has_memory(hNode->graph)) return CUDA_ERROR_NOT_SUPPORTED;
  rt_node_destroy(hNode);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphDestroyNode, cuGraphDestroyNode);

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type) {
  RT_TRY(cuda_node(hNode));
  return CUDA_GIVE(type, rt_node_type(hNode));
}
CUDA_ALIAS(cudaGraphNodeGetType, cuGraphNodeGetType);

// Lists. With no array a call only counts; otherwise it fills the array, with NULL past the end.

static CUresult give_nodes(rt_node *const *list, size_t length, CUgraphNode *nodes, size_t *count) {
  if (!count) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; nodes && i < *count; i++) nodes[i] = i < length ? list[i] : NULL;
  *count = nodes ? MIN_OF(*count, length) : length;
  return CUDA_SUCCESS;
}

static CUresult give_edges(const rt_edges *edges, CUgraphNode *nodes, CUgraphEdgeData *data,
                           size_t *count) {
  if (data && !nodes) return CUDA_ERROR_INVALID_VALUE;
  if (nodes && !data) RT_TRY(cuda_check_plain_edges(edges));
  RT_TRY(give_nodes(edges->nodes, edges->count, nodes, count));
  for (size_t i = 0; data && i < *count; i++) data[i] = edges->data[i];
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes) {
  RT_TRY(cuda_graph(hGraph));
  return give_nodes(hGraph->nodes, hGraph->node_count, nodes, numNodes);
}
CUDA_ALIAS(cudaGraphGetNodes, cuGraphGetNodes);

CUresult cuGraphGetRootNodes(CUgraph hGraph, CUgraphNode *rootNodes, size_t *numRootNodes) {
  RT_TRY(cuda_graph(hGraph));
  rt_node **roots = rt_resize(NULL, hGraph->node_count, sizeof *roots);
  size_t count = 0;
  for (size_t i = 0; i < hGraph->node_count; i++)
    if (hGraph->nodes[i]->dependencies.count == 0) roots[count++] = hGraph->nodes[i];
  CUresult status = give_nodes(roots, count, rootNodes, numRootNodes);
  free(roots);
  return status;
}
CUDA_ALIAS(cudaGraphGetRootNodes, cuGraphGetRootNodes);

CUresult cuGraphGetEdges(CUgraph hGraph, CUgraphNode *from, CUgraphNode *to,
                         CUgraphEdgeData *edgeData, size_t *numEdges) {
  RT_TRY(cuda_graph(hGraph));
  if (!numEdges || !from != !to || (edgeData && !from)) return CUDA_ERROR_INVALID_VALUE;
  size_t room = from ? *numEdges : 0, count = 0;
  for (size_t i = 0; i < room; i++) from[i] = to[i] = NULL;
  for (size_t i = 0; i < hGraph->node_count; i++) {
    const rt_edges *before = &hGraph->nodes[i]->dependencies;
    if (from && !edgeData) RT_TRY(cuda_check_plain_edges(before));
    for (size_t j = 0; j < before->count && count + j < room; j++) {
      from[count + j] = before->nodes[j];
      to[count + j] = hGraph->nodes[i];
      if (edgeData) edgeData[count + j] = before->data[j];
    }
    count += before->count;
  }
  *numEdges = from ? MIN_OF(room, count) : count;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphGetEdges, cuGraphGetEdges_v2);
CUDA_ALIAS(cudaGraphGetEdges_v2, cuGraphGetEdges_v2);

CUresult cuGraphNodeGetDependencies(CUgraphNode hNode, CUgraphNode *dependencies,
                                    CUgraphEdgeData *edgeData, size_t *numDependencies) {
  RT_TRY(cuda_node(hNode));
  return give_edges(&hNode->dependencies, dependencies, edgeData, numDependencies);
}
CUDA_ALIAS(cudaGraphNodeGetDependencies, cuGraphNodeGetDependencies_v2);
CUDA_ALIAS(cudaGraphNodeGetDependencies_v2, cuGraphNodeGetDependencies_v2);

CUresult cuGraphNodeGetDependentNodes(CUgraphNode hNode, CUgraphNode *dependentNodes,
                                      CUgraphEdgeData *edgeData, size_t *numDependentNodes) {
  RT_TRY(cuda_node(hNode));
  return give_edges(&hNode->dependents, dependentNodes, edgeData, numDependentNodes);
}
CUDA_ALIAS(cudaGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes_v2);
CUDA_ALIAS(cudaGraphNodeGetDependentNodes_v2, cuGraphNodeGetDependentNodes_v2);

// Changing edges

static bool are_connected(const rt_node *from, const rt_node *to) {
  return rt_edges_find(&to->dependencies, from) < to->dependencies.count;
}

static CUresult check_pairs(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                            size_t count, bool connected) {
  RT_TRY(cuda_graph(graph));
  if (count && (!from || !to)) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; i++) {
    rt_edges pair = cuda_edges((CUgraphNode[]){from[i], to[i]}, NULL, 2);
    RT_TRY(cuda_check_edges(graph, &pair));
    if (are_connected(from[i], to[i]) != connected) return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edgeData, size_t numDependencies) {
  RT_TRY(check_pairs(hGraph, from, to, numDependencies, false));
  for (size_t i = 0; i < numDependencies; i++) {
    if (are_connected(from[i], to[i])) return CUDA_ERROR_INVALID_VALUE;
    rt_graph_connect(from[i], to[i], edgeData ? &edgeData[i] : NULL);
  }
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphAddDependencies, cuGraphAddDependencies_v2);
CUDA_ALIAS(cudaGraphAddDependencies_v2, cuGraphAddDependencies_v2);

CUresult cuGraphRemoveDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies) {
  (void)edgeData; // two nodes have at most one edge
  RT_TRY(check_pairs(hGraph, from, to, numDependencies, true));
  if (rt_graph_has_memory(hGraph)) return CUDA_ERROR_NOT_SUPPORTED;
  for (size_t i = 0; i < numDependencies; i++) {
    if (!are_connected(from[i], to[i])) return CUDA_ERROR_INVALID_VALUE;
    rt_graph_disconnect(from[i], to[i]);
  }
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphRemoveDependencies, cuGraphRemoveDependencies_v2);
CUDA_ALIAS(cudaGraphRemoveDependencies_v2, cuGraphRemoveDependencies_v2);

// User objects and conditions

static CUresult check_references(CUuserObject object, unsigned count) {
  RT_TRY(cuda_graph_handle(object, &rt_user_object_class));
  return count && count <= INT_MAX ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy,
                            unsigned initialRefcount, unsigned flags) {
  RT_TRY(cuda_ready());
  if (!destroy || !initialRefcount || initialRefcount > INT_MAX ||
      flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(object_out, rt_user_object_create(ptr, destroy, initialRefcount));
}
CUDA_ALIAS(cudaUserObjectCreate, cuUserObjectCreate);

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
  RT_TRY(check_references(object, count));
  object->references += count;
  object->program_references += count;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaUserObjectRetain, cuUserObjectRetain);

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  RT_TRY(check_references(object, count));
  if (count > object->program_references) return CUDA_ERROR_INVALID_VALUE;
  object->program_references -= count;
  rt_user_object_release(object, count);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaUserObjectRelease, cuUserObjectRelease);

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
  RT_TRY(cuda_graph(graph));
  RT_TRY(check_references(object, count));
  if ((flags & ~CU_GRAPH_USER_OBJECT_MOVE) || (flags && count > object->program_references))
    return CUDA_ERROR_INVALID_VALUE;
  if (flags)
    object->program_references -= count;
  else
    object->references += count;
  for (unsigned i = 0; i < count; i++) rt_graph_hold(graph, object);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphRetainUserObject, cuGraphRetainUserObject);

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  RT_TRY(cuda_graph(graph));
  RT_TRY(check_references(object, count));
  return rt_graph_let_go(graph, object, count) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaGraphReleaseUserObject, cuGraphReleaseUserObject);

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle *pHandle_out, CUgraph hGraph,
                                        CUcontext ctx, unsigned defaultLaunchValue,
                                        unsigned flags) {
  rt_context *context;
  RT_TRY(cuda_context_of(ctx, &context));
  RT_TRY(cuda_graph(hGraph));
  if (!pHandle_out || (flags & ~CU_GRAPH_COND_ASSIGN_DEFAULT)) return CUDA_ERROR_INVALID_VALUE;
  return rt_condition_create(hGraph, context, defaultLaunchValue, flags, pHandle_out);
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *pHandle_out,
                                             cudaGraph_t graph, unsigned defaultLaunchValue,
                                             unsigned flags) {
  return cuGraphConditionalHandleCreate((CUgraphConditionalHandle *)pHandle_out, graph, NULL,
                                        defaultLaunchValue, flags);
}
