// Which blocks run, and that all work makes progress.
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "fixture.h"

static void every_block_runs_once(void **state) {
  static const uint32_t grids[][3] = {
      {1, 1, 1}, {2, 1, 1}, {100003, 1, 1}, {1, 977, 3}, {37, 41, 43}};
  fixture *f = *state;
  for (unsigned i = 0; i < COUNT_OF(grids); i++) {
    uint32_t blocks = grids[i][0] * grids[i][1] * grids[i][2];
    memset((void *)f->words, 0, (blocks + 1) * sizeof(uint32_t));
    device_launch launch = fixture_launch(f, "count", 1, 1, 0);
    memcpy(launch.grid, grids[i], sizeof launch.grid);
    expect_success(f, launch);
    for (uint32_t block = 0; block <= blocks; block++)
      assert_int_equal(f->words[block], block < blocks);
  }
}

static void work_is_done_though_nobody_waits(void **state) {
  fixture *f = *state;
  for (unsigned i = 1; i <= 20; i++) {
    rig_work work = {0};
    rig_start(f->device, fixture_launch(f, "count", 5, 1, 0), &work);
    while (!work.is_done) sched_yield();
    assert_int_equal(f->words[4], i);
  }
  expect_success(f, fixture_launch(f, "count", 1, 1, 0));
}

typedef struct client {
  device *device;
  device_launch launch;
  pthread_t thread;
} client;

enum { CLIENTS = 4, LAUNCHES_EACH = 2000 };

static void *launch_many(void *context) {
  const client *c = context;
  for (unsigned i = 0; i < LAUNCHES_EACH; i++) rig_run(c->device, c->launch);
  return NULL;
}

static void many_threads_launch_and_wait(void **state) {
  fixture *f = *state;
  client clients[CLIENTS];
  device_launch launch = fixture_launch(f, "count", 3, 1, 0);
  for (client *c = clients; c < clients + CLIENTS; c++) {
    *c = (client){.device = f->device, .launch = launch};
    assert_int_equal(pthread_create(&c->thread, NULL, launch_many, c), 0);
  }
  for (client *c = clients; c < clients + CLIENTS; c++) pthread_join(c->thread, NULL);
  assert_int_equal(f->words[2], CLIENTS * LAUNCHES_EACH);
}

static void blocks_wait_for_earlier_ones(void **state) {
  enum { BLOCKS = 20000 };
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "chain", BLOCKS, 1, 0));
  assert_int_equal(f->words[BLOCKS - 1], BLOCKS);
}

static void a_wait_need_not_be_volatile(void **state) {
  fixture *f = *state;
  expect_success(f, fixture_launch(f, "wait_loosely", 3, 1, 0));
  assert_int_equal(f->words[0], 1);
}

static void expect_meeting(fixture *f, uint32_t blocks, uint32_t threads, bool is_cooperative) {
  device_launch launch = fixture_launch(f, "meet", blocks, threads, 3);
  launch.cooperative = is_cooperative;
  expect_success(f, launch);
  assert_int_equal(f->words[0], is_cooperative ? 0 : 3 * blocks);
  for (uint32_t block = 0; block < blocks; block++) assert_int_equal(f->words[1 + block], block);
}

static void as_many_blocks_as_a_gpu_holds_can_meet(void **state) {
  expect_meeting(*state, 132 * 32, 8, false);
}

static void a_cooperative_grid_has_a_workspace(void **state) {
  expect_meeting(*state, 200, 70, true);
}

static void no_more_blocks_start_than_a_gpu_holds(void **state) {
  enum { RESIDENT = 132 * 2, BLOCKS = 1000 };
  fixture *f = *state;
  device_launch launch = fixture_launch(f, "await_flag", BLOCKS, 1, 0);
  launch.dynamic_shared = 100 * 1024;
  rig_work work = {0};
  rig_start(f->device, launch, &work);
  while (f->words[1] < RESIDENT) sched_yield();
  for (unsigned i = 0; i < 100; i++) expect_success(f, fixture_launch(f, "halve", 1, 1, 0));
  uint32_t started = f->words[1];
  f->words[0] = 1;
  rig_wait(f->device, &work);
  assert_in_range(started, RESIDENT, RESIDENT * 2);
  assert_int_equal(f->words[1], BLOCKS);
}

