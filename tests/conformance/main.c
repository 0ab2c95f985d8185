// conformance record FOLDER FAMILY [RESULTS]   writes FOLDER/FAMILY.txt, on a real GPU
// conformance replay FOLDER FAMILY [RESULTS]   compares with it, under `margay run`
// conformance print FAMILY                     prints the kernels
//
// FAMILY/N replays about one case in N.
//
// Digests only say that a case differs. To see how, record with a folder RESULTS, which gets every
// result of every case, and replay with the same folder.
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "conformance.h"

enum { LARGEST_FILE = 1 << 24, DIFFERENCES_SHOWN = 6 };

typedef struct session {
  arena arena;
  const family *family;
  const char *results_folder;
  FILE *record; // or NULL when replaying
  map digests;  // by the name of the case
  unsigned thinning, failures;
} session;

// One case that has run.
typedef struct outcome {
  const test_case *c;
  const uint8_t *inputs;
  uint64_t *results;
  size_t count;
} outcome;

static void results_path(const session *s, const test_case *c, char *path) {
  snprintf(path, PATH_MAX, "%s/%s", s->results_folder, c->name);
}

static void blur(const session *s, const outcome *o, uint64_t *results) {
  blur_results(o->c, o->inputs, results, s->family->threads);
}

static void show_difference(const session *s, const outcome *o, size_t index, uint64_t recorded) {
  size_t thread = index % s->family->threads;
  printf("  thread %zu, output %zu: %" PRIx64 " on the GPU, %" PRIx64 " here; sources", thread,
         index / s->family->threads, recorded, o->results[index]);
  for (size_t i = 0; i < MIN_OF(o->c->source_count, 4); i++) {
    uint64_t source = 0;
    memcpy(&source, o->inputs + o->c->sources[i] + thread * sizeof source, sizeof source);
    printf(" %" PRIx64, source);
  }
  printf("\n");
}

static void show_differences(const session *s, const outcome *o) {
  char path[PATH_MAX];
  size_t size = 0;
  diag error;
  results_path(s, o->c, path);
  uint64_t *recorded = (uint64_t *)file_read(path, LARGEST_FILE, &size, &error);
  if (recorded && size == o->count * sizeof *recorded) {
    blur(s, o, recorded);
    size_t differences = 0;
    for (size_t i = 0; i < o->count; i++)
      if (recorded[i] != o->results[i] && differences++ < DIFFERENCES_SHOWN)
        show_difference(s, o, i, recorded[i]);
    printf("  %zu of %zu differ\n", differences, o->count);
  }
  free(recorded);
}

static void judge(session *s, const outcome *o) {
  if (s->record && s->results_folder) {
    char path[PATH_MAX];
    diag error;
    results_path(s, o->c, path);
    if (!file_write(path, o->results, o->count * sizeof *o->results, &error)) puts(error.text);
  }
  blur(s, o, o->results);
  uint64_t digest = digest_bytes(o->results, o->count * sizeof *o->results);
  if (s->record) {
    fprintf(s->record, "%016" PRIx64 " %s\n", digest, o->c->name);
    return;
  }
  uint64_t recorded = map_get(&s->digests, o->c->name, strlen(o->c->name));
  if (recorded == digest) return;
  s->failures++;
  printf("%s: %s\n", recorded ? "differs" : "not recorded", o->c->instruction);
  if (s->results_folder) show_differences(s, o);
}

static bool run_batch(session *s, batch *b) {
  unsigned threads = b->family->threads;
  char *ptx = NULL;
  size_t length = 0;
  FILE *text = open_memstream(&ptx, &length);
  write_kernel(text, b);
  fclose(text);

  uint8_t *inputs = arena_alloc(b->arena, b->input_bytes);
  uint64_t *outputs = ARENA_ARRAY(b->arena, uint64_t, b->output_columns *threads);
  VEC_EACH (c, &b->columns) fill_column(*c, threads, inputs + column_offset(b, *c));
  bool ran = gpu_run(ptx, b, inputs, outputs);
  free(ptx);
  if (!ran) printf("could not run %s to %s\n", b->cases[0].name, b->cases[b->count - 1].name);
  for (const test_case *c = b->cases; ran && c < b->cases + b->count; c++)
    judge(s, &(outcome){c, inputs, outputs + c->first_output * threads, c->output_count * threads});
  return ran;
}

static bool print_batch(session *s, batch *b) {
  (void)s;
  write_kernel(stdout, b);
  return true;
}

static bool each_batch(session *s, bool (*visit)(session *, batch *)) {
  test_cases cases = list_cases(&s->arena, s->family, s->thinning);
  for (size_t first = 0; first < cases.count; first += CASES_PER_KERNEL) {
    arena scratch = {0};
    batch b = {.arena = &scratch,
               .family = s->family,
               .cases = cases.items + first,
               .count = MIN_OF(cases.count - first, CASES_PER_KERNEL)};
    bool done = visit(s, &b);
    arena_free(&scratch);
    if (!done) return false;
  }
  fprintf(stderr, "%s: %u cases, %u failures\n", s->family->name, cases.count, s->failures);
  return cases.count && !s->failures;
}

static bool replay(session *s, const char *path) {
  FILE *file = fopen(path, "r");
  if (!file) {
    perror(path);
    return false;
  }
  char digest[17];
  char name[512];
  while (fscanf(file, "%16s %511s", digest, name) == 2) {
    size_t length = strlen(name);
    *map_insert(&s->arena, &s->digests, arena_string(&s->arena, name, length), length) =
        strtoull(digest, NULL, 16);
  }
  fclose(file);
  return gpu_open() && each_batch(s, run_batch);
}

static bool record(session *s, const char *path) {
  char *text = NULL;
  size_t length = 0;
  diag error = {"the record is incomplete, and was not written"};
  s->record = open_memstream(&text, &length);
  bool done = gpu_open() && each_batch(s, run_batch);
  fclose(s->record);
  done = done && file_write(path, text, length, &error);
  if (!done) fprintf(stderr, "%s\n", error.text);
  free(text);
  return done;
}

static void choose_family(session *s, const char *name, bool may_thin) {
  size_t length = strcspn(name, "/");
  s->thinning =
      name[length] && may_thin ? (unsigned)strtoul(name + length + 1, NULL, 10) : !name[length];
  for (const family *f = families; f < families + family_count && s->thinning; f++)
    if (strlen(f->name) == length && strncmp(f->name, name, length) == 0) s->family = f;
}

int main(int argc, char **argv) {
  bool prints = argc == 3 && strcmp(argv[1], "print") == 0;
  bool records = argc >= 4 && strcmp(argv[1], "record") == 0;
  bool replays = argc >= 4 && strcmp(argv[1], "replay") == 0;
  session s = {.results_folder = argc > 4 ? argv[4] : NULL};
  if (prints || records || replays) choose_family(&s, argv[prints ? 2 : 3], !records);
  if (!s.family) {
    fprintf(stderr, "usage: conformance record|replay FOLDER FAMILY [RESULTS]\n"
                    "       conformance print FAMILY\nfamilies:");
    for (size_t i = 0; i < family_count; i++) fprintf(stderr, " %s", families[i].name);
    fprintf(stderr, "\n");
    return 2;
  }
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s.txt", argv[2], s.family->name);
  bool passed = prints ? each_batch(&s, print_batch) : (records ? record : replay)(&s, path);
  arena_free(&s.arena);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
