// A probe, for engines that do not build its event themselves.
#include "ir/probe.h"
#include "ir/semantics/meanings.h"

static uint32_t mask_of(const uint64_t *predicates, uint32_t active) {
  uint32_t mask = 0;
  IR_EACH_LANE (lane, active) mask |= (uint32_t)(predicates[lane] & 1) << lane;
  return mask;
}

void ir_do_probe(const ir_step *step) {
  ir_cta *cta = step->cta;
  int64_t offsets[IR_WARP_SIZE];
  ir_event event;
  event.cta = cta;
  event.site = (uint32_t)step->src[IR_PROBE_SITE][__builtin_ctz(step->active)];
  event.first_thread = step->first_thread;
  event.active = step->active;
  event.following = event.repeating = 0;
  event.offsets = offsets;
  const ir_site *site = &cta->grid->sites[event.site];
  const uint64_t *const *next = step->src + IR_PROBE_WORDS;
  for (unsigned i = 0; i < site->word_count; i++, next++)
    IR_EACH_LANE (lane, step->active) event.words[i][lane] = (uint32_t)(*next)[lane];
  for (unsigned i = 0; i < site->mark_count; i++) event.marks[i] = mask_of(*next++, step->active);
  if (ir_site_needs_mark(site) && !(event.active = event.marks[0])) return;

  bool is_shared = ir_has(step->form, IR_W_SHARED);
  event.base = is_shared ? (uintptr_t)cta->shared : 0;
  IR_EACH_LANE (lane, event.active) {
    uint64_t address = step->src[IR_PROBE_ADDRESS][lane];
    offsets[lane] = is_shared ? (int32_t)address : (int64_t)address;
  }
  cta->grid->listen(&event);
  for (unsigned i = 0; i < step->form->dst_count; i++)
    IR_EACH_LANE (lane, step->active) step->dst[i][lane] = event.results[i] >> lane & 1;
}
