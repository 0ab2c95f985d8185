// A kernel's crash is an error of its launch, and the program's own crashes are its own.
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "fixture.h"

static void bad_addresses_fault(void **state) {
  fixture *f = *state;
  expect_fault(f, "low_load", 32, 0, IR_FAULT_ADDRESS);
  expect_fault(f, "wild_store", 32, 1, IR_FAULT_ADDRESS);
  expect_fault(f, "wild_store", 32, 1U << 31, IR_FAULT_ADDRESS);
  expect_fault(f, "wild_shared", 32, 16 * 1024, IR_FAULT_ADDRESS);
  expect_fault(f, "wild_shared", 32, 1U << 30, IR_FAULT_ADDRESS);
  expect_success(f, fixture_launch(f, "wild_store", 1, 1, 0));
  assert_int_equal(f->words[0], 1);
}

// nvcc makes such loads.
static void a_vector_may_end_past_shared_memory(void **state) {
  fixture *f = *state;
  device_launch launch = fixture_launch(f, "wide_last_load", 1, 1, 0);
  launch.dynamic_shared = 28;
  expect_success(f, launch);
  assert_int_equal(f->words[0], 5);
}

static void a_trap_faults(void **state) {
  fixture *f = *state;
  expect_fault(f, "stop", 64, 40, IR_FAULT_TRAP);
  expect_success(f, fixture_launch(f, "stop", 4, 64, 64));
}

static void a_fault_ends_blocks_that_wait(void **state) {
  fixture *f = *state;
  device_result result =
      rig_run(f->device, fixture_launch(f, "fail_while_others_wait", 1000000, 32, 100));
  assert_int_equal(result.fault, IR_FAULT_ADDRESS);
  assert_non_null(strstr(result.message.text, "block (100, 0, 0)"));
}

static void an_undefined_function_is_named(void **state) {
  fixture *f = *state;
  device_result result = rig_run(f->device, fixture_launch(f, "call_missing", 1, 1, 0));
  assert_true(result.not_compiled);
  assert_non_null(strstr(result.message.text, "calls missing"));
}

static struct {
  volatile char *page;
  struct sigaction below;
  volatile sig_atomic_t first_calls, second_calls;
} program;

static void first_handler(int number) {
  (void)number;
  program.first_calls++;
  mprotect((void *)program.page, 1, PROT_READ | PROT_WRITE); // NOLINT(*-signal-handler,cert-*)
}

static void second_handler(int number, siginfo_t *info, void *context) {
  program.second_calls++;
  program.below.sa_sigaction(number, info, context);
}

static void crash_in_the_program(void) {
  mprotect((void *)program.page, 1, PROT_NONE);
  program.page[0] = 1;
}

static void the_program_keeps_its_handlers(void **state) {
  program.first_calls = program.second_calls = 0;
  program.page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = first_handler}, NULL);
  expect_fault(*state, "low_load", 1, 0, IR_FAULT_ADDRESS);
  crash_in_the_program();
  assert_int_equal(program.first_calls, 1);

  // This one is installed over ours, and passes signals on to it.
  struct sigaction second = {.sa_sigaction = second_handler, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &second, &program.below);
  expect_fault(*state, "low_load", 1, 0, IR_FAULT_ADDRESS);
  crash_in_the_program();
  assert_int_equal(program.second_calls, 1);
  assert_int_equal(program.first_calls, 2);
  munmap((void *)program.page, 1);
}

static void a_thread_that_blocks_faults_can_wait(void **state) {
  sigset_t faults, before;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  pthread_sigmask(SIG_BLOCK, &faults, &before);
  for (unsigned i = 0; i < 10; i++) expect_fault(*state, "low_load", 1, 0, IR_FAULT_ADDRESS);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// Runs `ending` in a process whose kernel never ends, and returns that process's status.
static int status_after(const fixture *parent, void (*ending)(fixture *f, rig_work *work)) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    signal(SIGSEGV, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    fixture f = {.device = rig_open(parent->device->name, parent->device->threads)};
    diag error;
    f.words = rig_allocate(f.device, 4);
    f.module = (rig_module){f.device, parent->module.source,
                            f.device->ops->load(f.device, parent->module.source, &error)};
    rig_work work = {0};
    rig_start(f.device, fixture_launch(&f, "endless", 8, 1, 0), &work);
    while (!f.words[0]) sched_yield();
    ending(&f, &work);
    _exit(1);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  return status;
}

static void be_interrupted(fixture *f, rig_work *work) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGINT};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000}, NULL);
  rig_wait(f->device, work);
}

static void crash(fixture *f, rig_work *work) {
  (void)work;
  f->words[1 << 28] = 1;
}

static void signals_end_a_process_with_an_endless_kernel(void **state) {
  int interrupted = status_after(*state, be_interrupted), crashed = status_after(*state, crash);
  assert_true(WIFSIGNALED(interrupted) && WTERMSIG(interrupted) == SIGINT);
  assert_true(WIFSIGNALED(crashed) && WTERMSIG(crashed) == SIGSEGV);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      DEVICE_TEST(bad_addresses_fault),
      DEVICE_TEST(a_vector_may_end_past_shared_memory),
      DEVICE_TEST(a_trap_faults),
      DEVICE_TEST(a_fault_ends_blocks_that_wait),
      DEVICE_TEST(an_undefined_function_is_named),
      DEVICE_TEST(the_program_keeps_its_handlers),
      DEVICE_TEST(a_thread_that_blocks_faults_can_wait),
      DEVICE_TEST(signals_end_a_process_with_an_endless_kernel),
  };
  return fixture_run("faults.ptx", tests, COUNT_OF(tests));
}
