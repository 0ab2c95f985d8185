// A program's filters, splitters and joiners, and the channels between them. Every amount is in
// words of four bytes.
#pragma once

#include "stream/filter.h"

typedef struct stream_node stream_node;
typedef struct stream_part stream_part;

typedef struct stream_channel {
  uint32_t id, depth; // the second counts the streams around it
  const stream_type *type;
  struct stream_port *from, *to;
  VEC(int32_t) initial;            // the words that it holds at the start
  struct stream_channel *original; // which holds its words: itself, unless it only repeats another
  VEC(struct stream_port *) readers; // of an original, and of all that repeat it
} stream_channel;

typedef struct stream_port {
  stream_node *node;
  stream_channel *channel;
  int64_t rate, reach;             // what a firing takes or gives, and how far it looks
  int64_t first_rate, first_reach; // those of the first firing
} stream_port;
typedef VEC(stream_port *) stream_ports;

typedef enum stream_node_kind {
  STREAM_FILTER,
  STREAM_SPLITTER,
  STREAM_JOINER,
  STREAM_REPEATER, // a duplicating splitter, or Identity
  STREAM_READER,
  STREAM_WRITER
} stream_node_kind;

struct stream_node {
  stream_node_kind kind;
  uint32_t id, line;
  const char *name, *path; // the second is a reader's or a writer's
  const stream_filter *filter;
  stream_ports inputs, outputs;
  uint32_t loop;           // the same for all in an outermost feedback loop; 0 outside them
  int64_t starts, repeats; // firings in the start-up, and in an iteration
  bool has_prework;        // still to be run, as its first firing
  stream_part *part;       // NULL for a repeater that has been turned into indexing
};
typedef VEC(stream_node *) stream_nodes;

// Nodes are in an order in which only feedback goes backwards, and a loop's are together.
typedef struct stream_graph {
  stream_compiler *c;
  const char *name;
  stream_nodes nodes;
  VEC(stream_channel *) channels;
} stream_graph;

// Builds the top-level stream. If it has an input or an output, that is the standard one.
stream_graph stream_elaborate(stream_compiler *c, const syntax *program);
// Finds every node's `starts` and `repeats`.
void stream_schedule(stream_graph *g);

// The words that have gone through the port at the end of the start-up, and in each iteration.
int64_t stream_started(const stream_port *port);
int64_t stream_each(const stream_port *port);
bool stream_prints(const stream_node *node);
int64_t stream_gcd(int64_t x, int64_t y);
