// How a tool watches the runtime. Its functions, but for `enter`, are called with the lock held.
//
// While there is an observer, each task has a *past*: a clock of the work that the program has made
// it follow, whether or not that work was still unfinished when the task was submitted. All the
// program's threads share one past, as the runtime cannot see how they wait for each other.
#pragma once

#include "base/clock.h"
#include "runtime/memory.h"

typedef struct rt_observer {
  // Notes where the program is calling from. The result lasts for good.
  const void *(*locate)(void);

  // A launch or transfer is starting, and adds itself to its past. The result is its device's tag.
  void *(*start)(vector_clock **past, const void *caller);
  void (*finish)(void *tag);
  // A transfer that the program has asked for, before it is checked.
  void (*request)(const device_transfer *transfer);

  // It has asked to copy bytes that are not all in the variable at this address.
  void (*refuse_part)(uint64_t variable, uint64_t offset, uint64_t bytes);

  // The result becomes the allocation's `record`.
  void *(*add)(const rt_allocation *allocation);
  // From now on it can be read and written in ways that no tool sees.
  void (*expose)(void *record);
  // A stream has reached the allocation's free, which adds itself to the past. `remove` comes next.
  void (*reach_free)(void *record, vector_clock **past, const void *caller);
  // With no `caller`, it never was the program's.
  void (*remove)(void *record, const void *caller);
  // The program wants to free an address at which no allocation starts.
  void (*refuse_free)(uint64_t address);

  // Whether the calling thread is inside an API function.
  void (*enter)(bool is_inside);
} rt_observer;

static inline const rt_observer *rt_get_observer(void) {
  return rt_get_options()->observer;
}

static inline const void *rt_observe_caller(void) {
  return rt_get_observer() ? rt_get_observer()->locate() : NULL;
}
