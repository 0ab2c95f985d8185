// The back end for OpenMP programs, whose device is the host.
#include "harness.h"

#include <stdlib.h>
#include <string.h>

void *backend_allocate(size_t bytes) {
  void *buffer;
  if (posix_memalign(&buffer, 64, bytes)) bench_fail("out of memory");
  return buffer;
}

void backend_write(void *buffer, size_t offset, const void *data, size_t bytes) {
  memcpy((char *)buffer + offset, data, bytes);
}

void backend_read(void *buffer, size_t offset, void *data, size_t bytes) {
  memcpy(data, (char *)buffer + offset, bytes);
}

void backend_wait(void) {}
