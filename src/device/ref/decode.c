#include "device/ref/code.h"

#include "base/bits.h"
#include "base/map.h"
#include "device/host/engine.h"
#include "device/host/polls.h"
#include "device/ref/order.h"
#include "device/ref/registers.h"
#include "ir/opcode.h"

typedef struct decoder {
  ref_program *out;
  const ir_program *program;
  diag *error;
  arena scratch;
  host_polls polls;
  ref_function **by_symbol;
  map constant_index; // from a value to 1 + its index
  VEC(uint64_t) constants;

  // Of the function in hand.
  const ir_function *source;
  ref_function *function;
  ref_registers registers;
  uint32_t next_temporary; // they last for one instruction
  ref_order order;
  VEC(uint32_t) endings; // operations whose targets are still places in `order`
} decoder;

static uint32_t emit(decoder *d, ref_op op) {
  VEC_PUSH(&d->out->arena, &d->out->ops, op);
  return d->out->ops.count - 1;
}

static ref_operand *new_operands(decoder *d, unsigned count) {
  return ARENA_ARRAY(&d->out->arena, ref_operand, count);
}

static ref_operand temporary(decoder *d) {
  d->function->register_count = MAX_OF(d->function->register_count, d->next_temporary + 1);
  return d->next_temporary++;
}

static ref_operand constant(decoder *d, uint64_t value) {
  uintptr_t known = map_get(&d->constant_index, &value, sizeof value);
  if (!known) {
    VEC_PUSH(&d->scratch, &d->constants, value);
    const void *key = arena_copy(&d->scratch, &value, sizeof value);
    known = *map_insert(&d->scratch, &d->constant_index, key, sizeof value) = d->constants.count;
  }
  return REF_CONSTANT + (ref_operand)known - 1;
}

static ref_operand emit_offset(decoder *d, ref_operand to, ref_operand from, unsigned bits,
                               int64_t offset) {
  ref_operand *operands = new_operands(d, 2);
  operands[0] = to;
  operands[1] = from;
  emit(d, (ref_op){REF_OFFSET, .dst_count = 1, .src_count = 1, .operands = operands,
                   .value = (uint64_t)offset, .mask = low_mask(bits)});
  return to;
}

static ref_operand emit_lookup(decoder *d, ref_kind kind, ir_operand operand) {
  ref_operand *result = new_operands(d, 1);
  *result = temporary(d);
  emit(d, (ref_op){kind, .dst_count = 1, .operands = result, .value = (uint64_t)operand.value,
                   .id = operand.id});
  return *result;
}

// May emit operations that compute the operand.
static ref_operand decode_source(decoder *d, ir_operand operand, bool is_predicate) {
  switch (operand.kind) {
  case IR_REG: {
    unsigned bits = d->source->registers.items[operand.id].bits;
    ref_operand place = d->registers.place[operand.id];
    if (!operand.value && !(operand.is_address && bits < 64)) return place;
    return emit_offset(d, temporary(d), place, bits, operand.value);
  }
  case IR_FRAME: return emit_offset(d, temporary(d), REF_FRAME_ADDRESS, 64, operand.value);
  case IR_SYMBOL: return emit_lookup(d, REF_SYMBOL, operand);
  case IR_PARAMS: return emit_lookup(d, REF_PARAMS, operand);
  case IR_SPECIAL: return emit_lookup(d, REF_SPECIAL, operand);
  default: return constant(d, is_predicate ? operand.value != 0 : (uint64_t)operand.value);
  }
}

static bool is_source(const ir_instr *instr, uint32_t id) {
  for (unsigned i = 0; i < instr->form.src_count; i++)
    if (instr->src[i].kind == IR_REG && instr->src[i].id == id) return true;
  return false;
}

