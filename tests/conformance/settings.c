// The code around instructions whose operands cannot be arbitrary or whose results cannot be seen.
//
// `$` stands for the instruction's state space. What is left in %x is recorded. The kernel sets:
//   %at, %at32  the thread's cell, in the instruction's space; in the other block of the cluster
//               for shared::cluster
//   %bar        its mbarrier, likewise, and %own_bar, the one in its own block
//   %from       a cell to copy from        %bytes   how many the instruction writes
//   %any        a generic address of global, shared or local memory, by thread
//   %line       128 spare bytes            %count   3 to 6
//   %odd        0 or 1                     %low     whether it is in the first half of the block
#include "conformance.h"

#define TYPE(name) (IR_WORD_COUNT + IR_##name)

#define START "mbarrier.init.shared.b64 [%own_bar], %count;"
#define END "mbarrier.inval.shared.b64 [%own_bar];"
#define ARRIVE "mbarrier.arrive.shared.b64 _, [%own_bar];"
#define EXPECT "mbarrier.expect_tx.relaxed.cta.shared.b64 [%own_bar], 16;"
#define COMPLETE "mbarrier.complete_tx.relaxed.cta.shared.b64 [%own_bar], 16;"
#define LOOK                                                                                       \
  "mbarrier.test_wait.parity.shared.b64 %p, [%own_bar], 0; selp.b64 %w, 1, 0, %p;"                 \
  "mad.lo.u64 %x, %x, 2, %w;"
// The phases that twelve more arrivals go through show the counts in an mbarrier.
#define DRAIN                                                                                      \
  "mov.u32 %n, 12; again:" LOOK ARRIVE                                                             \
  "sub.u32 %n, %n, 1; setp.ne.u32 %p, %n, 0; @%p bra again;" END
#define ARRIVE_THRICE START "mbarrier.arrive.shared.b64 %token, [%own_bar];" ARRIVE ARRIVE

#define AWAITS_BYTES                                                                               \
  .prepare = "mbarrier.init.shared.b64 [%own_bar], 1;"                                             \
             "mbarrier.arrive.expect_tx.shared.b64 _, [%own_bar], %bytes; fence.proxy.async;",     \
  .after = "again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p, [%own_bar], 0;"         \
           "@!%p bra again;" END
#define AWAITS_GROUP                                                                               \
  .prepare = "fence.sc.gpu; fence.proxy.async;",                                                   \
  .after = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; fence.proxy.async;"

#define ARRIVES .given = {"[%bar]", "1|2"}, .prepare = START, .after = DRAIN, .hides_result = true
#define ARRIVES_EXPECTING                                                                          \
  .given = {"[%bar]", "16"}, .prepare = START, .after = LOOK ARRIVE ARRIVE LOOK COMPLETE DRAIN,    \
  .hides_result = true
#define WAITS_FOR(phase) .given = {"[%bar]", phase, "100"}, .prepare = ARRIVE_THRICE, .after = END

