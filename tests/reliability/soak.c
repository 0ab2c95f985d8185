// Usage: soak LAUNCHES KERNELS
//
// Eight threads launch kernels, and make and destroy everything that they use after each hundred.
// The modules cycle through KERNELS different texts. After each tenth of the run the threads stop
// and the process is measured. It fails if it has grown since the first half.
#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "client.h"

enum { THREADS = 8, PHASES = 10, PAIRS = 25, NODES = 10, REPLAYS = 5, BLOCKS = 2 };
enum { ROUND_LAUNCHES = 2 * PAIRS + NODES * REPLAYS, WORDS = BLOCKS * CLIENT_BLOCK };

static CUcontext context;
static pthread_barrier_t pause_point;
static unsigned phase_rounds, kernels;
static _Atomic unsigned rounds_begun;

#ifdef __SANITIZE_THREAD__
// LLVM is not instrumented, so the atomic store that publishes each of its singletons is not seen.
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void) {
  return "race:llvm::object_creator\n";
}
#endif

// Each launch waits for the last, which was in the other stream.
static void alternate(CUmodule module, CUdeviceptr words, CUstream streams[2]) {
  CUevent event = NULL;
  REQUIRE(cuEventCreate(&event, CU_EVENT_DEFAULT));
  for (unsigned i = 0; i < 2 * PAIRS; i++) {
    client_launch(module, words, BLOCKS, streams[i % 2]);
    REQUIRE(cuEventRecord(event, streams[i % 2]));
    REQUIRE(cuStreamWaitEvent(streams[1 - i % 2], event, 0));
  }
  REQUIRE(cuEventDestroy(event));
}

// The graph is destroyed while it may still be running.
static void replay(CUmodule module, CUdeviceptr words, CUstream stream, unsigned *calls) {
  CUgraph graph = NULL;
  CUgraphExec ready = NULL;
  REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  for (unsigned i = 0; i < NODES; i++) client_launch(module, words, BLOCKS, stream);
  REQUIRE(cuLaunchHostFunc(stream, client_count, calls));
  REQUIRE(cuStreamEndCapture(stream, &graph));
  REQUIRE(cuGraphInstantiate(&ready, graph, 0));
  REQUIRE(cuGraphDestroy(graph));
  for (unsigned i = 0; i < REPLAYS; i++) REQUIRE(cuGraphLaunch(ready, stream));
  REQUIRE(cuGraphExecDestroy(ready));
}

static void run_round(void) {
  unsigned step = 1 + rounds_begun++ % kernels, calls = 0, results[WORDS];
  CUmodule module = client_module(step);
  CUstream streams[2];
  CUdeviceptr words = 0;
  for (unsigned i = 0; i < 2; i++) REQUIRE(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
  REQUIRE(cuMemAlloc(&words, sizeof results));
  REQUIRE(cuMemsetD32Async(words, 0, WORDS, streams[0]));
  alternate(module, words, streams);
  replay(module, words, streams[0], &calls);
  REQUIRE(cuMemcpyDtoHAsync(results, words, sizeof results, streams[0]));
  REQUIRE(cuStreamDestroy(streams[1]));
  REQUIRE(cuStreamSynchronize(streams[0]));
  client_expect(calls, REPLAYS);
  for (unsigned i = 0; i < WORDS; i++) client_expect(results[i], step * ROUND_LAUNCHES);
  REQUIRE(cuStreamDestroy(streams[0]));
  REQUIRE(cuMemFree(words));
  REQUIRE(cuModuleUnload(module));
}

static void *work(void *unused) {
  REQUIRE(cuCtxSetCurrent(context));
  for (unsigned phase = 0; phase < PHASES; phase++) {
    for (unsigned i = 0; i < phase_rounds; i++) run_round();
    pthread_barrier_wait(&pause_point);
    pthread_barrier_wait(&pause_point);
  }
  return unused;
}

static long heap_kib(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long)((heap.uordblks + heap.hblkhd) >> 10);
}

static long resident_kib(void) {
  char line[128], *rest = NULL;
  FILE *file = fopen("/proc/self/statm", "re");
  if (!file || !fgets(line, sizeof line, file)) abort();
  fclose(file);
  strtol(line, &rest, 10);
  return strtol(rest, NULL, 10) * (getpagesize() >> 10);
}

static long mappings(void) {
  long count = 0;
  FILE *file = fopen("/proc/self/maps", "re");
  if (!file) abort();
  for (int c = 0; (c = getc(file)) != EOF;) count += c == '\n';
  fclose(file);
  return count;
}

static long entries(const char *path) {
  long count = -2;
  DIR *folder = opendir(path);
  if (!folder) abort();
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static long files(void) {
  return entries("/proc/self/fd");
}

static long threads(void) {
  return entries("/proc/self/task");
}

// The slack is for what depends on how many threads happened to be at work at once.
static struct gauge {
  const char *name;
  long (*read)(void);
  long slack, early, last;
} gauges[] = {{"heap KiB", heap_kib, .slack = 512},
              {"resident KiB", resident_kib, .slack = 16384},
              {"mappings", mappings, .slack = 64},
              {"files", files, .slack = 0},
              {"threads", threads, .slack = 0}};
#define EACH_GAUGE(g) for (struct gauge *g = gauges; g < gauges + sizeof gauges / sizeof *g; g++)

static void measure(unsigned phase) {
  printf("%14u", rounds_begun * ROUND_LAUNCHES);
  EACH_GAUGE(g) {
    printf("%14ld", g->last = g->read());
    if (phase < PHASES / 2 && g->last > g->early) g->early = g->last;
  }
  putchar('\n');
}

static bool is_flat(void) {
  bool has_grown = false;
  // A sanitizer keeps what has been freed.
#if !defined __SANITIZE_ADDRESS__ && !defined __SANITIZE_THREAD__
  EACH_GAUGE(g) {
    if (g->last <= g->early + g->slack) continue;
    printf("%s grew from %ld to %ld\n", g->name, g->early, g->last);
    has_grown = true;
  }
#endif
  return !has_grown;
}

int main(int argc, char **argv) {
  phase_rounds = client_number(argc, argv, 1, 0) / (PHASES * THREADS * ROUND_LAUNCHES);
  kernels = client_number(argc, argv, 2, 0);
  if (!phase_rounds || !kernels) return fputs("usage: soak LAUNCHES KERNELS\n", stderr), 2;
  context = client_start();
  pthread_t workers[THREADS];
  pthread_barrier_init(&pause_point, NULL, THREADS + 1);
  for (unsigned i = 0; i < THREADS; i++)
    if (pthread_create(&workers[i], NULL, work, NULL) != 0) abort();
  printf("%14s", "launches");
  EACH_GAUGE(g) printf("%14s", g->name);
  putchar('\n');
  for (unsigned phase = 0; phase < PHASES; phase++) {
    pthread_barrier_wait(&pause_point);
    measure(phase);
    pthread_barrier_wait(&pause_point);
  }
  for (unsigned i = 0; i < THREADS; i++) pthread_join(workers[i], NULL);
  return !is_flat();
}
