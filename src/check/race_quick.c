// The usual accesses, four words at a time: those that the stamps alone show to be in order.
#include "check/race.h"
#include "ir/semantics/meanings.h"

// The vectors never cross a call.
#pragma GCC diagnostic ignored "-Wpsabi"

enum { WIDTH = 4 };
typedef check_cell cells IR_VECTOR(WIDTH * sizeof(check_cell));

// What the lanes of a run follow, as ranges of cells.
typedef struct past {
  check_cell floor, own_first, by_block, by_warp, by_thread, cached_first, cached_end;
  // Cells in this range that are not in those above are surely not in the past.
  check_cell work_first, work_end;
  check_cell stride;
} past;

IR_INLINE past past_of(const check_run *run) {
  const check_block *b = run->block;
  const check_work *work = b->work;
  const check_warp *w = &b->warps[check_run_thread(run) / IR_WARP_SIZE];
  bool is_plain = !w->knowledge.known && !w->has_pairs;
  return (past){check_floor_of(run),
                check_cell_at(b->range_first),
                check_cell_at(b->synced),
                check_cell_at(MAX_OF(b->synced, w->synced)),
                check_cell_at(b->now + 1),
                check_cell_at(w->cached_first),
                check_cell_at(w->cached_end),
                check_cell_at(work->first),
                check_cell_at(is_plain ? work->first + work->count : 0),
                check_cell_at(work->stride)};
}

#define ANY(x) (((x)[0] | (x)[1] | (x)[2] | (x)[3]) != 0)
#define CHOOSE(mask, yes, no) (((mask) & (yes)) | (~(mask) & (no)))
#define WITHIN(c, first, end) (((c) >= (first)) & ((c) < (end)))
#define IS_OWN(p, c) WITHIN(c, (p)->own_first, (p)->by_thread)
#define FOLLOWS(p, c, own)                                                                         \
  (((c) < (p)->floor) | WITHIN(c, (p)->cached_first, (p)->cached_end) |                            \
   WITHIN(c, (p)->own_first,                                                                       \
          CHOOSE((((c) ^ (own)) & CELL_THREAD) == 0, (p)->by_thread,                               \
                 CHOOSE((((c) ^ (own)) & CELL_WARP) == 0, (p)->by_warp, (p)->by_block))))

// A read that no write is near. Says whether that is so, and if it is, records the read. As
// is_farther and supersedes in race.c, but for cells that do not write.
IR_INLINE bool try_read(const past *p, cells *const at[CHECK_PLANES], const cells *own) {
  cells written = *at[0], first = *at[1], second = *at[2];
  cells is_first_past = FOLLOWS(p, first, *own), is_second_past = FOLLOWS(p, second, *own);
  cells is_first_own = IS_OWN(p, first), is_second_own = IS_OWN(p, second);
  cells unsure = ~(is_first_past | WITHIN(first, p->work_first, p->work_end)) |
                 ~(is_second_past | WITHIN(second, p->work_first, p->work_end));
  cells writers = (first & ~(first < p->floor)) | (second & ~(second < p->floor));
  cells trouble = ~FOLLOWS(p, written, *own) | unsure | (writers & CELL_WRITES);
  if (ANY(trouble)) return false;
  cells is_farther = CHOOSE(is_first_own, is_second_own & (((first ^ second) & CELL_WARP) == 0),
                            WITHIN(first - second, 1 - p->stride, p->stride));
  cells takes_second = ~is_first_past & (is_second_past | is_farther);
  if (ANY(is_first_past)) *at[1] = CHOOSE(is_first_past, *own, first);
  if (ANY(takes_second)) *at[2] = CHOOSE(takes_second, *own, second);
  return true;
}

IR_INLINE bool try_write(const past *p, cells *const at[CHECK_PLANES], const cells *own) {
  cells trouble = ~(FOLLOWS(p, *at[0], *own) & FOLLOWS(p, *at[1], *own) & FOLLOWS(p, *at[2], *own));
  if (ANY(trouble)) return false;
  *at[0] = *own;
  return true;
}

// Whether two warps have read each of these words of a block's shared memory since the barrier, and
// nothing has written them, so that another read adds nothing. Most reads of a tile are such.
IR_INLINE bool are_much_read(const check_cell *cell, size_t plane, uint64_t words,
                             check_cell floor) {
  cells signs = {0}; // negative where it is not so
  for (uint64_t i = 0; i < words; i += WIDTH) {
    cells written = *(const cells *)(cell + i), first = *(const cells *)(cell + plane + i),
          second = *(const cells *)(cell + 2 * plane + i);
    signs |= (floor - 1 - written) | (first - floor) | (second - floor) |
             -((first | second) & CELL_WRITES) | (((first ^ second) & CELL_WARP) - 1);
  }
  return (signs[0] | signs[1] | signs[2] | signs[3]) >= 0;
}

