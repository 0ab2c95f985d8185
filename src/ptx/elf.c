#include "ptx/elf.h"

#include <elf.h>
#include <string.h>

ptx_bytes ptx_slice(ptx_bytes whole, uint64_t offset, uint64_t size) {
  if (!whole.data || offset > whole.size || size > whole.size - offset) return (ptx_bytes){0};
  return (ptx_bytes){whole.data + offset, size};
}

bool ptx_read(ptx_bytes whole, uint64_t offset, void *to, size_t size) {
  ptx_bytes part = ptx_slice(whole, offset, size);
  if (part.data) memcpy(to, part.data, size);
  return part.data != NULL;
}

static const char *string_at(ptx_bytes table, uint64_t offset) {
  if (offset >= table.size || !memchr(table.data + offset, 0, table.size - offset)) return "";
  return (const char *)table.data + offset;
}

// strncmp stops at the end of a short text whose size the caller does not know.
bool ptx_is_elf(ptx_bytes image) {
  return image.size >= SELFMAG && strncmp((const char *)image.data, ELFMAG, SELFMAG) == 0;
}

bool ptx_elf_open(ptx_bytes image, ptx_elf *elf) {
  Elf64_Ehdr header;
  if (!ptx_is_elf(image) || !ptx_read(image, 0, &header, sizeof header) ||
      header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    return false;
  *elf = (ptx_elf){.image = image, .is_cubin = header.e_machine == EM_CUDA};
  if (!header.e_shoff) return true;

  // Counts that do not fit in the file's header are in the first section's.
  Elf64_Shdr first;
  if (header.e_shentsize != sizeof first || !ptx_read(image, header.e_shoff, &first, sizeof first))
    return false;
  elf->section_count = header.e_shnum ? header.e_shnum : (uint32_t)first.sh_size;
  elf->headers = ptx_slice(image, header.e_shoff, elf->section_count * sizeof first);
  uint32_t names = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
  elf->names = ptx_elf_section(elf, names).contents;
  return elf->names.data != NULL;
}

ptx_section ptx_elf_section(const ptx_elf *elf, uint32_t index) {
  Elf64_Shdr header;
  if (!ptx_read(elf->headers, index * sizeof header, &header, sizeof header))
    return (ptx_section){.name = ""};
  ptx_section section = {string_at(elf->names, header.sh_name), .link = header.sh_link};
  if (header.sh_type != SHT_NOBITS)
    section.contents = ptx_slice(elf->image, header.sh_offset, header.sh_size);
  return section;
}

const char *ptx_elf_symbol_name(const ptx_elf *elf, uint32_t table, uint32_t symbol) {
  ptx_section symbols = ptx_elf_section(elf, table);
  Elf64_Sym entry;
  if (!ptx_read(symbols.contents, symbol * sizeof entry, &entry, sizeof entry)) return "";
  return string_at(ptx_elf_section(elf, symbols.link).contents, entry.st_name);
}
