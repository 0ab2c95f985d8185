#include "runtime/counts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "runtime/attributes.h"
#include "runtime/count_report.h"
#include "runtime/task.h"

enum { MOST_PROBES = 16, MOST_PROBE_BYTES = 64 << 20 };

typedef struct probe_list {
  arena arena;
  VEC(ptx_text) texts;
} probe_list;

// A module's counts, which outlast it.
typedef struct watched {
  const rt_module *module;
  uint64_t id, address;
  const ptx_counters *counters;
  uint64_t *counts; // NULL until they are read
} watched;

static struct {
  probe_list probes;
  rt_result file;
  pid_t process;
  bool is_incomplete;
  VEC(watched *) modules;
} run;

static bool read_probe(probe_list *list, const char *item, size_t length, diag *error) {
  ptx_text text = ptx_builtin_probe(item, length);
  if (!text.length) {
    text.name = arena_string(&list->arena, item, length);
    if (!strpbrk(text.name, "./"))
      return diag_fail(
          error, "unknown probe '%s'; use blocks, branches, memory, processors or a .ptx file",
          text.name);
    char *contents = file_read(text.name, MOST_PROBE_BYTES, &text.length, error);
    if (!contents) return false;
    text.text = arena_string(&list->arena, contents, text.length);
    free(contents);
    if (!strstr(text.text, ".version"))
      return diag_fail(error, "%s is not PTX; build a probe with nvcc -ptx -rdc=true", text.name);
    if (!ptx_probe_check(&text, error)) return false;
  }
  VEC_EACH (earlier, &list->texts) {
    if (strcmp(earlier->name, text.name) == 0) return true;
  }
  VEC_PUSH(&list->arena, &list->texts, text);
  return list->texts.count <= MOST_PROBES || diag_fail(error, "more than %d probes", MOST_PROBES);
}

static bool read_probes(probe_list *list, const char *items, diag *error) {
  for (size_t length = 0;; items += length + 1) {
    length = strcspn(items, ",");
    if (!read_probe(list, items, length, error)) return false;
    if (!items[length]) return true;
  }
}

bool rt_counts_check(const char *probes, diag *error) {
  probe_list list = {0};
  bool ok = read_probes(&list, probes, error);
  arena_free(&list.arena);
  return ok;
}

bool rt_counts_add_probes(rt_library *library, diag *error) {
  if (!run.probes.texts.count || !ptx_module_unit(library->source, 0)) return true;
  ptx_probe_request request = {
      run.probes.texts.items, run.probes.texts.count, .registers = &library->registers,
      .capability = 10 * RT_LIMIT(COMPUTE_CAPABILITY_MAJOR) + RT_LIMIT(COMPUTE_CAPABILITY_MINOR)};
  ptx_counters *counters = ARENA_NEW(&run.probes.arena, ptx_counters);
  ptx_module *probed = ptx_add_probes(library->source, &request, counters, error);
  ptx_module_close(library->source);
  library->source = probed;
  library->counters = counters;
  if (!probed) arena_free(&counters->arena);
  return probed;
}

void rt_counts_watch(rt_module *module) {
  rt_variable variable = {0};
  if (rt_module_variable(module, PTX_COUNTS, &variable) != CUDA_SUCCESS) return;
  watched *w = ARENA_NEW(&run.probes.arena, watched);
  *w = (watched){module, module->object.id, variable.address, module->library->counters, NULL};
  VEC_PUSH(&run.probes.arena, &run.modules, w);
}

static void read_counts(watched *w) {
  rt_context *context = w->module->object.context;
  uint64_t bytes = ptx_count_bytes(w->counters);
  if (!w->counts) w->counts = rt_alloc(bytes);
  run.is_incomplete |= context->sticky != CUDA_SUCCESS;
  device_transfer read = device_copy((uintptr_t)w->counts, w->address, bytes);
  rt_span copy = rt_task_plan(context, &(rt_operation){.kind = RT_TRANSFER, .transfer = read});
  rt_task *join = rt_task_to_await(context);
  rt_task_follow(join, copy.last);
  rt_task_release(copy.first);
  rt_task_await_unseen(join);
}

void rt_counts_collect(void) {
  if (run.modules.count) rt_contexts_synchronize();
  for (uint32_t i = 0; i < run.modules.count; i++) {
    watched *w = run.modules.items[i];
    if (rt_object_is(w->module, &rt_module_class) && w->module->object.id == w->id) read_counts(w);
  }
}

// Modules of one library are added together.
static void report(void) {
  if (getpid() != run.process) return;
  rt_lock();
  rt_counts_collect();
  rt_unlock();
  if (run.file.out) rt_print_count_heading(run.file.out);
  VEC_EACH (w, &run.modules) {
    if (!(*w)->counts) continue;
    for (watched **other = w + 1; other < run.modules.items + run.modules.count; other++) {
      if ((*other)->counters != (*w)->counters || !(*other)->counts) continue;
      for (uint64_t i = 0; i < ptx_count_bytes((*w)->counters) / sizeof(uint64_t); i++)
        (*w)->counts[i] += (*other)->counts[i];
      free((*other)->counts);
      (*other)->counts = NULL;
    }
    rt_report_counts((*w)->counters, (*w)->counts, run.file.out);
  }
  if (run.is_incomplete) rt_get_options()->report("a kernel failed, so counts are missing");
  if (run.file.out) rt_result_save(&run.file);
}

bool rt_counts_start(const char *probes, const char *path, diag *error) {
  run.process = getpid();
  if (!read_probes(&run.probes, probes, error) || (path && !rt_result_open(&run.file, path, error)))
    return false;
  return atexit(report) == 0 || diag_fail(error, "out of memory");
}
