#include "device/host/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/bypass.h"
#include "device/host/host.h"
#include "device/host/share.h"

// A unit is a multiple of every fill size, and so is the width of a fill.
enum { INLINE_BYTES = 256 * 1024, UNIT_BYTES = 64 * 1024, BYPASS_BYTES = 24 << 20 };

typedef struct transfer_job {
  host_job job;
  device_transfer transfer;
  device_completion completion;
  host_share share;
  host_range ranges[];
} transfer_job;

static uint64_t total_bytes(const device_transfer *t) {
  return t->width * t->height * t->depth;
}

static bool is_dense(const device_transfer *t, const device_box *box) {
  return (t->height == 1 || box->row_pitch == t->width) &&
         (t->depth == 1 || box->slice_pitch == t->width * t->height);
}

// Makes one long row of rows that touch, and a byte fill of a pattern whose bytes are equal.
static device_transfer simplified(device_transfer t) {
  if (is_dense(&t, &t.to) && (t.fill_size || is_dense(&t, &t.from))) {
    t.width = total_bytes(&t);
    t.height = t.depth = 1;
  }
  if (t.fill_size == 2) t.fill = (t.fill & 0xffff) * 0x10001;
  if (t.fill_size && t.fill == (t.fill & 0xff) * 0x1010101) t.fill_size = 1;
  return t;
}

static void fill_row(const device_transfer *t, uint8_t *to, uint64_t bytes) {
  if (t->fill_size == 1) {
    memset(to, (int)(t->fill & 0xff), bytes);
    return;
  }
  uint32_t pattern[16];
  for (unsigned i = 0; i < COUNT_OF(pattern); i++) pattern[i] = t->fill;
  for (; bytes >= sizeof pattern; to += sizeof pattern, bytes -= sizeof pattern)
    memcpy(to, pattern, sizeof pattern);
  memcpy(to, pattern, bytes);
}

static void move_row(const device_transfer *t, uint64_t to, uint64_t from, uint64_t bytes) {
  if (t->fill_size)
    fill_row(t, (uint8_t *)to, bytes);
  else
    memmove((void *)to, (const void *)from, bytes);
}

static void move_row_past_caches(const device_transfer *t, uint64_t to, uint64_t from,
                                 uint64_t bytes) {
  uint64_t head = MIN_OF(align_up(to, HOST_BYPASS_PIECE) - to, bytes);
  uint64_t pieces = (bytes - head) / HOST_BYPASS_PIECE, tail = head + pieces * HOST_BYPASS_PIECE;
  uint8_t pattern[HOST_BYPASS_PIECE];
  if (t->fill_size) fill_row(t, pattern, sizeof pattern);
  move_row(t, to, from, head);
  host_bypass_pieces((uint8_t *)(to + head), t->fill_size ? pattern : (uint8_t *)(from + head),
                     t->fill_size ? 0 : HOST_BYPASS_PIECE, pieces);
  move_row(t, to + tail, from + tail, bytes - tail);
}

static uint64_t address_in(const device_box *box, uint64_t x, uint64_t y, uint64_t z) {
  return box->address + x + y * box->row_pitch + z * box->slice_pitch;
}

// The box's bytes are numbered row after row.
static void move_bytes(const device_transfer *t, uint64_t first, uint64_t count, bool bypasses) {
  uint64_t x = first % t->width, y = first / t->width % t->height, z = first / t->width / t->height;
  while (count) {
    uint64_t bytes = MIN_OF(count, t->width - x);
    (bypasses ? move_row_past_caches : move_row)(t, address_in(&t->to, x, y, z),
                                                 address_in(&t->from, x, y, z), bytes);
    count -= bytes;
    x = 0;
    if (++y == t->height) y = 0, z++;
  }
}

// Pieces of a copy onto itself cannot be done in any order.
static bool overlaps(const device_transfer *t) {
  uint64_t to = t->to.address, from = t->from.address;
  return !t->fill_size && (to > from ? to - from : from - to) < t->width;
}

// Aligning a row's pieces must not shift a fill's pattern.
static bool should_bypass_caches(const device_transfer *t) {
  return total_bytes(t) >= BYPASS_BYTES && t->width >= HOST_PAGE &&
         (!t->fill_size ||
          (t->to.address | t->to.row_pitch | t->to.slice_pitch) % t->fill_size == 0);
}

static host_progress work(host_job *job, host_visit *visit) {
  transfer_job *self = (transfer_job *)job;
  host_chunk chunk;
  if (!host_share_claim(&self->share, visit, &chunk)) return HOST_EXHAUSTED;
  uint64_t first = chunk.first * UNIT_BYTES, rest = total_bytes(&self->transfer) - first;
  bool bypasses = should_bypass_caches(&self->transfer);
  move_bytes(&self->transfer, first, MIN_OF(chunk.count * UNIT_BYTES, rest), bypasses);
  if (bypasses) host_bypass_fence();
  host_share_finished(&self->share, &chunk);
  return HOST_ADVANCED;
}

static bool has_work(host_job *job) {
  return host_share_has_more(&((transfer_job *)job)->share);
}

static void complete(device_completion completion) {
  device_result result = {.fault = IR_FAULT_NONE};
  completion.done(completion.context, &result);
}

static void finish(host_job *job) {
  device_completion completion = ((transfer_job *)job)->completion;
  free(job);
  complete(completion);
}

static const host_job_ops transfer_ops = {work, has_work, finish};

void host_transfer_submit(device *d, const device_transfer *transfer,
                          device_completion completion) {
  host_scheduler *scheduler = host_of(d)->scheduler;
  device_transfer t = simplified(*transfer);
  const device_monitor *monitor = host_of(d)->options.monitor;
  if (monitor && total_bytes(&t)) monitor->transfer(completion.tag, &t);
  if (total_bytes(&t) <= INLINE_BYTES || overlaps(&t)) {
    if (total_bytes(&t)) move_bytes(&t, 0, total_bytes(&t), false);
    complete(completion);
    host_scheduler_completed(scheduler);
    return;
  }
  uint64_t units = divide_up(total_bytes(&t), UNIT_BYTES);
  unsigned width = (unsigned)MIN_OF(units / 2, d->threads);
  transfer_job *self = aligned_alloc(HOST_CACHE_LINE, sizeof *self + width * sizeof(host_range));
  if (!self) fatal_no_memory();
  self->job = (host_job){.ops = &transfer_ops, .level = HOST_LEVEL_TRANSFER, .width = width};
  self->transfer = t;
  self->completion = completion;
  host_share_start(&self->share, self->ranges, width, units);
  host_scheduler_submit(scheduler, &self->job);
}
