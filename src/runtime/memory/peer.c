#include "runtime/memory/peer.h"

#include <stdlib.h>

#include "runtime/stream.h"

typedef struct peering {
  rt_object object;
  LIST_ENTRY(peering) link;
  uint64_t peer_life;
} peering;

static LIST_HEAD(, peering) peerings;

static void destroy(void *object) {
  peering *p = object;
  LIST_REMOVE(p, link);
  rt_object_remove(&p->object);
  free(p);
}

static const rt_class peering_class = {destroy};

// A context keeps its handle across a reset, but not its legacy stream.
static uint64_t life_of(const rt_context *context) {
  return context->legacy_stream->object.id;
}

static peering *find(const rt_context *context, const rt_context *peer) {
  peering *p;
  LIST_FOREACH(p, &peerings, link) {
    if (p->object.context == context && p->peer_life == life_of(peer)) break;
  }
  return p;
}

bool rt_are_peers(const rt_device *a, const rt_device *b) {
  return a != b && a->backend == b->backend;
}

CUresult rt_peer_enable(rt_context *context, const rt_context *peer) {
  if (!rt_are_peers(context->device, peer->device)) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  if (find(context, peer)) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  peering *p = RT_NEW(peering);
  rt_object_add(&p->object, &peering_class, context);
  p->peer_life = life_of(peer);
  LIST_INSERT_HEAD(&peerings, p, link);
  return CUDA_SUCCESS;
}

CUresult rt_peer_disable(rt_context *context, const rt_context *peer) {
  peering *p = find(context, peer);
  if (!p) return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  destroy(p);
  return CUDA_SUCCESS;
}
