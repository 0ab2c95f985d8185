// Several units as one module.
#include <stdlib.h>

#include "support.h"

static const ir_symbol *symbol_named(const ptx_module *module, const char *name) {
  int index = ptx_module_find(module, name);
  assert_true(index >= 0);
  return &ptx_module_symbols(module)->symbols.items[index];
}

static void the_strongest_definition_counts(void **state) {
  (void)state;
  diag error;
  ptx_module *module = open_units(
      UNITS(PREAMBLE ".weak .global .u8 x = 1; .weak .global .u8 w = 1; .common .global .u8 c[2];"
                     ".extern .global .align 64 .u8 e[]; .extern .func missing();",
            PREAMBLE
            ".visible .global .u8 x = 2; .weak .global .u8 w = 2; .common .global .u8 c[9];",
            PREAMBLE ".weak .global .u8 x = 3; .visible .global .u8 e[5];"),
      &error);
  assert_non_null(module);
  assert_int_equal(symbol_named(module, "x")->variable.initial[0], 2);
  assert_int_equal(symbol_named(module, "w")->variable.initial[0], 1);
  assert_int_equal(symbol_named(module, "c")->variable.size, 9);
  assert_int_equal(symbol_named(module, "e")->variable.size, 5);
  assert_int_equal(symbol_named(module, "e")->variable.alignment, 64);
  assert_true(symbol_named(module, "e")->is_defined);
  assert_false(symbol_named(module, "missing")->is_defined);
  ptx_module_close(module);
}

static void clashes_name_both_places(void **state) {
  (void)state;
  diag error;
  assert_null(open_units(
      UNITS(PREAMBLE ".visible .func f() {}", PREAMBLE "\n.visible .func f() {}"), &error));
  assert_string_equal(error.text, "b.ptx:5: 'f' is already defined at a.ptx:4");
  assert_null(
      open_units(UNITS(PREAMBLE ".extern .func f();", PREAMBLE ".visible .global .u8 f;"), &error));
  assert_string_equal(error.text, "b.ptx:4: 'f' is declared as something else at a.ptx:4");
}

static void private_names_stay_apart(void **state) {
  (void)state;
  loaded l =
      try_load(UNITS(PREAMBLE ".global .u8 own = 1; .extern .func f();"
                              ".entry k() { st.global.u8 [own], 0; call f; }",
                     PREAMBLE ".global .u8 own = 2; .visible .func f() { st.global.u8 [own], 0; }"),
               "k", false);
  assert_non_null(l.program);
  char *text = printed(l.program);
  loaded again = load(text, false);
  for (unsigned i = 0; i < 2; i++) {
    uint32_t own = again.program->functions.items[i]->blocks.items[0]->first->src[0].id;
    assert_int_equal(again.program->module->symbols.items[own].variable.initial[0], i + 1);
  }
  free(text);
  unload(&again);
  unload(&l);
}

static void the_hash_covers_every_unit(void **state) {
  (void)state;
  diag error;
  ptx_module *a = open_units(UNITS(PREAMBLE ".global .u8 x;", PREAMBLE), &error);
  ptx_module *b = open_units(UNITS(PREAMBLE ".global .u8 y;", PREAMBLE), &error);
  assert_memory_not_equal(ptx_module_symbols(a)->hash, ptx_module_symbols(b)->hash, 16);
  ptx_module_close(a);
  ptx_module_close(b);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_strongest_definition_counts),
      cmocka_unit_test(clashes_name_both_places),
      cmocka_unit_test(private_names_stay_apart),
      cmocka_unit_test(the_hash_covers_every_unit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
