// Statements in which threads work together.
#include "writer.h"

bool write_barrier(writer *w, scope s) {
  if (!uses(w, USES_BARRIERS) || !s.is_uniform) return false;
  switch (below(w, 4)) {
  case 0: emit(w, "bar.red.popc.u32 <$R|$U>, 0, <|!>$P;"); break;
  case 1: emit(w, "bar.red.<and|or>.pred $P, 0, <|!>$P;"); break;
  default: emit(w, "<bar|barrier>.sync <0|0|0|$n>;");
  }
  return true;
}

// Every thread publishes a value, and reads another's.
bool write_exchange(writer *w, scope s) {
  if (!uses(w, USES_BARRIERS) || !s.is_uniform) return false;
  bool is_shared = uses(w, USES_SHARED) && !one_in(w, 5);
  const char *space = is_shared ? "shared" : "global";
  if (is_shared)
    emit(w, "mov.u64 q1, board;");
  else
    emit(w, "sub.s32 t0, gid, tid; mad.wide.u32 q1, t0, 4, out; add.s64 q1, q1, %d;", EXCHANGE_AT);
  emit(w, "mad.wide.u32 q0, tid, 4, q1; <|||@$P >st.%s.u32 [q0], $R; bar.sync 0;", space);
  for (unsigned count = 1 + below(w, 2); count; count--) {
    write_index(w, s);
    if (one_in(w, 2))
      emit(w, "rem.u32 t0, t0, %u; mad.wide.u32 q0, t0, 4, q1; ld.%s.u32 $R, [q0];", w->threads,
           space);
    else
      emit(w, "setp.lt.u32 c0, t0, %u; mad.wide.u32 q0, t0, 4, q1; @c0 ld.%s.u32 $R, [q0];",
           w->threads, space);
  }
  emit(w, "bar.sync 0;");
  return true;
}

static bool has_mask(const writer *w, scope s) {
  return uses(w, USES_WARPS) && s.mask != NO_MASK;
}

typedef struct mask_name {
  char text[16];
} mask_name;

// Now and then the warp is cut into tiles, each with its own mask.
static mask_name write_mask(writer *w, scope s, unsigned tile) {
  mask_name name = {"-1"};
  if (s.mask != FULL_MASK) snprintf(name.text, sizeof name.text, "m%d", s.mask);
  if (tile == 32) return name;
  emit(w, "and.b32 t3, lane, %u; shl.b32 t3, %u, t3; and.b32 t3, t3, %s;", 32 - tile,
       (1U << tile) - 1, name.text);
  return (mask_name){"t3"};
}

static unsigned choose_tile(writer *w) {
  return one_in(w, 4) ? 2U << below(w, 4) : 32;
}

bool write_vote(writer *w, scope s) {
  static const char *const votes[] = {
      "vote.sync.ballot.b32 $R, <|!>$P,",
      "vote.sync.<all|any|uni>.pred $P, <|!>$P,",
      "and.b32 t0, $R, 3; match.any.sync.b32 $R, t0,",
      "redux.sync.<add.u32|min.s32|max.u32|xor.b32> $R, $R,",
      "bar.warp.sync",
  };
  if (!has_mask(w, s)) return false;
  mask_name mask = write_mask(w, s, choose_tile(w));
  emit(w, "%s %s;", PICK(w, votes), mask.text);
  return true;
}

typedef struct shuffle {
  const char *mode;
  unsigned clamp;
  mask_name mask;
  bool is_checked;
} shuffle;

// Sets t0 to the operand. A lane that reads one that does not take part gets an undefined value, so
// unless all do, c1 says whether the source is among them.
static shuffle start_shuffle(writer *w, scope s) {
  static const char *const modes[] = {"up", "down", "bfly", "idx"};
  static const char *const sources[] = {
      "setp.ge.u32 c1, t1, t0; sub.u32 t1, lane, t0; selp.b32 t1, t1, lane, c1;",
      "add.u32 t1, t1, t0; setp.le.u32 c1, t1, t2; add.u32 t1, lane, t0; selp.b32 t1, t1, lane, "
      "c1;",
      "xor.b32 t1, lane, t0;",
      "sub.u32 t1, lane, t1; add.u32 t1, t1, t0;",
  };
  unsigned mode = below(w, 4), width = choose_tile(w);
  shuffle result = {.mode = modes[mode],
                    .clamp = (32 - width) << 8 | (mode ? 31 : 0),
                    .mask = write_mask(w, s, one_in(w, 2) ? width : 32),
                    .is_checked = s.mask != FULL_MASK || w->threads % 32 || uses(w, USES_EXITS)};
  emit(w, "and.b32 t0, <$n|$n|16|$U|$R>, %u;", width - 1);
  if (!result.is_checked) return result;
  emit(w, "mov.u32 t2, %u; and.b32 t1, lane, t2; %s", width - 1, sources[mode]);
  emit(w, "setp.eq.u32 c1, 0, 0; vote.sync.ballot.b32 t2, c1, %s;", result.mask.text);
  emit(w, "shr.u32 t2, t2, t1; and.b32 t2, t2, 1; setp.ne.u32 c1, t2, 0;");
  return result;
}

