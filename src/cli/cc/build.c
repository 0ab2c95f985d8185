#include "cli/cc/build.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"
#include "plan/emit/emit.h"

__attribute__((sentinel)) static void add(cc_build *b, loops_words *words, ...) {
  va_list more;
  va_start(more, words);
  for (const char *word; (word = va_arg(more, const char *));) VEC_PUSH(b->arena, words, word);
  va_end(more);
}

static void add_all(cc_build *b, loops_words *words, loops_words more) {
  VEC_EACH (word, &more) VEC_PUSH(b->arena, words, *word);
}

bool cc_has_gpu(void) {
  return access("/dev/nvidiactl", R_OK | W_OK) == 0;
}

// Not $CC, which is likely to be this command.
static loops_words compiler(cc_build *b) {
  const char *name = getenv("MARGAY_CC");
  loops_words words = {0};
  add(b, &words, name && *name ? name : "cc", b->request->has_level ? NULL : "-O3", NULL);
  return words;
}

static int run(cc_build *b, loops_words words, bool is_quiet) {
  if (b->lacks_file) return CLI_FAILED;
  VEC_PUSH(b->arena, &words, NULL);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (is_quiet) posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child;
  int status = posix_spawnp(&child, words.items[0], &actions, NULL, (char **)words.items, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (status) return cli_fail(CLI_NOT_FOUND, "cannot run %s: %s", words.items[0], strerror(status));
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR) return CLI_FAILED;
  return WIFEXITED(status) ? WEXITSTATUS(status) : CLI_FAILED;
}

static const char *stem_of(cc_build *b, const char *path) {
  const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
  return plan_format(b->arena, "%.*s", (int)strlen(name) - 2, name);
}

// Each has a folder to itself, in which an #include finds nothing.
static const char *temporary(cc_build *b, const char *path, const char *ending) {
  if (!*b->folder) {
    cli_temporary_name("cc", b->folder);
    if (!mkdtemp(b->folder))
      b->lacks_file =
          cli_fail(CLI_FAILED, "cannot make %s: %s; set TMPDIR", b->folder, strerror(errno));
  }
  const char *folder = plan_format(b->arena, "%s/%u", b->folder, b->files++);
  mkdir(folder, 0700);
  return plan_format(b->arena, "%s/%s%s", folder, stem_of(b, path), ending);
}

static const char *saved(cc_build *b, const char *path, const char *ending, const char *text) {
  const char *name = temporary(b, path, ending);
  diag error;
  if (!b->lacks_file && !file_write(name, text, strlen(text), &error))
    b->lacks_file = cli_fail(CLI_FAILED, "%s; set TMPDIR", error.text);
  return name;
}

static const char *numbered(const cc_build *b, const char *path, const char *program) {
  plan_text name = {0};
  for (const unsigned char *c = (const unsigned char *)path; *c; c++)
    plan_write(b->arena, &name, *c < ' ' || strchr("\"\\?", *c) ? "\\%03o" : "%c", *c);
  return plan_format(b->arena, "#line 1 \"%s\"\n%s", plan_string(b->arena, name), program);
}

const char *cc_source_text(const cc_build *b, const char *path, const loops_result *result) {
  const char *program = numbered(b, path, result->program);
  if (!b->is_cuda) return plan_format(b->arena, "%s%s%s", result->interface, result->code, program);
  return plan_cuda_file(b->arena, result->interface, result->code, program);
}

int cc_check(cc_build *b, const char *path, bool is_quiet) {
  const cc_request *r = b->request;
  loops_words words = compiler(b);
  add_all(b, &words, r->flags);
  add_all(b, &words, r->rule_flags);
  add(b, &words, "-Wno-unknown-pragmas", "-fsyntax-only", "-c", path, NULL);
  if (r->output) add(b, &words, "-o", r->output, NULL);
  return run(b, words, is_quiet);
}

