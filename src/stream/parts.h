// The graph cut into parts, each of which is a kernel, a function for the host, or a file.
#pragma once

#include "plan/fusion.h"
#include "plan/run/pipeline.h"
#include "stream/graph.h"

typedef struct stream_target {
  const model_gpu *gpu; // NULL for a CPU
  unsigned without;     // a set of plan_switch
  bool is_sequential;   // one function does it all
} stream_target;

// What a part reads of an original channel that another writes, or writes to one that another
// reads.
typedef struct stream_end {
  stream_channel *channel;
  const stream_port *port; // on the host; a kernel's ports that read the same channel are one end
  int64_t reach;           // past what an item takes
} stream_end;

struct stream_part {
  plan_step_kind kind;
  stream_nodes nodes; // in the graph's order
  uint32_t id;
  VEC(stream_end) ends;
  int64_t items; // in an iteration: an item is the fewest firings that balance its channels
  // Of a kernel's item:
  int64_t size, width, own_width; // in operations; and the words it holds, with and without inputs
  plan_group *group;              // until it is fused
  uint64_t visit;                 // for searches
};
typedef VEC(stream_part *) stream_parts;

// The parts, each after those that it reads from.
stream_parts stream_partition(stream_graph *g, const stream_target *target);
// Merges the kernels that gain by it.
void stream_fuse(stream_graph *g, const stream_target *target);
// Finds a part's items, size and widths from its nodes.
void stream_measure(stream_part *part);

// What prints the parts of one graph for one side.
typedef struct stream_emitter {
  stream_graph *g;
  const stream_target *target;
  plan_unit unit;
  map functions; // that have been defined, by their code and pragma
  bool may_fail;
} stream_emitter;

// These define the part's code, and fill in the step but for its taps' queues.
void stream_emit_kernel(stream_emitter *e, const stream_part *part, plan_step *step);
void stream_emit_host(stream_emitter *e, const stream_part *part, plan_step *step);

// Where a firing finds a port's words: in an array, from an offset.
typedef struct stream_spot {
  plan_var *array;
  const plan_expr *offset;
} stream_spot;

// One firing. `spots` has the inputs and then the outputs, and `state` is the filter's.
typedef struct stream_firing {
  const stream_node *node;
  const stream_spot *spots;
  plan_vars state;
  const char *pragma; // for loops of known turns
  bool is_first;
  plan_var *lane; // if there is one, `lanes` threads share the copying
  uint32_t lanes;
} stream_firing;
plan_block stream_fire(stream_emitter *e, const stream_firing *f);
plan_var *stream_array(arena *a, const char *name, const stream_channel *channel, plan_role role,
                       int64_t words);
const plan_expr *stream_affine(stream_compiler *c, const plan_expr *base, int64_t factor,
                               const plan_expr *index);
// "Split, 4 Sort, Join" and the like.
const char *stream_part_title(arena *a, const stream_part *part);

// The code of a filter whose work is one loop of independent turns, as one of those turns.
typedef struct stream_fission {
  plan_block turn;
  plan_var *index;
  uint32_t turns;
} stream_fission;
bool stream_split_work(stream_compiler *c, const stream_code *code, stream_fission *fission);

// In Graphviz's language: the graph, and beside it the parts.
const char *stream_draw(const stream_graph *g, stream_parts parts, const plan_step *steps);
