// The special registers.
#include <time.h>

#include "ir/semantics/meanings.h"

// An H100's figures.
enum {
  CYCLES_PER_100_NS = 198,
  WARPS_PER_PROCESSOR = 64,
  PROCESSORS = 132,
  SHARED_GRAIN = 128,
  RESERVED_SHARED_IN_USE = 288,
};

static uint64_t nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t cycles(void) {
  return (uint64_t)((unsigned __int128)nanoseconds(CLOCK_MONOTONIC) * CYCLES_PER_100_NS / 100);
}

static uint32_t thread_index(const ir_grid *grid, uint32_t thread, unsigned axis) {
  for (unsigned i = 0; i < axis; i++) thread /= grid->block[i];
  return thread % grid->block[axis];
}

static uint32_t cluster_rank(const ir_cta *cta) {
  const uint32_t *size = cta->grid->cluster;
  return cta->id[0] % size[0] + size[0] * (cta->id[1] % size[1] + size[1] * (cta->id[2] % size[2]));
}

static uint64_t shared_bytes(const ir_cta *cta) {
  return align_up(cta->shared_end - MIN_OF(cta->shared_end, IR_SHARED_START), SHARED_GRAIN);
}

// The x, y and z of a register are consecutive in specials.def, and so are the numbered ones.
uint64_t ir_special_value(const ir_cta *cta, uint32_t thread, ir_special special) {
  const ir_grid *grid = cta->grid;
  uint32_t own_bit = 1U << thread % IR_WARP_SIZE;
  switch (special) {
  case IR_SR_TID_X ... IR_SR_TID_Z: return thread_index(grid, thread, special - IR_SR_TID_X);
  case IR_SR_NTID_X ... IR_SR_NTID_Z: return grid->block[special - IR_SR_NTID_X];
  case IR_SR_CTAID_X ... IR_SR_CTAID_Z: return cta->id[special - IR_SR_CTAID_X];
  case IR_SR_NCTAID_X ... IR_SR_NCTAID_Z: return grid->size[special - IR_SR_NCTAID_X];
  case IR_SR_GRIDID: return grid->id;

  case IR_SR_LANEID: return thread % IR_WARP_SIZE;
  case IR_SR_WARPID: return thread / IR_WARP_SIZE;
  case IR_SR_NWARPID: return WARPS_PER_PROCESSOR;
  case IR_SR_SMID: return cta->processor;
  case IR_SR_NSMID: return PROCESSORS;
  case IR_SR_LANEMASK_EQ: return own_bit;
  case IR_SR_LANEMASK_LT: return own_bit - 1;
  case IR_SR_LANEMASK_LE: return own_bit | (own_bit - 1);
  case IR_SR_LANEMASK_GE: return ~(own_bit - 1);
  case IR_SR_LANEMASK_GT: return ~(own_bit | (own_bit - 1));

  case IR_SR_CLUSTERID_X ... IR_SR_CLUSTERID_Z:
    return cta->id[special - IR_SR_CLUSTERID_X] / grid->cluster[special - IR_SR_CLUSTERID_X];
  case IR_SR_NCLUSTERID_X ... IR_SR_NCLUSTERID_Z:
    return grid->size[special - IR_SR_NCLUSTERID_X] / grid->cluster[special - IR_SR_NCLUSTERID_X];
  case IR_SR_CLUSTER_CTAID_X ... IR_SR_CLUSTER_CTAID_Z:
    return cta->id[special - IR_SR_CLUSTER_CTAID_X] %
           grid->cluster[special - IR_SR_CLUSTER_CTAID_X];
  case IR_SR_CLUSTER_NCTAID_X ... IR_SR_CLUSTER_NCTAID_Z:
    return grid->cluster[special - IR_SR_CLUSTER_NCTAID_X];
  case IR_SR_CLUSTER_CTARANK: return cluster_rank(cta);
  case IR_SR_CLUSTER_NCTARANK:
    return (uint64_t)grid->cluster[0] * grid->cluster[1] * grid->cluster[2];
  case IR_SR_IS_EXPLICIT_CLUSTER: return grid->explicit_cluster;

  case IR_SR_DYNAMIC_SMEM_SIZE: return grid->dynamic_shared;
  case IR_SR_TOTAL_SMEM_SIZE: return shared_bytes(cta);
  case IR_SR_AGGR_SMEM_SIZE: return IR_SHARED_START + shared_bytes(cta);
  case IR_SR_RESERVED_SMEM_OFFSET_END: return RESERVED_SHARED_IN_USE;
  case IR_SR_RESERVED_SMEM_OFFSET_CAP: return IR_SHARED_START;

  case IR_SR_CLOCK: return (uint32_t)cycles();
  case IR_SR_CLOCK_HI: return cycles() >> 32;
  case IR_SR_CLOCK64: return cycles();
  case IR_SR_GLOBALTIMER: return nanoseconds(CLOCK_REALTIME);
  case IR_SR_GLOBALTIMER_LO: return (uint32_t)nanoseconds(CLOCK_REALTIME);
  case IR_SR_GLOBALTIMER_HI: return nanoseconds(CLOCK_REALTIME) >> 32;

  case IR_SR_ENVREG0 ... IR_SR_ENVREG31: return grid->envreg[special - IR_SR_ENVREG0];
  default: return 0; // counters that only a profiler starts, and the graph launched by a device
  }
}
