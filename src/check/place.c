#include "check/place.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "base/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static arena kept;
static map strings, stacks;

static const char *intern(const char *text) {
  if (!text) return NULL;
  size_t length = strlen(text);
  const char *known = (const char *)map_get(&strings, text, length);
  if (known) return known;
  known = arena_string(&kept, text, length);
  *map_insert(&kept, &strings, known, length) = (uintptr_t)known;
  return known;
}

const char *check_keep_string(const char *text) {
  pthread_mutex_lock(&lock);
  text = intern(text);
  pthread_mutex_unlock(&lock);
  return text;
}

check_kernel *check_keep_kernel(const ir_program *program) {
  const ir_symbol *symbol = &program->module->symbols.items[program->functions.items[0]->symbol];
  pthread_mutex_lock(&lock);
  check_kernel *kernel = ARENA_NEW(&kept, check_kernel);
  ir_source *sources = ARENA_ARRAY(&kept, ir_source, program->sources.count);
  for (uint32_t i = 0; i < program->sources.count; i++) {
    sources[i] = program->sources.items[i];
    sources[i].file = intern(sources[i].file);
  }
  ir_site *sites = ARENA_ARRAY(&kept, ir_site, program->sites.count);
  *kernel = (check_kernel){intern(symbol->name),
                           intern(symbol->file),
                           symbol->line,
                           sources,
                           sites,
                           .site_count = program->sites.count};
  for (uint32_t i = 0; i < program->sites.count; i++) {
    sites[i] = program->sites.items[i];
    ir_point point = sites[i].point;
    kernel->synchronises |= sites[i].releases || (point != IR_AT_ACCESS && point != IR_AT_ACQUIRE &&
                                                  point < IR_AT_BUILTIN);
  }
  pthread_mutex_unlock(&lock);
  return kernel;
}

typedef struct walk {
  uintptr_t addresses[CHECK_MOST_CALLS];
  unsigned count;
} walk;

static const struct link_map *module_at(uintptr_t address) {
  struct dl_find_object found;
  return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
  walk *w = argument;
  int was_interrupted = 0;
  uintptr_t address = _Unwind_GetIPInfo(context, &was_interrupted);
  if (was_interrupted) w->count = 0;
  address -= !was_interrupted;
  const struct link_map *module = module_at(address);
  if (module && module != module_at((uintptr_t)note_frame)) w->addresses[w->count++] = address;
  return w->count < CHECK_MOST_CALLS ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static const check_stack *resolve(const walk *w) {
  check_stack *stack = arena_alloc(&kept, sizeof *stack + w->count * sizeof *stack->frames);
  for (unsigned i = 0; i < w->count; i++) {
    const struct link_map *module = module_at(w->addresses[i]);
    char path[PATH_MAX];
    if (!module || !realpath(module->l_name[0] ? module->l_name : "/proc/self/exe", path)) continue;
    stack->frames[stack->count].module = intern(path);
    stack->frames[stack->count++].offset = w->addresses[i] - module->l_addr;
  }
  return stack;
}

const check_stack *check_this_stack(void) {
  walk w = {.count = 0};
  _Unwind_Backtrace(note_frame, &w);
  size_t bytes = w.count * sizeof *w.addresses;
  pthread_mutex_lock(&lock);
  const check_stack *stack = (const check_stack *)map_get(&stacks, w.addresses, bytes);
  if (!stack) {
    stack = resolve(&w);
    *map_insert(&kept, &stacks, arena_copy(&kept, w.addresses, sizeof w.addresses), bytes) =
        (uintptr_t)stack;
  }
  pthread_mutex_unlock(&lock);
  return stack;
}

void check_unflatten(uint64_t index, const uint32_t size[3], uint32_t id[3]) {
  for (unsigned i = 0; i < 3; index /= size[i++]) id[i] = (uint32_t)(index % size[i]);
}
