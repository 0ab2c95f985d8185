// Connects the checks to the runtime and the device.
#include "check/check.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check/access.h"
#include "check/barrier.h"
#include "check/lifetime.h"
#include "check/order.h"
#include "check/shield.h"

static pid_t process;      // that started the checker; 0 if none has
static bool has_given_up;  // after a fault or with a failure status, so that its leaks mean nothing
static unsigned in_flight; // tasks; under the runtime's lock

static void hear(ir_event *event) {
  check_block *b = event->cta->watcher;
  const ir_site *site = &event->cta->grid->sites[event->site];
  switch (site->point) {
  case IR_AT_ACCESS: check_access(b, event, site); break;
  case IR_AT_RELEASE: check_order_release(b, event, site); break;
  case IR_AT_ACQUIRE:
    check_order_acquire(b, event, site);
    check_observe(b, event);
    break;
  case IR_AT_FENCE: check_order_fence(b, event->first_thread, site->scope); break;
  case IR_AT_ARRIVAL: check_arrival(b, event, site); break;
  case IR_AT_DEPARTURE: check_departure(b, event, site); break;
  case IR_AT_WARP_MASK: check_warp_mask(b, event); break;
  case IR_AT_WARP_SYNC: check_warp_sync(b, event); break;
  case IR_AT_BUILTIN: b->call_site = event->site; break;
  case IR_AT_ABSENT_LANE: check_absent_lane(b, event, site); break;
  case IR_AT_BRANCH:
  case IR_AT_ADDRESS: check_use(b, event, site); break;
  case IR_AT_BLOCK: break;
  }
}

static void *start_launch(void *tag, const ir_program *program, void **kernel,
                          const ir_grid *grid) {
  check_shield_admit(true); // workers inherit it from the thread that starts them
  if (!*kernel) *kernel = check_keep_kernel(program);
  check_work work = {*(check_task *)tag, *kernel, .program = program};
  memcpy(work.grid, grid->size, sizeof work.grid);
  memcpy(work.block, grid->block, sizeof work.block);
  return check_work_start(&work);
}

static void end_launch(void *work) {
  check_work_end(work);
}

static void note_fault(ir_cta *cta, ir_fault fault) {
  check_shield_admit(true); // a signal has taken that away
  has_given_up = true;
  if (fault == IR_FAULT_DEADLOCK) check_deadlock(cta->watcher);
}

static const void *locate(void) {
  return check_this_stack();
}

static void clear_cells(check_region *region, void *context) {
  (void)context;
  check_shadow_clear_cells(&region->shadow);
}

static void *start_task(vector_clock **past, const void *caller) {
  bool was_idle = !in_flight++;
  if (was_idle) check_shield_set_busy(true);
  bool restarts = was_idle && check_timeline_is_long();
  if (restarts) {
    check_regions_visit(clear_cells, NULL);
    check_timeline_restart();
  }
  check_task *task = check_task_start(past, caller);
  if (was_idle && task->follows_all) check_order_forget();
  return task;
}

static void finish_task(void *task) {
  check_task_end(task);
  if (--in_flight) return;
  check_regions_bury();
  check_shield_set_busy(false);
}

// It is checked as a write, where there is other work that it could race with.
static void reach_free(void *record, vector_clock **past, const void *caller) {
  check_task *task = start_task(past, caller);
  const check_region *region = record;
  if (check_wants(CHECK_RACE) && !task->follows_all)
    check_transfer(task, &(device_transfer){.to = {region->address},
                                            .width = region->bytes,
                                            .height = 1,
                                            .depth = 1,
                                            .fill_size = 1});
  finish_task(task);
}

static void remove_allocation(void *record, const void *caller) {
  check_remove_allocation(record, caller);
  if (!in_flight) check_regions_bury();
}

static const rt_observer observer = {
    .locate = locate,
    .start = start_task,
    .finish = finish_task,
    .request = check_request,
    .refuse_part = check_refuse_part,
    .add = check_add_allocation,
    .expose = check_expose_allocation,
    .reach_free = reach_free,
    .remove = remove_allocation,
    .refuse_free = check_refuse_free,
    .enter = check_shield_admit,
};

static device_monitor monitor = {
    .listen = hear,
    .start_launch = start_launch,
    .end_launch = end_launch,
    .start_block = check_block_start,
    .end_block = check_block_end,
    .drop_block_watcher = check_block_drop,
    .fault = note_fault,
    .transfer = check_transfer,
    .lend = check_lend,
    .take_back = check_take_back,
    .reset = check_regions_forget_heap,
};

static void note_exit(int status, void *argument) {
  (void)argument;
  has_given_up |= status != 0;
}

// This comes after the program's exit handlers and the destructors of its objects.
__attribute__((destructor)) static void end_process(void) {
  if (process != getpid()) return;
  rt_lock();
  if (!has_given_up) check_report_leaks();
  check_send_counts();
  rt_unlock();
}

static unsigned probes_for(void) {
  unsigned probes = IR_PROBE_STRAYS;
  if (check_wants(CHECK_UNINITIALIZED)) probes |= IR_PROBE_ACCESSES | IR_PROBE_UNDEFINED;
  if (check_wants(CHECK_RACE)) probes |= IR_PROBE_ACCESSES | IR_PROBE_ORDER;
  if (check_wants(CHECK_BARRIER)) probes |= IR_PROBE_BARRIERS;
  return probes;
}

bool check_start(const char *channel, rt_options *options, diag *error) {
  char *path = NULL;
  check_options = (unsigned)strtoul(channel, &path, 10);
  if (*path != ':') return diag_fail(error, CHECK_VARIABLE " is for margay check to set; unset it");
  if (!check_open_channel(path + 1, error)) return false;
  process = getpid();
  on_exit(note_exit, NULL);
  if (check_wants(CHECK_HOST_POINTER)) check_shield_start();
  monitor.probes = probes_for();
  options->observer = &observer;
  options->device_options.monitor = &monitor;
  check_notice(""); // says that a process has been checked
  return true;
}
