// Callees are finished before their callers, so each body is copied with its own calls inlined.
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

// A function this small costs less than a call to it.
enum { ALWAYS_INLINE_SIZE = 40 };

typedef struct node {
  ir_function *function;
  enum { UNVISITED, OPEN, FINISHED } state;
  bool is_recursive, is_called;
  uint32_t size, call_sites;
} node;

typedef struct inliner {
  ir_program *program;
  node *nodes; // by symbol
  uint32_t limit;
} inliner;

// One copy of a callee inside a caller.
typedef struct copy {
  ir_program *program;
  ir_function *caller;
  uint32_t first_register, first_block, frame;
  uint32_t called_at;        // as ir_place.source
  uint32_t source, its_copy; // the latest position that was copied
} copy;

static uint32_t copy_source(const copy *c, uint32_t source) {
  if (!source) return c->called_at;
  ir_source twin = c->program->sources.items[source - 1];
  twin.inlined_at = copy_source(c, twin.inlined_at);
  VEC_PUSH(&c->program->arena, &c->program->sources, twin);
  return c->program->sources.count;
}

// Probes report the calls that led to them.
static ir_place copy_place(copy *c, ir_place place) {
  if (!c->program->probes || !c->called_at) return place;
  if (place.source != c->source || !c->its_copy)
    c->its_copy = copy_source(c, c->source = place.source);
  return (ir_place){place.ptx_line, c->its_copy};
}

static ir_operand copy_operand(const copy *c, ir_operand operand) {
  if (operand.kind == IR_REG) operand.id += c->first_register;
  if (operand.kind == IR_FRAME) operand.value += c->frame;
  return operand;
}

static void copy_block(copy *c, const ir_block *from, ir_block *continuation) {
  ir_block *to = c->caller->blocks.items[c->first_block + from->index];
  ir_builder b = ir_builder_at_end(c->program, c->caller, to);
  IR_EACH_INSTR (instr, from) {
    b.place = copy_place(c, instr->place);
    ir_instr *twin = ir_emit(&b, &instr->form);
    for (unsigned i = 0; i < instr->form.dst_count; i++)
      twin->dst[i] = copy_operand(c, instr->dst[i]);
    for (unsigned i = 0; i < instr->form.src_count; i++)
      twin->src[i] = copy_operand(c, instr->src[i]);
  }
  to->ending = from->ending;
  to->condition = copy_operand(c, from->condition);
  to->ending_place = copy_place(c, from->ending_place);
  VEC_EACH (succ, &from->succs)
    VEC_PUSH(&c->program->arena, &to->succs,
             c->caller->blocks.items[c->first_block + (*succ)->index]);
  if (from->ending == IR_RETURN) ir_set_jump(c->program, to, continuation);
}

// The callee's frame goes at offset `frame` in the caller's.
static void inline_call(ir_program *program, ir_function *caller, ir_instr *call,
                        const ir_function *callee, uint32_t frame) {
  ir_block *block = call->block;
  ir_block *rest = ir_split_block(program, caller, block, call);
  ir_remove(call);
  copy c = {program,
            caller,
            caller->registers.count,
            caller->blocks.count,
            frame,
            .called_at = call->place.source};
  VEC_EACH (reg, &callee->registers) ir_new_register(program, caller, reg->bits);
  for (uint32_t i = 0; i < callee->blocks.count; i++) ir_new_block(program, caller);
  VEC_EACH (from, &callee->blocks) copy_block(&c, *from, rest);
  ir_set_jump(program, block, caller->blocks.items[c.first_block]);

  ir_builder in = ir_builder_at_end(program, caller, block);
  for (uint32_t i = 0; i < callee->params.count; i++) {
    ir_operand argument = i + 1 < call->form.src_count ? call->src[i + 1] : ir_imm(0);
    ir_emit_move(&in, copy_operand(&c, callee->params.items[i]), argument);
  }
  ir_builder out = ir_builder_at_start(program, caller, rest);
  for (uint32_t i = 0; i < call->form.dst_count; i++) {
    ir_operand result = i < callee->results.count ? callee->results.items[i] : ir_imm(0);
    if (call->dst[i].kind == IR_REG) ir_emit_move(&out, call->dst[i], copy_operand(&c, result));
  }
  caller->frame_bytes = MAX_OF(caller->frame_bytes, frame + callee->frame_bytes);
}

// NULL unless this is a call to a function with a body.
static node *callee_of(const inliner *in, const ir_instr *instr) {
  if (instr->form.op != IR_OP_CALL) return NULL;
  node *callee = &in->nodes[instr->src[0].id];
  return callee->function ? callee : NULL;
}

// Whether the copies of a callee would fit, judging by its size before any is made.
static bool is_worth_inlining(const inliner *in, const node *caller, const node *callee) {
  if (callee->is_recursive || callee->state != FINISHED) return false;
  // An inlined frame would take up the stack all through the caller's other calls.
  if (in->program->is_recursive && callee->function->frame_bytes) return false;
  if (callee->size <= ALWAYS_INLINE_SIZE) return caller->size < 4 * in->limit;
  return callee->call_sites == 1 || caller->size + callee->size <= in->limit;
}

static void finish(inliner *in, node *caller) {
  caller->state = OPEN;
  VEC(ir_instr *) calls = {0};
  IR_EACH_IN_FUNCTION (instr, caller->function) {
    caller->size++;
    if (callee_of(in, instr)) VEC_PUSH(&in->program->arena, &calls, instr);
  }
  VEC_EACH (call, &calls) {
    node *callee = callee_of(in, *call);
    // Every cycle of calls has such a function, and it alone need stay a real one.
    if (callee->state == OPEN) callee->is_recursive = true;
    if (callee->state == UNVISITED) finish(in, callee);
  }
  uint32_t own_frame = caller->function->frame_bytes;
  for (uint32_t i = calls.count; i-- > 0;) { // from the last, so that little is moved by a split
    const node *callee = callee_of(in, calls.items[i]);
    if (!is_worth_inlining(in, caller, callee)) continue;
    inline_call(in->program, caller->function, calls.items[i], callee->function, own_frame);
    caller->size += callee->size;
  }
  caller->state = FINISHED;
}

static void drop_uncalled(const inliner *in) {
  __auto_type functions = &in->program->functions;
  functions->count = 0;
  in->program->by_symbol = (map){0};
  ir_add_function(in->program, functions->items[0]);
  for (uint32_t i = 0; i < functions->count; i++) {
    IR_EACH_IN_FUNCTION (instr, functions->items[i]) {
      node *callee = callee_of(in, instr);
      if (!callee || callee->is_called) continue;
      callee->is_called = true;
      ir_add_function(in->program, callee->function);
    }
  }
}

void ir_inline(ir_program *program, uint32_t limit) {
  if (program->functions.count == 1) return;
  arena scratch = {0};
  inliner in = {program, ARENA_ARRAY(&scratch, node, program->module->symbols.count), limit};
  VEC_EACH (function, &program->functions) in.nodes[(*function)->symbol].function = *function;
  VEC_EACH (function, &program->functions) {
    IR_EACH_IN_FUNCTION (instr, *function) {
      if (callee_of(&in, instr)) callee_of(&in, instr)->call_sites++;
    }
  }
  finish(&in, &in.nodes[program->functions.items[0]->symbol]);
  drop_uncalled(&in);
  arena_free(&scratch);
}
