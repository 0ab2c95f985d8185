#include "rig.h"

#include <stdlib.h>
#include <string.h>

static void require(bool condition, const char *message) {
  if (condition) return;
  fprintf(stderr, "%s\n", message);
  abort();
}

device *rig_open(const char *name, unsigned threads) {
  return rig_open_monitored(name, threads, NULL);
}

device *rig_open_monitored(const char *name, unsigned threads, const device_monitor *monitor) {
  device_options options = {.threads = threads,
                            .plugin_folder = BUILD_FOLDER "/lib/margay",
                            .always_compile = true,
                            .monitor = monitor};
  diag error;
  device *d = device_open(name, &options, &error);
  require(d, error.text);
  return d;
}

rig_module rig_load(device *d, const char *ptx) {
  diag error;
  rig_module module = {.device = d};
  module.source = ptx_module_open(
      &(ptx_text){.name = "test.ptx", .text = ptx, .length = strlen(ptx)}, 1, &error);
  require(module.source, error.text);
  module.loaded = d->ops->load(d, module.source, &error);
  require(module.loaded, error.text);
  return module;
}

void rig_unload(rig_module *module) {
  module->device->ops->unload(module->device, module->loaded);
  ptx_module_close(module->source);
}

device_kernel *rig_kernel(const rig_module *module, const char *name) {
  int symbol = ptx_module_find(module->source, name);
  require(symbol >= 0, "no such kernel");
  diag error;
  device_kernel_info info;
  device_kernel *kernel =
      module->device->ops->kernel(module->loaded, (uint32_t)symbol, &info, &error);
  require(kernel, error.text);
  return kernel;
}

static void note_done(void *context, device_result *result) {
  rig_work *work = context;
  work->result = *result;
  work->is_done = true;
}

static bool is_done(void *context) {
  return ((rig_work *)context)->is_done;
}

device_completion rig_completion(rig_work *work) {
  return (device_completion){.done = note_done, .context = work};
}

void rig_wait(device *d, rig_work *work) {
  d->ops->wait(d, is_done, work);
}

void rig_start(device *d, device_launch launch, rig_work *work) {
  for (unsigned i = 0; i < 3; i++) {
    launch.grid[i] += !launch.grid[i];
    launch.block[i] += !launch.block[i];
    launch.cluster[i] += launch.cluster[0] && !launch.cluster[i];
  }
  d->ops->launch(d, &launch, rig_completion(work));
}

device_result rig_run(device *d, device_launch launch) {
  rig_work work = {0};
  rig_start(d, launch, &work);
  rig_wait(d, &work);
  return work.result;
}

void *rig_allocate(device *d, size_t bytes) {
  uint64_t address = d->ops->allocate(d, bytes, DEVICE_MEMORY_MANAGED);
  require(address, "out of device memory");
  return (void *)address;
}

void rig_release(device *d, void *memory, size_t bytes) {
  d->ops->release(d, (uint64_t)memory, bytes);
}
