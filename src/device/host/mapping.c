#include "device/host/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bits.h"
#include "device/host/host.h"
#include "device/host/machine.h"

enum { LEAST_ALIGNMENT = 2 << 20, UNBACKED = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };

static const uint64_t address_space = 1ULL << 47;

static bool expose(device *d, uint64_t address, uint64_t bytes) {
  (void)address;
  host_of(d)->has_bare_memory = true;
  host_memory_note_span(host_of(d)->memory, bytes);
  return true;
}

static void withdraw(device *d, uint64_t address) {
  (void)d, (void)address;
}

static void unreserve(device *d, uint64_t address, uint64_t bytes) {
  (void)d;
  if (bytes) munmap((void *)address, bytes);
}

static uint64_t reserve(device *d, uint64_t bytes, uint64_t alignment, uint64_t wanted) {
  alignment = MAX_OF(alignment, LEAST_ALIGNMENT);
  if (bytes > address_space || alignment > address_space) return 0;
  void *start = wanted ? mmap((void *)wanted, bytes, PROT_NONE, UNBACKED, -1, 0) : MAP_FAILED;
  if (start == (void *)wanted) return wanted;
  if (start != MAP_FAILED) munmap(start, bytes);

  start = mmap(NULL, bytes + alignment, PROT_NONE, UNBACKED, -1, 0);
  if (start == MAP_FAILED) return 0;
  uint64_t address = align_up((uint64_t)start, alignment), skipped = address - (uint64_t)start;
  unreserve(d, (uint64_t)start, skipped);
  unreserve(d, address + bytes, alignment - skipped);
  return address;
}

static void destroy(device *d, int memory, uint64_t bytes) {
  if (memory >= 0) close(memory);
  host_memory_refund(host_of(d)->memory, bytes);
}

static int create(device *d, uint64_t bytes) {
  if (!host_memory_charge(host_of(d)->memory, bytes)) return -1;
  int memory = memfd_create("margay virtual memory", MFD_CLOEXEC);
  if (memory >= 0 && ftruncate(memory, (off_t)bytes) == 0) return memory;
  destroy(d, memory, bytes);
  return -1;
}

// Mappings that touch make one array for a kernel, so it is their sum that bounds a span.
static bool map_memory(device *d, uint64_t address, uint64_t bytes, int memory, uint64_t offset) {
  if (mmap((void *)address, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, memory, (off_t)offset) ==
      MAP_FAILED)
    return false;
  expose(d, address, host_of(d)->mapped_bytes += bytes);
  return true;
}

static bool protect(device *d, uint64_t address, uint64_t bytes, device_access access) {
  static const int protections[] = {[DEVICE_ACCESS_NONE] = PROT_NONE,
                                    [DEVICE_ACCESS_READ] = PROT_READ,
                                    [DEVICE_ACCESS_READ_WRITE] = PROT_READ | PROT_WRITE};
  (void)d;
  return mprotect((void *)address, bytes, protections[access]) == 0;
}

static bool unmap_memory(device *d, uint64_t address, uint64_t bytes) {
  if (mmap((void *)address, bytes, PROT_NONE, UNBACKED | MAP_FIXED, -1, 0) == MAP_FAILED)
    return false;
  host_of(d)->mapped_bytes -= bytes;
  return true;
}

static bool share(device *d, uint64_t address, uint64_t bytes, device_export *name) {
  *name = (device_export){.process = getpid(), .bytes = bytes};
  name->file = host_memory_share(host_of(d)->memory, address, bytes, &name->offset);
  struct stat status;
  if (name->file < 0 || fstat(name->file, &status) != 0) return false;
  name->file_id = status.st_ino;
  return true;
}

// The descriptor may have come to mean another file, which must not even be opened.
static int open_export(const device_export *name) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", name->process, name->file);
  struct stat status;
  bool is_live = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0 &&
                 status.st_ino == name->file_id && name->offset <= (uint64_t)status.st_size &&
                 name->bytes <= (uint64_t)status.st_size - name->offset;
  return is_live ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

// An attached allocation's pages have a page of margin on each side.
static uint64_t attach(device *d, const device_export *name) {
  int file = open_export(name);
  if (file < 0) return 0;
  uint64_t skipped = name->offset % HOST_PAGE, pages = align_up(skipped + name->bytes, HOST_PAGE);
  char *start = mmap(NULL, pages + 2 * HOST_PAGE, PROT_READ | PROT_WRITE, UNBACKED, -1, 0);
  bool is_mapped = start != MAP_FAILED &&
                   mmap(start + HOST_PAGE, pages, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                        file, (off_t)(name->offset - skipped)) != MAP_FAILED;
  close(file);
  if (!is_mapped && start != MAP_FAILED) munmap(start, pages + 2 * HOST_PAGE);
  if (!is_mapped) return 0;
  host_memory_note_span(host_of(d)->memory, name->bytes);
  return (uint64_t)start + HOST_PAGE + skipped;
}

static void detach(device *d, uint64_t address, uint64_t bytes) {
  uint64_t first = address / HOST_PAGE * HOST_PAGE - HOST_PAGE;
  unreserve(d, first, align_up(address + bytes, HOST_PAGE) + HOST_PAGE - first);
}

const device_mapping_ops host_mapping_ops = {
    .expose = expose,
    .withdraw = withdraw,
    .reserve = reserve,
    .unreserve = unreserve,
    .create = create,
    .destroy = destroy,
    .map = map_memory,
    .protect = protect,
    .unmap = unmap_memory,
    .share = share,
    .attach = attach,
    .detach = detach,
};
