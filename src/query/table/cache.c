// Parsed columns on disk, for files that are large enough to gain by it. A cache file is a header,
// the values, and a dictionary's two arrays. A missing, damaged or unwritable one only costs time.
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "query/run/machine.h"
#include "query/table/table.h"

enum { LEAST_FILE_BYTES = 1 << 20, PARTS = 3 };
#define MOST_FOLDER_BYTES (8ULL << 30)

typedef struct header {
  uint64_t key, hash; // the second is of all that follows it
  query_huge low, high;
  double distinct;
  uint64_t rows, texts, sizes[PARTS];
  query_type type;
  bool is_nullable;
} header;

// A column keeps its name when its file changes, so the new one replaces the old.
static bool path_of(const query *q, const query_table *t, const query_field *field,
                    char path[PATH_MAX]) {
  char real[PATH_MAX];
  return q->site->cache && t->size >= LEAST_FILE_BYTES && realpath(t->path, real) &&
         snprintf(path, PATH_MAX, "%s/columns/%016" PRIx64, q->site->cache,
                  XXH3_64bits_withSeed(real, strlen(real), field->place)) < PATH_MAX;
}

static uint64_t key_of(const query_table *t, const query_field *field) {
  struct stat build = {0};
  stat("/proc/self/exe", &build);
  const query_dialect *d = &t->dialect;
  const int64_t facts[] = {build.st_mtime,
                           build.st_size,
                           (int64_t)t->stamp.st_ino,
                           t->stamp.st_size,
                           t->stamp.st_ctim.tv_sec,
                           t->stamp.st_ctim.tv_nsec,
                           d->separator,
                           d->fields,
                           (int64_t)d->start,
                           field->declared.kind,
                           field->declared.size,
                           field->declared.scale};
  return XXH3_64bits(facts, sizeof facts);
}

static uint64_t hash_of(const header *h, void *const parts[PARTS]) {
  uint64_t hash = XXH3_64bits(&h->low, sizeof *h - offsetof(header, low));
  for (int i = 0; i < PARTS; i++) hash = XXH3_64bits_withSeed(parts[i], h->sizes[i], hash);
  return hash;
}

static bool move_all(int file, void *bytes, uint64_t size, bool writes) {
  for (ssize_t moved; size; bytes = (char *)bytes + moved, size -= (uint64_t)moved)
    if ((moved = writes ? write(file, bytes, size) : read(file, bytes, size)) <= 0) return false;
  return true;
}

bool query_read_cached(query *q, query_table *t, query_field *field, query_allocator *allocate) {
  char path[PATH_MAX];
  struct stat status;
  header h;
  int file = path_of(q, t, field, path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return false;
  bool is_good =
      fstat(file, &status) == 0 && move_all(file, &h, sizeof h, false) && h.key == key_of(t, field);
  for (int i = 0; i < PARTS && is_good; i++) is_good = h.sizes[i] < (uint64_t)status.st_size;
  void *parts[PARTS] = {0};
  for (int i = 0; i < PARTS && is_good; i++) {
    parts[i] = i ? arena_alloc(&t->arena, h.sizes[i] + 16) : allocate(q, h.sizes[i]);
    is_good = parts[i] && move_all(file, parts[i], h.sizes[i], false);
  }
  futimens(file, NULL);
  close(file);
  query_vector v = {field->name, .host = parts[0]};
  if (!is_good || h.hash != hash_of(&h, parts)) {
    query_free_vector(q, &v);
    return false;
  }
  v.format = (query_format){h.low, h.high, .is_nullable = h.is_nullable}, v.distinct = h.distinct,
  v.count = h.rows;
  if (h.type.kind == QUERY_TEXT)
    v.format.dictionary =
        arena_copy(&t->arena, &(query_dictionary){(uint32_t)h.texts, parts[1], parts[2]},
                   sizeof(query_dictionary));
  field->type = h.type, field->vector = arena_copy(&t->arena, &v, sizeof v), t->rows = h.rows;
  return true;
}

// Removes the files that have been unused longest, until the rest fit.
static void trim(const char *path) {
  DIR *folder = opendir(path);
  for (bool is_over = folder; is_over; rewinddir(folder)) {
    char oldest[NAME_MAX + 1] = "";
    uint64_t bytes = 0;
    time_t least = 0;
    struct stat status;
    for (const struct dirent *file; (file = readdir(folder));) {
      if (fstatat(dirfd(folder), file->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
        continue;
      bytes += (uint64_t)status.st_size;
      if (!*oldest || status.st_mtime < least)
        least = status.st_mtime, memcpy(oldest, file->d_name, strlen(file->d_name) + 1);
    }
    is_over = bytes > MOST_FOLDER_BYTES && unlinkat(dirfd(folder), oldest, 0) == 0;
  }
  if (folder) closedir(folder);
}

void query_write_cached(query *q, const query_table *t, const query_field *field) {
  char path[PATH_MAX];
  const char *folder =
      path_of(q, t, field, path) ? plan_format(&q->arena, "%s/columns", q->site->cache) : NULL;
  file_draft draft;
  diag ignored;
  if (!folder || !file_make_folder(folder, &ignored) || !file_draft_open(&draft, path, &ignored))
    return;
  const query_vector *v = field->vector;
  const query_dictionary *d = v->format.dictionary;
  void *const parts[PARTS] = {v->host, d ? (void *)d->starts : "", d ? (void *)d->bytes : ""};
  header h;
  memset(&h, 0, sizeof h); // the padding is hashed too
  h.key = key_of(t, field), h.low = v->format.low, h.high = v->format.high,
  h.distinct = v->distinct;
  h.rows = t->rows, h.type = field->type, h.is_nullable = v->format.is_nullable;
  h.sizes[0] = t->rows * query_width(v->format);
  if (d)
    h.texts = d->count, h.sizes[1] = (d->count + 1ULL) * sizeof *d->starts,
    h.sizes[2] = d->starts[d->count];
  h.hash = hash_of(&h, parts);
  bool is_written = move_all(draft.descriptor, &h, sizeof h, true);
  for (int i = 0; i < PARTS; i++)
    is_written = is_written && move_all(draft.descriptor, parts[i], h.sizes[i], true);
  file_draft_close(&draft, is_written, &ignored);
  trim(folder);
}
