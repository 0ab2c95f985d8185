// Gives a program its files and its standard output, and runs it.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "stream/program.h"
#include "stream/samples.h"

enum { USUAL_RATE = 48000, BAR_COLUMNS = 40 };
static const double quiet_seconds = 1, redraw_seconds = 0.2;

typedef struct session {
  stream_program *program;
  const stream_request *request;
  plan_pipeline *pipeline;
  stream_samples *files;     // one for each part; `path` is NULL unless it has been opened
  const stream_part *source; // the first reader, or NULL
  double started, drawn;
} session;

static void print(void *context, int how, int bits) {
  char room[STREAM_NUMBER_BYTES];
  fputs_unlocked(stream_show(&((session *)context)->program->compiler, how, bits, room), stdout);
}

static int64_t flush_printed(void *context, void *words, int64_t most, int64_t enough,
                             diag *error) {
  (void)context, (void)words, (void)most, (void)enough;
  if (fflush(stdout) == 0 && !ferror(stdout)) return 0;
  clearerr(stdout);
  if (errno == EPIPE) return PLAN_CLOSED;
  diag_fail(error, "cannot write to standard output: %s", strerror(errno));
  return PLAN_FAILED;
}

static void draw_progress(void *context, int64_t iterations) {
  session *s = context;
  double now = plan_now(), share = (double)iterations / (double)s->pipeline->most_iterations;
  if (now < s->started + quiet_seconds || now < s->drawn + redraw_seconds) return;
  s->drawn = now;
  char bar[BAR_COLUMNS + 1] = "";
  for (int i = 0; i < BAR_COLUMNS; i++) bar[i] = i < share * BAR_COLUMNS ? '#' : '.';
  fprintf(stderr, "\r[%s] %3.0f%%  %.0f s left\033[K", bar, 100 * share,
          (now - s->started) * (1 - share) / MAX_OF(share, 1e-9));
}

static const plan_tap *tap_of(const session *s, const stream_part *part) {
  return s->program->steps[part->id].taps.items;
}

// That of the first input, changed as the graph changes the number of samples.
static int rate_for(const session *s, const stream_part *part) {
  const stream_samples *input = s->source ? &s->files[s->source->id] : NULL;
  if (s->request->rate || !input || !input->rate)
    return s->request->rate ? s->request->rate : USUAL_RATE;
  double words = (double)input->rate * input->channels * (double)tap_of(s, part)->each /
                 (double)tap_of(s, s->source)->each;
  return (int)fmin(fmax(round(words / part->ends.items[0].channel->type->words), 1), INT32_MAX / 8);
}

static bool open_files(session *s, plan_step_kind kind, const char *chosen, diag *error) {
  const char *name = kind == PLAN_READ ? "FileReader" : "FileWriter";
  uint32_t count = 0;
  VEC_EACH (part, &s->program->parts) count += (*part)->kind == kind;
  if (chosen && count != 1)
    return diag_fail(error, "%s needs a program with one %s, and this has %u",
                     kind == PLAN_READ ? "--input" : "--output", name, count);
  VEC_EACH (item, &s->program->parts) {
    const stream_part *part = *item;
    if (part->kind != kind) continue;
    const stream_node *node = part->nodes.items[0];
    stream_samples *file = &s->files[part->id];
    *file = (stream_samples){chosen ? chosen : node->path, part->ends.items[0].channel->type,
                             s->pipeline->is_stopping, .descriptor = -1};
    if (kind == PLAN_WRITE) file->rate = rate_for(s, part);
    if (!(kind == PLAN_READ ? stream_samples_open : stream_samples_create)(file, error))
      return !chosen && diag_prefix(error, "%s:%u", s->program->compiler.file, node->line);
    if (kind == PLAN_READ && !s->source) s->source = part;
  }
  return true;
}

// A file's length limits the iterations, which keeps the buffers for a short one small.
static void add_steps(session *s) {
  plan_pipeline *pipeline = s->pipeline;
  VEC_EACH (item, &s->program->parts) {
    const stream_part *part = *item;
    plan_step step = s->program->steps[part->id];
    const stream_samples *file = step.context = &s->files[part->id];
    if (file->path)
      step.move = part->kind == PLAN_READ ? stream_samples_read : stream_samples_write;
    VEC_EACH (node, &part->nodes)
      if (stream_prints(*node)) step.move = flush_printed;
    if (part->kind == PLAN_READ && file->words > 0 && step.taps.items->each) {
      int64_t held = MAX_OF(file->words - step.taps.items->start, 0) / step.taps.items->each;
      pipeline->most_iterations = MIN_OF(pipeline->most_iterations, held + 1);
    }
    VEC_PUSH(pipeline->arena, &pipeline->steps, step);
  }
}

static void mention_rest(const session *s) {
  const plan_pipeline *pipeline = s->pipeline;
  VEC_EACH (part, &s->program->parts) {
    const stream_samples *file = &s->files[(*part)->id];
    if ((*part)->kind != PLAN_READ || !file->has_ended || *pipeline->is_stopping) continue;
    const plan_tap *tap = tap_of(s, *part);
    int64_t rest =
        file->moved - (pipeline->has_started ? tap->start + pipeline->iterations * tap->each : 0);
    int64_t items = (int64_t)divide_up((uint64_t)rest + file->ends_in_word, file->type->words);
    if (items)
      fprintf(stderr,
              "margay: %s: the last %" PRId64 " items do not fill an iteration, and are left out\n",
              file->path, items);
  }
}

bool stream_run_program(stream_program *p, const stream_request *request, plan_pipeline *pipeline,
                        diag *error) {
  session s = {p, request, pipeline, ARENA_ARRAY(pipeline->arena, stream_samples, p->parts.count),
               .started = plan_now()};
  bool is_good = open_files(&s, PLAN_READ, request->input, error) &&
                 open_files(&s, PLAN_WRITE, request->output, error);
  if (is_good) {
    add_steps(&s);
    pipeline->print = print, pipeline->context = &s,
    pipeline->kernels_may_fail = p->kernels_may_fail;
    if (request->shows_progress && pipeline->most_iterations < INT64_MAX)
      pipeline->progress = draw_progress;
    fputs(plan_string(pipeline->arena, p->compiler.printed), stdout);
    fflush(stdout);
    is_good = plan_pipeline_run(pipeline, error);
    fflush(stdout);
    if (s.drawn) fputs("\r\033[K", stderr);
    if (pipeline->fault.site) stream_describe_fault(p->compiler.file, &pipeline->fault, error);
    if (is_good) mention_rest(&s);
  }
  VEC_EACH (part, &p->parts) {
    stream_samples *file = &s.files[(*part)->id];
    bool keeps = is_good && (*part)->kind == PLAN_WRITE;
    if (file->path) is_good &= stream_samples_close(file, keeps, is_good ? error : &(diag){0});
  }
  return is_good;
}
