// The frame around the statements: a kernel's shape, its functions, and how each starts and ends.
#include <stdlib.h>
#include <string.h>

#include "writer.h"

static const scope whole_block = {.is_uniform = true, .mask = FULL_MASK};

static void choose_shape(writer *w, random_kernel *kernel) {
  static const uint32_t blocks[][3] = {
      {32, 1, 1}, {64, 1, 1}, {64, 1, 1}, {128, 1, 1}, {256, 1, 1}, {96, 1, 1}, {1, 1, 1},
      {7, 1, 1},  {33, 1, 1}, {48, 1, 1}, {100, 1, 1}, {16, 16, 1}, {32, 4, 1}, {8, 8, 1},
      {16, 3, 1}, {5, 7, 1},  {24, 4, 1}, {1, 40, 1},  {4, 4, 4},   {3, 5, 7},  {16, 2, 3},
      {8, 1, 5},  {2, 9, 2},  {17, 2, 1}, {64, 2, 1}};
  static const uint32_t grids[][3] = {{1, 1, 1}, {2, 1, 1}, {3, 1, 1}, {2, 2, 1}, {1, 2, 3}};
  static const uint32_t largest[3] = {1024, 1, 1};
  bool is_largest = one_in(w, 60);
  memcpy(kernel->block, is_largest ? largest : PICK(w, blocks), sizeof kernel->block);
  memcpy(kernel->grid, grids[below(w, is_largest ? 2 : COUNT_OF(grids))], sizeof kernel->grid);
  w->threads = kernel->block[0] * kernel->block[1] * kernel->block[2];
  w->grid_threads = w->threads * kernel->grid[0] * kernel->grid[1] * kernel->grid[2];
}

static void choose_features(writer *w) {
  static const struct {
    feature feature;
    unsigned percent;
  } chances[] = {{USES_WIDE, 50},       {USES_FLOAT, 50},  {USES_DOUBLE, 25}, {USES_LOADS, 70},
                 {USES_ARRAYS, 60},     {USES_SHARED, 50}, {USES_LOCAL, 25},  {USES_ATOMICS, 30},
                 {USES_DIVERGENCE, 80}, {USES_LOOPS, 80},  {USES_GOTO, 30},   {USES_EXITS, 25},
                 {USES_BARRIERS, 45},   {USES_WARPS, 40},  {USES_WAITS, 15},  {USES_CALLS, 20},
                 {USES_SPLIT_SYNC, 25}};
  for (unsigned i = 0; i < COUNT_OF(chances); i++)
    if (below(w, 100) < chances[i].percent) w->features |= chances[i].feature;
  for (unsigned i = 0; i < GLOBAL_ARRAYS; i++) {
    w->global[i].element_bytes = one_in(w, 2) ? 4 : 1U << below(w, 5);
    w->global[i].kind = one_in(w, 2) ? IN_ORDER : below(w, LAYOUT_KINDS);
  }
  w->shared.element_bytes = 4U << below(w, 3);
  w->shared.kind = one_in(w, 2) ? IN_ORDER : below(w, LAYOUT_KINDS);
}

static void write_declarations(writer *w) {
  emit_raw(w,
           "{\n  .reg .b32 r<8>, u<4>, t<4>, i<%1$d>, n<%1$d>, m<%1$d>;\n"
           "  .reg .b32 hash, tid, gid, lane, argument, minus_argument, depth;\n"
           "  .reg .b16 h<4>, e0;\n  .reg .b64 d<4>, q<2>, in, out, frame;\n"
           "  .reg .f32 f<4>, y0;\n  .reg .f64 x<4>;\n  .reg .pred p<4>, c<2>;\n  ",
           MAX_DEPTH);
  if (uses(w, USES_LOCAL)) emit(w, ".local .align 16 .b8 depot[%d];", LOCAL_BYTES);
  emit(w, "ld.param.u64 in, [input]; ld.param.u64 out, [output];"
          "ld.param.u32 argument, [plus]; ld.param.u32 minus_argument, [minus];");
}

static void write_thread_numbers(writer *w) {
  emit(w,
       "mov.u32 t0, %%tid.z; mov.u32 t1, %%ntid.y; mov.u32 t2, %%tid.y; mad.lo.s32 t0, t0, t1, t2;"
       "mov.u32 t1, %%ntid.x; mov.u32 t2, %%tid.x; mad.lo.s32 tid, t0, t1, t2;"
       "mov.u32 t0, %%ctaid.z; mov.u32 t1, %%nctaid.y; mov.u32 t2, %%ctaid.y;"
       "mad.lo.s32 t0, t0, t1, t2; mov.u32 t1, %%nctaid.x; mov.u32 t2, %%ctaid.x;"
       "mad.lo.s32 u0, t0, t1, t2; mad.lo.s32 gid, u0, %u, tid; mov.u32 lane, %%laneid;",
       w->threads);
  emit(w, "mov.u32 u1, argument; mad.lo.s32 u2, u0, 0x9e3779b1, argument; shr.u32 u3, u2, 7;");
}

