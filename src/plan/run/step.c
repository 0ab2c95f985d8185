#include "plan/run/step.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <string.h>

#include "base/bits.h"

// The skeletons' margay_host.
typedef struct host_calls {
  void *context;
  void (*print)(void *context, int how, int bits);
  void (*fail)(int site, int value, int limit);
} host_calls;

static _Thread_local struct {
  jmp_buf place;
  plan_fault *fault;
} escape;

static void fail(int site, int value, int limit) {
  *escape.fault = (plan_fault){site, value, limit};
  longjmp(escape.place, 1);
}

bool plan_runner_make(plan_pipeline *p, const plan_step *step, plan_runner *runner, diag *error) {
  *runner = (plan_runner){step, .ports = ARENA_ARRAY(p->arena, void *, step->taps.count),
                          .arguments = ARENA_ARRAY(p->arena, void *, step->taps.count + 1)};
  if (step->kind == PLAN_KERNEL)
    return plan_find_kernel(p->executor, p->module, step->kernel->name, &runner->function, error);
  if (step->kind != PLAN_HOST) return true;
  host_calls *calls = dlsym(p->host_code, "margay_host");
  if (calls) *calls = (host_calls){p->context, p->print, fail};
  *(void **)&runner->entries[0] = dlsym(p->host_code, step->start);
  *(void **)&runner->entries[1] = dlsym(p->host_code, step->iterate);
  return (runner->entries[0] && runner->entries[1]) ||
         diag_fail(error, "the code for the host lacks %s", step->iterate);
}

// What the round before left unread in a queue that the tap writes; NULL if nothing.
static const int32_t *left_over(const plan_tap *tap, plan_round round) {
  const plan_queue *queue = tap->queue;
  if (!tap->is_written || !round.number || !queue->kept) return NULL;
  return plan_slot(queue, round.number - 1) +
         plan_filled(queue, round.number - 1, round.earlier_iterations) - queue->kept;
}

static void carry(const plan_tap *tap, plan_round round) {
  const int32_t *words = left_over(tap, round);
  if (words) memcpy(plan_slot(tap->queue, round.number), words, 4 * (size_t)tap->queue->kept);
}

static int64_t words_in(const plan_tap *tap, plan_round round) {
  return round.number ? round.iterations * tap->each : tap->start;
}

int plan_run_reader(const plan_step *step, plan_round *round, bool waits, diag *error) {
  const plan_tap *tap = step->taps.items;
  carry(tap, *round);
  int32_t *words = plan_tapped(tap, round->number);
  int64_t wanted = words_in(tap, *round),
          enough = waits || !round->number ? wanted : MIN_OF(wanted, tap->each);
  int64_t got = step->move(step->context, words, wanted, enough, error), more = 0;
  if (got < 0) return (int)got;
  if (got == wanted) return 0;
  int64_t lacking = got >= enough ? (wanted - got) % tap->each : 0;
  if (lacking && (more = step->move(step->context, words + got, lacking, lacking, error)) < 0)
    return (int)more;
  round->iterations = round->number ? (got + more) / tap->each : -1;
  return 0;
}

int plan_run_on_host(const plan_runner *runner, plan_round round, plan_fault *fault, diag *error) {
  const plan_step *step = runner->step;
  for (uint32_t i = 0; i < step->taps.count; i++) {
    carry(&step->taps.items[i], round);
    runner->ports[i] = plan_tapped(&step->taps.items[i], round.number);
  }
  int64_t status = 0;
  if (step->kind == PLAN_WRITE) {
    int64_t words = words_in(step->taps.items, round);
    status = step->move(step->context, runner->ports[0], words, words, error);
    return (int)MIN_OF(status, 0);
  }
  escape.fault = fault;
  if (setjmp(escape.place)) return PLAN_FAILED;
  runner->entries[round.number > 0](runner->ports, (int)round.iterations);
  return step->move ? (int)step->move(step->context, NULL, 0, 0, error) : 0;
}

static void copy(plan_lane *lane, int32_t *to, const int32_t *from, int64_t words) {
  plan_copy(lane, (plan_address)to, (plan_address)from, 4 * (uint64_t)words);
}

static void launch(plan_lane *lane, const plan_runner *runner, plan_round round) {
  const plan_step *step = runner->step;
  const plan_windowed *kernel = step->kernel;
  for (uint32_t i = 0; i < step->taps.count; i++) {
    const plan_tap *tap = &step->taps.items[i];
    const int32_t *left = left_over(tap, round);
    if (left) copy(lane, plan_slot(tap->queue, round.number), left, tap->queue->kept);
    runner->ports[i] = plan_tapped(tap, round.number);
    runner->arguments[i] = (void *)&runner->ports[i];
  }
  int items =
      (int)divide_up((uint64_t)(round.number ? round.iterations * step->items : step->start_items),
                     (uint64_t)step->items_in_one);
  runner->arguments[step->taps.count] = &items;
  uint64_t tiles = divide_up((uint64_t)items * kernel->parts, kernel->workers);
  uint64_t enough = 8 * (uint64_t)lane->executor->device.processors;
  plan_launch(lane, runner->function,
              MAX_OF(divide_up(tiles, kernel->tiles), MIN_OF(tiles, enough)), kernel->threads,
              runner->arguments);
}

void plan_run_on_device(plan_lane *lane, const plan_runner *runner, plan_round round) {
  const plan_tap *taps = runner->step->taps.items;
  if (runner->function)
    launch(lane, runner, round);
  else
    copy(lane, plan_slot(taps[1].queue, round.number), plan_slot(taps[0].queue, round.number),
         plan_filled(taps[0].queue, round.number, round.iterations));
}
