// Writes a batch of cases as one PTX kernel. Each case fills the memory that its instruction
// touches, runs it, and copies results and memory to its columns.
#include <string.h>

#include "ir/opcode.h"
#include "writer.h"

enum { SPARE_BYTES = 128 }; // at the start of the scratch memory, before the cells

size_t scratch_bytes(const family *f) {
  return SPARE_BYTES + (size_t)f->threads * f->cell_bytes;
}

unsigned choose(writer *w, unsigned count) {
  w->random = mix(w->random);
  return (unsigned)(w->random % count);
}

size_t column_offset(batch *b, column c) {
  size_t offset = 0;
  VEC_EACH (known, &b->columns) {
    if (known->type == c.type && known->flavour == c.flavour && known->position == c.position &&
        known->bytes == c.bytes)
      return offset;
    offset += (size_t)known->bytes * b->family->threads;
  }
  VEC_PUSH(b->arena, &b->columns, c);
  b->input_bytes += (size_t)c.bytes * b->family->threads;
  return offset;
}

static void write_start(FILE *out, const family *f) {
  fprintf(
      out,
      ".version 8.8\n.target sm_90\n.address_size 64\n"
      ".const .align 16 .b64 constants[2] = {0x8091a2b3c4d5e6f7, 0x1f2e3d4c5b6a7988};\n"
      ".visible .entry run(.param .b64 inputs, .param .b64 outputs, .param .b64 scratch,\n"
      "                    .param .align 16 .b8 parameters[16]) %1$s {\n"
      ".shared .align 128 .b8 cells[%2$u], sources[%2$u], barriers[%3$u];\n"
      ".local .align 16 .b8 own_cell[16];\n"
      ".reg .b64 %%in, %%in_cell, %%out, %%line, %%global, %%shared, %%source, %%local;\n"
      ".reg .b64 %%at, %%from, %%bar, %%own_bar, %%any, %%policy, %%token, %%w, %%x;\n"
      ".reg .b32 %%thread, %%odd, %%count, %%members, %%peer, %%at32, %%bytes, %%n, %%m;\n"
      ".reg .b16 %%peer_bit; .reg .pred %%low, %%p; .reg .b128 %%wide<5>;\n"
      "mov.u32 %%n, %%tid.x; mov.u32 %%m, %%ctaid.x; mad.lo.u32 %%thread, %%m, %4$u, %%n;\n"
      "setp.lt.u32 %%low, %%n, %4$u / 2; and.b32 %%peer, %%m, 1; xor.b32 %%peer, %%peer, 1;\n"
      "shl.b32 %%m, 1, %%peer; cvt.u16.u32 %%peer_bit, %%m;\n"
      "ld.param.b64 %%w, [inputs]; mad.wide.u32 %%in, %%thread, 8, %%w;\n"
      "mad.wide.u32 %%in_cell, %%thread, %5$u, %%w;\n"
      "ld.param.b64 %%w, [outputs]; mad.wide.u32 %%out, %%thread, 8, %%w;\n"
      "ld.param.b64 %%line, [scratch]; add.u64 %%w, %%line, %6$u;\n"
      "mad.wide.u32 %%global, %%thread, %5$u, %%w;\n"
      "mov.u64 %%w, cells; mad.wide.u32 %%shared, %%n, %5$u, %%w;\n"
      "mov.u64 %%w, sources; mad.wide.u32 %%source, %%n, %5$u, %%w;\n"
      "mov.u64 %%w, barriers; mad.wide.u32 %%own_bar, %%n, 8, %%w; mov.u64 %%local, own_cell;\n"
      "bfe.u32 %%odd, %%n, 2, 1; and.b32 %%count, %%n, 3; add.u32 %%count, %%count, 3;\n"
      "setp.eq.u32 %%p, %%odd, 0; selp.b32 %%members, 0x0f0f0f0f, 0xf0f0f0f0, %%p;\n"
      "cvta.shared.u64 %%w, %%shared; selp.b64 %%any, %%w, %%global, %%p;\n"
      "setp.eq.u32 %%p, %%count, 3; cvta.local.u64 %%w, %%local; selp.b64 %%any, %%w, %%any, %%p;\n"
      "createpolicy.fractional.L2::evict_last.b64 %%policy, 1.0;\n",
      f->in_clusters ? ".reqnctapercluster 2" : "", BLOCK_THREADS * f->cell_bytes,
      BLOCK_THREADS * 8, BLOCK_THREADS, f->cell_bytes, SPARE_BYTES);
}

// Where a case's memory is.
typedef struct location {
  ir_word written; // the instruction's own word, or IR_NO_WORD for generic addresses
  ir_word space;   // global, shared, local, const or param
  bool is_remote;
} location;

static bool is_one_of(const ir_form *form, ir_op first, ir_op last) {
  return form->op >= first && form->op <= last;
}

static bool uses_memory(const writer *w) {
  if (strstr(w->instruction, "%at") || strstr(w->instruction, "%bar")) return true;
  return w->setting->before && strstr(w->setting->before, "%at");
}

