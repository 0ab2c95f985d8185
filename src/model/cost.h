// What a PTX instruction costs a GPU, once ptxas has made machine code of it.
#pragma once

#include "ir/analysis/values.h"
#include "model/gpu.h"

// The kinds in an instruction mix.
#define MODEL_EACH_KIND(X)                                                                         \
  X(INTEGER, integer)                                                                              \
  X(FLOAT, float)                                                                                  \
  X(DOUBLE, double)                                                                                \
  X(SPECIAL, special)                                                                              \
  X(MATRIX, matrix)                                                                                \
  X(MOVE, move)                                                                                    \
  X(GLOBAL, global)                                                                                \
  X(SHARED, shared)                                                                                \
  X(LOCAL, local)                                                                                  \
  X(CONSTANT, constant)                                                                            \
  X(TEXTURE, texture)                                                                              \
  X(ATOMIC, atomic)                                                                                \
  X(WARP, warp)                                                                                    \
  X(BARRIER, barrier)                                                                              \
  X(BRANCH, branch)                                                                                \
  X(OTHER, other)

typedef enum model_kind {
#define MODEL_KIND(id, name) MODEL_IS_##id,
  MODEL_EACH_KIND(MODEL_KIND) MODEL_KINDS
#undef MODEL_KIND
} model_kind;

// Each of a processor's schedulers has all but the last of these to itself.
typedef enum model_pipe {
  MODEL_PIPE_ISSUE,
  MODEL_PIPE_FLOAT,
  MODEL_PIPE_INTEGER,
  MODEL_PIPE_MULTIPLY,
  MODEL_PIPE_DOUBLE,
  MODEL_PIPE_SPECIAL,
  MODEL_PIPE_MATRIX,
  MODEL_PIPE_L1, // here only for what has no address that can be watched
  MODEL_PIPES
} model_pipe;

typedef struct model_cost {
  model_kind kind;
  float uses[MODEL_PIPES]; // machine instructions; in the matrix pipe, 1,024 flops on halves
  float latency;           // in cycles; that of global memory is left to the cache model
  float flops;             // of each lane
  bool has_slow_path;      // a call for odd operands, above which later loads cannot move
} model_cost;

// What is known about a function's registers. It need not be in SSA.
typedef struct model_values {
  const ir_function *function;
  const ir_instr **def;  // NULL unless there is exactly one
  const ir_instr **user; // likewise
  uint32_t *uses;
  bool *is_awaited; // a load from global memory sets it, and the load's block does not use it
} model_values;

model_values model_find_values(arena *a, const ir_function *function);
// Whether its result comes from global memory or a texture.
bool model_is_far_load(const ir_instr *instr);
// How many of a value's low bits are always zero.
unsigned model_zero_bits(const model_values *v, ir_operand value);

// Whether a value is plainly the same in all lanes.
bool model_is_uniform(const model_values *v, ir_operand value);

model_cost model_cost_of(const model_values *v, const ir_instr *instr);
// Of what ends a block.
model_cost model_ending_cost(const ir_block *block);
// For how many cycles one use keeps a pipe busy.
double model_pipe_cycles(const model_gpu *gpu, model_pipe pipe);
