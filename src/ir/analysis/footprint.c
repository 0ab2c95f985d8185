#include "ir/analysis/footprint.h"

#include <string.h>

#include "base/map.h"
#include "ir/analysis/waits.h"
#include "ir/opcode.h"
#include "ir/passes/passes.h"

// What a value may be: a bit for each use whose pointer it is plus an offset, and these two.
typedef uint64_t origins;
enum { MOST_USES = 62, ALIGNMENT = 256, MOST_REMEMBERED = 256 };
static const origins SMALL = 1ULL << 62, LARGE = 1ULL << 63, POINTERS = (1ULL << MOST_USES) - 1;

struct ir_footprints {
  ir_program *program;
  ir_footprint common; // what holds whatever the parameters are
  map by_words;
};

typedef struct search {
  ir_program *program;
  const uint8_t *words;
  uint32_t word_count;
  ir_footprint *result;
  origins *of; // by register
  bool has_changed;
} search;

static origins open_up(search *s, const char *reason) {
  if (!s->result->open_reason) s->result->open_reason = reason;
  return LARGE;
}

static origins use_of(search *s, bool is_symbol, uint32_t index) {
  VEC_EACH (use, &s->result->uses) {
    if (use->is_symbol == is_symbol && use->index == index)
      return 1ULL << (use - s->result->uses.items);
  }
  if (s->result->uses.count == MOST_USES) return open_up(s, "has too many pointers");
  VEC_PUSH(&s->program->arena, &s->result->uses, (ir_use){is_symbol, .index = index});
  return 1ULL << (s->result->uses.count - 1);
}

static bool is_small(int64_t value) {
  return value >= INT32_MIN && value <= UINT32_MAX;
}

static origins origins_of(search *s, ir_operand x) {
  if (x.kind == IR_REG) return s->of[x.id];
  if (x.kind == IR_SYMBOL) return use_of(s, true, x.id);
  if (x.kind == IR_PARAMS && memchr(s->words, IR_WORD_POINTER, s->word_count))
    return open_up(s, "indexes its parameters");
  return x.kind == IR_IMM && !is_small(x.value) ? LARGE : SMALL;
}

static void define(search *s, ir_operand result, origins added) {
  if (result.kind != IR_REG) return;
  if (ir_register_bits(s->program->functions.items[0], result) < 64 && (added & LARGE))
    added = (added & ~LARGE) | SMALL;
  s->has_changed |= (added & ~s->of[result.id]) != 0;
  s->of[result.id] |= added;
}

static void load_parameters(search *s, const ir_instr *load) {
  unsigned bytes = ir_type_bits(load->form.types[0]) / 8;
  for (unsigned i = 0; i < load->form.dst_count; i++) {
    uint64_t word = ((uint64_t)load->src[0].value + i * MIN_OF(bytes, 8)) / 8;
    ir_word_kind kind = word < s->word_count ? s->words[word] : IR_WORD_LARGE;
    origins value = kind == IR_WORD_SMALL ? SMALL : LARGE;
    if (kind == IR_WORD_POINTER)
      value = bytes >= 8 ? use_of(s, false, word) : open_up(s, "takes a pointer apart");
    define(s, load->dst[i], value);
  }
}

static void note_access(search *s, const ir_instr *instr, ir_operand address) {
  ir_op op = instr->form.op;
  bool is_plain = op == IR_OP_LD || op == IR_OP_ST || op == IR_OP_ATOM || op == IR_OP_RED;
  ir_reach reach = ir_reach_of(&instr->form);
  if (op == IR_OP_PREFETCH || (is_plain && reach >= IR_REACH_SHARED)) return;
  origins value = origins_of(s, address);
  if (value & LARGE) open_up(s, "follows a pointer that is in memory");
  for (origins left = value & POINTERS; left; left &= left - 1) {
    ir_use *use = &s->result->uses.items[__builtin_ctzll(left)];
    use->reads |= op != IR_OP_ST;
    use->writes |= op != IR_OP_LD && op != IR_OP_WMMA_LOAD && op != IR_OP_CP_ASYNC;
  }
}

// A pointer plus anything is that pointer; a sum of numbers is as large as either.
static origins sum_of(search *s, origins a, origins b) {
  if ((a & POINTERS) && (b & POINTERS)) return open_up(s, "computes with a pointer");
  bool is_number = (a & ~POINTERS) && (b & ~POINTERS);
  return ((a | b) & POINTERS) | (is_number ? (a | b) & ~POINTERS : 0);
}

