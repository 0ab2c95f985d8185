// Decides what runs where, and puts the parts in order.
#include <string.h>

#include "base/bits.h"
#include "stream/parts.h"

static stream_part *new_part(arena *a, plan_step_kind kind) {
  return arena_copy(a, &(stream_part){.kind = kind}, sizeof(stream_part));
}

static void join_part(arena *a, stream_part *part, stream_node *node) {
  node->part = part;
  VEC_PUSH(a, &part->nodes, node);
}

// Marks what the marked nodes lead to, or come from. A feedback loop is marked as a whole.
static void spread(const stream_graph *g, bool *marks, bool goes_down) {
  for (bool is_changed = true; is_changed;) {
    is_changed = false;
    for (uint32_t n = 0; n < g->nodes.count; n++) {
      const stream_node *node = g->nodes.items[goes_down ? n : g->nodes.count - 1 - n];
      if (!marks[node->id]) continue;
      VEC_EACH (port, goes_down ? &node->outputs : &node->inputs) {
        bool *mark = &marks[(goes_down ? (*port)->channel->to : (*port)->channel->from)->node->id];
        is_changed |= !*mark;
        *mark = true;
      }
    }
  }
}

// Filters that print must take turns as they do in the sequential code, so they are one part, with
// all that lies between them.
static bool *between_printers(const stream_graph *g) {
  arena *a = g->c->arena;
  bool *below = ARENA_ARRAY(a, bool, g->nodes.count), *above = ARENA_ARRAY(a, bool, g->nodes.count);
  bool *loops = ARENA_ARRAY(a, bool, STREAM_MOST_NODES + 1);
  VEC_EACH (node, &g->nodes) below[(*node)->id] = above[(*node)->id] = stream_prints(*node);
  spread(g, below, true);
  spread(g, above, false);
  VEC_EACH (node, &g->nodes) loops[(*node)->loop] |= below[(*node)->id] &= above[(*node)->id];
  VEC_EACH (node, &g->nodes) below[(*node)->id] |= (*node)->loop && loops[(*node)->loop];
  return below;
}

static int32_t constant_of(const plan_expr *e) {
  float real = (float)e->real;
  int32_t bits = (int32_t)e->integer;
  if (e->op == PLAN_REAL) memcpy(&bits, &real, sizeof bits);
  return bits;
}

// Whether every push of the block has the same constant, which becomes `*value`.
static bool pushes_only(plan_block block, const plan_var *out, const plan_expr **value) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    if (s->target && s->target->var == out) {
      if (s->value->op > PLAN_REAL || (*value && !plan_equal(*value, s->value))) return false;
      *value = s->value;
    }
    if (!pushes_only(s->body, out, value) || !pushes_only(s->other, out, value)) return false;
  }
  return true;
}

// A prework that only pushes a constant becomes the first words of its channel.
static void fold_prework(arena *a, stream_node *node) {
  const stream_code *code = node->filter->prework;
  const plan_expr *value = NULL;
  if (code->peek || code->may_fail || code->prints ||
      !pushes_only(code->function.body, code->out, &value))
    return;
  VEC_EACH (out, &node->outputs) {
    for (int64_t i = 0; value && i < code->push; i++)
      VEC_PUSH(a, &(*out)->channel->initial, constant_of(value));
    (*out)->first_rate = (*out)->first_reach = (*out)->rate;
  }
  VEC_EACH (in, &node->inputs) (*in)->first_rate = (*in)->rate, (*in)->first_reach = (*in)->reach;
  node->has_prework = false;
  node->starts--;
}