// No result may share its array with a source, so such a result goes through a temporary.
static ref_op decode_operands(decoder *d, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  unsigned skipped = form->op == IR_OP_CALL;
  ref_op op = {.dst_count = form->dst_count, .src_count = (uint16_t)(form->src_count - skipped)};
  op.operands = new_operands(d, op.dst_count + op.src_count);
  for (unsigned i = 0; i < op.dst_count; i++) {
    ir_operand result = instr->dst[i];
    bool is_direct = result.kind == IR_REG && !is_source(instr, result.id);
    op.operands[i] = is_direct ? d->registers.place[result.id] : temporary(d);
  }
  for (unsigned i = 0; i < op.src_count; i++) {
    bool is_predicate = !skipped && ir_src_type(form, i) == IR_PRED;
    op.operands[op.dst_count + i] = decode_source(d, instr->src[skipped + i], is_predicate);
  }
  return op;
}

static void emit_result_copies(decoder *d, const ir_instr *instr, const ref_op *op) {
  for (unsigned i = 0; i < op->dst_count; i++) {
    if (instr->dst[i].kind != IR_REG) continue;
    ref_operand place = d->registers.place[instr->dst[i].id];
    if (op->operands[i] != place) emit_offset(d, place, op->operands[i], 64, 0);
  }
}

static void choose_call(const decoder *d, uint32_t symbol, ref_op *op) {
  if (d->by_symbol[symbol]) {
    op->kind = REF_CALL;
    op->caller = d->function;
    op->callee = d->by_symbol[symbol];
  } else {
    op->kind = REF_MEANING;
    op->is_work = true;
    op->meaning = host_builtin(d->program->module->symbols.items[symbol].name);
  }
}

// An atomic whose result nobody reads is an update, not a poll.
static bool is_work(const decoder *d, const ir_instr *instr, unsigned effects) {
  if (!(effects & IR_POLLS)) return effects & (IR_READS | IR_WRITES);
  return instr->form.op == IR_OP_ATOM &&
         (instr->dst[0].kind != IR_REG || !d->registers.is_read[instr->dst[0].id]);
}

static bool choose_operation(decoder *d, const ir_instr *instr, ref_op *op) {
  if (instr->form.op == IR_OP_CALL) {
    choose_call(d, instr->src[0].id, op);
    return true;
  }
  unsigned effects = ir_effects(&instr->form);
  op->form = &instr->form;
  op->is_work = is_work(d, instr, effects);
  if (effects & IR_BLOCK_SYNC) {
    op->kind = REF_BARRIER;
    return true;
  }
  op->kind = effects & IR_WARP_SYNC ? REF_WARP_SYNC : REF_MEANING;
  op->meaning = ir_meaning_of(&instr->form);
  char name[128];
  return op->meaning || diag_fail(d->error, "line %u: Margay cannot run %s", instr->place.ptx_line,
                                  ir_form_print(&instr->form, name, sizeof name));
}

static bool decode_unguarded(decoder *d, const ir_instr *instr) {
  ref_op op = decode_operands(d, instr);
  if (!choose_operation(d, instr, &op)) return false;
  if (op.kind != REF_CALL && op.dst_count + op.src_count > REF_MAX_OPERANDS)
    return diag_fail(d->error, "line %u: an instruction has more than %d operands",
                     instr->place.ptx_line, REF_MAX_OPERANDS);
  emit(d, op);
  if (op.kind == REF_BARRIER && op.dst_count) {
    op.kind = REF_BARRIER_RESULT;
    emit(d, op);
  }
  emit_result_copies(d, instr, &op);
  return true;
}

static uint32_t emit_branch(decoder *d, ir_operand condition) {
  ref_operand *source = new_operands(d, 1);
  *source = decode_source(d, condition, true);
  return emit(d, (ref_op){REF_BRANCH, .src_count = 1, .operands = source});
}

static bool decode_instr(decoder *d, const ir_instr *instr) {
  d->next_temporary = d->registers.end;
  if (instr->guard.kind == IR_NONE) return decode_unguarded(d, instr);
  uint32_t branch = emit_branch(d, instr->guard);
  if (!decode_unguarded(d, instr)) return false;
  uint32_t after = d->out->ops.count + 1;
  emit(d, (ref_op){REF_JUMP, .targets = {after}});
  d->out->ops.items[branch].targets[instr->guard_negated] = branch + 1;
  d->out->ops.items[branch].targets[!instr->guard_negated] = after;
  return true;
}

