#include "loops/translate.h"

#include <math.h>
#include <string.h>

#include "loops/pragma.h"
#include "loops/region.h"
#include "plan/cost.h"
#include "plan/emit/emit.h"

// Less work than the first is not worth a call, unless the user says so. Inside a loop that has
// itself been weighed and left alone, it takes the second.
static const double least_seconds = 1e-7, least_inner_seconds = 3e-5;
enum { MOST_JOINED = 16, MOST_NESTING = 200 };

typedef struct insertion {
  uint32_t at;
  const char *text;
} insertion;

typedef struct translator {
  plan_context *context;
  const loops_options *options;
  loops_source source;
  plan_emitter emitter;
  CXCursor function;
  VEC(insertion) insertions; // in the order of the file
  plan_text explanation;
  uint32_t jobs, nesting;
  bool is_weighed; // a loop around here was
} translator;

typedef struct attempt {
  loops_region *region;
  bool is_lowered, is_parallel;
  double seconds; // predicted, whichever way it runs
} attempt;

static double parallel_seconds(loops_region *r) {
  plan_context *c = r->context;
  return plan_seconds(c, c->target, r->job.body, 0) +
         (c->target == PLAN_CUDA ? plan_transfer_seconds(c, r->block) : 0);
}

// On a GPU the job itself decides, when it knows the sizes.
static bool gains(translator *t, loops_region *r, double sequential) {
  arena *a = t->context->arena;
  if (sequential < (t->is_weighed ? least_inner_seconds : r->is_hinted ? 0 : least_seconds))
    return loops_give_up(r, "it would not gain: it takes about %s", loops_time_text(a, sequential));
  double parallel = parallel_seconds(r);
  return t->context->target == PLAN_CUDA || parallel < 1.25 * sequential + least_seconds ||
         loops_give_up(r, "it would not gain: about %s as written, and %s in parallel",
                       loops_time_text(a, sequential), loops_time_text(a, parallel));
}

static attempt analyse(translator *t, loops_cursors statements) {
  loops_region *r = ARENA_NEW(t->context->arena, loops_region);
  uint32_t start = loops_start(statements.items[0]);
  *r = (loops_region){t->context, &t->source, t->function, statements,
                      .is_hinted = loops_is_hinted(&t->source, start)};
  attempt result = {r, .seconds = 0};
  if (t->options->objection)
    loops_give_up(r, "%s", t->options->objection);
  else if (loops_is_off(&t->source, start))
    loops_give_up(r, "`#pragma margay off`");
  else
    result.is_lowered = loops_lower(r) && loops_privatise(r);
  if (!result.is_lowered) return result;
  loops_normalise(r);
  if (!loops_delinearise(r)) return result;
  loops_guess_sizes(r);
  result.seconds = plan_sequential_seconds(t->context, r->block);
  result.is_parallel = loops_schedule(r) && gains(t, r, result.seconds) && loops_find_extents(r);
  if (result.is_parallel) result.seconds = parallel_seconds(r);
  return result;
}

// A function in CUDA is seen by the linker, so a static one's takes a hash of its file too.
static const char *job_name(translator *t, const plan *job) {
  arena *a = t->context->arena;
  const char *name = plan_format(a, "%s_job%u", job->function, job->line), *path = t->source.path;
  if (t->context->target == PLAN_CUDA &&
      clang_getCursorLinkage(t->function) != CXLinkage_External) {
    uint32_t mark = 0;
    for (const char *c = path; *c; c++) mark = mark * 131 + (unsigned char)*c;
    for (size_t i = 0; i < t->source.size; i++)
      mark = mark * 131 + (unsigned char)t->source.text[i];
    name = plan_format(a, "%s_%08x", name, mark);
  }
  return loops_new_name(&t->source, name);
}

