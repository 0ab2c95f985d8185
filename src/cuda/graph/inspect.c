// Asking a node for its parameters, and kernel nodes' attributes.
#include <string.h>

#include "cuda/copy.h"
#include "cuda/graph/handles.h"
#include "cuda/launch.h"
#include "cuda/registry.h"
#include "runtime/graph/memory.h"

static CUresult check_kernel_node(CUgraphNode node) {
  RT_TRY(cuda_node_of_type(node, CU_GRAPH_NODE_TYPE_KERNEL));
  return rt_launch_has_code(&node->operation.launch) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void **arguments_of(rt_node *node) {
  const ir_kernel *declared = node->operation.launch.function->declared;
  if (!node->arguments) {
    node->arguments = rt_resize(NULL, declared->params.count, sizeof(void *));
    for (uint32_t i = 0; i < declared->params.count; i++)
      node->arguments[i] = (char *)node->operation.data + declared->params.items[i].offset;
  }
  return node->arguments;
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                         struct cudaKernelNodeParams *pNodeParams) {
  RT_TRY(check_kernel_node(node));
  const rt_launch *l = &node->operation.launch;
  const void *function = cuda_is_runtime_call() ? cuda_stand_in(l->function) : l->function;
  return CUDA_GIVE(pNodeParams,
                   (struct cudaKernelNodeParams){(void *)function,
                                                 {l->grid[0], l->grid[1], l->grid[2]},
                                                 {l->block[0], l->block[1], l->block[2]},
                                                 l->dynamic_shared,
                                                 arguments_of(node),
                                                 NULL});
}
CUDA_ALIAS(cuGraphKernelNodeGetParams, cudaGraphKernelNodeGetParams);

CUresult cuGraphKernelNodeGetParams(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams) {
  struct cudaKernelNodeParams start;
  RT_TRY(cudaGraphKernelNodeGetParams(hNode, &start));
  RT_TRY(CUDA_GIVE(nodeParams, (CUDA_KERNEL_NODE_PARAMS){.ctx = hNode->context}));
  memcpy(nodeParams, &start, sizeof start);
  const rt_function *function = hNode->operation.launch.function;
  nodeParams->kern = rt_library_kernel(function->module->library, function->name);
  return CUDA_SUCCESS;
}

static CUmemorytype type_of(uint64_t address) {
  const rt_allocation *allocation = rt_memory_find(address);
  bool on_device =
      allocation && (allocation->kind == RT_MEMORY_DEVICE || allocation->kind == RT_MEMORY_MANAGED);
  return on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

// For a node that was captured.
static CUDA_MEMCPY3D copy_of(const device_transfer *t) {
  return (CUDA_MEMCPY3D){.srcMemoryType = type_of(t->from.address),
                         .srcHost = cuda_pointer(t->from.address),
                         .srcDevice = t->from.address,
                         .srcPitch = t->from.row_pitch,
                         .srcHeight =
                             t->from.row_pitch ? t->from.slice_pitch / t->from.row_pitch : 0,
                         .dstMemoryType = type_of(t->to.address),
                         .dstHost = cuda_pointer(t->to.address),
                         .dstDevice = t->to.address,
                         .dstPitch = t->to.row_pitch,
                         .dstHeight = t->to.row_pitch ? t->to.slice_pitch / t->to.row_pitch : 0,
                         .WidthInBytes = t->width,
                         .Height = t->height,
                         .Depth = t->depth};
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode hNode, CUDA_MEMCPY3D *nodeParams) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_MEMCPY));
  bool noted = hNode->notes && hNode->notes->has_copy;
  return CUDA_GIVE(nodeParams, noted ? hNode->notes->copy : copy_of(&hNode->operation.transfer));
}

static enum cudaMemcpyKind direction_of(const CUDA_MEMCPY3D *c) {
  if (c->srcMemoryType == CU_MEMORYTYPE_UNIFIED || c->dstMemoryType == CU_MEMORYTYPE_UNIFIED)
    return cudaMemcpyDefault;
  if (c->srcMemoryType == CU_MEMORYTYPE_HOST)
    return c->dstMemoryType == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  return c->dstMemoryType == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node,
                                         struct cudaMemcpy3DParms *pNodeParams) {
  CUDA_MEMCPY3D c;
  RT_TRY(cuGraphMemcpyNodeGetParams(node, &c));
  // The runtime API counts an array in elements; its bytes, as memory, say the same.
  if (c.srcMemoryType == CU_MEMORYTYPE_ARRAY || c.dstMemoryType == CU_MEMORYTYPE_ARRAY)
    c = copy_of(&node->operation.transfer);
  void *from =
      c.srcMemoryType == CU_MEMORYTYPE_HOST ? (void *)c.srcHost : cuda_pointer(c.srcDevice);
  void *to = c.dstMemoryType == CU_MEMORYTYPE_HOST ? c.dstHost : cuda_pointer(c.dstDevice);
  struct cudaMemcpy3DParms box = {.srcPos = {c.srcXInBytes, c.srcY, c.srcZ},
                                  .srcPtr = {from, c.srcPitch, c.srcPitch, c.srcHeight},
                                  .dstPos = {c.dstXInBytes, c.dstY, c.dstZ},
                                  .dstPtr = {to, c.dstPitch, c.dstPitch, c.dstHeight},
                                  .extent = {c.WidthInBytes, c.Height, c.Depth},
                                  .kind = direction_of(&c)};
  return CUDA_GIVE(pNodeParams, box);
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode hNode, CUDA_MEMSET_NODE_PARAMS *nodeParams) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_MEMSET));
  const device_transfer *t = &hNode->operation.transfer;
  return CUDA_GIVE(nodeParams,
                   (CUDA_MEMSET_NODE_PARAMS){t->to.address, t->to.row_pitch, t->fill, t->fill_size,
                                             t->width / t->fill_size, t->height});
}
CUDA_ALIAS(cudaGraphMemsetNodeGetParams, cuGraphMemsetNodeGetParams);

