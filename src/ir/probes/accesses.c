// Says which bytes each instruction reads and writes, and probes them.
#include "ir/fragment.h"
#include "ir/opcode.h"
#include "ir/probes/prober.h"

enum { BULK_ALIGNMENT = 16, MATRIX_ROW_BYTES = 16, ROWS_IN_MATRIX = 8 };

// The probe of one address, being put together.
typedef struct draft {
  ir_prober *p;
  ir_builder b;
  ir_site site;
  ir_probe_operands operands;
} draft;

static bool has_probes(const ir_prober *p, unsigned probes) {
  return p->program->probes & probes;
}

static bool is_local_origin(const ir_program *program, ir_origin origin) {
  for (unsigned i = 0; i < IR_MAX_SITE_AREAS && origin.areas[i]; i++)
    if (program->areas.items[origin.areas[i] - 1].space != IR_SPACE_LOCAL) return false;
  return origin.areas[0] && !origin.is_mixed;
}

// The whole value of an address operand.
static ir_operand value_of(ir_builder *b, ir_operand address) {
  ir_operand x = ir_address_base(address);
  if (x.kind != IR_REG) return IR_VALUE(b, IR_FORM(MOV, IR_B64), 64, x);
  unsigned bits = ir_register_bits(b->function, x);
  return ir_resize(b, ir_binary(b, IR_OP_ADD, bits, x, ir_imm(address.value)), bits, 64, false);
}

static ir_operand offset_in_frame(ir_builder *b, ir_operand address, bool is_generic) {
  ir_operand x = value_of(b, address);
  if (is_generic) x = IR_VALUE(b, IR_FORM(CVTA, IR_U64, IR_W_TO, IR_W_LOCAL), 64, x);
  ir_operand frame = IR_VALUE(b, IR_FORM(MOV, IR_B64), 64, {.kind = IR_FRAME});
  x = ir_binary(b, IR_OP_SUB, 32, ir_resize(b, x, 64, 32, false),
                ir_resize(b, frame, 64, 32, false));
  return ir_address(ir_resize(b, x, 32, 64, true), 0);
}

// False if there is nothing to say about the access.
static bool aim(draft *d, ir_operand address, ir_word space) {
  ir_origin origin = ir_origin_of(d->p, address);
  ir_site *site = &d->site;
  if (!origin.is_mixed) memcpy(site->areas, origin.areas, sizeof site->areas);
  site->is_local = is_local_origin(d->p->program, origin) && (!space || space == IR_W_LOCAL);
  site->is_constant = space == IR_W_CONST;
  site->is_shared = space == IR_W_SHARED;
  bool is_counted = has_probes(d->p, IR_PROBE_BLOCKS);
  if (is_counted && (site->is_local || (site->is_constant && address.kind != IR_REG))) return false;
  site->may_skip = site->extent == IR_EXTENT_FIXED && !is_counted &&
                   (site->is_local || site->is_constant || !has_probes(d->p, IR_PROBE_ACCESSES));
  ir_probe_use(d->p, &d->b, IR_AT_ADDRESS, address);
  if (space == IR_W_PARAM || (space == IR_W_LOCAL && !site->is_local)) return false;
  if (site->is_local && address.kind == IR_FRAME) return false;
  if (site->is_local)
    address = offset_in_frame(&d->b, address, !space);
  else if (space == IR_W_SHARED_CLUSTER)
    address =
        ir_address(IR_VALUE(&d->b, IR_FORM(CVTA, IR_U64, space), 64, value_of(&d->b, address)), 0);
  d->operands.address = address;
  d->operands.space = space == IR_W_SHARED ? space : IR_NO_WORD;
  return true;
}

static draft start(ir_prober *p, ir_instr *instr, uint32_t bytes) {
  return (draft){p, ir_builder_before(p->program, p->function, instr),
                 .site = {IR_AT_ACCESS, .bytes = bytes, .alignment = bytes, .elements = 1,
                          .is_collective = ir_effects(&instr->form) & IR_WARP_SYNC}};
}

