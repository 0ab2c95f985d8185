// Facts about the launch and the block. They are read at the function's entry, where LLVM merges
// repeated reads and drops unused ones.
#include <stddef.h>

#include "device/cpu/compiler/emit.h"

static value read_field(emitter *e, value record, size_t offset, LLVMTypeRef type) {
  value bytes = ll_i64(e, offset);
  return LLVMBuildLoad2(e->entry, type,
                        LLVMBuildGEP2(e->entry, ll_int(e, 8), record, &bytes, 1, ""), "");
}

static value read_grid(emitter *e, size_t offset, LLVMTypeRef type) {
  return read_field(e, read_field(e, e->cta, offsetof(ir_cta, grid), e->m->pointer), offset, type);
}

value emit_params(emitter *e) {
  return read_grid(e, offsetof(ir_grid, params), e->m->pointer);
}

value emit_param(emitter *e, int64_t offset, LLVMTypeRef type) {
  value param = read_field(e, emit_params(e), (size_t)offset, type);
  LLVMSetAlignment(param, 1);
  return param;
}

value emit_symbol_address(emitter *e, uint32_t symbol) {
  return read_field(e, read_grid(e, offsetof(ir_grid, symbols), e->m->pointer),
                    sizeof(uint64_t) * symbol, e->m->i64);
}

value emit_window(emitter *e, ir_reach reach) {
  size_t field = reach == IR_REACH_SHARED ? offsetof(ir_cta, shared) : offsetof(ir_cta, local);
  return read_field(e, e->cta, field, e->m->pointer);
}

value emit_skips(emitter *e) {
  return read_field(e, e->cta, offsetof(ir_cta, skips), e->m->pointer);
}

value emit_special(emitter *e, ir_special special) {
  switch (special) {
  case IR_SR_LANEID: return ll_i32(e, 0);
  case IR_SR_WARPID: return e->vector_index;
  case IR_SR_CTAID_X:
  case IR_SR_CTAID_Y:
  case IR_SR_CTAID_Z:
    return read_field(
        e, e->cta, offsetof(ir_cta, id) + sizeof(uint32_t) * (special - IR_SR_CTAID_X), e->m->i32);
  case IR_SR_NCTAID_X:
  case IR_SR_NCTAID_Y:
  case IR_SR_NCTAID_Z:
    return read_grid(e, offsetof(ir_grid, size) + sizeof(uint32_t) * (special - IR_SR_NCTAID_X),
                     e->m->i32);
  default:
    return LL_CALL(e, "ir_special_value", e->m->i64, e->cta, ll_i32(e, 0), ll_i32(e, special));
  }
}

value emit_first_thread(emitter *e) {
  const ir_layout *layout = &e->plan->layout;
  uint32_t in_row = ir_layout_vectors_in_row(layout);
  value row = ll_with(e, LLVMUDiv, e->vector_index, in_row);
  value column = ll_with(e, LLVMURem, e->vector_index, in_row);
  return ll_binary(e, LLVMAdd, ll_with(e, LLVMMul, row, layout->row),
                   ll_with(e, LLVMMul, column, layout->lanes));
}

value emit_warp_field(emitter *e, size_t offset) {
  return ll_offset(e, e->context, ll_i64(e, offset));
}
