#include "profile/record.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/fatal.h"

enum { MOST_FRAMES = 32 };

static char *describe(const ir_program *program, const ir_symbol *symbol,
                      const profile_places *places, size_t *size) {
  char *text = NULL;
  FILE *out = fatal_memory_stream(&text, size);
  fprintf(out, "%s%c%s%c", symbol->name, 0, symbol->file, 0);
  VEC_EACH (place, places) {
    fprintf(out, "%u%c", place->ptx_line ? place->ptx_line : symbol->line, 0);
    for (uint32_t at = place->source, depth = 0; at && depth < MOST_FRAMES; depth++) {
      const ir_source *source = &program->sources.items[at - 1];
      fprintf(out, "%u%c%s%c", source->line, 0, source->file ? source->file : "", 0);
      at = source->inlined_at;
    }
    fputc(0, out);
  }
  fclose(out);
  return text;
}

// The room is taken at once, since a full disk would later be a signal.
static void *map_new_file(const char *folder, size_t bytes) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/" PROFILE_RECORD_PREFIX "XXXXXX", folder);
  int file = mkostemp(path, O_CLOEXEC);
  if (file < 0) return NULL;
  int failure = posix_fallocate(file, 0, (off_t)bytes);
  void *memory =
      failure ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (!failure) failure = errno;
  close(file);
  errno = failure;
  return memory == MAP_FAILED ? NULL : memory;
}

profile_record *profile_record_new(const char *folder, const ir_program *program,
                                   const profile_places *places, diag *error) {
  const ir_symbol *symbol = &program->module->symbols.items[program->functions.items[0]->symbol];
  size_t text_bytes = 0, numbers = sizeof(profile_record) + places->count * sizeof(profile_counts);
  char *text = describe(program, symbol, places, &text_bytes);
  profile_record *record = map_new_file(folder, numbers + text_bytes);
  if (record) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    memcpy((char *)record + numbers, text, text_bytes);
    record->row_count = places->count;
    record->born = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    record->bytes = numbers + text_bytes;
  } else {
    diag_fail(error, "cannot write in %.400s: %s; kernel %.400s is left out of the profile", folder,
              strerror(errno), symbol->name);
  }
  free(text);
  return record;
}
