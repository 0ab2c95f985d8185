// Runs the bodies of pipelines, split-joins and feedback loops, which build the graph.
#include <string.h>

#include "base/bits.h"
#include "stream/graph.h"

typedef struct elaborator {
  stream_graph graph;
  lowering top; // with only the static variables in scope
  uint32_t depth, loop, loops;
} elaborator;

// A stream from outside. An end whose type is void has no port.
typedef struct ends {
  const char *name;
  uint32_t line;
  const stream_type *input, *output;
  stream_port *in, *out;
} ends;

typedef struct route {
  const syntax *syntax;
  VEC(int32_t) weights;
} route;

typedef struct composite {
  lower_builder builder; // first, so that `take` can find the rest
  elaborator *e;
  const syntax *syntax;
  const stream_type *input; // if it is known
  VEC(ends) children;       // of a feedback loop, its body and then its loop
  route split, join;
  VEC(lowered) enqueued;
} composite;

static ends elaborate(elaborator *e, lowering *l, const syntax *use, const stream_type *upstream);

static stream_node *new_node(elaborator *e, stream_node node) {
  stream_graph *g = &e->graph;
  if (g->nodes.count == STREAM_MOST_NODES)
    stream_fail(g->c, node.line, "the graph has more than %d filters, splitters and joiners",
                STREAM_MOST_NODES);
  node.loop = e->loop;
  stream_node *made = arena_copy(g->c->arena, &node, sizeof node);
  VEC_PUSH(g->c->arena, &g->nodes, made);
  return made;
}

static stream_port *new_port(elaborator *e, stream_node *node, bool is_input,
                             const stream_type *type, int64_t items) {
  arena *a = e->top.a;
  int64_t rate = items * type->words;
  if (type == &type_void) return NULL;
  if (rate > STREAM_MOST_WORDS)
    stream_fail(e->top.c, node->line, "a firing moves more than %d values", STREAM_MOST_WORDS);
  stream_port *port =
      arena_copy(a, &(stream_port){node, NULL, rate, rate, rate, rate}, sizeof *port);
  VEC_PUSH(a, is_input ? &node->inputs : &node->outputs, port);
  return port;
}

static void check_types(elaborator *e, uint32_t line, const char *giver, const stream_type *given,
                        const char *taker, const stream_type *taken) {
  if (!lower_same_type(given, taken))
    stream_fail(e->top.c, line, "type mismatch: %s gives %s, but %s takes %s", giver, given->name,
                taker, taken->name);
}

static void connect(elaborator *e, stream_port *from, stream_port *to, const stream_type *type) {
  if (!from || !to) return;
  stream_channel *channel = ARENA_NEW(e->top.a, stream_channel);
  *channel = (stream_channel){
      .depth = e->depth, .type = type, .from = from, .to = to, .original = channel};
  from->channel = to->channel = channel;
  VEC_PUSH(e->top.a, &e->graph.channels, channel);
}

static ends chained(elaborator *e, ends first, ends second) {
  check_types(e, second.line, first.name, first.output, second.name, second.input);
  connect(e, first.out, second.in, first.output);
  second.input = first.input, second.in = first.in;
  return second;
}

static ends simple_node(elaborator *e, stream_node model, const stream_type *input,
                        const stream_type *output) {
  stream_node *node = new_node(e, model);
  return (ends){node->name,
                node->line,
                input,
                output,
                new_port(e, node, true, input, 1),
                new_port(e, node, false, output, 1)};
}

static ends file_node(elaborator *e, uint32_t line, bool is_reader, const stream_type *type,
                      const char *path) {
  stream_node model = {is_reader ? STREAM_READER : STREAM_WRITER, .line = line,
                       .name = is_reader ? "FileReader" : "FileWriter", .path = path};
  return simple_node(e, model, is_reader ? &type_void : type, is_reader ? type : &type_void);
}

