// Checks each call against its callee, and finds recursion and the deepest chain of frames.
#include "base/bits.h"
#include "ir/lower/lower.h"

typedef enum progress { UNSEEN, OPEN, CLOSED } progress;

typedef struct node {
  const ir_function *function;
  VEC(struct node *) callees;
  uint32_t next_callee;
  progress progress;
  uint64_t stack_bytes; // of this function and its deepest callee, once it is CLOSED
} node;

static bool add_edges(ir_lowering *l, node *nodes, node *caller) {
  VEC_EACH (block, &caller->function->blocks) {
    IR_EACH_INSTR (call, *block) {
      node *callee = call->form.op == IR_OP_CALL ? &nodes[call->src[0].id] : NULL;
      if (!callee || !callee->function) continue;
      const ir_function *f = callee->function;
      if (f->params.count + 1 != call->form.src_count || f->results.count != call->form.dst_count)
        return ir_lower_fail(l, caller->function, call->place,
                             "the call does not match the parameters and results of '%s'",
                             l->program->module->symbols.items[f->symbol].name);
      VEC_PUSH(&l->scratch, &caller->callees, callee);
    }
  }
  return true;
}

static void close_node(node *n) {
  uint64_t deepest = 0;
  VEC_EACH (callee, &n->callees) deepest = MAX_OF(deepest, (*callee)->stack_bytes);
  n->stack_bytes = n->function->frame_bytes + deepest;
  n->progress = CLOSED;
}

// Depth first, with a stack of its own because the chain of calls is as long as the input likes.
static void walk(ir_lowering *l, node *root) {
  VEC(node *) path = {0};
  root->progress = OPEN;
  VEC_PUSH(&l->scratch, &path, root);
  while (path.count) {
    node *top = path.items[path.count - 1];
    if (top->next_callee == top->callees.count) {
      close_node(top);
      path.count--;
      continue;
    }
    node *callee = top->callees.items[top->next_callee++];
    l->program->is_recursive |= callee->progress == OPEN;
    if (callee->progress != UNSEEN) continue;
    callee->progress = OPEN;
    VEC_PUSH(&l->scratch, &path, callee);
  }
}

bool ir_lower_call_graph(ir_lowering *l) {
  enum { MAX_STACK_BYTES = 1 << 20 };
  ir_program *program = l->program;
  node *nodes = ARENA_ARRAY(&l->scratch, node, program->module->symbols.count);
  VEC_EACH (function, &program->functions) nodes[(*function)->symbol].function = *function;
  VEC_EACH (function, &program->functions) {
    if (!add_edges(l, nodes, &nodes[(*function)->symbol])) return false;
  }
  node *kernel = &nodes[program->functions.items[0]->symbol];
  walk(l, kernel);
  if (kernel->stack_bytes > MAX_STACK_BYTES)
    return ir_lower_fail(l, kernel->function, (ir_place){0},
                         "the kernel's calls need %lu bytes of stack, and a thread can have %d",
                         kernel->stack_bytes, MAX_STACK_BYTES);
  program->stack_bytes = (uint32_t)kernel->stack_bytes;
  return true;
}
