// Connects the profiler to the device.
#include "profile/profile.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/map.h"
#include "profile/launch.h"

static char channel[PATH_MAX];
static model_gpu gpu;
static void (*say)(const char *line);

// A module that is loaded again, or on another device, has the kernels that it had.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arena kept;
static map kernels;

static profile_kernel *find_kernel(const ir_program *program, const model_launch *shape) {
  uint64_t key[] = {program->module->hash[0], program->module->hash[1],
                    program->functions.items[0]->symbol};
  pthread_mutex_lock(&lock);
  profile_kernel *kernel = (profile_kernel *)map_get(&kernels, key, sizeof key);
  if (!kernel) {
    kernel = profile_describe(program, &gpu, model_registers(shape));
    *map_insert(&kept, &kernels, arena_copy(&kept, key, sizeof key), sizeof key) =
        (uintptr_t)kernel;
    diag error;
    if ((kernel->record = profile_record_new(channel, program, &kernel->places, &error)))
      kernel->record->metrics = model_survey(program, shape);
    else
      say(error.text);
  }
  pthread_mutex_unlock(&lock);
  return kernel;
}

static void *start_launch(void *tag, const ir_program *program, void **known, const ir_grid *grid) {
  (void)tag;
  model_launch shape = {.shared_bytes = grid->static_shared + grid->dynamic_shared,
                        .registers = grid->registers,
                        .params = grid->params};
  memcpy(shape.grid, grid->size, sizeof shape.grid);
  memcpy(shape.block, grid->block, sizeof shape.block);
  if (!*known) *known = find_kernel(program, &shape);
  profile_kernel *kernel = *known;
  uint64_t number =
      kernel->record ? __atomic_fetch_add(&kernel->record->started, 1, __ATOMIC_RELAXED) : 0;
  return profile_launch_new(kernel, &gpu, &shape, number);
}

static void end_launch(void *launch) {
  profile_finish(launch);
  profile_launch_free(launch);
}

static void note_fault(ir_cta *cta, ir_fault fault) {
  (void)fault;
  ((profile_launch *)cta->grid->watcher)->has_faulted = true;
}

static void ignore_transfer(void *tag, const device_transfer *transfer) {
  (void)tag, (void)transfer;
}

static void ignore_loan(ir_cta *cta, uint32_t thread, device_loan loan, uint64_t address,
                        uint64_t bytes) {
  (void)cta, (void)thread, (void)loan, (void)address, (void)bytes;
}

static void ignore_return(ir_cta *cta, uint32_t thread, uint64_t address) {
  (void)cta, (void)thread, (void)address;
}

static void ignore_reset(void) {}

static const device_monitor monitor = {
    .probes = IR_PROBE_ACCESSES | IR_PROBE_BLOCKS,
    .listen = profile_listen,
    .start_launch = start_launch,
    .end_launch = end_launch,
    .start_block = profile_start_block,
    .end_block = profile_end_block,
    .drop_block_watcher = profile_drop_block,
    .fault = note_fault,
    .transfer = ignore_transfer,
    .lend = ignore_loan,
    .take_back = ignore_return,
    .reset = ignore_reset,
};

bool profile_start(const char *folder, rt_options *options, diag *error) {
  if (options->device_options.monitor)
    return diag_fail(error, "a program cannot be checked and profiled at once");
  char path[PATH_MAX];
  size_t size = 0;
  snprintf(path, sizeof path, "%s/" PROFILE_GPU_FILE, folder);
  char *text = file_read(path, MODEL_MOST_TEXT_BYTES, &size, error);
  bool is_read = text && model_gpu_read(text, path, &gpu, error);
  free(text);
  if (!is_read)
    return diag_prefix(error, "margay profile has ended, or " PROFILE_VARIABLE " is not its own");
  snprintf(channel, sizeof channel, "%s", folder);
  say = options->report;
  options->device_options.monitor = &monitor;
  return true;
}
