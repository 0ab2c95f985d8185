// Makes a part into a stage of windows, in which a thread does the firings of an item.
#include "base/bits.h"
#include "stream/parts.h"

enum { MOST_TOGETHER = 4, WARP = 32, OTHER_REGISTERS = 32 };

typedef struct builder {
  stream_emitter *e;
  const stream_part *part;
  plan_windowed *stage;
  int64_t together; // items that one thread does
  const char *pragma;
  map arrays; // by channel
} builder;

static int64_t words_in_item(const builder *b, const stream_port *port) {
  return stream_each(port) / b->part->items * b->together;
}

static plan_var **array_of(builder *b, const stream_channel *channel) {
  return (plan_var **)map_insert(b->e->unit.arena, &b->arrays, &channel->id, sizeof channel->id);
}

static bool is_read_inside(const stream_part *part, const stream_channel *channel) {
  VEC_EACH (reader, &channel->readers)
    if ((*reader)->node->part == part) return true;
  return false;
}

// Items whose windows overlap are unrolled together, and load what they share once. The last thread
// then works on words past the end, so the code must be safe on any.
static int64_t items_together(const stream_part *part, const stream_target *target) {
  if (!target->gpu || (target->without & PLAN_UNROLLING)) return 1;
  VEC_EACH (node, &part->nodes)
    if ((*node)->filter && ((*node)->filter->work->may_fail || (*node)->filter->work->is_irregular))
      return 1;
  int64_t reach = 0, together = MOST_TOGETHER;
  VEC_EACH (end, &part->ends) reach += end->reach;
  if (reach <= part->width) return 1;
  while (together > 1 && (together * part->size > PLAN_MOST_OPERATIONS ||
                          reach + together * part->width > plan_widest_item(target->gpu)))
    together /= 2;
  return together;
}

static void add_ports(builder *b, plan_step *step) {
  arena *a = b->e->unit.arena;
  uint32_t counts[2] = {0};
  VEC_EACH (end, &b->part->ends) {
    bool is_written = end->channel->from == end->port;
    int64_t words = words_in_item(b, end->port);
    const char *name = is_written ? "out" : "in";
    if (counts[is_written]++) name = plan_format(a, "%s%u", name, counts[is_written]);
    plan_var *var = stream_array(a, name, end->channel, PLAN_BUFFER, words + end->reach);
    var->is_written = is_written;
    VEC_PUSH(a, &b->stage->ports,
             (plan_port){var, (uint32_t)words, .span = (uint32_t)(words + end->reach)});
    if (!is_written || !is_read_inside(b->part, end->channel)) *array_of(b, end->channel) = var;
    step->taps.items[end - b->part->ends.items].slack = words;
    if (end->reach) b->stage->registers += (uint32_t)MIN_OF(end->reach, 128);
  }
}

static plan_stmt *repeated(const builder *b, plan_var *counter, int64_t times, plan_block body) {
  arena *a = b->e->unit.arena;
  plan_stmt *loop = plan_for(a, counter, plan_number(a, 0), plan_number(a, times), body);
  loop->pragma = b->pragma;
  return loop;
}

static void add_firings(builder *b, const stream_node *node) {
  arena *a = b->e->unit.arena;
  int64_t times = node->repeats / b->part->items * b->together;
  plan_var *n = plan_new_var(a, "n", &plan_int, PLAN_ITERATOR);
  stream_spot *spots = ARENA_ARRAY(a, stream_spot, node->inputs.count + node->outputs.count);
  for (uint32_t i = 0; i < node->inputs.count + node->outputs.count; i++) {
    const stream_port *port = i < node->inputs.count ? node->inputs.items[i]
                                                     : node->outputs.items[i - node->inputs.count];
    const stream_channel *channel = port->channel->original;
    plan_var **array = array_of(b, channel);
    if (!*array)
      *array = stream_array(a, plan_format(a, "%s_%u", node->name, b->arrays.count), channel,
                            PLAN_LOCAL, words_in_item(b, port));
    spots[i] = (stream_spot){*array, stream_affine(b->e->g->c, plan_number(a, 0),
                                                   times > 1 ? port->rate : 0, plan_ref(a, n))};
  }
  plan_block firing =
      stream_fire(b->e, &(stream_firing){node, spots, .pragma = b->pragma, .lane = b->stage->part,
                                         .lanes = b->stage->parts});
  plan_append(a, &b->stage->item, times > 1 ? plan_just(a, repeated(b, n, times, firing)) : firing);
}

