// `margay cc`. It is a program of its own, so that the other commands never load clang and isl.
#include <errno.h>
#include <isl/ctx.h>
#include <isl/options.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cc/build.h"
#include "cli/cc/stack.h"
#include "cli/cli.h"
#include "cli/models.h"

enum { MOST_SOURCE_BYTES = 64 << 20 };

// Of several files, the one with `main`, or else the first, gets the name itself.
static int emit(cc_build *b, const loops_result *results) {
  const cc_request *r = b->request;
  uint32_t chief = 0;
  for (uint32_t i = 0; i < r->sources.count; i++)
    if (results[i].has_main) chief = i;
  const char *dot = strrchr(r->emit, '.');
  if (!dot || strchr(dot, '/')) dot = r->emit + strlen(r->emit);
  for (uint32_t i = 0; i < r->sources.count; i++) {
    const char *path = r->sources.items[i], *name = r->emit;
    if (!results[i].program || (i != chief && !results[i].jobs)) continue;
    const char *own = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (i != chief)
      name = plan_format(b->arena, "%.*s-%.*s%s", (int)(dot - name), name, (int)strlen(own) - 2,
                         own, dot);
    VEC_EACH (source, &r->sources)
      if (file_is_same(name, *source))
        return cli_fail(CLI_USAGE, "--emit would overwrite %s", *source);
    const char *text = cc_source_text(b, path, &results[i]);
    diag error;
    if (!file_write(name, text, strlen(text), &error))
      return cli_fail(CLI_FAILED, "%s", error.text);
  }
  return 0;
}

static int translate(cc_build *b, plan_context *c, const char *path, loops_result *result) {
  struct stat file;
  if (stat(path, &file) != 0 || access(path, R_OK) != 0)
    return cli_fail(CLI_FAILED, "cannot read %s: %s", path, strerror(errno));
  if (!S_ISREG(file.st_mode) || file.st_size > MOST_SOURCE_BYTES)
    return cli_fail(CLI_FAILED, "%s is not a file of at most %d MiB", path,
                    MOST_SOURCE_BYTES >> 20);
  cc_guard_stack(path);
  loops_status status = loops_translate(c, path, &b->request->options, result);
  if (status == LOOPS_DONE) {
    if (b->request->explain) fputs(result->explanation, stdout);
    if (fflush(stdout) != 0 || ferror(stdout))
      return cli_fail(CLI_FAILED, "cannot write to standard output");
    return cc_check(b, path, false);
  }
  if (status == LOOPS_NOT_PARSED && cc_check(b, path, true) == 0)
    return cli_fail(0, "%s stays sequential, because clang rejects it: %.*s", path,
                    (int)strcspn(result->errors, "\n"), result->errors);
  fputs(result->errors, stderr);
  return CLI_FAILED;
}

static int build(cc_build *b, plan_context *c) {
  const cc_request *r = b->request;
  if (r->goal == CC_UNCHANGED || (!r->sources.count && r->goal != CC_LINK))
    return cc_pass_on(b, true);
  loops_result *results = ARENA_ARRAY(b->arena, loops_result, r->sources.count);
  int status = 0;
  for (uint32_t i = 0; i < r->sources.count && !status; i++)
    status = translate(b, c, r->sources.items[i], &results[i]);
  if (!status && r->emit) status = emit(b, results);
  // To look is not to build.
  if (status || ((r->emit || r->explain) && !r->output && r->goal == CC_LINK)) return status;
  if (b->is_cuda && !*b->nvcc)
    return cli_fail(CLI_NOT_FOUND,
                    "--target cuda needs nvcc, which is not on the PATH or in CUDA_HOME");
  loops_words objects = {0};
  for (uint32_t i = 0; i < r->sources.count && !status; i++) {
    VEC_PUSH(b->arena, &objects, NULL);
    status = cc_compile(b, r->sources.items[i], &results[i], &objects.items[i]);
  }
  if (status) return status;
  return r->goal == CC_LINK ? cc_link(b, objects) : r->has_other_sources ? cc_pass_on(b, false) : 0;
}

int main(int argc, char **argv) {
  static arena memory;
  static model_gpu gpu;
  cc_request request;
  diag error;
  char *description = NULL;
  if (!cc_read_request(&memory, argc, argv, &request, &error) ||
      !(description = cli_read_gpu(request.gpu ? request.gpu : "h100", &gpu, &error)))
    return cli_fail(CLI_USAGE, "%s", error.text);
  free(description);
  cc_build b = {.arena = &memory, .request = &request};
  if (!cli_find_nvcc(b.nvcc)) *b.nvcc = '\0';
  b.is_cuda = request.target ? strcmp(request.target, "cuda") == 0 : *b.nvcc && cc_has_gpu();
  if (b.is_cuda && request.goal == CC_ASSEMBLY)
    return cli_fail(CLI_USAGE, "-S does not work with --target cuda; --emit keeps the source");
  // What gcc only warns of must not stop clang.
  const char *const own[] = {"-w", "-Wno-everything", "-xc", request.has_level ? "-w" : "-O3"};
  for (size_t i = 0; i < sizeof own / sizeof *own; i++)
    VEC_PUSH(&memory, &request.options.flags, own[i]);
  plan_context c = {&memory,
                    isl_ctx_alloc(),
                    b.is_cuda ? PLAN_CUDA : PLAN_OPENMP,
                    &gpu,
                    cli_this_machine(),
                    request.exact,
                    request.steady_votes};
  isl_options_set_on_error(c.isl, ISL_ON_ERROR_CONTINUE);
  c.machine.threads = fmax(c.machine.threads, 2); // the program may run elsewhere
  int status = build(&b, &c);
  cc_clean_up(&b);
  isl_ctx_free(c.isl);
  arena_free(&memory);
  return status;
}
