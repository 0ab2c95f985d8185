#include "runtime/object.h"

#include "runtime/context.h"
#include "runtime/table.h"

static rt_table living;
static uint64_t last_id;

void rt_object_add(rt_object *object, const rt_class *class, rt_context *owner) {
  *object = (rt_object){.class = class, .context = owner, .id = ++last_id};
  rt_table_put(&living, object, object);
  if (owner) LIST_INSERT_HEAD(&owner->objects, object, link);
}

void rt_object_remove(rt_object *object) {
  if (!object->class) return;
  object->class = NULL;
  rt_table_remove(&living, object);
  if (object->context) LIST_REMOVE(object, link);
}

bool rt_object_is(const void *handle, const rt_class *class) {
  const rt_object *object = rt_table_get(&living, handle);
  return object && object->class == class;
}