static void emit_return(decoder *d) {
  const ir_operands *results = &d->source->results;
  ref_op op = {REF_RETURN, .src_count = (uint16_t)results->count,
               .operands = new_operands(d, results->count)};
  for (uint32_t i = 0; i < results->count; i++)
    op.operands[i] = decode_source(d, results->items[i], false);
  emit(d, op);
}

static void decode_ending(decoder *d, const ir_block *block) {
  d->next_temporary = d->registers.end;
  if (block->ending == IR_RETURN) emit_return(d);
  if (block->ending == IR_EXIT) emit(d, (ref_op){REF_EXIT, .is_work = true});
  if (block->ending != IR_JUMP && block->ending != IR_BRANCH) return;
  uint32_t index = block->ending == IR_JUMP ? emit(d, (ref_op){.kind = REF_JUMP})
                                            : emit_branch(d, block->condition);
  for (uint32_t i = 0; i < block->succs.count; i++)
    d->out->ops.items[index].targets[i] = ref_order_follow(&d->order, block, block->succs.items[i]);
  VEC_PUSH(&d->scratch, &d->endings, index);
}

// `polling_end` is the place after the last block that polls.
static void decode_latch(decoder *d, const ir_block *header, uint32_t polling_end) {
  uint32_t first = d->order.place_of[header->index];
  uint32_t index =
      emit(d, (ref_op){polling_end > first ? REF_REPEAT : REF_JUMP, .targets = {first}});
  VEC_PUSH(&d->scratch, &d->endings, index);
}

static bool decode_blocks(decoder *d) {
  uint32_t *starts = ARENA_ARRAY(&d->scratch, uint32_t, d->order.count), polling_end = 0;
  d->endings.count = 0;
  for (uint32_t place = 0; place < d->order.count; place++) {
    const ir_block *block = d->order.places[place].block;
    starts[place] = d->out->ops.count;
    if (d->order.places[place].is_latch) {
      decode_latch(d, block, polling_end);
      continue;
    }
    if (host_block_polls(&d->polls, block)) polling_end = place + 1;
    IR_EACH_INSTR (instr, block) {
      if (!decode_instr(d, instr)) return false;
    }
    decode_ending(d, block);
  }
  VEC_EACH (index, &d->endings) {
    uint32_t *targets = d->out->ops.items[*index].targets;
    for (unsigned i = 0; i < 2; i++) targets[i] = starts[targets[i]];
  }
  return true;
}

static bool decode_function(decoder *d, const ir_function *source) {
  d->source = source;
  d->function = d->by_symbol[source->symbol];
  d->registers = ref_place_registers(&d->scratch, source);
  d->order = ref_order_blocks(&d->scratch, source);
  bool is_kernel = d->function == d->out->functions;
  uint32_t param_count = is_kernel ? 0 : source->params.count;
  ref_operand *params = new_operands(d, param_count);
  for (uint32_t i = 0; i < param_count; i++)
    params[i] = d->registers.place[source->params.items[i].id];
  *d->function = (ref_function){.entry = d->out->ops.count,
                                .register_count = d->registers.end,
                                .zeroed_end = d->registers.zeroed_end,
                                .frame_bytes = source->frame_bytes,
                                .params = params,
                                .param_count = param_count};
  return decode_blocks(d);
}

bool ref_decode(ref_program *out, const ir_program *program, diag *error) {
  decoder d = {.out = out, .program = program, .error = error};
  d.polls = host_find_polls(&d.scratch, program);
  d.by_symbol = ARENA_ARRAY(&d.scratch, ref_function *, program->module->symbols.count);
  out->function_count = program->functions.count;
  out->functions = ARENA_ARRAY(&out->arena, ref_function, out->function_count);
  for (uint32_t i = 0; i < out->function_count; i++)
    d.by_symbol[program->functions.items[i]->symbol] = &out->functions[i];

  bool ok = true;
  VEC_EACH (function, &program->functions) ok = ok && decode_function(&d, *function);
  out->constants = ARENA_ARRAY(&out->arena, ref_lanes, d.constants.count);
  for (uint32_t i = 0; i < d.constants.count; i++)
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++)
      out->constants[i][lane] = d.constants.items[i];
  arena_free(&d.scratch);
  return ok;
}
