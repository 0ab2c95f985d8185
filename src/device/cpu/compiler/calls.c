// Calls: to meanings and built-in functions, which take a word for each lane, and to the functions
// of the program that were not inlined.
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "device/cpu/compiler/emit.h"
#include "ir/build.h"

// A GPU keeps at least a return address on a thread's stack.
enum { LEAST_FRAME_BYTES = 16 };
// From this many operands on, as matrix instructions have, widening them inline would make code
// that takes LLVM minutes.
enum { MANY_OPERANDS = 8 };
enum { CTA, WARP, MASK, DEPTH, WORDS, CALLEE_PARAMETERS };

value emit_constant_bytes(emitter *e, const void *data, size_t size) {
  uintptr_t known = map_get(&e->m->constants, data, size);
  if (known) return (value)known;
  value bytes = LLVMConstStringInContext2(e->m->context, data, size, true);
  value constant = LLVMAddGlobal(e->m->module, LLVMTypeOf(bytes), "constant");
  LLVMSetInitializer(constant, bytes);
  LLVMSetGlobalConstant(constant, true);
  LLVMSetLinkage(constant, LLVMPrivateLinkage);
  LLVMSetAlignment(constant, sizeof(uint64_t));
  *map_insert(&e->m->arena, &e->m->constants, arena_copy(&e->m->arena, data, size), size) =
      (uintptr_t)constant;
  return constant;
}

static value form_constant(emitter *e, const ir_form *form) {
  return emit_constant_bytes(e, form, sizeof *form);
}

static value external(emitter *e, const char *prefix, const char *name) {
  char *whole = arena_alloc(&e->m->arena, strlen(prefix) + strlen(name) + 1);
  stpcpy(stpcpy(whole, prefix), name);
  value known = LLVMGetNamedGlobal(e->m->module, whole);
  return known ? known : LLVMAddGlobal(e->m->module, ll_int(e, 8), whole);
}

static value meaning_of(emitter *e, const ir_form *form) {
  char hex[2 * sizeof *form + 1];
  for (size_t i = 0; i < sizeof *form; i++)
    snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)form)[i]);
  return external(e, CPU_MEANING_PREFIX, hex);
}

// One buffer serves all the calls of a function, so it grows to the largest.
static value buffer_for(emitter *e, unsigned operands) {
  LLVMTypeRef type = LLVMArrayType2(e->m->i64, (uint64_t)MAX_OF(operands, 1U) * IR_WARP_SIZE);
  value old = e->operand_buffer;
  if (old && LLVMGetArrayLength2(LLVMGetAllocatedType(old)) >= LLVMGetArrayLength2(type))
    return old;
  e->operand_buffer = ll_variable(e, type);
  LLVMSetAlignment(e->operand_buffer, 64);
  return e->operand_buffer;
}

static value slot(emitter *e, value buffer, unsigned index) {
  return ll_offset(e, buffer, ll_i64(e, sizeof(cpu_lanes) * index));
}

// A bit for each operand that travels as 32-bit lanes, and is converted out of line.
static uint64_t narrow_operands(const emitter *e, const ir_form *form, const ir_operand *operands,
                                unsigned count) {
  uint64_t narrow = 0;
  if (!e->wide || e->lanes < IR_WARP_SIZE || form->dst_count + form->src_count < MANY_OPERANDS)
    return 0;
  for (unsigned i = 0; i < MIN_OF(count, 64U); i++) {
    ir_operand x = operands[i];
    bool fits = x.kind == IR_IMM
                    ? x.value == (uint32_t)x.value
                    : x.kind == IR_REG && !x.value && ir_register_bits(e->fn->function, x) <= 32;
    narrow |= (uint64_t)fits << i;
  }
  return narrow;
}

// `form` is the instruction's, or for a built-in function one with the counts that it sees.
static value pass_operands(emitter *e, const ir_form *form, const ir_operand *sources) {
  value buffer = buffer_for(e, form->dst_count + form->src_count);
  uint64_t narrow = narrow_operands(e, form, sources, form->src_count);
  for (unsigned i = 0; i < form->src_count; i++) {
    value x = emit_operand(e, sources[i], i < 64 && narrow >> i & 1 ? IR_U32 : IR_U64);
    if (sources[i].kind == IR_REG) x = ll_with(e, LLVMAdd, x, (uint64_t)sources[i].value);
    // Volatile spares LLVM a quadratic search for stores to merge.
    LLVMSetVolatile(ll_store(e, x, slot(e, buffer, form->dst_count + i)), true);
  }
  if (narrow) LL_CALL(e, "cpu_widen", NULL, slot(e, buffer, form->dst_count), ll_i64(e, narrow));
  return buffer;
}

value emit_fetch_result(emitter *e, const ir_instr *instr, unsigned index) {
  ir_operand result = instr->dst[index];
  LLVMTypeRef type = e->wide ? LLVMVectorType(e->m->i64, e->lanes) : e->m->i64;
  return ll_resize(e, ll_load(e, type, slot(e, e->operand_buffer, index)),
                   result.kind == IR_REG ? ir_register_bits(e->fn->function, result) : 32, false);
}

static void call_meaning(emitter *e, value meaning, const ir_form *form,
                         const ir_operand *sources) {
  e->m->summary->calls++;
  value buffer = pass_operands(e, form, sources);
  LL_CALL(e, "cpu_call", NULL, meaning, form_constant(e, form), e->cta, emit_first_thread(e),
          e->wide ? e->mask : ll_i32(e, 1), buffer);
}

