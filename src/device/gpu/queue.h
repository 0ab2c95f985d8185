// Work in flight on the GPU. It is dealt to *lanes*, which are the driver's streams: work goes
// behind something that it must follow anyway, or to an idle lane, so a lane adds no order of its
// own.
//
// An event after each launch would slow the GPU, so the end of most work is learnt late: from a
// later event, or when its lane is idle. Waiting threads poll, and without any a thread of the
// queue's does.
#pragma once

#include "device/gpu/gpu.h"

typedef struct gpu_step {
  // Puts the work in a stream. NULL for a mark.
  CUresult (*issue)(gpu_device *gpu, const void *request, CUstream stream);
  const void *request;
  const char *name; // for a message; it lasts until the work is done
  bool has_priority, prints;
  int priority;
} gpu_step;

// The result is freed with `free`, once it has been stopped.
gpu_queue *gpu_queue_open(gpu_device *gpu);
// Waits for all work, and ends the queue's thread.
void gpu_queue_stop(gpu_queue *q);
// The context is going, with the streams and events. No work is in flight.
void gpu_queue_forget(gpu_queue *q);

void gpu_queue_submit(gpu_queue *q, const gpu_step *step, device_completion completion);
bool gpu_queue_is_idle(const gpu_queue *q);
// As in device_ops.
void gpu_queue_wait(gpu_queue *q, bool (*ready)(void *context), void *context);
void gpu_queue_flush(gpu_queue *q);
