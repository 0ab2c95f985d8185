// Branches, loops and calls. Every loop has a counter that nothing else changes.
#include "writer.h"

enum { MAX_NESTED_LOOPS = 3 };

static unsigned new_label(writer *w) {
  return ++w->label_count;
}

static bool choose_uniform(writer *w) {
  return !uses(w, USES_DIVERGENCE) || one_in(w, 3);
}

// The scope inside a construct that only some threads may enter, about which nothing is known.
static scope inner_scope(scope s, bool is_uniform) {
  s.depth++;
  if (is_uniform) return s;
  s.is_uniform = false;
  s.mask = NO_MASK;
  if (!s.may_leave_alone) s.break_to = s.continue_to = 0;
  return s;
}

static void write_ballot(writer *w, unsigned to, const char *predicate, int mask) {
  if (mask == FULL_MASK)
    emit(w, "vote.sync.ballot.b32 m%u, %s, -1;", to, predicate);
  else
    emit(w, "vote.sync.ballot.b32 m%u, %s, m%d;", to, predicate, mask);
}

static bool choose_masked(writer *w, scope s, bool is_uniform) {
  return !is_uniform && uses(w, USES_WARPS) && s.mask != NO_MASK && one_in(w, 2);
}

bool write_branch(writer *w, scope s) {
  if (s.depth == MAX_DEPTH) return false;
  bool is_uniform = choose_uniform(w);
  unsigned otherwise = new_label(w), end = new_label(w);
  scope arm = inner_scope(s, is_uniform);
  write_condition(w, is_uniform);
  if (choose_masked(w, s, is_uniform)) {
    // Each lane takes the mask of the arm that it goes to.
    write_ballot(w, s.depth, "!c0", s.mask);
    emit(w, "mov.b32 t0, m%u;", s.depth);
    write_ballot(w, s.depth, "c0", s.mask);
    emit(w, "selp.b32 m%1$u, m%1$u, t0, c0;", s.depth);
    arm.mask = (int)s.depth;
  }
  emit(w, "@<|!>c0 bra L%u;", otherwise);
  write_statements(w, arm, 4);
  if (one_in(w, 2)) {
    emit(w, "L%u:", otherwise);
    return true;
  }
  emit(w, "bra L%u; L%u:", end, otherwise);
  write_statements(w, arm, 3);
  emit(w, "L%u:", end);
  return true;
}

bool write_switch(writer *w, scope s) {
  if (s.depth == MAX_DEPTH || !uses(w, USES_GOTO)) return false;
  bool is_uniform = choose_uniform(w);
  unsigned table = new_label(w);
  w->label_count += 4;
  emit(w, "and.b32 t0, %s, 3;", is_uniform ? "$U" : "<$R|tid>");
  emit(w, "L%u: .branchtargets L%u, L%u, L%u, L%u; brx.idx t0, L%u;", table, table + 1, table + 2,
       table + 3, table + 4, table);
  for (unsigned i = 1; i < 4; i++) {
    emit(w, "L%u:", table + i);
    write_statements(w, inner_scope(s, is_uniform), 2);
    if (!one_in(w, 3)) emit(w, "bra L%u;", table + 4);
  }
  emit(w, "L%u:", table + 4);
  return true;
}

static bool may_loop(const writer *w, scope s) {
  return uses(w, USES_LOOPS) && s.depth < MAX_DEPTH &&
         s.loops + w->is_in_function < MAX_NESTED_LOOPS;
}

static scope start_loop(writer *w, scope s, bool is_uniform) {
  scope body = inner_scope(s, is_uniform);
  body.loops++;
  body.counters |= 1U << s.depth;
  emit(w, "mov.u32 i%u, 0;", s.depth);
  if (is_uniform)
    emit(w, "and.b32 n%u, <$U|$U|$n>, <3|5>;", s.depth);
  else
    emit(w, "and.b32 n%u, <$R|$R|tid>, <3|5>;", s.depth);
  return body;
}

static void allow_leaving(writer *w, scope *body, unsigned next, unsigned end) {
  // Lanes that others will wait for cannot go their own way.
  bool is_tied = body->is_uniform || body->mask != NO_MASK;
  if (is_tied && uses(w, USES_DIVERGENCE) && one_in(w, 4)) {
    body->is_uniform = is_tied = false;
    body->mask = NO_MASK;
  }
  bool keeps_outer_break = body->break_to && body->may_leave_alone && one_in(w, 3);
  if (!keeps_outer_break) body->break_to = end;
  body->continue_to = next;
  body->may_leave_alone = !is_tied;
}

