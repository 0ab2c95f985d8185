#include "cuda/graph/node.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/copy.h"
#include "cuda/launch.h"
#include "cuda/registry.h"
#include "cuda/values.h"
#include "runtime/graph/memory.h"

enum { MOST_BODIES = 1 << 16 };

// A checked operation for a node. `old` is the node that it is to replace, or NULL.
typedef struct draft {
  const rt_node *old;
  rt_context *context;
  rt_operation operation;
} draft;

static CUresult draft_kernel(draft *d, const CUDA_KERNEL_NODE_PARAMS_v3 *p) {
  // Attributes are set apart from parameters, and outlast them.
  rt_launch launch = d->old ? d->old->operation.launch : (rt_launch){0};
  rt_launch shape = {.grid = {p->gridDimX, p->gridDimY, p->gridDimZ},
                     .block = {p->blockDimX, p->blockDimY, p->blockDimZ}};
  memcpy(launch.grid, shape.grid, sizeof launch.grid);
  memcpy(launch.block, shape.block, sizeof launch.block);
  launch.dynamic_shared = p->sharedMemBytes;
  RT_TRY(cuda_context_of(p->func ? NULL : p->ctx, &d->context));
  RT_TRY(
      cuda_function_in(d->context, p->func ? (void *)p->func : (void *)p->kern, &launch.function));
  d->context = launch.function->module->object.context;
  return cuda_launch_operation(&launch, p->kernelParams, p->extra, &d->operation);
}

static CUresult draft_event(draft *d, rt_operation_kind kind, CUevent event) {
  if (cuda_event(event) != CUDA_SUCCESS) return CUDA_ERROR_INVALID_VALUE;
  d->operation = (rt_operation){.kind = kind, .event = event};
  return CUDA_SUCCESS;
}

static bool is_inside(const rt_graph *graph, const rt_graph *outer) {
  while (graph != outer && graph->parent) graph = graph->parent->graph;
  return graph == outer;
}

static CUresult draft_child(draft *d, const cuda_target *target,
                            const CUDA_CHILD_GRAPH_NODE_PARAMS *p) {
  rt_graph *child = p->graph;
  RT_TRY(cuda_graph(child));
  if (p->ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE) {
    if (d->old || child->parent || is_inside(target->graph, child)) return CUDA_ERROR_INVALID_VALUE;
  } else if (rt_graph_has_memory(child) || rt_graph_find_kind(child, RT_CONDITIONAL)) {
    return CUDA_ERROR_NOT_SUPPORTED;
  } else if (target->kind == CUDA_EXECUTABLE_NODE) {
    const rt_graph *old = d->old->operation.graph;
    if (rt_graph_compare(old, child).result != CU_GRAPH_EXEC_UPDATE_SUCCESS)
      return CUDA_ERROR_INVALID_VALUE;
    child = rt_graph_successor(old, child);
  } else {
    child = rt_graph_clone(child);
  }
  d->operation = (rt_operation){.kind = RT_GRAPH, .graph = child};
  return CUDA_SUCCESS;
}

static CUresult draft_node(draft *d, const cuda_target *target, const CUgraphNodeParams *p) {
  rt_operation *operation = &d->operation;
  switch (p->type) {
  case CU_GRAPH_NODE_TYPE_EMPTY: return CUDA_SUCCESS;
  case CU_GRAPH_NODE_TYPE_KERNEL: return draft_kernel(d, &p->kernel);
  case CU_GRAPH_NODE_TYPE_MEMCPY:
    operation->kind = RT_TRANSFER;
    RT_TRY(cuda_copy_transfer(&p->memcpy.copyParams, &operation->transfer));
    return rt_transfer_is_empty(&operation->transfer) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
  case CU_GRAPH_NODE_TYPE_MEMSET:
    operation->kind = RT_TRANSFER;
    return cuda_fill_transfer(&(CUDA_MEMSET_NODE_PARAMS){p->memset.dst, p->memset.pitch,
                                                         p->memset.value, p->memset.elementSize,
                                                         p->memset.width, p->memset.height},
                              &operation->transfer);
  case CU_GRAPH_NODE_TYPE_HOST:
    operation->kind = RT_HOST_CALL;
    operation->host_call = (rt_host_call){.function = p->host.fn, .argument = p->host.userData};
    return p->host.fn ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  case CU_GRAPH_NODE_TYPE_GRAPH: return draft_child(d, target, &p->graph);
  case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return draft_event(d, RT_WAIT_EVENT, p->eventWait.event);
  case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return draft_event(d, RT_RECORD, p->eventRecord.event);
  case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
    return cuda_value_batch(p->memOp.paramArray, p->memOp.count, p->memOp.flags, operation);
  case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
  case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED, "external semaphores are not supported");
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}

// Nodes that can be made and never changed

static bool holds_condition(const rt_graph *graph, uint64_t handle) {
  for (; graph; graph = graph->parent ? graph->parent->graph : NULL)
    for (size_t i = 0; i < graph->held_count; i++) {
      const rt_condition *condition = rt_as_condition(graph->held[i]);
      if (condition && condition->address == handle) return true;
    }
  return false;
}

