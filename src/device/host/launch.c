#include "device/host/launch.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/dispatch.h"
#include "device/host/monitored.h"
#include "device/host/nested/family.h"
#include "device/host/thread.h"

// A GPU keeps only the end of a launch's output. Programs that print more than their limit are
// better served by losing nothing, until memory is at stake.
enum { LEAST_OUTPUT_KEPT = 128 << 20 };
enum { PARAMS_MARGIN = 256 }; // for whole-vector loads

static void keep_first_failure(host_launch *launch, const device_result *result) {
  pthread_mutex_lock(&launch->result_lock);
  if (!launch->failure) {
    launch->failure = malloc(sizeof *result);
    if (!launch->failure) fatal_no_memory();
    *launch->failure = *result;
    launch->has_failed = true;
  }
  pthread_mutex_unlock(&launch->result_lock);
}

void host_launch_fail(host_launch *launch, const ir_cta *cta, host_fault fault) {
  const char *name = host_kernel_symbol(launch->kernel)->name;
  device_result result = {.fault = fault.kind, .not_compiled = !cta};
  char place[32] = "";
  if (fault.has_address)
    snprintf(place, sizeof place, " at 0x%llx", (unsigned long long)fault.address);
  if (cta)
    diag_fail(&result.message, "block (%u, %u, %u) of kernel %.800s %s%s", cta->id[0], cta->id[1],
              cta->id[2], name, host_fault_text(fault.kind), place);
  else
    diag_fail(&result.message, "out of memory for the blocks of kernel %s", name);
  keep_first_failure(launch, &result);
}

void host_launch_print(host_launch *launch, host_text *stream, host_text *text) {
  uint64_t limit = launch->host->printf_limit, kept = MAX_OF(limit, LEAST_OUTPUT_KEPT);
  pthread_mutex_lock(&launch->result_lock);
  host_text_add(stream, text->characters, text->length);
  if (stream->length / 2 > kept) host_text_keep_last(stream, kept);
  pthread_mutex_unlock(&launch->result_lock);
  free(text->characters);
}

static void adopt_text(host_launch *launch, host_text *stream, char *text, size_t length) {
  if (text) host_launch_print(launch, stream, &(host_text){text, length, 0});
}

void host_launch_adopt(host_launch *launch, device_result *result) {
  adopt_text(launch, &launch->output, result->output, result->output_length);
  if (result->error_output)
    adopt_text(launch, &launch->error_output, result->error_output, strlen(result->error_output));
  if (result->fault || result->not_compiled) keep_first_failure(launch, result);
}

void host_launch_complete(host_launch *launch) {
  device_result result = launch->failure ? *launch->failure : (device_result){0};
  result.output = launch->output.characters;
  result.output_length = launch->output.length;
  result.error_output = launch->error_output.characters;
  device_completion completion = launch->completion;
  if (launch->monitor) launch->monitor->end_launch(launch->grid.watcher);
  free(launch->failure);
  free(launch);
  completion.done(completion.context, &result);
}

static void finish(host_job *job) {
  host_launch *launch = (host_launch *)job;
  host_dispatch_end(launch);
  (launch->family ? host_family_blocks_ended : host_launch_complete)(launch);
}

static const host_job_ops launch_ops = {host_dispatch_work, host_dispatch_has_work, finish};

static ir_grid make_grid(host_device *host, const device_launch *request) {
  const ir_program *program = request->kernel->view.program;
  // The depth of recursion is unknown, so it gets the whole stack limit.
  uint64_t stack_bytes = program->stack_bytes + (program->is_recursive ? host->stack_limit : 0);
  ir_grid grid = {.explicit_cluster = request->cluster[0] != 0,
                  .allows_misaligned = request->allows_misaligned,
                  .static_shared = program->shared_bytes,
                  .dynamic_shared = request->dynamic_shared,
                  .stack_bytes = (uint32_t)align_up(stack_bytes, 16),
                  .symbols = request->kernel->module->addresses,
                  .id = ++host->launch_count,
                  .fault = host_fault_raise,
                  .registers = request->registers};
  for (unsigned i = 0; i < 3; i++) {
    grid.size[i] = request->grid[i];
    grid.block[i] = request->block[i];
    grid.cluster[i] = MAX_OF(request->cluster[i], 1);
  }
  return grid;
}

