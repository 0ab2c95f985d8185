// The stream graph before and after, for Graphviz.
#include <inttypes.h>

#include "stream/parts.h"

static void draw_nodes(arena *a, plan_text *text, const stream_graph *g) {
  VEC_EACH (item, &g->nodes) {
    const stream_node *node = *item;
    const char *shape = node->path                    ? "cylinder"
                        : node->filter                ? "box"
                        : node->kind == STREAM_JOINER ? "invtrapezium"
                                                      : "trapezium";
    plan_write(a, text,
               "    n%u [shape=%s, label=\"%s\\nline %u, %" PRId64 " in an iteration%s\"];\n",
               node->id, shape, node->name, node->line, node->repeats,
               node->filter && node->filter->state.count ? "\\nhas state" : "");
  }
  VEC_EACH (item, &g->channels) {
    const stream_port *from = (*item)->from, *to = (*item)->to;
    int64_t words = (*item)->type->words;
    plan_write(a, text, "    n%u -> n%u [label=\" %" PRId64 " : %" PRId64 "%s\"];\n",
               from->node->id, to->node->id, from->rate / words, to->rate / words,
               to->reach > to->rate ? plan_format(a, ", peek %" PRId64, to->reach / words) : "");
  }
}

static const char *layout_of(arena *a, const plan_windowed *k) {
  return plan_format(
      a, "kernel %s\\n%u threads%s%s%s%s", k->name, k->workers,
      k->threads > k->workers ? plan_format(a, " and %u helpers", k->threads - k->workers) : "",
      k->part ? plan_format(a, ", %u to a firing", k->parts) : "",
      k->tile_words ? plan_format(a, "\\n%u bytes of shared memory", 4 * k->tile_words)
                    : "\\nglobal memory",
      k->tiles > 1 ? ", prefetched" : "");
}

static void draw_parts(arena *a, plan_text *text, stream_parts parts, const plan_step *steps) {
  VEC_EACH (item, &parts) {
    const stream_part *part = *item;
    const plan_windowed *kernel = steps[part->id].kernel;
    bool is_file = !kernel && part->kind != PLAN_HOST;
    plan_write(a, text, "    p%u [shape=%s, style=filled, fillcolor=\"%s\", label=\"%s%s%s\"];\n",
               part->id, is_file ? "cylinder" : "box",
               is_file  ? "white"
               : kernel ? "#d5ecd0"
                        : "#fbe5c8",
               stream_part_title(a, part), is_file ? "" : "\\n",
               is_file  ? ""
               : kernel ? layout_of(a, kernel)
                        : "on the host");
    VEC_EACH (end, &part->ends)
      if (end->channel->from != end->port)
        plan_write(a, text, "    p%u -> p%u [label=\" %" PRId64 "\"];\n",
                   end->channel->from->node->part->id, part->id,
                   stream_each(end->port) / end->channel->type->words);
  }
}

const char *stream_draw(const stream_graph *g, stream_parts parts, const plan_step *steps) {
  arena *a = g->c->arena;
  plan_text text = {0};
  plan_write(a, &text,
             "digraph \"%s\" {\n  node [fontname=Helvetica, fontsize=11];\n  edge "
             "[fontname=Helvetica, fontsize=9];\n"
             "  subgraph cluster_before {\n    label=\"before\";\n",
             g->name);
  draw_nodes(a, &text, g);
  plan_write(a, &text, "  }\n  subgraph cluster_after {\n    label=\"after\";\n");
  draw_parts(a, &text, parts, steps);
  plan_write(a, &text, "  }\n}\n");
  return plan_string(a, text);
}
