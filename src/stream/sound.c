// WAV files. A float is a sample between -1 and 1, and an int one of 16 bits; channels take turns.
#include <dlfcn.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "plan/run/pipeline.h"
#include "stream/samples.h"

enum { BATCH_FRAMES = 4096, MOST_WAV_SAMPLES = INT32_MAX - 1024 };

// clang-format off
#define FUNCTIONS(X) \
  X(sf_open_fd) X(sf_close) X(sf_strerror) X(sf_error) X(sf_command) X(sf_read_float) X(sf_write_float)
// clang-format on

struct stream_sound {
#define POINTER(name) __typeof__(name) *(name);
  FUNCTIONS(POINTER)
  SNDFILE *file;
  int64_t next, count; // in the batch, which holds whole frames as the library demands
  float batch[];
};

static bool failed(const stream_samples *s, diag *error) {
  return diag_fail(error, "%s: %s", s->path, s->sound->sf_strerror(s->sound->file));
}

static bool load(stream_sound *sound) {
  void *library = dlopen("libsndfile.so.1", RTLD_LAZY);
#define FIND(name)                                                                                 \
  if (!library || !(*(void **)&sound->name = dlsym(library, #name))) return false;
  FUNCTIONS(FIND)
  return true;
}

bool stream_sound_open(stream_samples *s, bool writes, diag *error) {
  const stream_type *element = s->type->element ? s->type->element : s->type;
  if (element->has_ints && element != &type_int)
    return diag_fail(error, "%s: a WAV file holds float, int or complex samples, not %s", s->path,
                     s->type->name);
  stream_sound head = {0};
  if (!load(&head))
    return diag_fail(error, "%s: WAV files need libsndfile; install libsndfile1", s->path);
  SF_INFO info = {0};
  if (writes)
    info = (SF_INFO){.samplerate = s->rate,
                     .channels = (int)s->type->words,
                     .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  head.file = head.sf_open_fd(s->descriptor, writes ? SFM_WRITE : SFM_READ, &info, false);
  if (!head.file) return diag_fail(error, "%s: %s", s->path, head.sf_strerror(NULL));
  s->sound = malloc(sizeof head + sizeof(float) * BATCH_FRAMES * (size_t)info.channels);
  if (!s->sound) return head.sf_close(head.file), diag_fail(error, "out of memory");
  *s->sound = head;
  head.sf_command(head.file, SFC_SET_CLIPPING, NULL, SF_TRUE);
  s->rate = info.samplerate, s->channels = info.channels;
  if (s->words >= 0) s->words = info.frames * info.channels;
  return s->type->words == 1 || s->type->words == (uint32_t)info.channels ||
         diag_fail(error, "%s: %s needs %u channels, and the file has %d", s->path, s->type->name,
                   s->type->words, info.channels);
}

int64_t stream_sound_read(stream_samples *s, void *words, int64_t count, diag *error) {
  stream_sound *sound = s->sound;
  for (int64_t i = 0; i < count; i++) {
    if (sound->next == sound->count) {
      sound->next = 0;
      sound->count = *s->is_stopping ? 0
                                     : sound->sf_read_float(sound->file, sound->batch,
                                                            (int64_t)BATCH_FRAMES * s->channels);
      if (sound->sf_error(sound->file)) return failed(s, error), PLAN_FAILED;
      if (!sound->count) return s->has_ended = true, i;
    }
    float sample = sound->batch[sound->next++];
    if (s->type->has_ints)
      ((int32_t *)words)[i] = sample >= 1   ? INT16_MAX
                              : sample > -1 ? (int32_t)(sample * 32768)
                                            : INT16_MIN;
    else
      ((float *)words)[i] = sample;
  }
  return count;
}

bool stream_sound_write(stream_samples *s, const void *words, int64_t count, diag *error) {
  stream_sound *sound = s->sound;
  if (s->moved > MOST_WAV_SAMPLES)
    return diag_fail(error,
                     "%s: a WAV file holds at most 4 GiB; write raw samples, or give --iterations",
                     s->path);
  for (int64_t done = 0, now; done < count; done += now) {
    now = MIN_OF(count - done, (int64_t)BATCH_FRAMES * s->channels);
    for (int64_t i = 0; i < now; i++)
      sound->batch[i] = s->type->has_ints ? (float)((const int32_t *)words)[done + i] / 32768
                                          : ((const float *)words)[done + i];
    if (sound->sf_write_float(sound->file, sound->batch, now) != now) return failed(s, error);
  }
  return true;
}

bool stream_sound_close(stream_samples *s, diag *error) {
  bool is_closed =
      s->sound->sf_close(s->sound->file) == 0 || diag_fail(error, "cannot finish %s", s->path);
  free(s->sound);
  s->sound = NULL;
  return is_closed;
}
