// A part as sequential C: each node in turn does its firings of an item, and a feedback loop's
// nodes fire as their inputs allow. With the whole graph as one part, this is the reference.
#include "base/bits.h"
#include "stream/parts.h"

enum { SPARE_WORDS = 1024 }; // that a channel's words may drift before they are moved back

// The words of a channel inside the part, or of one of its ends.
typedef struct lane {
  plan_var *array, *read, *written; // an end has only one of the cursors
  const stream_channel *inner;
  int64_t kept, each; // between items, and in one
} lane;

typedef struct builder {
  stream_emitter *e;
  arena *a;
  const stream_part *part;
  int64_t items;
  map lanes; // by port
  VEC(lane *) all;
  plan_vars *states; // for each node
} builder;

static lane **lane_of(builder *b, const stream_port *port) {
  return (lane **)map_insert(b->a, &b->lanes, arena_copy(b->a, (const void *)&port, sizeof port),
                             sizeof port);
}

static plan_var *cursor(builder *b, const plan_var *array, const char *suffix) {
  return plan_new_var(b->a, plan_format(b->a, "%s_%s", array->name, suffix), &plan_int, PLAN_LOCAL);
}

static void declare(builder *b, plan_var *var, const int32_t *bits, size_t stride, uint32_t count) {
  while (count && !bits[(count - 1) * stride]) count--;
  var->name = plan_unit_name(&b->e->unit, var->name);
  for (uint32_t i = 0; i < count; i++)
    VEC_PUSH(b->a, &var->values,
             stream_literal(b->a, var->type, (stream_cell){.integer = bits[i * stride]}));
  plan_unit_static(&b->e->unit, var);
}

static plan_vars add_ends(builder *b) {
  plan_vars ports = {0};
  VEC_EACH (end, &b->part->ends) {
    lane *l = *lane_of(b, end->port) = ARENA_NEW(b->a, lane);
    bool is_written = end->channel->from == end->port;
    l->array = stream_array(b->a, plan_format(b->a, is_written ? "out%u" : "in%u", ports.count),
                            end->channel, PLAN_BUFFER, 0);
    l->array->is_written = is_written;
    *(is_written ? &l->written : &l->read) = cursor(b, l->array, "at");
    VEC_PUSH(b->a, &ports, l->array);
    VEC_PUSH(b->a, &b->all, l);
  }
  return ports;
}

static void add_channel(builder *b, const stream_channel *channel) {
  lane *l = *lane_of(b, channel->from) = ARENA_NEW(b->a, lane);
  *lane_of(b, channel->to) = l;
  int64_t started = channel->initial.count + stream_started(channel->from);
  *l = (lane){.inner = channel,
              .kept = started - stream_started(channel->to),
              .each = stream_each(channel->from) / b->items};
  l->array = stream_array(b->a, plan_format(b->a, "channel%u", channel->id), channel, PLAN_VERBATIM,
                          MAX_OF(started, l->each + (l->kept ? 2 * l->kept + SPARE_WORDS : 0)));
  declare(b, l->array, channel->initial.items, 1, channel->initial.count);
  l->read = cursor(b, l->array, "read"), l->written = cursor(b, l->array, "written");
  VEC_PUSH(b->a, &b->all, l);
}

static plan_vars add_state(builder *b, const stream_node *node) {
  plan_vars state = {0};
  VEC_EACH (field, &node->filter->state) {
    plan_var *var = arena_copy(b->a, *field, sizeof *var);
    var->name = plan_format(b->a, "%s%u_%s", node->name, node->id, var->name);
    var->role = PLAN_VERBATIM;
    if (!var->rank) var->sizes[var->rank++] = plan_number(b->a, 1);
    declare(b, var, &stream_cells(b->e->g->c, *field)->integer, sizeof(stream_cell) / 4,
            stream_var_of(*field)->count);
    VEC_PUSH(b->a, &state, var);
  }
  return state;
}

static plan_stmt *set(builder *b, plan_var *var, plan_var *base, int64_t offset) {
  const plan_expr *value = plan_number(b->a, offset);
  return plan_assign(b->a, plan_ref(b->a, var),
                     base ? stream_affine(b->e->g->c, plan_ref(b->a, base), 1, value) : value);
}

