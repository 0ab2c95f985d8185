// A large allocation has a span of whole huge pages to itself:
//
//   | guard | margin | stagger | the allocation | margin and the rest of the huge page |
//   `--- 2 MiB ------'
//
// Small allocations are packed into arenas, each of which is such a span. Mapping and protection
// changes therefore happen only for megabytes at a time.
#include "device/host/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bits.h"
#include "device/host/machine.h"

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

enum {
  ALIGNMENT = 512,
  HUGE_PAGE = 2 * MIB, // also the size from which an allocation is large
  MARGIN = 256 * KIB,
  ARENA_BYTES = 32 * MIB - MARGIN,
  // Equal indices of arrays that start this far apart, modulo a page, fall in different cache sets,
  // and a load is not mistaken for a recent store to the other array.
  STAGGER = 1536,
  STAGGER_STEPS = 16,
  // Each guard costs up to four of the process's 65,530 mappings. Later spans merge into one.
  MAX_GUARDED_SPANS = 4096,
  // Clearing a freed span is quicker than faulting in a new one, except when it is very large.
  MAX_CACHED_SPANS = 16,
  MAX_CACHED_SPAN_BYTES = 68 * MIB,
  MAX_IDLE_BYTES = 256 * MIB, // that the cache holds; and likewise the arenas
};

struct host_memory {
  pthread_mutex_t lock;
  host_extent range;
  uint64_t total, used;
  _Atomic uint64_t largest_span;
  host_extents unmapped, in_arenas;
  bool isolates;
  host_extents retired; // unmapped too, and resting
  uint64_t arena_bytes_idle;
  unsigned span_count, next_stagger;
  host_extent cache[MAX_CACHED_SPANS]; // oldest first
  unsigned cache_count;
  uint64_t cache_bytes;
  // A sparse image of the range, made on first use, or -1. Where it has data, it is mapped in
  // place.
  int shared_file;
};

static void *reserve(uint64_t at, uint64_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
  return mmap((void *)at, bytes, PROT_NONE, flags, -1, 0);
}

host_memory *host_memory_open(bool isolates, diag *error) {
  // Spare addresses are free and keep wild pointers away from other mappings, but under RLIMIT_AS
  // the program needs its share.
  uint64_t size = host_memory_size(), allowed = host_address_space_left() / 2;
  uint64_t bytes = MIN_OF(4 * size + (isolates ? 8192 : 64) * GIB, allowed) / HUGE_PAGE * HUGE_PAGE;
  void *start = reserve(0, bytes);
  while (start == MAP_FAILED && bytes > 128 * MIB) start = reserve(0, bytes /= 2);
  host_memory *m = start == MAP_FAILED ? NULL : calloc(1, sizeof *m);
  if (!m) {
    diag_fail(error, "no address space is left for device memory; raise `ulimit -v`");
    return NULL;
  }
  pthread_mutex_init(&m->lock, NULL);
  m->shared_file = -1;
  m->isolates = isolates;
  m->range = (host_extent){(uint64_t)start, bytes};
  uint64_t unused = bytes > 2 * size ? bytes / 8 : 0; // below the first allocation
  host_extents_give(&m->unmapped, m->range.start + unused, bytes - unused);
  m->total = MIN_OF(size, bytes - unused) / HUGE_PAGE * HUGE_PAGE;
  return m;
}

void host_memory_close(host_memory *m) {
  munmap((void *)m->range.start, m->range.bytes);
  if (m->shared_file >= 0) close(m->shared_file);
  host_extents_free(&m->unmapped);
  host_extents_free(&m->in_arenas);
  host_extents_free(&m->retired);
  pthread_mutex_destroy(&m->lock);
  free(m);
}

static uint64_t span_bytes(uint64_t bytes) {
  return HUGE_PAGE + align_up(bytes + STAGGER_STEPS * (HOST_PAGE + STAGGER) + MARGIN, HUGE_PAGE);
}

