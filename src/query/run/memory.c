// The device's memory. Allocating it is slow, so blocks are used again.
#include <inttypes.h>

#include "base/bits.h"
#include "query/run/machine.h"

enum { LEAST_BYTES = 512 };

void *query_pinned(query *q, size_t bytes) {
  void *memory = NULL;
  return q->machine->device.cuMemHostAlloc(&memory, MAX_OF(bytes, 1), 0) == CUDA_SUCCESS ? memory
                                                                                         : NULL;
}

void query_discard(query_block *block) {
  if (!block) return;
  if (block->owner) block->owner->block = NULL;
  block->life = QUERY_SPARE, block->owner = NULL;
}

void query_free_vector(query *q, query_vector *v) {
  query_discard(v->block);
  if (v->host) q->machine->device.cuMemFreeHost(v->host);
  v->host = NULL;
}

// Discards the column that has been unused longest, if the statement has no use for it.
static bool evict(query *q) {
  query_block *oldest = NULL;
  VEC_EACH (block, &q->machine->blocks)
    if ((*block)->life == QUERY_RESIDENT &&
        (*block)->birth < (oldest ? oldest->birth : q->statement))
      oldest = *block;
  query_discard(oldest);
  return oldest;
}

static bool free_spare(query *q) {
  query_machine *m = q->machine;
  VEC_EACH (each, &m->blocks) {
    query_block *block = *each;
    if (block->life != QUERY_SPARE || !block->at) continue;
    query_finish(q);
    QUERY_DRIVER(q, cuMemFree, block->at);
    m->held -= block->bytes;
    *block = (query_block){0};
    return true;
  }
  return false;
}

static query_block *spare_block(query *q, uint64_t bytes) {
  query_machine *m = q->machine;
  query_block *best = NULL, *vacant = NULL;
  VEC_EACH (each, &m->blocks) {
    query_block *block = *each;
    if (block->life != QUERY_SPARE) continue;
    if (!block->at) vacant = block;
    if (block->at && block->bytes >= bytes && block->bytes <= (best ? best->bytes : 2 * bytes))
      best = block;
  }
  if (best || vacant) return best ? best : vacant;
  VEC_PUSH(&q->lasting, &m->blocks, ARENA_NEW(&q->lasting, query_block));
  return m->blocks.items[m->blocks.count - 1];
}

query_block *query_allocate(query *q, uint64_t bytes) {
  query_machine *m = q->machine;
  bytes = m->is_dry ? LEAST_BYTES : MAX_OF(bytes, LEAST_BYTES);
  bytes = align_up(bytes, 1ULL << (60 - __builtin_clzll(bytes)));
  query_block *block = spare_block(q, bytes);
  block->life = QUERY_TEMPORARY, block->birth = m->births++;
  while (!block->at) {
    CUdeviceptr at = 0;
    if (m->held + bytes <= m->limit && m->device.cuMemAlloc(&at, bytes) == CUDA_SUCCESS)
      block->at = at, block->bytes = bytes, m->held += bytes;
    else if (!free_spare(q) && !evict(q))
      query_fail(q, NULL,
                 "out of memory on the %s device: the query holds %" PRIu64 " bytes of %" PRIu64
                 ", and needs %" PRIu64 " more",
                 q->site->device, m->held, m->limit, bytes);
  }
  return block;
}

query_block *query_zeros(query *q, uint64_t bytes) {
  query_block *block = query_allocate(q, bytes);
  if (bytes && !q->machine->is_dry)
    QUERY_DRIVER(q, cuMemsetD8Async, block->at, 0, bytes, q->machine->work);
  return block;
}

query_block *query_upload(query *q, const void *data, uint64_t bytes) {
  query_block *block = query_allocate(q, bytes);
  if (bytes && !q->machine->is_dry)
    QUERY_DRIVER(q, cuMemcpyAsync, block->at, (CUdeviceptr)data, bytes, q->machine->work);
  query_finish(q);
  return block;
}

void query_settle(query *q, uint64_t from, uint64_t to, query_life life) {
  VEC_EACH (block, &q->machine->blocks)
    if ((*block)->life == QUERY_TEMPORARY && (*block)->birth >= from && (*block)->birth < to)
      (*block)->life = life;
}

// Half of the memory is left for what queries make.
bool query_has_room(query *q, uint64_t bytes) {
  VEC_EACH (block, &q->machine->blocks)
    if ((*block)->life == QUERY_RESIDENT && (*block)->birth == q->statement)
      bytes += (*block)->bytes;
  return bytes <= q->machine->limit / 2;
}

void query_make_resident(query *q, query_vector *v, query_block *block) {
  v->block = block;
  block->life = QUERY_RESIDENT, block->birth = q->statement, block->owner = v;
}

bool query_is_away(const query *q, const query_vector *v) {
  return !v->block && !q->machine->shares_memory;
}

CUdeviceptr query_address(query *q, const query_vector *v) {
  if (!v->block) return (CUdeviceptr)v->host;
  if (v->block->life == QUERY_RESIDENT) v->block->birth = q->statement;
  return v->block->at + v->first * query_width(v->format);
}

const void *query_download(query *q, const query_vector *v, uint64_t from, uint64_t count) {
  uint32_t width = query_width(v->format);
  if (v->host) return (const char *)v->host + from * width;
  void *copy = arena_alloc(q->machine->arena, count * width + 1);
  if (count && !q->machine->is_dry)
    QUERY_DRIVER(q, cuMemcpyAsync, (CUdeviceptr)copy, query_address(q, v) + from * width,
                 count * width, q->machine->work);
  query_finish(q);
  return copy;
}
