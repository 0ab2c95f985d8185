// What the tests of the memory APIs are written with.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define MIB ((size_t)1 << 20)

// A step that must succeed.
#define DO(...) require(#__VA_ARGS__, (int)(__VA_ARGS__))

#define ON_DEVICE(ordinal) ((CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, ordinal})
#define ON_HOST ((CUmemLocation){CU_MEM_LOCATION_TYPE_HOST, 0})
#define ON_NODE(node) ((CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, node})
#define ON_THIS_NODE ((CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT, 0})
#define NOWHERE ((CUmemLocation){CU_MEM_LOCATION_TYPE_NONE, 0})

static inline void *as_pointer(CUdeviceptr address) {
  return (void *)(uintptr_t)address;
}

void require(const char *text, int status);
CUstream new_stream(void);
// Holds a stream up until `open_gate`, or for two seconds.
void close_gate(CUstream stream);
void open_gate(void);
// Holds it up for long enough that work which should wait for it, but does not, gets ahead.
void delay(CUstream stream);

// Launches a kernel that does `*to = *from + 1`.
void add_one(CUdeviceptr to, CUdeviceptr from, CUstream stream);
// A word of memory, or minus the status of the copy.
long long peek(CUdeviceptr address);
CUresult poke(CUdeviceptr address, uint32_t value);
