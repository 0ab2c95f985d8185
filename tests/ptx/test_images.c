// What nvcc makes of kernel.cu, through the readers of fat binaries and ELF files.
#include <stdlib.h>

#include "ptx/fatbin.h"
#include "support.h"

#define IMAGE(name) IMAGE_FOLDER "/image_" name

// Frees the bundle.
static void assert_has_the_kernel(ptx_bundle *bundle, unsigned target) {
  diag error;
  ptx_module *module = ptx_module_open(bundle->units.items, bundle->units.count, &error);
  arena_free(&bundle->arena);
  if (!module) fail_msg("%s", error.text);
  const ir_module *symbols = ptx_module_symbols(module);
  assert_int_equal(symbols->target, target);
  assert_true(ptx_module_check(module, &error));
  assert_int_equal(symbols->symbols.items[ptx_module_find(module, "scale")].kernel.param_bytes, 8);
  assert_int_equal(symbols->symbols.items[ptx_module_find(module, "factor")].variable.initial[0],
                   3);
  ptx_module_close(module);
}

static void every_packing_gives_its_ptx(void **state) {
  (void)state;
  static const struct {
    const char *path;
    int compression; // -1 for a cubin
    unsigned target, register_counts;
  } cases[] = {
      {IMAGE("zstd"), PTX_ZSTD, 90, 0},   {IMAGE("lz4"), PTX_LZ4, 90, 1},
      {IMAGE("plain"), PTX_PLAIN, 75, 0}, {IMAGE("later"), PTX_ZSTD, 120, 1},
      {IMAGE("cubin"), -1, 90, 1},
  };
  for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
    const __auto_type c = &cases[i / 2];
    diag error;
    size_t size = 0;
    char *image = contents_of(c->path, &size);
    ptx_bundle bundle = {0};
    ptx_fatbin fatbin;
    if (ptx_fatbin_open(&bundle.arena, (ptx_bytes){(uint8_t *)image, size}, &fatbin, &error))
      assert_int_equal(ptx_fatbin_choose(&fatbin, PTX_ENTRY_PTX, c->target)->compression,
                       c->compression);
    assert_int_equal(ptx_bundle_add(&bundle, "image", image, i % 2 ? size : SIZE_MAX, &error),
                     PTX_IMAGE_OK);
    free(image);
    assert_int_equal(bundle.register_counts.count, c->register_counts);
    VEC_EACH (count, &bundle.register_counts) {
      assert_string_equal(count->kernel, "scale");
      assert_in_range(count->registers, 4, 32);
    }
    assert_has_the_kernel(&bundle, c->target);
  }
}

static void an_object_file_holds_its_fat_binary(void **state) {
  (void)state;
  diag error;
  size_t size = 0;
  char *image = contents_of(IMAGE("object"), &size);
  ptx_elf elf;
  ptx_bundle bundle = {0};
  ptx_fatbins found = {0};
  assert_true(ptx_elf_open((ptx_bytes){(uint8_t *)image, size}, &elf));
  assert_true(ptx_find_fatbins(&bundle.arena, &elf, &found, &error));
  assert_int_equal(found.count, 1);
  assert_true(found.items[0].is_relocatable);
  assert_int_equal(ptx_bundle_add_fatbin(&bundle, "object", found.items, &error), PTX_IMAGE_OK);
  assert_has_the_kernel(&bundle, 90);
  free(image);
}

static void assert_refused(const char *image, size_t size, ptx_image_status status,
                           const char *message) {
  diag error;
  ptx_bundle bundle = {0};
  assert_int_equal(ptx_bundle_add(&bundle, "image", image, size, &error), status);
  assert_contains(error.text, message);
  arena_free(&bundle.arena);
}

static void failures_say_what_to_do(void **state) {
  (void)state;
  size_t size = 0;
  char *image = contents_of(IMAGE("machine_code"), &size);
  assert_refused(image, size, PTX_IMAGE_NO_PTX, "image: there is no PTX, only machine code");
  assert_refused(image, size, PTX_IMAGE_NO_PTX, "-gencode arch=compute_90,code=compute_90");
  free(image);

  image = contents_of(IMAGE("zstd"), &size);
  for (size_t length = 4; length < size; length += 7)
    assert_refused(image, length, PTX_IMAGE_DAMAGED, "build or copy the file again");
  free(image);
  assert_refused("hello", SIZE_MAX, PTX_IMAGE_DAMAGED, "this is not PTX, a fat binary or a cubin");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_packing_gives_its_ptx),
      cmocka_unit_test(an_object_file_holds_its_fat_binary),
      cmocka_unit_test(failures_say_what_to_do),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
