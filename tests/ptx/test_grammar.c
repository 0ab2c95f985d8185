// grammar.ptx gives what it gave on an H100, as written and after printing; and ptxas accepts what
// is printed.
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "device/device.h"
#include "support.h"

enum { WORDS = 16 };

static const struct {
  const char *kernel;
  uint64_t words[WORDS];
} recorded[] = {
    {"constants",
     {0xFFFFFFFFFFFFFFFE, 0x30, 0x5, 0xA00FF00110007, 0xBE800000, 0x3EAAAAAB, 0x3FF8000000000001,
      0xFFFFFFFD00000020, 0xFFFFFFFE, 0xFFFFFFFFFFFFFFFE, 0x123456789ABCDEF0, 0xFFFFFFFFFFFFFFFC,
      0x7FFFFFFFFFFFFFFC, 0x0, 0xC087700000000000, 0x3DCCCCCD}},
    {"registers",
     {0x200000001, 0x400000003, 0x400000002, 0x0, 0x400000003, 0x200000001, 0x3900000004,
      0x10000000F, 0x2100000038}},
    {"calls", {0x1E, 0xE10, 0x66800166020166, 0xFFFFFFFFFFFFFED4, 0xFFFF8001, 0x66}},
    {"memory", {0x4D, 0x500000006, 0x0, 0x0, 0xB, 0x16}},
    {"fusion",
     {0x3F8000003F800800, 0xBA0004003A000400, 0x3F8010003A000000, 0x3A000000, 0xBA000400,
      0x33800000, 0x3A000000}},
};

typedef struct outcome {
  atomic_bool is_done;
  device_result result;
} outcome;

static void note_done(void *context, device_result *result) {
  outcome *o = context;
  o->result = *result;
  o->is_done = true;
}

static bool is_done(void *context) {
  return ((outcome *)context)->is_done;
}

// Runs one thread of a kernel that takes a pointer to `words`.
static void run(device *d, const char *text, const char *name, uint64_t words[WORDS]) {
  diag error;
  device_kernel_info info;
  ptx_module *source = open_units(UNITS(text), &error);
  device_module *module = source ? d->ops->load(d, source, &error) : NULL;
  device_kernel *kernel =
      module ? d->ops->kernel(module, (uint32_t)ptx_module_find(source, name), &info, &error)
             : NULL;
  if (!kernel) fail_msg("%s", error.text);
  size_t bytes = WORDS * sizeof *words;
  uint64_t address = d->ops->allocate(d, bytes, DEVICE_MEMORY_MANAGED);
  memset((void *)(uintptr_t)address, 0, bytes);
  outcome o = {0};
  device_launch launch = {kernel, {1, 1, 1}, {1, 1, 1}, .dynamic_shared = 64, .params = &address};
  d->ops->launch(d, &launch, (device_completion){.done = note_done, .context = &o});
  d->ops->wait(d, is_done, &o);
  if (o.result.fault || o.result.not_compiled) fail_msg("%s", o.result.message.text);
  memcpy(words, (void *)(uintptr_t)address, bytes);
  d->ops->release(d, address, bytes);
  d->ops->unload(d, module);
  ptx_module_close(source);
}

static void assert_recorded_result(const char *text, size_t index) {
  diag error;
  device *d = device_open("ref", &(device_options){.threads = 1}, &error);
  assert_non_null(d);
  uint64_t words[WORDS];
  run(d, text, recorded[index].kernel, words);
  for (unsigned i = 0; i < WORDS; i++)
    if (words[i] != recorded[index].words[i])
      fail_msg("%s, word %u: %#lx, not %#lx", recorded[index].kernel, i, words[i],
               recorded[index].words[i]);
  d->ops->close(d);
}

static char *reprinted(const char *text, const char *kernel) {
  loaded l = try_load(UNITS(text), kernel, false);
  if (!l.program) fail_msg("%s", l.error.text);
  char *result = printed(l.program);
  unload(&l);
  return result;
}

static void assert_ptxas_accepts(const char *text) {
  diag error;
  char path[] = BUILD_FOLDER "/tests/printed.ptx";
  assert_true(file_write(path, text, strlen(text), &error));
  char *argv[] = {PTXAS, "-O0", "-c", "-arch=sm_90", path, "-o", BUILD_FOLDER "/tests/printed.o",
                  NULL};
  pid_t child = 0;
  int status = -1;
  assert_int_equal(posix_spawn(&child, PTXAS, NULL, NULL, argv, environ), 0);
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

static void runs_as_recorded(void **state) {
  for (size_t i = 0; i < COUNT_OF(recorded); i++) assert_recorded_result(*state, i);
}

static void runs_the_same_when_printed(void **state) {
  for (size_t i = 0; i < COUNT_OF(recorded); i++) {
    char *text = reprinted(*state, recorded[i].kernel);
    assert_recorded_result(text, i);
    assert_ptxas_accepts(text);
    free(text);
  }
}

static void source_positions_survive_printing(void **state) {
  (void)state;
  char *once = reprinted(KERNEL(".loc 2 10 1\n"
                                ".loc 1 20 2, function_name $a, inlined_at 2 10 1\n"
                                ".loc 1 30 3, function_name $a+4, inlined_at 1 20 2\n"
                                "mov.b32 r0, 1;") "\n.file 1 \"in\\\\ner.h\", 5, 6\n"
                                                  ".file 2 \"/src\" \"outer.cu\"\n"
                                                  ".section .debug_str { $a: .b8 1, 2 }",
                         "k");
  assert_ptxas_accepts(once);
  loaded l = load(once, false);
  uint32_t id = l.program->functions.items[0]->blocks.items[0]->first->place.source;
  for (uint32_t line = 30; line > 0; line -= 10) {
    assert_int_not_equal(id, 0);
    const ir_source *source = &l.program->sources.items[id - 1];
    assert_int_equal(source->line, line);
    assert_string_equal(source->file, line == 10 ? "/src/outer.cu" : "in\\ner.h");
    id = source->inlined_at;
  }
  assert_int_equal(id, 0);
  char *twice = printed(l.program);
  assert_string_equal(once, twice);
  free(once);
  free(twice);
  unload(&l);
}

static int read_grammar(void **state) {
  size_t size = 0;
  *state = contents_of(TEST_FOLDER "/grammar.ptx", &size);
  return 0;
}

static int free_grammar(void **state) {
  free(*state);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(runs_as_recorded),
      cmocka_unit_test(runs_the_same_when_printed),
      cmocka_unit_test(source_positions_survive_printing),
  };
  return cmocka_run_group_tests(tests, read_grammar, free_grammar);
}
