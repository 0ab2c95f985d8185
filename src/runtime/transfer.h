// Copies and fills: checking them, and when the calling thread must wait for them.
#pragma once

#include "runtime/stream.h"

// What the caller says about one end of a transfer.
typedef enum rt_side {
  RT_SIDE_ANY,    // the address tells
  RT_SIDE_DEVICE, // it must be memory that CUDA knows
} rt_side;

// Whether each end lies inside its allocation. An empty transfer passes.
CUresult rt_transfer_check(const device_transfer *transfer, rt_side to, rt_side from);
// Queues a checked transfer, and waits where CUDA does: for pageable memory that cannot be set
// aside, and unless `asynchronous` for whatever the host can see.
CUresult rt_transfer_submit(rt_stream *stream, const device_transfer *transfer, bool asynchronous);
// Queues a checked copy, which is not empty, in a stream that is not capturing. The source has been
// read when this returns.
CUresult rt_transfer_submit_fleeting(rt_stream *stream, const device_transfer *transfer);
