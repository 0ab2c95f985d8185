#include "model/cost.h"

#include "ir/fragment.h"
#include "ir/opcode.h"

// clang-format off
#define COST(kind, issue, real, integer, multiply, wide, special, l1, latency) \
  ((model_cost){MODEL_IS_##kind, {issue, real, integer, multiply, wide, special, 0, l1}, latency, 0, false})
//                          kind      issue float int   mul   dbl  sfu  l1  latency
#define FREE           COST(MOVE,     0,    0,    0,    0,    0,   0,   0,  0)
#define COPY           COST(MOVE,     0.2F, 0,    0.1F, 0.1F, 0,   0,   0,  0)
#define PARAMETER      COST(MOVE,     1,    0,    0,    0,    0,   0,   0,  10)
#define READ_THREAD    COST(MOVE,     1,    0,    0,    0,    0,   0,   0,  25)
#define FOLDED         COST(INTEGER,  0,    0,    0,    0,    0,   0,   0,  0)
#define HALF_FOLDED    COST(INTEGER,  0.3F, 0,    0.3F, 0,    0,   0,   0,  1)
#define SUM            COST(INTEGER,  1,    0,    0.6F, 0.4F, 0,   0,   0,  5)
#define LOGIC          COST(INTEGER,  1,    0,    1,    0,    0,   0,   0,  5)
#define PRODUCT        COST(INTEGER,  1,    0,    0,    1,    0,   0,   0,  4.5F)
#define WIDE_PRODUCT   COST(INTEGER,  1,    0,    0,    2,    0,   0,   0,  6)
#define LONG_PRODUCT   COST(INTEGER,  3,    0,    1,    3.5F, 0,   0,   0,  14)
#define BY_CONSTANT    COST(INTEGER,  4,    0,    2,    3,    0,   0,   0,  20)
#define QUOTIENT       COST(INTEGER,  22,   0,    12,   9,    0,   3,   0,  120)
#define LONG_QUOTIENT  COST(INTEGER,  30,   0,    14,   13,   0,   3,   0,  170)
#define BIT_COUNT      COST(INTEGER,  1,    0,    0,    0,    0,   1,   0,  16)
#define PACKED         COST(INTEGER,  3,    0,    3,    0,    0,   0,   0,  10)
#define SIGN           COST(FLOAT,    0.1F, 0.1F, 0,    0,    0,   0,   0,  0)
#define REAL           COST(FLOAT,    1,    1,    0,    0,    0,   0,   0,  4)
#define REAL_LOGIC     COST(FLOAT,    1,    0,    1,    0,    0,   0,   0,  5)
#define WIDE_REAL      COST(DOUBLE,   1,    0,    0,    0,    1,   0,   0,  8)
#define APPROXIMATE    COST(SPECIAL,  1,    0,    0,    0,    0,   1,   0,  18)
#define SCALED         COST(SPECIAL,  2.5F, 1.2F, 0.3F, 0,    0,   1,   0,  26)
#define ROUNDED        COST(SPECIAL,  10,   5,    1,    0,    0,   1.5F, 0, 60)
#define REAL_QUOTIENT  COST(SPECIAL,  10,   5,    1,    0,    0,   2.1F, 0, 60)
#define WIDE_ROUNDED   COST(SPECIAL,  16,   1,    3,    0,    11,  1,   0,  110)
#define CONVERSION     COST(SPECIAL,  1,    0,    0,    0,    0,   1,   0,  18)
#define FAR_ACCESS     COST(GLOBAL,   1,    0,    0,    0,    0,   0,   0,  0)
#define SHARED_ACCESS  COST(SHARED,   1,    0,    0,    0,    0,   0,   0,  0)
#define LOCAL_LOAD     COST(LOCAL,    1,    0,    0,    0,    0,   0,   1,  33)
#define LOCAL_STORE    COST(LOCAL,    1,    0,    0,    0,    0,   0,   3,  0)
#define CONSTANT_LOAD  COST(CONSTANT, 1,    0,    0,    0,    0,   0,   0,  25)
#define FIXED_CONSTANT COST(CONSTANT, 0.3F, 0,    0,    0,    0,   0,   0,  0)
#define FETCH          COST(TEXTURE,  1,    0,    0,    0,    0,   0,   8,  0)
#define UPDATE         COST(ATOMIC,   1,    0,    0,    0,    0,   0,   0,  0)
#define EXCHANGE       COST(WARP,     1,    0,    0,    0,    0,   0,   1,  24)
#define POLL           COST(WARP,     1,    0,    1,    0,    0,   0,   0,  12)
#define BLOCK_SYNC     COST(BARRIER,  1,    0,    0,    0,    0,   0,   0,  10)
#define FENCE          COST(OTHER,    2,    0,    0,    0,    0,   0,   0,  500)
#define ANYTHING       COST(OTHER,    1,    0,    0,    0,    0,   0,   0,  5)
#define JUMP           COST(BRANCH,   1,    0,    0,    0,    0,   0,   0,  10)
#define DECISION       COST(BRANCH,   2,    0,    0,    0,    0,   0,   0,  20)
// clang-format on

enum { MOST_DEPTH = 8, MATRIX_UNIT = 1024, MATRIX_LATENCY = 32 };

bool model_is_far_load(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_TEX || form->op == IR_OP_TLD4 || form->op == IR_OP_SULD) return true;
  if (form->op != IR_OP_LD && form->op != IR_OP_ATOM && form->op != IR_OP_WMMA_LOAD) return false;
  return ir_reach_of(form) == IR_REACH_GLOBAL || ir_reach_of(form) == IR_REACH_GENERIC;
}

static void note_use(model_values *v, const ir_block **set_in, const ir_block *block,
                     const ir_instr *instr, ir_operand x) {
  if (x.kind != IR_REG) return;
  v->user[x.id] = v->uses[x.id]++ ? NULL : instr;
  if (set_in[x.id] == block) v->is_awaited[x.id] = false;
}

model_values model_find_values(arena *a, const ir_function *function) {
  uint32_t count = function->registers.count;
  model_values v = {function, ARENA_ARRAY(a, const ir_instr *, count),
                    ARENA_ARRAY(a, const ir_instr *, count), ARENA_ARRAY(a, uint32_t, count),
                    ARENA_ARRAY(a, bool, count)};
  const ir_block **set_in = ARENA_ARRAY(a, const ir_block *, count);
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      if (instr->form.op == IR_OP_PROBE) continue;
      for (unsigned i = 0; i < instr->form.src_count; i++)
        note_use(&v, set_in, *block, instr, instr->src[i]);
      for (const ir_operand *x = instr->dst; x < instr->dst + instr->form.dst_count; x++) {
        if (x->kind != IR_REG) continue;
        v.def[x->id] = set_in[x->id] ? NULL : instr;
        v.is_awaited[x->id] |= model_is_far_load(instr);
        set_in[x->id] = *block;
      }
    }
    note_use(&v, set_in, *block, NULL, (*block)->condition);
  }
  return v;
}