CUresult cuGraphHostNodeGetParams(CUgraphNode hNode, CUDA_HOST_NODE_PARAMS *nodeParams) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_HOST));
  const rt_host_call *call = &hNode->operation.host_call;
  return CUDA_GIVE(nodeParams, (CUDA_HOST_NODE_PARAMS){call->function, call->argument});
}
CUDA_ALIAS(cudaGraphHostNodeGetParams, cuGraphHostNodeGetParams);

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode hNode, CUgraph *phGraph) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_GRAPH));
  return CUDA_GIVE(phGraph, hNode->operation.graph);
}
CUDA_ALIAS(cudaGraphChildGraphNodeGetGraph, cuGraphChildGraphNodeGetGraph);

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode hNode, CUevent *event_out) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_EVENT_RECORD));
  return CUDA_GIVE(event_out, hNode->operation.event);
}
CUDA_ALIAS(cudaGraphEventRecordNodeGetEvent, cuGraphEventRecordNodeGetEvent);

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode hNode, CUevent *event_out) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_WAIT_EVENT));
  return CUDA_GIVE(event_out, hNode->operation.event);
}
CUDA_ALIAS(cudaGraphEventWaitNodeGetEvent, cuGraphEventWaitNodeGetEvent);

CUresult cuGraphBatchMemOpNodeGetParams(CUgraphNode hNode,
                                        CUDA_BATCH_MEM_OP_NODE_PARAMS *nodeParams_out) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP));
  CUstreamBatchMemOpParams *steps = (CUstreamBatchMemOpParams *)hNode->operation.data;
  unsigned count = hNode->operation.data_size / sizeof *steps;
  return CUDA_GIVE(nodeParams_out,
                   (CUDA_BATCH_MEM_OP_NODE_PARAMS){cuda_this_thread.context, count, steps, 0});
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode hNode, CUDA_MEM_ALLOC_NODE_PARAMS *params_out) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_MEM_ALLOC));
  const rt_allocation *allocation = hNode->operation.memory.block->allocation;
  CUDA_MEM_ALLOC_NODE_PARAMS params = {
      .poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                    .location = {CU_MEM_LOCATION_TYPE_DEVICE, allocation->device->ordinal}},
      .bytesize = hNode->operation.memory.size,
      .dptr = allocation->address};
  return CUDA_GIVE(params_out, params);
}
CUDA_ALIAS(cudaGraphMemAllocNodeGetParams, cuGraphMemAllocNodeGetParams);

CUresult cuGraphMemFreeNodeGetParams(CUgraphNode hNode, CUdeviceptr *dptr_out) {
  RT_TRY(cuda_node_of_type(hNode, CU_GRAPH_NODE_TYPE_MEM_FREE));
  return CUDA_GIVE(dptr_out, hNode->operation.memory.block->allocation->address);
}
CUDA_ALIAS(cudaGraphMemFreeNodeGetParams, cuGraphMemFreeNodeGetParams);

// Attributes

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       CUkernelNodeAttrValue *value_out) {
  RT_TRY(check_kernel_node(hNode));
  if ((unsigned)attr >= COUNT_OF(hNode->notes->attributes)) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(CUDA_GIVE(value_out, rt_node_get_notes(hNode)->attributes[attr]));
  const rt_launch *launch = &hNode->operation.launch;
  if (attr == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) value_out->cooperative = launch->cooperative;
  if (attr == CU_LAUNCH_ATTRIBUTE_PRIORITY) value_out->priority = launch->priority;
  if (attr == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    memcpy(&value_out->clusterDim, launch->cluster, sizeof launch->cluster);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphKernelNodeGetAttribute, cuGraphKernelNodeGetAttribute);

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       const CUkernelNodeAttrValue *value) {
  RT_TRY(check_kernel_node(hNode));
  if (!value) return CUDA_ERROR_INVALID_VALUE;
  rt_launch launch = hNode->operation.launch;
  RT_TRY(cuda_launch_attribute(&launch, attr, value));
  RT_TRY(rt_launch_check(&launch));
  hNode->operation.launch = launch;
  rt_node_get_notes(hNode)->attributes[attr] = *value;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphKernelNodeSetAttribute, cuGraphKernelNodeSetAttribute);

CUresult cuGraphKernelNodeCopyAttributes(CUgraphNode dst, CUgraphNode src) {
  RT_TRY(check_kernel_node(dst));
  for (unsigned id = 0; id < COUNT_OF(dst->notes->attributes); id++) {
    CUkernelNodeAttrValue value;
    RT_TRY(cuGraphKernelNodeGetAttribute(src, id, &value));
    RT_TRY(cuGraphKernelNodeSetAttribute(dst, id, &value));
  }
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGraphKernelNodeCopyAttributes, cuGraphKernelNodeCopyAttributes);
