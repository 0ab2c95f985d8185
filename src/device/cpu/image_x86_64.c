#include "device/cpu/image.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bits.h"
#include "device/cpu/support.h"

// Every symbol gets one. It is the symbol's entry in the offset table, and a way to call it.
typedef struct stub {
  uint8_t jump[8]; // jmp *address(%rip)
  uint64_t address;
} stub;

typedef struct linker {
  const uint8_t *file;
  const Elf64_Shdr *sections;
  unsigned section_count;
  const Elf64_Sym *symbols;
  size_t symbol_count;
  const char *names;
  size_t *offsets; // of each section in the image
  stub *stubs;
  cpu_image *image;
} linker;

// Returns the size of the sections, which the stubs follow.
static size_t lay_out(linker *l) {
  size_t size = 0;
  for (unsigned i = 0; i < l->section_count; i++) {
    const Elf64_Shdr *section = &l->sections[i];
    if (section->sh_type == SHT_SYMTAB) {
      l->symbols = (const Elf64_Sym *)(l->file + section->sh_offset);
      l->symbol_count = section->sh_size / sizeof(Elf64_Sym);
      l->names = (const char *)l->file + l->sections[section->sh_link].sh_offset;
    }
    if (!(section->sh_flags & SHF_ALLOC)) continue;
    l->offsets[i] = align_up(size, MAX_OF(section->sh_addralign, 1U));
    size = l->offsets[i] + section->sh_size;
  }
  return align_up(size, sizeof(stub));
}

static void copy_sections(const linker *l) {
  for (unsigned i = 0; i < l->section_count; i++) {
    const Elf64_Shdr *section = &l->sections[i];
    if (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_NOBITS) continue;
    memcpy(l->image->memory + l->offsets[i], l->file + section->sh_offset, section->sh_size);
    if (!(section->sh_flags & SHF_EXECINSTR) || !section->sh_size) continue;
    l->image->text = l->image->memory + l->offsets[i];
    l->image->text_size = section->sh_size;
  }
}

static bool bind_symbols(const linker *l, diag *error) {
  for (size_t i = 1; i < l->symbol_count; i++) {
    const Elf64_Sym *symbol = &l->symbols[i];
    const char *name = l->names + symbol->st_name;
    if (symbol->st_shndx >= l->section_count) continue;
    void *address = symbol->st_shndx == SHN_UNDEF
                        ? cpu_resolve(name)
                        : l->image->memory + l->offsets[symbol->st_shndx] + symbol->st_value;
    if (!address) return diag_fail(error, "compiled code needs %s, which is not defined", name);
    l->stubs[i] = (stub){{0xff, 0x25, 2, 0, 0, 0}, (uintptr_t)address};
    if (strcmp(name, CPU_KERNEL_SYMBOL) == 0) l->image->entry = (cpu_entry *)address;
  }
  return l->image->entry || diag_fail(error, "compiled code has no entry");
}

static bool relocate(const linker *l, uint8_t *section, const Elf64_Rela *r, diag *error) {
  const stub *s = &l->stubs[ELF64_R_SYM(r->r_info)];
  uint8_t *place = section + r->r_offset;
  uint64_t target = s->address;
  switch (ELF64_R_TYPE(r->r_info)) {
  case R_X86_64_PC32: break;
  case R_X86_64_PLT32:
    if (l->symbols[ELF64_R_SYM(r->r_info)].st_shndx == SHN_UNDEF) target = (uintptr_t)s->jump;
    break;
  case R_X86_64_GOTPCREL:
  case R_X86_64_GOTPCRELX:
  case R_X86_64_REX_GOTPCRELX: target = (uintptr_t)&s->address; break;
  default:
    return diag_fail(error, "compiled code has a relocation of type %u",
                     (unsigned)ELF64_R_TYPE(r->r_info));
  }
  int32_t distance = (int32_t)(target + (uint64_t)r->r_addend - (uintptr_t)place);
  memcpy(place, &distance, sizeof distance);
  return true;
}

static bool relocate_all(const linker *l, diag *error) {
  for (unsigned i = 0; i < l->section_count; i++) {
    const Elf64_Shdr *table = &l->sections[i];
    if (table->sh_type != SHT_RELA || !(l->sections[table->sh_info].sh_flags & SHF_ALLOC)) continue;
    const Elf64_Rela *entries = (const Elf64_Rela *)(l->file + table->sh_offset);
    for (size_t k = 0; k < table->sh_size / sizeof *entries; k++)
      if (!relocate(l, l->image->memory + l->offsets[table->sh_info], &entries[k], error))
        return false;
  }
  return true;
}

static bool link_object(linker *l, diag *error) {
  cpu_image *image = l->image;
  size_t sections_size = lay_out(l);
  image->size = sections_size + l->symbol_count * sizeof(stub);
  void *memory =
      mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return diag_fail(error, "no memory for compiled code: %s", strerror(errno));
  image->memory = memory;
  l->stubs = (stub *)(image->memory + sections_size);
  copy_sections(l);
  if (!bind_symbols(l, error) || !relocate_all(l, error)) return false;
  return mprotect(memory, image->size, PROT_READ | PROT_EXEC) == 0 ||
         diag_fail(error, "this system does not let compiled code run (%s); try --device ref",
                   strerror(errno));
}

bool cpu_image_load(cpu_image *image, const cpu_object *object, diag *error) {
  const Elf64_Ehdr *header = object->elf;
  *image = (cpu_image){0};
  linker l = {.file = object->elf, .section_count = header->e_shnum, .image = image};
  l.sections = (const Elf64_Shdr *)(l.file + header->e_shoff);
  l.offsets = calloc(l.section_count, sizeof *l.offsets);
  bool linked = l.offsets ? link_object(&l, error) : diag_fail(error, "out of memory");
  free(l.offsets);
  if (!linked) cpu_image_unload(image);
  return linked;
}

void cpu_image_unload(cpu_image *image) {
  if (image->memory) munmap(image->memory, image->size);
  *image = (cpu_image){0};
}

void cpu_image_tell_perf(const cpu_image *image, const char *name) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (fd < 0) return;
  dprintf(fd, "%zx %zx %s\n", (size_t)image->text, image->text_size, name);
  close(fd);
}