static const ir_instr *def_of(const model_values *v, ir_operand x) {
  return x.kind == IR_REG ? v->def[x.id] : NULL;
}

static unsigned zero_bits(const model_values *v, ir_operand x, unsigned depth) {
  enum { ALL = 32 };
  unsigned own = x.value ? MIN_OF((unsigned)__builtin_ctzll(x.value), ALL) : ALL;
  if (x.kind == IR_IMM) return own;
  const ir_instr *def = depth < MOST_DEPTH ? def_of(v, x) : NULL;
  if (!def || def->form.dst_count != 1 || !def->form.src_count) return 0;
  ir_op op = def->form.op;
  bool is_product = (op == IR_OP_MUL || op == IR_OP_MAD) && !ir_has(&def->form, IR_W_HI);
  bool is_sum = op == IR_OP_ADD || op == IR_OP_SUB || op == IR_OP_OR;
  if (!is_product && !is_sum && op != IR_OP_MOV && op != IR_OP_SHL && op != IR_OP_AND) return 0;
  unsigned first = zero_bits(v, def->src[0], depth + 1), bits = first;
  unsigned second = def->form.src_count > 1 ? zero_bits(v, def->src[1], depth + 1) : 0;
  if (is_sum) bits = MIN_OF(first, second);
  if (is_product) bits += second;
  if (op == IR_OP_AND) bits = MAX_OF(first, second);
  if (op == IR_OP_SHL && def->src[1].kind == IR_IMM) bits += (unsigned)def->src[1].value % ALL;
  unsigned third = op == IR_OP_MAD ? zero_bits(v, def->src[2], depth + 1) : ALL;
  return MIN_OF(MIN_OF(bits, third), own);
}

