#include "device/host/rendezvous.h"

#include <string.h>

#include "ir/opcode.h"

static const ir_step *first_step(const host_rendezvous *r, uint32_t lanes) {
  return r->steps[__builtin_ctz(lanes)];
}

// Instructions meet if their qualifiers agree. One may still have a result or a `!` that the other
// lacks.
static bool same_kind(const ir_form *a, const ir_form *b) {
  return a == b || (a->op == b->op && a->src_count == b->src_count &&
                    memcmp(a->words, b->words, sizeof a->words) == 0 &&
                    memcmp(a->types, b->types, sizeof a->types) == 0);
}

// The waiting lanes whose instruction is of the same kind as `lane`'s.
static uint32_t companions(const host_rendezvous *r, uint32_t lane) {
  uint32_t found = 0;
  IR_EACH_LANE (other, r->waiting) {
    if (same_kind(r->steps[lane]->form, r->steps[other]->form)) found |= 1U << other;
  }
  return found;
}

// Runs lanes that came from several steps, in the form that has the most results.
static void run_gathered(const host_rendezvous *r, uint32_t lanes) {
  ir_step joint = *first_step(r, lanes);
  IR_EACH_LANE (lane, lanes) {
    if (r->steps[lane]->form->dst_count > joint.form->dst_count) joint.form = r->steps[lane]->form;
  }
  unsigned sources = joint.form->src_count, operands = sources + joint.form->dst_count;
  uint64_t words[operands + 1][IR_WARP_SIZE];
  uint64_t *arrays[operands + 1];
  for (unsigned i = 0; i < operands; i++) arrays[i] = words[i];

  IR_EACH_LANE (lane, lanes) {
    const ir_step *own = r->steps[lane];
    for (unsigned i = 0; i < sources; i++) words[i][lane] = own->src[i][lane];
    // Only a vote's predicate, its first source, can be negated.
    if (sources && own->form->negated != joint.form->negated) words[0][lane] ^= 1;
  }
  joint.active = lanes;
  joint.src = (const uint64_t *const *)arrays;
  joint.dst = arrays + sources;
  ir_meaning_of(joint.form)(&joint);
  IR_EACH_LANE (lane, lanes) {
    const ir_step *own = r->steps[lane];
    for (unsigned i = 0; i < own->form->dst_count; i++) own->dst[i][lane] = joint.dst[i][lane];
  }
}

static void release(host_rendezvous *r, uint32_t lanes) {
  const ir_step *first = first_step(r, lanes);
  bool together = true;
  IR_EACH_LANE (lane, lanes) together &= r->steps[lane] == first;
  if (together) {
    ir_step part = *first;
    part.active = lanes;
    ir_meaning_of(part.form)(&part);
  } else {
    run_gathered(r, lanes);
  }
  r->waiting &= ~lanes;
}

// Those of `lanes` whose living members are all among `lanes`, with that very mask.
static uint32_t complete_masks(const host_rendezvous *r, uint32_t lanes, uint32_t alive) {
  uint32_t complete = 0;
  for (uint32_t rest = lanes; rest;) {
    uint32_t members = r->members[__builtin_ctz(rest)] & alive, agreeing = 0;
    IR_EACH_LANE (lane, rest) {
      if ((r->members[lane] & alive) == members) agreeing |= 1U << lane;
    }
    if (agreeing == members) complete |= members;
    rest &= ~agreeing;
  }
  return complete;
}

// Masks that overlap without being equal are undefined. Such lanes go on once they name only each
// other, since nothing that could still arrive would help them.
static uint32_t closed_lanes(const host_rendezvous *r, uint32_t lanes, uint32_t alive) {
  for (uint32_t before = 0; before != lanes;) {
    before = lanes;
    IR_EACH_LANE (lane, before) {
      if (r->members[lane] & alive & ~lanes) lanes &= ~(1U << lane);
    }
  }
  return lanes;
}

static void release_ready(host_rendezvous *r, uint32_t lanes, uint32_t alive) {
  uint32_t complete = complete_masks(r, lanes, alive);
  uint32_t ready = complete | closed_lanes(r, lanes & ~complete, alive);
  if (ready) release(r, ready);
}

void host_rendezvous_arrive(host_rendezvous *r, const ir_step *step, uint32_t alive) {
  int source = ir_member_mask_source(step->form);
  bool is_whole = true;
  IR_EACH_LANE (lane, step->active) {
    uint32_t members = source < 0 ? ~0U : (uint32_t)step->src[source][lane] | 1U << lane;
    r->members[lane] = members;
    r->steps[lane] = step;
    is_whole &= (members & alive) == step->active;
  }
  if (is_whole) {
    ir_meaning_of(step->form)(step);
    return;
  }
  r->waiting |= step->active;
  release_ready(r, companions(r, (uint32_t)__builtin_ctz(step->active)), alive);
}

void host_rendezvous_exit(host_rendezvous *r, uint32_t alive) {
  for (uint32_t rest = r->waiting; rest;) {
    uint32_t lanes = companions(r, (uint32_t)__builtin_ctz(rest));
    rest &= ~lanes;
    release_ready(r, lanes, alive);
  }
}
