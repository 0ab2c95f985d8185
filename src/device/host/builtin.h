// Writing a built-in function for one thread at a time.
#pragma once

#include "device/host/launch.h"
#include "device/host/monitored.h"

// One thread's call. Its arguments are taken in order.
typedef struct host_call {
  const ir_step *step;
  host_launch *launch;
  uint32_t lane, next_word;
} host_call;

typedef struct host_builtin_entry {
  const char *name;
  ir_meaning *meaning;
} host_builtin_entry;

static inline uint32_t host_take_u32(host_call *call) {
  return (uint32_t)call->step->src[call->next_word++][call->lane];
}

static inline uint64_t host_take_u64(host_call *call) {
  uint64_t low = host_take_u32(call);
  return low | (uint64_t)host_take_u32(call) << 32;
}

static inline uint32_t host_call_thread(const host_call *call) {
  return call->step->first_thread + call->lane;
}

static inline void host_call_each(const ir_step *step, uint64_t (*body)(host_call *call),
                                  unsigned result_words) {
  IR_EACH_LANE (lane, step->active) {
    uint64_t result = body(&(host_call){step, host_launch_of(step->cta), lane, 0});
    for (unsigned i = 0; i < result_words; i++) step->dst[i][lane] = (uint32_t)(result >> 32 * i);
  }
}

// Defines the meaning `name`, whose result has 0, 1 or 2 words. The body for one `call` follows.
#define HOST_BUILTIN(name, result_words)                                                           \
  static uint64_t name##_for_thread(host_call *call);                                              \
  static void name(const ir_step *step) {                                                          \
    host_call_each(step, name##_for_thread, result_words);                                         \
  }                                                                                                \
  static uint64_t name##_for_thread(__attribute__((unused)) host_call *call)
