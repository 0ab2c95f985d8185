#include "runtime/graph/memory.h"

#include <stdlib.h>

#include "base/bits.h"
#include "runtime/stream.h"

static LIST_HEAD(, rt_graph_block) blocks;
static rt_graph_usage usages[RT_MAX_DEVICES];

rt_graph_usage *rt_graph_usage_of(const rt_device *d) {
  return &usages[d->ordinal];
}

static void set_counted(rt_graph_block *block, bool counted) {
  if (block->is_counted == counted) return;
  block->is_counted = counted;
  rt_graph_usage *usage = rt_graph_usage_of(block->allocation->device);
  usage->bytes += counted ? block->allocation->size : -block->allocation->size;
  usage->most_bytes = MAX_OF(usage->most_bytes, usage->bytes);
}

void rt_graph_memory_trim(const rt_device *d) {
  rt_graph_block *block;
  LIST_FOREACH(block, &blocks, link) {
    if (block->allocation->device == d && !block->is_allocated) set_counted(block, false);
  }
}

void rt_graph_block_release(rt_graph_block *block) {
  if (--block->references) return;
  set_counted(block, false);
  rt_memory_remove(block->allocation);
  LIST_REMOVE(block, link);
  free(block);
}

static CUresult free_now(rt_allocation *allocation) {
  rt_graph_block *block = allocation->source_data;
  if (!block->is_allocated) return CUDA_ERROR_INVALID_VALUE;
  block->is_allocated = false;
  rt_graph_block_release(block);
  return CUDA_SUCCESS;
}

static void give_back(rt_allocation *allocation) {
  device *backend = allocation->device->backend;
  backend->ops->release(backend, allocation->address, allocation->size);
}

static const rt_memory_source graph_memory = {
    .free = free_now, .release = give_back, .is_fresh = true};

rt_graph_block *rt_graph_block_of(const rt_allocation *allocation) {
  return allocation && allocation->source == &graph_memory ? allocation->source_data : NULL;
}

static bool release_in_order(void *block) {
  rt_graph_block_release(block);
  return true;
}

CUresult rt_graph_block_free_later(rt_graph_block *block, rt_stream *stream) {
  if (!block->is_allocated) return CUDA_ERROR_INVALID_VALUE;
  block->is_allocated = false;
  return rt_stream_submit(stream,
                          &(rt_operation){.kind = RT_ACTION, .action = {release_in_order, block}});
}

static rt_graph_block *new_block(rt_context *context, uint64_t size) {
  device *backend = rt_backend(context);
  rt_allocation description = {.device = context->device,
                               .address =
                                   backend->ops->allocate(backend, size, DEVICE_MEMORY_PRIVATE),
                               .size = size,
                               .kind = RT_MEMORY_DEVICE,
                               .source = &graph_memory};
  rt_allocation *allocation = description.address ? rt_memory_add(NULL, &description) : NULL;
  if (!allocation) return NULL;
  rt_graph_block *block = RT_NEW(rt_graph_block);
  block->allocation = allocation;
  allocation->source_data = block;
  LIST_INSERT_HEAD(&blocks, block, link);
  return block;
}

// A block that an ancestor has freed can serve again, so a loop that is captured with a temporary
// in each round needs the memory of one round.
static rt_graph_block *reusable_block(const rt_graph *graph, const rt_context *context,
                                      uint64_t size, const rt_edges *after) {
  uint64_t ancestors = rt_graph_mark_ancestors(after);
  for (size_t i = graph->node_count; i-- > 0;) {
    const rt_node *node = graph->nodes[i];
    if (node->operation.kind != RT_FREE || node->visit != ancestors) continue;
    rt_graph_block *block = node->operation.memory.block;
    if (block->last_free == node->object.id && block->allocation->device == context->device &&
        block->allocation->size >= size && block->allocation->size / 2 <= size)
      return block;
  }
  return NULL;
}

CUresult rt_graph_add_allocation(rt_graph *graph, rt_context *context, uint64_t size,
                                 const rt_edges *after, rt_node **made) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  rt_graph_block *block = reusable_block(graph, context, size, after);
  if (!block) block = new_block(context, size);
  if (!block) return CUDA_ERROR_OUT_OF_MEMORY;
  block->last_free = 0;
  *made = rt_graph_add(graph, context,
                       &(rt_operation){.kind = RT_ALLOCATE, .memory = {block, size}}, after);
  return CUDA_SUCCESS;
}

// The graph's last node that allocates or frees the block, or NULL.
static const rt_node *last_mention(const rt_graph *graph, const rt_graph_block *block) {
  for (size_t i = graph->node_count; i-- > 0;) {
    const rt_operation *operation = &graph->nodes[i]->operation;
    if ((operation->kind == RT_ALLOCATE || operation->kind == RT_FREE) &&
        operation->memory.block == block)
      return graph->nodes[i];
  }
  return NULL;
}

CUresult rt_graph_add_free(rt_graph *graph, rt_context *context, uint64_t address,
                           const rt_edges *after, rt_node **made) {
  rt_graph_block *block = rt_graph_block_of(rt_memory_find(address));
  if (!block || block->allocation->address != address || block->last_free)
    return CUDA_ERROR_INVALID_VALUE;
  const rt_node *mention = last_mention(graph, block);
  if (mention && mention->operation.kind == RT_FREE) return CUDA_ERROR_INVALID_VALUE;
  *made =
      rt_graph_add(graph, context, &(rt_operation){.kind = RT_FREE, .memory = {block, 0}}, after);
  if (mention) block->last_free = (*made)->object.id;
  return CUDA_SUCCESS;
}

bool rt_graph_has_memory(const rt_graph *graph) {
  return rt_graph_find_kind(graph, RT_ALLOCATE) || rt_graph_find_kind(graph, RT_FREE);
}

// The nodes of one block were made in the order in which they run, so the walks follow that.
static bool may_launch(const rt_graph *graph, bool frees_first, uint64_t walk) {
  for (size_t i = 0; i < graph->node_count; i++) {
    const rt_operation *operation = &graph->nodes[i]->operation;
    if (operation->kind == RT_GRAPH && !may_launch(operation->graph, frees_first, walk))
      return false;
    if (operation->kind != RT_ALLOCATE && operation->kind != RT_FREE) continue;
    rt_graph_block *block = operation->memory.block;
    if (block->visit == walk) continue;
    block->visit = walk;
    if (operation->kind == RT_FREE ? !block->is_allocated : block->is_allocated && !frees_first)
      return false;
  }
  return true;
}

static void note_launch(const rt_graph *graph) {
  for (size_t i = 0; i < graph->node_count; i++) {
    const rt_operation *operation = &graph->nodes[i]->operation;
    if (operation->kind == RT_GRAPH) note_launch(operation->graph);
    if (operation->kind == RT_FREE) free_now(operation->memory.block->allocation);
    if (operation->kind != RT_ALLOCATE) continue;
    rt_graph_block *block = operation->memory.block;
    block->references += !block->is_allocated;
    block->is_allocated = true;
    set_counted(block, true);
  }
}

CUresult rt_graph_memory_launch(const rt_graph *graph, bool frees_first) {
  static uint64_t walks;
  if (LIST_EMPTY(&blocks)) return CUDA_SUCCESS;
  if (!may_launch(graph, frees_first, ++walks)) return CUDA_ERROR_INVALID_VALUE;
  note_launch(graph);
  return CUDA_SUCCESS;
}
