#include "cli/cc/stack.h"

#include <clang-c/Index.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

enum { HANDLER_BYTES = 1 << 16, LARGEST_FRAME = 1 << 20 };

static char message[PATH_MAX + 128];
static void *bottom;
static struct sigaction displaced;

// Any other fault happens again, for the handler that was there before.
static void on_fault(int number, siginfo_t *info, void *context) {
  (void)context;
  if ((uintptr_t)info->si_addr - ((uintptr_t)bottom - LARGEST_FRAME) <
      2 * (uintptr_t)LARGEST_FRAME) {
    (void)!write(STDERR_FILENO, message, strlen(message));
    _exit(CLI_FAILED);
  }
  sigaction(number, &displaced, NULL);
}

void cc_guard_stack(const char *path) {
  static char handler_stack[HANDLER_BYTES];
  snprintf(message, sizeof message,
           "margay: %s is nested too deeply for clang; raise `ulimit -s`, or compile it with cc\n",
           path);
  pthread_attr_t attributes;
  if (bottom || pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  pthread_attr_getstack(&attributes, &bottom, &(size_t){0});
  pthread_attr_destroy(&attributes);
  cli_set_variable("LIBCLANG_NOTHREADS", "1"); // or it would parse on a stack of its own
  clang_toggleCrashRecovery(true);             // or it would later put its handler in front
  sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
  sigaction(SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            &displaced);
}