static void replace(translator *t, loops_region *r, bool is_in_braces) {
  arena *a = t->context->arena;
  CXCursor first = r->statements.items[0], last = r->statements.items[r->statements.count - 1];
  uint32_t start = loops_start(first), end = loops_end(&t->source, last);
  plan *job = &r->job;
  job->file = t->source.path, job->function = loops_spelling(a, t->function);
  job->line = job->last_line = loops_line(first);
  for (uint32_t at = start; at < end; at++) job->last_line += t->source.text[at] == '\n';
  job->name = job_name(t, job);
  if (t->context->target == PLAN_CUDA) job->body = plan_fuse_blocks(t->context, job->body);
  plan_emit(&t->emitter, job);
  const char *call = plan_format(a, "%sif (!%s) { ", is_in_braces ? "" : "{ ", loops_call_text(r));
  VEC_PUSH(a, &t->insertions, (insertion){start, call});
  VEC_PUSH(a, &t->insertions, (insertion){end, is_in_braces ? " }" : " } }"});
  t->jobs++;
}

// Whether text can go just before and after the statement, and enclose it alone.
static bool can_enclose(translator *t, CXCursor parent, loops_cursors siblings, uint32_t index) {
  const loops_source *s = &t->source;
  CXCursor statement = siblings.items[index];
  uint32_t start = loops_start(statement), end = loops_end(s, statement);
  uint32_t at = loops_token_at(s, start);
  if (end <= start || loops_start(parent) >= start || !at ||
      (index && loops_start(siblings.items[index - 1]) >= start))
    return false;
  const char *before = s->tokens.items[at - 1].text;
  return (strchr(";{}):", *before) || strcmp(before, "else") == 0 || strcmp(before, "do") == 0) &&
         (index + 1 == siblings.count || loops_start(siblings.items[index + 1]) >= end);
}

static void visit(translator *t, CXCursor statement);

static void report(translator *t, const attempt *one) {
  arena *a = t->context->arena;
  loops_region *r = one->region;
  if (one->is_parallel)
    plan_write(a, &t->explanation, "%s", loops_explain(r));
  else if (!t->is_weighed)
    plan_write(a, &t->explanation, "%s:%u: sequential: %s\n", t->source.path,
               loops_line(r->statements.items[0]), r->reason);
}

// The `do { ... } while (0)` of a macro.
static bool runs_once(arena *a, CXCursor loop) {
  if (loop.kind != CXCursor_DoStmt) return false;
  CXCursor test = loops_bare(a, loops_children(a, loop).items[1]);
  if (test.kind != CXCursor_IntegerLiteral) return false;
  CXEvalResult value = clang_Cursor_Evaluate(test);
  bool is_zero = value && !clang_EvalResult_getAsLongLong(value);
  if (value) clang_EvalResult_dispose(value);
  return is_zero;
}

static void settle(translator *t, CXCursor statement, const attempt *one, bool is_in_braces) {
  bool was_weighed = t->is_weighed;
  if (loops_is_loop(statement) && (one->is_parallel || !runs_once(t->context->arena, statement)))
    report(t, one);
  if (one->is_parallel) return replace(t, one->region, is_in_braces);
  t->is_weighed |= one->region &&
                   (one->region->job.original.count || t->options->objection ||
                    loops_is_off(&t->source, loops_start(statement))) &&
                   (!one->is_lowered || !plan_block_has(one->region->block, PLAN_WHILE));
  visit(t, statement);
  t->is_weighed = was_weighed;
}

// The nests around one say more of its sizes than it does alone.
static double seconds_beside(const attempt *one, const loops_region *whole) {
  loops_region *r = one->region;
  VEC_EACH (own, &r->outers)
    VEC_EACH (other, &whole->outers)
      if (own->is_size && other->is_size && strcmp(own->path, other->path) == 0)
        own->var->typical = other->var->typical;
  return one->is_parallel ? parallel_seconds(r) : plan_sequential_seconds(r->context, r->block);
}

// Makes one job of the parallel nest at `from` and those that follow, if that is no slower. Returns
// how many statements it took.
static uint32_t join(translator *t, loops_cursors statements, const attempt *singles,
                     uint32_t from) {
  uint32_t to = from + 1;
  for (uint32_t i = to; i < statements.count && i < from + MOST_JOINED && singles[i].is_lowered;
       i++)
    if (singles[i].is_parallel) to = i + 1;
  if (to == from + 1) return 0;
  attempt joined = analyse(t, (loops_cursors){statements.items + from, to - from, 0});
  double apart = 0;
  for (uint32_t i = from; joined.is_parallel && i < to; i++)
    apart += seconds_beside(&singles[i], joined.region);
  if (!joined.is_parallel || joined.seconds > apart * (t->context->target == PLAN_CUDA ? 1 : 0.9) ||
      (joined.region->job.probes.count && t->context->target == PLAN_OPENMP))
    return 0;
  for (uint32_t i = from; i < to; i++)
    if (loops_is_loop(statements.items[i])) report(t, &singles[i]);
  plan_write(t->context->arena, &t->explanation, "  the nests from line %u on run as one job, %s",
             loops_line(statements.items[from]), loops_prediction(joined.region));
  replace(t, joined.region, true);
  return to - from;
}