// Copies out the channels that are read both inside and outside.
static void add_exports(builder *b) {
  arena *a = b->e->unit.arena;
  for (uint32_t i = 0; i < b->stage->ports.count; i++) {
    const plan_port *port = &b->stage->ports.items[i];
    plan_var *own = *array_of(b, b->part->ends.items[i].channel);
    if (own == port->var) continue;
    plan_var *k = plan_new_var(a, "k", &plan_int, PLAN_ITERATOR);
    const plan_expr *at = plan_ref(a, k);
    plan_stmt *copy = plan_assign(a, plan_element(a, port->var, &at), plan_element(a, own, &at));
    VEC_PUSH(a, &b->stage->item, repeated(b, k, port->step, plan_just(a, copy)));
  }
}

// Shares a firing that is too wide for one thread among several. Returns whether that made the
// item.
static bool split_firing(builder *b) {
  arena *a = b->e->unit.arena;
  plan_windowed *stage = b->stage;
  const stream_node *node = b->part->nodes.items[0];
  if (!node->filter) {
    int64_t most = 0;
    VEC_EACH (port, node->kind == STREAM_JOINER ? &node->inputs : &node->outputs)
      most = MAX_OF(most, (*port)->rate);
    while (stage->parts < MIN_OF(most, WARP)) stage->parts *= 2;
    stage->part = plan_new_var(a, "turn", &plan_int, PLAN_PARAMETER);
    return false;
  }
  const stream_code *code = node->filter->work;
  stream_fission fission;
  if (!stream_split_work(b->e->g->c, code, &fission)) return false;
  plan_function *function = arena_copy(a, &code->function, sizeof *function);
  function->name = plan_unit_name(&b->e->unit, plan_format(a, "%s_turn", node->name));
  function->comment =
      plan_format(a, "%s; one of %u turns of its loop", function->comment, fission.turns);
  function->body = stream_with_pragma(a, fission.turn,
                                      code->size / fission.turns <= PLAN_MOST_OPERATIONS &&
                                              !(b->e->target->without & PLAN_UNROLLING)
                                          ? "unroll"
                                          : b->pragma);
  function->parameters = (plan_vars){0};
  plan_exprs arguments = {0};
  VEC_EACH (port, &stage->ports) {
    VEC_PUSH(a, &function->parameters, port->var->is_written ? code->out : code->in);
    VEC_PUSH(a, &arguments, plan_ref(a, port->var));
  }
  VEC_PUSH(a, &function->parameters, fission.index);
  VEC_PUSH(a, &arguments, plan_ref(a, fission.index));
  plan_unit_function(&b->e->unit, function);
  stage->part = fission.index, stage->parts = fission.turns;
  stage->item = plan_just(a, plan_do(a, function, arguments));
  return true;
}

void stream_emit_kernel(stream_emitter *e, const stream_part *part, plan_step *step) {
  arena *a = e->unit.arena;
  const stream_target *target = e->target;
  builder b = {e, part, ARENA_NEW(a, plan_windowed), .together = items_together(part, target)};
  b.pragma = target->without & PLAN_UNROLLING     ? "unroll 1"
             : part->size <= PLAN_MOST_OPERATIONS ? "unroll"
                                                  : NULL;
  const stream_node *first = part->nodes.items[0], *named = first;
  VEC_EACH (node, &part->nodes)
    if ((*node)->filter && !named->filter) named = *node;
  plan_windowed *stage = b.stage;
  *stage = (plan_windowed){
      plan_unit_name(&e->unit, plan_format(a, "%s_kernel", named->name)),
      stream_part_title(a, part), .parts = 1,
      .registers = (uint32_t)(OTHER_REGISTERS + MIN_OF(part->own_width * b.together, 255))};
  add_ports(&b, step);
  bool is_wide = part->width > plan_widest_item(target->gpu) || part->size > PLAN_MOST_OPERATIONS;
  if (!is_wide || part->nodes.count > 1 || (target->without & PLAN_FISSION) || !split_firing(&b)) {
    VEC_EACH (node, &part->nodes) add_firings(&b, *node);
    add_exports(&b);
  }
  plan_lay_out(stage, target->gpu, target->without);
  stage->name = plan_unit_kernel(&e->unit, stage);
  step->kernel = stage;
  step->items = part->items, step->items_in_one = b.together;
  step->start_items = first->starts / (first->repeats / part->items);
}