// r0, r1, f0 and d0 have been set.
static void write_initial_values(writer *w) {
  emit(w,
       "mov.u32 hash, 0; mul.lo.s32 r2, gid, 0x2c1b3c6d; shr.u32 r3, r2, 13; mov.u32 r4, tid;"
       "mov.u32 r5, $u; xor.b32 r6, r0, r3; add.s32 r7, gid, $n;"
       "mov.b32 {h0, h1}, r0; mov.b32 {h2, h3}, r6;"
       "cvt.s64.s32 d1, r1; mov.b64 d2, {r2, r0}; cvt.u64.u32 d3, $U;"
       "mov.b32 f1, r1; cvt.rn.f32.u32 f2, tid; mov.f32 f3, 0f3FA00000;"
       "cvt.f64.f32 x0, f0; cvt.rn.f64.s32 x1, r0; mov.b64 x2, d0; mov.f64 x3, 0dBFE8000000000000;"
       "setp.lt.s32 p0, r2, 0; setp.lt.u32 p1, r0, r1; setp.lt.u32 p2, lane, <$n|16|25>;"
       "setp.lt.s32 p3, u2, 0;");
  if (!uses(w, USES_LOCAL)) return;
  emit(w, "mov.u64 frame, depot;");
  for (unsigned offset = 0; offset < LOCAL_BYTES; offset += 16)
    emit(w, "st.local.v4.u32 [frame+%u], {$R, $R, $R, $R};", offset);
}

static void write_recursion(writer *w) {
  unsigned skip = ++w->label_count;
  emit(w, "setp.eq.u32 c0, depth, 0; @c0 bra L%u; sub.u32 t0, depth, 1;", skip);
  write_call_of(w, (int)w->function_count);
  emit(w, "L%u:", skip);
}

static void write_function(writer *w) {
  unsigned index = w->function_count, end = ++w->label_count;
  w->needs_uniform[index] = one_in(w, 3);
  scope s = whole_block;
  if (!w->needs_uniform[index]) s = (scope){.mask = NO_MASK, .may_leave_alone = true};
  s.break_to = end;
  emit_raw(w,
           ".func (.param .b32 returned) function%u(.param .b64 input, .param .b64 output,\n"
           "  .param .b32 plus, .param .b32 minus, .param .b32 levels,\n"
           "  .param .align 8 .b8 values[16])\n",
           index);
  write_declarations(w);
  write_thread_numbers(w);
  emit(w, "ld.param.u32 depth, [levels]; ld.param.u32 r0, [values]; ld.param.f32 f0, [values+4];"
          "ld.param.u64 d0, [values+8]; cvt.u32.u64 r1, d0;");
  write_initial_values(w);
  w->budget = 8;
  write_statements(w, s, 3);
  if (one_in(w, 3)) write_recursion(w);
  write_statements(w, s, 3);
  emit(w, "L%u: mov.b32 t0, $F; xor.b32 hash, hash, t0;", end);
  for (unsigned i = 0; i < 8; i++) emit(w, "mad.lo.u32 hash, hash, 33, r%u;", i);
  emit(w, "st.param.b32 [returned], hash; ret;");
  emit_raw(w, "\n}\n\n");
  w->function_count++;
}

static bool has_shared_counters(const writer *w) {
  return uses(w, USES_SHARED | USES_BARRIERS | USES_ATOMICS);
}

// The threads share out the counters. Each has its address in t1 and its number in t0.
static void write_for_each_counter(writer *w, const char *body) {
  unsigned again = ++w->label_count, end = ++w->label_count;
  emit(w, "mov.u32 t0, tid; L%u: setp.ge.u32 c0, t0, %d; @c0 bra L%u;", again, SHARED_COUNTER_WORDS,
       end);
  emit(w, "mov.u32 t1, counters; mad.lo.s32 t1, t0, 4, t1; %s", body);
  emit(w, "add.u32 t0, t0, %u; bra L%u; L%u:", w->threads, again, end);
}

static void write_shared_initialisation(writer *w) {
  if (!uses(w, USES_SHARED)) return;
  write_shared_element(w);
  for (unsigned offset = 0; offset < w->shared.element_bytes; offset += 4)
    emit(w, "st.shared.u32 [t0+%u], $R;", offset);
  if (!uses(w, USES_BARRIERS)) return;
  emit(w, "mov.u32 t0, board; mad.lo.s32 t0, tid, 4, t0; st.shared.u32 [t0], gid;");
  if (!has_shared_counters(w)) return;
  write_for_each_counter(w, "st.shared.u32 [t1], 0;");
  emit(w, "bar.sync 0;");
}

