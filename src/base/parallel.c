#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_THREADS = 256 };

typedef struct job {
  atomic_size_t next;
  size_t tasks;
  void (*task)(void *context, size_t index);
  void *context;
} job;

static void *work(void *shared) {
  job *j = shared;
  for (size_t index; (index = j->next++) < j->tasks;) j->task(j->context, index);
  return NULL;
}

void parallel_for(unsigned threads, size_t tasks, void (*task)(void *context, size_t index),
                  void *context) {
  job j = {0, tasks, task, context};
  pthread_t others[MOST_THREADS];
  size_t started = 0;
  while (started + 1 < threads && started + 1 < tasks && started < MOST_THREADS &&
         pthread_create(&others[started], NULL, work, &j) == 0)
    started++;
  work(&j);
  while (started) pthread_join(others[--started], NULL);
}
