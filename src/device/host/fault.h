// Turning a kernel's crash into an error. Signals that do not come from a kernel go on to whatever
// handler the program has, as if ours were not there.
#pragma once

#include <signal.h>

#include "ir/execute.h"

typedef struct host_fault {
  ir_fault kind;
  bool has_address;
  uint64_t address;
} host_fault;

// Puts our handlers in front of the program's, unless they are there already. One system call.
void host_fault_install(void);
// Takes the signals that a fault raises out of a set of blocked ones.
void host_fault_unblock(sigset_t *blocked);
// Gives this thread a stack for signals, if it has none. False if faults cannot be caught on it.
bool host_fault_prepare_thread(void);

// Calls `body`, and returns false if that was cut short by a signal or by host_fault_raise.
bool host_fault_catch(void (*body)(void *context), void *context, host_fault *fault);
void host_fault_raise(ir_cta *cta, ir_fault kind) __attribute__((noreturn));

// "made an illegal memory access"
const char *host_fault_text(ir_fault kind);