static ir_word generic_space(writer *w) {
  const ir_form *form = &w->form;
  if (is_one_of(form, IR_OP_MAPA, IR_OP_GETCTARANK) ||
      is_one_of(form, IR_OP_CP_ASYNC, IR_OP_MBARRIER_TRY_WAIT) ||
      is_one_of(form, IR_OP_LDMATRIX, IR_OP_STMATRIX))
    return IR_W_SHARED;
  bool is_plain = is_one_of(form, IR_OP_LD, IR_OP_ST) && !form->words[0];
  if (is_plain && choose(w, 2)) return IR_W_LOCAL;
  bool needs_global = form->op >= IR_OP_PREFETCH || strstr(w->c->mnemonic, "::") ||
                      ir_has(form, IR_W_MMIO) || ir_has(form, IR_W_NC) ||
                      (is_one_of(form, IR_OP_ATOM, IR_OP_RED) && strstr(w->c->mnemonic, ".v"));
  return needs_global || choose(w, 2) ? IR_W_GLOBAL : IR_W_SHARED;
}

static location locate(writer *w) {
  ir_word written = IR_WHICH(&w->form, IR_W_GLOBAL, IR_W_SHARED, IR_W_SHARED_CLUSTER, IR_W_LOCAL,
                             IR_W_CONST, IR_W_PARAM);
  if (written == IR_W_SHARED_CLUSTER) return (location){written, IR_W_SHARED, true};
  bool is_remote = is_one_of(&w->form, IR_OP_ST_ASYNC, IR_OP_RED_ASYNC);
  return (location){written, written ? written : generic_space(w), is_remote};
}

static size_t cell_column(writer *w, unsigned position) {
  bool is_typed = w->form.types[0] && w->batch->family->cell_bytes == 16;
  column c = {is_typed ? w->form.types[0] : IR_B64, is_typed ? MIXED : FACTORS, position,
              w->batch->family->cell_bytes};
  return column_offset(w->batch, c);
}

// Ends a loop that counts in %n, up to a number that the format takes.
#define UNTIL_DONE "add.u32 %%n, %%n, 1; setp.lt.u32 %%p, %%n, %u; @%%p bra next; }\n"

static void fill_cell(writer *w, const char *space, const char *cell, unsigned position) {
  fprintf(w->out,
          "{ .reg .b64 %%half<2>; mov.u32 %%n, 0; next: mad.wide.u32 %%w, %%n, 16, %%in_cell;\n"
          "ld.global.v2.b64 {%%half0, %%half1}, [%%w + %zu]; mad.wide.u32 %%w, %%n, 16, %%%s;\n"
          "st.%s.v2.b64 [%%w], {%%half0, %%half1};\n" UNTIL_DONE,
          cell_column(w, position), cell, space, w->batch->family->cell_bytes / 16);
}

static bool writes_cell(const writer *w) {
  return ir_effects(&w->form) & IR_WRITES && strstr(w->instruction, "[%at]");
}

// Turns an address in the thread's own space into the one that the instruction takes.
static void adapt_address(writer *w, location l, const char *name) {
  if (l.is_remote) fprintf(w->out, "mapa.shared::cluster.u64 %%%s, %%%s, %%peer;\n", name, name);
  if (l.written) return;
  const char *space = l.is_remote ? "shared::cluster" : ir_word_names[l.space];
  fprintf(w->out, "cvta.%s.u64 %%%s, %%%s;\n", space, name, name);
}

static void prepare_cell(writer *w, location l) {
  const char *space = ir_word_names[l.space];
  if (l.space == IR_W_CONST || l.space == IR_W_PARAM) {
    fprintf(w->out, "mov.u64 %%at, %s;\n", l.space == IR_W_CONST ? "constants" : "parameters");
  } else if (l.space == IR_W_GLOBAL && !writes_cell(w)) {
    fprintf(w->out, "add.u64 %%at, %%in_cell, %zu;\n", cell_column(w, 0));
  } else {
    fill_cell(w, space, space, 0);
    fprintf(w->out, "mov.u64 %%at, %%%s;\n", space);
  }
  // All the lanes of wmma name the start of the warp's cells.
  if (is_one_of(&w->form, IR_OP_WMMA_LOAD, IR_OP_WMMA_STORE))
    fprintf(w->out, "and.b32 %%n, %%thread, 31; mad.wide.s32 %%at, %%n, -%u, %%at;\n",
            w->batch->family->cell_bytes);
  adapt_address(w, l, "at");
  if (strstr(w->instruction, "%at32")) fprintf(w->out, "cvt.u32.u64 %%at32, %%at;\n");
}

static void prepare_memory(writer *w, location l) {
  const ir_form *form = &w->form;
  prepare_cell(w, l);
  if (strstr(w->instruction, "%bar")) {
    bool moves_vector = is_one_of(form, IR_OP_ST_ASYNC, IR_OP_RED_ASYNC);
    unsigned bytes = moves_vector ? form->groups[1] * ir_types[form->types[0]].bits / 8 : 16;
    fprintf(w->out, "mov.u32 %%bytes, %u; mov.u64 %%bar, %%own_bar;\n", bytes);
    adapt_address(w, l, "bar");
  }
  if (!strstr(w->instruction, "%from")) return;
  if (l.space == IR_W_SHARED && ir_has(form, IR_W_GLOBAL)) {
    fprintf(w->out, "add.u64 %%from, %%in_cell, %zu;\n", cell_column(w, 1));
  } else {
    fill_cell(w, "shared", "source", 1);
    fprintf(w->out, "mov.u64 %%from, %%source;\n");
  }
}