unsigned model_zero_bits(const model_values *v, ir_operand value) {
  return zero_bits(v, value, 0);
}

static bool is_uniform(const model_values *v, ir_operand x, unsigned depth) {
  if (x.kind == IR_SPECIAL) return ir_specials[x.id].variation == IR_VARIES_BY_BLOCK;
  if (x.kind != IR_REG) return x.kind != IR_FRAME;
  const ir_instr *def = depth < MOST_DEPTH ? def_of(v, x) : NULL;
  if (!def || def->form.op == IR_OP_CALL || model_is_far_load(def)) return false;
  if (ir_effects(&def->form) & (IR_PER_THREAD | IR_CROSS_LANE)) return false;
  for (unsigned i = 0; i < def->form.src_count; i++)
    if (!is_uniform(v, def->src[i], depth + 1)) return false;
  return true;
}

bool model_is_uniform(const model_values *v, ir_operand value) {
  return is_uniform(v, value, 0);
}

// The one instruction that reads the result, or NULL.
static const ir_instr *user_of(const model_values *v, const ir_instr *instr) {
  return instr->form.dst_count == 1 && instr->dst[0].kind == IR_REG ? v->user[instr->dst[0].id]
                                                                    : NULL;
}

static bool is_logic(const ir_instr *instr) {
  ir_op op = instr ? instr->form.op : IR_OP_MOV;
  return op == IR_OP_AND || op == IR_OP_OR || op == IR_OP_XOR || op == IR_OP_NOT;
}

static bool is_sum(const ir_instr *instr) {
  return instr && (instr->form.op == IR_OP_ADD || instr->form.op == IR_OP_SUB);
}

static model_cost times(model_cost cost, float factor) {
  for (unsigned p = 0; p < MODEL_PIPES; p++) cost.uses[p] *= factor;
  return cost;
}

static model_cost with_flops(model_cost cost, float flops) {
  cost.flops = flops;
  return cost;
}

// The machine adds three values, combines the bits of three, and adds to a product or a shift.
static model_cost integer_cost(const model_values *v, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  float words = ir_type_bits(form->types[0]) == 64 ? 2 : 1;
  const ir_instr *user = user_of(v, instr);
  bool by_constant = form->src_count > 1 && instr->src[1].kind == IR_IMM;
  switch (form->op) {
  case IR_OP_ADD:
  case IR_OP_SUB:
    for (unsigned i = 0; i < 2 && words == 2; i++) {
      const ir_instr *def = def_of(v, instr->src[i]);
      if (def && ir_has(&def->form, IR_W_WIDE)) return WIDE_PRODUCT;
    }
    return times(is_sum(user) ? HALF_FOLDED : SUM, words);
  case IR_OP_MUL:
    if (ir_has(form, IR_W_WIDE) && by_constant) return FOLDED;
    if (words == 1 && is_sum(user)) return HALF_FOLDED;
    // fall through
  case IR_OP_MAD:
    if (words == 2) return LONG_PRODUCT;
    return IR_WHICH(form, IR_W_WIDE, IR_W_HI) ? WIDE_PRODUCT : PRODUCT;
  case IR_OP_DIV:
  case IR_OP_REM:
    return by_constant ? times(BY_CONSTANT, words * words) : words == 2 ? LONG_QUOTIENT : QUOTIENT;
  case IR_OP_SHL: return by_constant && is_sum(user) ? FOLDED : times(SUM, words);
  case IR_OP_POPC:
  case IR_OP_CLZ:
  case IR_OP_BREV:
  case IR_OP_BFIND: return times(BIT_COUNT, words);
  default:
    if (form->op >= IR_OP_VADD && form->op <= IR_OP_VSET4) return PACKED;
    if (is_logic(instr) && form->types[0] == IR_PRED) return HALF_FOLDED;
    return times(is_logic(instr) && is_logic(user) ? HALF_FOLDED : LOGIC, words);
  }
}

