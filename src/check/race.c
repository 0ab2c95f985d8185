// One access to one word, in full.
#include "check/race.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "check/order.h"

// How long to wait for the value of a store that another worker has announced.
enum { PATIENCE_NAPS = 200, NAP_NANOSECONDS = 500000 };

static uint32_t stamp_of(check_cell c) {
  return (uint32_t)(c >> CELL_STAMP_SHIFT);
}

static uint32_t thread_of(check_cell c) {
  return c & CELL_THREAD;
}

static uint32_t site_of(check_cell c) {
  return c >> CELL_SITE_SHIFT & CELL_UNKNOWN_SITE;
}

static ir_scope scope_of(check_cell c) {
  return c >> CELL_SCOPE_SHIFT & 3;
}

// One access to one word.
typedef struct touch {
  const check_run *run;
  check_cell own;
  uint64_t word; // its address
  check_cell *cells[CHECK_PLANES];
} touch;

static bool follows(const touch *t, check_cell c) {
  return check_follows(t->run->block, thread_of(t->own), stamp_of(c), thread_of(c));
}

static bool is_in_own_block(check_block *b, check_cell c) {
  uint64_t block = 0;
  return check_owner_of(b, stamp_of(c), &block)->work == b->work && block == b->index;
}

// Strong accesses do not race if each one's scope holds the other's thread.
static bool are_morally_strong(const touch *t, check_cell c) {
  ir_scope narrower = MIN_OF(scope_of(t->own), scope_of(c));
  return narrower == IR_SCOPE_DEVICE ||
         (narrower == IR_SCOPE_BLOCK && is_in_own_block(t->run->block, c));
}

static check_place place_of(check_block *b, check_cell c, const check_work **work) {
  uint64_t block = 0;
  *work = check_owner_of(b, stamp_of(c), &block)->work;
  return check_place_in(*work, block, thread_of(c),
                        site_of(c) == CELL_UNKNOWN_SITE ? UINT32_MAX : site_of(c));
}

static const char *noun_of(const check_work *work, check_cell c) {
  if (!work->kernel) return c & CELL_WRITES ? "write by a copy, fill or free" : "read by a copy";
  if (site_of(c) != CELL_UNKNOWN_SITE) return check_access_noun(&work->kernel->sites[site_of(c)]);
  return c & CELL_WRITES ? "write" : "read";
}

static const char *distance_between(const touch *t, check_cell c, const check_work *work) {
  check_block *b = t->run->block;
  if (work != b->work) return "other work that no stream order or event puts first";
  if (!is_in_own_block(b, c)) return "another block";
  return (c ^ t->own) & CELL_WARP ? "another warp of the block" : "another lane of the warp";
}

// The two sides in either order are one finding.
static void keys_of(const touch *t, check_cell c, uint64_t keys[2]) {
  check_block *b = t->run->block;
  uint64_t block = 0;
  const check_work *works[] = {b->work, check_owner_of(b, stamp_of(c), &block)->work};
  uint64_t sides[2];
  for (unsigned i = 0; i < 2; i++)
    sides[i] = (works[i]->kernel ? (uintptr_t)works[i]->kernel : (uintptr_t)works[i]->task.caller) +
               ((uint64_t)site_of(i ? c : t->own) << 48);
  keys[0] = MIN_OF(sides[0], sides[1]);
  keys[1] = MAX_OF(sides[0], sides[1]);
}

static void report(const touch *t, check_cell c) {
  const check_run *run = t->run;
  uint64_t keys[2];
  keys_of(t, c, keys);
  check_finding f;
  if (!check_finding_start(&f, CHECK_RACE, keys[0], keys[1])) return;
  const check_work *work = NULL;
  check_place here = check_place_of(run->block, thread_of(t->own), check_run_site(run)),
              there = place_of(run->block, c, &work);
  uint64_t address =
      t->word + (uint64_t)__builtin_ctzll((uint64_t)(c & t->own & CELL_BYTES) >> CELL_BYTES_SHIFT);
  const char *other = noun_of(work, c);
  check_say(&f, &here, "%s at %s races with %s %s in %s", noun_of(run->block->work, t->own),
            check_describe(run->block, run->shadow, address).text, other[0] == 'a' ? "an" : "a",
            other, distance_between(t, c, work));
  check_say(&f, &there, "the other access: %s%s", other,
            scope_of(c) && scope_of(t->own) ? "; one of the two has the scope of its block only"
                                            : "");
  if (!run->shadow->is_shared) check_say_history(&f, check_region_at(address));
  check_finding_send(&f);
}

