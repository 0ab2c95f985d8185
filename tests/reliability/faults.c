// A library for LD_PRELOAD that makes calls fail in Margay's own processes and in the subject.
//
//   FAULT=KIND:N[:DEPTH]  Fails the first call from the Nth distinct place, and no other. A
//                         place is DEPTH return addresses. KIND is `memory` or `thread`. For
//                         `death`, the process is killed in the middle of its Nth write to a file.
//   FAULT_IN=NAME         Only in programs with this in their names.
//   FAULT_MARK=PATH       This folder is made when that has happened.
//   FAULT_FULL=BYTES:PATH The files under this folder have that much room between them.
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

enum { PLACES = 1 << 16, DEEPEST = 16, OWN_FRAMES = 2 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static const char *kind = "", *mark, *full_folder;
static long depth;
static _Atomic long countdown, room;
static _Atomic uintptr_t places[PLACES];

__attribute__((constructor)) static void start(void) {
  const char *fault = getenv("FAULT"), *victim = getenv("FAULT_IN"), *full = getenv("FAULT_FULL");
  char program[PATH_MAX] = "", *rest = NULL;
  if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return;
  const char *name = basename(program);
  if (strncmp(name, "margay", strlen("margay")) != 0 && !strstr(name, "subject")) return;
  if (victim && !strstr(name, victim)) return;
  if (full) {
    room = strtol(full, &rest, 10);
    full_folder = rest + 1;
  }
  if (!fault) return;
  backtrace(&(void *){NULL}, 1); // which loads a library the first time
  mark = getenv("FAULT_MARK");
  countdown = strtol(strchr(fault, ':') + 1, &rest, 10);
  depth = *rest ? strtol(rest + 1, NULL, 10) % DEEPEST : 1;
  kind = fault;
}

static bool is_kind(const char *name) {
  return strncmp(kind, name, strlen(name)) == 0;
}

static bool is_due(void) {
  if (--countdown != 0) return false;
  if (mark) mkdir(mark, 0700);
  return true;
}

// Some other libraries crash when they get no memory, which is not for Margay to mend.
static bool is_tried(void *caller) {
  struct dl_find_object object;
  if (_dl_find_object(caller, &object) != 0) return false;
  const char *name = basename(object.dlfo_link_map->l_name);
  return !*name || strstr(name, "margay") || strstr(name, "libc.so") || strstr(name, "jansson");
}

__attribute__((noinline)) static bool strikes(const char *name, void *caller) {
  if (countdown <= 0 || !is_kind(name) || !is_tried(caller)) return false;
  void *frames[DEEPEST + OWN_FRAMES];
  uintptr_t place = (uintptr_t)caller;
  int count = depth > 1 ? backtrace(frames, (int)depth + OWN_FRAMES) : 0;
  for (int i = OWN_FRAMES; i < count; i++) place = place * 1000003 + (uintptr_t)frames[i];
  for (uintptr_t i = place, held = 0;; i++, held = 0) {
    if (atomic_compare_exchange_strong(&places[i % PLACES], &held, place)) break;
    if (held == place) return false;
  }
  if (!is_due()) return false;
  errno = ENOMEM;
  return true;
}

EXPORTED void *malloc(size_t size) {
  return strikes("memory", CALLER) ? NULL : __libc_malloc(size);
}

EXPORTED void *calloc(size_t nmemb, size_t size) {
  return strikes("memory", CALLER) ? NULL : __libc_calloc(nmemb, size);
}

EXPORTED void *realloc(void *ptr, size_t size) {
  return strikes("memory", CALLER) ? NULL : __libc_realloc(ptr, size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
  return strikes("memory", CALLER) ? NULL : __libc_memalign(alignment, size);
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
  if (strikes("memory", CALLER)) return MAP_FAILED;
  return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

EXPORTED int mprotect(void *addr, size_t len, int prot) {
  return strikes("memory", CALLER) ? -1 : (int)syscall(SYS_mprotect, addr, len, prot);
}

// Once one thread has been refused, so are the rest.
EXPORTED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                            void *(*start_routine)(void *), void *arg) {
  if (is_kind("thread") && (is_due() || countdown < 0)) return EAGAIN;
  typeof(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
  return real(newthread, attr, start_routine, arg);
}

// How many of the bytes there is room for.
static size_t take_room(int descriptor, size_t bytes) {
  char link[64], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (!full_folder || readlink(link, path, sizeof path - 1) < 0 ||
      strncmp(path, full_folder, strlen(full_folder)) != 0)
    return bytes;
  long left = atomic_fetch_sub(&room, (long)bytes);
  return left <= 0 ? 0 : (size_t)left < bytes ? (size_t)left : bytes;
}

EXPORTED ssize_t write(int fd, const void *buf, size_t n) {
  struct stat status;
  if (is_kind("death") && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && is_due()) {
    syscall(SYS_write, fd, buf, n / 2);
    raise(SIGKILL);
  }
  size_t allowed = take_room(fd, n);
  if (allowed || !n) return syscall(SYS_write, fd, buf, allowed);
  errno = ENOSPC;
  return -1;
}

EXPORTED int posix_fallocate(int fd, off_t offset, off_t len) {
  if (take_room(fd, (size_t)len) < (size_t)len) return ENOSPC;
  typeof(posix_fallocate) *real = dlsym(RTLD_NEXT, "posix_fallocate");
  return real(fd, offset, len);
}
