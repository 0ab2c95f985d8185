// How often each node fires: in an iteration, which leaves every channel as full as it was, and in
// the start-up, which runs prework and fills the channels that are peeked at.
#include <inttypes.h>

#include "base/bits.h"
#include "stream/graph.h"

enum { MOST_PASSES = 1 << 24 }; // of firings that are followed one by one, in all

int64_t stream_gcd(int64_t x, int64_t y) {
  return y ? stream_gcd(y, x % y) : x;
}

static int64_t moved(const stream_port *port, int64_t firings) {
  return firings ? port->first_rate + (firings - 1) * port->rate : 0;
}

int64_t stream_started(const stream_port *port) {
  return moved(port, port->node->starts);
}

int64_t stream_each(const stream_port *port) {
  return port->rate * port->node->repeats;
}

bool stream_prints(const stream_node *node) {
  const stream_filter *f = node->filter;
  return f && (f->work->prints || (f->prework && f->prework->prints));
}

static int64_t bounded(stream_graph *g, const stream_node *node, int64_t words) {
  if (words > STREAM_MOST_WORDS)
    stream_fail(g->c, node->line, "the rates make %s move more than %d values in one iteration",
                node->name, STREAM_MOST_WORDS);
  return words;
}

static _Noreturn void unbalanced(stream_graph *g, const stream_channel *channel) {
  const stream_port *from = channel->from, *to = channel->to;
  bool is_dry = !from->rate || !to->rate;
  int64_t given = is_dry ? from->rate : stream_each(from),
          taken = is_dry ? to->rate : stream_each(to);
  int64_t common = is_dry ? channel->type->words : stream_gcd(given, taken);
  stream_fail(g->c, to->node->line,
              "unbalanced rates: %s (line %u) gives %" PRId64 " for every %" PRId64
              " that this %s takes",
              from->node->name, from->node->line, given / common, taken / common, to->node->name);
}

// Gives the node at the other end its repeats, scaling those of all that were found before it.
static void balance(stream_graph *g, const stream_port *known, stream_nodes *found) {
  const stream_channel *channel = known->channel;
  const stream_port *other = channel->from == known ? channel->to : channel->from;
  if (!known->rate != !other->rate) unbalanced(g, channel);
  if (!known->rate) return;
  int64_t words = bounded(g, known->node, stream_each(known));
  if (other->node->repeats) {
    if (stream_each(other) != words) unbalanced(g, channel);
    return;
  }
  int64_t factor = other->rate / stream_gcd(words, other->rate);
  for (uint32_t i = 0; factor > 1 && i < found->count; i++)
    found->items[i]->repeats = bounded(g, known->node, found->items[i]->repeats * factor);
  other->node->repeats = bounded(g, other->node, words * factor / other->rate);
  VEC_PUSH(g->c->arena, found, other->node);
}

// Goes downstream where it can, so that a disagreement shows at a joiner.
static void find_repeats(stream_graph *g) {
  VEC_EACH (first, &g->nodes) {
    if ((*first)->repeats) continue;
    stream_nodes found = {0};
    (*first)->repeats = 1;
    VEC_PUSH(g->c->arena, &found, *first);
    for (uint32_t down = 0, up = 0; up < found.count;) {
      const stream_ports *ports =
          down < found.count ? &found.items[down++]->outputs : &found.items[up++]->inputs;
      VEC_EACH (port, ports) balance(g, *port, &found);
    }
  }
  VEC_EACH (channel, &g->channels)
    bounded(g, (*channel)->from->node, stream_each((*channel)->from));
}

static _Noreturn void deadlock(stream_graph *g, const stream_node *node) {
  const stream_node *first = node;
  while (node->loop && first->id && g->nodes.items[first->id - 1]->loop == node->loop)
    first = g->nodes.items[first->id - 1];
  stream_fail(g->c, first->line,
              node->loop ? "deadlock: this feedback loop runs out of items; enqueue more"
                         : "deadlock: %s never gets the items that it waits for",
              node->name);
}

