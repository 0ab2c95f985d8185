#include "runtime/trace.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "runtime/memory.h"
#include "runtime/module.h"
#include "runtime/results.h"

enum { MOST_SPANS = 2000000, MOST_TRACKS = 256 };

typedef struct span {
  uint32_t name; // an index into `names`
  const char *place;
  uint64_t start, end, bytes;
  uint32_t grid[3], block[3];
} span;

// A row of the timeline. Spans of one row do not overlap.
typedef struct track {
  const char *place;
  bool has_kernels;
  uint64_t end;
} track;

static struct {
  pthread_mutex_t lock;
  rt_result file;
  pid_t process;
  arena arena;
  map by_name; // to 1 + an index
  VEC(char *) names;
  VEC(span) spans;
  uint64_t dropped;
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint32_t intern(const char *name) {
  size_t length = strlen(name);
  uintptr_t known = map_get(&trace.by_name, name, length);
  if (known) return (uint32_t)known - 1;
  char *copy = arena_string(&trace.arena, name, length);
  VEC_PUSH(&trace.arena, &trace.names, copy);
  *map_insert(&trace.arena, &trace.by_name, copy, length) = trace.names.count;
  return trace.names.count - 1;
}

void rt_trace(const device_span *s) {
  pthread_mutex_lock(&trace.lock);
  if (trace.spans.count < MOST_SPANS) {
    span kept = {intern(s->name), s->place, s->start, MAX_OF(s->end, s->start), .bytes = s->bytes};
    if (s->grid) memcpy(kept.grid, s->grid, sizeof kept.grid);
    if (s->block) memcpy(kept.block, s->block, sizeof kept.block);
    VEC_PUSH(&trace.arena, &trace.spans, kept);
  } else {
    trace.dropped++;
  }
  pthread_mutex_unlock(&trace.lock);
}

static bool is_on_device(const device_box *box) {
  const rt_allocation *allocation = rt_memory_find(box->address);
  return allocation && allocation->kind <= RT_MEMORY_MANAGED;
}

void rt_trace_operation(const rt_operation *operation, device_span s) {
  static const char *const copies[2][2] = {{"copy within the host", "copy to the device"},
                                           {"copy to the host", "copy within the device"}};
  const device_transfer *t = &operation->transfer;
  if (operation->kind == RT_LAUNCH) {
    s.name = operation->launch.function->name;
    s.grid = operation->launch.grid;
    s.block = operation->launch.block;
  } else {
    bool is_from_device = !operation->data_size && is_on_device(&t->from);
    s.name = t->fill_size ? "fill" : copies[is_from_device][is_on_device(&t->to)];
    s.bytes = t->width * t->height * t->depth;
  }
  rt_trace(&s);
}

static int compare_starts(const void *left, const void *right) {
  const span *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

static unsigned choose_track(FILE *out, track *tracks, const span *s) {
  bool is_kernel = s->grid[0];
  unsigned i = 0;
  while (i < MOST_TRACKS - 1 && tracks[i].place &&
         (tracks[i].end > s->start || tracks[i].has_kernels != is_kernel ||
          strcmp(tracks[i].place, s->place) != 0))
    i++;
  if (!tracks[i].place)
    fprintf(out,
            ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%u,"
            "\"args\":{\"name\":\"%s %s\"}}",
            trace.process, i + 1, s->place, is_kernel ? "kernels" : "copies");
  tracks[i] = (track){s->place, is_kernel, s->end};
  return i + 1;
}

static void print_span(FILE *out, const span *s, unsigned row, uint64_t origin) {
  fputs(",\n{\"ph\":\"X\",\"name\":\"", out);
  for (const unsigned char *c = (unsigned char *)trace.names.items[s->name]; *c; c++)
    fprintf(out, *c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  fprintf(out, "\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%u,\"ts\":%.3f,\"dur\":%.3f,",
          s->grid[0] ? "kernel" : "copy", trace.process, row, (double)(s->start - origin) / 1e3,
          (double)(s->end - s->start) / 1e3);
  fprintf(out, "\"args\":{\"device\":\"%s\",", s->place);
  if (s->grid[0])
    fprintf(out, "\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u]}}", s->grid[0], s->grid[1], s->grid[2],
            s->block[0], s->block[1], s->block[2]);
  else
    fprintf(out, "\"bytes\":%" PRIu64 "}}", s->bytes);
}

static void write_trace(void) {
  if (getpid() != trace.process) return;
  pthread_mutex_lock(&trace.lock);
  FILE *out = trace.file.out;
  VEC_EACH (name, &trace.names) {
    char *readable = rt_readable_name(*name);
    *name = arena_string(&trace.arena, readable, strlen(readable));
    free(readable);
  }
  if (trace.spans.count) qsort(trace.spans.items, trace.spans.count, sizeof(span), compare_starts);
  fprintf(out,
          "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
          "\"args\":{\"name\":\"Margay\"}}",
          trace.process);
  track tracks[MOST_TRACKS] = {0};
  VEC_EACH (s, &trace.spans)
    print_span(out, s, choose_track(out, tracks, s), trace.spans.items[0].start);
  fputs("\n]}\n", out);
  rt_result_save(&trace.file);
  if (trace.dropped) rt_get_options()->report("the trace has only the first 2,000,000 operations");
  pthread_mutex_unlock(&trace.lock);
}

bool rt_trace_start(const char *path, diag *error) {
  trace.process = getpid();
  if (!rt_result_open(&trace.file, path, error)) return false;
  return atexit(write_trace) == 0 || diag_fail(error, "out of memory");
}
