#include "check/shield.h"

#include <signal.h>
#include <sys/mman.h>

#include "base/fatal.h"

enum {
  PAGE = 4096,
  // Each hidden region takes two of the process's 65,530 mappings, and without keys two system
  // calls for each piece of work.
  MOST_WITH_KEYS = 4096,
  MOST_WITHOUT_KEYS = 64,
};

static int key = -1;
static bool is_on, is_device_busy;
static check_region *hidden[MOST_WITH_KEYS];
static unsigned hidden_count;
static struct sigaction displaced;

static void report_touch(const check_region *region, uint64_t address) {
  check_place place = {.stack = check_this_stack()};
  check_finding f;
  if (!check_finding_start(&f, CHECK_HOST_POINTER, check_place_key(&place), 0)) return;
  check_say(&f, &place, "host code touches device memory, at %s",
            check_region_describe(region, address).text);
  check_say_history(&f, region);
  check_finding_send(&f);
}

// The instruction then faults again, for whichever handler was there before.
static void on_fault(int number, siginfo_t *info, void *context) {
  uint64_t address = (uintptr_t)info->si_addr;
  const check_region *region = info->si_code > 0 ? check_region_at(address) : NULL;
  if (region && region->kind == CHECK_DEVICE_MEMORY) report_touch(region, address);
  if (displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN) {
    check_send_counts();
    signal(number, SIG_DFL);
    if (info->si_code <= 0) raise(number);
  } else if (displaced.sa_flags & SA_SIGINFO) {
    displaced.sa_sigaction(number, info, context);
  } else {
    displaced.sa_handler(number);
  }
}

void check_shield_start(void) {
  is_on = true;
  key = pkey_alloc(0, 0);
  struct sigaction ours = {.sa_sigaction = on_fault,
                           .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  sigaction(SIGSEGV, &ours, &displaced);
}

static void protect(const check_region *region, bool hides) {
  uint64_t first = region->address - region->address % PAGE;
  size_t bytes = align_up(region->address + region->bytes, PAGE) - first;
  int access = hides && !is_device_busy ? PROT_NONE : PROT_READ | PROT_WRITE;
  int failure = key >= 0
                    ? pkey_mprotect((void *)first, bytes, PROT_READ | PROT_WRITE, hides ? key : 0)
                    : mprotect((void *)first, bytes, access);
  // Memory that stays closed would be blamed on the program.
  if (failure && (key >= 0 ? !hides : access != PROT_NONE)) fatal_no_memory();
}

void check_shield_hide(check_region *region) {
  if (!is_on || hidden_count == (key >= 0 ? MOST_WITH_KEYS : MOST_WITHOUT_KEYS)) return;
  hidden[hidden_count++] = region;
  protect(region, region->is_hidden = true);
}

void check_shield_reveal(check_region *region) {
  if (!region->is_hidden) return;
  unsigned i = hidden_count - 1;
  while (hidden[i] != region) i--;
  hidden[i] = hidden[--hidden_count];
  protect(region, region->is_hidden = false);
}

void check_shield_set_busy(bool is_busy) {
  is_device_busy = is_busy;
  for (unsigned i = 0; key < 0 && i < hidden_count; i++) protect(hidden[i], true);
}

void check_shield_admit(bool is_ours) {
  if (key >= 0) pkey_set(key, is_ours ? 0 : PKEY_DISABLE_ACCESS);
}
