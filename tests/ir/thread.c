#include "thread.h"

#include "ir/execute.h"

enum { MOST_OPERANDS = 8, MOST_PHIS = 64, MOST_BLOCKS_RUN = 100000 };

typedef struct run {
  const ir_function *function;
  thread *thread;
  uint64_t *registers;
} run;

static uint64_t value_of(const run *r, ir_operand operand) {
  if (operand.kind == IR_SPECIAL) return r->thread->specials[operand.id];
  return (operand.kind == IR_REG ? r->registers[operand.id] : 0) + (uint64_t)operand.value;
}

static void assign(const run *r, ir_operand result, uint64_t value) {
  if (result.kind == IR_REG)
    r->registers[result.id] = zero_extend(value, ir_register_bits(r->function, result));
}

static void access_memory(const run *r, const ir_instr *instr) {
  unsigned bits = ir_type_bits(instr->form.types[0]), size = bits / 8;
  uint64_t address = value_of(r, instr->src[0]);
  for (unsigned i = 0; i < ir_element_count(instr); i++, address += size) {
    assert_in_range(address, 0, sizeof r->thread->memory - size);
    uint8_t *place = (uint8_t *)r->thread->memory + address;
    uint64_t value = 0;
    if (instr->form.op == IR_OP_ST) {
      value = value_of(r, instr->src[1 + i]);
      memcpy(place, &value, size);
    } else {
      memcpy(&value, place, size);
      bool is_signed = ir_type_is_signed(instr->form.types[0]);
      assign(r, instr->dst[i], is_signed ? (uint64_t)sign_extend(value, bits) : value);
    }
  }
}

static void compute(const run *r, const ir_instr *instr) {
  uint64_t in[MOST_OPERANDS], out[MOST_OPERANDS], *dst[MOST_OPERANDS];
  const uint64_t *src[MOST_OPERANDS];
  for (unsigned i = 0; i < MOST_OPERANDS; i++) {
    in[i] = i < instr->form.src_count ? value_of(r, instr->src[i]) : 0;
    src[i] = &in[i];
    dst[i] = &out[i];
  }
  assert_true(ir_is_pure(instr));
  ir_step step = {.form = &instr->form, .active = 1, .dst = dst, .src = src};
  ir_meaning_of (&instr->form)(&step);
  for (unsigned i = 0; i < instr->form.dst_count; i++) assign(r, instr->dst[i], out[i]);
}

static void take_edge(const run *r, const ir_block *from, const ir_block *to) {
  uint64_t values[MOST_PHIS];
  unsigned count = 0;
  IR_EACH_PHI (phi, to) {
    assert_true(count < MOST_PHIS);
    values[count++] = value_of(r, phi->src[ir_pred_index(to, from)]);
  }
  count = 0;
  IR_EACH_PHI (phi, to) assign(r, phi->dst[0], values[count++]);
}

const uint64_t *thread_run(sample *s, thread *t) {
  run r = {s->kernel, t, ARENA_ARRAY(&s->scratch, uint64_t, s->kernel->registers.count)};
  const ir_block *block = s->kernel->blocks.items[0];
  for (unsigned steps = 0;; steps++) {
    assert_true(steps < MOST_BLOCKS_RUN);
    IR_EACH_INSTR (instr, block) {
      bool is_skipped =
          instr->guard.kind != IR_NONE && value_of(&r, instr->guard) == instr->guard_negated;
      if (is_skipped || instr->form.op == IR_OP_PHI) continue;
      (ir_is_simple_access(instr) ? access_memory : compute)(&r, instr);
    }
    if (block->ending == IR_EXIT) return r.registers;
    const ir_block *next =
        block->succs.items[block->ending == IR_BRANCH && !value_of(&r, block->condition)];
    take_edge(&r, block, next);
    block = next;
  }
}

uint64_t result_for(sample *s, uint64_t input) {
  thread t = {.memory = {input}};
  thread_run(s, &t);
  return t.memory[0];
}
