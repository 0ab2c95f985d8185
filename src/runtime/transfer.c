#include "runtime/transfer.h"

#include "runtime/graph/capture.h"
#include "runtime/observer.h"

// Up to this much pageable memory is set aside, so that the caller need not wait for a busy stream.
enum { MOST_STAGED_BYTES = 1 << 20 };

// The distance from a box's first byte to the one past its last, or UINT64_MAX.
static uint64_t extent_of(const device_transfer *transfer, const device_box *box) {
  uint64_t rows, slices, sum;
  if (__builtin_mul_overflow(transfer->height - 1, box->row_pitch, &rows) ||
      __builtin_mul_overflow(transfer->depth - 1, box->slice_pitch, &slices) ||
      __builtin_add_overflow(rows, slices, &sum) ||
      __builtin_add_overflow(sum, transfer->width, &sum))
    return UINT64_MAX;
  return sum;
}

static bool is_inside(const device_transfer *transfer, const device_box *box, rt_side side) {
  uint64_t extent = extent_of(transfer, box);
  if (!box->address || extent > UINT64_MAX - box->address) return false;
  const rt_allocation *allocation = rt_memory_find(box->address);
  if (!allocation) return side == RT_SIDE_ANY;
  rt_protection strictest = box == &transfer->to ? RT_OPEN : RT_READ_ONLY;
  while (allocation->protection <= strictest) {
    uint64_t end = allocation->address + allocation->size;
    if (box->address + extent <= end) return true;
    const rt_allocation *next = allocation->source->joins_neighbours ? rt_memory_find(end) : NULL;
    if (!next || next->source != allocation->source) break;
    allocation = next;
  }
  return false;
}

CUresult rt_transfer_check(const device_transfer *transfer, rt_side to, rt_side from) {
  if (rt_transfer_is_empty(transfer)) return CUDA_SUCCESS;
  if (rt_get_observer()) rt_get_observer()->request(transfer);
  if (!is_inside(transfer, &transfer->to, to)) return CUDA_ERROR_INVALID_VALUE;
  if (transfer->fill_size)
    return transfer->to.address % transfer->fill_size ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
  return is_inside(transfer, &transfer->from, from) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool host_sees(const rt_allocation *allocation) {
  return !allocation || allocation->kind != RT_MEMORY_DEVICE || allocation->synchronous_operations;
}

// The context of another device whose memory this is, or NULL.
static const rt_context *peer_of(const rt_allocation *allocation, const rt_stream *stream) {
  if (!allocation || allocation->kind != RT_MEMORY_DEVICE ||
      allocation->device == stream->object.context->device)
    return NULL;
  const rt_context *owner =
      allocation->object.context ? allocation->object.context : allocation->device->primary;
  return owner->is_active ? owner : NULL;
}

static rt_operation staged(const device_transfer *transfer) {
  return (rt_operation){.kind = RT_TRANSFER,
                        .transfer = *transfer,
                        .data = (const void *)(uintptr_t)transfer->from.address,
                        .data_size = extent_of(transfer, &transfer->from)};
}

CUresult rt_transfer_submit(rt_stream *stream, const device_transfer *transfer, bool asynchronous) {
  if (rt_transfer_is_empty(transfer)) return CUDA_SUCCESS;
  const rt_allocation *to = rt_memory_find(transfer->to.address);
  const rt_allocation *from = transfer->fill_size ? to : rt_memory_find(transfer->from.address);
  rt_operation operation = {.kind = RT_TRANSFER, .transfer = *transfer};
  if (stream->capture)
    return asynchronous ? rt_stream_submit(stream, &operation)
                        : rt_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  bool waits = asynchronous ? !to || !from : host_sees(to) || host_sees(from);
  // A synchronous transfer also takes its turn on the other devices that it touches.
  const rt_context *peers[] = {peer_of(to, stream), peer_of(from, stream)};
  for (size_t i = 0; i < COUNT_OF(peers) && !asynchronous; i++) {
    if (peers[i]) RT_TRY(rt_stream_follow_legacy(stream, peers[i]));
    waits |= peers[i] != NULL;
  }
  if (asynchronous && to && !from && extent_of(transfer, &transfer->from) <= MOST_STAGED_BYTES &&
      !rt_stream_is_idle(stream)) {
    operation = staged(transfer);
    waits = false;
  }
  if (!waits) return rt_stream_submit(stream, &operation);
  // With a GPU, an asynchronous copy from pageable memory may still be on its way when the call
  // returns.
  return (asynchronous && to && !from ? rt_stream_run_unseen : rt_stream_run)(stream, &operation);
}

CUresult rt_transfer_submit_fleeting(rt_stream *stream, const device_transfer *transfer) {
  const rt_allocation *from = rt_memory_find(transfer->from.address);
  rt_operation operation = staged(transfer);
  if ((!from || from->kind != RT_MEMORY_DEVICE) && operation.data_size <= MOST_STAGED_BYTES &&
      rt_memory_find(transfer->to.address))
    return rt_stream_submit(stream, &operation);
  return rt_stream_run(stream, &(rt_operation){.kind = RT_TRANSFER, .transfer = *transfer});
}
