#include "ptx/fatbin.h"

#include <limits.h>
#include <string.h>

#include "base/bits.h"

// The size taken for an image of which the caller has only a pointer.
static const size_t UNKNOWN_SIZE = (size_t)1 << 40;
static const char WRAPPER_MAGIC[] = "\xB1\x43\x62\x46";

// __fatBinC_Wrapper_t, of fatbinary_section.h.
typedef struct wrapper {
  uint32_t magic, version;
  const uint8_t *fatbin;
  const uint8_t *const *prelinked; // in version 2; ends with NULL
} wrapper;

static void add_text(ptx_bundle *bundle, const char *name, const char *text, size_t length) {
  name = arena_string(&bundle->arena, name, strlen(name));
  VEC_PUSH(&bundle->arena, &bundle->units,
           (ptx_text){.name = name, .text = text, .length = strnlen(text, length)});
}

// `.nv.info` is a list of records: a format, an attribute, 16 bits, and in one format that many
// bytes.
static void read_register_counts(ptx_bundle *bundle, const ptx_elf *elf, ptx_section info) {
  enum { FORMAT_SIZED = 4, REGISTER_COUNT = 0x2F };
  struct {
    uint8_t format, attribute;
    uint16_t size;
  } record;
  for (uint64_t offset = 0; ptx_read(info.contents, offset, &record, sizeof record);) {
    offset += sizeof record;
    if (record.format != FORMAT_SIZED) continue;
    uint32_t value[2]; // a symbol and its count
    if (record.attribute == REGISTER_COUNT &&
        ptx_read(info.contents, offset, value, sizeof value)) {
      const char *name = ptx_elf_symbol_name(elf, info.link, value[0]);
      ptx_register_count count = {arena_string(&bundle->arena, name, strlen(name)), value[1]};
      VEC_PUSH(&bundle->arena, &bundle->register_counts, count);
    }
    offset += record.size;
  }
}

static void add_register_counts(ptx_bundle *bundle, const ptx_elf *cubin) {
  for (uint32_t i = 0; i < cubin->section_count; i++) {
    ptx_section section = ptx_elf_section(cubin, i);
    if (strcmp(section.name, ".nv.info") == 0) read_register_counts(bundle, cubin, section);
  }
}

// With line information, ptxas keeps each unit's text, with a NUL for each line's end.
static bool add_embedded_ptx(ptx_bundle *bundle, const char *name, const ptx_elf *cubin) {
  static const char prefix[] = ".nv_debug_ptx_txt";
  uint32_t before = bundle->units.count;
  for (uint32_t i = 0; i < cubin->section_count; i++) {
    ptx_section section = ptx_elf_section(cubin, i);
    if (strncmp(section.name, prefix, strlen(prefix)) != 0 || !section.contents.size) continue;
    char *text = arena_copy(&bundle->arena, section.contents.data, section.contents.size);
    for (size_t at = 0; at < section.contents.size; at++)
      if (!text[at]) text[at] = '\n';
    add_text(bundle, name, text, section.contents.size);
  }
  return bundle->units.count > before;
}

static ptx_image_status add_cubin(ptx_bundle *bundle, const char *name, ptx_bytes image,
                                  diag *error) {
  ptx_elf cubin;
  if (!ptx_elf_open(image, &cubin) || !cubin.is_cubin) {
    diag_fail(error, "this ELF file is damaged, or is not a cubin");
    return PTX_IMAGE_DAMAGED;
  }
  add_register_counts(bundle, &cubin);
  if (add_embedded_ptx(bundle, name, &cubin)) return PTX_IMAGE_OK;
  diag_fail(error, "the cubin has only machine code, and Margay runs PTX: build with -ptx or "
                   "-fatbin instead of -cubin, or add -lineinfo, which keeps the PTX in it");
  return PTX_IMAGE_NO_PTX;
}

// The best cubin of a fat binary. It is only ever a help, so a damaged one counts as none.
static bool open_cubin(arena *a, const ptx_fatbin *fatbin, unsigned highest, ptx_elf *cubin) {
  const ptx_entry *entry = ptx_fatbin_choose(fatbin, PTX_ENTRY_CUBIN, highest);
  diag ignored;
  return entry && ptx_elf_open(ptx_entry_unpack(a, entry, &ignored), cubin);
}