static plan_block firing(builder *b, uint32_t index, bool is_first) {
  const stream_node *node = b->part->nodes.items[index];
  uint32_t inputs = node->inputs.count, count = inputs + node->outputs.count;
  stream_spot *spots = ARENA_ARRAY(b->a, stream_spot, count);
  plan_block steps = {0};
  for (uint32_t i = 0; i < count; i++) {
    const stream_port *port = i < inputs ? node->inputs.items[i] : node->outputs.items[i - inputs];
    const lane *l = *lane_of(b, port);
    plan_var *at = i < inputs ? l->read : l->written;
    spots[i] = (stream_spot){l->array, plan_ref(b->a, at)};
    VEC_PUSH(b->a, &steps, set(b, at, at, is_first ? port->first_rate : port->rate));
  }
  plan_block block =
      stream_fire(b->e, &(stream_firing){node, spots, b->states[index], .is_first = is_first});
  plan_append(b->a, &block, steps);
  return block;
}

static int64_t firings_of(const builder *b, const stream_node *node, bool starts) {
  return starts ? node->starts : node->repeats / b->items;
}

static void add_firings(builder *b, uint32_t index, bool starts, plan_block *block) {
  const stream_node *node = b->part->nodes.items[index];
  int64_t times = firings_of(b, node, starts);
  if (starts && node->has_prework) plan_append(b->a, block, firing(b, index, true)), times--;
  if (times == 1) plan_append(b->a, block, firing(b, index, false));
  if (times > 1)
    VEC_PUSH(b->a, block,
             plan_for(b->a, plan_new_var(b->a, "n", &plan_int, PLAN_ITERATOR), plan_number(b->a, 0),
                      plan_number(b->a, times), firing(b, index, false)));
}

// Fires the node if `test` holds and its loop has made what it looks at.
static plan_stmt *attempt(builder *b, uint32_t index, bool is_first, const plan_expr *test,
                          plan_var *left) {
  const stream_node *node = b->part->nodes.items[index];
  VEC_EACH (in, &node->inputs) {
    const lane *l = *lane_of(b, *in);
    if (!l->inner || l->inner->from->node->loop != node->loop) continue;
    const plan_expr *held =
        plan_binary(b->a, PLAN_SUB, plan_ref(b->a, l->written), plan_ref(b->a, l->read));
    test = plan_both(b->a, test,
                     plan_binary(b->a, PLAN_GE, held,
                                 plan_number(b->a, is_first ? (*in)->first_reach : (*in)->reach)));
  }
  plan_block body = firing(b, index, is_first);
  VEC_PUSH(b->a, &body,
           plan_assign(b->a, plan_ref(b->a, left),
                       plan_binary(b->a, PLAN_SUB, plan_ref(b->a, left), plan_number(b->a, 1))));
  return plan_if(b->a, test, body);
}

static void add_loop(builder *b, uint32_t first, uint32_t end, bool starts, plan_block *block) {
  arena *a = b->a;
  plan_stmt loop = {.kind = PLAN_WHILE};
  for (uint32_t i = first; i < end; i++) {
    const stream_node *node = b->part->nodes.items[i];
    int64_t times = firings_of(b, node, starts);
    if (!times) continue;
    plan_var *left = plan_new_var(a, plan_format(a, "left%u", node->id), &plan_int, PLAN_LOCAL);
    const plan_expr *count = plan_ref(a, left), *test = count;
    VEC_PUSH(a, block, set(b, left, NULL, times));
    if (starts && node->has_prework) {
      VEC_PUSH(a, &loop.body,
               attempt(b, i, true, plan_binary(a, PLAN_EQ, count, plan_number(a, times)), left));
      test = plan_both(a, count, plan_binary(a, PLAN_LT, count, plan_number(a, times)));
    }
    VEC_PUSH(a, &loop.body, attempt(b, i, false, test, left));
    loop.value = loop.value ? plan_binary(a, PLAN_EITHER, loop.value, count) : count;
  }
  if (loop.value) VEC_PUSH(a, block, plan_new_stmt(a, loop));
}