static ends built_in(elaborator *e, lowering *l, const syntax *s, const stream_type *upstream) {
  bool is_reader = strcmp(s->text, "FileReader") == 0,
       is_identity = strcmp(s->text, "Identity") == 0;
  if (!is_reader && !is_identity && strcmp(s->text, "FileWriter") != 0)
    stream_fail(l->c, s->line, "there is no stream %s", s->text);
  const stream_type *type = s->a ? lower_type(l, s->a) : is_reader ? NULL : upstream;
  if (!type || !type->words)
    stream_fail(l->c, s->line, "%s needs a type, as in %s<float>", s->text, s->text);
  if (is_identity)
    return simple_node(e, (stream_node){STREAM_REPEATER, .line = s->line, .name = s->text}, type,
                       type);
  const char *path = s->list.count == 1 ? lower_string_now(l, s->list.items[0]) : NULL;
  if (!path) stream_fail(l->c, s->line, "%s takes the name of a file, in quotes", s->text);
  return file_node(e, s->line, is_reader, type, path);
}

static ends filter_of(elaborator *e, lowering *l, const syntax *s, ends result) {
  if (!s->a) stream_fail(l->c, s->line, "a filter needs its types, as in float->float filter");
  const stream_filter *f = stream_make_filter(l, s, result.name, result.input, result.output);
  const stream_code *first = f->prework ? f->prework : f->work;
  stream_node *node = new_node(e, (stream_node){STREAM_FILTER, .line = s->line, .name = result.name,
                                                .filter = f, .has_prework = f->prework});
  if ((result.in = new_port(e, node, true, f->input, 0)))
    *result.in = (stream_port){node, NULL, f->work->pop, f->work->peek, first->pop, first->peek};
  if ((result.out = new_port(e, node, false, f->output, 0)))
    *result.out = (stream_port){node, NULL, f->work->push, f->work->push, first->push, first->push};
  return result;
}

static void take(lower_builder *builder, lowering *l, const syntax *s) {
  composite *c = (composite *)builder;
  syntax_kind kind = c->syntax->kind;
  bool is_for_loops =
      s->kind == SYNTAX_ENQUEUE || (s->kind == SYNTAX_ADD && strcmp(s->text, "add") != 0);
  if (s->kind == SYNTAX_ROUTE ? kind == SYNTAX_PIPELINE : is_for_loops != (kind == SYNTAX_FEEDBACK))
    stream_fail(l->c, s->line, "%s does not belong in a %s", s->text,
                kind == SYNTAX_PIPELINE    ? "pipeline"
                : kind == SYNTAX_SPLITJOIN ? "split-join"
                                           : "feedback loop");
  if (s->kind == SYNTAX_ENQUEUE) {
    lowered value = lower_now(l, lower_keep(l, s->line, lower_expression(l, s->a)));
    VEC_PUSH(l->a, &c->enqueued, value);
  } else if (s->kind == SYNTAX_ROUTE) {
    route *r = *s->text == 's' ? &c->split : &c->join;
    if (r->syntax) stream_fail(l->c, s->line, "this stream has a %s already", s->text);
    r->syntax = s;
    VEC_EACH (item, &s->list) {
      int32_t weight = lower_count(l, *item, "a weight");
      VEC_PUSH(l->a, &r->weights, weight);
    }
  } else {
    bool follows = kind == SYNTAX_PIPELINE && c->children.count;
    ends child = elaborate(c->e, l, s->a,
                           follows ? c->children.items[c->children.count - 1].output : c->input);
    if (kind == SYNTAX_FEEDBACK) {
      ends *slot = &c->children.items[*s->text == 'l'];
      if (slot->name) stream_fail(l->c, s->line, "this stream has a %s already", s->text);
      *slot = child;
    } else {
      VEC_PUSH(l->a, &c->children, child);
    }
  }
}

