#include "runtime/memory/virtual.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/bits.h"
#include "runtime/memory/label.h"
#include "runtime/memory/share.h"

typedef struct reservation {
  LIST_ENTRY(reservation) link;
  uint64_t start, size;
} reservation;

typedef struct mapping {
  rt_physical *memory;
  CUmemAccess_flags access[RT_PLACES];
} mapping;

static LIST_HEAD(, reservation) reservations;
const rt_class rt_physical_class = {0};

// Virtual memory is that of the first device, and of those that share its addresses.
static device *backend(void) {
  return rt_place_device(RT_HOST)->backend;
}

static const device_mapping_ops *ops(void) {
  return backend()->ops->mapping;
}

static bool is_range(uint64_t address, uint64_t size) {
  return size && (address | size) % RT_GRANULE == 0 && size <= UINT64_MAX - address;
}

// Physical memory

static CUresult adopt(rt_physical description, rt_physical **made) {
  if (description.file < 0)
    return errno == EMFILE ? rt_fail(CUDA_ERROR_OUT_OF_MEMORY,
                                     "each piece of virtual memory takes a file descriptor, and "
                                     "none is left; raise `ulimit -n`")
                           : CUDA_ERROR_OUT_OF_MEMORY;
  description.handles = 1;
  *made = rt_duplicate(&description, sizeof description);
  rt_object_add(&(*made)->object, &rt_physical_class, NULL);
  return CUDA_SUCCESS;
}

CUresult rt_physical_create(uint64_t size, const CUmemAllocationProp *properties,
                            rt_physical **made) {
  if (!is_range(0, size) || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
    return CUDA_ERROR_INVALID_VALUE;
  rt_physical description = {.properties = *properties, .size = size};
  RT_TRY(rt_check_home(properties->location, properties->requestedHandleTypes, &description.place));
  if (properties->allocFlags.usage)
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED,
                   "memory for sparse arrays or for hardware decompression is not supported");
  if (description.place == RT_HOST ? backend()->ops->mark != NULL
                                   : rt_place_device(description.place)->backend != backend())
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED, "virtual memory can only be on the device %s",
                   backend()->name);
  errno = 0;
  description.file = ops()->create(backend(), size);
  return adopt(description, made);
}

static void destroy_if_unused(rt_physical *memory) {
  if (memory->handles || memory->mappings) return;
  ops()->destroy(backend(), memory->file, memory->is_imported ? 0 : memory->size);
  rt_object_remove(&memory->object);
  free(memory);
}

CUresult rt_physical_release(rt_physical *memory) {
  if (!memory->handles) return CUDA_ERROR_INVALID_VALUE;
  memory->handles--;
  destroy_if_unused(memory);
  return CUDA_SUCCESS;
}

CUresult rt_physical_export(const rt_physical *memory, int *file) {
  if (!memory->properties.requestedHandleTypes) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(rt_share_check(backend()));
  rt_label label = {.kind = RT_LABEL_PHYSICAL,
                    .size = memory->size,
                    .location = memory->properties.location,
                    .compression = memory->properties.allocFlags.compressionType};
  return rt_label_export(memory->file, label, file);
}

CUresult rt_physical_import(int file, rt_physical **made) {
  rt_label label;
  RT_TRY(rt_share_check(backend()));
  RT_TRY(rt_label_read(file, RT_LABEL_PHYSICAL, &label));
  rt_physical description = {.properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                            .location = label.location,
                                            .allocFlags.compressionType = label.compression},
                             .size = label.size,
                             .is_imported = true};
  RT_TRY(rt_place_of(label.location, &description.place));
  description.file = fcntl(file, F_DUPFD_CLOEXEC, 0);
  return adopt(description, made);
}

// Reservations

static reservation *reservation_at(uint64_t address) {
  reservation *r;
  LIST_FOREACH(r, &reservations, link) {
    if (address - r->start < r->size) break;
  }
  return r;
}

// A program may grow a reservation by making another right after it.
static bool is_reserved(uint64_t address, uint64_t size) {
  if (!is_range(address, size)) return false;
  for (uint64_t next = address; next < address + size;) {
    const reservation *r = reservation_at(next);
    if (!r) return false;
    next = r->start + r->size;
  }
  return true;
}

bool rt_virtual_reservation(uint64_t address, uint64_t *start, uint64_t *size) {
  const reservation *r = reservation_at(address);
  if (!r) return false;
  *start = r->start;
  *size = r->size;
  return true;
}

CUresult rt_virtual_reserve(uint64_t size, uint64_t alignment, uint64_t wanted, uint64_t *address) {
  if (!is_range(wanted, size) || (alignment && !is_power_of_two(alignment)))
    return CUDA_ERROR_INVALID_VALUE;
  alignment = MAX_OF(alignment, RT_GRANULE);
  *address = ops()->reserve(backend(), size, alignment, wanted % alignment ? 0 : wanted);
  if (!*address) return CUDA_ERROR_OUT_OF_MEMORY;
  reservation *r = rt_duplicate(&(reservation){.start = *address, .size = size}, sizeof *r);
  LIST_INSERT_HEAD(&reservations, r, link);
  return CUDA_SUCCESS;
}

CUresult rt_virtual_unreserve(uint64_t address, uint64_t size) {
  reservation *r = reservation_at(address);
  if (!r || r->start != address || r->size != size || rt_memory_find_any(address, size))
    return CUDA_ERROR_INVALID_VALUE;
  ops()->unreserve(backend(), address, size);
  LIST_REMOVE(r, link);
  free(r);
  return CUDA_SUCCESS;
}

