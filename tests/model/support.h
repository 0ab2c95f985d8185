// What the tests of the models share.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/shuffle.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint64_t random_below(uint64_t limit) {
  static uint64_t count;
  return mix_bits(++count) % limit;
}
