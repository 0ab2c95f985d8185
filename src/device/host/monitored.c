#include "device/host/monitored.h"

#include "device/host/launch.h"

// Left after each heap allocation, so that an overrun does not reach the next.
enum { HEAP_GAP = 16 };

static const device_monitor *monitor_of(const ir_cta *cta) {
  return host_launch_of(cta)->monitor;
}

// A block may touch the shared memory of one in its cluster that has not run yet.
static void start_blocks(host_block *block) {
  ir_cta *cta = &block->cta;
  const host_launch *launch = host_launch_of(cta);
  if (cta->peers && cta->peers[0] != cta) return;
  for (uint32_t rank = 0; rank < launch->unit_blocks; rank++) {
    host_block *member = cta->peers ? (host_block *)cta->peers[rank] : block;
    member->monitor = monitor_of(cta);
    member->monitor->start_block(&member->cta);
  }
}

host_outcome host_monitor_run(const host_code *code, host_block *block) {
  if (!block->started) start_blocks(block);
  host_outcome outcome = code->run(code, block);
  if (outcome == HOST_DONE) block->monitor->end_block(&block->cta);
  return outcome;
}

void host_monitor_start(host_launch *launch, void *tag) {
  const device_monitor *monitor = launch->monitor;
  device_kernel *kernel = launch->kernel;
  launch->tag = tag;
  launch->grid.sites = kernel->view.program->sites.items;
  launch->grid.listen = monitor->listen;
  pthread_mutex_lock(&kernel->lock);
  launch->grid.watcher =
      monitor->start_launch(tag, kernel->view.program, &kernel->monitor_state, &launch->grid);
  pthread_mutex_unlock(&kernel->lock);
}

uint64_t host_monitor_allocate(ir_cta *cta, uint32_t thread, uint64_t bytes, uint64_t alignment) {
  const device_monitor *monitor = monitor_of(cta);
  host_heap *heap = &host_launch_of(cta)->host->heap;
  if (!monitor || bytes > heap->bytes) return host_heap_allocate(heap, bytes, alignment);
  uint64_t address = host_heap_allocate(heap, bytes + HEAP_GAP, alignment);
  if (address) monitor->lend(cta, thread, DEVICE_LOAN_HEAP, address, bytes);
  return address;
}

bool host_monitor_release(ir_cta *cta, uint32_t thread, uint64_t address) {
  if (address && monitor_of(cta)) monitor_of(cta)->take_back(cta, thread, address);
  return host_heap_release(&host_launch_of(cta)->host->heap, address);
}