// The state space of the address with this number.
static ir_word space_of(const ir_form *form, unsigned which) {
  for (unsigned i = 0; i < IR_MAX_WORDS; i++) {
    ir_word word = form->words[i];
    bool is_space = word == IR_W_GLOBAL || word == IR_W_SHARED || word == IR_W_SHARED_CLUSTER ||
                    word == IR_W_LOCAL || word == IR_W_CONST || word == IR_W_PARAM;
    if (is_space && !which--) return word;
  }
  return IR_NO_WORD;
}

static void add_word(draft *d, ir_operand word) {
  d->operands.words[d->site.word_count++] = word;
}

// Two threads may store the same value, so the listener must see it. Narrow elements are packed.
static void add_data(draft *d, const ir_operand *data, unsigned count, unsigned bits) {
  for (unsigned i = 0; i < count; i++) {
    ir_operand x = data[i];
    if (x.kind == IR_REG && ir_register_bits(d->p->function, x) != bits)
      x = ir_resize(&d->b, x, ir_register_bits(d->p->function, x), bits, false);
    if (x.kind != IR_REG) x = IR_VALUE(&d->b, IR_FORM(MOV, ir_bits_type(bits)), bits, x);
    ir_operand low = ir_resize(&d->b, x, bits, 32, false);
    if (i * bits % 32) {
      ir_operand *word = &d->operands.words[d->site.word_count - 1];
      *word = ir_binary(&d->b, IR_OP_OR, 32, *word,
                        ir_binary(&d->b, IR_OP_SHL, 32, low, ir_imm(i * bits % 32)));
      continue;
    }
    add_word(d, low);
    if (bits == 64)
      add_word(d, ir_resize(&d->b, ir_binary(&d->b, IR_OP_SHR, 64, x, ir_imm(32)), 64, 32, false));
  }
}

static bool follows_undefs(const draft *d) {
  return has_probes(d->p, IR_PROBE_UNDEFINED) && !d->site.may_skip;
}

static void add_marks(draft *d, const ir_operand *data) {
  d->site.only_moves = !d->site.accumulates;
  for (unsigned i = 0; follows_undefs(d) && i < d->site.elements; i++) {
    d->operands.marks[d->site.mark_count++] = ir_undef_of(d->p, data[i]);
    d->site.only_moves &= data[i].kind != IR_REG || !d->p->is_computed[data[i].id];
  }
}

// Returns whether it has asked for them.
static bool ask_for_undefs(draft *d, const ir_instr *instr) {
  if (!follows_undefs(d) || instr->form.dst_count > IR_MAX_PROBE_MARKS || !instr->form.dst_count)
    return false;
  for (unsigned i = 0; i < d->site.elements; i++) {
    ir_operand undef = ir_undef_of(d->p, instr->dst[i]);
    d->operands.results[d->operands.result_count++] =
        undef.kind == IR_REG ? undef : (ir_operand){0};
  }
  return true;
}

// The address is copied first, since the instruction may overwrite its register.
static void probe_acquire(draft *d, ir_instr *instr, ir_operand succeeded) {
  if (!has_probes(d->p, IR_PROBE_ORDER) || d->site.is_local) return;
  ir_probe_operands operands = {d->operands.address, d->operands.space, .marks = {succeeded}};
  if (operands.address.kind == IR_REG) {
    ir_operand base = ir_address_base(operands.address);
    operands.address.id =
        ir_new_register(d->p->program, d->p->function, ir_register_bits(d->p->function, base)).id;
    ir_emit_move(&d->b, ir_address_base(operands.address), base);
  }
  ir_builder after = ir_builder_after(d->p->program, d->p->function, instr);
  ir_emit_probe(&after,
                (ir_site){IR_AT_ACQUIRE, .scope = d->site.scope, .is_mbarrier = d->site.is_mbarrier,
                          .mark_count = succeeded.kind == IR_REG},
                &operands);
}

