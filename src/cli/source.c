// The cache has a folder for each source file, compiler and set of flags. It holds `inputs`, the
// files that the last build read, and a program named after the hash of those files' contents.
#include "cli/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "cli/cli.h"
#include "cuda/takeover/binary.h"

enum { MOST_FILE_BYTES = 1 << 30, ROOM_FOR_NAMES = 64 };

typedef struct build {
  char source[PATH_MAX], nvcc[PATH_MAX];
  char scratch[PATH_MAX - ROOM_FOR_NAMES]; // where nvcc works
  char entry[PATH_MAX - ROOM_FOR_NAMES];   // the source's folder in the cache; empty for none
} build;

static char *in_folder(char path[PATH_MAX], const char *folder, const char *name) {
  snprintf(path, PATH_MAX, "%.*s/%.*s", PATH_MAX - ROOM_FOR_NAMES, folder, ROOM_FOR_NAMES - 2,
           name);
  return path;
}

static uint64_t hash_text(const char *text, uint64_t hash) {
  return text ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash + 1;
}

static void find_entry(build *b, const char *cache_folder) {
  struct stat nvcc;
  if (!cache_folder[0] || stat(b->nvcc, &nvcc) != 0) return;
  uint64_t hash = hash_text(b->source, hash_text(b->nvcc, (uint64_t)nvcc.st_mtime));
  hash = hash_text(getenv("NVCC_PREPEND_FLAGS"), hash_text(getenv("NVCC_APPEND_FLAGS"), hash));
  hash = hash_text(getenv("NVCC_CCBIN"), hash_text(MARGAY_VERSION, hash));
  diag error;
  int length = snprintf(b->entry, sizeof b->entry, "%s/programs/%016" PRIx64, cache_folder, hash);
  if (length >= (int)sizeof b->entry || !file_make_folder(b->entry, &error) ||
      access(b->entry, W_OK) != 0)
    b->entry[0] = '\0';
}

// Takes the next name from a makefile's rule, in place. NULL at the end.
static char *next_input(char **rule) {
  char *from = *rule;
  while (*from == ' ' || *from == '\n' || (from[0] == '\\' && from[1] == '\n')) from++;
  if (!*from) return NULL;
  char *name = from, *to = from;
  for (; *from && *from != ' ' && *from != '\n'; *to++ = *from++)
    if (from[0] == '\\' && (from[1] == ' ' || from[1] == '#')) from++;
  *rule = from + (*from != '\0');
  *to = '\0';
  return name;
}

