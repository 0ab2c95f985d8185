#include "runtime/helpers.h"

#include <time.h>

#include "runtime/context.h"
#include "runtime/lock.h"

enum { POLL_NANOSECONDS = 20000 };

typedef struct helper {
  rt_task_queue queue;
  pthread_cond_t has_work;
  bool started;
} helper;

static helper caller = {STAILQ_HEAD_INITIALIZER(caller.queue), PTHREAD_COND_INITIALIZER, false};
static helper poller = {STAILQ_HEAD_INITIALIZER(poller.queue), PTHREAD_COND_INITIALIZER, false};
static _Thread_local bool is_caller;

static void hand_over(helper *h, rt_task *task, const char *name, void *(*run)(void *)) {
  STAILQ_INSERT_TAIL(&h->queue, task, link);
  if (!h->started) rt_thread_start(name, run);
  h->started = true;
  pthread_cond_signal(&h->has_work);
}

static rt_task *take(helper *h) {
  while (STAILQ_EMPTY(&h->queue)) pthread_cond_wait(&h->has_work, &rt_mutex);
  rt_task *task = STAILQ_FIRST(&h->queue);
  STAILQ_REMOVE_HEAD(&h->queue, link);
  return task;
}

static void *run_calls(void *unused) {
  is_caller = true;
  for (;;) {
    rt_lock();
    rt_task *task = take(&caller);
    const rt_host_call *call = &task->operation.host_call;
    CUresult status = call->callback ? task->context->sticky : CUDA_SUCCESS;
    rt_output_flush();
    rt_unlock();
    if (call->callback)
      call->callback(call->stream, status, call->argument);
    else
      call->function(task->operation.data_size ? task->data : call->argument);
    rt_lock();
    rt_task_finish(task);
    rt_unlock();
  }
  return unused;
}

static void *run_polls(void *unused) {
  for (;;) {
    rt_lock();
    do rt_task_retry(take(&poller));
    while (!STAILQ_EMPTY(&poller.queue));
    rt_unlock();
    nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
  }
  return unused;
}

void rt_call_host(rt_task *task) {
  hand_over(&caller, task, "margay-callback", run_calls);
}

void rt_call_soon(CUhostFn function, void *argument) {
  rt_task *task = rt_task_marker(NULL);
  task->operation.host_call = (rt_host_call){.function = function, .argument = argument};
  rt_call_host(task);
}

bool rt_is_in_host_call(void) {
  return is_caller;
}

void rt_poll_later(rt_task *task) {
  hand_over(&poller, task, "margay-poll", run_polls);
}