static const host_code *prepare(host_device *host, device_kernel *kernel, const ir_grid *grid,
                                diag *error) {
  if (kernel->undefined_callee) {
    diag_fail(error, "it calls %s, which neither the program nor Margay defines",
              kernel->undefined_callee);
    return NULL;
  }
  host_request request = {grid, host_memory_largest_span(host->memory), host->has_bare_memory};
  pthread_mutex_lock(&kernel->lock);
  const host_code *code =
      host->engine->prepare(&kernel->view, &kernel->engine_state, &request, error);
  pthread_mutex_unlock(&kernel->lock);
  return code;
}

const host_code *host_launch_code(host_launch *launch) {
  const host_code *code = launch->code;
  if (!code->is_outdated || !*code->is_outdated || launch->keeps_code) return code;
  diag ignored;
  ir_grid asked = launch->grid;
  asked.stack_bytes = launch->asked_stack_bytes;
  const host_code *quicker = prepare(launch->host, launch->kernel, &asked, &ignored);
  if (quicker && quicker->stack_bytes <= launch->grid.stack_bytes) return launch->code = quicker;
  launch->keeps_code = true;
  return code;
}

// Cooperative groups find the workspace of their grid-wide barrier in %envreg1 and %envreg2.
static void give_workspace(host_launch *launch) {
  uint64_t address = (uint64_t)launch->grid_workspace;
  launch->grid_workspace[0] = sizeof launch->grid_workspace;
  launch->grid.envreg[1] = (uint32_t)(address >> 32);
  launch->grid.envreg[2] = (uint32_t)address;
}

static unsigned level_of(int priority) {
  int level = HOST_LEVEL_NORMAL + MIN_OF(priority, 0);
  return (unsigned)MAX_OF(level, HOST_LEVEL_URGENT);
}

void host_launch_submit(device *d, const device_launch *request, device_completion completion) {
  host_device *host = host_of(d);
  ir_grid grid = make_grid(host, request);
  diag error;
  const host_code *code = prepare(host, request->kernel, &grid, &error);
  if (!code) {
    device_result result = {.not_compiled = true, .message = error};
    diag_prefix(&result.message, "kernel %.400s", host_kernel_symbol(request->kernel)->name);
    completion.done(completion.context, &result);
    host_scheduler_completed(host->scheduler);
    return;
  }
  uint32_t asked_stack_bytes = grid.stack_bytes;
  grid.stack_bytes = (uint32_t)align_up(MAX_OF(grid.stack_bytes, code->stack_bytes), 16);
  size_t param_bytes = host_kernel_symbol(request->kernel)->kernel.param_bytes;
  size_t params_at = sizeof(host_launch) + d->threads * sizeof(host_range);
  size_t bytes = align_up(params_at + param_bytes + PARAMS_MARGIN, HOST_CACHE_LINE);
  host_launch *launch = aligned_alloc(HOST_CACHE_LINE, bytes);
  if (!launch) fatal_no_memory();
  grid.params = (uint8_t *)launch + params_at;
  if (param_bytes) memcpy((uint8_t *)launch + params_at, request->params, param_bytes);
  *launch = (host_launch){.job = {.ops = &launch_ops, .level = level_of(request->priority)},
                          .grid = grid,
                          .host = host,
                          .kernel = request->kernel,
                          .code = code,
                          .asked_stack_bytes = asked_stack_bytes,
                          .monitor = host->options.monitor,
                          .completion = completion};
  host_short_lock_init(&launch->result_lock);
  if (request->cooperative) give_workspace(launch);
  if (host->options.shuffles) launch->seed = mix_bits(mix_bits(host->options.seed) + grid.id) | 1;
  if (launch->monitor) host_monitor_start(launch, completion.tag);
  host_dispatch_start(launch, request->cooperative);
  host_fault_install();
  host_scheduler_submit(host->scheduler, &launch->job);
}
