// Arguments and results become 32-bit words in registers, so that a call is a copy of words and
// inlining leaves nothing behind. A kernel's own parameters stay in memory, as IR_PARAMS.
#include "base/bits.h"
#include "ir/lower/lower.h"

enum { MAX_CALL_WORDS = 16384 };

// What is known of one .param variable.
typedef struct slot {
  bool is_kernel_param;
  uint32_t kernel_offset;
  bool escapes;    // its address is taken, so it moves to the frame
  bool is_filled;  // by the caller or by a call
  bool is_spread;  // over several blocks
  ir_instr *first; // use
  uint32_t first_word, word_count;
  bool *is_stored; // for each word: something writes all of it
} slot;

typedef struct pass {
  ir_lowering *lowering;
  ir_program *program;
  ir_function *function;
  slot *slots; // for each variable
  bool any_escapes;
} pass;

static slot *slot_of(const pass *p, ir_operand operand) {
  if (operand.kind != IR_VARIABLE) return NULL;
  return p->function->variables.items[operand.id].space == IR_SPACE_PARAM ? &p->slots[operand.id]
                                                                          : NULL;
}

static bool is_access(const ir_instr *instr) {
  return (instr->form.op == IR_OP_LD || instr->form.op == IR_OP_ST) &&
         ir_has(&instr->form, IR_W_PARAM);
}

static unsigned element_bytes(const ir_instr *access) {
  return MIN_OF(ir_types[access->form.types[0]].bits / 8U, 8U);
}

static unsigned element_count(const ir_instr *access) {
  if (access->form.op == IR_OP_LD) return access->form.dst_count;
  return access->form.groups[1];
}

// Words can only stand in for an aligned access inside the variable.
static bool fits_words(const slot *s, const ir_instr *access) {
  int64_t offset = access->src[0].value, bytes = element_bytes(access);
  return bytes && offset >= 0 && offset % MIN_OF(bytes, 4) == 0 &&
         offset <= 4 * (int64_t)s->word_count - bytes * element_count(access);
}

static void note_use(slot *s, ir_instr *instr) {
  if (!s->first) s->first = instr;
  s->is_spread |= s->first->block != instr->block;
}

static void note_store(slot *s, const ir_instr *store) {
  if (element_bytes(store) < 4 || store->guard.kind != IR_NONE) return;
  for (unsigned byte = 0; byte < element_bytes(store) * element_count(store); byte += 4)
    s->is_stored[(store->src[0].value + byte) / 4] = true;
}

static void survey(pass *p, ir_instr *instr) {
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    slot *s = slot_of(p, instr->dst[i]);
    if (s) s->is_filled = true;
  }
  for (unsigned i = 0; i < instr->form.src_count; i++) {
    slot *s = slot_of(p, instr->src[i]);
    if (!s || s->is_kernel_param) continue;
    note_use(s, instr);
    if (instr->form.op == IR_OP_CALL) continue;
    if (i != 0 || !is_access(instr) || !fits_words(s, instr))
      p->any_escapes = s->escapes = true;
    else if (instr->form.op == IR_OP_ST)
      note_store(s, instr);
  }
}

static ir_operand word_of(const slot *s, int64_t offset) {
  return ir_reg(s->first_word + (uint32_t)(offset / 4));
}

// Padding is passed too, and a small store reads the word that it changes.
static void make_words(pass *p, slot *s) {
  ir_builder b = s->first && !s->is_spread
                     ? ir_builder_before(p->program, p->function, s->first)
                     : ir_builder_at_start(p->program, p->function, p->function->blocks.items[0]);
  s->first_word = p->function->registers.count;
  for (uint32_t i = 0; i < s->word_count; i++) {
    ir_operand word = ir_new_register(p->program, p->function, 32);
    if (!s->is_filled && !s->is_stored[i] && !s->escapes) ir_emit_move(&b, word, ir_imm(0));
  }
}

static ir_instr *emit_unpack(ir_builder *b, ir_operand low, ir_operand high, ir_operand from) {
  ir_form form = IR_FORM(MOV, IR_B64);
  form.dst_count = form.groups[0] = 2;
  form.src_count = form.groups[1] = 1;
  ir_instr *instr = ir_emit(b, &form);
  instr->dst[0] = low;
  instr->dst[1] = high;
  instr->src[0] = from;
  return instr;
}

// This and write_words return the instruction that has the effect, which takes the guard.
static ir_instr *read_words(ir_builder *b, ir_operand to, const slot *s, int64_t offset,
                            unsigned bytes, bool is_signed) {
  ir_operand value = word_of(s, offset);
  if (bytes == 8) return IR_ASSIGN(b, IR_FORM(MOV, IR_B64), to, value, word_of(s, offset + 4));
  if (ir_register_bits(b->function, to) == 1) {
    ir_operand truth = IR_VALUE(b, IR_FORM(SETP, IR_U32, IR_W_NE), 1, value, ir_imm(0));
    return ir_emit_move(b, to, truth);
  }
  if (bytes < 4)
    value = IR_VALUE(b, IR_FORM(BFE, ir_integer_type(32, is_signed)), 32, value,
                     ir_imm(offset % 4 * 8), ir_imm(bytes * 8L));
  return ir_emit_resize(b, to, value, is_signed);
}

