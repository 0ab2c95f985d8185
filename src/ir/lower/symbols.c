// Lays out the shared variables that the kernel can reach, and replaces their names and those of
// functions with addresses.
#include <stdlib.h>

#include "base/bits.h"
#include "base/map.h"
#include "ir/execute.h"
#include "ir/lower/lower.h"

enum { MAX_SHARED_BYTES = 227 << 10, DYNAMIC_ALIGNMENT = 16 };

typedef struct shared_variable {
  const ir_variable *variable;
  bool is_dynamic;
  uint64_t order; // of declaration
  uint64_t address;
  uint32_t area; // as in an operand
} shared_variable;

typedef struct shared_use {
  ir_operand *operand;
  const shared_variable *of;
} shared_use;

typedef struct pass {
  ir_lowering *lowering;
  map known; // from the address of an ir_variable to its shared_variable
  VEC(shared_variable *) variables;
  VEC(shared_use) uses;
} pass;

static void note_shared(pass *p, ir_operand *operand, shared_variable found) {
  arena *scratch = &p->lowering->scratch;
  shared_variable *known =
      (shared_variable *)map_get(&p->known, (const void *)&found.variable, sizeof(void *));
  if (!known) {
    known = arena_copy(scratch, &found, sizeof found);
    *map_insert(scratch, &p->known, (const void *)&known->variable, sizeof(void *)) =
        (uintptr_t)known;
    VEC_PUSH(scratch, &p->variables, known);
  }
  VEC_PUSH(scratch, &p->uses, (shared_use){operand, known});
}

static void make_immediate(ir_operand *operand, uint64_t address) {
  *operand =
      (ir_operand){IR_IMM, operand->is_address, 0, (int64_t)(address + (uint64_t)operand->value)};
}

static bool visit_source(pass *p, const ir_function *function, const ir_instr *instr,
                         ir_operand *source) {
  const ir_program *program = p->lowering->program;
  const ir_variable *variable = ir_named_variable(program, function, *source);
  const ir_symbol *symbol =
      source->kind == IR_SYMBOL ? &program->module->symbols.items[source->id] : NULL;
  if (variable && variable->space == IR_SPACE_SHARED) {
    uint64_t order = symbol ? source->id : (function->symbol + 1ULL) << 32 | source->id;
    bool is_dynamic = symbol ? !symbol->is_defined : !variable->size;
    note_shared(p, source, (shared_variable){variable, is_dynamic, order, 0, 0});
  } else if (symbol && symbol->kind == IR_IS_FUNCTION) {
    make_immediate(source, ir_function_address(source->id));
  } else if (symbol && !symbol->is_defined) {
    return ir_lower_fail(p->lowering, function, instr->place,
                         "'%s' is declared .extern, and no linked unit defines it", symbol->name);
  }
  return true;
}

static bool visit_function(pass *p, const ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      for (unsigned i = instr->form.op == IR_OP_CALL; i < instr->form.src_count; i++)
        if (!visit_source(p, function, instr, &instr->src[i])) return false;
    }
  }
  return true;
}

static int by_order(const void *a, const void *b) {
  uint64_t x = (*(shared_variable *const *)a)->order, y = (*(shared_variable *const *)b)->order;
  return (x > y) - (x < y);
}

static bool lay_out(pass *p) {
  ir_program *program = p->lowering->program;
  uint64_t end = IR_SHARED_START, dynamic_alignment = DYNAMIC_ALIGNMENT;
  if (p->variables.count)
    qsort((void *)p->variables.items, p->variables.count, sizeof(shared_variable *), by_order);
  VEC_EACH (item, &p->variables) {
    shared_variable *shared = *item;
    if (shared->is_dynamic) {
      dynamic_alignment = MAX_OF(dynamic_alignment, shared->variable->alignment);
      continue;
    }
    shared->address = align_up(end, shared->variable->alignment);
    end = shared->address + shared->variable->size;
  }
  uint64_t dynamic = align_up(end, dynamic_alignment);
  if (dynamic - IR_SHARED_START > MAX_SHARED_BYTES)
    return ir_lower_fail(p->lowering, program->functions.items[0], (ir_place){0},
                         "the kernel needs %lu bytes of static shared memory, and a block has %d",
                         dynamic - IR_SHARED_START, MAX_SHARED_BYTES);
  program->shared_bytes = (uint32_t)(end - IR_SHARED_START);
  program->dynamic_shared = (uint32_t)dynamic;
  return true;
}

bool ir_lower_symbols(ir_lowering *l) {
  pass p = {.lowering = l};
  VEC_EACH (function, &l->program->functions) {
    if (!visit_function(&p, *function)) return false;
  }
  if (!lay_out(&p)) return false;
  ir_program *program = l->program;
  VEC_EACH (item, &p.variables) {
    shared_variable *shared = *item;
    if (shared->is_dynamic) shared->address = program->dynamic_shared;
    if (!program->probes) continue;
    VEC_PUSH(&program->arena, &program->areas,
             (ir_area){shared->variable->name, IR_SPACE_SHARED, (uint32_t)shared->address,
                       shared->is_dynamic ? 0 : (uint32_t)shared->variable->size});
    shared->area = program->areas.count;
  }
  VEC_EACH (use, &p.uses) {
    make_immediate(use->operand, use->of->address);
    use->operand->id = use->of->area;
  }
  return true;
}