void emit_fetch_results(emitter *e, const ir_instr *instr) {
  uint64_t narrow = narrow_operands(e, &instr->form, instr->dst, instr->form.dst_count);
  if (narrow) LL_CALL(e, "cpu_narrow", NULL, e->operand_buffer, ll_i64(e, narrow));
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    emit_define(e, instr->dst[i],
                i < 64 && narrow >> i & 1
                    ? ll_load(e, LLVMVectorType(e->m->i32, e->lanes), slot(e, e->operand_buffer, i))
                    : emit_fetch_result(e, instr, i));
}

void emit_meaning_call(emitter *e, const ir_instr *instr) {
  call_meaning(e, meaning_of(e, &instr->form), &instr->form, instr->src);
}

void emit_by_meaning(emitter *e, const ir_instr *instr) {
  emit_meaning_call(e, instr);
  emit_fetch_results(e, instr);
}

void emit_strand_call(emitter *e, const char *name, const ir_instr *instr) {
  value buffer = pass_operands(e, &instr->form, instr->src);
  LL_CALL(e, name, NULL, e->context, form_constant(e, &instr->form), e->mask, buffer);
  emit_drop_departed(e);
}

value emit_declare(emit_module *m, const ir_function *function) {
  bool is_kernel = function == m->plan->program->functions.items[0];
  char name[32] = CPU_KERNEL_SYMBOL;
  if (!is_kernel) snprintf(name, sizeof name, "function.%u", function->symbol);
  value declared = LLVMGetNamedFunction(m->module, name);
  if (declared) return declared;
  LLVMTypeRef parameters[CALLEE_PARAMETERS] = {m->pointer, m->pointer, m->i32, m->i32, m->pointer};
  declared = LLVMAddFunction(m->module, name,
                             LLVMFunctionType(LLVMVoidTypeInContext(m->context), parameters,
                                              is_kernel ? MASK : CALLEE_PARAMETERS, false));
  if (!is_kernel) LLVMSetLinkage(declared, LLVMInternalLinkage);
  ll_add_attribute(m, declared, LLVMAttributeFunctionIndex, "nounwind");
  if (!m->plan->uses_fibres) ll_add_attribute(m, declared, 1 + WARP, "noalias");
  return declared;
}

static value word_at(emitter *e, value words, unsigned index) {
  return ll_offset(e, words, ll_i64(e, sizeof(uint32_t) * IR_WARP_SIZE * index));
}

static value load_word(emitter *e, value words, unsigned index) {
  return ll_load(e, LLVMVectorType(e->m->i32, e->lanes), word_at(e, words, index));
}

// The frame is the callee's last parameter, even where the caller passes too few or too many.
static void call_function(emitter *e, const ir_instr *call, const ir_function *callee) {
  unsigned count =
      MAX_OF(MAX_OF(callee->params.count, callee->results.count), call->form.dst_count);
  value words = buffer_for(e, (count + 1) / 2);
  unsigned last = callee->params.count - 1, given = call->form.src_count - 2U;
  for (unsigned i = 0; i < MIN_OF(last, given); i++)
    ll_store(e, emit_vector(e, call->src[1 + i], IR_B32), word_at(e, words, i));
  ll_store(e, emit_vector(e, call->src[1 + given], IR_B32), word_at(e, words, last));
  value function = emit_declare(e->m, callee);
  value arguments[CALLEE_PARAMETERS] = {e->cta, e->context, e->mask, e->call_depth, words};
  LLVMBuildCall2(e->b, LLVMGlobalGetValueType(function), function, arguments, CALLEE_PARAMETERS,
                 "");
  emit_drop_departed(e);
  for (unsigned i = 0; i < call->form.dst_count; i++)
    emit_define(e, call->dst[i], load_word(e, words, i));
}

void emit_call(emitter *e, const ir_instr *instr) {
  const ir_program *program = e->plan->program;
  const ir_function *callee = ir_find_function(program, instr->src[0].id);
  if (callee) {
    call_function(e, instr, callee);
    return;
  }
  ir_form form = {
      .op = IR_OP_CALL, .dst_count = instr->form.dst_count, .src_count = instr->form.src_count - 1};
  const char *name = program->module->symbols.items[instr->src[0].id].name;
  call_meaning(e, external(e, CPU_BUILTIN_PREFIX, name), &form, instr->src + 1);
  emit_fetch_results(e, instr);
}

static void check_stack(emitter *e) {
  value limit = ll_load(e, e->m->i64, emit_warp_field(e, offsetof(cpu_warp, stack_limit)));
  value position = LLVMBuildPtrToInt(e->b, LLVMGetParam(e->function, WORDS), e->m->i64, "");
  value overflows =
      ll_binary(e, LLVMOr, ll_test(e, LLVMIntUGT, e->call_depth, e->plan->stack_bytes),
                ll_compare(e, LLVMIntULT, position, limit));
  ll_choice choice = ll_if(e, overflows, LL_UNLIKELY);
  LL_CALL(e, "cpu_fault", NULL, e->cta, ll_i32(e, IR_FAULT_STACK));
  ll_end(e, &choice, NULL);
}

void emit_callee_start(emitter *e) {
  const ir_function *function = e->fn->function;
  e->mask = LLVMGetParam(e->function, MASK);
  e->call_depth = ll_with(e, LLVMAdd, LLVMGetParam(e->function, DEPTH),
                          MAX_OF(function->frame_bytes, (uint32_t)LEAST_FRAME_BYTES));
  if (e->plan->program->is_recursive) check_stack(e);
  for (unsigned i = 0; i < function->params.count; i++)
    emit_define(e, function->params.items[i], load_word(e, LLVMGetParam(e->function, WORDS), i));
}

void emit_callee_return(emitter *e) {
  const ir_operands *results = &e->fn->function->results;
  for (unsigned i = 0; i < results->count; i++)
    ll_store(e, emit_vector(e, results->items[i], IR_B32),
             word_at(e, LLVMGetParam(e->function, WORDS), i));
}
