// Loads, stores and atomics. A thread writes only what is its own, or updates in a way whose result
// does not depend on the order.
#include "writer.h"

typedef struct access {
  unsigned bytes;
  const char *load, *store; // each a type and its registers
} access;

static const access accesses[] = {
    {1, "<u8|s8> <$R|$H|$D>", "u8 %s, <$R|$H>"},
    {2, "<u16|s16> <$R|$H|$D>", "u16 %s, <$R|$H>"},
    {4, "<u32 $R|u32 $R|f32 $F|s32 $D|u32 $D>", "u32 %s, $r"},
    {4, "<u32 $R|f32 $F>", "f32 %s, $F"},
    {4, "v2.u16 {h2, h3}", "v4.u8 %s, {$H, $H, $H, $H}"},
    {8, "<u64 $D|f64 $X>", "u64 %s, $D"},
    {8, "v2.<u32 {r4, r5}|f32 {f0, f1}>", "v2.u32 %s, {$R, $R}"},
    {16, "v4.<u32 {r4, r5, r6, r7}|f32 {f0, f1, f2, f3}>", "v4.f32 %s, {$F, $F, $F, $F}"},
    {16, "v2.u64 {d0, d1}", "v4.u32 %s, {$R, $R, $R, $R}"},
};

// Mostly the widest that fits, as in real programs.
static const access *choose_access(writer *w, unsigned most_bytes) {
  bool is_widest = !one_in(w, 4);
  for (;;) {
    const access *a = &PICK(w, accesses);
    if (a->bytes == most_bytes || (a->bytes < most_bytes && !is_widest)) return a;
  }
}

static unsigned choose_size(writer *w) {
  static const unsigned sizes[] = {1, 2, 4, 4, 4, 4, 8, 8, 16};
  return PICK(w, sizes);
}

// Accesses part of the element at q0, perhaps through a generic address.
static void write_access(writer *w, const char *space, unsigned element_bytes) {
  const access *a = choose_access(w, element_bytes);
  char address[32], store[96];
  snprintf(address, sizeof address, "[q0+%u]", below(w, element_bytes / a->bytes) * a->bytes);
  if (one_in(w, 6)) {
    emit(w, "cvta%s.u64 q0, q0;", space);
    space = "";
  }
  const char *guard = one_in(w, 6) ? "@<|!>$P " : "";
  snprintf(store, sizeof store, a->store, address);
  if (one_in(w, 2))
    emit(w, "%sld%s.%s, %s;", guard, space, a->load, address);
  else
    emit(w, "%sst%s.%s;", guard, space, store);
}

void write_index(writer *w, scope s) {
  static const char *const indices[] = {
      "mov.u32 t0, <tid|tid|gid|lane>;",
      "add.s32 t0, <tid|gid>, $n;",
      "mul.lo.s32 t0, tid, $n;",
      "shl.b32 t0, tid, <1|2>; or.b32 t0, t0, 1;",
      "sub.s32 t0, 2047, <tid|gid>;",
      "<div|rem>.<s|u>32 t0, <tid|gid>, <$n|16|32|48>;",
      "<shr.u32|and.b32|xor.b32> t0, tid, <1|3|4|15>;",
      "and.b32 t0, $U, 255; add.s32 t0, t0, <tid|gid|0>;",
      "and.b32 t0, $U, 3; mul.lo.s32 t0, t0, tid;",
      "and.b32 t0, $U, 7; add.s32 t0, t0, 1; <div|rem>.u32 t0, gid, t0;",
      "mov.u32 t0, %tid.x; mov.u32 t1, %tid.y; mad.lo.s32 t0, t1, <0|1|$n>, t0;",
      "mov.u32 t0, %tid.x; mov.u32 t1, %tid.<y|z>; mad.lo.s32 t0, t0, <0|$n>, t1;",
      "add.s32 t0, tid, <$U|250|65530>; and.b32 t0, t0, <31|255>;",
      "add.s32 t0, tid, 65530; cvt.u16.u32 e0, t0; cvt.u32.u8 t0, e0;",
      "add.s32 t0, tid, argument; add.s32 t0, t0, minus_argument;",
      "add.s32 t0, tid, <-1|-5|1>; max.s32 t0, t0, 0; min.s32 t0, t0, <20|63>;",
      "selp.b32 t0, tid, <gid|0|lane>, $P;",
      "and.b32 t0, $R, <3|1023>;",
  };
  emit(w, "%s", PICK(w, indices));
  if (s.counters && one_in(w, 2))
    emit(w, "mad.lo.s32 t0, i%d, <1|$n|32|128>, t0;", 31 - __builtin_clz(s.counters));
}

