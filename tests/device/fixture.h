// Runs a group of tests on each device, with one thread and with several.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/bits.h"
#include "rig.h"

enum { FIXTURE_WORDS = 1 << 20 };

// A test's state. Every kernel takes (uint32_t *words, uint32_t number).
typedef struct fixture {
  device *device;
  rig_module module;
  volatile uint32_t *words; // zero at the start of each test
  struct {
    volatile uint32_t *words;
    uint32_t number;
  } params;
} fixture;

int fixture_clear(void **state);
#define DEVICE_TEST(name) cmocka_unit_test_setup(name, fixture_clear)

// `ptx_file` is in the tests' folder, or is NULL. Returns the number of failures.
int fixture_run(const char *ptx_file, const struct CMUnitTest *tests, size_t count);

// A launch with one-dimensional sizes, good until the next one is made.
device_launch fixture_launch(fixture *f, const char *kernel, uint32_t blocks, uint32_t threads,
                             uint32_t number);
void expect_success(fixture *f, device_launch launch);
// The message must name the kernel.
void expect_fault(fixture *f, const char *kernel, uint32_t threads, uint32_t number,
                  ir_fault fault);
