// Where no local address becomes a generic one, nobody can see how frames are laid out. The lanes'
// frames are then interleaved word by word, so that an access at a uniform index is one vector.
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

typedef struct placer {
  ir_program *program;
  uint32_t lanes, stack_bytes, slots;
} placer;

static ir_operand word(ir_builder *b, ir_op op, ir_operand x, int64_t constant) {
  return ir_binary(b, op, 32, x, ir_imm(constant));
}

// The local address of this lane's first word, when lanes are `stride` bytes apart.
static ir_operand first_word(const placer *p, ir_builder *b, uint32_t stride) {
  ir_operand slot = p->slots > 1 ? ir_read_special(b, IR_SR_WARPID) : ir_imm(0);
  return ir_binary(
      b, IR_OP_ADD, 32, word(b, IR_OP_MUL, slot, (int64_t)p->lanes * p->stack_bytes),
      word(b, IR_OP_MUL, p->lanes > 1 ? ir_read_special(b, IR_SR_LANEID) : ir_imm(0), stride));
}

static bool can_interleave(const ir_program *program) {
  if (program->functions.count > 1) return false;
  IR_EACH_IN_FUNCTION (instr, program->functions.items[0]) {
    if (ir_reach_of(&instr->form) == IR_REACH_LOCAL && !ir_is_simple_access(instr)) return false;
  }
  return true;
}

static ir_operand interleaved_address(const placer *p, ir_builder *b, ir_operand address,
                                      unsigned more, unsigned bits) {
  ir_operand x = ir_address_base(address);
  if (x.kind == IR_REG) x = ir_resize(b, x, ir_register_bits(b->function, x), 32, false);
  x = word(b, IR_OP_ADD, x, (address.kind == IR_REG ? address.value : 0) + more);
  ir_operand spread = word(b, IR_OP_MUL, bits < 32 ? word(b, IR_OP_AND, x, ~3) : x, p->lanes);
  if (bits < 32) spread = ir_binary(b, IR_OP_ADD, 32, spread, word(b, IR_OP_AND, x, 3));
  return ir_address(ir_binary(b, IR_OP_ADD, 32, first_word(p, b, 4), spread), 0);
}

// Moves one piece of at most 32 bits, `more` bytes into the access.
static void move_piece(const placer *p, ir_builder *b, const ir_instr *access, unsigned more,
                       unsigned bits, ir_operand value) {
  ir_operand address = interleaved_address(p, b, access->src[0], more, bits);
  ir_form form = IR_FORM(
      LD, bits == 32 && access->form.types[0] == IR_F32 ? IR_F32 : ir_bits_type(bits), IR_W_LOCAL);
  form.op = access->form.op;
  form.dst_count = form.op == IR_OP_LD;
  form.src_count = 2 - form.dst_count;
  ir_instr *piece = ir_emit(b, &form);
  piece->src[0] = address;
  *(form.dst_count ? &piece->dst[0] : &piece->src[1]) = value;
}

static void move_halves(const placer *p, ir_builder *b, const ir_instr *access, unsigned more,
                        ir_operand value) {
  bool loads = access->form.op == IR_OP_LD;
  ir_form form = IR_FORM(MOV, IR_B64);
  form.dst_count = loads ? 1 : 2;
  form.src_count = loads ? 2 : 1;
  ir_instr *mov = ir_emit(b, &form);
  *(loads ? mov->dst : mov->src) = value;
  for (unsigned i = 0; i < 2; i++) {
    ir_operand half = (loads ? mov->src : mov->dst)[i] =
        ir_new_register(b->program, b->function, 32);
    move_piece(p, b, access, more + 4 * i, 32, half);
  }
  if (loads) ir_move(b, mov);
}

static void interleave(const placer *p, ir_function *function) {
  IR_EACH_IN_FUNCTION (instr, function) {
    for (unsigned i = 0; i < instr->form.src_count; i++)
      if (instr->src[i].kind == IR_FRAME) instr->src[i].kind = IR_IMM;
    if (ir_reach_of(&instr->form) != IR_REACH_LOCAL) continue;
    ir_builder b = ir_builder_before(p->program, function, instr);
    unsigned bits = ir_type_bits(instr->form.types[0]);
    for (unsigned i = 0; i < ir_element_count(instr); i++) {
      ir_operand value = instr->form.op == IR_OP_LD ? instr->dst[i] : instr->src[1 + i];
      if (bits == 64)
        move_halves(p, &b, instr, 8 * i, value);
      else
        move_piece(p, &b, instr, bits / 8 * i, bits, value);
    }
    ir_remove(instr);
  }
}

static void pass_frame(const placer *p, ir_builder *b, ir_instr *call, ir_operand frame) {
  unsigned count = call->form.src_count++;
  ir_operand *src = ARENA_ARRAY(&p->program->arena, ir_operand, count + 1);
  memcpy(src, call->src, sizeof *src * count);
  src[count] = word(b, IR_OP_ADD, frame, b->function->frame_bytes);
  call->src = src;
}

static void keep_frames_whole(const placer *p, ir_function *function) {
  ir_builder start = ir_builder_at_start(p->program, function, function->blocks.items[0]);
  ir_operand frame = ir_new_register(p->program, function, 32);
  if (function == p->program->functions.items[0])
    ir_emit_move(&start, frame, first_word(p, &start, p->stack_bytes));
  else
    VEC_PUSH(&p->program->arena, &function->params, frame);
  IR_EACH_IN_FUNCTION (instr, function) {
    ir_builder b = ir_builder_before(p->program, function, instr);
    for (unsigned i = 0; i < instr->form.src_count; i++) {
      ir_operand *operand = &instr->src[i];
      if (operand->kind != IR_FRAME) continue;
      if (instr->form.op == IR_OP_PHI)
        b = ir_builder_at_end(p->program, function, instr->block->preds.items[i]);
      ir_operand sum = word(&b, IR_OP_ADD, frame, operand->value);
      if (operand->is_address)
        *operand = ir_address(sum, 0);
      else
        *operand = ir_resize(&b, sum, 32, ir_source_bits(instr, i), false);
    }
    if (instr->form.op == IR_OP_CALL && ir_find_function(p->program, instr->src[0].id))
      pass_frame(p, &b, instr, frame);
  }
}

void ir_place_frames(ir_program *program, const ir_layout *layout, uint32_t stack_bytes,
                     uint32_t slots) {
  placer p = {program, layout->lanes, stack_bytes, slots};
  if (can_interleave(program)) {
    interleave(&p, program->functions.items[0]);
    return;
  }
  VEC_EACH (function, &program->functions) keep_frames_whole(&p, *function);
}
