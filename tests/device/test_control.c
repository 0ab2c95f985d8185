// How the threads of a block part, meet and wait for each other.
#include <string.h>

#include "fixture.h"

static void lanes_reconverge_after_a_loop(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "rejoin", 1, 40, 0));
  for (uint32_t t = 0; t < 40; t++) assert_int_equal(f->words[t], t < 32 ? 0xffffffff : 0xff);
}

static void warps_keep_roughly_in_step(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "in_step", 1, 64, 100));
  for (uint32_t t = 0; t < 64; t++) assert_int_equal(f->words[t], t ^ 32);
}

static void an_irreducible_loop_runs(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "two_entries", 1, 50, 0));
  for (uint32_t t = 0; t < 50; t++) assert_int_equal(f->words[t], (t / 2 + 1) * 101 - t % 2);
}

static void a_shuffle_waits_for_a_lane_that_has_yielded(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "late_lane", 1, 32, 5000));
  for (uint32_t t = 0; t < 32; t++) assert_int_equal(f->words[t], 5000);
}

// Of each eight lanes, 1, 3, 4 and 5 vote yes, and 2 and 6 exit.
static void lanes_meet_across_instructions_and_calls(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "vote_apart", 1, 32, 0));
  for (uint32_t t = 0; t < 32; t++) assert_int_equal(f->words[t], t % 4 == 2 ? 0 : 0x3a3a3a3a);
}

static void a_barrier_does_not_wait_for_exited_threads(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "count_survivors", 1, 200, 75));
  for (uint32_t t = 0; t < 200; t++) assert_int_equal(f->words[t], t < 75 ? 37 : 0);
}

static void named_barriers_join_some_warps(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "produce", 1, 96, 100));
  for (uint32_t t = 0; t < 96; t++) assert_int_equal(f->words[t], t < 32 ? 5050 : 0);
}

static void threads_can_spin_on_later_lanes_and_warps(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "take_turns", 1, 100, 0));
  for (uint32_t t = 0; t < 100; t++) assert_int_equal(f->words[1 + t], 99 - t);
}

static void a_wait_inside_a_wait_lets_other_lanes_run(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "nested_waits", 1, 32, 0));
  assert_int_equal(f->words[0], 32);
}

static void a_call_that_has_returned_takes_no_stack(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "recurse_after_large_frame", 1, 1, 20));
  assert_int_equal(f->words[0], 210);
}

static void recursion_goes_as_deep_as_the_stack_limit_allows(void **state) {
  enum { DEPTH = 500 };
  fixture *f = *state;
  expect_fault(f, "recurse", 40, DEPTH, IR_FAULT_STACK);
  assert_true(f->device->ops->set_limit(f->device, DEVICE_LIMIT_STACK, 32 * 1024));
  expect_success(f, fixture_launch(f, "recurse", 1, 40, DEPTH));
  for (uint32_t t = 0; t < 40; t++)
    assert_int_equal(f->words[t], (DEPTH + t) * (DEPTH + t + 1) / 2);
  expect_fault(f, "recurse", 40, 1000000, IR_FAULT_STACK);
}

static void a_deadlock_is_a_fault(void **state) {
  expect_fault(*state, "two_barriers", 64, 0, IR_FAULT_DEADLOCK);
  // Compiled code may instead run such a shuffle with the lanes that it has.
  if (strcmp(((fixture *)*state)->device->name, "ref") == 0)
    expect_fault(*state, "absent_lanes", 64, 0, IR_FAULT_DEADLOCK);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(lanes_reconverge_after_a_loop),
      DEVICE_TEST(warps_keep_roughly_in_step),
      DEVICE_TEST(an_irreducible_loop_runs),
      DEVICE_TEST(a_shuffle_waits_for_a_lane_that_has_yielded),
      DEVICE_TEST(lanes_meet_across_instructions_and_calls),
      DEVICE_TEST(a_barrier_does_not_wait_for_exited_threads),
      DEVICE_TEST(named_barriers_join_some_warps),
      DEVICE_TEST(threads_can_spin_on_later_lanes_and_warps),
      DEVICE_TEST(a_call_that_has_returned_takes_no_stack),
      DEVICE_TEST(a_wait_inside_a_wait_lets_other_lanes_run),
      DEVICE_TEST(recursion_goes_as_deep_as_the_stack_limit_allows),
      DEVICE_TEST(a_deadlock_is_a_fault),
  };
  return fixture_run("control.ptx", tests, COUNT_OF(tests));
}