// Mappings

static void unmap(rt_allocation *allocation) {
  mapping *m = allocation->source_data;
  ops()->unmap(backend(), allocation->address, allocation->size);
  m->memory->mappings--;
  destroy_if_unused(m->memory);
  free(m);
}

static const rt_memory_source mapped_memory = {.release = unmap, .joins_neighbours = true};

rt_physical *rt_virtual_memory_of(const rt_allocation *allocation) {
  if (!allocation || allocation->source != &mapped_memory) return NULL;
  return ((const mapping *)allocation->source_data)->memory;
}

CUmemAccess_flags rt_virtual_access(const rt_allocation *mapped, int place) {
  return ((const mapping *)mapped->source_data)->access[place];
}

CUresult rt_virtual_map(uint64_t address, rt_physical *memory) {
  if (!is_reserved(address, memory->size) || rt_memory_find_any(address, memory->size))
    return CUDA_ERROR_INVALID_VALUE;
  if (!ops()->map(backend(), address, memory->size, memory->file, 0))
    return CUDA_ERROR_OUT_OF_MEMORY;
  memory->mappings++;
  rt_memory_add(
      NULL,
      &(rt_allocation){.device = rt_place_device(memory->place),
                       .address = address,
                       .size = memory->size,
                       .kind = memory->place == RT_HOST ? RT_MEMORY_PINNED : RT_MEMORY_DEVICE,
                       .protection = RT_CLOSED,
                       .handle_types = memory->properties.requestedHandleTypes,
                       .source = &mapped_memory,
                       .source_data = rt_duplicate(&(mapping){.memory = memory}, sizeof(mapping))});
  return CUDA_SUCCESS;
}

static bool cuts_mapping(uint64_t address) {
  const rt_allocation *allocation = rt_memory_find(address);
  return allocation && allocation->address != address;
}

static bool is_whole(uint64_t address, uint64_t size) {
  return is_reserved(address, size) && !cuts_mapping(address) && !cuts_mapping(address + size);
}

CUresult rt_virtual_unmap(uint64_t address, uint64_t size) {
  if (!is_whole(address, size)) return CUDA_ERROR_INVALID_VALUE;
  rt_contexts_synchronize();
  if (!is_whole(address, size)) return CUDA_ERROR_INVALID_VALUE;
  for (rt_allocation *mapped; (mapped = rt_memory_find_any(address, size));)
    rt_memory_remove(mapped);
  return CUDA_SUCCESS;
}

// Access

static CUresult check_grant(const CUmemAccessDesc *grant, const mapping *m, int *place) {
  if (rt_place_of(grant->location, place) != CUDA_SUCCESS || !rt_is_access(grant->flags))
    return CUDA_ERROR_INVALID_VALUE;
  return *place == RT_HOST && m->memory->place != RT_HOST ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

static CUresult check_grants(uint64_t address, uint64_t size, const CUmemAccessDesc *grants,
                             size_t count, bool *takes_away) {
  if (!is_whole(address, size)) return CUDA_ERROR_INVALID_VALUE;
  for (uint64_t next = address; next < address + size;) {
    const rt_allocation *mapped = rt_memory_find(next);
    if (!rt_virtual_memory_of(mapped)) return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++) {
      int place;
      RT_TRY(check_grant(&grants[i], mapped->source_data, &place));
      *takes_away |= grants[i].flags < rt_virtual_access(mapped, place);
    }
    next += mapped->size;
  }
  return CUDA_SUCCESS;
}

// All places share the pages, which therefore allow what any of them may do.
static CUresult protect(rt_allocation *mapped) {
  static const struct {
    device_access access;
    rt_protection protection;
  } levels[] = {[CU_MEM_ACCESS_FLAGS_PROT_NONE] = {DEVICE_ACCESS_NONE, RT_CLOSED},
                [CU_MEM_ACCESS_FLAGS_PROT_READ] = {DEVICE_ACCESS_READ, RT_READ_ONLY},
                [CU_MEM_ACCESS_FLAGS_PROT_READWRITE] = {DEVICE_ACCESS_READ_WRITE, RT_OPEN}};
  unsigned widest = 0;
  for (int place = 0; place < RT_PLACES; place++) widest |= rt_virtual_access(mapped, place);
  if (!ops()->protect(backend(), mapped->address, mapped->size, levels[widest].access))
    return CUDA_ERROR_OUT_OF_MEMORY;
  mapped->protection = levels[widest].protection;
  return CUDA_SUCCESS;
}

CUresult rt_virtual_allow(uint64_t address, uint64_t size, const CUmemAccessDesc *grants,
                          size_t count) {
  bool takes_away = false;
  RT_TRY(check_grants(address, size, grants, count, &takes_away));
  if (takes_away && rt_contexts_synchronize())
    RT_TRY(check_grants(address, size, grants, count, &takes_away));
  for (uint64_t next = address; next < address + size;) {
    rt_allocation *mapped = rt_memory_find(next);
    mapping *m = mapped->source_data;
    for (size_t i = 0; i < count; i++) {
      int place;
      RT_TRY(rt_place_of(grants[i].location, &place));
      m->access[place] = grants[i].flags;
    }
    RT_TRY(protect(mapped));
    next += mapped->size;
  }
  return CUDA_SUCCESS;
}