static void an_urgent_launch_can_wait_for_a_lowly_one(void **state) {
  fixture *f = *state;
  device_launch urgent = fixture_launch(f, "await_flag", 10000, 32, 0);
  urgent.priority = -5;
  rig_work work = {0};
  rig_start(f->device, urgent, &work);
  while (!f->words[1]) sched_yield();
  expect_success(f, fixture_launch(f, "set_flag", 1, 1, 0));
  rig_wait(f->device, &work);
  assert_int_equal(f->words[1], 10000 * 32);
}

static void a_kernel_can_wait_for_a_large_copy(void **state) {
  enum { BYTES = 2 << 20 };
  fixture *f = *state;
  uint32_t *source = rig_allocate(f->device, BYTES);
  source[0] = 7;
  rig_work kernel = {0}, copy = {0};
  rig_start(f->device, fixture_launch(f, "await_flag", 8, 1, 0), &kernel);
  while (f->words[1] < 8) sched_yield();
  device_transfer transfer = {.to = {.address = (uint64_t)f->words},
                              .from = {.address = (uint64_t)source},
                              .width = BYTES,
                              .height = 1,
                              .depth = 1};
  f->device->ops->transfer(f->device, &transfer, rig_completion(&copy));
  rig_wait(f->device, &kernel);
  rig_wait(f->device, &copy);
  assert_int_equal(f->words[0], 7);
  rig_release(f->device, source, BYTES);
}

static void clusters_share_memory_between_barriers(void **state) {
  enum { BLOCKS = 240, STEPS = 7 };
  fixture *f = *state;
  for (uint32_t size = 1; size <= 16; size += 5) {
    device_launch launch = fixture_launch(f, "pass_round", BLOCKS / size * size, 40, STEPS);
    launch.cluster[0] = size;
    expect_success(f, launch);
    for (uint32_t block = 0; block < launch.grid[0]; block++)
      assert_int_equal(f->words[block], block / size * size + (block + STEPS) % size);
  }
}

static void a_cluster_does_not_wait_for_blocks_that_exited(void **state) {
  fixture *f = *state;
  device_launch launch = fixture_launch(f, "leave_cluster", 12, 33, 0);
  launch.cluster[0] = 4;
  expect_success(f, launch);
  assert_int_equal(f->words[0], 6 * 33);
}

// Half of the subnormal 5 is a tie, which goes to 2.
static void kernels_and_the_program_keep_their_own_rounding(void **state) {
  fixture *f = *state;
  fesetround(FE_UPWARD);
  for (unsigned i = 0; i < 100; i++) {
    expect_success(f, fixture_launch(f, "halve", 1, 1, 5));
    assert_int_equal(f->words[0], 2);
  }
  assert_int_equal(fegetround(), FE_UPWARD);
  fesetround(FE_TONEAREST);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(kernels_and_the_program_keep_their_own_rounding),
      DEVICE_TEST(every_block_runs_once),
      DEVICE_TEST(work_is_done_though_nobody_waits),
      DEVICE_TEST(many_threads_launch_and_wait),
      DEVICE_TEST(blocks_wait_for_earlier_ones),
      DEVICE_TEST(a_wait_need_not_be_volatile),
      DEVICE_TEST(as_many_blocks_as_a_gpu_holds_can_meet),
      DEVICE_TEST(a_cooperative_grid_has_a_workspace),
      DEVICE_TEST(no_more_blocks_start_than_a_gpu_holds),
      DEVICE_TEST(an_urgent_launch_can_wait_for_a_lowly_one),
      DEVICE_TEST(a_kernel_can_wait_for_a_large_copy),
      DEVICE_TEST(clusters_share_memory_between_barriers),
      DEVICE_TEST(a_cluster_does_not_wait_for_blocks_that_exited),
  };
  return fixture_run("scheduling.ptx", tests, COUNT_OF(tests));
}
