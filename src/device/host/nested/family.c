// Children are started, and the parent completed, by a job of the family's own. A kernel's thread
// may be on a small stack, where nothing can be compiled, and generations can be without number, so
// completions must not nest.
#include "device/host/nested/family.h"

#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "device/host/thread.h"
#include "device/host/transfer.h"

// A GPU's limit is 2,048 unless the program raises it. Ours only stops runaway recursion.
enum { MAX_PENDING = 1 << 18, FIRST_HANDLE = 256 };

typedef struct child {
  host_family *family;
  const host_child_work *work; // NULL for one that only joins two others
  unsigned blockers;
  bool is_done;
  VEC(struct child *) followers;
  struct child *next_ready;
} child;

struct host_family {
  host_job job;
  host_launch *parent;
  pthread_mutex_t lock;
  arena arena;
  map latest; // from a stream's or an event's key to its latest child
  map errors; // from a thread's key
  uint64_t handle_count;
  child *first_ready, *last_ready;
  child *tail_gate;    // the tail stream starts with this, which waits for all the others
  unsigned unfinished; // children, apart from those behind a closed gate
  unsigned behind_gate;
  bool blocks_have_ended, is_scheduled;
};

typedef struct key {
  uint64_t handle;
  uint32_t block[3], thread;
} key;

static const host_job_ops family_ops;

static host_family *lock_family(host_launch *launch) {
  pthread_mutex_lock(&launch->result_lock);
  if (!launch->family) {
    launch->family = calloc(1, sizeof *launch->family);
    if (!launch->family) fatal_no_memory();
    launch->family->parent = launch;
    host_short_lock_init(&launch->family->lock);
  }
  host_family *family = launch->family;
  pthread_mutex_unlock(&launch->result_lock);
  pthread_mutex_lock(&family->lock);
  return family;
}

static bool is_quiet(const host_family *f) {
  return f->blocks_have_ended && !f->unfinished;
}

// Schedules the family's job if there is something for it to do. `f` may be gone afterwards.
static void unlock_family(host_family *f) {
  bool schedules = !f->is_scheduled && (f->first_ready || is_quiet(f));
  f->is_scheduled |= schedules;
  pthread_mutex_unlock(&f->lock);
  if (!schedules) return;
  f->job = (host_job){.ops = &family_ops, .level = f->parent->job.level, .width = 1};
  host_scheduler_submit(f->parent->host->scheduler, &f->job);
}

static void unblock(child *c) {
  host_family *f = c->family;
  if (--c->blockers) return;
  *(f->first_ready ? &f->last_ready->next_ready : &f->first_ready) = c;
  f->last_ready = c;
}

static void child_done(void *context, device_result *result) {
  child *c = context;
  host_family *f = c->family;
  host_launch_adopt(f->parent, result);
  f->parent->host->pending_children -= c->work != NULL;
  pthread_mutex_lock(&f->lock);
  c->is_done = true;
  VEC_EACH (follower, &c->followers) unblock(*follower);
  f->unfinished--;
  unlock_family(f);
}

static bool make_runnable(const device_launch *launch, device_result *result) {
  device_kernel *kernel = launch->kernel;
  result->not_compiled =
      !host_module_kernel(kernel->module, kernel->view.symbol, NULL, &result->message);
  if (result->not_compiled) return false;
  if (kernel->view.program->dynamic_shared + launch->dynamic_shared <= HOST_MAX_SHARED_END)
    return true;
  result->not_compiled = true;
  return diag_fail(&result->message, "a kernel launched %.900s with too much shared memory",
                   host_kernel_symbol(kernel)->name);
}

static void start_child(child *c) {
  host_launch *parent = c->family->parent;
  device_completion completion = {child_done, c, .tag = parent->tag};
  device_result result = {.fault = IR_FAULT_NONE};
  const host_child_work *work = parent->has_failed ? NULL : c->work;
  if (work && !work->launch.kernel)
    host_transfer_submit(&parent->host->base, &work->transfer, completion);
  else if (work && make_runnable(&work->launch, &result))
    host_launch_submit(&parent->host->base, &work->launch, completion);
  else
    child_done(c, &result);
}

static host_progress start_ready(host_job *job, host_visit *visit) {
  (void)visit;
  host_family *f = (host_family *)job;
  pthread_mutex_lock(&f->lock);
  if (is_quiet(f) && f->tail_gate) {
    f->unfinished = f->behind_gate;
    unblock(f->tail_gate);
    f->tail_gate = NULL;
  }
  child *ready = f->first_ready;
  f->first_ready = NULL;
  pthread_mutex_unlock(&f->lock);
  for (; ready; ready = ready->next_ready) start_child(ready);
  return HOST_EXHAUSTED;
}

static bool has_work(host_job *job) {
  (void)job;
  return false;
}

