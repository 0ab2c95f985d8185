// What the CUDA program texture_forms cannot reach: queries, formatted stores, reductions, faults
// and special values. Every expected value is what an H100 gave.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "ir/opcode.h"
#include "ir/semantics/formats.h"
#include "ir/texture/texture.h"

enum { MOST_OPERANDS = 8 };

typedef struct outcome {
  uint64_t results[4];
  ir_fault fault;
} outcome;

static jmp_buf escape;

__attribute__((noreturn)) static void leave(ir_cta *cta, ir_fault fault) {
  (void)cta;
  longjmp(escape, (int)fault);
}

static ir_fault run_step(const ir_step *step) {
  switch (setjmp(escape)) {
  case 0: ir_meaning_of(step->form)(step); return IR_FAULT_NONE;
  case IR_FAULT_MISALIGNED: return IR_FAULT_MISALIGNED;
  default: return IR_FAULT_ADDRESS;
  }
}

// `groups` has a digit for the length of each written operand. `values` follow the handle.
static outcome execute(const char *mnemonic, const char *groups, const ir_texture *texture,
                       const uint64_t values[MOST_OPERANDS]) {
  ir_form form;
  diag error;
  assert_true(ir_form_parse(mnemonic, strlen(mnemonic), &form, &error));
  for (unsigned g = 0; groups[g]; g++) {
    form.groups[g] = (uint8_t)(groups[g] - '0');
    *(g == 0 && ir_form_has_result(&form) ? &form.dst_count : &form.src_count) += form.groups[g];
  }
  assert_true(ir_form_check(&form, &error));
  outcome o = {0};
  uint64_t handle = (uintptr_t)texture, *dst[4];
  const uint64_t *src[1 + MOST_OPERANDS] = {&handle};
  for (unsigned i = 0; i < 4; i++) dst[i] = &o.results[i];
  for (unsigned i = 0; i < MOST_OPERANDS; i++) src[1 + i] = &values[i];
  ir_cta cta = {.grid = &(ir_grid){.fault = leave}};
  o.fault = run_step(&(ir_step){&form, &cta, 0, 1, dst, src});
  return o;
}

#define EXECUTE(mnemonic, groups, texture, ...)                                                    \
  execute(mnemonic, groups, texture, (uint64_t[MOST_OPERANDS]){__VA_ARGS__})
#define F(x) ir_f32_bits(x)

static ir_texture plane(ir_texel_format format, void *texels, uint32_t width, uint32_t height) {
  return (ir_texture){IR_TEXTURE_MARK,  format,
                      .dimensions = 2,  .edges = {IR_EDGE_CLAMP, IR_EDGE_CLAMP},
                      .level_count = 1, .levels = {{(uintptr_t)texels, {width, height, 1}, width}}};
}

static void sizes(void **state) {
  (void)state;
  static const struct {
    uint8_t dimensions;
    bool is_layered, is_cube;
    uint32_t size[3], as_texture[3], as_surface[3];
  } cases[] = {
      {1, false, false, {6, 1, 1}, {6, 1, 0}, {6, 0, 0}},
      {2, false, false, {6, 5, 1}, {6, 5, 0}, {6, 5, 0}},
      {3, false, false, {6, 5, 4}, {6, 5, 4}, {6, 5, 4}},
      {1, true, false, {6, 1, 3}, {6, 3, 0}, {6, 3, 0}},
      {2, true, false, {6, 5, 4}, {6, 5, 4}, {6, 5, 4}},
      {2, false, true, {4, 4, 6}, {4, 4, 0}, {4, 4, 6}},
      {2, true, true, {4, 4, 12}, {4, 4, 2}, {4, 4, 12}},
  };
  static const char *const texture[] = {"txq.width.b32", "txq.height.b32", "txq.depth.b32"};
  static const char *const surface[] = {"suq.width.b32", "suq.height.b32", "suq.depth.b32"};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ir_texture t = {IR_TEXTURE_MARK, .dimensions = cases[i].dimensions,
                    .is_layered = cases[i].is_layered, .is_cube = cases[i].is_cube,
                    .level_count = 1};
    memcpy(t.levels[0].size, cases[i].size, sizeof cases[i].size);
    for (unsigned axis = 0; axis < 3; axis++) {
      assert_int_equal(EXECUTE(texture[axis], "11", &t, 0).results[0], cases[i].as_texture[axis]);
      assert_int_equal(EXECUTE(surface[axis], "11", &t, 0).results[0], cases[i].as_surface[axis]);
    }
    assert_int_equal(EXECUTE("txq.level.width.b32", "111", &t, 1).results[0], 0);
  }
}