// Stores of the same value.

// What a lane of this probe stores in the word, with the bytes in their places.
static uint32_t stored_by(const touch *t, uint32_t lane) {
  const ir_event *event = t->run->event;
  uint64_t address = ir_event_address(event, lane);
  if (address > t->word) return event->words[0][lane] << 8 * (address - t->word);
  return event->words[(t->word - address) / CHECK_WORD][lane];
}

// Whether the cell is from another lane of this very store, whose value is not in memory yet.
static bool is_fellow(const touch *t, check_cell c) {
  const ir_event *event = t->run->event;
  uint32_t lane = thread_of(c) % IR_WARP_SIZE;
  return !((c ^ t->own) & ~(check_cell)(CELL_BYTES | (IR_WARP_SIZE - 1))) &&
         event->active >> lane & 1 && lane < thread_of(t->own) % IR_WARP_SIZE &&
         t->word + CHECK_WORD - 1 - ir_event_address(event, lane) <
             t->run->lane_bytes + CHECK_WORD - 1;
}

static bool agrees(const touch *t, check_cell c) {
  const check_run *run = t->run;
  if (!run->site->has_data || scope_of(c) || !(c & CELL_WRITES) || (check_options & CHECK_STRICT))
    return false;
  uint32_t own = stored_by(t, thread_of(t->own) % IR_WARP_SIZE), mask = 0;
  for (unsigned i = 0; i < CHECK_WORD; i++)
    mask |= (c & t->own) >> (CELL_BYTES_SHIFT + i) & 1 ? 0xffU << 8 * i : 0;
  if (is_fellow(t, c)) return !((own ^ stored_by(t, thread_of(c) % IR_WARP_SIZE)) & mask);
  const volatile uint32_t *memory = (const uint32_t *)t->word;
  if (!((own ^ *memory) & mask)) return true;
  uint64_t keys[2];
  keys_of(t, c, keys);
  if (run->shadow->is_shared || is_in_own_block(run->block, c)) return false;
  for (unsigned i = 0; i < PATIENCE_NAPS && !check_finding_is_known(CHECK_RACE, keys[0], keys[1]);
       i++) {
    nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    if (!((own ^ *memory) & mask)) return true;
  }
  return false;
}

static check_agreement *agreement_for(const touch *t) {
  check_warp *w = check_warp_of(t->run->block, thread_of(t->own));
  if (!w->has_agreements) memset(w->agreements, 0, sizeof w->agreements);
  w->has_agreements = true;
  return &w->agreements[t->word / CHECK_WORD % CHECK_AGREEMENTS];
}

static void note_agreement(const touch *t, check_cell c) {
  check_agreement *a = agreement_for(t);
  if (a->word != t->word || a->cell != c) *a = (check_agreement){t->word, c, 0};
  a->lanes |= 1U << thread_of(t->own) % IR_WARP_SIZE;
}

// A thread that has stored the value too reads the same whichever store came last.
static bool has_agreed(const touch *t, check_cell c) {
  const check_agreement *a = agreement_for(t);
  return !(t->own & CELL_WRITES) && a->word == t->word && a->cell == c &&
         a->lanes >> thread_of(t->own) % IR_WARP_SIZE & 1;
}

// One word at a time.

static bool may_conflict(check_cell own, check_cell c, check_cell floor) {
  return c >= floor && (c | own) & CELL_WRITES && c & own & CELL_BYTES;
}

// Returns whether the access changes nothing, and so is not to be recorded.
static bool compare(const touch *t, check_cell floor) {
  check_cell agreed = 0;
  for (unsigned i = 0; i < CHECK_PLANES; i++) {
    check_cell c = *t->cells[i];
    if (!may_conflict(t->own, c, floor) || are_morally_strong(t, c) || follows(t, c)) continue;
    if (has_agreed(t, c)) return true;
    if (agrees(t, c))
      note_agreement(t, agreed = c);
    else if (!agreed || thread_of(c) != thread_of(agreed) || stamp_of(c) < stamp_of(agreed))
      report(t, c);
  }
  return agreed;
}