static void unmap_span(host_memory *m, host_extent span) {
  if (reserve(span.start, span.bytes) == MAP_FAILED) return;
  if (m->shared_file >= 0)
    fallocate(m->shared_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              (off_t)(span.start - m->range.start), (off_t)span.bytes);
  host_extents_give(m->isolates ? &m->retired : &m->unmapped, span.start, span.bytes);
  m->span_count--;
}

static host_extent remove_cached(host_memory *m, unsigned index) {
  host_extent span = m->cache[index];
  memmove(&m->cache[index], &m->cache[index + 1], (--m->cache_count - index) * sizeof span);
  m->cache_bytes -= span.bytes;
  return span;
}

// Returns the address after the span's first huge page, or 0.
static uint64_t map_span(host_memory *m, uint64_t bytes) {
  host_extent span = {0, span_bytes(bytes)};
  while (!(span.start = host_extents_take(&m->unmapped, span.bytes, HUGE_PAGE)) &&
         !(span.start = host_extents_take(&m->retired, span.bytes, HUGE_PAGE))) {
    if (!m->cache_count) return 0;
    unmap_span(m, remove_cached(m, 0));
  }
  uint64_t body = span.start + HUGE_PAGE;
  bool is_guarded = m->span_count++ < MAX_GUARDED_SPANS;
  uint64_t open = is_guarded ? body - MARGIN : span.start;
  if (mprotect((void *)open, span.start + span.bytes - open, PROT_READ | PROT_WRITE) != 0) {
    unmap_span(m, span);
    return 0;
  }
  // A last huge page that would be mostly empty is left to small pages.
  if (is_guarded || m->isolates)
    madvise((void *)body, (bytes + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  else
    madvise((void *)span.start, span.bytes, MADV_HUGEPAGE);
  return body;
}

static uint64_t allocate_large(host_memory *m, uint64_t bytes, bool *is_zero) {
  uint64_t stagger = (uint64_t)(m->next_stagger++ % STAGGER_STEPS) * (HOST_PAGE + STAGGER);
  for (unsigned i = m->cache_count; !m->isolates && i-- > 0;) {
    if (m->cache[i].bytes == span_bytes(bytes))
      return remove_cached(m, i).start + HUGE_PAGE + stagger;
  }
  *is_zero = true;
  uint64_t body = map_span(m, bytes);
  return body ? body + stagger : 0;
}

static void release_large(host_memory *m, uint64_t address, uint64_t bytes) {
  host_extent span = {address / HUGE_PAGE * HUGE_PAGE - HUGE_PAGE, span_bytes(bytes)};
  if (span.bytes > MAX_CACHED_SPAN_BYTES) {
    unmap_span(m, span);
    return;
  }
  // It stays mapped for a while, so that a kernel that still uses it goes on as on a GPU.
  if (m->isolates) madvise((void *)span.start, span.bytes, MADV_DONTNEED);
  while (m->cache_count == MAX_CACHED_SPANS || m->cache_bytes + span.bytes > MAX_IDLE_BYTES)
    unmap_span(m, remove_cached(m, 0));
  m->cache[m->cache_count++] = span;
  m->cache_bytes += span.bytes;
}

// Pads all but tiny allocations so that the next one starts STAGGER further into its page.
static uint64_t small_bytes(uint64_t bytes) {
  if (bytes < 4 * HOST_PAGE) return align_up(MAX_OF(bytes, 1), ALIGNMENT);
  return align_up(bytes - STAGGER, HOST_PAGE) + STAGGER;
}

static uint64_t allocate_small(host_memory *m, uint64_t bytes) {
  uint64_t address = host_extents_take(&m->in_arenas, small_bytes(bytes), ALIGNMENT);
  if (!address) {
    address = map_span(m, ARENA_BYTES);
    if (!address) return 0;
    host_extents_give(&m->in_arenas, address + small_bytes(bytes),
                      ARENA_BYTES - small_bytes(bytes));
    m->arena_bytes_idle += ARENA_BYTES;
  }
  m->arena_bytes_idle -= small_bytes(bytes);
  return address;
}

static void release_small(host_memory *m, uint64_t address, uint64_t bytes) {
  uint64_t first = align_up(address, HOST_PAGE), end = (address + bytes) / HOST_PAGE * HOST_PAGE;
  if (m->arena_bytes_idle > MAX_IDLE_BYTES && end > first)
    madvise((void *)first, end - first, MADV_DONTNEED);
  host_extents_give(&m->in_arenas, address, small_bytes(bytes));
  m->arena_bytes_idle += small_bytes(bytes);
}

static bool is_small(const host_memory *m, uint64_t bytes) {
  return bytes < HUGE_PAGE && !m->isolates;
}

uint64_t host_memory_allocate(host_memory *m, uint64_t bytes) {
  uint64_t address = 0;
  bool is_zero = false;
  pthread_mutex_lock(&m->lock);
  if (bytes <= m->total - m->used)
    address = is_small(m, bytes) ? allocate_small(m, bytes) : allocate_large(m, bytes, &is_zero);
  if (address) m->used += align_up(bytes, ALIGNMENT);
  pthread_mutex_unlock(&m->lock);
  if (!address) return 0;
  if (!is_zero) memset((void *)address, 0, bytes);
  host_memory_note_span(m, bytes);
  return address;
}

void host_memory_release(host_memory *m, uint64_t address, uint64_t bytes) {
  pthread_mutex_lock(&m->lock);
  m->used -= align_up(bytes, ALIGNMENT);
  (is_small(m, bytes) ? release_small : release_large)(m, address, bytes);
  pthread_mutex_unlock(&m->lock);
}

bool host_memory_charge(host_memory *m, uint64_t bytes) {
  pthread_mutex_lock(&m->lock);
  bool has_room = bytes <= m->total - m->used;
  if (has_room) m->used += bytes;
  pthread_mutex_unlock(&m->lock);
  return has_room;
}

void host_memory_refund(host_memory *m, uint64_t bytes) {
  pthread_mutex_lock(&m->lock);
  m->used -= bytes;
  pthread_mutex_unlock(&m->lock);
}

static bool move_to_file(const host_memory *m, off_t first, off_t end) {
  char *range = (char *)m->range.start;
  for (off_t next = first; next < end;) {
    ssize_t written = pwrite(m->shared_file, range + next, (size_t)(end - next), next);
    if (written <= 0) return false;
    next += written;
  }
  return mmap(range + first, (size_t)(end - first), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
              m->shared_file, first) != MAP_FAILED;
}

// Pages that are in the file already may be in use by another process, and are left alone.
static bool fill_holes(const host_memory *m, off_t first, off_t end) {
  while (first < end) {
    off_t hole = lseek(m->shared_file, first, SEEK_HOLE);
    first = hole < 0 ? first : hole;
    off_t data = lseek(m->shared_file, first, SEEK_DATA), stop = data < 0 ? end : MIN_OF(data, end);
    if (first < stop && !move_to_file(m, first, stop)) return false;
    first = stop;
  }
  return true;
}

int host_memory_share(host_memory *m, uint64_t address, uint64_t bytes, uint64_t *offset) {
  *offset = address - m->range.start;
  if (*offset >= m->range.bytes || bytes > m->range.bytes - *offset) return -1;
  pthread_mutex_lock(&m->lock);
  if (m->shared_file < 0) m->shared_file = memfd_create("margay memory", MFD_CLOEXEC);
  int file = m->shared_file;
  bool is_moved = file >= 0 && fill_holes(m, (off_t)(*offset / HOST_PAGE * HOST_PAGE),
                                          (off_t)align_up(*offset + bytes, HOST_PAGE));
  pthread_mutex_unlock(&m->lock);
  return is_moved ? file : -1;
}

void host_memory_info(host_memory *m, uint64_t *free_bytes, uint64_t *total_bytes) {
  pthread_mutex_lock(&m->lock);
  *free_bytes = m->total - m->used;
  *total_bytes = m->total;
  pthread_mutex_unlock(&m->lock);
}

uint64_t host_memory_largest_span(const host_memory *m) {
  return m->largest_span;
}

void host_memory_note_span(host_memory *m, uint64_t bytes) {
  uint64_t known = m->largest_span;
  while (known < bytes && !atomic_compare_exchange_weak(&m->largest_span, &known, bytes)) continue;
}
