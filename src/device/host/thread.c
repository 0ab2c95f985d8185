#include "device/host/thread.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/host/fault.h"

// A completion may launch the next kernel, and so run the compiler, on any thread that works.
enum { WORKER_STACK_BYTES = 8 << 20, LEAST_STACK_BYTES = 2 << 20 };

bool host_thread_start(pthread_t *thread, void *(*body)(void *context), void *context) {
  sigset_t blocked, before;
  sigfillset(&blocked);
  host_fault_unblock(&blocked);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  bool started = pthread_create(thread, &attributes, body, context) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

static bool has_room_on_stack(void) {
  static _Thread_local void *bottom;
  static _Thread_local size_t size;
  pthread_attr_t attributes;
  if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  // In a coroutine we are outside the thread's stack, and know nothing.
  size_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom;
  return room >= LEAST_STACK_BYTES && room <= size;
}

bool host_thread_can_work(void) {
  return has_room_on_stack() && host_fault_prepare_thread();
}

void host_short_lock_init(pthread_mutex_t *lock) {
  *lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
}

void host_bell_sleep(host_bell *bell, uint32_t seen, long nanoseconds) {
  struct timespec limit = {.tv_nsec = nanoseconds};
  syscall(SYS_futex, bell, FUTEX_WAIT_PRIVATE, seen, nanoseconds ? &limit : NULL, NULL, 0);
}

void host_bell_ring(host_bell *bell, int sleepers) {
  ++*bell;
  syscall(SYS_futex, bell, FUTEX_WAKE_PRIVATE, sleepers, NULL, NULL, 0);
}
