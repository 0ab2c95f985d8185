// Finds the memory that an access is in, or says where it has strayed.
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "check/access.h"
#include "check/order.h"

// How far outside shared memory a generic address still counts as a stray shared one.
enum { SHARED_SLACK = 1 << 20 };

// For memory whose bytes are not followed.
static check_shadow no_shadow;

static bool fits(const check_run *run, check_view *view, uint64_t first, uint64_t bytes,
                 check_shadow *shadow) {
  if (run->bytes > bytes || run->address - first > bytes - run->bytes) return false;
  *view = (check_view){first, bytes, shadow};
  return true;
}

static bool start_finding(check_finding *f, const check_run *run, check_kind kind) {
  return run->lanes == 1 &&
         check_finding_start(f, kind, (uintptr_t)run->block->work->kernel, run->event->site);
}

static void finish_finding(check_finding *f, const check_run *run, const char *where,
                           const check_region *region) {
  check_place place = check_place_of(run->block, check_run_thread(run), run->event->site);
  check_say(f, &place, "%s of %" PRIu64 " byte%s at %s", check_access_noun(run->site), run->bytes,
            run->bytes == 1 ? "" : "s", where);
  check_say_history(f, region);
  check_finding_send(f);
}

// The areas of a space that the site's address may have been derived from.
static bool is_candidate(const check_run *run, const ir_area *area, ir_space space) {
  const ir_program *program = run->block->work->program;
  bool knows_space = false;
  for (unsigned i = 0; i < IR_MAX_SITE_AREAS && run->site->areas[i]; i++) {
    const ir_area *own = &program->areas.items[run->site->areas[i] - 1];
    if (own == area) return area->space == space;
    knows_space |= own->space == space;
  }
  return !knows_space && area->space == space;
}

// `zero` is the address from which the areas' starts count.
static bool find_area(const check_run *run, check_view *view, ir_space space, uint64_t zero,
                      check_shadow *shadow) {
  const check_block *b = run->block;
  const ir_area *nearest = NULL;
  uint64_t address = run->address - zero;
  VEC_EACH (area, &b->work->program->areas) {
    if (!is_candidate(run, area, space)) continue;
    if (fits(run, view, zero + area->start, check_area_bytes(b, area), shadow)) return true;
    if (!nearest || address - area->start < address - nearest->start) nearest = area;
  }
  // Libraries find the reserved part, and dynamic memory, by special registers.
  if (space == IR_SPACE_SHARED && !run->site->areas[0] &&
      (fits(run, view, zero, IR_SHARED_START, &no_shadow) ||
       fits(run, view, zero + b->work->program->dynamic_shared, b->cta->grid->dynamic_shared,
            shadow)))
    return true;
  check_finding f;
  if (start_finding(&f, run, CHECK_OUT_OF_BOUNDS))
    finish_finding(&f, run,
                   (nearest ? check_describe_area(b, nearest, address)
                            : check_describe(b, shadow, run->address))
                       .text,
                   NULL);
  return false;
}

// The system call fails with EFAULT where it cannot read its path.
static bool is_readable(uint64_t address) {
  int saved = errno;
  bool is_mapped = address && (access((const char *)address, F_OK) == 0 || errno != EFAULT);
  errno = saved;
  return is_mapped;
}

// Only a gap between allocations, and the program's own memory, can be read.
static void report_stray(const check_run *run) {
  enum { READABLE_GAP = 4 << 20 };
  if (run->lanes > 1) return;
  const check_region *region = check_region_near(run->address);
  uint64_t offset = region ? run->address - region->address : 0;
  bool is_in_gap = region && offset + READABLE_GAP < region->bytes + 2ULL * READABLE_GAP;
  bool is_hosts = !is_in_gap && is_readable(run->address);
  check_finding f;
  if (!start_finding(&f, run, is_hosts ? CHECK_HOST_POINTER : CHECK_OUT_OF_BOUNDS)) return;
  check_words words;
  snprintf(words.text, sizeof words.text, "address 0x%" PRIx64 ", which is %s", run->address,
           is_hosts ? "pageable host memory; copy it to the device, or use pinned or managed memory"
                    : "in no allocation");
  if (is_hosts) region = NULL;
  finish_finding(&f, run, (region ? check_region_describe(region, run->address) : words).text,
                 region);
}

static bool find_region(const check_run *run, check_view *view) {
  check_region *region = check_region_at(run->address);
  if (!region) {
    report_stray(run);
    return false;
  }
  bool is_freed = region->shadow.is_freed;
  if (!is_freed && fits(run, view, region->address, region->bytes, &region->shadow)) return true;
  check_finding f;
  if (start_finding(&f, run, is_freed ? CHECK_USE_AFTER_FREE : CHECK_OUT_OF_BOUNDS))
    finish_finding(&f, run, check_region_describe(region, run->address).text, region);
  return false;
}

// The memory that the device gives every launch.
static bool find_own_memory(const check_run *run, check_view *view) {
  const check_block *b = run->block;
  const ir_grid *grid = b->cta->grid;
  const ir_program *program = b->work->program;
  const ir_kernel *kernel =
      &program->module->symbols.items[program->functions.items[0]->symbol].kernel;
  uint64_t workspace = (uint64_t)grid->envreg[1] << 32 | grid->envreg[2];
  return fits(run, view, (uintptr_t)b->cta->local,
              align_up(b->threads, IR_WARP_SIZE) * grid->stack_bytes, &no_shadow) ||
         fits(run, view, (uintptr_t)grid->params, kernel->param_bytes, &no_shadow) ||
         fits(run, view, workspace, workspace ? sizeof(uint64_t) : 0, &no_shadow);
}

bool check_find_view(const check_run *run, check_view *view) {
  if (run->site->is_local) return find_area(run, view, IR_SPACE_LOCAL, 0, &no_shadow);
  check_block *holder = check_holder_of(run->block, run->address);
  if (!holder && !run->site->is_shared && find_own_memory(run, view)) return true;
  uint64_t offset = run->address - run->block->shared.first;
  if (!holder &&
      (run->site->is_shared || (run->site->areas[0] && offset + SHARED_SLACK < 2 * SHARED_SLACK)))
    holder = run->block;
  return holder ? find_area(run, view, IR_SPACE_SHARED, holder->shared.first, &holder->shared)
                : find_region(run, view);
}

void check_report_misaligned(const check_run *run) {
  check_finding f;
  if (!start_finding(&f, run, CHECK_MISALIGNED)) return;
  const check_block *holder =
      run->site->is_local ? NULL : check_holder_of(run->block, run->address);
  check_words where =
      check_describe(run->block, holder ? &holder->shared : &no_shadow, run->address);
  if (run->site->is_local)
    snprintf(where.text, sizeof where.text, "offset %" PRId64 " of the local frame",
             (int64_t)run->address);
  char text[sizeof where.text + 64];
  snprintf(text, sizeof text, "%s, which is not aligned to %u bytes", where.text,
           run->site->alignment);
  finish_finding(&f, run, text, check_region_at(run->address));
}