bool write_loop(writer *w, scope s) {
  if (!may_loop(w, s)) return false;
  bool is_uniform = choose_uniform(w) || (s.is_uniform && one_in(w, 3));
  bool is_masked = choose_masked(w, s, is_uniform), tests_first = is_masked || one_in(w, 2);
  unsigned top = new_label(w), next = new_label(w), end = new_label(w), n = s.depth;
  scope body = start_loop(w, s, is_uniform);
  if (is_masked) {
    emit(w, "setp.eq.u32 c0, 0, 0;");
    write_ballot(w, n, "c0", s.mask);
    body.mask = (int)n;
    body.break_to = body.continue_to = 0;
  } else {
    allow_leaving(w, &body, next, end);
  }
  emit(w, "L%u:", top);
  if (tests_first) emit(w, "setp.lt.<s|u>32 c0, i%1$u, n%1$u;", n);
  if (is_masked) write_ballot(w, n, "c0", body.mask);
  if (tests_first) emit(w, "@!c0 bra L%u;", end);
  write_statements(w, body, 5);
  emit(w, "L%1$u: add.s32 i%2$u, i%2$u, 1;", next, n);
  if (tests_first)
    emit(w, "bra L%u;", top);
  else
    emit(w, "setp.le.s32 c0, i%1$u, n%1$u; @c0 bra L%2$u;", n, top);
  // What the counter was when each thread left.
  emit(w, "L%u: <||add.s32 $R, $R, i%u;>", end, n);
  return true;
}

// A loop with two entries, and perhaps two backward edges.
bool write_irreducible_loop(writer *w, scope s) {
  if (!may_loop(w, s) || !uses(w, USES_GOTO)) return false;
  bool is_uniform = choose_uniform(w);
  unsigned top = new_label(w), middle = new_label(w), end = new_label(w);
  scope body = start_loop(w, s, is_uniform);
  write_condition(w, is_uniform);
  emit(w, "@c0 bra L%u; L%u:", middle, top);
  write_statements(w, body, 3);
  emit(w, "L%u:", middle);
  write_statements(w, body, 3);
  emit(w, "add.s32 i%1$u, i%1$u, 1; setp.gt.s32 c0, i%1$u, n%1$u; @c0 bra L%2$u;", s.depth, end);
  if (one_in(w, 2)) {
    write_condition(w, is_uniform);
    emit(w, "@c0 bra L%u;", middle);
  }
  emit(w, "bra L%u; L%u:", top, end);
  return true;
}

bool write_leave(writer *w, scope s) {
  if (!s.break_to) return false;
  write_condition(w, !s.may_leave_alone || choose_uniform(w));
  emit(w, "@c0 bra L%u;", s.continue_to && one_in(w, 3) ? s.continue_to : s.break_to);
  return true;
}

bool write_exit(writer *w, scope s) {
  (void)s;
  if (!uses(w, USES_EXITS)) return false;
  unsigned stay = new_label(w);
  write_condition(w, one_in(w, 6));
  if (!one_in(w, 3)) emit(w, "and.pred c0, c0, $P;");
  emit(w, "@!c0 bra L%u; mul.wide.u32 q0, gid, %d; add.s64 q0, q0, out;", stay, RESULT_BYTES);
  emit(w, "st.global.v2.u32 [q0], {hash, $R}; exit; L%u:", stay);
  return true;
}

void write_call_of(writer *w, int index) {
  emit(w, "{ .param .b64 a0; .param .b64 a1; .param .b32 a2; .param .b32 a3; .param .b32 a4;"
          ".param .align 8 .b8 a5[16]; .param .b32 result;"
          "st.param.b64 [a0], in; st.param.b64 [a1], out; st.param.b32 [a2], argument;"
          "st.param.b32 [a3], minus_argument; st.param.b32 [a4], t0;"
          "st.param.b32 [a5], $R; st.param.f32 [a5+4], $F; st.param.b64 [a5+8], $D;");
  if (index >= 0)
    emit(w, "call (result), function%d, (a0, a1, a2, a3, a4, a5);", index);
  else
    emit(w, "signature: .callprototype (.param .b32 _) _ (.param .b64 _, .param .b64 _, "
            ".param .b32 _, .param .b32 _, .param .b32 _, .param .align 8 .b8 _[16]);"
            "call (result), q0, (a0, a1, a2, a3, a4, a5), signature;");
  emit(w, "ld.param.b32 $R, [result]; } ");
}

bool write_call(writer *w, scope s) {
  if (!w->function_count || s.loops + w->is_in_function > 1) return false;
  unsigned index = below(w, w->function_count), other = below(w, w->function_count);
  if (w->needs_uniform[index] && !s.is_uniform) return false;
  emit(w, "and.b32 t0, %s, 3;", w->needs_uniform[index] ? "$U" : "<$U|$R|tid>");
  if (w->needs_uniform[index] || w->needs_uniform[other] || !one_in(w, 4)) {
    write_call_of(w, (int)index);
    return true;
  }
  emit(w, "mov.u64 q0, function%u; mov.u64 q1, function%u; selp.b64 q0, q0, q1, $P;", index, other);
  write_call_of(w, -1);
  return true;
}
