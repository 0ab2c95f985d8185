// Compares the cpu device with ref on random kernels.
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../rig.h"
#include "kernel.h"
#include "monitor.h"

static const char usage[] =
    "usage: random_kernels FIRST COUNT    compare the devices on these seeds\n"
    "       random_kernels --print SEED   print a kernel's PTX\n"
    "       random_kernels --shrink SEED  print as little of it as still differs\n"
    "--probes before any of these puts every kind of probe in the compiled kernels.\n";

// A crash or a hang ends only the child process in which kernels are compared.
enum { SECONDS_FOR_A_KERNEL = 60, SECONDS_WHILE_SHRINKING = 10, BATCH = 100 };

typedef struct side {
  device *device;
  uint32_t *input, *output;
} side;

static bool has_probes; // on the cpu device

static side open_side(const char *name, const device_monitor *monitor) {
  side s = {.device = rig_open_monitored(name, 0, monitor)};
  s.input = rig_allocate(s.device, RANDOM_INPUT_BYTES);
  s.output = rig_allocate(s.device, RANDOM_OUTPUT_BYTES);
  random_fill(s.input, RANDOM_INPUT_BYTES / 4, 1);
  return s;
}

static bool run(const side *s, const random_kernel *kernel, diag *why) {
  static uint32_t initial[RANDOM_OUTPUT_BYTES / 4];
  static bool is_filled;
  if (!is_filled) random_fill_output(initial);
  is_filled = true;
  memcpy(s->output, initial, sizeof initial);
  struct {
    void *input, *output;
    uint32_t plus, minus;
  } params = {s->input, s->output, kernel->argument, -kernel->argument};
  rig_module module = rig_load(s->device, kernel->ptx);
  device_launch launch = {.kernel = rig_kernel(&module, "random"), .params = &params};
  memcpy(launch.grid, kernel->grid, sizeof launch.grid);
  memcpy(launch.block, kernel->block, sizeof launch.block);
  device_result result = rig_run(s->device, launch);
  rig_unload(&module);
  return !(result.fault || result.not_compiled) ||
         diag_fail(why, "%s: %s", s->device->name, result.message.text);
}

static bool agree(const side sides[2], const random_kernel *kernel, diag *why) {
  if (!run(&sides[0], kernel, why) || !run(&sides[1], kernel, why)) return false;
  if (memcmp(sides[0].output, sides[1].output, RANDOM_OUTPUT_BYTES) == 0) return true;
  size_t word = 0;
  while (sides[0].output[word] == sides[1].output[word]) word++;
  char place[128];
  random_describe_offset(word * 4, place, sizeof place);
  return diag_fail(why, "ref has 0x%08x and cpu has 0x%08x at %s", sides[0].output[word],
                   sides[1].output[word], place);
}

// Reports through `pipe` a byte for each seed: whether the devices agree.
static void compare_in_child(uint64_t first, uint64_t count, const bool *omitted, int pipe) {
  side sides[2] = {open_side("ref", NULL), open_side("cpu", has_probes ? &random_monitor : NULL)};
  for (uint64_t seed = first; seed < first + count; seed++) {
    alarm(omitted ? SECONDS_WHILE_SHRINKING : SECONDS_FOR_A_KERNEL);
    random_kernel kernel = random_kernel_make(seed, omitted);
    diag why;
    bool ok = agree(sides, &kernel, &why);
    if (!ok && !omitted) fprintf(stderr, "seed %llu: %s\n", (unsigned long long)seed, why.text);
    free(kernel.ptx);
    if (write(pipe, &ok, sizeof ok) != sizeof ok) break;
  }
  for (unsigned i = 0; i < 2; i++) sides[i].device->ops->close(sides[i].device);
}

// Returns how many seeds were tried, and adds those that failed to `failures`.
static uint64_t compare(uint64_t first, uint64_t count, const bool *omitted, uint64_t *failures) {
  int ends[2], status = 0;
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) abort();
  if (child == 0) {
    compare_in_child(first, count, omitted, ends[1]);
    exit(0);
  }
  close(ends[1]);
  uint64_t tried = 0;
  for (bool ok = false; read(ends[0], &ok, sizeof ok) == sizeof ok; tried++) *failures += !ok;
  close(ends[0]);
  waitpid(child, &status, 0);
  if (status == 0) return tried;
  ++*failures;
  uint64_t seed = first + tried;
  if (!omitted)
    fprintf(stderr, "seed %llu: %s\n", (unsigned long long)seed,
            WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process failed");
  return tried + (tried < count);
}

static int compare_range(uint64_t first, uint64_t count) {
  uint64_t failures = 0;
  for (uint64_t done = 0; done < count;)
    done += compare(first + done, count - done < BATCH ? count - done : BATCH, NULL, &failures);
  printf("%llu of %llu kernels differ\n", (unsigned long long)failures, (unsigned long long)count);
  return failures != 0;
}

static bool differs(uint64_t seed, const bool *omitted) {
  uint64_t failures = 0;
  compare(seed, 1, omitted, &failures);
  return failures;
}

static int print(uint64_t seed, const bool *omitted) {
  random_kernel kernel = random_kernel_make(seed, omitted);
  fputs(kernel.ptx, stdout);
  free(kernel.ptx);
  return 0;
}

static int shrink(uint64_t seed) {
  bool omitted[RANDOM_MAX_STATEMENTS] = {0};
  if (!differs(seed, omitted)) {
    fputs("the devices agree on that kernel\n", stderr);
    return 1;
  }
  random_kernel whole = random_kernel_make(seed, NULL);
  free(whole.ptx);
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    for (unsigned i = whole.statement_count; i-- > 0;) {
      if (omitted[i]) continue;
      omitted[i] = true;
      omitted[i] = differs(seed, omitted);
      has_shrunk |= omitted[i];
    }
  }
  return print(seed, omitted);
}

static bool parse_number(const char *text, uint64_t *number) {
  char *end = NULL;
  *number = strtoull(text, &end, 10);
  return *text >= '0' && *text <= '9' && !*end;
}

int main(int count, char **arguments) {
  uint64_t first = 0, last = 0;
  has_probes = count > 1 && strcmp(arguments[1], "--probes") == 0;
  count -= has_probes;
  arguments += has_probes;
  if (count == 3 && parse_number(arguments[2], &last)) {
    if (strcmp(arguments[1], "--print") == 0) return print(last, NULL);
    if (strcmp(arguments[1], "--shrink") == 0) return shrink(last);
    if (parse_number(arguments[1], &first)) return compare_range(first, last);
  }
  fputs(usage, stderr);
  return 2;
}
