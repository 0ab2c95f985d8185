// Capturing streams into graphs.
#include "runtime/graph/capture.h"

#include "cuda/graph/handles.h"

static CUresult check_mode(CUstreamCaptureMode mode) {
  return (unsigned)mode > CU_STREAM_CAPTURE_MODE_RELAXED ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(check_mode(mode));
  return rt_capture_begin(stream, mode, NULL, NULL);
}
CUDA_ALIAS(cudaStreamBeginCapture, cuStreamBeginCapture_v2);

CUresult cuStreamBeginCaptureToGraph(CUstream hStream, CUgraph hGraph,
                                     const CUgraphNode *dependencies,
                                     const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                     CUstreamCaptureMode mode) {
  rt_stream *stream;
  rt_edges after = cuda_edges(dependencies, dependencyData, numDependencies);
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(check_mode(mode));
  RT_TRY(cuda_graph(hGraph));
  RT_TRY(cuda_check_edges(hGraph, &after));
  return rt_capture_begin(stream, mode, hGraph, &after);
}
CUDA_ALIAS(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph);

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
  rt_stream *stream;
  rt_graph *unwanted;
  RT_TRY(cuda_stream(hStream, &stream));
  return rt_capture_end(stream, phGraph ? phGraph : &unwanted);
}
CUDA_ALIAS(cudaStreamEndCapture, cuStreamEndCapture);

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  if (!mode) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(check_mode(*mode));
  *mode = rt_capture_exchange_mode(*mode);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode);

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                cuuint64_t *id_out, CUgraph *graph_out,
                                const CUgraphNode **dependencies_out,
                                const CUgraphEdgeData **edgeData_out, size_t *numDependencies_out) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  const rt_context *context = stream->object.context;
  if (stream == context->legacy_stream && rt_capture_blocks_legacy(context))
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  const rt_capture *capture = stream->capture;
  RT_TRY(CUDA_GIVE(captureStatus_out, !capture              ? CU_STREAM_CAPTURE_STATUS_NONE
                                      : capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE));
  if (*captureStatus_out != CU_STREAM_CAPTURE_STATUS_ACTIVE) return CUDA_SUCCESS;
  if (dependencies_out && !edgeData_out) RT_TRY(cuda_check_plain_edges(&stream->frontier));
  if (id_out) *id_out = capture->id;
  if (graph_out) *graph_out = capture->graph;
  if (dependencies_out) *dependencies_out = stream->frontier.nodes;
  if (edgeData_out) *edgeData_out = stream->frontier.data;
  if (numDependencies_out) *numDependencies_out = stream->frontier.count;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaStreamGetCaptureInfo, cuStreamGetCaptureInfo_v3);
CUDA_ALIAS(cudaStreamGetCaptureInfo_v3, cuStreamGetCaptureInfo_v3);

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus) {
  return cuStreamGetCaptureInfo(hStream, captureStatus, NULL, NULL, NULL, NULL, NULL);
}
CUDA_ALIAS(cudaStreamIsCapturing, cuStreamIsCapturing);

CUresult cuStreamUpdateCaptureDependencies(CUstream hStream, CUgraphNode *dependencies,
                                           const CUgraphEdgeData *dependencyData,
                                           size_t numDependencies, unsigned flags) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  if (!stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES) return CUDA_ERROR_INVALID_VALUE;
  rt_edges given = cuda_edges(dependencies, dependencyData, numDependencies), frontier = {0};
  RT_TRY(cuda_check_edges(stream->capture->graph, &given));
  // The given arrays may be the stream's own.
  if (flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES) rt_edges_add_all(&frontier, &stream->frontier);
  rt_edges_add_all(&frontier, &given);
  rt_edges_clear(&stream->frontier);
  stream->frontier = frontier;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaStreamUpdateCaptureDependencies, cuStreamUpdateCaptureDependencies_v2);
CUDA_ALIAS(cudaStreamUpdateCaptureDependencies_v2, cuStreamUpdateCaptureDependencies_v2);