// The index wraps round in the lanes that the guard turns off, or just misses doing so.
static void write_wrapping_load(writer *w) {
  if (one_in(w, 2))
    emit(w, "sub.u32 t0, <tid|gid>, <$n|20>; setp.lt.u32 c0, t0, <50|4096>;"
            "mul.wide.u32 q0, t0, 4;");
  else
    emit(w, "add.s32 t0, tid, 0x7fffffeb; setp.ge.s32 c0, t0, 0; mul.wide.s32 q0, t0, 4;"
            "sub.s64 q0, q0, 0x1ffffff00;");
  emit(w, "add.s64 q0, in, q0; @c0 ld.global.u32 $R, [q0];");
}

bool write_load(writer *w, scope s) {
  if (!uses(w, USES_LOADS)) return false;
  if (one_in(w, 8)) {
    write_wrapping_load(w);
    return true;
  }
  const access *a = choose_access(w, choose_size(w));
  write_index(w, s);
  if (one_in(w, 5))
    emit(w, "sub.s32 t0, $n, t0; mul.wide.s32 q0, t0, %u;", a->bytes);
  else if (one_in(w, 4))
    emit(w, "cvt.<s64.s32|u64.u32> q0, t0; shl.b64 q0, q0, %d;", __builtin_ctz(a->bytes));
  else
    emit(w, "mul.wide.<s|u>32 q0, t0, %u;", a->bytes);
  emit(w, "add.s64 q0, in, q0;");
  // Neighbouring loads, as of the fields of a structure.
  for (unsigned i = 0, count = one_in(w, 4) ? 3 : 1; i < count; i++)
    emit(w, "<|||@$P >ld.global<|.nc>.%s, [q0+%u];", a->load, i * a->bytes);
  return true;
}

// Sets t0 to a number below 2 * `count` + 8 that no other value of `thread` gives.
static void write_own_index(writer *w, layout array, const char *thread, uint32_t count) {
  switch (array.kind) {
  case REVERSED: emit(w, "sub.s32 t0, %u, %s;", count - 1, thread); break;
  case SPREAD: emit(w, "mad.lo.s32 t0, %s, 2, 1;", thread); break;
  case SWIZZLED: emit(w, "xor.b32 t0, %s, %d;", thread, count > 4 ? 5 : 1); break;
  case TRANSPOSED:
    emit(w, "rem.u32 t0, %1$s, 3; div.u32 t1, %1$s, 3; mad.lo.s32 t0, t0, %2$u, t1;", thread,
         (uint32_t)divide_up(count, 3));
    break;
  default: emit(w, "mov.u32 t0, %s;", thread);
  }
}

// Sets q0 to the thread's element in some row of a global array.
static void write_global_element(writer *w, scope s, unsigned index) {
  layout array = w->global[index];
  write_own_index(w, array, "gid", w->grid_threads);
  if (one_in(w, 2)) {
    if (s.counters && one_in(w, 2))
      emit(w, "and.b32 t1, i%d, %d;", __builtin_ctz(s.counters), ARRAY_ROWS - 1);
    else
      emit(w, "and.b32 t1, <$U|$R>, %d;", ARRAY_ROWS - 1);
    emit(w, "mad.lo.s32 t0, t1, %d, t0;", 4 * MAX_GRID_THREADS);
  }
  emit(w, "mul.wide.<s|u>32 q0, t0, %u; add.s64 q0, q0, out; add.s64 q0, q0, %u;",
       array.element_bytes, ARRAYS_AT + index * ARRAY_BYTES);
}

bool write_array_access(writer *w, scope s) {
  if (!uses(w, USES_ARRAYS)) return false;
  unsigned index = below(w, GLOBAL_ARRAYS);
  write_global_element(w, s, index);
  write_access(w, ".global", w->global[index].element_bytes);
  return true;
}

