// The conformance test: every form in the opcode table, run on special and random operands through
// the CUDA driver API. The same program records digests on an H100 and checks them under Margay.
#pragma once

#include <stdio.h>

#include "base/bits.h"
#include "ir/syntax.h"

// Kernels are small because the time to compile one grows faster than its size.
enum { BLOCK_THREADS = 128, MOST_LEAVES = 32, CASES_PER_KERNEL = 8 };

// Cases that share a file of digests and a shape of launch.
typedef struct family {
  const char *name;
  unsigned threads;
  unsigned cell_bytes; // of memory for each thread to load, store and update
  bool in_clusters;    // of two blocks
  bool has_objects;    // a texture or surface for each case
} family;

// One instruction. Its kernel reads sources from columns and writes all that the instruction did to
// columns, each of which has a 64-bit word for every thread.
typedef struct test_case {
  const char *name; // the mnemonic, and `#N` for a repeat with other choices
  const char *mnemonic;
  const char *special; // the source of a mov, or NULL
  ir_form form;
  const ir_syntax *line;
  uint64_t seed; // decides optional operands, selectors and immediates

  // Set by write_kernel.
  const char *instruction;
  size_t sources[MOST_LEAVES], source_count; // the offset of each column among the inputs
  size_t first_output, output_count;         // in columns
} test_case;

typedef VEC(test_case) test_cases;

// cases.c
extern const family families[];
extern const size_t family_count;
// With `thinning` above 1, about one case in that many.
test_cases list_cases(arena *a, const family *f, unsigned thinning);

// values.c
typedef enum flavour {
  MIXED,     // every pair of special values, then random ones
  CLUSTERED, // many lanes of a warp are equal
  FACTORS,   // packed matrix elements, whose range changes from warp to warp
  METADATA,  // of a sparse matrix
} flavour;

typedef struct column {
  ir_type type;
  flavour flavour;
  unsigned position; // among the operands
  unsigned bytes;    // for each thread: 8 for a register, or the size of a cell
} column;

uint64_t mix(uint64_t x);
uint64_t digest_bytes(const void *data, size_t size);
// The same bytes on every machine.
void fill_column(column c, unsigned threads, uint8_t *bytes);

// settings.c: what an instruction needs around it, beyond operands of the right types.
typedef struct setting {
  ir_op op;
  unsigned when;        // a word or type that the form must have, or 0
  const char *given[5]; // sources; `a|b` is one of these, and NULL is the usual for its type
  const char *prepare;  // before other threads may touch this thread's memory
  const char *before, *after;
  bool hides_result; // which is an address or opaque
} setting;

const setting *setting_of(const ir_form *form);

// kernel.c
typedef struct batch {
  arena *arena;
  const family *family;
  test_case *cases;
  size_t count;
  VEC(column) columns;
  size_t input_bytes, output_columns;
} batch;

// A module with the kernel `run(inputs, outputs, scratch)`.
void write_kernel(FILE *out, batch *b);
size_t scratch_bytes(const family *f);
// The offset of a column among the inputs, to which it is added if it is new.
size_t column_offset(batch *b, column c);

// texture.c: the kernels of a family with objects.
typedef struct object {
  unsigned size[3]; // as CUDA describes an array
  unsigned axes;    // of a coordinate, after the layer
  bool is_layered, is_cube, is_surface;
  bool is_buffer;  // in linear memory
  bool is_written; // and then its texels are the case's outputs
  ir_type channel;
  unsigned channels;
} object;

static inline unsigned texel_bytes(const object *o) {
  return o->channels * ir_types[o->channel].bits / 8;
}

object object_of(const test_case *c);
void write_texture_kernel(FILE *out, batch *b);

// bounds.c: replaces each result of an approximate instruction that is within the manual's bound by
// one token, so that digests agree exactly when both sides keep to it.
void blur_results(const test_case *c, const uint8_t *inputs, uint64_t *results, unsigned threads);

// gpu.c: these print why they failed.
bool gpu_open(void);
bool gpu_run(const char *ptx, const batch *b, const uint8_t *inputs, uint64_t *outputs);
