// From a planned function to LLVM IR with explicit vectors.
//
// A value with an exact shape exists only as the scalar of lane 0. A varying value is a vector. One
// that is affine only as an address has the scalar, and the vector too if something else reads it.
// A mask of lanes is an i32, which keeps control flow in scalar registers.
//
// Nothing emitted is ever poison, since inactive lanes hold arbitrary bits.
#pragma once

#include <llvm-c/Core.h>

#include "base/map.h"
#include "device/cpu/compiler/plan.h"

typedef LLVMValueRef value;

typedef struct emit_module {
  const cpu_plan *plan;
  cpu_summary *summary;
  arena arena;
  LLVMContextRef context;
  LLVMModuleRef module;
  const char *features; // of the processor, as LLVM spells them
  LLVMTypeRef i1, i32, i64, pointer;
  map constants; // from bytes to their globals
} emit_module;

// One of a register's two representations.
typedef struct emit_part {
  bool exists;
  value now;       // as computed, for use inside the defining block
  value variable;  // an alloca, for other blocks of the region; for all if it is block-uniform
  value incoming;  // an alloca that the edges write, for a head's block-uniform phi
  uint32_t offset; // 1 + its place in a vector's context, for other regions
} emit_part;

typedef struct emit_register {
  const ir_block *home;
  bool is_float;
  bool has_raw_nan;   // an f32 that, where it is a NaN, must be seen as the GPU's
  bool bits_are_read; // directly, by something other than float arithmetic
  emit_part scalar;   // for a varying predicate, its mask
  emit_part vector;
} emit_register;

// In an unrolled loop over lanes, whose body reads the same spilled vectors for each.
typedef struct emit_pairs {
  enum { EMIT_ALONE, EMIT_FIRST_OF_PAIR, EMIT_SECOND_OF_PAIR } turn;
  unsigned next;
  value words[4];
} emit_pairs;

typedef struct emitter {
  emit_module *m;
  const cpu_plan *plan;
  const cpu_function_plan *fn;
  const ir_shapes *shapes;
  unsigned lanes;
  LLVMBuilderRef b;
  LLVMBuilderRef entry; // for allocas, and for what is the same throughout
  value function;
  emit_register *registers;
  uint32_t context_bytes;  // for each vector
  value cta, context;      // the arguments
  value call_depth;        // bytes of local memory that the callers use
  value operand_buffer;    // for calls to meanings
  value event;             // for probes
  VEC(value) spill_places; // reused by each instruction
  unsigned spills;         // of the instruction at hand
  emit_pairs pairs;

  // Where the builder is:
  const ir_block *block;
  value vector_index, vector_context;
  value mask;   // the active lanes; never empty
  bool is_full; // known to be all of them
  bool wide;    // the instruction at hand is being emitted for the vector, not for lane 0
} emitter;

// llvm.c: shorthand. A `like` value gives the type, scalar or vector.

LLVMTypeRef ll_int(const emitter *e, unsigned bits);
// f32 and f64 are floats, and all else integers.
LLVMTypeRef ll_type(const emitter *e, ir_type type);
// `element`, or a vector of it if `like` is a vector.
LLVMTypeRef ll_shaped(LLVMTypeRef element, value like);
unsigned ll_element_bits(LLVMTypeRef type);
value ll_constant(LLVMTypeRef type, uint64_t bits);
value ll_i32(const emitter *e, uint32_t bits);
value ll_i64(const emitter *e, uint64_t bits);
value ll_real(value like, double number);
value ll_lane_constants(const emitter *e, unsigned bits, const int64_t *each);
value ll_binary(emitter *e, LLVMOpcode op, value x, value y);
value ll_with(emitter *e, LLVMOpcode op, value x, uint64_t constant);
value ll_not(emitter *e, value x);
value ll_compare(emitter *e, LLVMIntPredicate how, value x, value y);
value ll_test(emitter *e, LLVMIntPredicate how, value x, uint64_t constant);
value ll_compare_reals(emitter *e, LLVMRealPredicate how, value x, value y);
value ll_select(emitter *e, value condition, value if_true, value if_false);
value ll_resize(emitter *e, value x, unsigned bits, bool is_signed);
value ll_cast(emitter *e, value x, LLVMTypeRef type);
value ll_as_bits(emitter *e, value x);
value ll_as_real(emitter *e, value x);
value ll_splat(emitter *e, value x, unsigned count);
value ll_extract(emitter *e, value vector, value index);
value ll_shuffle(emitter *e, value x, value y, const int *picks, unsigned count);
// Elements `first`, `first + step` and so on.
value ll_slice(emitter *e, value x, unsigned first, unsigned step, unsigned count);
// `count` is a power of two.
value ll_concat(emitter *e, const value *parts, unsigned count);
value ll_offset(emitter *e, value pointer, value bytes);
value ll_load(emitter *e, LLVMTypeRef type, value pointer);
value ll_store(emitter *e, value x, value pointer);
value ll_variable(emitter *e, LLVMTypeRef type);
// An intrinsic that is overloaded on the type of its first argument alone, or not at all.
value ll_intrinsic_of(emitter *e, const char *name, value *arguments, unsigned count);
value ll_overloaded(emitter *e, const char *name, LLVMTypeRef *types, unsigned type_count,
                    value *arguments, unsigned count);
