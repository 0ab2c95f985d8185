// The layout of a fat binary, and where a host binary keeps its fat binaries.
#pragma once

#include "base/diag.h"
#include "base/vec.h"
#include "ptx/elf.h"

typedef enum ptx_entry_kind {
  PTX_ENTRY_PTX = 1,
  PTX_ENTRY_CUBIN = 2,
  PTX_ENTRY_LTO = 8,
} ptx_entry_kind;

typedef enum ptx_compression { PTX_PLAIN, PTX_ZSTD, PTX_LZ4 } ptx_compression;

typedef struct ptx_entry {
  unsigned kind; // ptx_entry_kind, or one that Margay does not know
  unsigned target;
  ptx_compression compression;
  ptx_bytes stored;
  uint64_t size; // once it is unpacked
} ptx_entry;

typedef struct ptx_fatbin {
  ptx_bytes bytes;
  VEC(ptx_entry) entries;
  bool is_relocatable; // one unit of a program built with -rdc
} ptx_fatbin;

typedef VEC(ptx_fatbin) ptx_fatbins;

bool ptx_is_fatbin(ptx_bytes image);
// Reads the fat binary at the start of `image`.
bool ptx_fatbin_open(arena *a, ptx_bytes image, ptx_fatbin *fatbin, diag *error);
// The entry of that kind with the highest target not above `highest`, or NULL.
const ptx_entry *ptx_fatbin_choose(const ptx_fatbin *fatbin, ptx_entry_kind kind, unsigned highest);
// The contents, in place or in the arena; none on failure.
ptx_bytes ptx_entry_unpack(arena *a, const ptx_entry *entry, diag *error);

// Appends the fat binaries of an executable, shared library or object file.
bool ptx_find_fatbins(arena *a, const ptx_elf *elf, ptx_fatbins *found, diag *error);
