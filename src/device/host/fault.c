// The checked longjmp refuses to leave a fibre's stack.
#undef _FORTIFY_SOURCE

#include "device/host/fault.h"

#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/sanitizer.h"

enum { SIGNAL_STACK_BYTES = 256 * 1024, MAX_LAYERS = 8 };

typedef struct catcher {
  sigjmp_buf exit;
  host_fault *fault;
} catcher;

typedef void handler(int number, siginfo_t *info, void *context);

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};

// Signal handlers belong to the process, so this state does too. A program that installs a handler
// after ours may chain to ours, and we then go in front of it again. Each such layer has an entry
// point of its own, which is how a forwarded signal walks down the chain without going round.
static pthread_mutex_t install_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction displaced[COUNT_OF(fault_signals)][MAX_LAYERS];
static unsigned layer_count[COUNT_OF(fault_signals)];

// A key is safe to read in a handler on any thread, whereas a library's thread-local variable may
// be allocated on first use.
static pthread_once_t keys_once = PTHREAD_ONCE_INIT;
static pthread_key_t catcher_key, stack_key;

static void leave(catcher *c, host_fault fault) __attribute__((noreturn));
static void leave(catcher *c, host_fault fault) {
  *c->fault = fault;
  siglongjmp(c->exit, 1);
}

static void forward(struct sigaction *theirs, int number, siginfo_t *info, void *context) {
  struct sigaction action = *theirs;
  bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    // On return the instruction faults again, so a core dump shows the real place.
    signal(number, SIG_DFL);
    if (was_sent) raise(number);
    return;
  }
  if (action.sa_flags & SA_RESETHAND) theirs->sa_handler = SIG_DFL;
  if (!(action.sa_flags & SA_NODEFER)) sigaddset(&action.sa_mask, number);
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(number, info, context);
  else
    action.sa_handler(number);
}

static void on_signal(unsigned layer, int number, siginfo_t *info, void *context) {
  catcher *c = pthread_getspecific(catcher_key);
  if (c && info->si_code > 0) {
    if (number == SIGFPE || number == SIGILL) leave(c, (host_fault){.kind = IR_FAULT_INSTRUCTION});
    leave(c, (host_fault){IR_FAULT_ADDRESS, info->si_code != SI_KERNEL, (uint64_t)info->si_addr});
  }
  for (unsigned i = 0; i < COUNT_OF(fault_signals); i++)
    if (fault_signals[i] == number) forward(&displaced[i][layer], number, info, context);
}

#define EACH_LAYER(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_ENTRY(layer)                                                                        \
  static void on_signal_##layer(int number, siginfo_t *info, void *context) {                      \
    on_signal(layer, number, info, context);                                                       \
  }
#define NAME_ENTRY(layer) on_signal_##layer,

EACH_LAYER(DEFINE_ENTRY)
static handler *const entries[MAX_LAYERS] = {EACH_LAYER(NAME_ENTRY)};

static bool is_ours(int number, struct sigaction *current) {
  sigaction(number, NULL, current);
  for (unsigned layer = 0; layer < MAX_LAYERS; layer++)
    if (current->sa_sigaction == entries[layer]) return true;
  return false;
}

static void install(unsigned index) {
  struct sigaction theirs;
  if (is_ours(fault_signals[index], &theirs)) return;
  unsigned layer = 0;
  while (layer < layer_count[index] && displaced[index][layer].sa_handler != theirs.sa_handler)
    layer++;
  layer = MIN_OF(layer, MAX_LAYERS - 1);
  layer_count[index] = MAX_OF(layer_count[index], layer + 1);
  displaced[index][layer] = theirs;
  // Nothing is blocked in the handler, so jumping out of it leaves the signal mask right.
  struct sigaction ours = {.sa_sigaction = entries[layer],
                           .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  sigaction(fault_signals[index], &ours, NULL);
}

static void free_signal_stack(void *stack) {
  stack_t current;
  if (sigaltstack(NULL, &current) == 0 && current.ss_sp == stack)
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  munmap(stack, SIGNAL_STACK_BYTES);
}

static void create_keys(void) {
  if (pthread_key_create(&catcher_key, NULL) || pthread_key_create(&stack_key, free_signal_stack))
    fatal("the process has no thread-specific keys left");
}

void host_fault_install(void) {
  struct sigaction current;
  if (is_ours(SIGSEGV, &current)) return;
  pthread_once(&keys_once, create_keys);
  pthread_mutex_lock(&install_lock);
  for (unsigned i = COUNT_OF(fault_signals); i-- > 0;) install(i);
  pthread_mutex_unlock(&install_lock);
}

void host_fault_unblock(sigset_t *blocked) {
  for (unsigned i = 0; i < COUNT_OF(fault_signals); i++) sigdelset(blocked, fault_signals[i]);
}

bool host_fault_prepare_thread(void) {
  pthread_once(&keys_once, create_keys);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (unsigned i = 0; i < COUNT_OF(fault_signals); i++)
    if (sigismember(&blocked, fault_signals[i])) return false;

  stack_t current;
  if (pthread_getspecific(stack_key)) return true;
  if (sigaltstack(NULL, &current) == 0 && !(current.ss_flags & SS_DISABLE)) return true;
  void *stack =
      mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) return false;
  pthread_setspecific(stack_key, stack);
  return sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_BYTES}, NULL) == 0;
}

// After a jump from a fibre, ASan still has the red zones of the frames that led to that fibre.
static void forget_abandoned_frames(void) {
  enum { DEPTH = 64 * 1024 };
  host_sanitizer_forget((char *)__builtin_frame_address(0) - DEPTH, DEPTH);
}

bool host_fault_catch(void (*body)(void *context), void *context, host_fault *fault) {
  catcher c;
  c.fault = fault;
  if (sigsetjmp(c.exit, 0)) {
    pthread_setspecific(catcher_key, NULL);
    fesetenv(FE_DFL_ENV);
    host_sanitizer_leave_fibre();
    forget_abandoned_frames();
    return false;
  }
  pthread_setspecific(catcher_key, &c);
  body(context);
  pthread_setspecific(catcher_key, NULL);
  return true;
}

void host_fault_raise(ir_cta *cta, ir_fault kind) {
  (void)cta;
  leave(pthread_getspecific(catcher_key), (host_fault){.kind = kind});
}

const char *host_fault_text(ir_fault kind) {
  switch (kind) {
  case IR_FAULT_ADDRESS: return "made an illegal memory access";
  case IR_FAULT_MISALIGNED: return "used a misaligned address";
  case IR_FAULT_STACK: return "overflowed its stack, whose size is cudaLimitStackSize";
  case IR_FAULT_TRAP: return "executed a trap";
  case IR_FAULT_ASSERT: return "failed an assertion";
  case IR_FAULT_DEADLOCK: return "is deadlocked: its threads wait at barriers that cannot open";
  default: return "executed an illegal instruction";
  }
}
