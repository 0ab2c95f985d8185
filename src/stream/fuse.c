// Merges neighbouring kernels, so that the channels between them are a thread's registers. Those
// channels must be empty between items. The innermost streams are tried first, so that a kernel
// tends to be a whole split-join and has few ports.
#include <stdlib.h>

#include "base/bits.h"
#include "stream/parts.h"

// A merge measures all the nodes again. After so many in all, only small kernels are made.
enum { MOST_PASSES = 16, MOST_MEASURED = 1 << 24, FEW_NODES = 64 };

static int64_t size_of(const stream_node *node) {
  if (node->filter) return (int64_t)node->filter->work->size;
  int64_t words = 0;
  VEC_EACH (out, &node->outputs) words += (*out)->rate;
  return words;
}

// What a channel adds to the words that an item holds: less than its own if they are copies.
typedef struct holding {
  double words;
  uint32_t last_reader; // its id, plus one; 0 until the channel has been seen
  bool is_input;
} holding;

static holding *holding_of(arena *a, map *held, const stream_part *part,
                           const stream_channel *channel) {
  uintptr_t *slot = map_insert(a, held, &channel->id, sizeof channel->id);
  if (*slot) return (holding *)*slot;
  holding *h = ARENA_NEW(a, holding);
  h->is_input = channel->from->node->part != part;
  h->words = (double)stream_each(channel->from) / (double)part->items;
  VEC_EACH (reader, &channel->readers) {
    const stream_node *node = (*reader)->node;
    if (node->part == part || !h->is_input)
      h->last_reader = MAX_OF(h->last_reader, node->part == part ? node->id + 1 : UINT32_MAX);
  }
  *slot = (uintptr_t)h;
  return h;
}

// A filter is taken to turn its inputs into its outputs a little at a time, not to hold both.
static void find_widths(stream_part *part) {
  arena scratch = {0};
  map held = {0};
  double live[2] = {0}, width = 0, own_width = 0;
  VEC_EACH (node, &part->nodes)
    VEC_EACH (in, &(*node)->inputs) {
      uint32_t before = held.count;
      const holding *h = holding_of(&scratch, &held, part, (*in)->channel->original);
      if (held.count > before && h->is_input) width = live[1] += h->words;
    }
  VEC_EACH (item, &part->nodes) {
    const stream_node *node = *item;
    double taken = 0, given = 0;
    VEC_EACH (in, &node->inputs) {
      holding *h = holding_of(&scratch, &held, part, (*in)->channel->original);
      if (h->last_reader) taken += h->words;
      if (h->last_reader == node->id + 1) live[h->is_input] -= h->words, h->last_reader = 0;
    }
    VEC_EACH (out, &node->outputs) given += (double)stream_each((*out)) / (double)part->items;
    VEC_EACH (out, &node->outputs) {
      holding *h = holding_of(&scratch, &held, part, (*out)->channel);
      bool is_copy = !node->filter || !node->inputs.count;
      if (is_copy && h->last_reader != UINT32_MAX && taken < given) h->words *= taken / given;
      live[0] += h->words;
    }
    width = MAX_OF(width, live[0] + live[1]);
    own_width = MAX_OF(own_width, live[0]);
  }
  part->width = (int64_t)width, part->own_width = (int64_t)own_width;
  arena_free(&scratch);
}

void stream_measure(stream_part *part) {
  part->items = part->size = 0;
  VEC_EACH (node, &part->nodes) part->items = stream_gcd(part->items, (*node)->repeats);
  VEC_EACH (node, &part->nodes) part->size += (*node)->repeats / part->items * size_of(*node);
  if (part->kind == PLAN_KERNEL) find_widths(part);
}

static bool is_empty_between_items(const stream_port *in) {
  const stream_channel *original = in->channel->original;
  return in->rate && in->reach == in->rate && !original->initial.count &&
         stream_started(original->from) == stream_started(in);
}

static bool has_only_empty_channels(const stream_part *from, const stream_part *to) {
  VEC_EACH (node, &to->nodes)
    VEC_EACH (in, &(*node)->inputs)
      if ((*in)->channel->original->from->node->part == from && !is_empty_between_items(*in))
        return false;
  return true;
}

typedef struct fuser {
  stream_graph *g;
  const stream_target *target;
  uint64_t visit, measured;
  stream_parts stack;
  bool has_merged;
} fuser;

