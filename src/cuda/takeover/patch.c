#include "cuda/takeover/patch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/vec.h"
#include "cuda/entry/entry.h"

// A function shorter than a jump is followed by padding up to this alignment.
enum { JUMP_BYTES = 13, FUNCTION_ALIGNMENT = 16 };

typedef struct function {
  const char *name;
  uintptr_t address;
  size_t size;
} function;

typedef VEC(function) function_list;

// Patched code points into this for as long as the process lives.
static arena entries;

static const char *const api_names[] = {
#define FUNCTION(name, kind) #name,
#include "functions.def"
#undef FUNCTION
};

// x86-64: movabs $entry, %r11; jmp *(%r11)
static void write_jump(uint8_t *code, const cuda_entry *entry) {
  uint8_t jump[JUMP_BYTES] = {0x49, 0xbb, [10] = 0x41, 0xff, 0x23};
  memcpy(jump + 2, (const void *)&entry, sizeof(uint64_t));
  memcpy(code, jump, sizeof jump);
}

static int compare_names(const void *name, const void *listed) {
  return strcmp(name, *(const char *const *)listed);
}

static bool is_api_name(const char *name) {
  return bsearch(name, (const void *)api_names, COUNT_OF(api_names), sizeof *api_names,
                 compare_names);
}

static bool looks_like_api(const char *name) {
  if (name[0] == '_' && name[1] == '_') name += 2;
  return strncmp(name, "cuda", 4) == 0 && name[4] >= 'A' && name[4] <= 'Z';
}

static function_list find_candidates(arena *a, cuda_binary_table symbols, uintptr_t base) {
  function_list found = {0};
  Elf64_Sym symbol;
  const char *name;
  for (size_t i = 0; (name = cuda_binary_symbol(symbols, i, &symbol)); i++) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
        looks_like_api(name))
      VEC_PUSH(a, &found, (function){name, base + symbol.st_value, symbol.st_size});
  }
  return found;
}

static bool defines(const function_list *functions, const char *name) {
  VEC_EACH (f, functions) {
    if (strcmp(f->name, name) == 0) return true;
  }
  return false;
}

// Programs define the names that CUDA 13 has dropped for themselves.
static bool is_dropped(const char *name) {
  return strncmp(name, "cudaThread", strlen("cudaThread")) == 0 || strstr(name, "_v");
}

// The runtime is one piece of code. Inside it, functions that a later toolkit has added must not
// fall through either; outside it, a name like cudaHelper is the program's own.
static void keep_runtime(function_list *functions, cuda_api api, uintptr_t *start, uintptr_t *end) {
  *start = UINTPTR_MAX;
  *end = 0;
  VEC_EACH (f, functions) {
    if (!is_api_name(f->name) || is_dropped(f->name)) continue;
    *start = MIN_OF(*start, f->address);
    *end = MAX_OF(*end, f->address + JUMP_BYTES);
  }
  uint32_t kept = 0;
  VEC_EACH (f, functions) {
    bool is_variant = strstr(f->name, "_pts") || strstr(f->name, "_ptd") ||
                      (api == CUDA_RUNTIME_12 && strstr(f->name, "_v") && is_api_name(f->name));
    if (is_variant || (f->address >= *start && f->address < *end)) functions->items[kept++] = *f;
  }
  functions->count = kept;
  VEC_EACH (f, functions) {
    *start = MIN_OF(*start, f->address);
    *end = MAX_OF(*end, f->address + JUMP_BYTES);
  }
}

static bool redirect(function_list *functions, diag *error) {
  cuda_api api = defines(functions, "cudaLaunchCooperativeKernelMultiDevice") ? CUDA_RUNTIME_12
                                                                              : CUDA_RUNTIME_13;
  uintptr_t start, end;
  keep_runtime(functions, api, &start, &end);
  VEC_EACH (f, functions) {
    if (f->size < JUMP_BYTES && f->address % FUNCTION_ALIGNMENT)
      return diag_fail(error, "%s is too short to redirect", f->name);
  }
  start &= ~((uintptr_t)getpagesize() - 1);
  if (mprotect((void *)start, end - start, PROT_READ | PROT_WRITE) != 0)
    return diag_fail(error, "cannot change its code: %s", strerror(errno));
  VEC_EACH (f, functions) {
    cuda_entry *entry = ARENA_NEW(&entries, cuda_entry);
    entry->gate = cuda_gate;
    entry->name = arena_string(&entries, f->name, strlen(f->name));
    entry->api = api;
    write_jump((uint8_t *)f->address, entry);
  }
  return mprotect((void *)start, end - start, PROT_READ | PROT_EXEC) == 0 ||
         diag_fail(error, "cannot run its changed code: %s", strerror(errno));
}

