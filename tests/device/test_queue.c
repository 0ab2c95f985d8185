// Whose turn it is among jobs.
#include "device/host/queue.h"
#include "fixture.h"

static void urgent_jobs_get_most_turns_and_none_starves(void **state) {
  (void)state;
  enum { TURNS = 1000 };
  static const unsigned levels[] = {HOST_LEVEL_NORMAL, HOST_LEVEL_URGENT + 2, HOST_LEVEL_URGENT};
  host_queue queue = {0};
  host_job jobs[COUNT_OF(levels)] = {0};
  unsigned turns[COUNT_OF(levels)] = {0};
  for (unsigned i = 0; i < COUNT_OF(levels); i++) host_queue_put(&queue, &jobs[i], levels[i]);
  for (unsigned i = 0; i < TURNS; i++) turns[host_queue_next(&queue) - jobs]++;
  assert_in_range(turns[0], 1, TURNS / 20);
  assert_in_range(turns[1], 1, TURNS / 20);
}

static void equal_jobs_take_turns(void **state) {
  (void)state;
  host_queue queue = {0};
  host_job jobs[3] = {0};
  for (unsigned i = 0; i < 3; i++) host_queue_put(&queue, &jobs[i], HOST_LEVEL_NORMAL);
  for (unsigned i = 0; i < 6; i++) assert_ptr_equal(host_queue_next(&queue), &jobs[i % 3]);
  host_queue_put(&queue, &jobs[0], HOST_LEVEL_NORMAL);
  host_queue_remove(&queue, &jobs[1]);
  assert_int_equal(queue.count, 2);
  assert_ptr_equal(host_queue_next(&queue), &jobs[2]);
  assert_ptr_equal(host_queue_next(&queue), &jobs[0]);
  for (unsigned i = 0; i < 3; i++) host_queue_remove(&queue, &jobs[i]);
  assert_null(host_queue_next(&queue));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(urgent_jobs_get_most_turns_and_none_starves),
      cmocka_unit_test(equal_jobs_take_turns),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