void write_shared_element(writer *w) {
  write_own_index(w, w->shared, "tid", w->threads);
  emit(w, "mov.u32 t1, own; mad.lo.s32 t0, t0, %u, t1; cvt.u64.u32 q0, t0;",
       w->shared.element_bytes);
}

bool write_shared_access(writer *w, scope s) {
  (void)s;
  if (!uses(w, USES_SHARED)) return false;
  write_shared_element(w);
  if (uses(w, USES_LOCAL) && one_in(w, 4))
    emit(w, "cvta.shared.u64 q0, q0; cvta.local.u64 q1, frame; selp.b64 q0, q0, q1, $P;"
            "<ld.u32 $R, [q0]|st.u32 [q0], $R>;");
  else if (one_in(w, 2))
    emit(w, "<ld.shared.u32 $R, [t0]|st.shared.u32 [t0], $R|ld.shared.f32 $F, [t0]>;");
  else
    write_access(w, ".shared", w->shared.element_bytes);
  return true;
}

bool write_local_access(writer *w, scope s) {
  if (!uses(w, USES_LOCAL)) return false;
  unsigned bytes = choose_size(w);
  if (s.counters && one_in(w, 2))
    emit(w, "mov.u32 t0, i%d;", __builtin_ctz(s.counters));
  else
    emit(w, "mov.u32 t0, <$n|$n|$U|$R|tid>;");
  emit(w, "and.b32 t0, t0, %u; mul.wide.u32 q0, t0, %u; add.s64 q0, q0, frame;",
       LOCAL_BYTES / bytes - 1, bytes);
  write_access(w, ".local", bytes);
  return true;
}

// Each operation has counters of its own, since different ones do not commute.
static void write_contended_atomic(writer *w) {
  static const struct {
    const char *operation, *preparation, *value, *result;
  } updates[] = {
      {"add.u32", "", "$r", "t3"},
      {"min.s32", "", "$r", "t3"},
      {"max.u32", "", "$r", "t3"},
      {"xor.b32", "", "$r", "t3"},
      {"or.b32", "shl.b32 t2, 1, $R;", "t2", "t3"},
      {"inc.u32", "", "1000", "t3"},
      {"add.u64", "", "$d", "q1"},
      {"add.f32", "and.b32 t2, $R, 3; cvt.rn.f32.u32 y0, t2;", "y0", "y0"},
  };
  unsigned kind = below(w, COUNT_OF(updates));
  bool is_shared = uses(w, USES_SHARED | USES_BARRIERS) && one_in(w, 2);
  emit(w, "%sand.b32 t0, <0|$U|$R|tid>, 3; mad.lo.s32 t0, t0, 8, %u; cvt.u64.u32 q0, t0;",
       updates[kind].preparation, kind * 32);
  if (is_shared)
    emit(w, "mov.u64 q1, counters; add.s64 q0, q0, q1;");
  else
    emit(w, "add.s64 q0, q0, out; add.s64 q0, q0, %d;", COUNTERS_AT);
  const char *space = is_shared ? "shared" : "global";
  if (one_in(w, 2))
    emit(w, "<||@$P >red.%s.%s [q0], %s;", space, updates[kind].operation, updates[kind].value);
  else
    emit(w, "<||@$P >atom.%s.%s %s, [q0], %s;", space, updates[kind].operation,
         updates[kind].result, updates[kind].value);
}

bool write_atomic(writer *w, scope s) {
  if (!uses(w, USES_ATOMICS)) return false;
  unsigned index = below(w, GLOBAL_ARRAYS);
  if (w->global[index].element_bytes < 4 || !one_in(w, 3)) {
    write_contended_atomic(w);
    return true;
  }
  write_global_element(w, s, index);
  if (one_in(w, 4))
    emit(w,
         "ld.global.u32 t0, [q0]; selp.b32 t0, t0, $R, $P; atom.global.cas.b32 $R, [q0], t0, $r;");
  else
    emit(w, "atom.global.<add.u32|exch.b32|and.b32|max.s32|dec.u32|inc.u32> $R, [q0], $r;");
  return true;
}