// Declares the function on first use. A NULL `result` is void.
value ll_call_of(emitter *e, const char *name, LLVMTypeRef result, value *arguments,
                 unsigned count);
#define LL_LIST(...) (value[]){__VA_ARGS__}, sizeof((value[]){__VA_ARGS__}) / sizeof(value)
#define LL_INTRINSIC(e, name, ...) ll_intrinsic_of(e, name, LL_LIST(__VA_ARGS__))
#define LL_CALL(e, name, result, ...) ll_call_of(e, name, result, LL_LIST(__VA_ARGS__))
void ll_add_attribute(const emit_module *m, value function, unsigned index, const char *name);

LLVMBasicBlockRef ll_block(emitter *e);
void ll_goto(emitter *e, LLVMBasicBlockRef target);
void ll_continue_at(emitter *e, LLVMBasicBlockRef block);

// if (condition) { ... } else { ... }, where each arm may yield values.
enum { LL_MOST_YIELDS = 8 };
typedef struct ll_choice {
  LLVMBasicBlockRef otherwise, merge, first_end;
  value first[LL_MOST_YIELDS];
  unsigned count;
} ll_choice;
typedef enum ll_odds { LL_EVEN, LL_LIKELY, LL_UNLIKELY } ll_odds;
void ll_branch(emitter *e, value condition, ll_odds odds, LLVMBasicBlockRef if_true,
               LLVMBasicBlockRef if_false);
ll_choice ll_if(emitter *e, value condition, ll_odds odds);
void ll_else(emitter *e, ll_choice *choice, const value *yields, unsigned count);
// Replaces the second arm's `yields` by those of the arm that ran.
void ll_end(emitter *e, ll_choice *choice, value *yields);

// lanes.c: masks.

value emit_all_lanes(const emitter *e);
value emit_is_full(emitter *e);
value emit_mask_of(emitter *e, value predicates);
// For choosing between elements of `bits` bits.
value emit_predicates_of(emitter *e, value mask, unsigned bits);
value emit_blend(emitter *e, value mask, value if_set, value if_clear);
value emit_first_lane(emitter *e);
value emit_last_lane(emitter *e);
// Room for a vector, until the end of the instruction.
value emit_spill_place(emitter *e);
// The vector in memory, for a loop to index.
value emit_spill(emitter *e, value vector);
value emit_element_at(emitter *e, value spilled, LLVMTypeRef element, value index);
value emit_read_element(emitter *e, value spilled, LLVMTypeRef element, value index);

// Emits `body` for each active lane, in order. It may be emitted several times.
typedef void emit_lane_body(emitter *e, value lane, void *context);
void emit_for_lanes(emitter *e, emit_lane_body *body, void *context);
// Likewise, for a short body: with an unrolled path for a full mask, unless the kernel is large.
void emit_for_lanes_quickly(emitter *e, emit_lane_body *body, void *context);

// storage.c and operands.c: registers.

void emit_plan_storage(emitter *e);
void emit_find_raw_nans(emitter *e);
// Reserves part of each vector's context. Returns the offset.
uint32_t emit_reserve_context(emitter *e, uint32_t bytes);
value emit_in_context(emitter *e, uint32_t offset);
// A variable of the whole block, that lasts from region to region.
value emit_block_variable(emitter *e, LLVMTypeRef type);
// The latest block that runs once before each run of `block` in its region: its loop's header, or
// the region's head. What `block` receives or defines starts anew there.
const ir_block *emit_restart_point(const emitter *e, const ir_block *block);
// Whether lane 0 of a register is a constant or the vector's index, and so needs no storage.
bool emit_is_at_hand(const emitter *e, uint32_t id);
LLVMTypeRef emit_part_type(const emitter *e, uint32_t id, bool is_vector);

static inline ir_shape emit_shape(const emitter *e, ir_operand operand) {
  return ir_shape_of(e->shapes, operand);
}

