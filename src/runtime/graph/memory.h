// Memory that graphs allocate. A block has its address from when its node is made, and keeps it as
// long as any graph names it; launches only change whether it counts as allocated.
#pragma once

#include "runtime/graph/graph.h"
#include "runtime/memory.h"

struct rt_graph_block {
  unsigned references; // nodes, and one more while it is allocated
  rt_allocation *allocation;
  bool is_allocated;  // in the order of the program's calls, which may be ahead of the streams
  bool is_counted;    // in the device's rt_graph_usage
  uint64_t last_free; // the id of the node that frees it, until a later node takes it again
  uint64_t visit;     // the last check of a launch that allocates it
  LIST_ENTRY(rt_graph_block) link;
};

typedef struct rt_graph_usage {
  uint64_t bytes, most_bytes;
} rt_graph_usage;

// Add a node that allocates or frees.
CUresult rt_graph_add_allocation(rt_graph *graph, rt_context *context, uint64_t size,
                                 const rt_edges *after, rt_node **made);
CUresult rt_graph_add_free(rt_graph *graph, rt_context *context, uint64_t address,
                           const rt_edges *after, rt_node **made);
bool rt_graph_has_memory(const rt_graph *graph);

// Checks that a launch neither allocates nor frees anything twice, and notes what it does.
CUresult rt_graph_memory_launch(const rt_graph *graph, bool frees_first);
// The block that an allocation is, or NULL.
rt_graph_block *rt_graph_block_of(const rt_allocation *allocation);
// Frees a block in stream order.
CUresult rt_graph_block_free_later(rt_graph_block *block, rt_stream *stream);
void rt_graph_block_release(rt_graph_block *block);

rt_graph_usage *rt_graph_usage_of(const rt_device *d);
// Stops counting the blocks that are not allocated.
void rt_graph_memory_trim(const rt_device *d);
