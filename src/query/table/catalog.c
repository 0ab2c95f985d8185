// Finds tables, opens their files and has their fields loaded.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bits.h"
#include "query/run/machine.h"
#include "query/table/table.h"

static const char *path_of(query *q, const char *file) {
  return *file == '/' || strcmp(q->folder, ".") == 0
             ? plan_format(&q->lasting, "%s", file)
             : plan_format(&q->lasting, "%s/%s", q->folder, file);
}

query_table *query_add_table(query *q, const char *name, const char *file) {
  query_table *t = ARENA_NEW(&q->lasting, query_table);
  t->name = arena_string(&q->lasting, name, strlen(name));
  t->path = file ? path_of(q, file) : NULL;
  VEC_PUSH(&q->lasting, &q->tables, t);
  return t;
}

// That of the table's name, which starts the file's; or 0.
static size_t name_length(const char *file) {
  static const char *const endings[] = {".csv", ".tsv", ".tbl", ".facts"};
  const char *dot = strrchr(file, '.');
  for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
    if (strcasecmp(dot, endings[i]) == 0) return (size_t)(dot - file);
  return 0;
}

static DIR *open_folder(query *q) {
  DIR *folder = opendir(q->folder);
  if (!folder) query_fail(q, NULL, "%s: %s", q->folder, strerror(errno));
  return folder;
}

query_table_names query_list_tables(query *q) {
  DIR *folder = open_folder(q);
  query_table_names names = {0};
  for (const struct dirent *file; (file = readdir(folder));)
    if (name_length(file->d_name))
      VEC_PUSH(&q->arena, &names, arena_string(&q->arena, file->d_name, name_length(file->d_name)));
  closedir(folder);
  return names;
}

static const char *file_of(query *q, const char *at, const char *name) {
  DIR *folder = open_folder(q);
  const char *found[2] = {0};
  size_t length = strlen(name);
  for (const struct dirent *file; (file = readdir(folder));)
    if (length && name_length(file->d_name) == length && !strncasecmp(file->d_name, name, length))
      found[found[0] != NULL] = plan_format(&q->arena, "%s", file->d_name);
  closedir(folder);
  if (found[1])
    query_fail(q, at, "table %s could be %s or %s; move one of them", name, found[0], found[1]);
  return found[0];
}

query_table *query_find_table(query *q, const char *at, const char *name) {
  VEC_EACH (t, &q->tables)
    if (strcasecmp((*t)->name, name) == 0) return *t;
  const char *file = file_of(q, at, name);
  return file ? query_add_table(q, name, file) : NULL;
}

void query_forget(query *q, query_table *t) {
  VEC_EACH (field, &t->fields)
    if (field->vector) query_free_vector(q, field->vector);
  if (t->mapped) munmap((void *)t->text, t->mapped);
  arena_free(&t->arena);
  *t = (query_table){t->name, t->path, t->declaration, t->separator, .has_header = t->has_header};
}

// Spreadsheets call this "Unicode text".
static void convert_utf16(query *q, query_table *t) {
  size_t left = t->size, room = t->size / 2 * 3;
  char *from = (char *)t->text, *text = arena_alloc(&t->arena, room + 1), *to = text;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  bool is_converted =
      (intptr_t)converter != -1 && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
  if ((intptr_t)converter != -1) iconv_close(converter);
  munmap((void *)t->text, t->mapped);
  t->text = text, t->size = (size_t)(to - text), t->mapped = 0;
  if (!is_converted &&
      !query_fail_at(t, to, q->error, "this is not good UTF-16; save the file as UTF-8"))
    query_give_up(q);
}

static bool is_unchanged(const struct stat *one, const struct stat *other) {
  return one->st_ino == other->st_ino && one->st_size == other->st_size &&
         !memcmp(&one->st_ctim, &other->st_ctim, sizeof one->st_ctim);
}

void query_open_table(query *q, const char *at, query_table *t) {
  struct stat now;
  if (t->checked == q->statement) return;
  const char *name = t->path ? NULL : file_of(q, at, t->name);
  if (name) t->path = path_of(q, name);
  if (!t->path)
    query_fail(q, at, "table %s is declared, but no file in %s has that name", t->name, q->folder);
  if (stat(t->path, &now) != 0) query_fail(q, at, "%s: %s", t->path, strerror(errno));
  if (!S_ISREG(now.st_mode)) query_fail(q, NULL, "%s is not a regular file", t->path);
  if (!t->checked || !is_unchanged(&now, &t->stamp)) {
    query_forget(q, t);
    int file = open(t->path, O_RDONLY | O_CLOEXEC);
    const char *text = file < 0 ? MAP_FAILED
                       : now.st_size
                           ? mmap(NULL, (size_t)now.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                           : "";
    const char *why = strerror(errno);
    if (file >= 0) close(file);
    if (text == MAP_FAILED) query_fail(q, NULL, "%s: %s", t->path, why);
    t->stamp = now, t->text = text, t->size = t->mapped = (size_t)now.st_size;
    if (t->size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
      convert_utf16(q, t);
    if (!query_read_header(t, q->error)) query_give_up(q);
  }
  t->checked = q->statement;
}

void query_need_field(query *q, query_table *t, query_field *field) {
  if (field->vector) return;
  query_open_machine(q);
  double start = plan_now();
  VEC(query_field *) parsed = {0};
  field->is_wanted = true;
  VEC_EACH (each, &t->fields)
    if (each->is_wanted && !each->vector && !query_read_cached(q, t, each, query_pinned))
      VEC_PUSH(&q->arena, &parsed, each);
  bool is_loaded = !parsed.count || query_parse_fields(q, t, query_pinned, q->error);
  VEC_EACH (each, &t->fields) each->is_wanted = false;
  if (!is_loaded) query_give_up(q);
  VEC_EACH (each, &parsed) query_write_cached(q, t, *each);
  q->seconds[QUERY_LOADING] += plan_now() - start;
}
