// The files that a program reads and writes. Raw ones hold four-byte words, or bits packed from the
// top of each byte. WAV files go through libsndfile, which is loaded when the first is met.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/file.h"
#include "stream/lower/lower.h"

typedef struct stream_sound stream_sound;

typedef struct stream_samples {
  const char *path; // "-" for standard input or output
  const stream_type *type;
  const atomic_bool *is_stopping; // ends a wait for input
  int descriptor;
  file_draft draft; // of an output that is a regular file
  stream_sound *sound;
  int rate, channels;       // of a WAV file
  int64_t words, moved;     // the first is -1 if it is not known
  uint32_t bits, bit_count; // of a byte that is partly read or written
  bool has_ended, ends_in_word;
} stream_samples;

// These need `path`, `type` and `is_stopping`, and the second `rate`.
bool stream_samples_open(stream_samples *s, diag *error);
bool stream_samples_create(stream_samples *s, diag *error);
// Each is a plan_mover.
int64_t stream_samples_read(void *samples, void *words, int64_t most, int64_t enough, diag *error);
int64_t stream_samples_write(void *samples, void *words, int64_t most, int64_t enough, diag *error);
// An output gets its name only if `keeps`.
bool stream_samples_close(stream_samples *s, bool keeps, diag *error);

// sound.c
bool stream_sound_open(stream_samples *s, bool writes, diag *error);
int64_t stream_sound_read(stream_samples *s, void *words, int64_t count, diag *error);
bool stream_sound_write(stream_samples *s, const void *words, int64_t count, diag *error);
bool stream_sound_close(stream_samples *s, diag *error);