// Gives a splitter or a joiner its ports: one for each of `branches`, which gets it, and the one
// that it returns. `*type` becomes that of its items.
static stream_port *route_ports(composite *c, stream_node *node, ends *branches, uint32_t count,
                                const stream_type **type) {
  elaborator *e = c->e;
  bool joins = node->kind == STREAM_JOINER;
  const route *r = joins ? &c->join : &c->split;
  const char *what = joins ? "join" : "split";
  if (!r->syntax) stream_fail(e->top.c, c->syntax->line, "this stream has no %s", what);
  node->line = r->syntax->line;
  if (r->syntax->is_late) node->kind = STREAM_REPEATER, node->name = "duplicate";
  if (r->weights.count > 1 && r->weights.count != count)
    stream_fail(e->top.c, node->line, "this %s has %u weights for %u streams", what,
                r->weights.count, count);
  int64_t total = 0;
  *type = &type_void;
  for (uint32_t i = 0; i < count; i++) {
    ends *branch = &branches[i];
    const stream_type *own = joins ? branch->output : branch->input;
    int64_t weight = r->weights.count ? r->weights.items[r->weights.count > 1 ? i : 0] : 1;
    if (own == &type_void && weight && r->weights.count > 1)
      stream_fail(e->top.c, node->line,
                  "type mismatch: %s is void at this %s, so its weight must be 0", branch->name,
                  what);
    if (own == &type_void) continue;
    if (weight && *type != &type_void && !lower_same_type(own, *type))
      stream_fail(e->top.c, branch->line,
                  "type mismatch: %s has %s at the %s, and the streams before it have %s",
                  branch->name, own->name, what, (*type)->name);
    if (weight) *type = own;
    total = r->syntax->is_late ? 1 : total + weight;
    stream_port *port = new_port(e, node, joins, own, weight),
                **theirs = joins ? &branch->out : &branch->in;
    connect(e, joins ? *theirs : port, joins ? port : *theirs, own);
    *theirs = port;
  }
  return new_port(e, node, !joins, *type, total);
}

static const stream_node splitter = {STREAM_SPLITTER, .name = "split"},
                         joiner = {STREAM_JOINER, .name = "join"};

static ends split_join(composite *c, stream_node *first, ends result) {
  if (c->children.count > STREAM_MOST_BRANCHES)
    stream_fail(c->e->top.c, c->syntax->line, "a split-join has at most %d streams",
                STREAM_MOST_BRANCHES);
  result.in = route_ports(c, first, c->children.items, c->children.count, &result.input);
  result.out =
      route_ports(c, new_node(c->e, joiner), c->children.items, c->children.count, &result.output);
  return result;
}

static void add_word(lowering *l, const plan_expr *ref, uint32_t leaf, const plan_expr *word,
                     const void *words) {
  (void)leaf;
  if (ref->type != ((const plan_var *)words)->type) ref = STREAM_CALL(l->c, &stream_bits_of, ref);
  lower_emit(l, plan_assign(l->a, plan_element(l->a, (plan_var *)words, &word), ref));
}

static void enqueue(composite *c, lowering *l, stream_channel *channel) {
  uint32_t line = c->syntax->line;
  if (!channel && c->enqueued.count)
    stream_fail(l->c, line, "type mismatch: the loop gives void, so nothing can be enqueued");
  VEC_EACH (value, &c->enqueued) {
    plan_exprs size = {0};
    VEC_PUSH(l->a, &size, plan_number(l->a, channel->type->words));
    plan_var *words = stream_new_var(l->c, line, "item", lower_word_type(channel->type), &size);
    lower_each(l, lower_convert(l, line, *value, channel->type), add_word, words);
    lower_flush(l);
    for (uint32_t i = 0; i < channel->type->words; i++)
      VEC_PUSH(l->a, &channel->initial, stream_cells(l->c, words)[i].integer);
  }
}

static const stream_type *outer_type(const route *r, const stream_type *declared,
                                     const stream_type *inner) {
  return declared == &type_void || (r->weights.count && !r->weights.items[0]) ? &type_void : inner;
}