static origins relate(search *s, origins a, origins b) {
  for (origins left = (a | b) & POINTERS; (a & POINTERS) && (b & POINTERS) && left;
       left &= left - 1)
    s->result->uses.items[__builtin_ctzll(left)].is_related = true;
  return SMALL;
}

static origins difference_of(search *s, origins a, origins b) {
  if (!(b & POINTERS)) return sum_of(s, a, b);
  if ((a | b) & ~POINTERS) return open_up(s, "computes with a pointer");
  return relate(s, a, b);
}

// Copies keep a buffer's alignment, so the low bits may be tested, cleared or set.
static origins masked(search *s, const ir_instr *instr, origins a) {
  if (instr->src[1].kind != IR_IMM) return open_up(s, "computes with a pointer");
  int64_t mask = sign_extend((uint64_t)instr->src[1].value, ir_type_bits(instr->form.types[0]));
  bool is_and = instr->form.op == IR_OP_AND;
  if (mask >= 0 && mask < ALIGNMENT) return is_and ? SMALL : a;
  return is_and && mask < 0 && mask >= -ALIGNMENT ? a : open_up(s, "computes with a pointer");
}

// For an instruction with a pointer among its sources.
static origins derive(search *s, const ir_instr *instr) {
  ir_op op = instr->form.op;
  origins a = origins_of(s, instr->src[0]);
  origins b = instr->form.src_count > 1 ? origins_of(s, instr->src[1]) : 0;
  if (op == IR_OP_SELP) return a | b;
  if (op == IR_OP_CVTA) return ir_reach_of(&instr->form) <= IR_REACH_CONSTANT ? a : SMALL;
  if (op == IR_OP_ISSPACEP) return SMALL;
  if (op == IR_OP_SETP)
    return (a | b) & LARGE ? open_up(s, "compares a pointer with data") : relate(s, a, b);
  if (op == IR_OP_MOV && instr->form.src_count == 1) return a;
  if (ir_is_plain(instr, IR_OP_ADD)) return sum_of(s, a, b);
  if (ir_is_plain(instr, IR_OP_SUB)) return difference_of(s, a, b);
  if (ir_is_plain(instr, IR_OP_AND) || ir_is_plain(instr, IR_OP_OR)) return masked(s, instr, a);
  // Its halves may go on to a test of alignment, a difference or a call.
  if (ir_is_plain(instr, IR_OP_SHR) && ir_same_operand(instr->src[1], ir_imm(32))) return a;
  if (ir_is_plain(instr, IR_OP_CVT) && ir_type_bits(instr->form.types[0]) == 32) return a;
  return open_up(s, ir_is_pure(instr) ? "computes with a pointer" : "stores a pointer");
}

// Whether numbers that are small stay so, as far as a sane index does.
static bool keeps_small(const ir_instr *instr) {
  ir_op op = instr->form.op;
  if (op == IR_OP_SHL) return instr->src[1].kind == IR_IMM && instr->src[1].value < 32;
  if (op == IR_OP_MOV) return instr->form.src_count == 1 && instr->src[0].kind != IR_SPECIAL;
  return op != IR_OP_BFI && (op == IR_OP_CVTA || ir_is_pure(instr));
}

static bool calls(const ir_program *program, const ir_instr *instr, const char *name) {
  return instr->form.op == IR_OP_CALL &&
         strcmp(program->module->symbols.items[instr->src[0].id].name, name) == 0;
}

static bool prints_strings(const ir_variable *format) {
  bool is_in_conversion = false;
  for (uint64_t i = 0; i < format->initial_size; i++) {
    char c = (char)format->initial[i];
    if (is_in_conversion && c == 's') return true;
    is_in_conversion = is_in_conversion ? c && strchr("-+ #.*0123456789hl", c) : c == '%';
  }
  return !format->initial_size;
}

// Each device has the format in its own copy of the module.
static void check_format(search *s, origins format) {
  bool is_plain = !(format & ~POINTERS);
  for (; is_plain && format; format &= format - 1) {
    const ir_use *use = &s->result->uses.items[__builtin_ctzll(format)];
    is_plain =
        use->is_symbol && !prints_strings(&s->program->module->symbols.items[use->index].variable);
  }
  if (!is_plain) open_up(s, "prints a string");
  s->result->prints = true;
}

