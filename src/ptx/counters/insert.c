// In a loop each thread sums in a register, and adds that to memory as it leaves the function.
#include "ptx/counters/insert.h"

#include <string.h>

#include "ir/passes/integer.h"

enum { MOST_SUMS = 256, MOST_ARGUMENTS = 3 };

typedef struct sum {
  uint32_t counter;
  ir_operand total;
} sum;

typedef struct pass {
  const ptx_inserter *inserter;
  ir_function *function;
  const char *name;
  ir_builder b;
  bool is_in_loop;
  uint32_t sites[PTX_POINT_COUNT];
  VEC(sum) sums;
} pass;

static const ir_symbol *symbol_of(const pass *p) {
  return &p->b.program->module->symbols.items[p->function->symbol];
}

static bool has_probes(const pass *p, ptx_point point) {
  VEC_EACH (probe, &p->inserter->probes) {
    if (probe->point == point) return true;
  }
  return false;
}

static ir_operand word(pass *p, uint32_t value) {
  return IR_VALUE(&p->b, IR_FORM(MOV, IR_B32), 32, ir_imm(value));
}

static ir_instr *call(pass *p, uint32_t symbol, bool has_result, const ir_operand *arguments,
                      unsigned count) {
  ir_form form = IR_FORM(CALL, IR_NO_TYPE);
  form.dst_count = has_result;
  form.src_count = (uint16_t)(1 + count);
  ir_instr *instr = ir_emit(&p->b, &form);
  instr->src[0] = (ir_operand){.kind = IR_SYMBOL, .id = symbol};
  for (unsigned i = 0; i < count; i++) instr->src[1 + i] = arguments[i];
  return instr;
}

static void add_to_memory(pass *p, uint32_t counter, ir_operand amount, bool is_constant) {
  ir_operand offset = word(p, (uint32_t)(sizeof(uint64_t) * ptx_count_index(counter, 0)));
  call(p, is_constant ? p->inserter->add_each : p->inserter->add, false,
       (ir_operand[]){offset, amount}, 2);
}

static void add(pass *p, uint32_t counter, ir_operand amount, bool is_constant) {
  if (!p->is_in_loop || !p->inserter->may_keep_sums || p->sums.count == MOST_SUMS) {
    add_to_memory(p, counter, amount, is_constant);
    return;
  }
  ir_operand total = ir_new_register(p->b.program, p->function, 32);
  ir_binary(&p->b, IR_OP_ADD, 32, total, amount);
  (p->b.before ? p->b.before->previous : p->b.block->last)->dst[0] = total;
  VEC_PUSH(&p->b.program->arena, &p->sums, (sum){counter, total});
}

// The innermost line that is not in a header of the toolkit's or the system's.
static void locate(const pass *p, ptx_counter *counter) {
  const ir_source *sources = p->b.program->sources.items, *source = NULL;
  uint32_t id = p->b.place.source;
  for (uint32_t depth = 0; id && depth < p->b.program->sources.count; depth++) {
    source = &sources[id - 1];
    id = strstr(source->file, "/include/") ? source->inlined_at : 0;
  }
  const char *file = source ? source->file : symbol_of(p)->file;
  counter->line = source ? source->line : p->b.place.ptx_line;
  ptx_counters *all = p->inserter->counters;
  const char *previous = all->list.count ? all->list.items[all->list.count - 1].file : "";
  counter->file =
      strcmp(file, previous) == 0 ? previous : arena_string(&all->arena, file, strlen(file));
}

// `guard` is a predicate, or IR_NONE.
static void probe_here(pass *p, ptx_point point, ir_operand guard, const ir_operand *arguments,
                       unsigned count) {
  ptx_counters *all = p->inserter->counters;
  VEC_EACH (probe, &p->inserter->probes) {
    if (probe->point != point) continue;
    ir_operand amount = word(p, 0);
    ir_instr *instr = call(p, probe->symbol, true, arguments, count);
    instr->dst[0] = amount;
    instr->guard = guard;
    add(p, all->list.count, amount, probe->is_constant && guard.kind == IR_NONE);
    ptx_counter counter = {point, probe->name, p->name, .site = p->sites[point]};
    locate(p, &counter);
    VEC_PUSH(&all->arena, &all->list, counter);
  }
  p->sites[point]++;
}

static bool may_be_global(const pass *p, const ir_instr *instr) {
  ir_op op = instr->form.op;
  if (op != IR_OP_LD && op != IR_OP_ST && op != IR_OP_ATOM && op != IR_OP_RED) return false;
  ir_reach reach = ir_reach_of(&instr->form);
  ir_operand address = instr->src[0];
  if (reach != IR_REACH_GLOBAL && reach != IR_REACH_GENERIC) return false;
  if (address.kind == IR_SYMBOL)
    return p->b.program->module->symbols.items[address.id].variable.space == IR_SPACE_GLOBAL;
  return address.kind == IR_REG && ir_register_bits(p->function, address) == 64;
}

static uint32_t bytes_of(const ir_form *form) {
  ir_word vector = IR_WHICH(form, IR_W_V2, IR_W_V4, IR_W_V8);
  unsigned count = !vector ? 1 : vector == IR_W_V2 ? 2 : vector == IR_W_V4 ? 4 : 8;
  return count * ir_type_bits(form->types[0]) / 8;
}