static void add_nodes(builder *b, bool starts, plan_block *block) {
  const stream_nodes *nodes = &b->part->nodes;
  for (uint32_t first = 0, end = 1; first < nodes->count; first = end++) {
    uint32_t loop = nodes->items[first]->loop;
    while (loop && end < nodes->count && nodes->items[end]->loop == loop) end++;
    if (loop)
      add_loop(b, first, end, starts, block);
    else
      add_firings(b, first, starts, block);
  }
}

static plan_block move_back(builder *b, const lane *l) {
  arena *a = b->a;
  plan_var *k = plan_new_var(a, "k", &plan_int, PLAN_ITERATOR);
  const plan_expr *to = plan_ref(a, k), *from = plan_binary(a, PLAN_ADD, plan_ref(a, l->read), to);
  plan_stmt *copy =
      plan_assign(a, plan_element(a, l->array, &to), plan_element(a, l->array, &from));
  plan_block block =
      plan_just(a, plan_for(a, k, plan_number(a, 0), plan_number(a, l->kept), plan_just(a, copy)));
  VEC_PUSH(a, &block, set(b, l->read, NULL, 0));
  return block;
}

// Between calls, what a channel holds is at the start of its array.
static plan_block entry(builder *b, plan_var *count) {
  arena *a = b->a;
  plan_block block = {0}, item = {0};
  VEC_EACH (each, &b->all) {
    const lane *l = *each;
    if (l->read)
      VEC_PUSH(a, l->inner && !l->kept && count ? &item : &block, set(b, l->read, NULL, 0));
    if (l->written && (!l->inner || !count))
      VEC_PUSH(a, &block, set(b, l->written, NULL, l->inner ? l->inner->initial.count : 0));
    if (!l->inner || !count) continue;
    const plan_expr *is_far =
        plan_binary(a, PLAN_GT, plan_ref(a, l->read), plan_number(a, l->kept + SPARE_WORDS));
    if (l->kept) VEC_PUSH(a, &item, plan_if(a, is_far, move_back(b, l)));
    VEC_PUSH(a, &item, set(b, l->written, l->read, l->kept));
  }
  add_nodes(b, !count, count ? &item : &block);
  if (count)
    VEC_PUSH(a, &block,
             plan_for(a, plan_new_var(a, "item", &plan_long, PLAN_ITERATOR), plan_number(a, 0),
                      plan_binary(a, PLAN_MUL, plan_integer(a, &plan_long, b->items),
                                  plan_ref(a, count)),
                      item));
  VEC_EACH (l, &b->all)
    if ((*l)->kept) plan_append(a, &block, move_back(b, *l));
  return block;
}

void stream_emit_host(stream_emitter *e, const stream_part *part, plan_step *step) {
  arena *a = e->unit.arena;
  builder b = {e, a, part, part->items, .states = ARENA_ARRAY(a, plan_vars, part->nodes.count)};
  uint32_t printers = 0;
  VEC_EACH (node, &part->nodes) printers += stream_prints(*node);
  if (printers > 1) b.items = 1; // they take turns by iterations
  plan_vars ports = add_ends(&b);
  for (uint32_t i = 0; i < part->nodes.count; i++) {
    const stream_node *node = part->nodes.items[i];
    if (node->filter) b.states[i] = add_state(&b, node);
    VEC_EACH (out, &node->outputs)
      if (!*lane_of(&b, *out)) add_channel(&b, (*out)->channel);
  }
  plan_var *count = plan_new_var(a, "iterations", &plan_int, PLAN_PARAMETER);
  const char *title = stream_part_title(a, part);
  step->start = plan_unit_name(&e->unit, plan_format(a, "start%u", part->id));
  step->iterate = plan_unit_name(&e->unit, plan_format(a, "iterate%u", part->id));
  plan_block start = entry(&b, NULL), iterate = entry(&b, count);
  plan_unit_entry(&e->unit, step->start, plan_format(a, "The start-up of %s", title), ports, count,
                  start);
  plan_unit_entry(&e->unit, step->iterate, title, ports, count, iterate);
}
