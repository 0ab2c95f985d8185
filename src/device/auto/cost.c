#include "device/auto/cost.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "device/auto/modules.h"
#include "device/auto/utilisation.h"

// Measured on an H100 and its host. A crossing includes the time until the other side hears of it.
#define CROSSING_SECONDS 40e-6
#define BUS_BYTES_A_SECOND 40e9
#define GPU_BYTES_A_SECOND 1400e9
#define HOST_BYTES_A_SECOND 10e9
#define PINNED_BYTES_A_SECOND 2e9
#define COMPILE_SECONDS 0.03
#define SHORTEST_SECONDS 2e-6

// Timing a launch costs a GPU a few microseconds.
enum { FIRST_SAMPLES = 3, LAUNCHES_BETWEEN_SAMPLES = 32 };
#define WEIGHT_OF_SAMPLE 0.25

static uint64_t volume(const uint32_t size[3]) {
  return (uint64_t)size[0] * size[1] * size[2];
}

static unsigned processors_of(const device *d) {
  return d->gpu_name ? (unsigned)d->gpu_attributes[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT]
                     : d->threads;
}

// A kernel that cannot be read stays at home, where it is soon measured.
static void make_first_guess(const auto_device *a, const device_launch *launch, auto_estimate *e) {
  const device_kernel *kernel = launch->kernel;
  if (!kernel->lowered) return;
  model_launch shape = {.shared_bytes = kernel->info.shared_bytes + launch->dynamic_shared,
                        .registers = launch->registers,
                        .params = launch->params};
  memcpy(shape.grid, launch->grid, sizeof shape.grid);
  memcpy(shape.block, launch->block, sizeof shape.block);
  model_metrics metrics = model_survey(kernel->lowered, &shape);
  model_times times = model_guess(&metrics, &a->cpu, a->gpu);
  e->guess[AUTO_HOME] = auto_has_gpu(a) ? times.gpu_seconds : times.cpu_seconds;
  e->guess[AUTO_AWAY] = times.cpu_seconds;
}

auto_estimate *auto_estimate_for(auto_device *a, const device_launch *launch) {
  uint64_t blocks = volume(launch->grid);
  uint32_t size_class = 64 - __builtin_clzll(blocks), threads = (uint32_t)volume(launch->block);
  auto_estimate *e = launch->kernel->estimates;
  while (e && (e->size_class != size_class || e->threads != threads)) e = e->next;
  if (e) return e;
  e = auto_alloc(sizeof *e);
  *e = (auto_estimate){launch->kernel->estimates, size_class, .threads = threads};
  launch->kernel->estimates = e;
  make_first_guess(a, launch, e);
  for (auto_place p = 0; p < AUTO_PLACES; p++) {
    e->seconds[p] = e->guess[p] = MAX_OF(e->guess[p], SHORTEST_SECONDS);
    e->share[p] = MIN_OF((double)blocks / processors_of(a->places[p]), 1.0);
  }
  return e;
}

bool auto_wants_sample(const auto_estimate *estimate, auto_place place) {
  uint32_t launches = estimate->launches[place];
  return launches < FIRST_SAMPLES || launches % LAUNCHES_BETWEEN_SAMPLES == 0;
}

// A first launch is slow for reasons of its own, so the second replaces it. Until the other place
// has been tried, its guess is taken to be off by the same factor.
void auto_learn(const auto_job *job) {
  auto_estimate *e = job->estimate;
  auto_place p = job->place, other = p == AUTO_HOME ? AUTO_AWAY : AUTO_HOME;
  double seconds = MAX_OF((double)(int64_t)(job->end - job->start) / 1e9, SHORTEST_SECONDS);
  e->seconds[p] += (seconds - e->seconds[p]) * (++e->samples[p] <= 2 ? 1 : WEIGHT_OF_SAMPLE);
  if (!e->samples[other]) e->seconds[other] = e->guess[other] * e->seconds[p] / e->guess[p];
}

void auto_forget_estimates(device_kernel *kernel) {
  for (auto_estimate *e; (e = kernel->estimates);) {
    kernel->estimates = e->next;
    auto_utilisation_free(e->probe);
    free(e);
  }
}

double auto_move_seconds(const auto_device *a, uint64_t bytes, auto_place from, auto_place to) {
  if (!auto_has_gpu(a) || (from == AUTO_AWAY && to == AUTO_AWAY))
    return SHORTEST_SECONDS + (double)bytes / HOST_BYTES_A_SECOND;
  if (from == to) return SHORTEST_SECONDS + (double)bytes / GPU_BYTES_A_SECOND;
  return CROSSING_SECONDS + (double)bytes / BUS_BYTES_A_SECOND;
}

double auto_allocation_seconds(const auto_device *a, uint64_t bytes, auto_place place) {
  if (!auto_has_gpu(a)) return (double)bytes / HOST_BYTES_A_SECOND;
  return CROSSING_SECONDS + (place == AUTO_AWAY ? (double)bytes / PINNED_BYTES_A_SECOND : 0);
}

// Two host devices share a cache of compiled code.
double auto_compile_seconds(const auto_device *a, const device_kernel *kernel) {
  return kernel->placed[AUTO_AWAY] || !auto_has_gpu(a) ? 0 : COMPILE_SECONDS;
}
