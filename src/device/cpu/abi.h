// What the engine, the compiler plug-in and compiled code know of each other. All three come from
// one build, so none of this is stable.
#pragma once

#include "ir/execute.h"
#include "ptx/ptx.h"

// Compiled code may touch this many bytes beyond what an active lane accesses.
enum { CPU_MARGIN = 256 };

// What a kernel is specialised on. It has no padding, as it is compared and hashed as bytes.
typedef struct cpu_variant {
  uint32_t block[3];
  uint32_t stack_bytes; // the limit for each thread, if the kernel is recursive; else 0
  bool has_clusters;
  bool has_huge_memory; // see ir_shapes
  bool has_bare_memory; // some memory has no CPU_MARGIN around it
  bool is_shuffled;     // the order of the warps is the engine's to choose
  uint32_t probes;      // ir_probes
} cpu_variant;

typedef struct cpu_summary {
  // Whether the entry runs one warp, on a fibre, and may call the functions of strand.h. If not, it
  // runs the whole block in loops split at the barriers.
  uint32_t uses_fibres;
  uint32_t flushes; // the entry must run with the processor flushing subnormals
  uint32_t lanes, regions;
  uint32_t context_bytes; // that the entry needs for a block, or for a warp's stack
  uint32_t local_bytes;   // for each thread
  // Instructions: those that access memory, those of them that go lane by lane (always, or where a
  // test for contiguity fails), and those that call their meaning.
  uint32_t accesses, gathers, tested, calls;
} cpu_summary;

typedef struct cpu_object {
  cpu_summary summary;
  void *elf; // a relocatable object, from malloc
  size_t size;
} cpu_object;

#define CPU_PLUGIN_FILE "libmargay-cpu.so"
#define CPU_PLUGIN_ENTRY "margay_cpu_compile"
// Any thread may call it.
typedef bool cpu_compile_function(const ptx_module *source, uint32_t symbol,
                                  const cpu_variant *variant, cpu_object *object, diag *error);

// The object's entry. `context` is the block's context memory or the cpu_warp.
#define CPU_KERNEL_SYMBOL "kernel"
typedef void cpu_entry(ir_cta *cta, void *context);

// Undefined symbols of the object: the meaning of the form whose bytes follow in hexadecimal, and
// the built-in function whose name follows.
#define CPU_MEANING_PREFIX "meaning."
#define CPU_BUILTIN_PREFIX "builtin."

// The part of a warp on a fibre that compiled code reads.
typedef struct cpu_warp {
  uint32_t live;   // the lanes that run on this copy of the stack; code clears those that exit
  uint32_t others; // the lanes that have been split off, or more
  uint32_t index;  // in the block
  uintptr_t stack_limit;
} cpu_warp;

// Operands travel in an array of these: the results first, then the sources.
typedef uint64_t cpu_lanes[IR_WARP_SIZE];
