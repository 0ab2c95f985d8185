#include "check/finding.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fatal.h"
#include "base/shuffle.h"

enum {
  MOST_FINDINGS = 4096,
  TABLE_SIZE = 2 * MOST_FINDINGS,
  LONGEST_TEXT = 2048,
  MOST_FRAMES = 64
};

#define CANNOT_REPORT "cannot report to margay check through %.500s: %s"

unsigned check_options;
static char channel[PATH_MAX];

static struct tally {
  _Atomic uint64_t id, count;
} tallies[TABLE_SIZE];
static _Atomic unsigned tally_count;

// The file is opened for each line, since the program may close any descriptor.
static bool append(const char *text, size_t length) {
  int saved = errno, file = open(channel, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return false;
  errno = ENOSPC; // which a short write does not set
  bool is_written = write(file, text, length) == (ssize_t)length;
  if (!is_written) saved = errno;
  close(file);
  errno = saved;
  return is_written;
}

bool check_open_channel(const char *path, diag *error) {
  snprintf(channel, sizeof channel, "%s", path);
  return append("", 0) || diag_fail(error, CANNOT_REPORT, path, strerror(errno));
}

static void write_string(FILE *out, const char *text) {
  fputc('"', out);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++)
    if (*c < ' ' || *c == '"' || *c == '\\')
      fprintf(out, "\\u%04x", *c);
    else
      fputc(*c, out);
  fputc('"', out);
}

static void begin_line(check_finding *f) {
  *f = (check_finding){0};
  f->out = fatal_memory_stream(&f->text, &f->length);
}

// A finding that is lost must not pass for a clean run.
static void end_line(check_finding *f, const char *ending) {
  fprintf(f->out, "%s\n", ending);
  fclose(f->out);
  if (!append(f->text, f->length)) fatal(CANNOT_REPORT "; set TMPDIR", channel, strerror(errno));
  free(f->text);
}

void check_notice(const char *text) {
  check_finding f;
  begin_line(&f);
  fputs("{\"notice\":", f.out);
  write_string(f.out, text);
  end_line(&f, "}");
}

static uint64_t id_of(check_kind kind, uint64_t a, uint64_t b) {
  return mix_bits(mix_bits(mix_bits(kind + 1) + a) + b) | 1;
}

// The finding's tally, or the empty one that would be its.
static struct tally *tally_of(uint64_t id) {
  for (uint64_t i = id >> 1;; i++) {
    uint64_t held = tallies[i % TABLE_SIZE].id;
    if (!held || held == id) return &tallies[i % TABLE_SIZE];
  }
}

bool check_finding_is_known(check_kind kind, uint64_t a, uint64_t b) {
  return tally_of(id_of(kind, a, b))->id;
}

static void write_id(FILE *out, uint64_t id) {
  fprintf(out, "{\"id\":\"%d-%" PRIx64 "\",", getpid(), id);
}

bool check_finding_start(check_finding *f, check_kind kind, uint64_t a, uint64_t b) {
  if (!check_wants(kind)) return false;
  uint64_t id = id_of(kind, a, b), empty = 0;
  struct tally *tally = tally_of(id);
  for (; tally->id != id; tally = tally_of(id), empty = 0) {
    if (tally_count >= MOST_FINDINGS) return false;
    if (atomic_compare_exchange_strong(&tally->id, &empty, id) && ++tally_count == MOST_FINDINGS)
      check_notice("a process has 4096 different findings, and no more of it are reported");
  }
  if (atomic_fetch_add_explicit(&tally->count, 1, memory_order_relaxed)) return false;
  begin_line(f);
  write_id(f->out, id);
  fprintf(f->out, "\"kind\":%d,\"parts\":[", kind);
  return true;
}

static void write_triple(FILE *out, const char *name, const uint32_t x[3]) {
  fprintf(out, ",\"%s\":[%u,%u,%u]", name, x[0], x[1], x[2]);
}

static void write_position(FILE *out, const char *file, uint32_t line, uint32_t column) {
  fputs("{\"file\":", out);
  write_string(out, file ? file : "");
  fprintf(out, ",\"line\":%u,\"column\":%u}", line, column);
}

static void write_device_place(FILE *out, const check_place *place) {
  const check_kernel *kernel = place->kernel;
  fputs(",\"kernel\":", out);
  write_string(out, kernel->name);
  write_triple(out, "block", place->block);
  write_triple(out, "thread", place->thread);
  fputs(",\"ptx\":", out);
  write_position(out, kernel->ptx_file,
                 place->code.ptx_line ? place->code.ptx_line : kernel->ptx_line, 0);
  fputs(",\"frames\":[", out);
  for (uint32_t at = place->code.source, depth = 0; at && depth < MOST_FRAMES; depth++) {
    const ir_source *source = &kernel->sources[at - 1];
    if (depth) fputc(',', out);
    write_position(out, source->file, source->line, source->column);
    at = source->inlined_at;
  }
  fputc(']', out);
}

static void write_stack(FILE *out, const check_stack *stack) {
  fputs(",\"stack\":[", out);
  for (unsigned i = 0; i < stack->count; i++) {
    fputs(i ? ",{\"module\":" : "{\"module\":", out);
    write_string(out, stack->frames[i].module);
    fprintf(out, ",\"offset\":%" PRIu64 "}", stack->frames[i].offset);
  }
  fputc(']', out);
}

void check_say(check_finding *f, const check_place *place, const char *format, ...) {
  char text[LONGEST_TEXT];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fputs(f->parts++ ? ",{\"text\":" : "{\"text\":", f->out);
  write_string(f->out, text);
  if (place && place->kernel) write_device_place(f->out, place);
  if (place && place->stack) write_stack(f->out, place->stack);
  fputc('}', f->out);
}

void check_finding_send(check_finding *f) {
  end_line(f, "]}");
}

void check_send_counts(void) {
  for (unsigned i = 0; tally_count && i < TABLE_SIZE; i++) {
    if (tallies[i].count < 2) continue;
    check_finding f;
    begin_line(&f);
    write_id(f.out, tallies[i].id);
    fprintf(f.out, "\"count\":%" PRIu64, (uint64_t)tallies[i].count);
    end_line(&f, "}");
  }
}
