#include "device/auto/utilisation.h"

#include <stdlib.h>
#include <string.h>

#include "device/auto/modules.h"
#include "ptx/counters/counters.h"

// The driver takes about this long to compile the kernel again.
#define WORTHWHILE_SECONDS 0.05
#define SHORTEST_KERNEL_SECONDS 200e-6

struct auto_utilisation {
  device *home;
  const char *name;
  ptx_counters counters;
  ptx_module *source;
  device_module *module;
  uint64_t counts; // pinned
};

static device_kernel *build(auto_utilisation *probe, const device_kernel *kernel) {
  device *home = probe->home;
  const int *attributes = home->gpu_attributes;
  ptx_text text = ptx_builtin_probe("processors", strlen("processors"));
  arena scratch = {0};
  map registers = {0};
  *map_insert(&scratch, &registers, probe->name, strlen(probe->name)) = kernel->info.registers;
  ptx_probe_request request = {&text, 1, probe->name, &registers,
                               10 * attributes[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR]};
  diag ignored;
  probe->source = ptx_add_probes(kernel->module->source, &request, &probe->counters, &ignored);
  arena_free(&scratch);
  if (probe->source) probe->module = home->ops->load(home, probe->source, &ignored);
  if (probe->module)
    probe->counts =
        home->ops->allocate(home, ptx_count_bytes(&probe->counters), DEVICE_MEMORY_PINNED);
  if (!probe->counts) return NULL;
  return home->ops->kernel(probe->module, (uint32_t)ptx_module_find(probe->source, probe->name),
                           &(device_kernel_info){0}, &ignored);
}

static void read_counts(auto_job *job) {
  const auto_utilisation *probe = job->estimate->probe;
  int processors = probe->home->gpu_attributes[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT];
  ptx_load load = ptx_count_load((const uint64_t *)probe->counts, 0, (unsigned)processors);
  if (job->result || !load.total) return;
  job->estimate->share[AUTO_HOME] = load.utilisation;
  auto_log(job->device, "%.700s: uses %.0f%% of the multiprocessors, so it %s the GPU", probe->name,
           100 * load.utilisation, load.utilisation < AUTO_WIDE ? "may share" : "gets all of");
}

// The launch retires after the reading, so the kernel outlives that.
static void plan_reading(auto_job *launch, const auto_utilisation *probe) {
  uint32_t symbol = (uint32_t)ptx_module_find(probe->source, PTX_COUNTS);
  auto_job *job = auto_job_new(launch->device, AUTO_TRANSFER, 0);
  job->transfer =
      device_copy(probe->counts, probe->home->ops->variable_address(probe->module, symbol),
                  ptx_count_bytes(&probe->counters));
  job->estimate = launch->estimate;
  job->on_done = read_counts;
  auto_tickets_add(&job->future, launch->ticket);
  launch->unretired++;
  auto_job_follow(job, launch->ticket);
  auto_job_release(job);
}

bool auto_utilisation_measure(auto_job *job, const device_kernel *kernel) {
  auto_device *a = job->device;
  auto_estimate *e = job->estimate;
  if (!auto_has_gpu(a) || e->probe || e->share[AUTO_HOME] < AUTO_WIDE ||
      e->seconds[AUTO_HOME] < SHORTEST_KERNEL_SECONDS || e->seconds_in_line < WORTHWHILE_SECONDS)
    return false;
  e->probe = auto_alloc(sizeof *e->probe);
  *e->probe = (auto_utilisation){a->places[AUTO_HOME], .name = auto_kernel_symbol(kernel)->name};
  device_kernel *probed = build(e->probe, kernel);
  if (!probed) return false;
  job->launch.kernel = probed;
  plan_reading(job, e->probe);
  return true;
}

void auto_utilisation_free(auto_utilisation *probe) {
  if (!probe) return;
  device *home = probe->home;
  if (probe->counts) home->ops->release(home, probe->counts, ptx_count_bytes(&probe->counters));
  if (probe->module) home->ops->unload(home, probe->module);
  ptx_module_close(probe->source);
  arena_free(&probe->counters.arena);
  free(probe);
}
