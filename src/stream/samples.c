#include "stream/samples.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "plan/run/pipeline.h"

enum { POLL_MILLISECONDS = 100, PACKED_BYTES = 4096, PIPE_BYTES = 1 << 20 };

static bool is_standard(const stream_samples *s) {
  return strcmp(s->path, "-") == 0;
}

static int64_t failed(const stream_samples *s, const char *what, diag *error) {
  diag_fail(error, "cannot %s %s: %s", what,
            !is_standard(s) ? s->path
            : *what == 'r'  ? "standard input"
                            : "standard output",
            strerror(errno));
  return PLAN_FAILED;
}

static bool has_input(const stream_samples *s, bool waits) {
  struct pollfd input = {s->descriptor, POLLIN, 0};
  while (poll(&input, 1, waits ? POLL_MILLISECONDS : 0) <= 0)
    if (!waits || *s->is_stopping) return false;
  return true;
}

// Looks at the start without taking it, even from a pipe.
static bool is_sound(const stream_samples *s) {
  char head[12] = "";
  int copy[2];
  if (pread(s->descriptor, head, sizeof head, 0) < 0 && has_input(s, true) &&
      pipe2(copy, O_CLOEXEC) == 0) {
    if (tee(s->descriptor, copy[1], sizeof head, 0) <= 0 || read(copy[0], head, sizeof head) < 0)
      head[0] = '\0';
    close(copy[0]), close(copy[1]);
  }
  return (memcmp(head, "RIFF", 4) == 0 || memcmp(head, "RF64", 4) == 0) &&
         memcmp(head + 8, "WAVE", 4) == 0;
}

static bool has_sound_name(const stream_samples *s) {
  const char *dot = strrchr(s->path, '.');
  return dot && strcasecmp(dot, ".wav") == 0;
}

bool stream_samples_open(stream_samples *s, diag *error) {
  struct stat status;
  s->descriptor = is_standard(s) ? dup(STDIN_FILENO) : open(s->path, O_RDONLY | O_CLOEXEC);
  if (s->descriptor < 0 || fstat(s->descriptor, &status) != 0) return !failed(s, "read", error);
  if (S_ISDIR(status.st_mode)) return errno = EISDIR, !failed(s, "read", error);
  s->words = !S_ISREG(status.st_mode) ? -1
             : s->type == &type_bit   ? 8 * status.st_size
                                      : status.st_size / 4;
  fcntl(s->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
  return !(has_sound_name(s) || is_sound(s)) || stream_sound_open(s, false, error);
}

bool stream_samples_create(stream_samples *s, diag *error) {
  struct stat status;
  bool is_stream = is_standard(s) || (stat(s->path, &status) == 0 && !S_ISREG(status.st_mode)) ||
                   strcmp(s->path, "/dev/stdout") == 0;
  if (!is_stream && !file_draft_open(&s->draft, s->path, error)) return false;
  s->descriptor = !is_stream ? s->draft.descriptor
                  : is_standard(s) || strcmp(s->path, "/dev/stdout") == 0
                      ? dup(STDOUT_FILENO)
                      : open(s->path, O_WRONLY | O_CLOEXEC);
  if (s->descriptor < 0) return !failed(s, "write", error);
  fcntl(s->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
  return !has_sound_name(s) || stream_sound_open(s, true, error);
}

// Stops early only after `enough` bytes, and at a multiple of `unit`.
static int64_t read_bytes(stream_samples *s, char *bytes, int64_t most, int64_t enough,
                          int64_t unit, diag *error) {
  int64_t got = 0;
  while (got < most && !s->has_ended &&
         (s->words >= 0 || has_input(s, got < enough || got % unit))) {
    ssize_t more = read(s->descriptor, bytes + got, (size_t)(most - got));
    if (more < 0 && errno != EINTR && errno != EAGAIN) return failed(s, "read", error);
    s->has_ended = more == 0;
    got += MAX_OF(more, 0);
  }
  return got;
}

static int64_t read_bits(stream_samples *s, int32_t *words, int64_t most, diag *error) {
  char bytes[PACKED_BYTES];
  int64_t got = 0;
  for (int64_t next = 0, count = 0; got < most;
       words[got++] = (int32_t)(s->bits >> --s->bit_count & 1)) {
    if (s->bit_count) continue;
    if (next == count) {
      int64_t wanted = MIN_OF((most - got + 7) / 8, PACKED_BYTES);
      next = 0, count = read_bytes(s, bytes, wanted, wanted, 1, error);
      if (count <= 0) return count ? count : got;
    }
    s->bits = (unsigned char)bytes[next++], s->bit_count = 8;
  }
  return got;
}

int64_t stream_samples_read(void *samples, void *words, int64_t most, int64_t enough, diag *error) {
  stream_samples *s = samples;
  int64_t got;
  if (s->sound) {
    got = stream_sound_read(s, words, most, error);
  } else if (s->type == &type_bit) {
    got = read_bits(s, words, most, error);
  } else if ((got = read_bytes(s, words, 4 * most, 4 * enough, 4, error)) > 0) {
    s->ends_in_word |= got % 4 != 0;
    got /= 4;
  }
  s->moved += MAX_OF(got, 0);
  return got;
}

static int64_t write_bytes(const stream_samples *s, const char *bytes, int64_t count, diag *error) {
  while (count) {
    ssize_t done = write(s->descriptor, bytes, (size_t)count);
    if (done < 0 && errno == EPIPE) return PLAN_CLOSED;
    if (done < 0 && errno == EAGAIN)
      poll(&(struct pollfd){s->descriptor, POLLOUT, 0}, 1, -1);
    else if (done < 0 && errno != EINTR)
      return failed(s, "write", error);
    bytes += MAX_OF(done, 0), count -= MAX_OF(done, 0);
  }
  return 0;
}

static int64_t write_bits(stream_samples *s, const int32_t *words, int64_t count, diag *error) {
  char bytes[PACKED_BYTES];
  int64_t status = 0;
  for (int64_t i = 0, packed = 0; i < count && !status; i++) {
    s->bits = s->bits << 1 | (words[i] & 1);
    if (++s->bit_count == 8) bytes[packed++] = (char)s->bits, s->bit_count = 0;
    if (packed == PACKED_BYTES || i + 1 == count)
      status = write_bytes(s, bytes, packed, error), packed = 0;
  }
  return status;
}

int64_t stream_samples_write(void *samples, void *words, int64_t most, int64_t enough,
                             diag *error) {
  stream_samples *s = samples;
  (void)enough;
  s->moved += most;
  if (s->sound) return stream_sound_write(s, words, most, error) ? most : PLAN_FAILED;
  return s->type == &type_bit ? write_bits(s, words, most, error)
                              : write_bytes(s, words, 4 * most, error);
}

bool stream_samples_close(stream_samples *s, bool keeps, diag *error) {
  static const int32_t zeros[8];
  bool is_whole = !s->sound || stream_sound_close(s, error);
  if (keeps && s->bit_count)
    is_whole &= write_bits(s, zeros, 8 - s->bit_count, error) != PLAN_FAILED;
  if (s->draft.path) return file_draft_close(&s->draft, keeps && is_whole, error) && is_whole;
  if (s->descriptor >= 0) close(s->descriptor);
  return is_whole;
}
