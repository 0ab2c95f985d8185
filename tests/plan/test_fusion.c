// The fusion pass, on stages that are only a number of words and whether they may be fused.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "plan/fusion.h"

enum { ON_HOST = -1, MOST_STAGES = 4 };

typedef struct graph {
  arena arena;
  plan_fusion fusion;
  plan_group *groups[MOST_STAGES];
} graph;

static plan_merger add_words(void *context, arena *scratch, void *from, void *to) {
  (void)scratch;
  int64_t first = *(int64_t *)from, second = *(int64_t *)to, words = first + second;
  if (first == ON_HOST || second == ON_HOST) return (plan_merger){0};
  return (plan_merger){arena_copy(context, &words, sizeof words), {.words = words}};
}

// A pair is "01" if stage 0 feeds stage 1, or "0=1" for siblings. The result has a letter for each
// stage, which is the same for those in one kernel.
static void check(int64_t *words, const char *const *pairs, const char *expected) {
  graph g = {.fusion = {&g.arena, .context = &g.arena, .propose = add_words}};
  for (int i = 0; i < MOST_STAGES; i++) g.groups[i] = plan_new_group(&g.fusion, &words[i]);
  for (; *pairs; pairs++) {
    const char *pair = *pairs;
    if (pair[1] == '=')
      plan_add_siblings(&g.fusion, g.groups[pair[0] - '0'], g.groups[pair[2] - '0']);
    else
      plan_add_feed(&g.fusion, g.groups[pair[0] - '0'], g.groups[pair[1] - '0']);
  }
  plan_fuse(&g.fusion);
  char kernels[MOST_STAGES + 1] = "", next = 'a';
  for (int i = 0; i < MOST_STAGES; i++) {
    int first = 0;
    while (plan_kernel_of(g.groups[first]) != plan_kernel_of(g.groups[i])) first++;
    kernels[i] = (char)(first == i ? next++ : kernels[first]);
  }
  assert_string_equal(kernels, expected);
  arena_free(&g.arena);
}

#define WORDS(...) ((int64_t[MOST_STAGES]){__VA_ARGS__})
#define PAIRS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void a_chain_is_cut_where_it_no_longer_fits(void **state) {
  (void)state;
  int64_t third = plan_widest_item(NULL) / 3;
  check(WORDS(1, 1, 1, 1), PAIRS("01", "12", "23"), "aaaa");
  check(WORDS(third, third, third, third), PAIRS("01", "12", "23"), "aaab");
  check(WORDS(third, third, third, third), PAIRS("23", "12", "01"), "abbb");
}

static void no_kernel_waits_for_itself(void **state) {
  (void)state;
  check(WORDS(1, ON_HOST, 1, 1), PAIRS("01", "02", "13", "23"), "abac");
  check(WORDS(1, ON_HOST, 1, ON_HOST), PAIRS("01", "12", "2=0"), "abcd");
}

static void a_closed_detour_lets_its_ends_merge(void **state) {
  (void)state;
  check(WORDS(1, 1, 1, ON_HOST), PAIRS("02", "01", "12"), "aaab");
}

static void siblings_share_a_kernel(void **state) {
  (void)state;
  check(WORDS(ON_HOST, 1, 1, 1), PAIRS("01", "02", "03", "1=2", "2=3"), "abbb");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_chain_is_cut_where_it_no_longer_fits),
      cmocka_unit_test(no_kernel_waits_for_itself),
      cmocka_unit_test(a_closed_detour_lets_its_ends_merge),
      cmocka_unit_test(siblings_share_a_kernel),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