static void write_results(writer *w) {
  if (has_shared_counters(w)) {
    emit(w, "bar.sync 0; sub.s32 t2, gid, tid; div.u32 t2, t2, %u;", w->threads);
    emit(w, "mad.wide.u32 q1, t2, %d, out; add.s64 q1, q1, %d;", SHARED_COUNTER_WORDS * 4,
         BLOCK_COUNTERS_AT);
    write_for_each_counter(
        w, "ld.shared.u32 t1, [t1]; mad.wide.u32 q0, t0, 4, q1; st.global.u32 [q0], t1;");
  }
  for (unsigned i = 0; i < 4; i++) {
    emit(w, "selp.b32 t0, %u, 0, p%u; xor.b32 hash, hash, t0;", 1U << i, i);
    emit(w, "mad.lo.u32 hash, hash, 33, u%u;", i);
  }
  // Folding keeps the kernel small, and leaves a compiler some results that nobody uses.
  emit(w, "mul.wide.u32 q0, gid, %d; add.s64 q0, q0, out; st.global.u32 [q0], hash;", RESULT_BYTES);
  for (unsigned i = 0; i < 4; i++) emit(w, "mad.lo.u32 t%u, r%u, 33, r%u;", i, 2 * i, 2 * i + 1);
  emit(w, "mad.lo.u32 t0, t0, 1089, t1; mad.lo.u32 t2, t2, 1089, t3;"
          "st.global.v2.u32 [q0+8], {t0, t2};");
  if (uses(w, USES_FLOAT)) emit(w, "st.global.v4.f32 [q0+16], {f0, f1, f2, f3};");
  if (uses(w, USES_WIDE))
    emit(w, "mov.b64 q1, {h0, h1, h2, h3}; mad.lo.u64 q1, q1, 33, d0; mad.lo.u64 q1, q1, 33, d1;"
            "mad.lo.u64 q1, q1, 33, d2; mad.lo.u64 q1, q1, 33, d3; st.global.u64 [q0+32], q1;");
  for (unsigned i = 0; i < 4 && uses(w, USES_DOUBLE); i++) {
    write_clean_double(w, i);
    emit(w, "st.global.f64 [q0+%u], x%u;", 40 + 8 * i, i);
  }
}

static void write_entry(writer *w) {
  emit_raw(w, ".visible .entry random(.param .u64 input, .param .u64 output, .param .u32 plus,\n"
              "  .param .u32 minus)\n");
  write_declarations(w);
  emit(w, "cvta.to.global.u64 in, in; cvta.to.global.u64 out, out; add.s64 in, in, %d;",
       RANDOM_INPUT_BYTES / 2);
  write_thread_numbers(w);
  emit(w, "mad.wide.u32 q0, gid, 4, in; ld.global.u32 r0, [q0]; ld.global.u32 r1, [q0+8192];"
          "ld.global.f32 f0, [q0+16384]; mov.b64 d0, {r1, r0};");
  write_initial_values(w);
  write_shared_initialisation(w);
  w->budget = 8 + (int)below(w, one_in(w, 8) ? 70 : 25);
  while (w->budget > 0) write_statements(w, whole_block, 8);
  write_results(w);
  emit_raw(w, "ret;\n}\n");
}

random_kernel random_kernel_make(uint64_t seed, const bool omitted[RANDOM_MAX_STATEMENTS]) {
  random_kernel kernel = {0};
  size_t length = 0;
  writer w = {.out = open_memstream(&kernel.ptx, &length), .random = seed, .omitted = omitted};
  if (!w.out) abort();
  w.random = next_random(&w.random);
  choose_shape(&w, &kernel);
  choose_features(&w);
  kernel.argument = special_word(&w.random);
  emit_raw(&w, "// seed %llu: grid (%u, %u, %u), block (%u, %u, %u), argument 0x%x\n",
           (unsigned long long)seed, kernel.grid[0], kernel.grid[1], kernel.grid[2],
           kernel.block[0], kernel.block[1], kernel.block[2], kernel.argument);
  emit_raw(&w, ".version 8.0\n.target sm_90\n.address_size 64\n\n");
  if (uses(&w, USES_SHARED))
    emit_raw(&w,
             ".shared .align 16 .b8 own[%u];\n.shared .align 4 .b8 board[%u];\n"
             ".shared .align 8 .b8 counters[%d];\n\n",
             (2 * w.threads + 8) * w.shared.element_bytes, w.threads * 4, SHARED_COUNTER_WORDS * 4);
  w.is_in_function = true;
  for (unsigned count = uses(&w, USES_CALLS) ? 1 + below(&w, MAX_FUNCTIONS) : 0; count; count--)
    write_function(&w);
  w.is_in_function = false;
  write_entry(&w);
  fclose(w.out);
  kernel.statement_count = w.statement_count;
  return kernel;
}

void random_fill_output(uint32_t *words) {
  random_fill(words, RANDOM_OUTPUT_BYTES / 4, 2);
  memset(words + COUNTERS_AT / 4, 0, EXCHANGE_AT - COUNTERS_AT);
}

void random_describe_offset(size_t offset, char *text, size_t size) {
  if (offset < COUNTERS_AT)
    snprintf(text, size, "byte %zu of the results of thread %zu", offset % RESULT_BYTES,
             offset / RESULT_BYTES);
  else if (offset < ARRAYS_AT)
    snprintf(text, size, "byte %zu of the output, among counters, locks and exchanges", offset);
  else
    snprintf(text, size, "byte %zu of array %zu", offset % ARRAY_BYTES,
             (offset - ARRAYS_AT) / ARRAY_BYTES);
}