static ends feedback(composite *c, lowering *l, stream_node *first, ends result) {
  elaborator *e = c->e;
  ends body = c->children.items[0], loop = c->children.items[1];
  if (!body.name) stream_fail(l->c, c->syntax->line, "this feedback loop has no body");
  if (!loop.name)
    loop = simple_node(e, (stream_node){STREAM_REPEATER, .line = body.line, .name = "Identity"},
                       body.output, body.output);
  ends outside = {result.name, result.line,
                  .input = outer_type(&c->split, result.output, body.output),
                  .output = outer_type(&c->join, result.input, body.input)};
  ends branches[] = {outside, loop}, joined = {.name = "the join"},
       split = {"the split", .line = body.line};
  joined.out = route_ports(c, first, branches, 2, &joined.output);
  split.in = route_ports(c, new_node(e, splitter), branches, 2, &split.input);
  chained(e, chained(e, joined, body), split);
  enqueue(c, l, loop.out ? loop.out->channel : NULL);
  return (ends){result.name,   result.line,     outside.output,
                outside.input, branches[0].out, branches[0].in};
}

static ends composite_of(elaborator *e, lowering *l, const syntax *s, ends declared,
                         const stream_type *upstream) {
  composite c = {{take}, e, s, .input = s->a ? declared.input : upstream};
  uint32_t outer_loop = e->loop;
  if (s->kind == SYNTAX_FEEDBACK && !e->loop) e->loop = ++e->loops;
  for (int i = 0; i < 2 && s->kind == SYNTAX_FEEDBACK; i++) VEC_PUSH(l->a, &c.children, (ends){0});
  stream_node *first = s->kind == SYNTAX_PIPELINE
                           ? NULL
                           : new_node(e, s->kind == SYNTAX_FEEDBACK ? joiner : splitter);
  lower_perform(l, s->d, &c.builder);
  if (!c.children.count) stream_fail(l->c, s->line, "%s adds no streams", declared.name);
  ends result = s->kind == SYNTAX_SPLITJOIN  ? split_join(&c, first, declared)
                : s->kind == SYNTAX_FEEDBACK ? feedback(&c, l, first, declared)
                                             : c.children.items[0];
  for (uint32_t i = 1; !first && i < c.children.count; i++)
    result = chained(e, result, c.children.items[i]);
  e->loop = outer_loop;
  // An end through which nothing goes may be declared with any type.
  if (s->a && result.in)
    check_types(e, s->line, declared.name, declared.input, "its first stream", result.input);
  if (s->a && result.out)
    check_types(e, s->line, "the last stream", result.output, declared.name, declared.output);
  result.name = declared.name, result.line = declared.line;
  return result;
}

static ends elaborate(elaborator *e, lowering *l, const syntax *use, const stream_type *upstream) {
  if (use->kind == SYNTAX_REFUSED) lower_refuse(l, use);
  const syntax *s =
      use->kind == SYNTAX_USE ? syntax_member(l->a, l->program, SYNTAX_USE, use->text) : use;
  if (!s) return built_in(e, l, use, upstream);
  if (++e->depth > STREAM_MOST_NESTING)
    stream_fail(l->c, use->line, "streams are nested more than %d deep", STREAM_MOST_NESTING);
  lower_enter(l, use);
  lowering inner = e->top;
  if (s == use) inner.scope = l->scope, inner.level = l->level;
  inner.level += s->kind == SYNTAX_FILTER;
  inner.members = inner.scope;
  if (use->list.count != s->list.count)
    stream_fail(l->c, use->line, "%s takes %u, not %u, arguments", s->text, s->list.count,
                use->list.count);
  for (uint32_t i = 0; i < s->list.count; i++) {
    lowered value = lower_now(l, lower_expression(l, use->list.items[i]));
    value.is_frozen = true, value.is_place = false;
    lower_parameter(&inner, s->list.items[i], use->line, value, s);
    lower_flush(&inner);
  }
  ends result = {s->text ? s->text : plan_format(l->a, "line%u", s->line), .line = use->line};
  if (s->a) result.input = lower_type(&inner, s->a), result.output = lower_type(&inner, s->b);
  result = s->kind == SYNTAX_FILTER ? filter_of(e, &inner, s, result)
                                    : composite_of(e, &inner, s, result, upstream);
  e->depth--, l->c->depth--;
  return result;
}

