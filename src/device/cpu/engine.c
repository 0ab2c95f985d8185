// The `cpu` engine: finds a kernel's code for the shape of a launch in memory, on disk or by
// compiling.
#include <dlfcn.h>
#include <limits.h>
#include <pmmintrin.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/cpu/cache.h"
#include "device/cpu/image.h"
#include "device/cpu/strand.h"
#include "device/cpu/trial.h"

// Two lanes on either side of a 32-bit wrap are at least this far apart.
#define HUGE_SPAN ((1ULL << 32) - (1ULL << 26))

typedef struct compiled {
  host_code code; // first
  cpu_variant variant;
  cpu_image image;
  size_t fibre_stack_bytes;
  struct compiled *next;
} compiled;

typedef struct kernel_state {
  compiled *variants;
  cpu_trial trial;
} kernel_state;

static host_outcome run_in_loops(const host_code *code, host_block *block) {
  ((const compiled *)code)->image.entry(&block->cta, block->scratch);
  return HOST_DONE;
}

// A fault in here arrives as a signal, which resets the mode.
static host_outcome run_flushing(const host_code *code, host_block *block) {
  unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  run_in_loops(code, block);
  _mm_setcsr(mode);
  return HOST_DONE;
}

static host_outcome run_on_fibres(const host_code *code, host_block *block) {
  const compiled *c = (const compiled *)code;
  return cpu_strands_run(block, c->image.entry, c->fibre_stack_bytes);
}

static uint32_t warps_of(const uint32_t block[3]) {
  return (uint32_t)divide_up((uint64_t)block[0] * block[1] * block[2], IR_WARP_SIZE);
}

static bool compile(const host_kernel *kernel, const char *plugin_path, const cpu_variant *variant,
                    cpu_object *object, diag *error) {
  void *plugin = dlopen(plugin_path, RTLD_LAZY | RTLD_LOCAL); // stays loaded
  cpu_compile_function *entry =
      plugin ? (cpu_compile_function *)dlsym(plugin, CPU_PLUGIN_ENTRY) : NULL;
  if (!entry)
    return diag_fail(error, "cannot load the compiler (%s); reinstall Margay or use --device ref",
                     dlerror());
  return entry(kernel->source, kernel->symbol, variant, object, error);
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static const char *name_of(const host_kernel *kernel) {
  return kernel->program->module->symbols.items[kernel->symbol].name;
}

static void log_code(const host_kernel *kernel, const cpu_variant *variant, const cpu_summary *s,
                     const char *origin, double spent) {
  char line[1024], form[64] = "a fibre for each warp";
  if (!s->uses_fibres)
    snprintf(form, sizeof form, "%u split loop%s", s->regions, s->regions == 1 ? "" : "s");
  snprintf(line, sizeof line,
           "%.600s: block %ux%ux%u, %u-lane vectors in %s; %u accesses, of which %u gathers and %u "
           "tested at run time; %u calls; %s in %.0f ms",
           name_of(kernel), variant->block[0], variant->block[1], variant->block[2], s->lanes, form,
           s->accesses, s->gathers, s->tested, s->calls, origin, spent);
  kernel->options->log(line);
}

static compiled *install(const cpu_variant *variant, const cpu_object *object, diag *error) {
  compiled *c = calloc(1, sizeof *c);
  if (!c) diag_fail(error, "out of memory");
  if (!c || !cpu_image_load(&c->image, object, error)) {
    free(c);
    return NULL;
  }
  const cpu_summary *s = &object->summary;
  c->variant = *variant;
  c->code.run = s->uses_fibres ? run_on_fibres : s->flushes ? run_flushing : run_in_loops;
  c->code.stack_bytes = s->local_bytes;
  c->code.scratch_bytes =
      s->uses_fibres ? cpu_strands_scratch_bytes(warps_of(variant->block), s->context_bytes)
                     : s->context_bytes;
  c->fibre_stack_bytes = s->context_bytes;
  return c;
}

static const host_code *obtain(const host_kernel *kernel, kernel_state *state,
                               const cpu_variant *variant, const host_request *request,
                               diag *error) {
  const device_options *options = kernel->options;
  char plugin_path[PATH_MAX];
  snprintf(plugin_path, sizeof plugin_path, "%s/" CPU_PLUGIN_FILE, options->plugin_folder);
  double start = milliseconds();
  cpu_cache_key key =
      cpu_cache_key_of(kernel->program->module, kernel->symbol, variant, plugin_path);
  cpu_object object;
  bool is_cached = options->cache_folder && cpu_cache_read(options->cache_folder, key, &object);
  if (!is_cached) {
    if (cpu_trial_admits(&state->trial, kernel, request->grid))
      return cpu_trial_prepare(&state->trial, kernel, request, error);
    if (!compile(kernel, plugin_path, variant, &object, error)) return NULL;
    if (options->cache_folder) cpu_cache_write(options->cache_folder, key, &object);
  }
  compiled *c = install(variant, &object, error);
  free(object.elf);
  if (!c) return NULL;
  c->next = state->variants;
  state->variants = c;
  if (options->perf_map) cpu_image_tell_perf(&c->image, name_of(kernel));
  if (options->log)
    log_code(kernel, variant, &object.summary, is_cached ? "loaded from the cache" : "compiled",
             milliseconds() - start);
  return &c->code;
}

static const host_code *prepare(const host_kernel *kernel, void **place,
                                const host_request *request, diag *error) {
  if (!*place && !(*place = calloc(1, sizeof(kernel_state)))) fatal_no_memory();
  kernel_state *state = *place;
  const ir_grid *grid = request->grid;
  cpu_variant variant = {{grid->block[0], grid->block[1], grid->block[2]},
                         kernel->program->is_recursive ? grid->stack_bytes : 0,
                         .has_clusters = grid->cluster[0] * grid->cluster[1] * grid->cluster[2] > 1,
                         .has_huge_memory = request->largest_span >= HUGE_SPAN,
                         .has_bare_memory = request->has_bare_memory,
                         .is_shuffled = kernel->options->shuffles,
                         .probes = kernel->program->probes};
  for (const compiled *c = state->variants; c; c = c->next)
    if (memcmp(&c->variant, &variant, sizeof variant) == 0) return &c->code;
  return obtain(kernel, state, &variant, request, error);
}

static void forget(void *place) {
  kernel_state *state = place;
  if (!state) return;
  for (compiled *c = state->variants, *next = NULL; c; c = next) {
    next = c->next;
    cpu_image_unload(&c->image);
    free(c);
  }
  cpu_trial_end(&state->trial);
  free(state);
}

const host_engine cpu_engine = {prepare, forget};
