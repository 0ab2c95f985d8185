// What the tests of the PTX layer share.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/bits.h"
#include "ptx/ptx.h"

#define PREAMBLE ".version 8.8\n.target sm_90\n.address_size 64\n"
// A module whose kernel `k` has this body, which starts on line 5.
#define KERNEL(body)                                                                               \
  PREAMBLE ".entry k() { .reg .pred p, q; .reg .b32 r<4>; .reg .b64 a; .reg .f32 f;\n" body "\n}"

typedef struct loaded {
  ptx_module *module;
  ir_program *program;
  diag error; // if `program` is NULL
} loaded;

// The units, which end with NULL, are named "a.ptx", "b.ptx" and so on.
ptx_module *open_units(const char *const *texts, diag *error);
loaded try_load(const char *const *texts, const char *kernel, bool lowers);
// The kernel `k` of one unit. It must load, and it is verified.
loaded load(const char *text, bool lowers);
void unload(loaded *l);

#define UNITS(...) ((const char *const[]){__VA_ARGS__, NULL})

// The caller frees these.
char *printed(const ir_program *program);
char *contents_of(const char *path, size_t *size);

unsigned count_instructions(const ir_program *program, ir_op op);
void assert_contains(const char *text, const char *part);