static ir_operand as_word(ir_builder *b, ir_operand value) {
  if (value.kind != IR_REG || ir_register_bits(b->function, value) == 32) return value;
  if (ir_register_bits(b->function, value) == 1)
    return IR_VALUE(b, IR_FORM(SELP, IR_U32), 32, ir_imm(1), ir_imm(0), value);
  ir_operand word = ir_new_register(b->program, b->function, 32);
  ir_emit_resize(b, word, value, false);
  return word;
}

static ir_instr *write_words(ir_builder *b, const slot *s, int64_t offset, unsigned bytes,
                             ir_operand from) {
  ir_operand word = word_of(s, offset);
  if (bytes == 8) return emit_unpack(b, word, word_of(s, offset + 4), from);
  ir_operand value = as_word(b, from);
  if (bytes < 4)
    value = IR_VALUE(b, IR_FORM(BFI, IR_B32), 32, value, word, ir_imm(offset % 4 * 8),
                     ir_imm(bytes * 8L));
  return ir_emit_move(b, word, value);
}

static void replace_access(pass *p, ir_instr *access, const slot *s) {
  ir_builder b = ir_builder_before(p->program, p->function, access);
  unsigned bytes = element_bytes(access);
  bool is_signed = ir_types[access->form.types[0]].kind == IR_KIND_SIGNED;
  for (unsigned i = 0; i < element_count(access); i++) {
    int64_t offset = access->src[0].value + (int64_t)i * bytes;
    if (access->form.op == IR_OP_ST)
      ir_copy_guard(write_words(&b, s, offset, bytes, access->src[1 + i]), access);
    else if (access->dst[i].kind == IR_REG)
      ir_copy_guard(read_words(&b, access->dst[i], s, offset, bytes, is_signed), access);
  }
  ir_remove(access);
}

// In a function that takes the address of a parameter, a computed .param address is that one.
static void lower_access(pass *p, ir_instr *access) {
  const slot *s = slot_of(p, access->src[0]);
  bool is_in_frame = s ? s->escapes : p->any_escapes || access->form.op == IR_OP_ST;
  if (is_in_frame) {
    for (unsigned i = 0; i < IR_MAX_WORDS; i++)
      if (access->form.words[i] == IR_W_PARAM) access->form.words[i] = IR_W_LOCAL;
  } else if (s && !s->is_kernel_param) {
    replace_access(p, access, s);
  }
}

typedef enum direction { SEND, RECEIVE } direction;

static ir_instr *copy_frame_word(ir_builder *b, ir_operand word, ir_operand place, direction way) {
  place.is_address = true;
  if (way == SEND) return IR_ASSIGN(b, IR_FORM(LD, IR_B32, IR_W_LOCAL), word, place);
  ir_form form = IR_FORM(ST, IR_B32, IR_W_LOCAL);
  form.src_count = 2;
  ir_instr *store = ir_emit(b, &form);
  store->src[0] = place;
  store->src[1] = word;
  return store;
}

// The two sides of a call are the same: a value is sent as words, or received from them. This
// appends a value's words, and emits whatever fills them or takes them apart.
static void transfer(pass *p, ir_builder *b, const ir_instr *guarded, ir_operand value,
                     direction way, ir_operands *words) {
  static const ir_instr unguarded;
  if (!guarded) guarded = &unguarded;
  const slot *s = slot_of(p, value);
  slot own = {.first_word = value.id, .word_count = 1};
  if (!s && ir_register_bits(p->function, value) != 32) {
    unsigned bytes = ir_register_bits(p->function, value) == 64 ? 8 : 4;
    own = (slot){.first_word = p->function->registers.count, .word_count = bytes / 4};
    for (unsigned i = 0; i < own.word_count; i++) ir_new_register(p->program, p->function, 32);
    if (way == SEND)
      write_words(b, &own, 0, bytes, value);
    else
      ir_copy_guard(read_words(b, value, &own, 0, bytes, false), guarded);
  }
  if (!s) s = &own;
  for (value.value = 0; value.value < 4 * (int64_t)s->word_count; value.value += 4) {
    ir_operand word = word_of(s, value.value);
    VEC_PUSH(&p->program->arena, words, word);
    if (s->escapes) ir_copy_guard(copy_frame_word(b, word, value, way), guarded);
  }
}

