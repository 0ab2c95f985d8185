// What runs plans on a device: it holds their code and memory, and queues their copies and
// launches. A stream's rounds (pipeline.h) and a table's rows (scan.h) are schedules for it.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "plan/run/device.h"

typedef uint64_t plan_address; // on the device, or of pinned memory
typedef struct plan_executor plan_executor;

// A lane's work runs in order, and overlaps that of other lanes. One thread uses it at a time.
// After a failure it drops its work, until plan_finish reports that.
typedef struct plan_lane {
  const plan_executor *executor;
  CUstream stream;
  bool has_failed;
  diag failure;
} plan_lane;

// A point in a lane's work.
typedef struct plan_mark {
  CUevent event;
} plan_mark;

typedef enum plan_life {
  PLAN_SPARE,     // waits to be used again
  PLAN_TEMPORARY, // until it is discarded
  PLAN_KEPT,      // until the job ends
  PLAN_RESIDENT,  // a copy of what the host has, until its room is needed
} plan_life;

// Allocating a device's memory is slow, so areas are used again.
typedef struct plan_area {
  plan_address at; // 0 if it has no memory
  uint64_t bytes;
  plan_life life;
  uint64_t birth;            // counts areas; of a resident one, the last job to use it
  struct plan_area **holder; // of a resident one; cleared when it goes
} plan_area;

struct plan_executor {
  plan_device device;
  plan_lane work;
  bool is_dry; // until the job ends, areas are tiny and lanes drop their work

  arena arena;
  VEC(plan_area *) areas;
  uint64_t limit, held; // in bytes; the first may be lowered
  uint64_t births, job;

  arena loaded;
  map by_code;
  VEC(CUmodule) modules;
};

// executor.c. An executor does not move, and can be closed even if it is zeroed or failed to open.
bool plan_executor_open(plan_executor *x, const plan_site *site, diag *error);
void plan_executor_close(plan_executor *x);
// Waits for `work`, and discards the areas that are not resident.
void plan_end_job(plan_executor *x);
// Compiles the code unless it has been. It stays loaded at least until the job ends.
bool plan_load(plan_executor *x, const char *code, unsigned flags, CUmodule *module, diag *error);
bool plan_find_kernel(const plan_executor *x, CUmodule module, const char *name, CUfunction *kernel,
                      diag *error);
// 0 if the module has no such variable.
plan_address plan_find_variable(const plan_executor *x, CUmodule module, const char *name);

// lane.c. Zeroed lanes and marks can be closed.
bool plan_lane_open(plan_lane *lane, const plan_executor *x, diag *error);
void plan_lane_close(plan_lane *lane);
// A new thread calls this before it uses the lane.
void plan_lane_enter(plan_lane *lane);
void plan_copy(plan_lane *lane, plan_address to, plan_address from, uint64_t bytes);
void plan_clear(plan_lane *lane, plan_address at, uint64_t bytes);
void plan_launch(plan_lane *lane, CUfunction kernel, uint64_t blocks, uint32_t threads,
                 void **arguments);
bool plan_finish(plan_lane *lane, diag *error);

bool plan_mark_open(plan_mark *mark, const plan_executor *x, bool is_timed, diag *error);
void plan_mark_close(plan_mark *mark, const plan_executor *x);
void plan_set_mark(plan_lane *lane, plan_mark mark);
void plan_await_mark(plan_lane *lane, plan_mark mark);
// Of two timed marks that have been passed.
double plan_seconds_between(const plan_executor *x, plan_mark first, plan_mark second);

// memory.c
// A temporary area. To make room it frees spare ones, and resident ones that the job has not used.
plan_area *plan_allocate(plan_executor *x, uint64_t bytes, diag *error);
// `area` may be NULL.
void plan_discard(plan_area *area);
// Gives the temporary areas of those births that life.
void plan_settle(plan_executor *x, uint64_t from, uint64_t to, plan_life life);
// Whether that many more bytes can be resident for this job.
bool plan_has_room(const plan_executor *x, uint64_t bytes);
void plan_make_resident(plan_executor *x, plan_area *area, plan_area **holder);
// Its address. A resident area then stays until the job ends.
plan_address plan_touch(const plan_executor *x, plan_area *area);
// Memory of the host that kernels and copies can reach; NULL if there is no room.
void *plan_pin(const plan_executor *x, size_t bytes);
void plan_unpin(const plan_executor *x, void *memory);
