// Counting probes. Unlike those of ir/probe.h they need no listener on the host: they are calls of
// device functions (margay/probe.h), put into the IR of a module, which is then printed as PTX. So
// any device can run them, and counts the same things.
#pragma once

#include "base/map.h"
#include "ptx/ptx.h"

typedef enum ptx_point {
  PTX_AT_BLOCK,
  PTX_AT_BRANCH,
  PTX_AT_ACCESS,
  PTX_AT_EXIT,
  PTX_POINT_COUNT
} ptx_point;

extern const char *const ptx_point_names[PTX_POINT_COUNT];

// One probe at one place.
typedef struct ptx_counter {
  ptx_point point;
  const char *name, *function;
  const char *file; // the user's, or else that of the PTX
  uint32_t line;
  uint32_t site; // numbers the function's places of this kind, from 0
} ptx_counter;

// Zero it first, and free the arena last.
typedef struct ptx_counters {
  arena arena;
  VEC(ptx_counter) list;
} ptx_counters;

typedef struct ptx_probe_request {
  const ptx_text *probes;
  size_t probe_count;
  const char *kernel;   // leave out all that this kernel does not use; or NULL
  const map *registers; // from a kernel's name to how many it uses without probes
  unsigned capability;  // of the GPU that will run it: 90 for an H100
} ptx_probe_request;

// One of Margay's own probes, or a text of length 0.
ptx_text ptx_builtin_probe(const char *name, size_t length);
// Whether a text has at least one probe, and all are declared as they should be.
bool ptx_probe_check(const ptx_text *probe, diag *error);

// A new module with the same names as `source`, whose kernels count into PTX_COUNTS.
ptx_module *ptx_add_probes(const ptx_module *source, const ptx_probe_request *request,
                           ptx_counters *counters, diag *error);

// A variable of 64-bit words, with a copy of each counter for each multiprocessor, in cache lines
// that the multiprocessor has to itself.
#define PTX_COUNTS "margay_counts"
enum { PTX_COUNT_COPIES = 256, PTX_COUNTS_IN_LINE = 16 };

static inline uint64_t ptx_count_index(uint32_t counter, uint32_t processor) {
  uint64_t line = (uint64_t)(counter / PTX_COUNTS_IN_LINE) * PTX_COUNT_COPIES + processor;
  return line * PTX_COUNTS_IN_LINE + counter % PTX_COUNTS_IN_LINE;
}

static inline uint64_t ptx_count_bytes(const ptx_counters *counters) {
  uint32_t lines = counters->list.count / PTX_COUNTS_IN_LINE + 1;
  return sizeof(uint64_t) * ptx_count_index(lines * PTX_COUNTS_IN_LINE, 0);
}

// What a counter says about the spread of work over `processors` multiprocessors.
typedef struct ptx_load {
  uint64_t total;
  double imbalance;   // the busiest one's count over the mean of those that had any
  double utilisation; // the mean of all over the busiest one's
} ptx_load;

ptx_load ptx_count_load(const uint64_t *counts, uint32_t counter, unsigned processors);