// Of those that take no arguments and that no other adds: a void->void one, the one that has the
// file's name, the last.
static const syntax *top_of(stream_compiler *c, const syntax *program) {
  const syntax *best = NULL;
  int best_rank = 0;
  VEC_EACH (item, &program->list) {
    const syntax *s = *item;
    if (s->kind < SYNTAX_FILTER || s->kind > SYNTAX_FEEDBACK) continue;
    if (syntax_member(c->arena, program, SYNTAX_USE, s->text) != s)
      stream_fail(c, s->line, "there is a stream %s already", s->text);
    bool is_closed = syntax_is(s->a, SYNTAX_TYPE, "void") && syntax_is(s->b, SYNTAX_TYPE, "void");
    int rank =
        2 * is_closed + (strcmp(basename(c->file), plan_format(c->arena, "%s.str", s->text)) == 0);
    if (!s->list.count && rank >= best_rank && !syntax_uses(c->arena, program, s->text))
      best = s, best_rank = rank;
  }
  if (!best)
    stream_fail(c, 1,
                "no stream can be the top one: that takes no arguments, and no other adds it");
  return best;
}

static bool is_idle(const stream_port *port) {
  return !port || (!port->reach && !port->first_reach);
}

static void drop_idle_ports(stream_ports *ports) {
  uint32_t kept = 0;
  VEC_EACH (port, ports) {
    const stream_channel *channel = (*port)->channel;
    if (channel && !(is_idle(channel->from) && is_idle(channel->to))) ports->items[kept++] = *port;
  }
  ports->count = kept;
}

// Takes out the channels that carry nothing, and the splitters and joiners that are left with none.
static void tidy(stream_graph *g) {
  uint32_t kept = 0;
  g->channels.count = 0;
  VEC_EACH (item, &g->nodes) {
    stream_node *node = *item;
    drop_idle_ports(&node->inputs);
    drop_idle_ports(&node->outputs);
    if (!node->filter && !node->inputs.count && !node->outputs.count) continue;
    node->id = kept;
    g->nodes.items[kept++] = node;
    VEC_EACH (port, &node->outputs) {
      (*port)->channel->id = g->channels.count;
      VEC_PUSH(g->c->arena, &g->channels, (*port)->channel);
    }
  }
  g->nodes.count = kept;
}

stream_graph stream_elaborate(stream_compiler *c, const syntax *program) {
  elaborator e = {{.c = c}, .top = {c, c->arena, program, .structs = ARENA_NEW(c->arena, map)}};
  VEC_EACH (s, &program->list) {
    if ((*s)->kind == SYNTAX_STATIC) lower_initialise(&e.top, (*s)->d);
    e.top.statics = e.top.scope;
  }
  e.top = (lowering){c,
                     c->arena,
                     program,
                     .structs = e.top.structs,
                     .scope = e.top.scope,
                     .statics = e.top.scope,
                     .level = 1,
                     .is_immediate = true};
  const syntax *top = top_of(c, program);
  e.graph.name = top->text;
  // Its place in the order is first, though its type is not yet known.
  stream_node *reader = new_node(
      &e, (stream_node){STREAM_READER, .line = top->line, .name = "FileReader", .path = "-"});
  ends whole = elaborate(&e, &(lowering){c, c->arena, .program = program},
                         &(syntax){SYNTAX_USE, top->line, .text = top->text}, NULL);
  connect(&e, new_port(&e, reader, false, whole.input, 1), whole.in, whole.input);
  if (whole.out) chained(&e, whole, file_node(&e, top->line, false, whole.output, "-"));
  tidy(&e.graph);
  return e.graph;
}
