// Which PTX each watched cubin came from. Clients keep cubins in caches of their own and load them
// in later runs, so the answer is also kept on disk, as the hash of the text and then the text.
#include <elf.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/map.h"
#include "cuda/code/image.h"
#include "runtime/settings.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arena memory;
static map sources; // from a cubin's hash

// A cubin comes without its size, and ends with one of its tables of headers.
static bool hash_cubin(ptx_bytes cubin, XXH128_hash_t *hash) {
  Elf64_Ehdr header;
  if (!ptx_is_elf(cubin) || !ptx_read(cubin, 0, &header, sizeof header)) return false;
  cubin = ptx_slice(cubin, 0,
                    MAX_OF(header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize,
                           header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize));
  if (cubin.data) *hash = XXH3_128bits(cubin.data, cubin.size);
  return cubin.data;
}

static bool cache_path(XXH128_hash_t hash, char path[PATH_MAX]) {
  rt_settings settings;
  diag ignored;
  return rt_settings_read(&settings, &ignored) && settings.cache_folder[0] &&
         snprintf(path, PATH_MAX, "%s/cubins/%016" PRIx64 "%016" PRIx64, settings.cache_folder,
                  hash.high64, hash.low64) < PATH_MAX;
}

static void write_to_cache(arena *scratch, XXH128_hash_t hash, const char *text) {
  char path[PATH_MAX];
  if (!cache_path(hash, path)) return;
  size_t length = strlen(text);
  uint64_t check = XXH3_64bits(text, length);
  char *file = arena_alloc(scratch, sizeof check + length);
  mempcpy(mempcpy(file, &check, sizeof check), text, length);
  diag ignored;
  if (file_make_folder(arena_string(scratch, path, strrchr(path, '/') - path), &ignored))
    file_write(path, file, sizeof check + length, &ignored);
}

static const char *read_from_cache(arena *a, XXH128_hash_t hash) {
  char path[PATH_MAX];
  size_t size;
  uint64_t check;
  diag ignored;
  char *file =
      cache_path(hash, path) ? file_read(path, CUDA_MOST_IMAGE_BYTES, &size, &ignored) : NULL;
  const char *text = NULL;
  if (file && size > sizeof check) {
    check = XXH3_64bits(file + sizeof check, size - sizeof check);
    if (memcmp(file, &check, sizeof check) == 0)
      text = arena_string(a, file + sizeof check, size - sizeof check);
  }
  free(file);
  return text;
}

void cuda_cubin_remember(const void *cubin, ptx_bundle *bundle) {
  XXH128_hash_t hash;
  if (!hash_cubin((ptx_bytes){cubin, CUDA_MOST_IMAGE_BYTES}, &hash)) return;
  const char *text = cuda_image_of(bundle);
  pthread_mutex_lock(&lock);
  if (!map_get(&sources, &hash, sizeof hash))
    *map_insert(&memory, &sources, arena_copy(&memory, &hash, sizeof hash), sizeof hash) =
        (uintptr_t)arena_string(&memory, text, strlen(text));
  pthread_mutex_unlock(&lock);
  write_to_cache(&bundle->arena, hash, text);
}

const char *cuda_cubin_recall(arena *a, ptx_bytes cubin) {
  XXH128_hash_t hash;
  if (!hash_cubin(cubin, &hash)) return NULL;
  pthread_mutex_lock(&lock);
  const char *text = (const char *)map_get(&sources, &hash, sizeof hash);
  pthread_mutex_unlock(&lock);
  return text ? text : read_from_cache(a, hash);
}