static void formatted_stores_convert(void **state) {
  (void)state;
  const struct {
    uint8_t kind, bits;
    uint32_t value, stored;
  } cases[] = {
      {IR_TEXEL_UNSIGNED, 8, 256, 255},          {IR_TEXEL_UNSIGNED, 16, -1U, 65535},
      {IR_TEXEL_SIGNED, 8, -129U, 0x80},         {IR_TEXEL_SIGNED, 16, 40000, 32767},
      {IR_TEXEL_UNORM, 8, F(0.5F), 127},         {IR_TEXEL_UNORM, 8, F(0.002F), 0},
      {IR_TEXEL_UNORM, 16, F(0.0019F), 124},     {IR_TEXEL_UNORM, 16, F(NAN), 0},
      {IR_TEXEL_SNORM, 8, F(-1.5F), 0x81},       {IR_TEXEL_SNORM, 8, F(0.5F), 63},
      {IR_TEXEL_FLOAT, 16, F(70000.0F), 0x7BFF}, {IR_TEXEL_FLOAT, 16, -1U, 0xFFFF},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    uint32_t texel = 0;
    ir_texture t = plane((ir_texel_format){cases[i].kind, cases[i].bits, 1}, &texel, 1, 1);
    EXECUTE("sust.p.2d.b32.zero", "31", &t, 0, 0, cases[i].value);
    assert_int_equal(texel, cases[i].stored);
  }
}

static void reductions_and_edges(void **state) {
  (void)state;
  int32_t texels[3][5] = {{0}, {0, 5}};
  ir_texture t = plane((ir_texel_format){IR_TEXEL_SIGNED, 32, 1}, texels, 5, 3);
  EXECUTE("sured.p.min.2d.b32.zero", "31", &t, 1, 1, -128U);
  assert_int_equal(texels[1][1], -128);
  EXECUTE("sured.b.add.2d.u32.clamp", "31", &t, 40, 7, 88);
  EXECUTE("sured.b.add.2d.u32.zero", "31", &t, 40, 7, 1);
  assert_int_equal(texels[2][4], 88);
  assert_int_equal(EXECUTE("suld.b.2d.b32.trap", "13", &t, 20, 0).fault, IR_FAULT_ADDRESS);
  assert_int_equal(EXECUTE("sust.b.2d.b32.trap", "31", &t, 0, 3, 0).fault, IR_FAULT_ADDRESS);
  assert_int_equal(EXECUTE("suld.b.2d.b32.zero", "13", &t, 2, 0).fault, IR_FAULT_MISALIGNED);
}

static void special_texels_blend(void **state) {
  (void)state;
  static const struct {
    float texels[2];
    unsigned fraction;
    uint32_t result;
  } cases[] = {
      {{1, NAN}, 0, 0x3F800000},
      {{1, NAN}, 240, 0x7FFFFFFF},
      {{INFINITY, -INFINITY}, 175, 0x7FFFFFFF},
      {{1, -INFINITY}, 103, 0xFF800000},
      {{-0.0F, -3e-39F}, 85, 0x80000000},
      {{-0.0F, 0}, 165, 0},
      {{1e-40F, 1e-40F}, 240, 0},
      {{1.2e-38F, 0}, 114, 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    ir_texture t = plane((ir_texel_format){IR_TEXEL_FLOAT, 32, 1}, (void *)cases[i].texels, 2, 1);
    t.blends_texels = true;
    float x = 0.5F + (float)cases[i].fraction / 256;
    assert_int_equal(EXECUTE("tex.1d.v4.f32.f32", "42", &t, F(x)).results[0], cases[i].result);
  }
}

static void special_coordinates(void **state) {
  (void)state;
  static const float places[] = {-1e-40F, -1e-20F, 1, INFINITY, -INFINITY, NAN, 1e5F + 0.25F, 3e9F};
  static const uint32_t chosen[][COUNT_OF(places)] = {
      [IR_EDGE_WRAP] = {0, 4, 0, 0, 0, 0, 1, 0},
      [IR_EDGE_CLAMP] = {0, 0, 4, 4, 0, 0, 4, 4},
      [IR_EDGE_MIRROR] = {0, 0, 4, 0, 0, 0, 1, 0},
  };
  uint32_t ramp[] = {0, 1, 2, 3, 4};
  ir_texture t = plane((ir_texel_format){IR_TEXEL_UNSIGNED, 32, 1}, ramp, 5, 1);
  t.is_normalised = true;
  for (t.edges[0] = 0; t.edges[0] < COUNT_OF(chosen); t.edges[0]++)
    for (size_t i = 0; i < COUNT_OF(places); i++)
      assert_int_equal(EXECUTE("tex.2d.v4.u32.f32", "43", &t, F(places[i]), F(0.5F)).results[0],
                       chosen[t.edges[0]][i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sizes),
      cmocka_unit_test(formatted_stores_convert),
      cmocka_unit_test(reductions_and_edges),
      cmocka_unit_test(special_texels_blend),
      cmocka_unit_test(special_coordinates),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