static model_cost real_cost(const ir_form *form) {
  bool is_double = form->types[0] == IR_F64;
  float parts = ir_types[form->types[0]].parts;
  switch (form->op) {
  case IR_OP_ADD:
  case IR_OP_SUB:
  case IR_OP_MUL: return with_flops(is_double ? WIDE_REAL : REAL, parts);
  case IR_OP_MAD:
  case IR_OP_FMA: return with_flops(is_double ? WIDE_REAL : REAL, 2 * parts);
  case IR_OP_ABS:
  case IR_OP_NEG: return SIGN;
  case IR_OP_DIV:
  case IR_OP_RCP:
  case IR_OP_SQRT:
  case IR_OP_RSQRT:
    if (is_double ? !ir_has(form, IR_W_FTZ) : !IR_WHICH(form, IR_W_APPROX, IR_W_FULL)) {
      model_cost cost = is_double ? WIDE_ROUNDED : form->op == IR_OP_DIV ? REAL_QUOTIENT : ROUNDED;
      cost.has_slow_path = true;
      return with_flops(cost, 1);
    }
    // fall through
  case IR_OP_SIN:
  case IR_OP_COS:
  case IR_OP_LG2:
  case IR_OP_EX2:
  case IR_OP_TANH: return with_flops(ir_has(form, IR_W_FTZ) ? APPROXIMATE : SCALED, parts);
  case IR_OP_SELP: return times(REAL_LOGIC, is_double ? 2 : 1);
  default: return is_double ? WIDE_REAL : REAL_LOGIC;
  }
}

static model_cost conversion_cost(const ir_form *form) {
  ir_type to = form->types[0], from = form->types[1];
  if (ir_type_is_integer(to) && ir_type_is_integer(from))
    return ir_type_bits(to) > ir_type_bits(from) && ir_type_is_signed(from) ? LOGIC : HALF_FOLDED;
  bool is_quick = (to == IR_F32 && ir_type_bits(from) <= 32 && from != IR_F32) ||
                  (from == IR_F32 && !ir_type_is_integer(to) && to != IR_F64 &&
                   !IR_WHICH(form, IR_W_RNI, IR_W_RZI, IR_W_RMI, IR_W_RPI));
  return is_quick ? REAL_LOGIC : CONVERSION;
}

static model_cost move_cost(const ir_instr *instr) {
  ir_operand x = instr->src[0];
  if (x.kind != IR_SPECIAL) return instr->form.src_count + instr->form.dst_count > 2 ? FREE : COPY;
  bool is_size = (x.id >= IR_SR_NTID_X && x.id <= IR_SR_NTID_Z) ||
                 (x.id >= IR_SR_NCTAID_X && x.id <= IR_SR_NCTAID_Z);
  return is_size ? PARAMETER : READ_THREAD;
}

static model_cost access_cost(const model_values *v, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (ir_has(form, IR_W_PARAM)) return PARAMETER;
  switch (ir_reach_of(form)) {
  case IR_REACH_CONSTANT: {
    const ir_instr *def = def_of(v, instr->src[0]);
    bool is_fixed = def && def->form.op == IR_OP_MOV && def->src[0].kind != IR_REG;
    return instr->src[0].kind != IR_REG || is_fixed ? FIXED_CONSTANT : CONSTANT_LOAD;
  }
  case IR_REACH_LOCAL:
    return times(form->op == IR_OP_ST ? LOCAL_STORE : LOCAL_LOAD,
                 (float)MAX_OF(form->dst_count + form->src_count - 1, 1));
  case IR_REACH_SHARED:
  case IR_REACH_CLUSTER: return SHARED_ACCESS;
  default: return FAR_ACCESS;
  }
}