// Whether `to` also waits for something that waits for `from`.
static bool has_detour(fuser *f, const stream_part *from, stream_part *to) {
  f->visit++;
  f->stack.count = 0;
  VEC_PUSH(f->g->c->arena, &f->stack, to);
  while (f->stack.count) {
    const stream_part *part = f->stack.items[--f->stack.count];
    VEC_EACH (node, &part->nodes)
      VEC_EACH (in, &(*node)->inputs) {
        stream_part *earlier = (*in)->channel->original->from->node->part;
        if (earlier == from && part != to) return true;
        if (earlier == from || earlier == to || earlier->visit == f->visit) continue;
        earlier->visit = f->visit;
        VEC_PUSH(f->g->c->arena, &f->stack, earlier);
      }
  }
  return false;
}

static bool has_filters(const stream_part *part) {
  VEC_EACH (node, &part->nodes)
    if ((*node)->filter) return true;
  return false;
}

static bool is_allowed(const fuser *f, const stream_part *from, const stream_part *to) {
  if (from == to || from->kind != PLAN_KERNEL || to->kind != PLAN_KERNEL) return false;
  if (f->measured > MOST_MEASURED && from->nodes.count + to->nodes.count > FEW_NODES) return false;
  return !(f->target->without &
           (has_filters(from) && has_filters(to) ? PLAN_FUSION : PLAN_INDEXING));
}

static void claim(stream_part *part) {
  VEC_EACH (node, &part->nodes) (*node)->part = part;
}

// If `from` feeds `to` it cannot also wait for it, which saves a search of all that is upstream.
static void try_merging(fuser *f, stream_part *from, stream_part *to, bool feeds) {
  int64_t items = stream_gcd(from->items, to->items), widest = plan_widest_item(f->target->gpu);
  int64_t from_times = from->items / items, to_times = to->items / items;
  double size = (double)from->size * (double)from_times + (double)to->size * (double)to_times;
  if (!is_allowed(f, from, to) || size > STREAM_MOST_UNROLLED ||
      !has_only_empty_channels(from, to) || !has_only_empty_channels(to, from))
    return;
  arena scratch = {0};
  stream_part merged = {.kind = PLAN_KERNEL};
  for (uint32_t i = 0, k = 0; i < from->nodes.count || k < to->nodes.count;) {
    bool is_first = k == to->nodes.count ||
                    (i < from->nodes.count && from->nodes.items[i]->id < to->nodes.items[k]->id);
    stream_node *node = is_first ? from->nodes.items[i++] : to->nodes.items[k++];
    VEC_PUSH(&scratch, &merged.nodes, node);
  }
  claim(&merged);
  stream_measure(&merged);
  f->measured += merged.nodes.count;
  claim(from), claim(to);
  if (merged.width <= widest && !has_detour(f, from, to) && (feeds || !has_detour(f, to, from))) {
    stream_nodes nodes = from->nodes;
    nodes.count = 0;
    VEC_EACH (node, &merged.nodes) VEC_PUSH(f->g->c->arena, &nodes, *node);
    *from = merged, from->nodes = nodes;
    claim(from);
    f->has_merged = true;
  }
  arena_free(&scratch);
}

static int deepest_first(const void *left, const void *right) {
  const stream_channel *x = *(stream_channel *const *)left, *y = *(stream_channel *const *)right;
  return x->depth != y->depth ? (int)y->depth - (int)x->depth : (int)x->id - (int)y->id;
}

// Kernels that read the same words at the same pace can share the loads.
static void merge_siblings(fuser *f, const stream_channel *channel) {
  for (uint32_t i = 1; i < channel->readers.count; i++) {
    const stream_port *one = channel->readers.items[i - 1], *other = channel->readers.items[i];
    if (one->rate && stream_started(one) == stream_started(other))
      try_merging(f, one->node->part, other->node->part, false);
  }
}

// One merge can make another possible, by closing a detour or by narrowing a kernel.
void stream_fuse(stream_graph *g, const stream_target *target) {
  fuser f = {g, .target = target};
  size_t count = g->channels.count;
  if (!count) return;
  stream_channel **order =
      arena_copy(g->c->arena, (void *)g->channels.items, count * sizeof *order);
  qsort((void *)order, count, sizeof *order, deepest_first);
  for (int pass = 0; pass < MOST_PASSES && (!pass || f.has_merged); pass++) {
    f.has_merged = false;
    for (size_t i = 0; i < count; i++)
      if (order[i]->to->node->part)
        try_merging(&f, order[i]->original->from->node->part, order[i]->to->node->part, true);
    for (size_t i = 0; i < count && !f.has_merged; i++) merge_siblings(&f, order[i]);
  }
}