static ir_scope scope_of_access(const ir_prober *p, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op != IR_OP_LD && form->op != IR_OP_ST) return ir_scope_of(form);
  if (ir_is_ordered(form)) return ir_scope_of(form);
  // Older code passes flags with accesses that skip the L1 cache. And a compare-and-swap loop
  // starts with a plain load, whose value is only a guess.
  bool is_guess =
      form->op == IR_OP_LD && instr->dst[0].kind == IR_REG && p->feeds_swap[instr->dst[0].id];
  return is_guess || IR_WHICH(form, IR_W_CG, IR_W_CV, IR_W_WT) ? IR_SCOPE_DEVICE : IR_SCOPE_NONE;
}

static unsigned vector_length(const ir_form *form) {
  ir_word word = IR_WHICH(form, IR_W_V2, IR_W_V4, IR_W_V8);
  return word == IR_W_V2 ? 2 : word == IR_W_V4 ? 4 : word == IR_W_V8 ? 8 : 1;
}

// nvcc widens a load to a whole vector, even past the end of an array. What nothing reads is not
// counted.
static void trim_load(draft *d, const ir_instr *load) {
  ir_site *site = &d->site;
  for (; site->elements > 1; site->elements--) {
    ir_operand last = load->dst[site->elements - 1];
    if (last.kind == IR_REG && d->p->is_used[last.id]) return;
    site->bytes -= site->bytes / site->elements;
  }
}

// ld, st, atom and red, and the asynchronous forms of st and red.
static bool probe_plain(ir_prober *p, ir_instr *instr) {
  const ir_form *form = &instr->form;
  unsigned bits = ir_type_bits(form->types[0]), count = vector_length(form);
  draft d = start(p, instr, count * bits / 8);
  if (bits == 128) bits = 64, count = 2;
  bool stores = form->op == IR_OP_ST || form->op == IR_OP_ST_ASYNC;
  d.site.reads = !stores;
  d.site.writes = form->op != IR_OP_LD;
  d.site.accumulates = d.site.reads && d.site.writes && !ir_has(form, IR_W_EXCH);
  d.site.releases = IR_WHICH(form, IR_W_RELEASE, IR_W_ACQ_REL);
  d.site.scope = form->op == IR_OP_ST_ASYNC ? IR_SCOPE_NONE : scope_of_access(p, instr);
  d.site.elements = (uint8_t)(count <= IR_MAX_PROBE_MARKS ? count : 1);
  if (form->op == IR_OP_LD && form->dst_count == d.site.elements) trim_load(&d, instr);
  bool is_async = form->op == IR_OP_ST_ASYNC || form->op == IR_OP_RED_ASYNC;
  ir_word space = space_of(form, 0);
  if (!aim(&d, instr->src[0], is_async && space ? IR_W_SHARED_CLUSTER : space)) return false;
  d.site.has_data = stores && !d.site.scope && has_probes(p, IR_PROBE_ORDER) && !d.site.may_skip &&
                    d.site.bytes <= 4 * IR_MAX_PROBE_WORDS;
  if (d.site.has_data) add_data(&d, instr->src + 1, count, bits);
  if (d.site.writes) add_marks(&d, instr->src + 1);
  d.site.observes = d.site.scope && ir_has_used_result(p, instr);
  bool has_asked = d.site.reads && ask_for_undefs(&d, instr);
  ir_emit_probe(&d.b, d.site, &d.operands);
  if (d.site.observes) probe_acquire(&d, instr, (ir_operand){0});
  return has_asked;
}

static void probe_release(ir_prober *p, ir_instr *instr, ir_operand barrier, ir_word space) {
  draft d = start(p, instr, sizeof(uint64_t));
  if (!has_probes(p, IR_PROBE_ORDER) || !aim(&d, barrier, space)) return;
  ir_emit_probe(&d.b, (ir_site){IR_AT_RELEASE, .scope = IR_SCOPE_BLOCK, .is_mbarrier = true},
                &d.operands);
}

