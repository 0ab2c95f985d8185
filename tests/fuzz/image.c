// Fat binaries, cubins and host ELF files through their readers.
#include "fuzz.h"
#include "ptx/fatbin.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  diag error;
  ptx_bundle bundle = {0};
  ptx_bundle_add(&bundle, "input", data, size, &error);
  ptx_elf elf;
  ptx_fatbins fatbins = {0};
  if (ptx_elf_open((ptx_bytes){data, size}, &elf))
    ptx_find_fatbins(&bundle.arena, &elf, &fatbins, &error);
  VEC_EACH (fatbin, &fatbins) ptx_bundle_add_fatbin(&bundle, "input", fatbin, &error);
  arena_free(&bundle.arena);
  return 0;
}