static void write_shuffle_instruction(writer *w, const shuffle *shape, const char *more_results) {
  emit(w, "shfl.sync.%s.b32 t1%s, $R, t0, %u, %s;", shape->mode, more_results, shape->clamp,
       shape->mask.text);
  emit(w, "%smov.b32 $R, t1;", shape->is_checked ? "@c1 " : "");
}

bool write_shuffle(writer *w, scope s) {
  if (!has_mask(w, s)) return false;
  shuffle shape = start_shuffle(w, s);
  write_shuffle_instruction(w, &shape, !shape.is_checked && one_in(w, 2) ? "|$P" : "");
  return true;
}

bool write_split_sync(writer *w, scope s) {
  bool is_barrier = uses(w, USES_BARRIERS) && s.is_uniform && one_in(w, 3);
  if (!uses(w, USES_SPLIT_SYNC) || !(is_barrier || has_mask(w, s))) return false;
  bool is_shuffle = !is_barrier && one_in(w, 2);
  unsigned first = w->label_count + 1;
  w->label_count += 3;
  write_condition(w, false);
  shuffle shape = is_shuffle ? start_shuffle(w, s) : (shuffle){0};
  if (!is_shuffle && !is_barrier) shape.mask = write_mask(w, s, 32);
  emit(w, "@c0 bra L%u;", first + 1);
  for (unsigned arm = 0; arm < 2; arm++) {
    emit(w, "L%u: <add.s32|xor.b32> $R, $R, $r;", first + arm);
    if (is_barrier)
      emit(w, "barrier.sync 0;");
    else if (is_shuffle)
      write_shuffle_instruction(w, &shape, "");
    else
      emit(w, "vote.sync.ballot.b32 $R, $P, %s;", shape.mask.text);
    emit(w, "bra L%u;", first + 2);
  }
  emit(w, "L%u:", first + 2);
  return true;
}

// Adds to a sum under a lock, which lanes, warps and blocks all contend for.
bool write_lock(writer *w, scope s) {
  if (!uses(w, USES_WAITS) || s.loops || w->is_in_function) return false;
  unsigned again = ++w->label_count;
  emit(w, "and.b32 t0, <0|tid|$R>, %d; mad.wide.u32 q0, t0, 8, out; add.s64 q0, q0, %d;",
       LOCK_COUNT - 1, LOCKS_AT);
  emit(w, "L%1$u: atom.global.cas.b32 t0, [q0], 0, 1; setp.ne.u32 c0, t0, 0; @c0 bra L%1$u;",
       again);
  emit(w, "membar.gl; ld.volatile.global.u32 t0, [q0+4]; add.u32 t0, t0, $R;"
          "st.volatile.global.u32 [q0+4], t0; membar.gl; atom.global.exch.b32 t0, [q0], 0;");
  return true;
}

// Passes values down short chains of threads, each of which spins until a later one has written.
bool write_hand_off(writer *w, scope s) {
  static const unsigned steps[] = {1, 3, 16, 32, 45};
  if (!uses(w, USES_WAITS | USES_SHARED | USES_BARRIERS) || uses(w, USES_EXITS) || !s.is_uniform ||
      s.loops > 1)
    return false;
  unsigned step = PICK(w, steps), again = ++w->label_count, publish = ++w->label_count;
  emit(w, "mov.u32 t2, board; mad.lo.s32 t2, tid, 4, t2; st.shared.u32 [t2], 0; bar.sync 0;");
  emit(w, "mov.u32 t1, 0; div.u32 t0, tid, %u; and.b32 t0, t0, 3; setp.eq.u32 c0, t0, 3;", step);
  emit(w, "add.u32 t0, tid, %u; setp.ge.or.u32 c0, t0, %u, c0; @c0 bra L%u;", step, w->threads,
       publish);
  emit(w, "L%1$u: ld.volatile.shared.u32 t1, [t2+%2$u]; setp.eq.u32 c0, t1, 0; @c0 bra L%1$u;",
       again, step * 4);
  emit(w, "L%u: mad.lo.u32 t1, t1, 31, $R; or.b32 t1, t1, 1; st.volatile.shared.u32 [t2], t1;",
       publish);
  emit(w, "mov.b32 $R, t1; bar.sync 0;");
  return true;
}
