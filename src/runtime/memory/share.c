#include "runtime/memory/share.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"

static_assert(sizeof(rt_ticket) == CU_IPC_HANDLE_SIZE, "a ticket is the whole of a handle");

typedef struct attachment {
  LIST_ENTRY(attachment) link;
  device_export name;
  rt_allocation *allocation;
  unsigned uses;
} attachment;

static LIST_HEAD(, attachment) attachments;

static CUresult fail_to_share(void) {
  return rt_fail(CUDA_ERROR_OUT_OF_MEMORY,
                 "cannot share memory: the system has no memory or no file descriptor left");
}

CUresult rt_share_check(const device *backend) {
  if (backend->ops->mapping->share) return CUDA_SUCCESS;
  return rt_fail(CUDA_ERROR_NOT_SUPPORTED,
                 "the device %s cannot share memory or events with other processes", backend->name);
}

CUresult rt_share_new(device *backend, uint64_t size, device_memory_kind kind,
                      rt_shared_pages *made) {
  RT_TRY(rt_share_check(backend));
  uint64_t page = (uint64_t)getpagesize();
  made->bytes = align_up(size, page) + page;
  made->start = backend->ops->allocate(backend, made->bytes, kind);
  if (!made->start) return CUDA_ERROR_OUT_OF_MEMORY;
  made->address = align_up(made->start, page);
  if (backend->ops->mapping->share(backend, made->address, size, &made->name)) return CUDA_SUCCESS;
  backend->ops->release(backend, made->start, made->bytes);
  return fail_to_share();
}

CUresult rt_share_export(uint64_t address, rt_ticket *ticket) {
  rt_allocation *allocation;
  for (;;) {
    allocation = rt_memory_find(address);
    if (!allocation || !rt_memory_is_plain(allocation)) return CUDA_ERROR_INVALID_VALUE;
    // Its first and last pages may also hold allocations of any other context.
    if (allocation->is_shared || !rt_contexts_synchronize()) break;
  }
  device *backend = allocation->device->backend;
  RT_TRY(rt_share_check(backend));
  rt_memory_expose(allocation);
  *ticket = (rt_ticket){.kind = RT_TICKET_MEMORY, .device = allocation->device->identity};
  allocation->is_shared =
      backend->ops->mapping->share(backend, allocation->address, allocation->size, &ticket->memory);
  return allocation->is_shared ? CUDA_SUCCESS : fail_to_share();
}

static CUresult end_use(rt_allocation *allocation) {
  attachment *attached = allocation->source_data;
  if (--attached->uses == 0) rt_memory_remove(allocation);
  return CUDA_SUCCESS;
}

static void detach(rt_allocation *allocation) {
  attachment *attached = allocation->source_data;
  device *backend = allocation->device->backend;
  backend->ops->mapping->detach(backend, allocation->address, allocation->size);
  LIST_REMOVE(attached, link);
  free(attached);
}

static const rt_memory_source opened_memory = {.release = detach},
                              imported_memory = {.free = end_use, .release = detach};

static attachment *find_attachment(const device_export *name, const rt_context *owner) {
  attachment *attached;
  LIST_FOREACH(attached, &attachments, link) {
    if (attached->allocation->object.context == owner &&
        memcmp(&attached->name, name, sizeof *name) == 0)
      break;
  }
  return attached;
}

CUresult rt_share_open(const rt_ticket *ticket, rt_context *owner, rt_allocation description,
                       uint64_t *address) {
  attachment *attached = find_attachment(&ticket->memory, owner);
  if (!attached) {
    device *backend = description.device->backend;
    RT_TRY(rt_share_check(backend));
    description.address = backend->ops->mapping->attach(backend, &ticket->memory);
    description.size = ticket->memory.bytes;
    description.source = description.pool ? &imported_memory : &opened_memory;
    rt_allocation *allocation = description.address ? rt_memory_add(owner, &description) : NULL;
    if (!allocation) return rt_share_fail_to_attach(ticket);
    attached = RT_NEW(attachment);
    *attached = (attachment){.name = ticket->memory, .allocation = allocation};
    allocation->source_data = attached;
    LIST_INSERT_HEAD(&attachments, attached, link);
  }
  attached->uses++;
  *address = attached->allocation->address;
  return CUDA_SUCCESS;
}

CUresult rt_share_fail_to_attach(const rt_ticket *ticket) {
  return rt_fail(CUDA_ERROR_MAP_FAILED,
                 "cannot open a handle from process %d, which must be running as the same user and "
                 "be visible in /proc",
                 ticket->memory.process);
}

static rt_allocation *find_opened(uint64_t address) {
  rt_allocation *found = rt_memory_find(address);
  return found && found->address == address && found->source == &opened_memory ? found : NULL;
}

CUresult rt_share_close(uint64_t address) {
  rt_allocation *allocation = find_opened(address);
  if (!allocation) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(rt_context_synchronize(allocation->object.context));
  allocation = find_opened(address); // another thread may have closed it meanwhile
  return allocation ? end_use(allocation) : CUDA_ERROR_INVALID_VALUE;
}
