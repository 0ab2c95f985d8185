// Lays out a function's local variables.
#include "base/bits.h"
#include "ir/lower/lower.h"
#include "ir/opcode.h"

enum { FRAME_ALIGNMENT = 16, MAX_FRAME_BYTES = 512 << 10 };

// Frames are aligned to 16 bytes, so a stricter variable gets slack and is rounded up on entry.
static ir_operand emit_rounded(ir_builder *b, ir_operand address, uint32_t alignment) {
  address.value += alignment - FRAME_ALIGNMENT;
  ir_operand high = IR_VALUE(b, IR_FORM(MOV, IR_B64), 64, address);
  return IR_VALUE(b, IR_FORM(AND, IR_B64), 64, high, ir_imm(-(int64_t)alignment));
}

static void replace_name(ir_builder *b, ir_instr *instr, unsigned index, ir_operand base) {
  ir_operand *name = &instr->src[index];
  base.value = (int64_t)((uint64_t)base.value + (uint64_t)name->value);
  base.is_address = name->is_address;
  if (base.kind == IR_FRAME && name->value) base.id = 0; // it no longer says where its area starts
  *name = base;
  if (base.kind != IR_REG || base.is_address) return;
  ir_operand sum = IR_VALUE(b, IR_FORM(ADD, IR_U64), 64, ir_reg(base.id), ir_imm(base.value));
  bool is_narrow = ir_types[ir_src_type(&instr->form, index)].bits == 32;
  *name = ir_new_register(b->program, b->function, is_narrow ? 32 : 64);
  ir_emit_resize(b, *name, sum, false);
}

static bool place_variables(ir_lowering *l, ir_function *function, ir_operand *bases) {
  ir_builder entry = ir_builder_at_start(l->program, function, function->blocks.items[0]);
  uint64_t end = 0;
  for (uint32_t i = 0; i < function->variables.count; i++) {
    const ir_variable *variable = &function->variables.items[i];
    if (variable->space != IR_SPACE_LOCAL) continue;
    end = align_up(end, MIN_OF(variable->alignment, FRAME_ALIGNMENT));
    bases[i] = (ir_operand){.kind = IR_FRAME, .value = (int64_t)end};
    if (l->program->probes && variable->alignment <= FRAME_ALIGNMENT && variable->size) {
      VEC_PUSH(&l->program->arena, &l->program->areas,
               (ir_area){NULL, IR_SPACE_LOCAL, 0, (uint32_t)variable->size});
      bases[i].id = l->program->areas.count;
    }
    if (variable->alignment > FRAME_ALIGNMENT) {
      bases[i] = emit_rounded(&entry, bases[i], variable->alignment);
      end += variable->alignment - FRAME_ALIGNMENT;
    }
    end += variable->size;
    if (end > MAX_FRAME_BYTES)
      return ir_lower_fail(l, function, (ir_place){0},
                           "a thread can have at most %d KiB of local memory",
                           MAX_FRAME_BYTES >> 10);
  }
  function->frame_bytes = (uint32_t)align_up(end, FRAME_ALIGNMENT);
  return true;
}

bool ir_lower_frame(ir_lowering *l, ir_function *function) {
  ir_operand *bases = ARENA_ARRAY(&l->scratch, ir_operand, function->variables.count);
  if (!place_variables(l, function, bases)) return false;
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      ir_builder b = ir_builder_before(l->program, function, instr);
      for (unsigned i = 0; i < instr->form.src_count; i++)
        if (instr->src[i].kind == IR_VARIABLE && bases[instr->src[i].id].kind != IR_NONE)
          replace_name(&b, instr, i, bases[instr->src[i].id]);
    }
  }
  return true;
}
