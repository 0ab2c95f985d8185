// A loop is found as in Havlak's algorithm: its header is the target of an edge from a descendant
// in the depth-first tree, and its body is those descendants that can get back to the header.
#include "device/ref/order.h"

typedef struct node {
  const ir_block *block;
  VEC(struct node *) preds;
  uint32_t entered, left; // times of the depth-first search, from 1
  uint32_t next_succ;
  struct node *parent;  // in the search
  struct node *header;  // of the innermost loop around it, not counting its own
  struct node *seen_by; // the header whose body was last searched through it
  bool is_header;
  uint32_t size, cursor; // in places: of its whole loop, and where the next member goes
} node;

typedef VEC(node *) nodes;

static nodes post_order(arena *a, node *all) {
  nodes finished = {0};
  uint32_t time = all->entered = 1;
  for (node *n = all; n;) {
    if (n->next_succ == n->block->succs.count) {
      n->left = ++time;
      VEC_PUSH(a, &finished, n);
      n = n->parent;
      continue;
    }
    // Taking the last successor first leaves the first one earlier in the order.
    node *succ = &all[n->block->succs.items[n->block->succs.count - ++n->next_succ]->index];
    VEC_PUSH(a, &succ->preds, n);
    if (succ->entered) continue;
    succ->entered = ++time;
    succ->parent = n;
    n = succ;
  }
  return finished;
}

static bool descends_from(const node *n, const node *ancestor) {
  return n->entered >= ancestor->entered && n->left <= ancestor->left;
}

// Inner loops have been found already.
static void find_loop(arena *a, node *header, nodes *pending) {
  header->seen_by = header;
  VEC_PUSH(a, pending, header);
  while (pending->count) {
    const node *member = pending->items[--pending->count];
    VEC_EACH (pred, &member->preds) {
      if (!descends_from(*pred, header)) continue;
      header->is_header = true;
      if ((*pred)->seen_by == header) continue;
      (*pred)->seen_by = header;
      if (!(*pred)->header) (*pred)->header = header;
      VEC_PUSH(a, pending, *pred);
    }
  }
}

ref_order ref_order_blocks(arena *a, const ir_function *function) {
  node *all = ARENA_ARRAY(a, node, function->blocks.count), outside = {0};
  VEC_EACH (block, &function->blocks) all[(*block)->index].block = *block;
  nodes finished = post_order(a, all), pending = {0};
  VEC_EACH (n, &finished) find_loop(a, *n, &pending);
  VEC_EACH (n, &finished) {
    if (!(*n)->header) (*n)->header = &outside;
    (*n)->size += 1 + (*n)->is_header;
    (*n)->header->size += (*n)->size;
  }

  ref_order order = {ARENA_ARRAY(a, ref_place, outside.size), outside.size,
                     ARENA_ARRAY(a, uint32_t, function->blocks.count)};
  for (uint32_t i = finished.count; i-- > 0;) {
    node *n = finished.items[i];
    uint32_t place = n->header->cursor, last = place + n->size - 1;
    n->header->cursor += n->size;
    n->cursor = place + 1;
    order.place_of[n->block->index] = place;
    order.places[place] = (ref_place){.block = n->block, .latch = last};
    if (n->is_header) order.places[last] = (ref_place){.block = n->block, .is_latch = true};
  }
  return order;
}
