// Earlier forms of functions, for programs built with CUDA 12 or before. In the driver they are the
// names without the latest _v suffix; in CUDA 12's runtime the new forms have the suffix instead.
#include "cuda/graph/handles.h"

#undef cuGraphAddDependencies
#undef cuGraphAddNode
#undef cuGraphExecUpdate
#undef cuGraphGetEdges
#undef cuGraphInstantiate
#undef cuGraphNodeGetDependencies
#undef cuGraphNodeGetDependentNodes
#undef cuGraphRemoveDependencies
#undef cuStreamBeginCapture
#undef cuStreamGetCaptureInfo
#undef cuStreamUpdateCaptureDependencies

// Before edges had data

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                size_t count) {
  return cuGraphAddDependencies_v2(graph, from, to, NULL, count);
}
CUDA_ALIAS(cudaGraphAddDependencies_cuda12, cuGraphAddDependencies);

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                   size_t count) {
  return cuGraphRemoveDependencies_v2(graph, from, to, NULL, count);
}
CUDA_ALIAS(cudaGraphRemoveDependencies_cuda12, cuGraphRemoveDependencies);

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count) {
  return cuGraphGetEdges_v2(graph, from, to, NULL, count);
}
CUDA_ALIAS(cudaGraphGetEdges_cuda12, cuGraphGetEdges);

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
  return cuGraphNodeGetDependencies_v2(node, nodes, NULL, count);
}
CUDA_ALIAS(cudaGraphNodeGetDependencies_cuda12, cuGraphNodeGetDependencies);

CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *nodes, size_t *count) {
  return cuGraphNodeGetDependentNodes_v2(node, nodes, NULL, count);
}
CUDA_ALIAS(cudaGraphNodeGetDependentNodes_cuda12, cuGraphNodeGetDependentNodes);

CUresult cuGraphAddNode(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                        CUgraphNodeParams *params) {
  return cuGraphAddNode_v2(made, graph, after, NULL, count, params);
}
CUDA_ALIAS(cudaGraphAddNode_cuda12, cuGraphAddNode);

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *nodes, size_t count,
                                           unsigned flags) {
  return cuStreamUpdateCaptureDependencies_v2(stream, nodes, NULL, count, flags);
}
CUDA_ALIAS(cudaStreamUpdateCaptureDependencies_cuda12, cuStreamUpdateCaptureDependencies);

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *count) {
  return cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, NULL, count);
}
CUDA_ALIAS(cudaStreamGetCaptureInfo_v2, cuStreamGetCaptureInfo_v2);

// Other changes

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id) {
  return cuStreamGetCaptureInfo_v2(stream, status, id, NULL, NULL, NULL);
}
CUDA_ALIAS(cudaStreamGetCaptureInfo_cuda12, cuStreamGetCaptureInfo);

CUresult cuStreamBeginCapture(CUstream stream) {
  return cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuGraphInstantiate(CUgraphExec *made, CUgraph graph, CUgraphNode *culprit, char *log,
                            size_t log_size) {
  CUDA_GRAPH_INSTANTIATE_PARAMS params = {0};
  CUresult status = cuGraphInstantiateWithParams(made, graph, &params);
  if (culprit) *culprit = params.hErrNode_out;
  if (log && log_size) log[0] = '\0';
  return status;
}
CUDA_ALIAS(cuGraphInstantiate_v2, cuGraphInstantiate);

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode *culprit,
                           CUgraphExecUpdateResult *result) {
  CUgraphExecUpdateResultInfo info = {.result = CU_GRAPH_EXEC_UPDATE_ERROR};
  CUresult status = cuGraphExecUpdate_v2(executable, graph, &info);
  if (culprit) *culprit = info.errorNode;
  if (result) *result = info.result;
  return status;
}
