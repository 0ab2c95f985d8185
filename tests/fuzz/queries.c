#include "queries.h"

#include <stdlib.h>
#include <string.h>

#include "plan/rows.h"
#include "query/run/machine.h"

static CUresult allocate_on_host(void **memory, size_t bytes, unsigned flags) {
  (void)flags;
  return (*memory = malloc(bytes)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult allocate(CUdeviceptr *at, size_t bytes) {
  return allocate_on_host((void **)at, bytes, 0);
}

static CUresult free_on_host(void *memory) {
  free(memory);
  return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr at) {
  return free_on_host((void *)at);
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  (void)stream;
  memcpy((void *)to, (void *)from, bytes);
  return CUDA_SUCCESS;
}

static CUresult pass_stream(CUstream stream) {
  (void)stream;
  return CUDA_SUCCESS;
}

void fuzz_open_query(query *q, const char *folder) {
  static const plan_site site = {"fuzz", .threads = 1};
  static atomic_bool never;
  static FILE *nowhere;
  if (!nowhere && !(nowhere = fopen("/dev/null", "w"))) abort();
  *q = (query){&site, folder ? folder : TABLES, .out = nowhere, .only_explains = true,
               .is_interrupted = &never};
  query_machine *m = q->machine = ARENA_NEW(&q->lasting, query_machine);
  plan_device device = {.cuMemAlloc = allocate,
                        .cuMemFree = release,
                        .cuMemHostAlloc = allocate_on_host,
                        .cuMemFreeHost = free_on_host,
                        .cuMemcpyAsync = copy,
                        .cuStreamSynchronize = pass_stream,
                        .site = &site};
  *m = (query_machine){{device, {.executor = &m->executor}, .limit = 1 << 30, .job = 1},
                       {&m->executor, .told = calloc(PLAN_STATUS_WORDS, sizeof(int64_t))},
                       .shares_memory = true,
                       .arena = &q->arena};
}