static model_cost matrix_cost(const ir_form *form) {
  ir_fragment a = ir_fragment_of(form, IR_MATRIX_A), d = ir_fragment_of(form, IR_MATRIX_D);
  float flops = 2.0F * (float)(d.rows * d.columns * a.columns);
  unsigned bits = ir_type_bits(a.element);
  model_cost cost = {MODEL_IS_MATRIX, .latency = MATRIX_LATENCY, .flops = flops / 32};
  cost.uses[MODEL_PIPE_MATRIX] = flops * (bits == 64 ? 12 : (float)bits / 16) / MATRIX_UNIT;
  cost.uses[MODEL_PIPE_ISSUE] = MAX_OF(cost.uses[MODEL_PIPE_MATRIX] / 4, 1);
  return cost;
}

static bool is_unused(const model_values *v, const ir_instr *instr) {
  for (const ir_operand *x = instr->dst; x < instr->dst + instr->form.dst_count; x++)
    if (x->kind == IR_REG && v->uses[x->id]) return false;
  return instr->form.dst_count && ir_is_pure(instr);
}

static model_cost full_cost(const model_values *v, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  switch (form->op) {
  case IR_OP_PROBE:
  case IR_OP_CVTA: return FREE;
  case IR_OP_MOV: return move_cost(instr);
  case IR_OP_CVT: return conversion_cost(form);
  case IR_OP_LD:
  case IR_OP_ST:
  case IR_OP_WMMA_LOAD:
  case IR_OP_WMMA_STORE: return access_cost(v, instr);
  case IR_OP_LDMATRIX:
  case IR_OP_STMATRIX:
  case IR_OP_ST_ASYNC: return SHARED_ACCESS;
  case IR_OP_CP_ASYNC:
  case IR_OP_CP_BULK: return FAR_ACCESS;
  case IR_OP_ATOM:
  case IR_OP_RED:
  case IR_OP_RED_ASYNC:
  case IR_OP_CP_REDUCE_BULK: return UPDATE;
  case IR_OP_TEX:
  case IR_OP_TLD4:
  case IR_OP_SULD:
  case IR_OP_SUST:
  case IR_OP_SURED: return FETCH;
  case IR_OP_MMA:
  case IR_OP_WMMA_MMA: return matrix_cost(form);
  case IR_OP_SHFL:
  case IR_OP_MATCH:
  case IR_OP_REDUX:
  case IR_OP_MOVMATRIX: return EXCHANGE;
  case IR_OP_VOTE:
  case IR_OP_ELECT:
  case IR_OP_BAR_WARP:
  case IR_OP_ACTIVEMASK: return POLL;
  case IR_OP_BAR:
  case IR_OP_BARRIER_CLUSTER: return BLOCK_SYNC;
  case IR_OP_MEMBAR:
  case IR_OP_FENCE: return IR_WHICH(form, IR_W_CTA, IR_W_PROXY) ? ANYTHING : FENCE;
  case IR_OP_CALL: return DECISION;
  default:
    if (form->op > IR_OP_VSET4) return ANYTHING;
    return ir_types[form->types[0]].kind == IR_KIND_FLOAT ? real_cost(form)
                                                          : integer_cost(v, instr);
  }
}

model_cost model_cost_of(const model_values *v, const ir_instr *instr) {
  model_cost cost = full_cost(v, instr);
  return is_unused(v, instr) ? (model_cost){.kind = cost.kind} : cost;
}

model_cost model_ending_cost(const ir_block *block) {
  if (block->ending == IR_BRANCH) return DECISION;
  return block->ending == IR_JUMP && !block->ending_place.ptx_line ? FREE : JUMP;
}

double model_pipe_cycles(const model_gpu *gpu, model_pipe pipe) {
  enum { LANES = 32 * MODEL_SCHEDULERS };
  switch (pipe) {
  case MODEL_PIPE_FLOAT: return LANES / gpu->float_lanes;
  case MODEL_PIPE_INTEGER:
  case MODEL_PIPE_MULTIPLY: return LANES / gpu->integer_lanes;
  case MODEL_PIPE_DOUBLE: return LANES / gpu->double_lanes;
  case MODEL_PIPE_SPECIAL: return LANES / gpu->special_lanes;
  case MODEL_PIPE_MATRIX: return MATRIX_UNIT * MODEL_SCHEDULERS / gpu->matrix_flops;
  default: return 1;
  }
}
