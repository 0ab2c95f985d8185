// The functions that make or change a node of one type.
#include <string.h>

#include "cuda/copy.h"
#include "cuda/graph/node.h"

#define WITHOUT_PARENTHESES(...) __VA_ARGS__

// Define a function whose own `parameters` follow those of its target. `call` passes them on, with
// `target`. Contexts that the driver API takes after them are not needed: addresses tell as much.
#define ADD(result, name, parameters, call)                                                        \
  result name(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t after_count,      \
              WITHOUT_PARENTHESES parameters) {                                                    \
    cuda_target target = cuda_new_node(made, graph, after, after_count);                           \
    return call;                                                                                   \
  }
#define SET(result, name, parameters, call)                                                        \
  result name(CUgraphNode node, WITHOUT_PARENTHESES parameters) {                                  \
    cuda_target target = cuda_graph_node(node);                                                    \
    return call;                                                                                   \
  }
#define EXEC_SET(result, name, parameters, call)                                                   \
  result name(CUgraphExec executable, CUgraphNode node, WITHOUT_PARENTHESES parameters) {          \
    cuda_target target = cuda_executable_node(executable, node);                                   \
    return call;                                                                                   \
  }
#define ALL(result, add, set, exec_set, parameters, call)                                          \
  ADD(result, add, parameters, call)                                                               \
  SET(result, set, parameters, call)                                                               \
  EXEC_SET(result, exec_set, parameters, call)

#define UNUSED __attribute__((unused))

// Each type's own structure is the start of its member of CUgraphNodeParams.
static CUresult apply(cuda_target target, CUgraphNodeType type, const void *given, size_t size) {
  if (!given) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNodeParams params = {.type = type};
  memcpy(params.reserved1, given, size);
  return cuda_node_apply(target, &params);
}
#define APPLY(type, pointer) apply(target, CU_GRAPH_NODE_TYPE_##type, pointer, sizeof *(pointer))

static CUresult apply_copy(cuda_target target, const CUDA_MEMCPY3D *copy) {
  if (!copy) return CUDA_ERROR_INVALID_VALUE;
  return APPLY(MEMCPY, &(CUDA_MEMCPY_NODE_PARAMS){.copyParams = *copy});
}

static CUresult copy_box(cuda_target target, const struct cudaMemcpy3DParms *box) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_of_box(box, &copy));
  return apply_copy(target, &copy);
}

static CUresult copy_bytes(cuda_target target, void *to, const void *from, size_t size,
                           enum cudaMemcpyKind kind) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_of_bytes(to, from, size, kind, &copy));
  return apply_copy(target, &copy);
}

static CUresult copy_to_symbol(cuda_target target, const void *symbol, const void *from,
                               size_t size, size_t offset, enum cudaMemcpyKind kind) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_to_symbol(symbol, from, size, offset, kind, &copy));
  return apply_copy(target, &copy);
}

static CUresult copy_from_symbol(cuda_target target, void *to, const void *symbol, size_t size,
                                 size_t offset, enum cudaMemcpyKind kind) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_from_symbol(to, symbol, size, offset, kind, &copy));
  return apply_copy(target, &copy);
}

static CUresult allocate(cuda_target target, CUDA_MEM_ALLOC_NODE_PARAMS *p) {
  if (!p) return CUDA_ERROR_INVALID_VALUE;
  CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC,
                              .alloc = {.poolProps = p->poolProps, .bytesize = p->bytesize}};
  RT_TRY(cuda_node_apply(target, &params));
  p->dptr = params.alloc.dptr;
  return CUDA_SUCCESS;
}

// clang-format off
ALL(CUresult, cuGraphAddKernelNode, cuGraphKernelNodeSetParams, cuGraphExecKernelNodeSetParams,
    (const CUDA_KERNEL_NODE_PARAMS *p), APPLY(KERNEL, p))
ALL(cudaError_t, cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams,
    cudaGraphExecKernelNodeSetParams, (const struct cudaKernelNodeParams *p), APPLY(KERNEL, p))
CUDA_ALIAS(cuGraphAddKernelNode, cudaGraphAddKernelNode);
CUDA_ALIAS(cuGraphKernelNodeSetParams, cudaGraphKernelNodeSetParams);
CUDA_ALIAS(cuGraphExecKernelNodeSetParams, cudaGraphExecKernelNodeSetParams);

ADD(CUresult, cuGraphAddMemcpyNode, (const CUDA_MEMCPY3D *p, UNUSED CUcontext context),
    apply_copy(target, p))
