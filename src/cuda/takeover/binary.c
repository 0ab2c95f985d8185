#include "cuda/takeover/binary.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"

bool cuda_binary_open(const char *path, cuda_binary *binary) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  struct stat status;
  void *bytes = fstat(file, &status) == 0 && S_ISREG(status.st_mode)
                    ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                    : MAP_FAILED;
  close(file);
  if (bytes == MAP_FAILED) return false;
  binary->file = (ptx_bytes){bytes, status.st_size};
  if (ptx_elf_open(binary->file, &binary->elf)) return true;
  cuda_binary_close(binary);
  return false;
}

void cuda_binary_close(cuda_binary *binary) {
  munmap((void *)binary->file.data, binary->file.size);
}

cuda_binary_table cuda_binary_find(const cuda_binary *binary, const char *section) {
  for (uint32_t i = 0; i < binary->elf.section_count; i++) {
    ptx_section found = ptx_elf_section(&binary->elf, i);
    if (strcmp(found.name, section) != 0) continue;
    ptx_bytes strings = ptx_elf_section(&binary->elf, found.link).contents;
    // With a terminator at the very end, any offset inside is a whole string.
    if (strings.size && strings.data[strings.size - 1]) strings = (ptx_bytes){0};
    return (cuda_binary_table){found.contents, strings};
  }
  return (cuda_binary_table){0};
}

static const char *string_at(cuda_binary_table table, uint64_t offset) {
  return offset < table.strings.size ? (const char *)table.strings.data + offset : "";
}

const char *cuda_binary_symbol(cuda_binary_table table, size_t index, Elf64_Sym *symbol) {
  if (!ptx_read(table.records, index * sizeof *symbol, symbol, sizeof *symbol)) return NULL;
  return string_at(table, symbol->st_name);
}

const char *cuda_binary_needed(const cuda_binary *binary, size_t index) {
  cuda_binary_table table = cuda_binary_find(binary, ".dynamic");
  Elf64_Dyn entry;
  for (size_t at = 0; ptx_read(table.records, at, &entry, sizeof entry); at += sizeof entry)
    if (entry.d_tag == DT_NEEDED && index-- == 0) return string_at(table, entry.d_un.d_val);
  return NULL;
}

bool cuda_binary_segment(const cuda_binary *binary, uint32_t type, uint64_t offset,
                         Elf64_Phdr *segment) {
  Elf64_Ehdr header;
  if (!ptx_read(binary->file, 0, &header, sizeof header)) return false;
  ptx_bytes all = ptx_slice(binary->file, header.e_phoff, header.e_phnum * sizeof *segment);
  for (size_t at = 0; ptx_read(all, at, segment, sizeof *segment); at += sizeof *segment)
    if (segment->p_type == type && (!offset || offset - segment->p_offset < segment->p_filesz))
      return true;
  return false;
}

static bool mentions(cuda_binary_table symbols, const char *wanted) {
  Elf64_Sym symbol;
  const char *name;
  for (size_t i = 0; (name = cuda_binary_symbol(symbols, i, &symbol)); i++)
    if (strcmp(name, wanted) == 0) return true;
  return false;
}

bool cuda_binary_is_stripped(const cuda_binary *binary) {
  return cuda_binary_find(binary, ".nvFatBinSegment").records.data &&
         !mentions(cuda_binary_find(binary, ".dynsym"), "__cudaRegisterFatBinary") &&
         !mentions(cuda_binary_find(binary, ".symtab"), "__cudaRegisterFatBinary");
}

const char *cuda_closed_library(const char *path) {
  static const struct {
    const char *prefix, *product;
  } libraries[] = {
      {"libcublas.so.11", "cuBLAS 11"},
      {"libnvblas", "NVBLAS"},
      {"libcudnn", "cuDNN"},
      {"libcufft", "cuFFT"},
      {"libcusolver", "cuSOLVER"},
      {"libcusparse", "cuSPARSE"},
      {"libcutensor", "cuTENSOR"},
      {"libcudss", "cuDSS"},
      {"libnpp", "NPP"},
      {"libnvjpeg", "nvJPEG"},
      {"libnvinfer", "TensorRT"},
  };
  const char *name = basename(path);
  for (size_t i = 0; i < COUNT_OF(libraries); i++)
    if (strncmp(name, libraries[i].prefix, strlen(libraries[i].prefix)) == 0)
      return libraries[i].product;
  return NULL;
}
