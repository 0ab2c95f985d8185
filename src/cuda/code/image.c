#include "cuda/code/image.h"

#include <ar.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

// What stands before each unit of a linked image. To PTX it is a comment.
static const char unit_mark[] = "// A unit linked by Margay.\n";
enum { MARK_LENGTH = sizeof unit_mark - 1 };

char *cuda_image_of(ptx_bundle *bundle) {
  size_t size = MARK_LENGTH + 1;
  VEC_EACH (unit, &bundle->units) size += MARK_LENGTH + unit->length + 1;
  char *text = arena_alloc(&bundle->arena, size), *end = text;
  VEC_EACH (unit, &bundle->units) {
    end = stpcpy(mempcpy(stpcpy(end, unit_mark), unit->text, unit->length), "\n");
  }
  if (end == text) stpcpy(text, unit_mark);
  return text;
}

static ptx_image_status add_linked(ptx_bundle *bundle, const char *name, const char *text,
                                   size_t size, diag *error) {
  const char *end = text + strnlen(text, size);
  ptx_image_status status = PTX_IMAGE_OK;
  while (status == PTX_IMAGE_OK && (text += MARK_LENGTH) < end) {
    const char *next = memmem(text, end - text, unit_mark, MARK_LENGTH);
    if (!next) next = end;
    status = ptx_bundle_add(bundle, name, text, next - text, error);
    text = next;
  }
  return status;
}

static ptx_image_status add_object(ptx_bundle *bundle, const char *name, const ptx_elf *elf,
                                   diag *error) {
  ptx_fatbins fatbins = {0};
  ptx_image_status status =
      ptx_find_fatbins(&bundle->arena, elf, &fatbins, error) ? PTX_IMAGE_OK : PTX_IMAGE_DAMAGED;
  VEC_EACH (fatbin, &fatbins) {
    if (status == PTX_IMAGE_OK) status = ptx_bundle_add_fatbin(bundle, name, fatbin, error);
  }
  if (status != PTX_IMAGE_OK) diag_prefix(error, "%s", name);
  return status;
}

static ptx_image_status add_elf(ptx_bundle *bundle, const char *name, ptx_bytes image, size_t size,
                                diag *error) {
  ptx_elf elf;
  if (ptx_elf_open(image, &elf) && !elf.is_cubin) return add_object(bundle, name, &elf, error);
  // A linked cubin carries the PTX of only those units that have debug information.
  const char *source = cuda_cubin_recall(&bundle->arena, image);
  return source ? add_linked(bundle, name, source, SIZE_MAX, error)
                : ptx_bundle_add(bundle, name, image.data, size, error);
}

static ptx_image_status add_archive(ptx_bundle *bundle, const char *name, ptx_bytes image,
                                    diag *error) {
  ptx_image_status status = PTX_IMAGE_OK;
  struct ar_hdr header;
  for (size_t at = SARMAG; status == PTX_IMAGE_OK && ptx_read(image, at, &header, sizeof header);) {
    header.ar_fmag[0] = '\0'; // it follows the size
    ptx_bytes member =
        ptx_slice(image, at + sizeof header,
                  strtoull((char *)&header + offsetof(struct ar_hdr, ar_size), NULL, 10));
    if (!member.data) {
      diag_fail(error, "%s: the archive is cut short", name);
      return PTX_IMAGE_DAMAGED;
    }
    if (ptx_is_elf(member)) status = add_elf(bundle, name, member, member.size, error);
    at += sizeof header + align_up(member.size, 2);
  }
  return status;
}

static bool starts_with(const void *image, size_t size, const char *prefix) {
  return size >= strlen(prefix) && strncmp(image, prefix, strlen(prefix)) == 0;
}

ptx_image_status cuda_image_add(ptx_bundle *bundle, const char *name, const void *image,
                                size_t size, diag *error) {
  ptx_bytes bytes = {image, MIN_OF(size, CUDA_MOST_IMAGE_BYTES)};
  if (starts_with(image, size, unit_mark)) return add_linked(bundle, name, image, size, error);
  if (starts_with(image, size, "\177ELF")) return add_elf(bundle, name, bytes, size, error);
  if (size != SIZE_MAX && starts_with(image, size, ARMAG))
    return add_archive(bundle, name, bytes, error);
  return ptx_bundle_add(bundle, name, image, size, error);
}

bool cuda_image_is_text(const void *image) {
  return !starts_with(image, SIZE_MAX, "\177ELF") &&
         !starts_with(image, SIZE_MAX, "\x50\xED\x55\xBA") &&
         !starts_with(image, SIZE_MAX, "\xB1\x43\x62\x46");
}
