// How a program's call reaches the core library.
//
// Every API function that a program can call, whether exported by one of our libraries or patched
// into a static runtime, is two instructions: it puts the address of its cuda_entry in a scratch
// register and jumps to cuda_gate. The gate hands the entry and the arguments to margay_call, which
// does what all API functions have in common and then calls the function of that name.
#pragma once

#include <stdint.h>

typedef enum cuda_api {
  CUDA_DRIVER = 0,
  CUDA_WATCHED = 1, // a function of one of NVIDIA's libraries, which Margay only watches
  CUDA_BLAS_12 = 2,
  CUDA_BLAS_13 = 3,
  CUDA_RUNTIME_12 = 12,
  CUDA_RUNTIME_13 = 13,
} cuda_api;

// stub.inc has the same layout.
typedef struct cuda_entry {
  void (*gate)(void); // for patched code, which is too far away to jump to it directly
  const char *name;
  cuda_api api;
  _Atomic uint32_t binding; // the core's note of what the name means; 0 until the first call
  void *original;           // the watched function, or what blas_enter found
} cuda_entry;

// The arguments of a call. Only cuBLAS takes more words than these, which follow.
typedef struct cuda_frame {
  uint64_t registers[6];
  double reals[2]; // a float is in the low half
  uint64_t padding;
  void *caller;
  uint64_t stack[8];
} cuda_frame;

void cuda_gate(void);
uint64_t margay_call(cuda_entry *entry, const cuda_frame *frame);
