// Things that the program holds handles to. A handle is the object's address; the living ones are
// listed, so that a stale or invented handle is an error and never a crash.
#pragma once

#include <sys/queue.h>

#include "runtime/runtime.h"

typedef struct rt_class {
  // Called when the owning context ends, with no work in flight. It must call rt_object_remove.
  // NULL for a class whose objects belong to no context.
  void (*destroy)(void *object);
} rt_class;

// The first member of an object.
typedef struct rt_object {
  const rt_class *class;
  rt_context *context; // the owner, or NULL
  uint64_t id;         // never used twice
  LIST_ENTRY(rt_object) link;
} rt_object;

void rt_object_add(rt_object *object, const rt_class *class, rt_context *owner);
// Makes the handle invalid, if it is not already. Frees nothing.
void rt_object_remove(rt_object *object);
// Whether `handle`, which may be anything, is a living object of the class.
bool rt_object_is(const void *handle, const rt_class *class);