static const setting settings[] = {
    {IR_OP_LOP3, .given = {[3] = "0x96|0xe8|0xca|0x1b|0x40|0x7d|0xd2"}},
    {IR_OP_FNS, .given = {NULL, "%n", "%m"},
     .before = "and.b32 %n, %thread, 31; shr.u32 %m, %thread, 6; sub.s32 %m, %m, 20;"},

    {IR_OP_CVTA, IR_W_TO, .given = {"%w"}, .before = "cvta$.u64 %w, %at;",
     .after = "ld$.b64 %x, [%d0];", .hides_result = true},
    {IR_OP_CVTA, .given = {"%at"}, .after = "ld.b64 %x, [%d0];", .hides_result = true},
    {IR_OP_ISSPACEP, IR_W_SHARED_CLUSTER, .given = {"%w"},
     .before = "cvta$.u64 %w, %at; selp.b64 %w, %w, %any, %low;"},
    {IR_OP_ISSPACEP, .given = {"%any"}},
    {IR_OP_MAPA, TYPE(U32), .given = {"%at32", "%odd"}, .after = "ld$.b64 %x, [%d0];",
     .hides_result = true},
    {IR_OP_MAPA, .given = {"%at", "%odd"}, .after = "ld$.b64 %x, [%d0];", .hides_result = true},
    {IR_OP_GETCTARANK, TYPE(U32), .given = {"%at32"}},
    {IR_OP_GETCTARANK, .given = {"%at"}},

    {IR_OP_CP_ASYNC, IR_W_CG, .given = {"[%at]", "[%from]", "16", "%count|%low"},
     .after = "cp.async.wait_all;"},
    {IR_OP_CP_ASYNC, .given = {"[%at]", "[%from]", "4|8|16", "%odd|%low"},
     .after = "cp.async.commit_group; cp.async.wait_group 0;"},
    {IR_OP_CP_ASYNC_WAIT, .given = {"0"}},
    {IR_OP_CP_ASYNC_ARRIVE, .given = {"[%bar]"}, .prepare = START,
     .after = "cp.async.wait_all; nanosleep.u32 20000;" DRAIN},
    {IR_OP_CP_BULK, IR_W_BULK_GROUP, .given = {"[%at]", "[%from]", "16"}, AWAITS_GROUP},
    {IR_OP_CP_BULK, .given = {"[%at]", "[%from]", "16", "[%bar]", "%peer_bit"}, AWAITS_BYTES},
    {IR_OP_CP_REDUCE_BULK, IR_W_BULK_GROUP, .given = {"[%at]", "[%from]", "16"}, AWAITS_GROUP},
    {IR_OP_CP_REDUCE_BULK, .given = {"[%at]", "[%from]", "16", "[%bar]"}, AWAITS_BYTES},
    {IR_OP_CP_BULK_WAIT, .given = {"0"}},
    {IR_OP_ST_ASYNC, .given = {"[%at]", NULL, "[%bar]"}, AWAITS_BYTES},
    {IR_OP_RED_ASYNC, .given = {"[%at]", NULL, "[%bar]"}, AWAITS_BYTES},

    {IR_OP_MBARRIER_INIT, .given = {"[%bar]", "%count"}, .after = DRAIN},
    {IR_OP_MBARRIER_INVAL, .given = {"[%bar]"}, .prepare = START ARRIVE, .after = START DRAIN},
    {IR_OP_MBARRIER_EXPECT_TX, .given = {"[%bar]", "16"}, .prepare = START ARRIVE ARRIVE,
     .after = ARRIVE LOOK COMPLETE DRAIN},
    {IR_OP_MBARRIER_COMPLETE_TX, .given = {"[%bar]", "16"},
     .prepare = START EXPECT ARRIVE ARRIVE ARRIVE, .after = DRAIN},
    {IR_OP_MBARRIER_ARRIVE, IR_W_EXPECT_TX, ARRIVES_EXPECTING},
    {IR_OP_MBARRIER_ARRIVE, ARRIVES},
    {IR_OP_MBARRIER_ARRIVE_DROP, IR_W_EXPECT_TX, ARRIVES_EXPECTING},
    {IR_OP_MBARRIER_ARRIVE_DROP, ARRIVES},
    {IR_OP_MBARRIER_TEST_WAIT, IR_W_PARITY, WAITS_FOR("%odd")},
    {IR_OP_MBARRIER_TEST_WAIT, WAITS_FOR("%token")},
    {IR_OP_MBARRIER_TRY_WAIT, IR_W_PARITY, WAITS_FOR("%odd")},
    {IR_OP_MBARRIER_TRY_WAIT, WAITS_FOR("%token")},
    {IR_OP_MBARRIER_PENDING_COUNT, .given = {"%token"},
     .prepare = START "mbarrier.arrive.noComplete.shared.b64 %token, [%own_bar], 2;", .after = END},

    {IR_OP_BAR, IR_W_ARRIVE, .given = {"2", "128"}, .before = "@%low",
     .after = "@!%low barrier.sync 2, 128; barrier.sync 0;"},
    {IR_OP_BAR, .given = {"1", "128"}},
    {IR_OP_BARRIER_CLUSTER, IR_W_ARRIVE, .after = "barrier.cluster.wait;"},
    {IR_OP_BARRIER_CLUSTER, .before = "barrier.cluster.arrive;"},
    {IR_OP_SHFL, .given = {[3] = "-1"}},

    {IR_OP_PREFETCH_BULK, .given = {"[%line]", "16"}},
    {IR_OP_APPLYPRIORITY, .given = {"[%line]", "128"}},
    {IR_OP_DISCARD, .given = {"[%line]", "128"}},
    {IR_OP_CREATEPOLICY, IR_W_RANGE, .given = {"[%line]", "64", "128"}, .hides_result = true},
    {IR_OP_CREATEPOLICY, IR_W_CVT, .given = {"%policy"}, .hides_result = true},
    {IR_OP_CREATEPOLICY, .given = {"0.5"}, .hides_result = true},
    {IR_OP_PMEVENT, .given = {"1"}},
    {IR_OP_NANOSLEEP, .given = {"100"}},
    {IR_OP_ALLOCA, .given = {"24", "8"},
     .after = "st.local.u32 [%d0 + 16], %thread; ld.local.u32 %n, [%d0 + 16]; cvt.u64.u32 %x, %n;",
     .hides_result = true},
    {IR_OP_STACKSAVE, .after = "stackrestore.u64 %d0;", .hides_result = true},
    {IR_OP_STACKRESTORE, .given = {"%w"}, .before = "stacksave.u64 %w;"},
};

const setting *setting_of(const ir_form *form) {
  static const setting none = {0};
  for (const setting *s = settings; s < settings + COUNT_OF(settings); s++)
    if (s->op == form->op &&
        (!s->when || ir_has(form, s->when) || s->when == IR_WORD_COUNT + (unsigned)form->types[0]))
      return s;
  return &none;
}