static void settle(host_job *job) {
  host_family *f = (host_family *)job;
  pthread_mutex_lock(&f->lock);
  if (!is_quiet(f) || f->tail_gate) {
    f->is_scheduled = false;
    unlock_family(f);
    return;
  }
  pthread_mutex_unlock(&f->lock);
  host_launch *parent = f->parent;
  arena_free(&f->arena);
  free(f);
  host_launch_complete(parent);
}

static const host_job_ops family_ops = {start_ready, has_work, settle};

static key key_of(const host_caller *caller, uint64_t handle) {
  key k = {.handle = handle == HOST_STREAM_LEGACY ? HOST_STREAM_BLOCK : handle};
  if (handle <= HOST_STREAM_THREAD) memcpy(k.block, caller->block, sizeof k.block);
  if (handle == HOST_STREAM_THREAD) k.thread = caller->thread;
  return k;
}

static uintptr_t *entry_of(host_family *f, map *m, key k) {
  // The map keeps a pointer to a new key, and 0 may be a known key's value.
  bool is_known = map_get(m, &k, sizeof k);
  return map_insert(&f->arena, m, is_known ? &k : arena_copy(&f->arena, &k, sizeof k), sizeof k);
}

static child *latest_of(host_family *f, const host_caller *caller, uint64_t handle) {
  key k = key_of(caller, handle);
  return (child *)map_get(&f->latest, &k, sizeof k);
}

// The child is blocked until the caller has said what it follows.
static child *new_child(host_family *f, const host_child_work *work, uint64_t stream) {
  child *c = ARENA_NEW(&f->arena, child);
  *c = (child){.family = f, .work = work, .blockers = 1};
  ++*(stream == HOST_STREAM_TAIL ? &f->behind_gate : &f->unfinished);
  return c;
}

static void follow(child *c, child *earlier) {
  if (!earlier || earlier->is_done) return;
  VEC_PUSH(&c->family->arena, &earlier->followers, c);
  c->blockers++;
}

static void append(const host_caller *caller, uint64_t stream, child *c) {
  host_family *f = c->family;
  if (stream == HOST_STREAM_TAIL && !f->tail_gate)
    follow(c, f->tail_gate = new_child(f, NULL, stream));
  if (stream != HOST_STREAM_DETACHED) {
    follow(c, latest_of(f, caller, stream));
    *entry_of(f, &f->latest, key_of(caller, stream)) = (uintptr_t)c;
  }
  unblock(c);
}

bool host_family_add(const host_caller *caller, uint64_t stream, const host_child_work *work) {
  host_device *host = caller->launch->host;
  if (host->pending_children >= MAX_PENDING) return false;
  host->pending_children++;
  host_family *f = lock_family(caller->launch);
  append(caller, stream, new_child(f, work, stream));
  unlock_family(f);
  return true;
}

void host_family_record(const host_caller *caller, uint64_t event, uint64_t stream) {
  host_family *f = lock_family(caller->launch);
  child *latest = latest_of(f, caller, stream);
  *entry_of(f, &f->latest, key_of(caller, event)) = (uintptr_t)latest;
  unlock_family(f);
}

void host_family_await(const host_caller *caller, uint64_t stream, uint64_t event) {
  host_family *f = lock_family(caller->launch);
  child *join = new_child(f, NULL, stream);
  follow(join, latest_of(f, caller, event));
  append(caller, stream, join);
  unlock_family(f);
}

void *host_family_allocate(host_launch *launch, size_t bytes) {
  host_family *f = lock_family(launch);
  void *memory = arena_alloc(&f->arena, bytes);
  unlock_family(f);
  return memory;
}

uint64_t host_family_new_handle(host_launch *launch) {
  host_family *f = lock_family(launch);
  uint64_t handle = FIRST_HANDLE + f->handle_count++;
  unlock_family(f);
  return handle;
}

bool host_family_is_handle(host_launch *launch, uint64_t handle) {
  host_family *f = lock_family(launch);
  bool is_handle = handle - FIRST_HANDLE < f->handle_count;
  unlock_family(f);
  return is_handle;
}

uint32_t host_family_error(const host_caller *caller) {
  if (!caller->launch->family) return 0;
  host_family *f = lock_family(caller->launch);
  key k = key_of(caller, HOST_STREAM_THREAD);
  uint32_t error = (uint32_t)map_get(&f->errors, &k, sizeof k);
  unlock_family(f);
  return error;
}

void host_family_set_error(const host_caller *caller, uint32_t error) {
  host_family *f = lock_family(caller->launch);
  *entry_of(f, &f->errors, key_of(caller, HOST_STREAM_THREAD)) = error;
  unlock_family(f);
}

void host_family_blocks_ended(host_launch *launch) {
  host_family *f = lock_family(launch);
  f->blocks_have_ended = true;
  unlock_family(f);
}