// Margay has the device runtime built in. Its private names carry the name of its source file.
static bool is_device_runtime(ptx_bytes code) {
  static const char mark[] = "_cuda_device_runtime_cu_";
  return code.data && memmem(code.data, code.size, mark, strlen(mark));
}

static bool has_code_or_data(const ptx_elf *cubin) {
  static const char *const prefixes[] = {".text.", ".nv.global", ".nv.constant"};
  for (uint32_t i = 0; i < cubin->section_count; i++)
    for (size_t p = 0; p < COUNT_OF(prefixes); p++)
      if (strncmp(ptx_elf_section(cubin, i).name, prefixes[p], strlen(prefixes[p])) == 0)
        return true;
  return false;
}

bool ptx_fatbin_is_empty(const ptx_fatbin *fatbin) {
  arena scratch = {0};
  ptx_elf cubin;
  bool is_empty = open_cubin(&scratch, fatbin, UINT_MAX, &cubin) && !has_code_or_data(&cubin);
  arena_free(&scratch);
  return is_empty;
}

static ptx_image_status explain_missing_ptx(const ptx_fatbin *fatbin, diag *error) {
  const ptx_entry *newer = ptx_fatbin_choose(fatbin, PTX_ENTRY_PTX, UINT_MAX);
  if (newer)
    diag_fail(error,
              "the PTX is for sm_%u, and Margay runs targets up to sm_%d: build with -arch=sm_%d",
              newer->target, PTX_HIGHEST_TARGET, PTX_HIGHEST_TARGET);
  else
    diag_fail(error,
              "there is no PTX, only machine code, and Margay runs PTX: build with -arch=sm_%d, or "
              "add -gencode arch=compute_%d,code=compute_%d",
              PTX_HIGHEST_TARGET, PTX_HIGHEST_TARGET, PTX_HIGHEST_TARGET);
  return PTX_IMAGE_NO_PTX;
}

static ptx_image_status add_ptx_entry(ptx_bundle *bundle, const char *name, const ptx_entry *entry,
                                      bool is_relocatable, diag *error) {
  ptx_bytes text = ptx_entry_unpack(&bundle->arena, entry, error);
  if (!text.data) return PTX_IMAGE_DAMAGED;
  if (entry->compression == PTX_PLAIN) text.data = arena_copy(&bundle->arena, text.data, text.size);
  if (is_relocatable && is_device_runtime(text)) return PTX_IMAGE_OK;
  add_text(bundle, name, (const char *)text.data, text.size);
  bundle->units.items[bundle->units.count - 1].may_be_later = entry->target > PTX_HIGHEST_TARGET;
  return PTX_IMAGE_OK;
}

static bool add_instead_of_ptx(ptx_bundle *bundle, const char *name, const ptx_fatbin *fatbin,
                               const ptx_elf *cubin) {
  if (fatbin->is_relocatable && is_device_runtime(cubin->image)) return true;
  return add_embedded_ptx(bundle, name, cubin);
}

// Released libraries have machine code for each GPU and PTX only for the latest. Where an H100
// would run the machine code, the earliest later PTX stands in for it: most kernels use nothing
// new.
static const ptx_entry *choose_ptx(const ptx_fatbin *fatbin) {
  const ptx_entry *best = ptx_fatbin_choose(fatbin, PTX_ENTRY_PTX, PTX_HIGHEST_TARGET);
  const ptx_entry *cubin = ptx_fatbin_choose(fatbin, PTX_ENTRY_CUBIN, PTX_HIGHEST_TARGET);
  if (best || !cubin || cubin->target != PTX_HIGHEST_TARGET) return best;
  VEC_EACH (entry, &fatbin->entries) {
    if (entry->kind == PTX_ENTRY_PTX && (!best || entry->target < best->target)) best = entry;
  }
  return best;
}

