#include "fixture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum { SECONDS_FOR_A_TEST = 120 };

static fixture current;

int fixture_clear(void **state) {
  alarm(SECONDS_FOR_A_TEST);
  current.device->ops->reset(current.device);
  memset((void *)current.words, 0, FIXTURE_WORDS * sizeof(uint32_t));
  *state = &current;
  return 0;
}

static char *read_ptx(const char *name) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", TEST_FOLDER, name);
  size_t size = 0;
  diag error;
  char *text = file_read(path, 1 << 20, &size, &error);
  if (!text) fail_msg("%s", error.text);
  return text;
}

static int run_on(const char *name, unsigned threads, const char *ptx,
                  const struct CMUnitTest *tests, size_t count) {
  printf("%s with %u threads\n", name, threads);
  current = (fixture){.device = rig_open(name, threads)};
  current.words = rig_allocate(current.device, FIXTURE_WORDS * sizeof(uint32_t));
  if (ptx) current.module = rig_load(current.device, ptx);
  int failures = _cmocka_run_group_tests(name, tests, count, NULL, NULL);
  if (ptx) rig_unload(&current.module);
  current.device->ops->close(current.device);
  return failures;
}

int fixture_run(const char *ptx_file, const struct CMUnitTest *tests, size_t count) {
  char *ptx = ptx_file ? read_ptx(ptx_file) : NULL;
  int failures = 0;
  for (unsigned threads = 1; threads <= 3; threads += 2) {
    failures += run_on("ref", threads, ptx, tests, count);
    if (ptx) failures += run_on("cpu", threads, ptx, tests, count);
  }
  free(ptx);
  return failures;
}

device_launch fixture_launch(fixture *f, const char *kernel, uint32_t blocks, uint32_t threads,
                             uint32_t number) {
  f->params.words = f->words;
  f->params.number = number;
  return (device_launch){.kernel = rig_kernel(&f->module, kernel),
                         .grid = {blocks},
                         .block = {threads},
                         .params = &f->params};
}

void expect_success(fixture *f, device_launch launch) {
  device_result result = rig_run(f->device, launch);
  if (result.fault || result.not_compiled) fail_msg("%s", result.message.text);
  assert_null(result.output);
}

void expect_fault(fixture *f, const char *kernel, uint32_t threads, uint32_t number,
                  ir_fault fault) {
  device_result result = rig_run(f->device, fixture_launch(f, kernel, 4, threads, number));
  assert_int_equal(result.fault, fault);
  assert_non_null(strstr(result.message.text, kernel));
}