// The barrier's own word is only checked for its place.
static void probe_mbarrier(ir_prober *p, ir_instr *instr) {
  draft d = start(p, instr, sizeof(uint64_t));
  ir_op op = instr->form.op;
  d.site.scope = IR_SCOPE_BLOCK;
  d.site.is_mbarrier = true;
  if (!aim(&d, instr->src[0], space_of(&instr->form, 0))) return;
  ir_emit_probe(&d.b, d.site, &d.operands);
  if (op == IR_OP_MBARRIER_TEST_WAIT || op == IR_OP_MBARRIER_TRY_WAIT)
    probe_acquire(&d, instr, instr->dst[0]);
  else if (op != IR_OP_MBARRIER_INIT)
    probe_release(p, instr, instr->src[0], space_of(&instr->form, 0));
}

// One end of a copy, whose size for each lane is `count`.
static void probe_end(ir_prober *p, ir_instr *instr, unsigned index, ir_operand count,
                      uint32_t alignment) {
  draft d = start(p, instr, alignment);
  d.site.writes = index == 0;
  d.site.reads = index == 1 || instr->form.op == IR_OP_CP_REDUCE_BULK;
  if (d.site.reads && d.site.writes) d.site.scope = IR_SCOPE_DEVICE;
  if (count.kind != IR_IMM || count.value != alignment) {
    d.site.extent = IR_EXTENT_COUNT;
    add_word(&d, count);
  }
  if (aim(&d, instr->src[index], space_of(&instr->form, index)))
    ir_emit_probe(&d.b, d.site, &d.operands);
}

static void probe_small_copy(ir_prober *p, ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_operand size = instr->src[2], read = size;
  if (size.kind != IR_IMM || !is_power_of_two((uint32_t)size.value)) return;
  if (form->src_count > 3 + ir_has(form, IR_W_L2_CACHE_HINT)) {
    ir_builder b = ir_builder_before(p->program, p->function, instr);
    read = form->predicates ? ir_select(&b, 32, instr->src[3], ir_imm(0), size)
                            : ir_binary(&b, IR_OP_MIN, 32, instr->src[3], size);
  }
  probe_end(p, instr, 1, read, (uint32_t)size.value);
  probe_end(p, instr, 0, size, (uint32_t)size.value);
}

static void probe_bulk_copy(ir_prober *p, ir_instr *instr) {
  for (unsigned index = 2; index-- > 0;) probe_end(p, instr, index, instr->src[2], BULK_ALIGNMENT);
  if (ir_has(&instr->form, IR_W_COMPLETE_TX))
    probe_release(p, instr, instr->src[3], space_of(&instr->form, 0));
}

static void probe_wmma(ir_prober *p, ir_instr *instr) {
  const ir_form *form = &instr->form;
  bool stores = form->op == IR_OP_WMMA_STORE;
  ir_word which = IR_WHICH(form, IR_W_A, IR_W_B);
  ir_fragment f = ir_fragment_of(form, stores            ? IR_MATRIX_D
                                       : which == IR_W_A ? IR_MATRIX_A
                                       : which == IR_W_B ? IR_MATRIX_B
                                                         : IR_MATRIX_C);
  unsigned bits = ir_type_bits(f.element), stride = stores ? 1 + f.registers : 1;
  bool by_column = ir_has(form, IR_W_COL);
  draft d = start(p, instr, (by_column ? f.rows : f.columns) * bits / 8);
  d.site.extent = IR_EXTENT_MATRIX;
  d.site.rows = by_column ? f.columns : f.rows;
  d.site.alignment = MAX_OF(bits / 8, 1);
  d.site.reads = !(d.site.writes = stores);
  ir_operand pitch = ir_imm(d.site.bytes);
  if (stride < form->src_count)
    pitch = ir_binary(&d.b, IR_OP_SHR, 32,
                      ir_binary(&d.b, IR_OP_MUL, 32, instr->src[stride], ir_imm(bits)), ir_imm(3));
  add_word(&d, pitch);
  if (aim(&d, instr->src[0], space_of(form, 0))) ir_emit_probe(&d.b, d.site, &d.operands);
}

