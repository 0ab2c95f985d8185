#include "device/cpu/cache.h"

#include <cpuid.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"

#define SUFFIX ".kernel"

enum {
  LARGEST_FILE = 256 << 20,
  FOLDER_LIMIT = 512 << 20,
  WRITES_PER_TRIM = 64,
};

// Follows the object in a file.
typedef struct trailer {
  cpu_summary summary;
  cpu_cache_key key;
  uint64_t checksum; // of all before it
} trailer;

// The model, the feature bits, and which registers the operating system saves.
static void describe_processor(uint32_t words[8]) {
  unsigned ignored = 0;
  __get_cpuid(1, &words[0], &ignored, &words[1], &words[2]);
  __get_cpuid_count(7, 0, &ignored, &words[3], &words[4], &words[5]);
  if (words[1] & bit_OSXSAVE) __asm__("xgetbv" : "=a"(words[6]), "=d"(words[7]) : "c"(0));
}

cpu_cache_key cpu_cache_key_of(const ir_module *module, uint32_t symbol, const cpu_variant *variant,
                               const char *plugin_path) {
  struct stat plugin = {0};
  stat(plugin_path, &plugin);
  struct {
    uint64_t numbers[6];
    uint32_t processor[8];
  } facts = {.numbers = {module->hash[0], module->hash[1], symbol, (uint64_t)plugin.st_size,
                         (uint64_t)plugin.st_mtim.tv_sec, (uint64_t)plugin.st_mtim.tv_nsec}};
  // Under a hypervisor each question to the processor costs microseconds.
  static __thread uint32_t processor[8];
  if (!processor[0]) describe_processor(processor);
  memcpy(facts.processor, processor, sizeof processor);
  XXH128_hash_t hash =
      XXH3_128bits_withSeed(&facts, sizeof facts, XXH3_64bits(variant, sizeof *variant));
  return (cpu_cache_key){{hash.low64, hash.high64}};
}

static bool path_of(char path[PATH_MAX], const char *folder, cpu_cache_key key) {
  return snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 SUFFIX, folder, key.hash[0],
                  key.hash[1]) < PATH_MAX;
}

bool cpu_cache_read(const char *folder, cpu_cache_key key, cpu_object *object) {
  char path[PATH_MAX];
  diag ignored;
  size_t size = 0;
  char *data = path_of(path, folder, key) ? file_read(path, LARGEST_FILE, &size, &ignored) : NULL;
  trailer end;
  if (data && size > sizeof end) {
    memcpy(&end, data + size - sizeof end, sizeof end);
    if (memcmp(&end.key, &key, sizeof key) == 0 &&
        end.checksum == XXH3_64bits(data, size - sizeof end.checksum)) {
      *object = (cpu_object){end.summary, data, size - sizeof end};
      return true;
    }
  }
  free(data);
  return false;
}

typedef struct entry {
  const char *name;
  time_t used;
  off_t size;
} entry;

static int newest_first(const void *a, const void *b) {
  time_t x = ((const entry *)a)->used, y = ((const entry *)b)->used;
  return (x < y) - (x > y);
}

static void trim(const char *folder) {
  DIR *dir = opendir(folder);
  if (!dir) return;
  arena scratch = {0};
  VEC(entry) entries = {0};
  for (const struct dirent *file = NULL; (file = readdir(dir));) {
    struct stat status;
    if (!strstr(file->d_name, SUFFIX) || fstatat(dirfd(dir), file->d_name, &status, 0)) continue;
    const char *name = arena_string(&scratch, file->d_name, strlen(file->d_name));
    VEC_PUSH(&scratch, &entries, (entry){name, status.st_atime, status.st_size});
  }
  if (entries.count) qsort(entries.items, entries.count, sizeof(entry), newest_first);
  off_t total = 0;
  VEC_EACH (e, &entries) {
    total += e->size;
    if (total > FOLDER_LIMIT) unlinkat(dirfd(dir), e->name, 0);
  }
  arena_free(&scratch);
  closedir(dir);
}

void cpu_cache_write(const char *folder, cpu_cache_key key, const cpu_object *object) {
  char path[PATH_MAX];
  diag ignored;
  size_t size = object->size + sizeof(trailer);
  char *data = malloc(size);
  if (data && path_of(path, folder, key) && file_make_folder(folder, &ignored)) {
    trailer end = {object->summary, key, 0};
    memcpy(data, object->elf, object->size);
    memcpy(data + object->size, &end, sizeof end);
    end.checksum = XXH3_64bits(data, size - sizeof end.checksum);
    memcpy(data + object->size, &end, sizeof end);
    file_write(path, data, size, &ignored);
    if (key.hash[0] % WRITES_PER_TRIM == 0) trim(folder);
  }
  free(data);
}
