// Describes a graph's parts to the fusion pass. In one kernel, the channels between two are a
// thread's registers, so they must be empty between items. The innermost streams are tried first,
// so that a kernel tends to be a whole split-join and has few ports.
#include <stdlib.h>

#include "base/bits.h"
#include "stream/parts.h"

// A merge measures all the nodes again. After so many in all, only small kernels are made.
enum { MOST_MEASURED = 1 << 24, FEW_NODES = 64 };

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
  uint64_t measured;
} fuser;

static bool has_filters(const stream_part *part) {
  VEC_EACH (node, &part->nodes)
    if ((*node)->filter) return true;
  return false;
}

static bool is_allowed(const fuser *f, const stream_part *from, const stream_part *to) {
  if (from->kind != PLAN_KERNEL || to->kind != PLAN_KERNEL) return false;
  if (f->measured > MOST_MEASURED && from->nodes.count + to->nodes.count > FEW_NODES) return false;
  return !(f->target->without &
           (has_filters(from) && has_filters(to) ? PLAN_FUSION : PLAN_INDEXING));
}

static void claim(stream_part *part) {
  VEC_EACH (node, &part->nodes) (*node)->part = part;
}

static stream_part *united(arena *a, const stream_part *from, const stream_part *to) {
  stream_part *merged = arena_copy(a, &(stream_part){.kind = PLAN_KERNEL}, sizeof *merged);
  for (uint32_t i = 0, k = 0; i < from->nodes.count || k < to->nodes.count;) {
    bool is_first = k == to->nodes.count ||
                    (i < from->nodes.count && from->nodes.items[i]->id < to->nodes.items[k]->id);
    stream_node *node = is_first ? from->nodes.items[i++] : to->nodes.items[k++];
    VEC_PUSH(a, &merged->nodes, node);
  }
  return merged;
}

static plan_merger propose(void *context, arena *scratch, void *one, void *other) {
  fuser *f = context;
  stream_part *from = one, *to = other;
  if (!is_allowed(f, from, to)) return (plan_merger){0};
  int64_t items = stream_gcd(from->items, to->items);
  int64_t from_times = from->items / items, to_times = to->items / items;
  plan_demand demand = {.operations = (double)from->size * (double)from_times +
                                      (double)to->size * (double)to_times};
  if (!plan_fits(f->target->gpu, demand) || !has_only_empty_channels(from, to) ||
      !has_only_empty_channels(to, from))
    return (plan_merger){0};
  stream_part *merged = united(scratch, from, to);
  claim(merged);
  stream_measure(merged);
  claim(from), claim(to);
  f->measured += merged->nodes.count;
  demand.words = merged->width;
  return (plan_merger){merged, demand};
}

static void *keep(void *context, void *one, void *both) {
  stream_part *from = one, *merged = both;
  stream_nodes nodes = from->nodes;
  nodes.count = 0;
  VEC_EACH (node, &merged->nodes) VEC_PUSH(((fuser *)context)->g->c->arena, &nodes, *node);
  *from = *merged, from->nodes = nodes;
  claim(from);
  return from;
}

static int deepest_first(const void *left, const void *right) {
  const stream_channel *x = *(stream_channel *const *)left, *y = *(stream_channel *const *)right;
  return x->depth != y->depth ? (int)y->depth - (int)x->depth : (int)x->id - (int)y->id;
}

static plan_group *group_of(plan_fusion *fusion, const stream_port *port) {
  stream_part *part = port->node->part;
  if (!part->group) part->group = plan_new_group(fusion, part);
  return part->group;
}

// Kernels that read the same words at the same pace can share the loads.
static void add_channel(plan_fusion *fusion, const stream_channel *channel) {
  if (channel->to->node->part)
    plan_add_feed(fusion, group_of(fusion, channel->original->from), group_of(fusion, channel->to));
  for (uint32_t i = 1; i < channel->readers.count; i++) {
    const stream_port *one = channel->readers.items[i - 1], *other = channel->readers.items[i];
    if (one->rate && stream_started(one) == stream_started(other))
      plan_add_siblings(fusion, group_of(fusion, one), group_of(fusion, other));
  }
}

void stream_fuse(stream_graph *g, const stream_target *target) {
  fuser f = {g, .target = target};
  plan_fusion fusion = {g->c->arena, target->gpu, &f, propose, .keep = keep};
  size_t count = g->channels.count;
  if (!count) return;
  stream_channel **order =
      arena_copy(g->c->arena, (void *)g->channels.items, count * sizeof *order);
  qsort((void *)order, count, sizeof *order, deepest_first);
  for (size_t i = 0; i < count; i++) add_channel(&fusion, order[i]);
  plan_fuse(&fusion);
}