// Has the channel's writer fire until its reader has all that it looks at. Returns whether it must.
static bool supply(stream_graph *g, const stream_port *to) {
  const stream_port *from = to->channel->from;
  int64_t needed = MAX_OF(stream_started(to) + to->reach - to->rate,
                          to->node->has_prework ? to->first_reach : 0);
  needed -= to->channel->initial.count;
  if (needed <= stream_started(from)) return false;
  if (needed > from->first_rate && !from->rate) deadlock(g, to->node);
  if (needed > STREAM_MOST_WORDS && to->node->loop) deadlock(g, to->node);
  needed = bounded(g, to->node, needed) - from->first_rate;
  from->node->starts =
      1 + (needed > 0 ? (int64_t)divide_up((uint64_t)needed, (uint64_t)from->rate) : 0);
  return true;
}

static void find_starts(stream_graph *g) {
  VEC_EACH (node, &g->nodes) (*node)->starts = (*node)->has_prework;
  int64_t visits = 0;
  for (const stream_node *again = g->nodes.items[0]; again;) {
    if (visits > MOST_PASSES) deadlock(g, again);
    again = NULL;
    for (uint32_t i = g->nodes.count; i--; visits++)
      VEC_EACH (port, &g->nodes.items[i]->inputs)
        if (supply(g, *port) && (*port)->channel->from->node->id >= i) again = g->nodes.items[i];
  }
}

static int64_t left_over(const stream_channel *channel) {
  return channel->initial.count + stream_started(channel->from) - stream_started(channel->to);
}

// A filter that could fire again in the start-up does, which empties its input and lets it be
// fused.
static void drain(stream_graph *g) {
  VEC_EACH (item, &g->nodes) {
    stream_node *node = *item;
    if (node->loop || node->inputs.count != 1 || !node->outputs.count || stream_prints(node))
      continue;
    const stream_port *in = node->inputs.items[0];
    if (!in->rate || in->reach > in->rate || in->channel->from->node->kind == STREAM_REPEATER)
      continue;
    int64_t left = left_over(in->channel), more = left % in->rate ? 0 : left / in->rate;
    VEC_EACH (out, &node->outputs)
      if (more * (*out)->rate > STREAM_MOST_WORDS) more = 0;
    node->starts += more;
  }
}

// How many more times the node can fire, by what has been made inside its loop.
static int64_t possible(const stream_node *node, const int64_t *fired, int64_t most) {
  VEC_EACH (port, &node->inputs) {
    const stream_port *to = *port, *from = to->channel->from;
    if (from->node->loop != node->loop) continue;
    int64_t done = fired[node->id];
    int64_t held =
        to->channel->initial.count + moved(from, fired[from->node->id]) - moved(to, done);
    if (held < (done ? to->reach : to->first_reach)) return 0;
    if (to->rate || !done) most = MIN_OF(most, done ? (held - to->reach) / to->rate + 1 : 1);
  }
  return most;
}

// Follows the start-up, or that and an iteration, through the loop of the nodes `first` to `end`.
static void follow_loop(stream_graph *g, uint32_t first, uint32_t end, int64_t *fired,
                        bool iterates) {
  int64_t period = 0;
  for (uint32_t i = first; i < end; i++) period = stream_gcd(period, g->nodes.items[i]->repeats);
  for (bool has_fired = true; has_fired;) {
    const stream_node *waiting = NULL;
    has_fired = false;
    for (uint32_t i = first; i < end; i++) {
      const stream_node *node = g->nodes.items[i];
      int64_t wanted = node->starts + (iterates ? node->repeats / period : 0) - fired[i];
      int64_t count = possible(node, fired, wanted);
      fired[i] += count;
      has_fired |= count > 0;
      if (count < wanted) waiting = node;
    }
    if (waiting && !has_fired) deadlock(g, waiting);
  }
}

void stream_schedule(stream_graph *g) {
  find_repeats(g);
  find_starts(g);
  drain(g);
  int64_t *fired = ARENA_ARRAY(g->c->arena, int64_t, g->nodes.count);
  for (uint32_t first = 0, end = 1; first < g->nodes.count; first = end++) {
    uint32_t loop = g->nodes.items[first]->loop;
    while (end < g->nodes.count && g->nodes.items[end]->loop == loop) end++;
    for (int iterates = 0; loop && iterates < 2; iterates++)
      follow_loop(g, first, end, fired, iterates);
  }
}