static void probe_access(pass *p, ir_instr *instr) {
  ir_builder *b = &p->b;
  ir_operand base = instr->src[0], guard = instr->guard;
  base.is_address = false;
  base.value = 0;
  ir_operand address = ir_binary(b, IR_OP_ADD, 64, IR_VALUE(b, IR_FORM(MOV, IR_U64), 64, base),
                                 ir_imm(instr->src[0].value));
  if (instr->guard_negated) guard = IR_VALUE(b, IR_FORM(NOT, IR_PRED), 1, guard);
  if (ir_reach_of(&instr->form) == IR_REACH_GENERIC) {
    ir_operand is_global = IR_VALUE(b, IR_FORM(ISSPACEP, IR_NO_TYPE, IR_W_GLOBAL), 1, address);
    guard = guard.kind == IR_NONE ? is_global : ir_binary(b, IR_OP_AND, 1, guard, is_global);
  }
  ir_operand arguments[MOST_ARGUMENTS] = {address, word(p, bytes_of(&instr->form)),
                                          word(p, instr->form.op != IR_OP_LD)};
  probe_here(p, PTX_AT_ACCESS, guard, arguments, MOST_ARGUMENTS);
}

static void probe_block(pass *p, ir_block *block) {
  ir_program *program = p->b.program;
  ir_instr *first = block->first;
  p->b = ir_builder_at_start(program, p->function, block);
  p->b.place = first ? first->place : block->ending_place;
  probe_here(p, PTX_AT_BLOCK, (ir_operand){0}, NULL, 0);
  for (ir_instr *instr = first; instr && has_probes(p, PTX_AT_ACCESS); instr = instr->next) {
    p->b = ir_builder_before(program, p->function, instr);
    if (may_be_global(p, instr)) probe_access(p, instr);
  }
  if (block->ending != IR_BRANCH || !has_probes(p, PTX_AT_BRANCH)) return;
  p->b = ir_builder_at_end(program, p->function, block);
  p->b.place = block->ending_place;
  ir_operand is_taken = ir_select(&p->b, 32, block->condition, ir_imm(1), ir_imm(0));
  probe_here(p, PTX_AT_BRANCH, (ir_operand){0}, &is_taken, 1);
}

// Whatever the order of the blocks, one that is in a loop lies between the ends of a backward edge.
static const bool *find_loops(ir_program *program, const ir_function *function) {
  bool *is_in_loop = ARENA_ARRAY(&program->arena, bool, function->blocks.count);
  uint32_t lowest_target = UINT32_MAX;
  for (uint32_t i = function->blocks.count; i-- > 0;) {
    VEC_EACH (succ, &function->blocks.items[i]->succs)
      lowest_target = MIN_OF(lowest_target, (*succ)->index);
    is_in_loop[i] = lowest_target <= i;
  }
  return is_in_loop;
}

static ir_operand read_clock(ir_builder *b) {
  return IR_VALUE(b, IR_FORM(MOV, IR_U64), 64, {.kind = IR_SPECIAL, .id = IR_SR_CLOCK64});
}

// All ways out lead through one new block, which settles the sums.
static void finish(pass *p, ir_ending ending, bool is_timed) {
  ir_program *program = p->b.program;
  ir_block *last = ir_new_block(program, p->function);
  last->ending = ending;
  VEC_EACH (block, &p->function->blocks) {
    if (*block != last && (*block)->ending == ending) ir_set_jump(program, *block, last);
  }
  ir_builder entry = ir_builder_at_start(program, p->function, p->function->blocks.items[0]);
  p->b = ir_builder_at_end(program, p->function, last);
  p->b.place = (ir_place){.ptx_line = symbol_of(p)->line};
  p->is_in_loop = false;
  if (is_timed) {
    ir_operand cycles = ir_binary(&p->b, IR_OP_SUB, 64, read_clock(&p->b), read_clock(&entry));
    probe_here(p, PTX_AT_EXIT, (ir_operand){0}, &cycles, 1);
  }
  VEC_EACH (s, &p->sums) {
    ir_emit_move(&entry, s->total, ir_imm(0));
    add_to_memory(p, s->counter, s->total, false);
  }
}

void ptx_insert_probes(const ptx_inserter *inserter, ir_function *function) {
  pass p = {inserter, function, .b.program = inserter->program};
  const ir_symbol *symbol = symbol_of(&p);
  p.name = arena_string(&inserter->counters->arena, symbol->name, strlen(symbol->name));
  const bool *is_in_loop = find_loops(inserter->program, function);
  VEC_EACH (block, &function->blocks) {
    p.is_in_loop = is_in_loop[(*block)->index];
    probe_block(&p, *block);
  }
  bool is_kernel = symbol->kind == IR_IS_KERNEL;
  bool is_timed = is_kernel && has_probes(&p, PTX_AT_EXIT);
  if (is_timed || p.sums.count) finish(&p, is_kernel ? IR_EXIT : IR_RETURN, is_timed);
}
