// margay stream.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cli.h"
#include "cli/engine/engine.h"
#include "cli/models.h"
#include "cli/stream/picture.h"
#include "stream/program.h"

typedef struct command {
  cli_engine engine;
  const char *emit, *graph, *gpu, *without, *iterations, *rate, *is_sequential, *is_exact,
      *is_timed;
  arena arena;
  model_gpu model;
  plan_executor executor;
  stream_target target;
  stream_request request;
  stream_program program;
  plan_pipeline pipeline;
} command;

// In the order of plan_switch.
static const char *const switches[] = {"fusion",  "fission", "indexing", "shared",    "coalescing",
                                       "helpers", "padding", "prefetch", "unrolling", NULL};

static bool read_values(command *c, diag *error) {
  int64_t rate = 0;
  const char *source = c->engine.operand;
  c->pipeline =
      (plan_pipeline){&c->arena, .most_iterations = INT64_MAX, .threads = c->engine.site.threads,
                      .is_stopping = c->engine.is_interrupted};
  if (!source) return diag_fail(error, "stream needs a .str file; see margay --help");
  if (file_is_same(c->emit, source) || file_is_same(c->graph, source) ||
      file_is_same(c->request.output, source))
    return diag_fail(error, "%s is the program, and would be overwritten", source);
  if (!cli_read_switches(c->without, switches, &c->target.without, error) ||
      !cli_read_number("--iterations", c->iterations, 0, INT64_MAX, &c->pipeline.most_iterations,
                       error) ||
      !cli_read_number("--rate", c->rate, 1, INT32_MAX / 8, &rate, error))
    return false;
  c->request.rate = (int)rate;
  c->request.shows_progress = isatty(STDERR_FILENO);
  c->target.is_sequential = c->is_sequential;
  c->engine.site.is_exact = c->is_exact;
  if (!c->gpu) return true;
  char *text = cli_read_gpu(c->gpu, &c->model, error);
  c->target.gpu = text ? &c->model : NULL;
  free(text);
  return c->target.gpu;
}

static bool compile(command *c, diag *error) {
  stream_program *p = &c->program;
  size_t size = 0;
  char *text = file_read(c->engine.operand, STREAM_MOST_SOURCE_BYTES, &size, error);
  bool is_read = text && stream_read(p, &c->arena, c->engine.operand, text, size, error);
  free(text);
  bool is_on_gpu = !c->is_sequential && strcmp(c->engine.site.device, "gpu") == 0;
  if (!is_read || (is_on_gpu && !plan_executor_open(&c->executor, &c->engine.site, error)))
    return false;
  if (!c->gpu) c->target.gpu = c->executor.device.gpu;
  stream_compile(p, &c->target);
  const char *kept = c->is_sequential && p->host ? p->host
                     : p->cuda                   ? p->cuda
                                                 : "// This program has no kernels.\n";
  return (!c->emit || file_write(c->emit, kept, strlen(kept), error)) &&
         (!c->graph || cli_save_graph(c->graph, stream_draw(&p->graph, p->parts, p->steps), error));
}

static bool load(command *c, diag *error) {
  const stream_program *p = &c->program;
  if (p->host && !(c->pipeline.host_code = plan_load_c(&c->engine.site, p->host, error)))
    return false;
  if (!p->cuda) return true;
  plan_executor *x = c->pipeline.executor = &c->executor;
  return (x->device.context || plan_executor_open(x, &c->engine.site, error)) &&
         plan_load(x, p->cuda,
                   (c->is_exact ? PLAN_EXACT : 0) | (p->has_huge_kernel ? PLAN_HASTY : 0),
                   &c->pipeline.module, error);
}

static void tell_times(const plan_pipeline *p, double compiling) {
  static const char *const kinds[] = {"reading", "host",     "upload",
                                      "kernels", "download", "writing"};
  fprintf(stderr, "margay: %" PRId64 " iterations; seconds: compiling %.6f, running %.6f",
          p->iterations, compiling, p->seconds);
  for (int kind = 0; kind < PLAN_STEP_KINDS; kind++)
    fprintf(stderr, ", %s %.6f", kinds[kind], p->busy[kind]);
  fputc('\n', stderr);
}

static int run(command *c) {
  diag error;
  if (!read_values(c, &error)) return cli_fail(CLI_USAGE, "%s", error.text);
  double start = plan_now();
  if (!compile(c, &error)) return cli_fail(CLI_FAILED, "%s", error.text);
  if (!c->pipeline.most_iterations) return 0;
  if (!load(c, &error)) return cli_fail(CLI_CANNOT_RUN, "%s", error.text);
  double compiling = plan_now() - start;
  cli_engine_catch_signals();
  if (!stream_run_program(&c->program, &c->request, &c->pipeline, &error))
    return cli_fail(CLI_FAILED, "%s", error.text);
  if (c->is_timed) tell_times(&c->pipeline, compiling);
  return 0;
}

int main(int argc, char **argv) {
  static command c;
  const cli_option options[] = {{"--emit", true, &c.emit},
                                {"--graph", true, &c.graph},
                                {"--gpu", true, &c.gpu},
                                {"--without", true, &c.without},
                                {"--iterations", true, &c.iterations},
                                {"--input", true, &c.request.input},
                                {"--output", true, &c.request.output},
                                {"--rate", true, &c.rate},
                                {"--sequential", false, &c.is_sequential},
                                {"--exact", false, &c.is_exact},
                                {"--time", false, &c.is_timed},
                                {0}};
  int status = cli_engine_start(&c.engine, argc, argv, options);
  if (!status) status = run(&c);
  plan_executor_close(&c.executor);
  arena_free(&c.arena);
  return cli_engine_end(status);
}