static bool lower_call(pass *p, ir_instr *call) {
  ir_builder before = ir_builder_before(p->program, p->function, call);
  ir_builder after = ir_builder_after(p->program, p->function, call);
  ir_operands sources = {0}, results = {0};
  VEC_PUSH(&p->program->arena, &sources, call->src[0]);
  for (unsigned i = 0; i + 1 < (unsigned)call->form.src_count + call->form.dst_count; i++) {
    bool is_result = i < call->form.dst_count;
    ir_operand value = is_result ? call->dst[i] : call->src[1 + i - call->form.dst_count];
    const slot *s = slot_of(p, value);
    if (s && s->is_kernel_param)
      return ir_lower_fail(p->lowering, p->function, call->place,
                           "a kernel's parameter cannot be an operand of a call");
    if (is_result)
      transfer(p, &after, call, value, RECEIVE, &results);
    else
      transfer(p, &before, NULL, value, SEND, &sources);
    if (sources.count + results.count > MAX_CALL_WORDS)
      return ir_lower_fail(p->lowering, p->function, call->place,
                           "a call can pass at most %d bytes", 4 * MAX_CALL_WORDS);
  }
  call->form.dst_count = (uint16_t)results.count;
  call->form.src_count = (uint16_t)sources.count;
  call->dst = ARENA_ARRAY(&p->program->arena, ir_operand, results.count + sources.count);
  call->src = call->dst + results.count;
  for (uint32_t i = 0; i < results.count; i++) call->dst[i] = results.items[i];
  for (uint32_t i = 0; i < sources.count; i++) call->src[i] = sources.items[i];
  return true;
}

static bool lower_instruction(pass *p, ir_instr *instr) {
  if (instr->form.op == IR_OP_CALL) return lower_call(p, instr);
  if (is_access(instr)) lower_access(p, instr);
  for (unsigned i = 0; i < instr->form.src_count; i++) {
    const slot *s = slot_of(p, instr->src[i]);
    if (!s || !s->is_kernel_param) continue;
    ir_operand *operand = &instr->src[i];
    *operand = (ir_operand){IR_PARAMS, operand->is_address, 0,
                            (int64_t)((uint64_t)operand->value + s->kernel_offset)};
  }
  return true;
}

// Every return goes through one block, which sends the results.
static ir_block *join_returns(pass *p) {
  ir_blocks returns = {0};
  VEC_EACH (block, &p->function->blocks) {
    if ((*block)->ending == IR_RETURN) VEC_PUSH(&p->lowering->scratch, &returns, *block);
  }
  if (returns.count == 1) return returns.items[0];
  if (returns.count == 0) return NULL;
  ir_block *last = ir_new_block(p->program, p->function);
  last->ending = IR_RETURN;
  last->ending_place = returns.items[0]->ending_place;
  VEC_EACH (block, &returns) ir_set_jump(p->program, *block, last);
  return last;
}

static void lower_signature(pass *p) {
  ir_function *function = p->function;
  ir_operands params = {0}, results = {0};
  ir_builder b = ir_builder_at_start(p->program, function, function->blocks.items[0]);
  VEC_EACH (param, &function->params) transfer(p, &b, NULL, *param, RECEIVE, &params);
  ir_block *last = function->results.count ? join_returns(p) : NULL;
  ir_block nowhere = {0};
  b = ir_builder_at_end(p->program, function, last ? last : &nowhere);
  VEC_EACH (result, &function->results) transfer(p, &b, NULL, *result, SEND, &results);
  function->params = params;
  function->results = results;
}

static bool make_slots(pass *p) {
  ir_function *function = p->function;
  const ir_symbol *symbol = &p->program->module->symbols.items[function->symbol];
  p->slots = ARENA_ARRAY(&p->lowering->scratch, slot, function->variables.count);
  for (uint32_t i = 0; i < function->params.count; i++) {
    slot *s = slot_of(p, function->params.items[i]);
    if (!s) continue;
    s->is_filled = true;
    s->is_kernel_param = symbol->kind == IR_IS_KERNEL;
    if (s->is_kernel_param) s->kernel_offset = symbol->kernel.params.items[i].offset;
  }
  if (symbol->kind == IR_IS_KERNEL) function->params.count = 0;
  VEC_EACH (result, &function->results) {
    if (slot_of(p, *result)) slot_of(p, *result)->is_spread = true;
  }
  for (uint32_t i = 0; i < function->variables.count; i++) {
    const ir_variable *variable = &function->variables.items[i];
    if (variable->space != IR_SPACE_PARAM || p->slots[i].is_kernel_param) continue;
    if (variable->size > 4L * MAX_CALL_WORDS)
      return ir_lower_fail(p->lowering, function, (ir_place){0}, "'%s' has more than %d bytes",
                           variable->name, 4 * MAX_CALL_WORDS);
    p->slots[i].word_count = (uint32_t)divide_up(variable->size, 4);
    p->slots[i].is_stored = ARENA_ARRAY(&p->lowering->scratch, bool, p->slots[i].word_count);
  }
  return true;
}

static void move_to_frame(ir_variable *variable) {
  variable->space = IR_SPACE_LOCAL;
  variable->size = align_up(variable->size, 4);
  variable->alignment = MAX_OF(variable->alignment, 4);
}

bool ir_lower_arguments(ir_lowering *l, ir_function *function) {
  pass p = {l, l->program, function, NULL, false};
  if (!make_slots(&p)) return false;
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) survey(&p, instr);
  }
  for (uint32_t i = 0; i < function->variables.count; i++) make_words(&p, &p.slots[i]);
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      if (!lower_instruction(&p, instr)) return false;
    }
  }
  lower_signature(&p);
  for (uint32_t i = 0; i < function->variables.count; i++)
    if (p.slots[i].escapes) move_to_frame(&function->variables.items[i]);
  return true;
}
