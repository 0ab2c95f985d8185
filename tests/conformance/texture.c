// Writes a batch of texture and surface cases as one kernel. Each case has an object of its own,
// whose handle is in the scratch memory, and each thread names one texel in it or just beyond it.
// Filters, mipmaps and address modes are left to tests/programs/wide/texture_forms.cu.
#include <string.h>

#include "conformance.h"
#include "ir/build.h"
#include "ir/opcode.h"

enum { OBJECT_COLUMNS = 2 }; // hold the largest surface

static unsigned element_count(const ir_form *form) {
  return ir_has(form, IR_W_V4) ? 4 : 1 + ir_has(form, IR_W_V2);
}

static object shape_of(const test_case *c) {
  static const struct {
    ir_word word;
    object shape;
  } shapes[] = {
      {IR_W_1D, {{256, 0, 0}, .axes = 1}},
      {IR_W_2D, {{32, 8, 0}, .axes = 2}},
      {IR_W_3D, {{8, 8, 4}, .axes = 3}},
      {IR_W_A1D, {{64, 0, 4}, .axes = 1, .is_layered = true}},
      {IR_W_A2D, {{8, 8, 4}, .axes = 2, .is_layered = true}},
      {IR_W_CUBE, {{8, 8, 6}, .axes = 3, .is_cube = true}},
      {IR_W_ACUBE, {{8, 8, 12}, .axes = 3, .is_layered = true, .is_cube = true}},
  };
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    if (ir_has(&c->form, shapes[i].word)) return shapes[i].shape;
  return (object){{16, 8, 2}, .axes = 3};
}

object object_of(const test_case *c) {
  static const ir_type converted[] = {IR_U8, IR_S8, IR_U16, IR_S16, IR_U32, IR_S32, IR_F16, IR_F32};
  const ir_form *form = &c->form;
  ir_type type = form->types[0];
  object o = shape_of(c);
  o.is_surface = form->op >= IR_OP_SULD;
  o.is_written = form->op == IR_OP_SUST || form->op == IR_OP_SURED;
  if (!o.is_surface) {
    o.channels = 4;
    o.channel = type == IR_U32 || type == IR_S32 ? type : c->seed & 8 ? IR_F16 : IR_F32;
    // Integers index a line only in linear memory. `.base` shows what they make of an array.
    o.is_buffer = ir_has(form, IR_W_1D) && form->types[1] == IR_S32 && !ir_has(form, IR_W_BASE);
  } else if (form->op == IR_OP_SUST && ir_has(form, IR_W_P)) {
    o.channels = element_count(form);
    o.channel = converted[c->seed % COUNT_OF(converted)];
  } else {
    unsigned bits = ir_types[type].bits;
    o.channels = element_count(form) * (bits == 64 ? 2 : 1);
    o.channel = ir_integer_type(MIN_OF(bits, 32), c->seed & 1);
  }
  return o;
}

// Sets %i0 to %i2 and %f0 to %f2 to the coordinates, and %layer.
static void write_place(FILE *out, const test_case *c, const object *o) {
  const ir_form *form = &c->form;
  unsigned rows = MAX_OF(o->size[1], 1);
  fprintf(out, "rem.u32 %%i0, %%thread, %u; div.u32 %%i2, %%thread, %u;\n", o->size[0], o->size[0]);
  fprintf(out, "rem.u32 %%i1, %%i2, %u; div.u32 %%i2, %%i2, %u; mov.u32 %%layer, %%i2;\n", rows,
          rows);
  for (unsigned axis = 0; axis < 3; axis++)
    fprintf(out, "cvt.rn.f32.u32 %%f%1$u, %%i%1$u; fma.rn.f32 %%f%1$u, %%f%1$u, %2$s;\n", axis,
            !o->is_cube ? "1.25, -0.375"
            : axis < 2  ? "1.0, -3.3"
                        : "2.3, -3.1");
  // Clamped stores from beyond the edge would race with those at the edge.
  bool stays_inside =
      ir_has(form, IR_W_TRAP) || (form->op == IR_OP_SUST && ir_has(form, IR_W_CLAMP));
  if (!stays_inside) fprintf(out, "add.s32 %%i0, %%i0, %d;\n", c->seed & 2 ? 2 : -1);
  if (o->is_surface && !ir_has(form, IR_W_P))
    fprintf(out, "mul.lo.s32 %%i0, %%i0, %u;\n", texel_bytes(o));
}