// Whether every race with the cell from now on would be one with the new access too.
static bool supersedes(const touch *t, check_cell c, check_cell floor) {
  if (c < floor) return true;
  if (c & ~t->own & (CELL_BYTES | CELL_WRITES)) return false;
  const check_block *b = t->run->block;
  uint32_t stamp = stamp_of(c);
  bool is_in_other_block =
      stamp - b->work->first < b->work->count &&
      stamp - (b->work->first + (uint32_t)b->index * b->work->stride) >= b->work->stride;
  return (!is_in_other_block || b->warps[thread_of(t->own) / IR_WARP_SIZE].knowledge.known) &&
         follows(t, c);
}

// Whether the new access is farther from `first` than `second` is. Stamps that are less than a
// stride apart are likely of one block.
static bool is_farther(const touch *t, check_cell first, check_cell second) {
  const check_block *b = t->run->block;
  int64_t apart = (int64_t)stamp_of(first) - stamp_of(second), stride = b->work->stride;
  if ((second ^ t->own) & CELL_WRITES) return !(first & CELL_WRITES) == !(second & CELL_WRITES);
  if (stamp_of(first) < b->range_first || stamp_of(first) > b->now)
    return apart < stride && -apart < stride;
  return stamp_of(second) >= b->range_first && stamp_of(second) <= b->now &&
         !((first ^ second) & CELL_WARP);
}

static void record(const touch *t, check_cell floor) {
  check_cell *const *cells = t->cells;
  bool is_plain_write = t->own & CELL_WRITES && !scope_of(t->own);
  if (is_plain_write && (*cells[0] < floor || !(*cells[0] & ~t->own & CELL_BYTES))) {
    *cells[0] = t->own;
    for (unsigned i = 1; i < CHECK_PLANES; i++)
      if (*cells[i] >= floor && supersedes(t, *cells[i], floor)) *cells[i] = 0;
  } else if (supersedes(t, *cells[1], floor)) {
    *cells[1] = t->own;
  } else if (supersedes(t, *cells[2], floor) || (t->run->site->observes && t->own & CELL_WRITES) ||
             is_farther(t, *cells[1], *cells[2])) {
    *cells[2] = t->own;
  }
}

void check_race_in_word(const check_run *run, uint64_t word, check_cell own) {
  const check_shadow *shadow = run->shadow;
  check_cell *cell = shadow->cells + (word - shadow->first) / CHECK_WORD,
             floor = check_floor_of(run);
  size_t plane = check_plane_size(shadow);
  touch t = {run, own, word, {cell, cell + plane, cell + 2 * plane}};
  if (!compare(&t, floor)) record(&t, floor);
}

// A thread that reads a word strongly comes after the strong writes that made its value, so the
// block that draws the last ticket may clear the counter. Their cells go, and its own stands for
// them. This only takes cells away, as other workers may have moved on since the read.
void check_observe(check_block *b, const ir_event *event) {
  const check_view *view = &b->views[event->site - 1];
  const ir_site *access = &b->work->kernel->sites[event->site - 1];
  IR_EACH_LANE (lane, event->active) {
    uint64_t address = ir_event_address(event, lane);
    uint32_t later = event->active & ~(uint32_t)low_mask(lane + 1);
    if (address - view->first >= view->bytes || !view->shadow->cells ||
        (later && ir_event_address(event, (unsigned)__builtin_ctz(later)) == address))
      continue;
    for (uint64_t at = address; at < MIN_OF(address + access->bytes, view->first + view->bytes);
         at += CHECK_WORD) {
      for (size_t plane = 1; plane < CHECK_PLANES; plane++) {
        check_cell *cell = &view->shadow->cells[plane * check_plane_size(view->shadow) +
                                                (at - view->shadow->first) / CHECK_WORD],
                   c = *cell;
        bool is_own = stamp_of(c) >= b->range_first && stamp_of(c) <= b->now &&
                      thread_of(c) == event->first_thread + lane;
        if (c & CELL_WRITES && scope_of(c) && !is_own) *cell = 0;
      }
    }
  }
}