ptx_image_status ptx_bundle_add_fatbin(ptx_bundle *bundle, const char *name,
                                       const ptx_fatbin *fatbin, diag *error) {
  const ptx_entry *entry = choose_ptx(fatbin);
  arena scratch = {0};
  ptx_elf cubin;
  // Registers are final only after linking.
  bool has_cubin = !(entry && fatbin->is_relocatable) &&
                   open_cubin(&scratch, fatbin, PTX_HIGHEST_TARGET, &cubin);
  if (has_cubin && !fatbin->is_relocatable) add_register_counts(bundle, &cubin);
  ptx_image_status status = PTX_IMAGE_OK;
  if (entry)
    status = add_ptx_entry(bundle, name, entry, fatbin->is_relocatable, error);
  else if (!(has_cubin && add_instead_of_ptx(bundle, name, fatbin, &cubin)) &&
           !ptx_fatbin_is_empty(fatbin))
    status = explain_missing_ptx(fatbin, error);
  arena_free(&scratch);
  return status;
}

static ptx_image_status add_fatbin(ptx_bundle *bundle, const char *name, ptx_bytes image,
                                   bool is_relocatable, diag *error) {
  ptx_fatbin fatbin;
  if (!ptx_fatbin_open(&bundle->arena, image, &fatbin, error)) return PTX_IMAGE_DAMAGED;
  fatbin.is_relocatable = is_relocatable;
  return ptx_bundle_add_fatbin(bundle, name, &fatbin, error);
}

static void add_linked_register_counts(ptx_bundle *bundle, ptx_bytes image) {
  arena scratch = {0};
  ptx_fatbin fatbin;
  ptx_elf cubin;
  diag ignored;
  if (ptx_fatbin_open(&scratch, image, &fatbin, &ignored) &&
      open_cubin(&scratch, &fatbin, PTX_HIGHEST_TARGET, &cubin))
    add_register_counts(bundle, &cubin);
  arena_free(&scratch);
}

// With -rdc the wrapper's own fat binary is machine code, linked from the units in its list.
static ptx_image_status add_wrapped(ptx_bundle *bundle, const char *name, const wrapper *w,
                                    diag *error) {
  ptx_bytes image = {w->fatbin, w->fatbin ? UNKNOWN_SIZE : 0};
  bundle->fatbin = w->fatbin;
  if (w->version != 2 || !w->prelinked) return add_fatbin(bundle, name, image, false, error);
  add_linked_register_counts(bundle, image);
  ptx_image_status status = PTX_IMAGE_OK;
  for (unsigned i = 0; status == PTX_IMAGE_OK && w->prelinked[i]; i++) {
    char unit[PATH_MAX];
    snprintf(unit, sizeof unit, "%s[%u]", name, i + 1);
    status = add_fatbin(bundle, unit, (ptx_bytes){w->prelinked[i], UNKNOWN_SIZE}, true, error);
  }
  return status;
}

static ptx_image_status add_image(ptx_bundle *bundle, const char *name, ptx_bytes image,
                                  diag *error) {
  const char *start = (const char *)image.data;
  if (ptx_is_fatbin(image)) return add_fatbin(bundle, name, image, false, error);
  if (ptx_is_elf(image)) return add_cubin(bundle, name, image, error);
  // A wrapper holds pointers, so it means nothing in a file.
  if (image.size == UNKNOWN_SIZE && strncmp(start, WRAPPER_MAGIC, 4) == 0) {
    wrapper w;
    memcpy(&w, start, sizeof w);
    return add_wrapped(bundle, name, &w, error);
  }
  size_t length = strnlen(start, image.size);
  if (!memmem(start, length, ".version", strlen(".version"))) {
    diag_fail(error, "this is not PTX, a fat binary or a cubin");
    return PTX_IMAGE_DAMAGED;
  }
  add_text(bundle, name, arena_string(&bundle->arena, start, length), length);
  return PTX_IMAGE_OK;
}

ptx_image_status ptx_bundle_add(ptx_bundle *bundle, const char *name, const void *image,
                                size_t size, diag *error) {
  ptx_image_status status =
      add_image(bundle, name, (ptx_bytes){image, MIN_OF(size, UNKNOWN_SIZE)}, error);
  if (status != PTX_IMAGE_OK) diag_prefix(error, "%s", name);
  return status;
}
