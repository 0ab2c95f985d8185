// What graphs keep alive: user objects and conditions.
#include <stdlib.h>

#include "runtime/context.h"
#include "runtime/graph/graph.h"
#include "runtime/helpers.h"

const rt_class rt_user_object_class = {0};

static void destroy_program_object(rt_user_object *object) {
  rt_call_soon(object->program_destructor, object->argument);
  rt_object_remove(&object->object);
  free(object);
}

rt_user_object *rt_user_object_create(void *argument, CUhostFn destructor, uint64_t references) {
  rt_user_object *object = RT_NEW(rt_user_object);
  rt_object_add(&object->object, &rt_user_object_class, NULL);
  object->references = object->program_references = references;
  object->argument = argument;
  object->destroy = destroy_program_object;
  object->program_destructor = destructor;
  return object;
}

void rt_user_object_release(rt_user_object *object, uint64_t count) {
  object->references -= count;
  if (object->references == 0) object->destroy(object);
}

void rt_graph_hold(rt_graph *graph, rt_user_object *object) {
  graph->held = rt_resize(graph->held, graph->held_count + 1, sizeof *graph->held);
  graph->held[graph->held_count++] = object;
}

bool rt_graph_let_go(rt_graph *graph, rt_user_object *object, uint64_t count) {
  uint64_t held = 0;
  for (size_t i = 0; i < graph->held_count; i++) held += graph->held[i] == object;
  if (held < count) return false;
  for (size_t i = graph->held_count, left = count; left && i-- > 0;) {
    if (graph->held[i] != object) continue;
    graph->held[i] = graph->held[--graph->held_count];
    left--;
  }
  rt_user_object_release(object, count);
  return true;
}

static void destroy_condition(rt_user_object *object) {
  rt_condition *condition = (rt_condition *)object;
  device *backend = condition->device->backend;
  backend->ops->release(backend, condition->address, sizeof(uint32_t));
  free(condition);
}

CUresult rt_condition_create(rt_graph *graph, rt_context *context, uint32_t initial, bool is_reset,
                             uint64_t *handle) {
  device *backend = rt_backend(context);
  *handle = backend->ops->allocate(backend, sizeof(uint32_t), DEVICE_MEMORY_PRIVATE);
  if (!*handle) return CUDA_ERROR_OUT_OF_MEMORY;
  rt_condition condition = {
      {.references = 1, .destroy = destroy_condition}, context->device, *handle, initial, is_reset};
  rt_graph_hold(graph, rt_duplicate(&condition, sizeof condition));
  return CUDA_SUCCESS;
}

const rt_condition *rt_as_condition(const rt_user_object *object) {
  return object->destroy == destroy_condition ? (const rt_condition *)object : NULL;
}