static void place(stream_graph *g, const stream_target *target) {
  arena *a = g->c->arena;
  const bool *is_shared = between_printers(g);
  stream_part *shared = new_part(a, PLAN_HOST), *loop = NULL;
  VEC_EACH (item, &g->nodes) {
    stream_node *node = *item;
    bool has_state = node->filter && node->filter->state.count;
    if (node->path) {
      join_part(a, new_part(a, node->kind == STREAM_READER ? PLAN_READ : PLAN_WRITE), node);
    } else if (target->is_sequential || is_shared[node->id]) {
      join_part(a, shared, node);
    } else if (node->loop) {
      if (!loop || loop->nodes.items[0]->loop != node->loop) loop = new_part(a, PLAN_HOST);
      join_part(a, loop, node);
    } else if (node->kind == STREAM_REPEATER && !(target->without & PLAN_INDEXING)) {
      VEC_EACH (out, &node->outputs)
        (*out)->channel->original = node->inputs.items[0]->channel->original;
    } else {
      if (node->has_prework && !has_state) fold_prework(a, node);
      join_part(a, new_part(a, has_state || node->has_prework ? PLAN_HOST : PLAN_KERNEL), node);
    }
  }
  VEC_EACH (channel, &g->channels)
    if ((*channel)->to->node->part) VEC_PUSH(a, &(*channel)->original->readers, (*channel)->to);
}

static stream_part *writer_of(const stream_port *in) {
  return in->channel->original->from->node->part;
}

static void add_end(arena *a, stream_part *part, const stream_port *port, int64_t reach) {
  stream_channel *channel = port->channel->original;
  VEC_EACH (end, &part->ends) {
    if (end->channel != channel || part->kind != PLAN_KERNEL) continue;
    end->reach = MAX_OF(end->reach, reach);
    return;
  }
  VEC_PUSH(a, &part->ends, (stream_end){channel, port, reach});
}

static void find_ends(arena *a, stream_part *part) {
  VEC_EACH (node, &part->nodes)
    VEC_EACH (in, &(*node)->inputs)
      if (writer_of(*in) != part) add_end(a, part, *in, (*in)->reach - (*in)->rate);
  VEC_EACH (node, &part->nodes)
    VEC_EACH (out, &(*node)->outputs) {
      bool leaves = false;
      VEC_EACH (reader, &(*out)->channel->readers) leaves |= (*reader)->node->part != part;
      if (leaves) add_end(a, part, *out, 0);
    }
}

// A splitter or a joiner between the host's filters does less than its copies would cost.
static bool is_better_on_host(const stream_part *part) {
  VEC_EACH (end, &part->ends) {
    if (end->channel->from != end->port && writer_of(end->port)->kind != PLAN_HOST) return false;
    VEC_EACH (reader, &end->channel->readers)
      if (end->channel->from == end->port && (*reader)->node->part->kind != PLAN_HOST) return false;
  }
  return part->nodes.count == 1 && !part->nodes.items[0]->filter;
}

// Kahn's order. A part's `visit` counts the ends that it still waits for.
static stream_parts in_order(arena *a, stream_parts parts) {
  stream_parts ordered = {0};
  VEC_EACH (part, &parts) {
    (*part)->visit = 0;
    VEC_EACH (node, &(*part)->nodes)
      VEC_EACH (in, &(*node)->inputs) (*part)->visit += writer_of(*in) != *part;
    if (!(*part)->visit) VEC_PUSH(a, &ordered, *part);
  }
  for (uint32_t i = 0; i < ordered.count; i++) {
    stream_part *part = ordered.items[i];
    part->id = i;
    VEC_EACH (end, &part->ends)
      VEC_EACH (reader, &end->channel->readers) {
        stream_part *next = (*reader)->node->part;
        if (end->channel->from == end->port && next != part && !--next->visit)
          VEC_PUSH(a, &ordered, next);
      }
  }
  return ordered;
}

stream_parts stream_partition(stream_graph *g, const stream_target *target) {
  arena *a = g->c->arena;
  place(g, target);
  VEC_EACH (node, &g->nodes)
    if ((*node)->part && (*node)->part->nodes.items[0] == *node) stream_measure((*node)->part);
  stream_fuse(g, target);
  stream_parts parts = {0};
  VEC_EACH (node, &g->nodes) {
    stream_part *part = (*node)->part;
    if (!part || part->nodes.items[0] != *node) continue;
    find_ends(a, part);
    if (part->kind == PLAN_KERNEL && is_better_on_host(part)) {
      part->kind = PLAN_HOST, part->ends.count = 0;
      find_ends(a, part);
    }
    VEC_PUSH(a, &parts, part);
  }
  return in_order(a, parts);
}