static int compile_c(cc_build *b, const char *path, const char *text, const char *output) {
  const cc_request *r = b->request;
  loops_words words = compiler(b);
  if (text) {
    const char *slash = strrchr(path, '/');
    add(b, &words, "-iquote",
        slash ? plan_format(b->arena, "%.*s", (int)(slash - path + 1), path) : ".", NULL);
    if (!strstr(text, "errno")) add(b, &words, "-fno-math-errno", NULL);
    if (!b->is_cuda && !r->options.has_openmp) add(b, &words, "-fopenmp", "-U_OPENMP", NULL);
  }
  add_all(b, &words, r->flags);
  if (text && r->newer_standard) add(b, &words, r->newer_standard, "-fgnu89-inline", NULL);
  add(b, &words, "-w", r->goal == CC_ASSEMBLY ? "-S" : "-c",
      text ? saved(b, path, ".c", text) : path, "-o", output, NULL);
  return run(b, words, false);
}

// The user's C never meets nvcc, which would take it for C++.
static int compile_cuda(cc_build *b, const char *path, const char *text, const char *output) {
  const char *kernels = temporary(b, path, ".o"), *rest = temporary(b, path, ".o");
  loops_words words = {0};
  add(b, &words, b->nvcc, "-O3", "-w", "-lineinfo", "-Xcompiler", "-fPIC", "-DMARGAY_KERNELS_ONLY",
      b->request->may_contract ? "-fmad=true" : "-fmad=false", "-c", saved(b, path, ".cu", text),
      "-o", kernels, NULL);
  // Machine code saves the driver compiling at each first start, and PTX serves any other GPU.
  add(b, &words, "-gencode=arch=compute_75,code=compute_75",
      cc_has_gpu() ? "-arch=native" : "-gencode=arch=compute_75,code=sm_90", NULL);
  int status = run(b, words, false);
  if (!status) status = compile_c(b, path, text, rest);
  words = compiler(b);
  add(b, &words, "-r", "-nostdlib", kernels, rest, "-o", output, NULL);
  return status ? status : run(b, words, false);
}

int cc_compile(cc_build *b, const char *path, const loops_result *result, const char **object) {
  const cc_request *r = b->request;
  *object = r->goal == CC_LINK ? temporary(b, path, ".o")
            : r->output        ? r->output
                               : plan_format(b->arena, "%s.%s", stem_of(b, path),
                                      r->goal == CC_OBJECT ? "o" : "s");
  if (!result || !result->jobs) return compile_c(b, path, NULL, *object);
  const char *text = cc_source_text(b, path, result);
  if ((b->is_cuda ? compile_cuda : compile_c)(b, path, text, *object) == 0) return 0;
  if (b->lacks_file) return CLI_FAILED;
  return cli_fail(CLI_FAILED,
                  "%s: the parallel version does not compile; unless the compiler lacked disk "
                  "space or memory, that is a fault in Margay, and "
                  "`#pragma margay off` leaves a function alone",
                  path);
}

int cc_link(cc_build *b, loops_words objects) {
  const cc_request *r = b->request;
  loops_words words = compiler(b);
  uint32_t next = 0;
  VEC_EACH (word, &r->all)
    add(b, &words,
        next < objects.count && *word == r->sources.items[next] ? objects.items[next++] : *word,
        NULL);
  if (!b->is_cuda) add(b, &words, "-fopenmp", NULL);
  char toolkit[PATH_MAX];
  if (b->is_cuda && realpath(b->nvcc, toolkit)) {
    int length = (int)(strrchr(toolkit, '/') - toolkit);
    add(b, &words, plan_format(b->arena, "-L%.*s/../lib64", length, toolkit),
        plan_format(b->arena, "-L%.*s/../lib", length, toolkit), "-lcudart_static", "-lstdc++",
        "-lm", "-ldl", "-lrt", "-lpthread", NULL);
  }
  return run(b, words, false);
}

int cc_pass_on(cc_build *b, bool has_sources) {
  const cc_request *r = b->request;
  loops_words words = compiler(b);
  uint32_t next = 0;
  VEC_EACH (word, &r->all) {
    bool is_source = next < r->sources.count && *word == r->sources.items[next];
    next += is_source;
    if (has_sources || !is_source) add(b, &words, *word, NULL);
  }
  return run(b, words, false);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

void cc_clean_up(cc_build *b) {
  if (*b->folder) nftw(b->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
