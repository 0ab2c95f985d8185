// The fusion pass. It contracts a graph of stages into kernels, as long as each fits the device and
// none comes to wait for itself. The owner of the stages says what two would be as one kernel,
// since the proof depends on their species: subscripts, rates or rows.
#pragma once

#include "base/vec.h"
#include "model/gpu.h"

enum { PLAN_MOST_OPERATIONS = 12000 }; // in a kernel whose loops are unrolled

// Stages that are one kernel so far.
typedef struct plan_group plan_group;

// What an item of a kernel needs; 0 where that is no concern.
typedef struct plan_demand {
  double operations;
  int64_t words;    // that it holds at once
  uint32_t buffers; // that it streams through
} plan_demand;

typedef struct plan_merger {
  void *kernel; // NULL if the two cannot be one, or would not gain
  plan_demand demand;
} plan_merger;

typedef struct plan_pair {
  plan_group *from, *to;
  uint64_t tried;
} plan_pair;
typedef VEC(plan_pair) plan_pairs;

typedef struct plan_fusion {
  arena *arena;
  const model_gpu *gpu; // NULL for a CPU
  void *context;
  // Leaves both kernels as they are. `scratch` lasts until `keep` has returned.
  plan_merger (*propose)(void *context, arena *scratch, void *from, void *to);
  // Returns the lasting form of a merged kernel; NULL if `propose` makes that.
  void *(*keep)(void *context, void *from, void *merged);

  plan_pairs feeds, siblings;
} plan_fusion;

plan_group *plan_new_group(plan_fusion *f, void *kernel);
// `to` waits for `from`. Such pairs are tried in the order in which they are given.
void plan_add_feed(plan_fusion *f, plan_group *from, plan_group *to);
// The two would gain from sharing their loads. They are tried once no feed can be fused.
void plan_add_siblings(plan_fusion *f, plan_group *one, plan_group *other);
void plan_fuse(plan_fusion *f);
// The kernel that the group has become part of.
void *plan_kernel_of(plan_group *group);

// The most words that an item should hold at once.
uint32_t plan_widest_item(const model_gpu *gpu);
bool plan_fits(const model_gpu *gpu, plan_demand demand);
