// Sections and symbols of a 64-bit little-endian ELF image in memory: a cubin, or a host binary.
// Nothing is trusted: every offset is checked, and a part that is out of bounds reads as absent.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ptx_bytes {
  const uint8_t *data; // NULL for none
  size_t size;
} ptx_bytes;

// `size` bytes at `offset`, or none if they are not all there.
ptx_bytes ptx_slice(ptx_bytes whole, uint64_t offset, uint64_t size);
// Copies, since nothing need be aligned. False if the bytes are not all there.
bool ptx_read(ptx_bytes whole, uint64_t offset, void *to, size_t size);

typedef struct ptx_elf {
  ptx_bytes image, headers, names;
  uint32_t section_count;
  bool is_cubin;
} ptx_elf;

typedef struct ptx_section {
  const char *name;
  ptx_bytes contents;
  uint32_t link;
} ptx_section;

bool ptx_is_elf(ptx_bytes image);
// False if the image is damaged, or is not 64-bit and little-endian.
bool ptx_elf_open(ptx_bytes image, ptx_elf *elf);
// The name is "" where there is none.
ptx_section ptx_elf_section(const ptx_elf *elf, uint32_t index);
const char *ptx_elf_symbol_name(const ptx_elf *elf, uint32_t table, uint32_t symbol);