// Word i is of the thread `i >> shift` after the first.
IR_INLINE void visit_vectors(const check_run *run, check_cell *cell, uint64_t words,
                             check_cell first_own, unsigned shift) {
  size_t plane = check_plane_size(run->shadow);
  bool writes = first_own & CELL_WRITES;
  if (!writes && run->shadow->is_shared && !run->block->cta->peers &&
      are_much_read(cell, plane, words, check_floor_of(run)))
    return;
  const past p = past_of(run);
  const cells steps = (cells){0, 1, 2, 3} >> shift;
  for (uint64_t i = 0; i < words; i += WIDTH) {
    cells *const at[] = {(cells *)(cell + i), (cells *)(cell + plane + i),
                         (cells *)(cell + 2 * plane + i)};
    cells own = steps + (first_own + (check_cell)(i >> shift));
    cells is_live = (*at[0] >= p.floor) | (*at[1] >= p.floor) | (*at[2] >= p.floor);
    if (!ANY(is_live))
      *at[!writes] = own;
    else if (!(writes ? try_write(&p, at, &own) : try_read(&p, at, &own)))
      for (unsigned j = 0; j < WIDTH; j++)
        check_race_in_word(run, run->address + (i + j) * CHECK_WORD, own[j]);
  }
}

// Whether two reads are in different warps, or likely in different blocks, so that a third adds
// nothing.
IR_INLINE bool are_far_apart(const check_run *run, check_cell first, check_cell second) {
  const check_block *b = run->block;
  if (run->shadow->is_shared && !b->cta->peers) return (first ^ second) & CELL_WARP;
  check_cell stride = check_cell_at(b->work->stride), start = check_cell_at(b->work->first);
  return first >= start && second >= start &&
         (first - second >= stride || second - first >= stride);
}

// `last` is the access of the last lane, where several do the same; otherwise it is `own`.
IR_INLINE void visit_word(const check_run *run, check_cell *cell, uint64_t word, check_cell own,
                          check_cell last) {
  size_t plane = check_plane_size(run->shadow);
  check_cell floor = check_floor_of(run), first = cell[plane], second = cell[2 * plane];
  if (cell[0] < floor && first < floor && second < floor) {
    cell[(own & (CELL_WRITES | CELL_SCOPE)) == CELL_WRITES ? 0 : plane] = own;
    if (last != own) cell[2 * plane] = last;
    return;
  }
  // Reads among reads, or atomics among atomics.
  check_cell kind = own & CELL_WRITES ? CELL_WRITES | CELL_SCOPE : CELL_WRITES;
  bool is_among_equals =
      (!(own & CELL_WRITES) || (run->site->scope == IR_SCOPE_DEVICE && !run->site->observes)) &&
      !(((first ^ own) | (second ^ own)) & kind);
  if (cell[0] < floor && first >= floor && second >= floor && is_among_equals &&
      are_far_apart(run, first, second))
    return;
  check_race_in_word(run, word, own);
  if (last != own) check_race_in_word(run, word, last);
}

IR_INLINE void visit_bytes(const check_run *run, uint64_t address, check_cell own,
                           check_cell last) {
  const check_shadow *shadow = run->shadow;
  for (uint64_t end = address + run->lane_bytes, word = address - address % CHECK_WORD; word < end;
       word += CHECK_WORD) {
    uint64_t mask = low_mask((unsigned)MIN_OF(end - word, CHECK_WORD)) &
                    ~low_mask(address > word ? (unsigned)(address - word) : 0);
    check_cell bytes = (check_cell)mask << CELL_BYTES_SHIFT;
    visit_word(run, shadow->cells + (word - shadow->first) / CHECK_WORD, word, own | bytes,
               last | bytes);
  }
}

IR_VECTORISED void check_races(const check_run *run) {
  const ir_site *site = run->site;
  check_block *b = run->block;
  b->is_dirty = true;
  check_cell own = check_cell_at(b->now) |
                   (check_cell)MIN_OF(check_run_site(run), CELL_UNKNOWN_SITE) << CELL_SITE_SHIFT |
                   (site->writes ? CELL_WRITES : 0) | site->scope << CELL_SCOPE_SHIFT |
                   check_run_thread(run);
  if (run->bytes == CHECK_WORD && run->lane_bytes == CHECK_WORD && !(run->address % CHECK_WORD) &&
      (run->lanes == 1 || !site->writes)) {
    own |= CELL_BYTES;
    visit_word(run, run->shadow->cells + (run->address - run->shadow->first) / CHECK_WORD,
               run->address, own, own + run->lanes - 1);
    return;
  }
  if (check_run_repeats(run)) {
    // The first and the last stand for all, unless their values matter.
    bool is_plain_write = site->writes && !site->scope;
    for (uint32_t i = 0; i < (is_plain_write ? run->lanes : 1); i++)
      visit_bytes(run, run->address, own + i, own + (is_plain_write ? i : run->lanes - 1));
    return;
  }
  if ((run->address | run->lane_bytes) % CHECK_WORD || (site->writes && site->scope)) {
    for (uint32_t i = 0; i < run->lanes; i++)
      visit_bytes(run, run->address + i * run->lane_bytes, own + i, own + i);
    return;
  }
  own |= CELL_BYTES;
  check_cell *cell = run->shadow->cells + (run->address - run->shadow->first) / CHECK_WORD;
  uint64_t words = run->bytes / CHECK_WORD, whole = words - words % WIDTH;
  unsigned shift = run->lanes > 1 ? (unsigned)__builtin_ctzll(run->lane_bytes / CHECK_WORD) : 63;
  if (whole) visit_vectors(run, cell, whole, own, shift);
  for (uint64_t i = whole; i < words; i++)
    visit_word(run, cell + i, run->address + i * CHECK_WORD, own + (check_cell)(i >> shift),
               own + (check_cell)(i >> shift));
}