static void write_text(writer *w, location l, const char *text) {
  for (; text && *text; text++) {
    if (*text != '$')
      fputc(*text, w->out);
    else if (l.written)
      fprintf(w->out, ".%s", ir_word_names[l.written]);
  }
  fputc('\n', w->out);
}

// Keeps the threads that can touch a cell in step.
static void synchronise(writer *w, location l) {
  if (l.is_remote || w->form.op == IR_OP_MAPA)
    fprintf(w->out, "barrier.cluster.arrive; barrier.cluster.wait;\n");
  else if (l.space && ir_effects(&w->form) & IR_CROSS_LANE)
    fprintf(w->out, "bar.warp.sync -1;\n");
}

static size_t column_bytes(const writer *w) {
  return w->batch->family->threads * sizeof(uint64_t);
}

// Whole words are stored, since a store with gaps between lanes takes far longer to compile.
static void store_output(writer *w, const char *type, const char *value) {
  if (strcmp(type, "pred") == 0)
    fprintf(w->out, "selp.b64 %%w, 1, 0, %s; ", value);
  else
    fprintf(w->out, "cvt.u64.u%s %%w, %s; ", type + 1, value);
  fprintf(w->out, "st.global.b64 [%%out + %zu], %%w;\n",
          w->batch->output_columns++ * column_bytes(w));
}

static void store_results(writer *w) {
  if (w->form.types[0] == IR_B128 && w->result_count)
    fprintf(w->out, "mov.b128 {%%d0, %%d1}, %%wide0;\n");
  for (unsigned i = 0; i < w->result_count && !w->setting->hides_result; i++) {
    char name[16];
    sprintf(name, "%%d%u", i);
    store_output(w, register_type(w, w->results[i]), name);
  }
  if (ir_form_writes_carry(&w->form)) store_output(w, "b32", "%m");
  if (w->setting->after && strstr(w->setting->after, "%x")) store_output(w, "b64", "%x");
}

static void store_cell(writer *w, location l) {
  const char *space = ir_word_names[l.space];
  unsigned words = w->batch->family->cell_bytes / sizeof(uint64_t);
  fprintf(w->out,
          "{ mov.u32 %%n, 0; next: mad.wide.u32 %%w, %%n, 8, %%%s; ld%s.%s.b64 %%x, [%%w];\n"
          "mad.wide.u32 %%w, %%n, %zu, %%out; st.global.b64 [%%w + %zu], %%x;\n" UNTIL_DONE,
          space, l.space == IR_W_LOCAL ? "" : ".volatile", space, column_bytes(w),
          w->batch->output_columns * column_bytes(w), words);
  w->batch->output_columns += words;
}

static void write_instruction(writer *w, location l) {
  const ir_form *form = &w->form;
  write_text(w, l, w->setting->before);
  // A flag comes from and goes to the same kind of instruction, which is all that PTX defines.
  bool subtracts = form->op == IR_OP_SUB || form->op == IR_OP_SUBC;
  if (ir_form_reads_carry(form))
    fprintf(w->out, "%s.cc.u32 %%n, %%odd, %d;\n", subtracts ? "sub" : "add", subtracts ? 1 : -1);
  fprintf(w->out, "%s;\n", w->instruction);
  if (ir_form_writes_carry(form))
    fprintf(w->out, "%s.u32 %%m, 0, 0;\n", subtracts ? "subc" : "addc");
}

static void write_case(FILE *out, batch *b, test_case *c) {
  writer w = {out, b, c, setting_of(&c->form), c->seed, c->form, "", {0}, 0};
  fprintf(out, "{ // %s\n", c->name);
  prepare_instruction(&w);
  location l = uses_memory(&w) ? locate(&w) : (location){0};
  if (l.space) prepare_memory(&w, l);
  write_text(&w, l, w.setting->prepare);
  synchronise(&w, l);
  write_instruction(&w, l);
  synchronise(&w, l);
  if (w.setting->after) fprintf(out, "mov.u64 %%x, 0;\n");
  write_text(&w, l, w.setting->after);

  c->instruction = arena_string(b->arena, w.instruction, strlen(w.instruction));
  c->first_output = b->output_columns;
  store_results(&w);
  if (writes_cell(&w)) store_cell(&w, l);
  c->output_count = b->output_columns - c->first_output;
  synchronise(&w, l);
  fprintf(out, "}\n");
}

void write_kernel(FILE *out, batch *b) {
  if (b->family->has_objects) return write_texture_kernel(out, b);
  write_start(out, b->family);
  for (size_t i = 0; i < b->count; i++) write_case(out, b, &b->cases[i]);
  fprintf(out, "ret;\n}\n");
}
