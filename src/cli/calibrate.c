// margay devices --calibrate: the most arithmetic and memory traffic that this processor can do.
#include <pthread.h>
#include <stdlib.h>

#include "base/bits.h"
#include "cli/calibrate.h"
#include "device/host/machine.h"

// Enough independent chains to hide the latency of a multiply-add, and few enough for the
// registers.
enum { CHAINS = 12, STEPS = 1 << 20, REPEATS = 5, MOST_THREADS = 256 };
enum { STREAMED_BYTES = 512 << 20, LEAST_BYTES = 8 << 20 }; // of all the threads, and of each

static volatile float unknown = 0.5F; // hides constants from the compiler and keeps results alive

#define MULTIPLY_ADD(name, bytes, features)                                                        \
  __attribute__((target(features), optimize("fp-contract=fast"),                                   \
                 no_sanitize("address", "undefined"))) static double                               \
  name(void) {                                                                                     \
    typedef float vector __attribute__((vector_size(bytes)));                                      \
    vector chains[CHAINS];                                                                         \
    float a = unknown;                                                                             \
    for (int i = 0; i < CHAINS; i++) chains[i] = (vector){0} + unknown;                            \
    for (int step = 0; step < STEPS; step++) {                                                     \
      _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * a + a;     \
    }                                                                                              \
    for (int i = 0; i < CHAINS; i++) unknown = chains[i][0] > 0 ? a : 0;                           \
    return 2.0 * (bytes) / sizeof(float) * CHAINS * STEPS;                                         \
  }

MULTIPLY_ADD(with_sse, 16, "sse2")
MULTIPLY_ADD(with_avx2, 32, "avx2,fma")
MULTIPLY_ADD(with_avx512, 64, "avx512f")

static double measure_flops(void) {
  double (*work)(void) = __builtin_cpu_supports("avx512f") ? with_avx512
                         : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
                             ? with_avx2
                             : with_sse;
  double best = 0;
  for (int i = 0; i < REPEATS; i++) {
    uint64_t start = host_nanoseconds();
    double flops = work(), rate = flops * 1e9 / (double)(host_nanoseconds() - start + 1);
    best = MAX_OF(best, rate);
  }
  return best;
}

typedef float quad __attribute__((vector_size(16)));

typedef struct stream {
  pthread_t thread;
  quad *data;
  size_t count;
} stream;

// In place, so that a store costs no read beyond those counted.
static void *add_halves(void *context) {
  const stream *s = context;
  for (quad *x = s->data, *y = x + s->count / 2; x < s->data + s->count / 2;) *y++ += *x++ + 1;
  return NULL;
}

static double time_streams(stream *streams, unsigned threads) {
  uint64_t start = host_nanoseconds();
  unsigned started = 0;
  while (started < threads &&
         pthread_create(&streams[started].thread, NULL, add_halves, &streams[started]) == 0)
    started++;
  for (unsigned i = 0; i < started; i++) pthread_join(streams[i].thread, NULL);
  return 1.5 * started * (double)(streams->count * sizeof(quad)) * 1e9 /
         (double)(host_nanoseconds() - start + 1);
}

// 0 if there is no memory or no thread for it.
static double measure_bytes(unsigned threads) {
  stream streams[MOST_THREADS];
  size_t bytes =
      MIN_OF(MAX_OF((size_t)STREAMED_BYTES, (size_t)LEAST_BYTES * threads), host_memory_size() / 4);
  size_t count = bytes / threads / sizeof(quad);
  quad *data = malloc(bytes);
  if (!data) return 0;
  for (size_t i = 0; i < count * threads; i++) data[i] = (quad){0} + unknown;
  for (unsigned i = 0; i < threads; i++)
    streams[i] = (stream){.data = data + i * count, .count = count};
  double best = 0;
  for (int i = 0; i < REPEATS; i++) {
    double rate = time_streams(streams, threads);
    best = MAX_OF(best, rate);
  }
  free(data);
  return best;
}

bool cli_calibrate(unsigned threads, model_machine *machine, diag *error) {
  threads = MIN_OF(MAX_OF(threads, 1U), (unsigned)MOST_THREADS);
  *machine = (model_machine){threads, measure_flops(), measure_bytes(1), .is_calibrated = true};
  machine->bytes = threads > 1 ? measure_bytes(threads) : machine->thread_bytes;
  return (machine->thread_bytes > 0 && machine->bytes > 0) ||
         diag_fail(error, "there is not enough memory, or no thread, to measure with");
}