static void visit(translator *t, CXCursor statement) {
  arena *a = t->context->arena;
  enum CXCursorKind kind = statement.kind;
  if (kind < CXCursor_LabelStmt || kind > CXCursor_ForStmt || t->nesting > MOST_NESTING) return;
  t->nesting++;
  loops_cursors parts = loops_children(a, statement);
  attempt *singles = ARENA_ARRAY(a, attempt, parts.count);
  bool is_block = kind == CXCursor_CompoundStmt, is_joinable = false;
  for (uint32_t i = 0; i < parts.count; i++) {
    CXCursor part = parts.items[i];
    bool is_loop = loops_is_loop(part);
    if ((is_loop || (is_joinable && clang_isExpression(part.kind))) &&
        can_enclose(t, statement, parts, i))
      singles[i] = analyse(t, (loops_cursors){parts.items + i, 1, 0});
    else if (is_loop) {
      singles[i].region = ARENA_NEW(a, loops_region);
      *singles[i].region = (loops_region){.statements = {parts.items + i, 1, 0},
                                          .reason = "it is part of a macro or of an included file"};
    }
    singles[i].is_parallel &= is_loop;
    is_joinable = is_block && singles[i].is_lowered;
  }
  for (uint32_t i = 0, taken; i < parts.count; i += taken ? taken : 1) {
    taken = is_block && singles[i].is_parallel ? join(t, parts, singles, i) : 0;
    if (!taken) settle(t, parts.items[i], &singles[i], is_block);
  }
  t->nesting--;
}

static const char *rewritten(translator *t) {
  arena *a = t->context->arena;
  const loops_source *s = &t->source;
  char *text = arena_string(a, s->text, s->size);
  VEC_EACH (pragma, &s->pragmas) {
    uint32_t next = loops_token_at(s, pragma->end);
    bool is_before_call = false;
    VEC_EACH (one, &t->insertions)
      is_before_call |= next < s->tokens.count && one->at == s->tokens.items[next].start;
    if (!loops_drops_pragma(pragma, t->options->has_openmp, is_before_call)) continue;
    for (uint32_t at = pragma->start; at < pragma->end; at++)
      if (!strchr("\r\n", text[at])) text[at] = ' ';
  }
  plan_text result = {0};
  uint32_t done = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  VEC_EACH (one, &t->insertions) {
    plan_write(a, &result, "%.*s%s", (int)(one->at - done), text + done, one->text);
    done = one->at;
  }
  return plan_format(a, "%s%s", plan_string(a, result), text + done);
}

loops_status loops_translate(plan_context *c, const char *path, const loops_options *options,
                             loops_result *result) {
  translator t = {c, options, .emitter = plan_new_emitter(c)};
  *result = (loops_result){0};
  loops_status status = LOOPS_DONE;
  if (!loops_open(&t.source, c->arena, path, options->flags, &result->errors))
    status = LOOPS_NOT_PARSED;
  else if ((result->errors = loops_check_pragmas(&t.source)))
    status = LOOPS_BAD_PRAGMA;
  t.source.has_loose_types = options->has_loose_types;
  VEC_EACH (function, &t.source.functions) {
    loops_cursors parts = loops_children(c->arena, t.function = *function);
    result->has_main |= strcmp(loops_spelling(c->arena, *function), "main") == 0;
    if (status == LOOPS_DONE) visit(&t, parts.items[parts.count - 1]);
  }
  if (status == LOOPS_DONE) {
    result->jobs = t.jobs;
    result->interface = t.jobs ? plan_emitted_interface(&t.emitter) : "";
    result->code = t.jobs ? plan_emitted_code(&t.emitter) : "";
    result->program = rewritten(&t);
    result->explanation = plan_string(c->arena, t.explanation);
  }
  loops_close(&t.source);
  return status;
}
