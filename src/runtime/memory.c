#include "runtime/memory.h"

#include <search.h>
#include <stdlib.h>

#include "runtime/graph/capture.h"
#include "runtime/observer.h"

static void *by_address; // a search tree of allocations

// Allocations never overlap, so a range is "equal" to whichever one it touches.
static int compare(const void *left, const void *right) {
  const rt_allocation *a = left, *b = right;
  if (a->address < b->address) return b->address - a->address < a->size ? 0 : -1;
  return a->address - b->address < b->size ? 0 : 1;
}

static void destroy(void *allocation) {
  rt_memory_remove(allocation);
}

static const rt_class allocation_class = {destroy};

rt_allocation *rt_memory_add(rt_context *owner, const rt_allocation *description) {
  rt_allocation *allocation = rt_duplicate(description, sizeof *description);
  rt_allocation **listed = (rt_allocation **)tsearch(allocation, &by_address, compare);
  if (!listed || *listed != allocation) {
    free(allocation);
    return NULL;
  }
  allocation->synchronous_operations = allocation->kind == RT_MEMORY_MANAGED;
  rt_object_add(&allocation->object, &allocation_class, owner);
  if (rt_get_observer()) allocation->record = rt_get_observer()->add(allocation);
  return allocation;
}

void rt_memory_remove(rt_allocation *allocation) {
  tdelete(allocation, &by_address, compare);
  if (allocation->record) rt_get_observer()->remove(allocation->record, rt_observe_caller());
  if (allocation->source->release) allocation->source->release(allocation);
  rt_object_remove(&allocation->object);
  free(allocation->hints);
  free(allocation);
}

void rt_memory_expose(const rt_allocation *allocation) {
  if (allocation->record) rt_get_observer()->expose(allocation->record);
}

CUresult rt_memory_refuse_free(uint64_t address) {
  if (rt_get_observer()) rt_get_observer()->refuse_free(address);
  return CUDA_ERROR_INVALID_VALUE;
}

rt_allocation *rt_memory_find(uint64_t address) {
  return rt_memory_find_any(address, 1);
}

rt_allocation *rt_memory_find_any(uint64_t address, uint64_t size) {
  rt_allocation key = {.address = address, .size = size};
  rt_allocation **found = (rt_allocation **)tfind(&key, &by_address, compare);
  return found ? *found : NULL;
}

// All devices can use memory that the host can, and a GPU only that which its driver knows.
static device *backend_for(const rt_device *d, rt_memory_kind kind) {
  return kind == RT_MEMORY_DEVICE ? d->backend : rt_backends()[0];
}

bool rt_memory_show(const device *owner, uint64_t address, uint64_t size) {
  for (device *const *backend = rt_backends(); *backend; backend++)
    if (*backend != owner && !(*backend)->ops->mapping->expose(*backend, address, size))
      return false;
  return true;
}

static void withdraw(rt_allocation *allocation) {
  for (device *const *backend = rt_backends(); *backend; backend++)
    (*backend)->ops->mapping->withdraw(*backend, allocation->address);
}

const rt_memory_source rt_registered_memory = {.release = withdraw};

static CUresult free_plain(rt_allocation *allocation) {
  rt_memory_remove(allocation);
  return CUDA_SUCCESS;
}

static void release_plain(rt_allocation *allocation) {
  device *backend = backend_for(allocation->device, allocation->kind);
  backend->ops->release(backend, allocation->address, allocation->size);
}

static const rt_memory_source plain_memory = {
    .free = free_plain, .release = release_plain, .is_fresh = true, .must_be_freed = true};
const rt_memory_source rt_borrowed_memory = {0};

bool rt_memory_is_plain(const rt_allocation *allocation) {
  return allocation->source == &plain_memory && allocation->kind == RT_MEMORY_DEVICE;
}

device_memory_kind rt_backend_kind(rt_memory_kind kind) {
  if (kind == RT_MEMORY_DEVICE) return DEVICE_MEMORY_PRIVATE;
  return kind == RT_MEMORY_MANAGED ? DEVICE_MEMORY_MANAGED : DEVICE_MEMORY_PINNED;
}

CUresult rt_memory_adopt(rt_context *context, uint64_t address, uint64_t size, rt_memory_kind kind,
                         rt_allocation **made) {
  device *backend = backend_for(context->device, kind);
  rt_allocation description = {.device = context->device,
                               .address = address,
                               .size = size,
                               .kind = kind,
                               .source = &plain_memory};
  if (!address) return CUDA_ERROR_OUT_OF_MEMORY;
  if (kind != RT_MEMORY_DEVICE) rt_memory_show(backend, description.address, size);
  *made = rt_memory_add(context, &description);
  if (*made) return CUDA_SUCCESS;
  release_plain(&description);
  return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult rt_memory_allocate(rt_context *context, uint64_t size, rt_memory_kind kind,
                            rt_allocation **made) {
  device *backend = backend_for(context->device, kind);
  uint64_t address = backend->ops->allocate(backend, size, rt_backend_kind(kind));
  return rt_memory_adopt(context, address, size, kind, made);
}

static rt_allocation *find_freeable(uint64_t address) {
  rt_allocation *found = rt_memory_find(address);
  return found && found->address == address && found->source->free ? found : NULL;
}

CUresult rt_memory_free(uint64_t address) {
  rt_allocation *allocation = find_freeable(address);
  if (!allocation) return rt_memory_refuse_free(address);
  RT_TRY(rt_capture_check_unsafe());
  rt_context *owner = allocation->object.context;
  RT_TRY(rt_context_synchronize(owner ? owner : allocation->device->primary));
  allocation = find_freeable(address); // another thread may have freed it meanwhile
  return allocation ? allocation->source->free(allocation) : rt_memory_refuse_free(address);
}
