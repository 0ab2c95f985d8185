#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

static const char *own_path;
static int channel = STDIN_FILENO;
static pid_t partner;

void describe(const char *label, CUdeviceptr base) {
  enum { NUMBER, ADDRESS, HANDLE };
  static const struct {
    const char *name;
    CUpointer_attribute attribute;
    int form;
  } attributes[] = {
#define ROW(name, form) {#name, CU_POINTER_ATTRIBUTE_##name, form}
      ROW(CONTEXT, HANDLE),
      ROW(MEMORY_TYPE, NUMBER),
      ROW(DEVICE_POINTER, ADDRESS),
      ROW(HOST_POINTER, ADDRESS),
      ROW(SYNC_MEMOPS, NUMBER),
      ROW(BUFFER_ID, HANDLE),
      ROW(IS_MANAGED, NUMBER),
      ROW(DEVICE_ORDINAL, NUMBER),
      ROW(IS_LEGACY_CUDA_IPC_CAPABLE, NUMBER),
      ROW(RANGE_START_ADDR, ADDRESS),
      ROW(RANGE_SIZE, NUMBER),
      ROW(MAPPED, NUMBER),
      ROW(ALLOWED_HANDLE_TYPES, NUMBER),
      ROW(ACCESS_FLAGS, NUMBER),
      ROW(MEMPOOL_HANDLE, HANDLE),
#undef ROW
  };
  struct cudaPointerAttributes seen = {0};
  cudaError_t error = cudaPointerGetAttributes(&seen, as_pointer(base + 16));
  const uint64_t unwritten = 0x7777777777777777;
  for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++) {
    // A GPU gives host memory of a pool another address than the program's.
    if (seen.type == cudaMemoryTypeHost &&
        attributes[i].attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
      continue;
    uint64_t value = unwritten;
    CUresult status = cuPointerGetAttribute(&value, attributes[i].attribute, base + 16);
    int width = value >> 8 == unwritten >> 8 ? 1 : value >> 32 == unwritten >> 32 ? 4 : 8;
    value &= UINT64_MAX >> (64 - 8 * width);
    if (attributes[i].form == ADDRESS) value -= base;
    if (attributes[i].form == HANDLE) value = value != 0;
    if (status)
      printf("%s: %s fails with %d\n", label, attributes[i].name, status);
    else
      printf("%s: %s is %lld in %d bytes\n", label, attributes[i].name, (long long)value, width);
  }
  size_t size = 0;
  CUresult status = cuMemGetAddressRange(NULL, &size, base + 16);
  printf("%s: range %d, %zu bytes\n", label, status, size);
  printf("%s: runtime %d, type %d, device %d, pointers %d %d\n", label, error, seen.type,
         seen.device, seen.devicePointer != NULL, seen.hostPointer != NULL);
}

void start_partner(const char *part, int file) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) abort();
  partner = fork();
  if (partner == 0) {
    dup2(ends[1], STDIN_FILENO);
    file = file < 0 ? file : dup(file);
    if (write(ends[0], &file, sizeof file) == sizeof file)
      execl(own_path, own_path, part, (char *)NULL);
    _exit(1);
  }
  close(ends[1]);
  channel = ends[0];
  char started;
  hear(&started, 1);
}

void join_partner(void) {
  int status = -1;
  waitpid(partner, &status, 0);
  printf("the partner ended with %d\n", status);
}

void tell(const void *data, size_t size) {
  if (write(channel, data, size) != (ssize_t)size) exit(1);
}

void hear(void *data, size_t size) {
  if (recv(channel, data, size, MSG_WAITALL) != (ssize_t)size) exit(1);
}

int meet_partner(void) {
  int file;
  hear(&file, sizeof file);
  tell("", 1);
  return file;
}

void take_turns(void) {
  char turn = 0;
  tell(&turn, 1);
  hear(&turn, 1);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } parts[] = {
#define ROW(part) {#part, part},
      PARTS(ROW)
#undef ROW
  };
  own_path = argv[0];
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; i++) {
    if (strcmp(argv[1], parts[i].name) != 0) continue;
    DO(cudaSetDevice(0));
    parts[i].run();
    return 0;
  }
  fprintf(stderr, "usage: %s PART\n", argv[0]);
  return 2;
}