// An operand as `type`, without an address's offset: lane 0, the vector, or as `wide` says.
value emit_scalar(emitter *e, ir_operand operand, ir_type type);
value emit_vector(emitter *e, ir_operand operand, ir_type type);
value emit_operand(emitter *e, ir_operand operand, ir_type type);
// Like emit_operand, for a reader to which all NaNs are the same.
value emit_number(emitter *e, ir_operand operand, ir_type type);
value emit_clean_nan(emitter *e, value x);
// A predicate in all lanes, active or not.
value emit_mask(emitter *e, ir_operand predicate);
// Gives a result its scalar or vector. Of a vector for a uniform result, an active lane is taken.
void emit_define(emitter *e, ir_operand result, value x);
void emit_define_mask(emitter *e, ir_operand result, value mask);

// The phis of `to`, for an edge from the present block. All edges are read before any is written.
typedef struct emit_transfer {
  const ir_block *to;
  value *values;
  unsigned blends; // vectors
} emit_transfer;
emit_transfer emit_read_phis(emitter *e, const ir_block *to);
void emit_write_phis(emitter *e, const emit_transfer *transfer, value mask);
// At the start of a block.
void emit_enter_phi(emitter *e, const ir_instr *phi);

// launch.c: what is the same throughout, read once.

value emit_params(emitter *e);
value emit_param(emitter *e, int64_t offset, LLVMTypeRef type);
value emit_symbol_address(emitter *e, uint32_t symbol);
// Where address 0 of shared or local memory is.
value emit_window(emitter *e, ir_reach reach);
value emit_skips(emitter *e);
value emit_special(emitter *e, ir_special special);
value emit_first_thread(emitter *e);
// The address of a field of the cpu_warp.
value emit_warp_field(emitter *e, size_t offset);

// control.c

static inline bool emit_may_be_split(const emitter *e) {
  return bitset_has(e->fn->split, e->block->index);
}

// Returns the bytes of context or of stack that the function may need.
uint32_t emit_function(emit_module *m, const cpu_function_plan *fn);
// After a call that may split the warp or end lanes: goes on with those that are left.
void emit_drop_departed(emitter *e);

// Instructions. Those that return a value give NULL, and those that return bool give false, for
// what they leave to the instruction's meaning, and have then emitted nothing that matters.

void emit_instr(emitter *e, const ir_instr *instr);
value emit_integer(emitter *e, const ir_instr *instr);
// The mask of a comparison between consecutive indices and a bound, in scalar arithmetic.
value emit_index_comparison(emitter *e, const ir_instr *instr);
value emit_real(emitter *e, const ir_instr *instr);
value emit_conversion(emitter *e, const ir_instr *instr);
bool emit_knows_half(const emitter *e, ir_type type);
value emit_half(emitter *e, const ir_instr *instr);
value emit_half_conversion(emitter *e, const ir_instr *instr);
// The nearest sum, and what it lacks of the true one.
value emit_exact_sum(emitter *e, value a, value b, value *error);
// Zero, with its sign, where `doubled` shows that `x` was below the normal f32 before rounding.
value emit_flush_tiny(emitter *e, value x, value doubled);
value emit_approximation(emitter *e, ir_op op, value x);
// The source as a float, flushed if the instruction says .ftz; and .ftz and .sat on the result.
value emit_real_source(emitter *e, const ir_instr *instr, unsigned index, ir_type type);
value emit_real_result(emitter *e, const ir_form *form, value x);
void emit_load(emitter *e, const ir_instr *instr);
void emit_store(emitter *e, const ir_instr *instr);
bool emit_atomic(emitter *e, const ir_instr *instr);
void emit_warp_instr(emitter *e, const ir_instr *instr);
void emit_probe(emitter *e, const ir_instr *instr);

// calls.c

// The address of a constant with these bytes.
value emit_constant_bytes(emitter *e, const void *data, size_t size);
void emit_by_meaning(emitter *e, const ir_instr *instr);
// These two leave the results to be fetched. The second calls cpu_meet or cpu_barrier.
void emit_meaning_call(emitter *e, const ir_instr *instr);
void emit_strand_call(emitter *e, const char *name, const ir_instr *instr);
value emit_fetch_result(emitter *e, const ir_instr *instr, unsigned index);
void emit_fetch_results(emitter *e, const ir_instr *instr);
void emit_call(emitter *e, const ir_instr *instr);
// The LLVM function for a kernel or callee.
value emit_declare(emit_module *m, const ir_function *function);
void emit_callee_start(emitter *e);
void emit_callee_return(emitter *e);
