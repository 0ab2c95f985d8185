// A key chooses one of a fixed number of files, so the cache cannot grow without end. A file is
// the image and then a hash of the key and the image.
#include "plan/run/cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"

enum { FILES = 4096, MOST_BYTES = 1 << 28 };

static uint64_t key_of(const char *how, const char *code) {
  return XXH3_64bits_withSeed(code, strlen(code), XXH3_64bits(how, strlen(how)));
}

static bool path_of(const plan_site *site, uint64_t key, char path[PATH_MAX]) {
  return site->cache &&
         snprintf(path, PATH_MAX, "%s/plans/%03x", site->cache, (unsigned)(key % FILES)) < PATH_MAX;
}

bool plan_cache_read(const plan_site *site, const char *how, const char *code, plan_image *image) {
  uint64_t key = key_of(how, code);
  char path[PATH_MAX];
  size_t size = 0;
  char *bytes = path_of(site, key, path) ? file_read(path, MOST_BYTES, &size, &(diag){0}) : NULL;
  if (bytes && size > sizeof(XXH128_hash_t)) {
    size -= sizeof(XXH128_hash_t);
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, key);
    if (memcmp(bytes + size, &hash, sizeof hash) == 0) {
      bytes[size] = '\0';
      *image = (plan_image){bytes, size};
      return true;
    }
  }
  free(bytes);
  return false;
}

void plan_cache_write(const plan_site *site, const char *how, const char *code, plan_image image) {
  uint64_t key = key_of(how, code);
  XXH128_hash_t hash = XXH3_128bits_withSeed(image.bytes, image.size, key);
  char path[PATH_MAX], *bytes = malloc(image.size + sizeof hash);
  if (bytes && path_of(site, key, path)) {
    memcpy(mempcpy(bytes, image.bytes, image.size), &hash, sizeof hash);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    file_make_folder(path, &(diag){0});
    *slash = '/';
    file_write(path, bytes, image.size + sizeof hash, &(diag){0});
  }
  free(bytes);
}