SET(CUresult, cuGraphMemcpyNodeSetParams, (const CUDA_MEMCPY3D *p), apply_copy(target, p))
EXEC_SET(CUresult, cuGraphExecMemcpyNodeSetParams,
         (const CUDA_MEMCPY3D *p, UNUSED CUcontext context), apply_copy(target, p))
ALL(cudaError_t, cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams,
    cudaGraphExecMemcpyNodeSetParams, (const struct cudaMemcpy3DParms *p), copy_box(target, p))
ALL(cudaError_t, cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D,
    cudaGraphExecMemcpyNodeSetParams1D,
    (void *to, const void *from, size_t size, enum cudaMemcpyKind kind),
    copy_bytes(target, to, from, size, kind))
ALL(cudaError_t, cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
    cudaGraphExecMemcpyNodeSetParamsToSymbol,
    (const void *symbol, const void *from, size_t size, size_t offset, enum cudaMemcpyKind kind),
    copy_to_symbol(target, symbol, from, size, offset, kind))
ALL(cudaError_t, cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
    cudaGraphExecMemcpyNodeSetParamsFromSymbol,
    (void *to, const void *symbol, size_t size, size_t offset, enum cudaMemcpyKind kind),
    copy_from_symbol(target, to, symbol, size, offset, kind))

ALL(cudaError_t, cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams,
    cudaGraphExecMemsetNodeSetParams, (const struct cudaMemsetParams *p), APPLY(MEMSET, p))
CUDA_ALIAS(cuGraphAddMemsetNode, cudaGraphAddMemsetNode);
CUDA_ALIAS(cuGraphMemsetNodeSetParams, cudaGraphMemsetNodeSetParams);
CUDA_ALIAS(cuGraphExecMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams);

ALL(CUresult, cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams,
    (const CUDA_HOST_NODE_PARAMS *p), APPLY(HOST, p))
CUDA_ALIAS(cudaGraphAddHostNode, cuGraphAddHostNode);
CUDA_ALIAS(cudaGraphHostNodeSetParams, cuGraphHostNodeSetParams);
CUDA_ALIAS(cudaGraphExecHostNodeSetParams, cuGraphExecHostNodeSetParams);

ADD(CUresult, cuGraphAddChildGraphNode, (CUgraph child), APPLY(GRAPH, &child))
EXEC_SET(CUresult, cuGraphExecChildGraphNodeSetParams, (CUgraph child), APPLY(GRAPH, &child))
CUDA_ALIAS(cudaGraphAddChildGraphNode, cuGraphAddChildGraphNode);
CUDA_ALIAS(cudaGraphExecChildGraphNodeSetParams, cuGraphExecChildGraphNodeSetParams);

ALL(CUresult, cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent,
    cuGraphExecEventRecordNodeSetEvent, (CUevent event), APPLY(EVENT_RECORD, &event))
CUDA_ALIAS(cudaGraphAddEventRecordNode, cuGraphAddEventRecordNode);
CUDA_ALIAS(cudaGraphEventRecordNodeSetEvent, cuGraphEventRecordNodeSetEvent);
CUDA_ALIAS(cudaGraphExecEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent);

ALL(CUresult, cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent,
    cuGraphExecEventWaitNodeSetEvent, (CUevent event), APPLY(WAIT_EVENT, &event))
CUDA_ALIAS(cudaGraphAddEventWaitNode, cuGraphAddEventWaitNode);
CUDA_ALIAS(cudaGraphEventWaitNodeSetEvent, cuGraphEventWaitNodeSetEvent);
CUDA_ALIAS(cudaGraphExecEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent);

ALL(CUresult, cuGraphAddBatchMemOpNode, cuGraphBatchMemOpNodeSetParams,
    cuGraphExecBatchMemOpNodeSetParams, (const CUDA_BATCH_MEM_OP_NODE_PARAMS *p),
    APPLY(BATCH_MEM_OP, p))

ADD(CUresult, cuGraphAddMemAllocNode, (CUDA_MEM_ALLOC_NODE_PARAMS *p), allocate(target, p))
ADD(CUresult, cuGraphAddMemFreeNode, (CUdeviceptr address), APPLY(MEM_FREE, &address))
CUDA_ALIAS(cudaGraphAddMemAllocNode, cuGraphAddMemAllocNode);
CUDA_ALIAS(cudaGraphAddMemFreeNode, cuGraphAddMemFreeNode);
// clang-format on

CUresult cuGraphAddEmptyNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                             const CUgraphNode *dependencies, size_t numDependencies) {
  return cuda_node_apply(cuda_new_node(phGraphNode, hGraph, dependencies, numDependencies),
                         &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}
CUDA_ALIAS(cudaGraphAddEmptyNode, cuGraphAddEmptyNode);