static int64_t nanoseconds(struct timespec time) {
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

// The cache's path for a program built from the files that `inputs` lists, as they are now.
// False if one cannot be read, or has changed since `since`.
static bool cached_path(const build *b, const char *inputs, int64_t since, char program[PATH_MAX]) {
  size_t size;
  diag error;
  char *rule = file_read(inputs, MOST_FILE_BYTES, &size, &error);
  char *rest = rule ? strchr(rule, ':') : NULL;
  bool known = rest && *++rest;
  uint64_t hash = 0;
  for (const char *input; known && (input = next_input(&rest));) {
    struct stat status;
    char *text = file_read(input, MOST_FILE_BYTES, &size, &error);
    known = text && stat(input, &status) == 0 && nanoseconds(status.st_ctim) <= since;
    if (known) hash = XXH3_64bits_withSeed(text, size, hash);
    free(text);
  }
  free(rule);
  snprintf(program, PATH_MAX, "%s/%016" PRIx64, b->entry, hash);
  return known;
}

// A program cut short, by a full disk or a crash, has lost the section headers at its end.
static bool is_whole(const char *program) {
  cuda_binary binary;
  if (access(program, X_OK) != 0 || !cuda_binary_open(program, &binary)) return false;
  bool whole = cuda_binary_find(&binary, ".symtab").records.data;
  cuda_binary_close(&binary);
  return whole;
}

// All of them; or if `program` is given, all but that and `inputs`.
static void remove_files(const char *folder, const char *program) {
  DIR *files = opendir(folder);
  if (!files) return;
  for (struct dirent *file; (file = readdir(files));)
    if (!program || (strcmp(file->d_name, program) != 0 && strcmp(file->d_name, "inputs") != 0))
      unlinkat(dirfd(files), file->d_name, 0);
  closedir(files);
}

static bool run_nvcc(const build *b) {
  char output[PATH_MAX], inputs[PATH_MAX];
  char *arguments[] = {(char *)b->nvcc,
                       "-arch=compute_90",
                       "-O2",
                       "-g",
                       "-lineinfo",
                       (char *)b->source,
                       "-MMD",
                       "-MT",
                       "program",
                       "-MF",
                       in_folder(inputs, b->scratch, "inputs"),
                       "-o",
                       in_folder(output, b->scratch, "program"),
                       NULL};
  // Standard output belongs to the program.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child;
  int status;
  bool started = posix_spawn(&child, b->nvcc, &actions, NULL, arguments, environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  return started && waitpid(child, &status, 0) == child && status == 0;
}

static bool copy_file(const char *from, const char *to, mode_t mode) {
  size_t size = 0;
  diag ignored;
  file_draft draft;
  char *data = file_read(from, MOST_FILE_BYTES, &size, &ignored);
  bool is_copied = data && file_draft_open(&draft, to, &ignored);
  if (is_copied) {
    is_copied =
        fchmod(draft.descriptor, mode) == 0 && file_draft_write(&draft, data, size, &ignored);
    is_copied = file_draft_close(&draft, is_copied, &ignored) && is_copied;
  }
  free(data);
  return is_copied;
}

// nvcc works elsewhere, so that a full cache does not stop it and a killed run leaves nothing here.
static bool keep(const build *b, int64_t started, char program[PATH_MAX]) {
  char inputs[PATH_MAX], path[PATH_MAX];
  if (!b->entry[0] || !cached_path(b, in_folder(inputs, b->scratch, "inputs"), started, program))
    return false;
  // Another run may be about to start the same program.
  remove_files(b->entry, basename(program));
  return copy_file(in_folder(path, b->scratch, "program"), program, 0700) &&
         copy_file(inputs, in_folder(path, b->entry, "inputs"), 0600);
}

static int compile(build *b, const char *name, char program[PATH_MAX]) {
  const char *temporary = getenv("TMPDIR");
  if (!temporary || !*temporary) temporary = "/tmp";
  if (snprintf(b->scratch, sizeof b->scratch, "%s/margay-XXXXXX", temporary) >=
          (int)sizeof b->scratch ||
      !mkdtemp(b->scratch))
    return cli_fail(CLI_CANNOT_RUN, "cannot make %s: %s; set TMPDIR", b->scratch, strerror(errno));
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  int64_t started = nanoseconds(now);
  bool built = run_nvcc(b);
  // The descriptor keeps the program, whatever happens to its name.
  int file = built ? open(in_folder(program, b->scratch, "program"), O_RDONLY) : -1;
  if (file >= 0 && !keep(b, started, program))
    snprintf(program, PATH_MAX, "/proc/self/fd/%d", file);
  else if (file >= 0)
    close(file);
  remove_files(b->scratch, NULL);
  rmdir(b->scratch);
  return file >= 0 ? 0 : cli_fail(CLI_FAILED, "nvcc could not build %s", name);
}

int cli_build_source(const char *source, const char *cache_folder, char program[PATH_MAX]) {
  build b = {0};
  if (!realpath(source, b.source) || access(b.source, R_OK) != 0)
    return cli_fail(errno == ENOENT ? CLI_NOT_FOUND : CLI_CANNOT_RUN, "cannot read %s: %s", source,
                    strerror(errno));
  if (!cli_find_nvcc(b.nvcc))
    return cli_fail(CLI_CANNOT_RUN, "building %s needs nvcc; put it on PATH, or run make setup",
                    source);
  // nvcc hands its arguments to a shell, inside double quotes.
  if (strpbrk(b.source, "$`\"\\\n"))
    return cli_fail(CLI_CANNOT_RUN, "nvcc cannot take the path %s; rename it without $ ` \" or \\",
                    b.source);
  if (!strpbrk(cache_folder, "$`\"\\\n")) find_entry(&b, cache_folder);
  char inputs[PATH_MAX];
  if (b.entry[0] && cached_path(&b, in_folder(inputs, b.entry, "inputs"), INT64_MAX, program) &&
      is_whole(program))
    return 0;
  return compile(&b, source, program);
}