static CUresult add_conditional(const cuda_target *target, CUDA_CONDITIONAL_NODE_PARAMS *p) {
  static const unsigned most_bodies[] = {[CU_GRAPH_COND_TYPE_IF] = 2,
                                         [CU_GRAPH_COND_TYPE_WHILE] = 1,
                                         [CU_GRAPH_COND_TYPE_SWITCH] = MOST_BODIES};
  if ((unsigned)p->type >= COUNT_OF(most_bodies) || !p->size || p->size > most_bodies[p->type] ||
      !holds_condition(target->graph, p->handle))
    return CUDA_ERROR_INVALID_VALUE;
  rt_graph **bodies = rt_resize(NULL, p->size, sizeof *bodies);
  for (unsigned i = 0; i < p->size; i++) bodies[i] = rt_graph_create();
  rt_operation operation = {.kind = RT_CONDITIONAL,
                            .conditional = {p->handle, p->type},
                            .data = bodies,
                            .data_size = p->size * sizeof *bodies};
  *target->made = rt_graph_add(target->graph, NULL, &operation, &target->after);
  p->phGraph_out = (CUgraph *)(*target->made)->operation.data;
  free(bodies);
  return CUDA_SUCCESS;
}

static CUresult add_allocation(const cuda_target *target, CUDA_MEM_ALLOC_NODE_PARAMS_v2 *p) {
  const CUmemPoolProps *pool = &p->poolProps;
  rt_device *d;
  if (pool->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || pool->handleTypes ||
      pool->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
      cuda_device(pool->location.id, &d) != CUDA_SUCCESS)
    return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(rt_graph_add_allocation(target->graph, d->primary, p->bytesize, &target->after,
                                 target->made));
  p->dptr = (*target->made)->operation.memory.block->allocation->address;
  return CUDA_SUCCESS;
}

// Applying

static void keep_notes(rt_node *node, const CUgraphNodeParams *params) {
  if (params->type != CU_GRAPH_NODE_TYPE_MEMCPY) return;
  rt_node_notes *notes = rt_node_get_notes(node);
  notes->copy = params->memcpy.copyParams;
  notes->has_copy = true;
}

static CUresult add(const cuda_target *target, CUgraphNodeParams *params) {
  RT_TRY(cuda_graph(target->graph));
  RT_TRY(cuda_check_edges(target->graph, &target->after));
  if (!target->made) return CUDA_ERROR_INVALID_VALUE;
  switch (params->type) {
  case CU_GRAPH_NODE_TYPE_CONDITIONAL: return add_conditional(target, &params->conditional);
  case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return add_allocation(target, &params->alloc);
  case CU_GRAPH_NODE_TYPE_MEM_FREE:
    return rt_graph_add_free(target->graph, NULL, params->free.dptr, &target->after, target->made);
  default: break;
  }
  draft d = {0};
  RT_TRY(draft_node(&d, target, params));
  *target->made = rt_graph_add(target->graph, d.context, &d.operation, &target->after);
  keep_notes(*target->made, params);
  return CUDA_SUCCESS;
}

CUresult cuda_node_apply(cuda_target target, CUgraphNodeParams *params) {
  if (!params) return CUDA_ERROR_INVALID_VALUE;
  if (target.kind == CUDA_NEW_NODE) return add(&target, params);
  RT_TRY(cuda_node_of_type(target.node, params->type));
  rt_node *node = target.node;
  if (target.kind == CUDA_EXECUTABLE_NODE) {
    RT_TRY(cuda_executable(target.executable));
    if (!(node = rt_executable_node(target.executable, node))) return CUDA_ERROR_INVALID_VALUE;
  }
  draft d = {.old = node};
  RT_TRY(draft_node(&d, &target, params));
  rt_node_replace(node, d.context, &d.operation);
  keep_notes(node, params);
  return CUDA_SUCCESS;
}

// The APIs' own general functions. The runtime's parameters are the driver's, but for copies and
// for the members that the driver's have at the end.
static CUresult apply_any(cuda_target target, CUgraphNodeParams *params) {
  if (!cuda_is_runtime_call() || !params) return cuda_node_apply(target, params);
  CUgraphNodeParams converted = *params;
  if (params->type == CU_GRAPH_NODE_TYPE_KERNEL) {
    converted.kernel.kern = NULL;
    converted.kernel.ctx = NULL;
  } else if (params->type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    const struct cudaGraphNodeParams *given = (const struct cudaGraphNodeParams *)params;
    RT_TRY(cuda_copy_of_box(&given->memcpy.copyParams, &converted.memcpy.copyParams));
  } else {
    return cuda_node_apply(target, params);
  }
  return cuda_node_apply(target, &converted);
}

CUresult cuGraphAddNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *dependencyData, size_t numDependencies,
                        CUgraphNodeParams *nodeParams) {
  cuda_target target = cuda_new_node(phGraphNode, hGraph, NULL, 0);
  target.after = cuda_edges(dependencies, dependencyData, numDependencies);
  return apply_any(target, nodeParams);
}
CUDA_ALIAS(cudaGraphAddNode, cuGraphAddNode_v2);
CUDA_ALIAS(cudaGraphAddNode_v2, cuGraphAddNode_v2);

CUresult cuGraphNodeSetParams(CUgraphNode hNode, CUgraphNodeParams *nodeParams) {
  return apply_any(cuda_graph_node(hNode), nodeParams);
}
CUDA_ALIAS(cudaGraphNodeSetParams, cuGraphNodeSetParams);

CUresult cuGraphExecNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                  CUgraphNodeParams *nodeParams) {
  return apply_any(cuda_executable_node(hGraphExec, hNode), nodeParams);
}
CUDA_ALIAS(cudaGraphExecNodeSetParams, cuGraphExecNodeSetParams);