// ldmatrix and stmatrix: eight lanes give the rows of each matrix.
static void probe_matrix_rows(ir_prober *p, ir_instr *instr) {
  draft d = start(p, instr, MATRIX_ROW_BYTES);
  d.site.reads = !(d.site.writes = instr->form.op == IR_OP_STMATRIX);
  unsigned matrices = d.site.reads ? instr->form.dst_count : instr->form.src_count - 1U;
  if (matrices * ROWS_IN_MATRIX < IR_WARP_SIZE) {
    ir_operand gives = ir_compare(&d.b, IR_W_LT, IR_U32, ir_read_special(&d.b, IR_SR_LANEID),
                                  ir_imm(matrices * ROWS_IN_MATRIX));
    d.site.extent = IR_EXTENT_COUNT;
    add_word(&d, ir_select(&d.b, 32, gives, ir_imm(MATRIX_ROW_BYTES), ir_imm(0)));
  }
  if (aim(&d, instr->src[0], space_of(&instr->form, 0))) ir_emit_probe(&d.b, d.site, &d.operands);
}

static void probe_builtin(ir_prober *p, ir_instr *call) {
  if (ir_find_function(p->program, call->src[0].id)) return;
  ir_builder b = ir_builder_before(p->program, p->function, call);
  ir_emit_probe(&b, (ir_site){.point = IR_AT_BUILTIN}, &(ir_probe_operands){0});
}

bool ir_probe_accesses(ir_prober *p, ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (!has_probes(p, IR_PROBE_STRAYS | IR_PROBE_ACCESSES)) return false;
  switch (form->op) {
  case IR_OP_LD:
  case IR_OP_ST:
  case IR_OP_ATOM:
  case IR_OP_RED: return probe_plain(p, instr);
  case IR_OP_ST_ASYNC:
  case IR_OP_RED_ASYNC:
    probe_plain(p, instr);
    probe_release(p, instr, instr->src[form->src_count - 1], space_of(form, 0));
    break;
  case IR_OP_CP_ASYNC: probe_small_copy(p, instr); break;
  case IR_OP_CP_BULK:
  case IR_OP_CP_REDUCE_BULK: probe_bulk_copy(p, instr); break;
  case IR_OP_CP_ASYNC_ARRIVE:
  case IR_OP_MBARRIER_INIT:
  case IR_OP_MBARRIER_COMPLETE_TX:
  case IR_OP_MBARRIER_ARRIVE:
  case IR_OP_MBARRIER_ARRIVE_DROP:
  case IR_OP_MBARRIER_TEST_WAIT:
  case IR_OP_MBARRIER_TRY_WAIT: probe_mbarrier(p, instr); break;
  case IR_OP_WMMA_LOAD:
  case IR_OP_WMMA_STORE: probe_wmma(p, instr); break;
  case IR_OP_LDMATRIX:
  case IR_OP_STMATRIX: probe_matrix_rows(p, instr); break;
  case IR_OP_CALL: probe_builtin(p, instr); break;
  default: break;
  }
  return false;
}

static bool mark_swap_operand(ir_prober *p, ir_operand operand) {
  if (operand.kind != IR_REG || p->feeds_swap[operand.id]) return false;
  return p->feeds_swap[operand.id] = true;
}

void ir_find_swap_operands(ir_prober *p) {
  p->feeds_swap = ARENA_ARRAY(&p->scratch, bool, p->register_count);
  for (bool changed = true; changed;) {
    changed = false;
    IR_EACH_IN_FUNCTION (instr, p->function) {
      ir_op op = instr->form.op;
      if (op == IR_OP_ATOM && ir_has(&instr->form, IR_W_CAS))
        changed |= mark_swap_operand(p, instr->src[1]);
      if (op != IR_OP_MOV && op != IR_OP_CVT && op != IR_OP_SELP) continue;
      for (unsigned i = 0; instr->dst[0].kind == IR_REG && p->feeds_swap[instr->dst[0].id] &&
                           i < MIN_OF(instr->form.src_count, 2U);
           i++)
        changed |= mark_swap_operand(p, instr->src[i]);
    }
  }
}
