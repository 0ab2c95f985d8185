#include "ptx/container.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>

enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, MAX_UNPACKED_BYTES = 1 << 30 };

static const char MAGIC[] = "\x50\xED\x55\xBA";

typedef struct file_header {
  uint32_t magic;
  uint16_t version, header_size;
  uint64_t size; // of what follows the header
} file_header;

typedef struct entry_header {
  uint16_t kind, version;
  uint32_t header_size;
  uint64_t payload_size; // with padding
  uint32_t compressed_size, options_offset, code_version, target;
  uint64_t identifier, flags, reserved, raw_size;
} entry_header;

bool ptx_is_fatbin(ptx_bytes image) {
  return image.size >= 4 && strncmp((const char *)image.data, MAGIC, 4) == 0;
}

// Advances `*offset` past the entry.
static bool read_entry(ptx_bytes body, uint64_t *offset, ptx_entry *entry) {
  entry_header header;
  if (!ptx_read(body, *offset, &header, sizeof header) || header.header_size < sizeof header)
    return false;
  ptx_bytes payload = ptx_slice(body, *offset + header.header_size, header.payload_size);
  *offset += header.header_size + header.payload_size;
  *entry = (ptx_entry){header.kind, header.target, PTX_PLAIN, payload, payload.size};
  if (header.flags & (FLAG_ZSTD | FLAG_LZ4)) {
    entry->compression = header.flags & FLAG_ZSTD ? PTX_ZSTD : PTX_LZ4;
    entry->stored = ptx_slice(payload, 0, header.compressed_size);
    entry->size = header.raw_size;
  }
  return entry->stored.data != NULL;
}

bool ptx_fatbin_open(arena *a, ptx_bytes image, ptx_fatbin *fatbin, diag *error) {
  file_header header;
  if (!ptx_is_fatbin(image) || !ptx_read(image, 0, &header, sizeof header) ||
      header.header_size < sizeof header)
    return diag_fail(error, "the fat binary's header is damaged: build or copy the file again");
  ptx_bytes body = ptx_slice(image, header.header_size, header.size);
  if (!body.data)
    return diag_fail(error, "the fat binary is truncated: build or copy the file again");
  *fatbin = (ptx_fatbin){.bytes = {image.data, header.header_size + header.size}};
  for (uint64_t offset = 0; offset < body.size;) {
    ptx_entry entry;
    if (!read_entry(body, &offset, &entry))
      return diag_fail(error,
                       "entry %u of the fat binary is truncated or damaged: build or copy the file "
                       "again",
                       fatbin->entries.count + 1);
    VEC_PUSH(a, &fatbin->entries, entry);
  }
  return true;
}

const ptx_entry *ptx_fatbin_choose(const ptx_fatbin *fatbin, ptx_entry_kind kind,
                                   unsigned highest) {
  const ptx_entry *best = NULL;
  VEC_EACH (entry, &fatbin->entries) {
    if (entry->kind == kind && entry->target <= highest && (!best || entry->target > best->target))
      best = entry;
  }
  return best;
}

static bool decompress(const ptx_entry *entry, uint8_t *to) {
  ptx_bytes from = entry->stored;
  if (entry->compression == PTX_ZSTD)
    return ZSTD_decompress(to, entry->size, from.data, from.size) == entry->size;
  return from.size <= MAX_UNPACKED_BYTES &&
         LZ4_decompress_safe((const char *)from.data, (char *)to, (int)from.size,
                             (int)entry->size) == (int)entry->size;
}

ptx_bytes ptx_entry_unpack(arena *a, const ptx_entry *entry, diag *error) {
  if (entry->compression == PTX_PLAIN) return entry->stored;
  if (entry->size > MAX_UNPACKED_BYTES) {
    diag_fail(error, "the fat binary holds more than %d MiB of code for one GPU, or is damaged",
              MAX_UNPACKED_BYTES >> 20);
    return (ptx_bytes){0};
  }
  uint8_t *contents = arena_alloc(a, entry->size);
  if (decompress(entry, contents)) return (ptx_bytes){contents, entry->size};
  diag_fail(error, "the fat binary's compressed code is damaged: build or copy the file again");
  return (ptx_bytes){0};
}

// The linker puts one after another, with zeros between them for alignment.
static bool find_in_section(arena *a, ptx_bytes rest, bool is_relocatable, ptx_fatbins *found,
                            diag *error) {
  while (rest.size) {
    size_t used = 1;
    if (rest.data[0]) {
      ptx_fatbin fatbin;
      if (!ptx_fatbin_open(a, rest, &fatbin, error)) return false;
      fatbin.is_relocatable = is_relocatable;
      VEC_PUSH(a, found, fatbin);
      used = fatbin.bytes.size;
    }
    rest = ptx_slice(rest, used, rest.size - used);
  }
  return true;
}

bool ptx_find_fatbins(arena *a, const ptx_elf *elf, ptx_fatbins *found, diag *error) {
  for (uint32_t i = 0; i < elf->section_count; i++) {
    ptx_section section = ptx_elf_section(elf, i);
    bool is_relocatable = strcmp(section.name, "__nv_relfatbin") == 0;
    if (!is_relocatable && strcmp(section.name, ".nv_fatbin") != 0) continue;
    if (!section.contents.data)
      return diag_fail(error, "the section %s is truncated: build or copy the file again",
                       section.name);
    if (!find_in_section(a, section.contents, is_relocatable, found, error)) return false;
  }
  return true;
}
