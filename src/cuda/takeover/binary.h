// A program or shared library on disk, and what it says about its use of CUDA.
#pragma once

#include <elf.h>

#include "ptx/elf.h"

typedef struct cuda_binary {
  ptx_bytes file;
  ptx_elf elf;
} cuda_binary;

// A table of fixed-size records, with the strings that they name.
typedef struct cuda_binary_table {
  ptx_bytes records, strings;
} cuda_binary_table;

// False if the file cannot be read or is not a 64-bit ELF file.
bool cuda_binary_open(const char *path, cuda_binary *binary);
void cuda_binary_close(cuda_binary *binary);

// The section of that name, such as ".symtab". Its records are absent if there is none.
cuda_binary_table cuda_binary_find(const cuda_binary *binary, const char *section);
// Reads symbol `index` of a table. NULL past the end.
const char *cuda_binary_symbol(cuda_binary_table table, size_t index, Elf64_Sym *symbol);
// The library that the binary needs in place `index`. NULL past the end.
const char *cuda_binary_needed(const cuda_binary *binary, size_t index);
// The first segment of a type that holds an offset of the file; 0 for any. False if there is none.
bool cuda_binary_segment(const cuda_binary *binary, uint32_t type, uint64_t offset,
                         Elf64_Phdr *segment);

// Whether it holds kernels and a copy of the CUDA runtime, but no symbols to find that copy by.
bool cuda_binary_is_stripped(const cuda_binary *binary);
// The product name of a library of NVIDIA's that holds GPU machine code alone; otherwise NULL.
const char *cuda_closed_library(const char *path);

#define CUDA_STRIPPED_MESSAGE                                                                      \
  "%s is stripped and has the CUDA runtime linked in, so its CUDA calls cannot be found; keep "    \
  "its symbols, or build it with nvcc -cudart shared"
#define CUDA_CLOSED_MESSAGE                                                                        \
  "%s needs %s, a closed library that works only with NVIDIA's driver; replace its calls with "    \
  "kernels or a library built from source, such as CUB, Thrust or CUTLASS"
