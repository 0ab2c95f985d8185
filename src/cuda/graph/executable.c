// Instantiating, launching and updating graphs, and the memory that they use.
#include "cuda/graph/handles.h"
#include "runtime/graph/memory.h"

enum {
  INSTANTIATION_FLAGS =
      CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
      CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH | CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY,
};

CUresult cuGraphInstantiateWithParams(CUgraphExec *phGraphExec, CUgraph hGraph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *instantiateParams) {
  CUDA_GRAPH_INSTANTIATE_PARAMS *p = instantiateParams;
  if (!phGraphExec || !p) return CUDA_ERROR_INVALID_VALUE;
  p->hErrNode_out = NULL;
  p->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  rt_context *context;
  RT_TRY(cuda_context(&context));
  RT_TRY(cuda_graph(hGraph));
  if (p->flags & ~(uint64_t)INSTANTIATION_FLAGS) return CUDA_ERROR_INVALID_VALUE;
  if (p->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED, "graphs that a kernel launches are not supported");
  return rt_executable_create(hGraph, p->flags & ~(uint64_t)CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD,
                              phGraphExec, &p->result_out, &p->hErrNode_out);
}
CUDA_ALIAS(cudaGraphInstantiateWithParams, cuGraphInstantiateWithParams);

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
  if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) return CUDA_ERROR_INVALID_VALUE;
  return cuGraphInstantiateWithParams(phGraphExec, hGraph,
                                      &(CUDA_GRAPH_INSTANTIATE_PARAMS){.flags = flags});
}
CUDA_ALIAS(cudaGraphInstantiate, cuGraphInstantiateWithFlags);
CUDA_ALIAS(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags);

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  RT_TRY(cuda_executable(hGraphExec));
  rt_executable_destroy(hGraphExec);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphExecDestroy, cuGraphExecDestroy);

CUresult cuGraphExecGetFlags(CUgraphExec hGraphExec, cuuint64_t *flags) {
  RT_TRY(cuda_executable(hGraphExec));
  return CUDA_GIVE(flags, hGraphExec->flags);
}
CUDA_ALIAS(cudaGraphExecGetFlags, cuGraphExecGetFlags);

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(cuda_executable(hGraphExec));
  return rt_executable_launch(hGraphExec, stream);
}
CUDA_ALIAS(cudaGraphLaunch, cuGraphLaunch);

// The graph is where it runs already.
CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  return cuda_executable(hGraphExec);
}
CUDA_ALIAS(cudaGraphUpload, cuGraphUpload);

CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo) {
  RT_TRY(cuda_executable(hGraphExec));
  RT_TRY(cuda_graph(hGraph));
  RT_TRY(CUDA_GIVE(resultInfo, rt_executable_update(hGraphExec, hGraph)));
  return resultInfo->result == CU_GRAPH_EXEC_UPDATE_SUCCESS ? CUDA_SUCCESS
                                                            : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}
CUDA_ALIAS(cudaGraphExecUpdate, cuGraphExecUpdate_v2);

static CUresult switchable_node(CUgraphExec executable, CUgraphNode original, rt_node **found) {
  RT_TRY(cuda_executable(executable));
  RT_TRY(cuda_node(original));
  *found = rt_executable_node(executable, original);
  rt_operation_kind kind = original->operation.kind;
  return *found && (kind == RT_LAUNCH || kind == RT_TRANSFER) ? CUDA_SUCCESS
                                                              : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled) {
  rt_node *node;
  RT_TRY(switchable_node(hGraphExec, hNode, &node));
  node->is_disabled = !isEnabled;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled);

CUresult cuGraphNodeGetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned *isEnabled) {
  rt_node *node;
  RT_TRY(switchable_node(hGraphExec, hNode, &node));
  return CUDA_GIVE(isEnabled, !node->is_disabled);
}
CUDA_ALIAS(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled);

// Memory. Nothing is reserved beyond what is used.

static bool is_high_mark(CUgraphMem_attribute attribute) {
  return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
         attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value) {
  rt_device *d;
  RT_TRY(cuda_device(device, &d));
  if ((unsigned)attr > CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH) return CUDA_ERROR_INVALID_VALUE;
  const rt_graph_usage *usage = rt_graph_usage_of(d);
  return CUDA_GIVE((uint64_t *)value, is_high_mark(attr) ? usage->most_bytes : usage->bytes);
}
CUDA_ALIAS(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute);

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value) {
  rt_device *d;
  RT_TRY(cuda_device(device, &d));
  if (!is_high_mark(attr) || !value || *(const uint64_t *)value) return CUDA_ERROR_INVALID_VALUE;
  rt_graph_usage *usage = rt_graph_usage_of(d);
  usage->most_bytes = usage->bytes;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaDeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute);

CUresult cuDeviceGraphMemTrim(CUdevice device) {
  rt_device *d;
  RT_TRY(cuda_device(device, &d));
  rt_graph_memory_trim(d);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim);
