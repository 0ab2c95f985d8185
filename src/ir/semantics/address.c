// Windows, and the instructions that convert and test addresses.
#include "ir/semantics/address.h"

ir_window ir_window_of(ir_cta *cta, ir_word space) {
  if (space == IR_W_SHARED || space == IR_W_SHARED_CLUSTER)
    return (ir_window){cta, IR_W_SHARED, cta->shared, cta->shared_end};
  if (space != IR_W_LOCAL) return (ir_window){.cta = cta};
  const ir_grid *grid = cta->grid;
  uint64_t threads = (uint64_t)grid->block[0] * grid->block[1] * grid->block[2];
  return (ir_window){cta, IR_W_LOCAL, cta->local, threads * grid->stack_bytes};
}

ir_window ir_step_window(const ir_step *step) {
  return ir_window_of(
      step->cta, IR_WHICH(step->form, IR_W_GLOBAL, IR_W_SHARED, IR_W_LOCAL, IR_W_SHARED_CLUSTER));
}

static uint32_t cluster_size(const ir_cta *cta) {
  const uint32_t *size = cta->grid->cluster;
  return cta->peers ? size[0] * size[1] * size[2] : 1;
}

static uint32_t own_rank(const ir_cta *cta) {
  return (uint32_t)ir_special_value(cta, 0, IR_SR_CLUSTER_CTARANK);
}

ir_cta *ir_peer(ir_cta *cta, uint32_t rank) {
  if (rank >= cluster_size(cta)) cta->grid->fault(cta, IR_FAULT_ADDRESS);
  return cta->peers ? cta->peers[rank] : cta;
}

static uint32_t offset_in_block(uint64_t address) {
  return (uint32_t)zero_extend(address, IR_CLUSTER_SHIFT);
}

uint8_t *ir_locate_far(const ir_window *window, uint32_t address, uint64_t bytes) {
  ir_cta *cta = window->cta;
  if (window->space != IR_W_SHARED || !cta->peers) cta->grid->fault(cta, IR_FAULT_ADDRESS);
  const ir_cta *peer = ir_peer(cta, (address >> IR_CLUSTER_SHIFT) - 1);
  if (offset_in_block(address) + bytes > peer->shared_end) cta->grid->fault(cta, IR_FAULT_ADDRESS);
  return peer->shared + offset_in_block(address);
}

// The address just past the end counts, so that pointers to the end of an array convert.
static bool holds(const ir_cta *cta, uint64_t generic) {
  return generic - (uintptr_t)cta->shared <= cta->shared_end;
}

// The rank of the block whose shared memory has this generic address, or -1.
static int holder_of(ir_cta *cta, uint64_t generic) {
  for (uint32_t rank = 0; rank < cluster_size(cta); rank++)
    if (holds(ir_peer(cta, rank), generic)) return (int)rank;
  return -1;
}

bool ir_is_shared(ir_cta *cta, const uint8_t *bytes) {
  return holder_of(cta, (uintptr_t)bytes) >= 0;
}

static uint32_t cluster_address(ir_cta *cta, uint32_t rank, uint32_t offset) {
  return rank == own_rank(cta) ? offset : (rank + 1) << IR_CLUSTER_SHIFT | offset;
}

static uint32_t generic_to_shared(ir_cta *cta, uint64_t generic) {
  int rank = cta->peers && !holds(cta, generic) ? holder_of(cta, generic) : -1;
  if (rank < 0) return (uint32_t)(generic - (uintptr_t)cta->shared);
  return cluster_address(cta, rank, (uint32_t)(generic - (uintptr_t)cta->peers[rank]->shared));
}

static uint64_t shared_to_generic(ir_cta *cta, uint32_t address) {
  uint32_t rank = (address >> IR_CLUSTER_SHIFT) - 1;
  if (!cta->peers || rank >= cluster_size(cta)) return (uintptr_t)cta->shared + address;
  return (uintptr_t)cta->peers[rank]->shared + offset_in_block(address);
}

void ir_do_cvta(const ir_step *step) {
  ir_cta *cta = step->cta;
  bool from_generic = ir_has(step->form, IR_W_TO);
  if (!ir_has(step->form, IR_W_LOCAL))
    IR_MAP(step, from_generic ? generic_to_shared(cta, a) : shared_to_generic(cta, a));
  else if (from_generic)
    IR_MAP(step, (uint32_t)(a - (uintptr_t)cta->local));
  else
    IR_MAP(step, (uintptr_t)cta->local + (uint32_t)a);
}

// Constant variables lie among the global ones, so the two cannot be told apart.
static bool is_in_space(ir_cta *cta, ir_word space, uint64_t generic) {
  enum { LARGEST_PARAMETERS = 32764 };
  ir_window local = ir_window_of(cta, IR_W_LOCAL);
  bool is_local = generic - (uintptr_t)local.base < local.size;
  switch (space) {
  case IR_W_SHARED: return holds(cta, generic);
  case IR_W_SHARED_CLUSTER: return holder_of(cta, generic) >= 0;
  case IR_W_LOCAL: return is_local;
  case IR_W_PARAM: return generic - (uintptr_t)cta->grid->params < LARGEST_PARAMETERS;
  case IR_W_GLOBAL: return !is_local && holder_of(cta, generic) < 0;
  default: return false;
  }
}

void ir_do_isspacep(const ir_step *step) {
  IR_MAP(step, is_in_space(step->cta, step->form->words[0], a));
}

static uint64_t map_generic(ir_cta *cta, uint64_t generic, uint32_t rank) {
  uint32_t offset = offset_in_block(generic_to_shared(cta, generic));
  return shared_to_generic(cta, cluster_address(cta, rank, offset));
}

void ir_do_mapa(const ir_step *step) {
  if (ir_has(step->form, IR_W_SHARED_CLUSTER))
    IR_MAP(step, cluster_address(step->cta, b, offset_in_block(a)));
  else
    IR_MAP(step, map_generic(step->cta, a, b));
}

static uint32_t rank_of(const ir_cta *cta, uint32_t address) {
  return address >> IR_CLUSTER_SHIFT ? (address >> IR_CLUSTER_SHIFT) - 1 : own_rank(cta);
}

void ir_do_getctarank(const ir_step *step) {
  bool is_generic = !ir_has(step->form, IR_W_SHARED_CLUSTER);
  IR_MAP(step, rank_of(step->cta, is_generic ? generic_to_shared(step->cta, a) : (uint32_t)a));
}