// The path may have come to name another file since the loader opened it.
static bool is_mapped_from(const struct link_map *object, const cuda_binary *binary) {
  Elf64_Phdr dynamic;
  return cuda_binary_segment(binary, PT_DYNAMIC, 0, &dynamic) &&
         object->l_addr + dynamic.p_vaddr == (uintptr_t)object->l_ld;
}

bool cuda_patch_runtime(const struct link_map *object, const cuda_binary *binary, diag *error) {
  cuda_binary_table symbols = cuda_binary_find(binary, ".symtab");
  if (!symbols.records.data && cuda_binary_find(binary, ".nvFatBinSegment").records.data)
    symbols = cuda_binary_find(binary, ".dynsym");
  arena scratch = {0};
  function_list functions = find_candidates(&scratch, symbols, object->l_addr);
  bool has_runtime = defines(&functions, "__cudaRegisterFatBinary") &&
                     defines(&functions, "cudaGetDeviceCount") && is_mapped_from(object, binary);
  bool done = !has_runtime || redirect(&functions, error);
  arena_free(&scratch);
  return done;
}

// nvJitLink's names come plain, and as __NAME_13_0.
static const char *watched_name(const char *symbol) {
  static const char *const watched[] = {"nvrtcGetCUBIN",
                                        "nvJitLinkCreate",
                                        "nvJitLinkAddData",
                                        "nvJitLinkAddFile",
                                        "nvJitLinkGetLinkedCubin",
                                        "nvJitLinkDestroy",
                                        "curandCreateGenerator",
                                        "curandGenerate",
                                        "curandGenerateLongLong",
                                        "curandGenerateUniform",
                                        "curandGenerateUniformDouble",
                                        "curandGenerateNormal",
                                        "curandGenerateNormalDouble",
                                        "curandGenerateLogNormal",
                                        "curandGenerateLogNormalDouble",
                                        "curandGeneratePoisson",
                                        "curandGeneratePoissonMethod",
                                        "curandGenerateBinomial",
                                        "curandGenerateBinomialMethod"};
  symbol += strspn(symbol, "_");
  size_t length = strcspn(symbol, "_");
  for (size_t i = 0; i < COUNT_OF(watched); i++)
    if (strncmp(symbol, watched[i], length) == 0 && !watched[i][length]) return watched[i];
  return NULL;
}

// New code that enters the gate in place of a function; or, failing that, the function.
static uintptr_t make_watcher(const char *name, uintptr_t original) {
  uint8_t *code =
      mmap(NULL, JUMP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code == MAP_FAILED) return original;
  cuda_entry *entry = ARENA_NEW(&entries, cuda_entry);
  *entry = (cuda_entry){cuda_gate, name, CUDA_WATCHED, 0, (void *)original};
  write_jump(code, entry);
  return mprotect(code, JUMP_BYTES, PROT_READ | PROT_EXEC) == 0 ? (uintptr_t)code : original;
}

// The original functions must stay whole, so it is the symbols that change. Every way of linking to
// a function reads them, where the loader's own hook for bindings misses a taken address.
void cuda_patch_watched(const struct link_map *object, const cuda_binary *binary) {
  cuda_binary_table table = cuda_binary_find(binary, ".dynsym");
  uint64_t offset = table.records.data ? table.records.data - binary->file.data : 0;
  Elf64_Phdr segment;
  if (!offset || !is_mapped_from(object, binary) ||
      !cuda_binary_segment(binary, PT_LOAD, offset, &segment))
    return;
  Elf64_Sym *loaded = (Elf64_Sym *)(object->l_addr + segment.p_vaddr + offset - segment.p_offset);
  void *start = (void *)((uintptr_t)loaded & ~((uintptr_t)getpagesize() - 1));
  size_t size = (uintptr_t)loaded + table.records.size - (uintptr_t)start;
  if (mprotect(start, size, PROT_READ | PROT_WRITE) != 0) return;
  Elf64_Sym symbol;
  const char *name;
  for (size_t i = 0; (name = cuda_binary_symbol(table, i, &symbol)); i++)
    if (symbol.st_shndx != SHN_UNDEF && (name = watched_name(name)))
      loaded[i].st_value = make_watcher(name, object->l_addr + symbol.st_value) - object->l_addr;
  mprotect(start, size,
           PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
               (segment.p_flags & PF_X ? PROT_EXEC : 0));
}
