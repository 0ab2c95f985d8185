// Peer access. The devices share one address space, so a kernel can always reach a peer's memory;
// what is kept here is whether the program has asked for that, which a reset of either side undoes.
#pragma once

#include "runtime/context.h"

// Whether the kernels of each can use the other's memory.
bool rt_are_peers(const rt_device *a, const rt_device *b);
CUresult rt_peer_enable(rt_context *context, const rt_context *peer);
CUresult rt_peer_disable(rt_context *context, const rt_context *peer);