// Vectors have one, two or four elements, so the last of three is repeated.
static void write_vector(FILE *out, const char *name, unsigned count, bool has_layer) {
  fprintf(out, "{%s", has_layer ? "%layer, " : "");
  for (unsigned i = 0; i < count + (count + has_layer == 3); i++)
    fprintf(out, "%s%%%s%u", i ? ", " : "", name, MIN_OF(i, count - 1));
  fprintf(out, "}");
}

static void write_address(FILE *out, const ir_form *form, const object *o) {
  fprintf(out, "[%%handle, ");
  write_vector(out, form->types[1] == IR_F32 ? "f" : "i", o->axes, o->is_layered);
  fprintf(out, "]");
}

static void write_fetch_options(FILE *out, const test_case *c, const object *o) {
  const ir_form *form = &c->form;
  if (ir_has(form, IR_W_LEVEL)) fputs(form->types[1] == IR_F32 ? ", %f1" : ", 0", out);
  for (unsigned i = 0; i < 2 && ir_has(form, IR_W_GRAD); i++) {
    fputs(", ", out);
    write_vector(out, "f", o->axes, false);
  }
  static const char *const offsets[] = {"", ", {-2}", ", {3, -1}", ", {1, -2, 1, 0}"};
  if (!o->is_cube && c->seed & 4) fputs(offsets[o->axes], out);
}

static const char *instruction_of(batch *b, const test_case *c, const object *o) {
  const ir_form *form = &c->form;
  char text[256];
  FILE *out = fmemopen(text, sizeof text, "w");
  fprintf(out, "%s ", c->mnemonic);
  if (form->op == IR_OP_TXQ || form->op == IR_OP_SUQ) {
    fprintf(out, "%%d0, [%%handle]%s", ir_has(form, IR_W_LEVEL) ? ", 0" : "");
  } else if (o->is_written) {
    write_address(out, form, o);
    fputs(form->op == IR_OP_SURED ? ", %d0" : ", ", out);
    if (form->op == IR_OP_SUST) write_vector(out, "d", element_count(form), false);
  } else {
    write_vector(out, "d", element_count(form), false);
    fputs(", ", out);
    write_address(out, form, o);
    if (!o->is_surface) write_fetch_options(out, c, o);
  }
  fclose(out);
  return arena_string(b->arena, text, strlen(text));
}

static void write_case(FILE *out, batch *b, size_t index) {
  test_case *c = &b->cases[index];
  object o = object_of(c);
  unsigned bits = MAX_OF(ir_types[c->form.types[0]].bits, 16), count = element_count(&c->form);
  fprintf(out, "{ // %s\n.reg .b%u %%d<4>; ld.global.b64 %%handle, [%%handles + %zu];\n", c->name,
          bits, index * sizeof(uint64_t));
  write_place(out, c, &o);
  for (unsigned i = 0; i < count && o.is_written; i++) {
    ir_type type = bits == 32 ? IR_F32 : IR_B64;
    c->sources[c->source_count++] = column_offset(b, (column){type, FACTORS, i, 8});
    fprintf(out, "ld.global.b%u %%d%u, [%%in + %zu];\n", bits, i, c->sources[i]);
  }
  c->instruction = instruction_of(b, c, &o);
  fprintf(out, "%s;\n", c->instruction);

  c->first_output = b->output_columns;
  c->output_count = o.is_written ? OBJECT_COLUMNS : count;
  b->output_columns += c->output_count;
  for (unsigned i = 0; i < count && !o.is_written; i++)
    fprintf(out, "st.global.b%u [%%out + %zu], %%d%u;\n", bits,
            (c->first_output + i) * b->family->threads * sizeof(uint64_t), i);
  fprintf(out, "}\n");
}

void write_texture_kernel(FILE *out, batch *b) {
  fprintf(out,
          ".version 8.8\n.target sm_90\n.address_size 64\n"
          ".visible .entry run(.param .b64 inputs, .param .b64 outputs, .param .b64 scratch) {\n"
          ".reg .b64 %%in, %%out, %%handles, %%handle;\n"
          ".reg .b32 %%thread, %%layer, %%i<3>; .reg .f32 %%f<3>;\n"
          "mov.u32 %%i0, %%tid.x; mov.u32 %%i1, %%ctaid.x; mad.lo.u32 %%thread, %%i1, %u, %%i0;\n"
          "ld.param.b64 %%in, [inputs]; mad.wide.u32 %%in, %%thread, 8, %%in;\n"
          "ld.param.b64 %%out, [outputs]; mad.wide.u32 %%out, %%thread, 8, %%out;\n"
          "ld.param.b64 %%handles, [scratch];\n",
          BLOCK_THREADS);
  for (size_t i = 0; i < b->count; i++) write_case(out, b, i);
  fprintf(out, "ret;\n}\n");
}