static void visit(search *s, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_CALL) {
    if (calls(s->program, instr, "vprintf")) check_format(s, origins_of(s, instr->src[1]));
    for (unsigned i = 0; i < form->dst_count; i++) define(s, instr->dst[i], SMALL);
    return;
  }
  if (form->op == IR_OP_LD && instr->src[0].kind == IR_PARAMS) {
    load_parameters(s, instr);
    return;
  }
  origins all = 0;
  for (unsigned i = 0; i < form->src_count; i++) {
    if (instr->src[i].is_address)
      note_access(s, instr, instr->src[i]);
    else
      all |= origins_of(s, instr->src[i]);
  }
  bool chooses = form->op == IR_OP_PHI;
  origins value = chooses ? all : all & POINTERS ? derive(s, instr) : 0;
  if (!chooses && !(all & POINTERS)) value = keeps_small(instr) ? all : LARGE;
  if (!form->src_count && !value) value = SMALL;
  for (unsigned i = 0; i < form->dst_count; i++) define(s, instr->dst[i], value);
}

const ir_footprint *ir_find_footprint(ir_footprints *all, const uint8_t *words, uint32_t count) {
  static const ir_footprint unknown = {.open_reason = "has ever-changing kinds of parameters"};
  if (all->common.open_reason) return &all->common;
  const ir_footprint *known = (const ir_footprint *)map_get(&all->by_words, words, count);
  if (known || all->by_words.count == MOST_REMEMBERED) return known ? known : &unknown;
  ir_program *program = all->program;
  const ir_function *kernel = program->functions.items[0];
  arena scratch = {0};
  search s = {program, arena_copy(&program->arena, words, count), count,
              .result = arena_copy(&program->arena, &all->common, sizeof all->common),
              .of = ARENA_ARRAY(&scratch, origins, kernel->registers.count)};
  do {
    s.has_changed = false;
    IR_EACH_IN_FUNCTION (instr, kernel) visit(&s, instr);
  } while (s.has_changed && !s.result->open_reason);
  arena_free(&scratch);
  *map_insert(&program->arena, &all->by_words, s.words, count) = (uintptr_t)s.result;
  return s.result;
}

// A function's address means nothing on another device.
static bool names_function(const ir_program *program) {
  VEC_EACH (function, &program->functions) {
    IR_EACH_IN_FUNCTION (instr, *function) {
      for (unsigned i = instr->form.op == IR_OP_CALL; i < instr->form.src_count; i++)
        if (instr->src[i].kind == IR_SYMBOL &&
            program->module->symbols.items[instr->src[i].id].kind != IR_IS_VARIABLE)
          return true;
      if (instr->form.op == IR_OP_CALL && instr->src[0].kind != IR_SYMBOL) return true;
    }
  }
  return false;
}

static const char *reason_in(const ir_program *program, const ir_instr *instr) {
  if (calls(program, instr, "vprintf") || calls(program, instr, "__assertfail")) return NULL;
  if (instr->form.op == IR_OP_CALL) return "calls malloc, the device runtime or itself";
  const char *name = instr->form.op == IR_OP_PHI ? "" : ir_op_name(instr->form.op);
  static const char *const opaque[] = {"tex", "tld4", "txq", "suld", "sust", "sured", "suq"};
  for (size_t i = 0; i < COUNT_OF(opaque); i++)
    if (strncmp(name, opaque[i], strlen(opaque[i])) == 0) return "uses a texture or a surface";
  return NULL;
}

static void survey(ir_footprints *all) {
  ir_program *program = all->program;
  ir_function *kernel = program->functions.items[0];
  IR_EACH_IN_FUNCTION (instr, kernel) {
    if (!all->common.open_reason) all->common.open_reason = reason_in(program, instr);
  }
  arena scratch = {0};
  ir_cfg cfg = ir_order_blocks(&scratch, program, kernel);
  const bool *waits = ir_find_waits(&scratch, program, kernel, &cfg);
  for (uint32_t i = 0; i < cfg.loops.count; i++) all->common.may_wait |= waits[i];
  arena_free(&scratch);
}

ir_footprints *ir_footprints_of(ir_program *program) {
  ir_footprints *all = ARENA_NEW(&program->arena, ir_footprints);
  all->program = program;
  if (names_function(program)) all->common.open_reason = "uses pointers to functions";
  diag ignored;
  if (!ir_lower(program, &ignored)) return NULL;
  ir_normalise(program, NULL);
  survey(all);
  return all;
}
