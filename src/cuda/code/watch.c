// Both libraries return 0 for success, and their handles are pointers.
#include "cuda/code/watch.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cuda/api.h"
#include "cuda/code/image.h"
#include "runtime/table.h"

typedef struct input {
  uint32_t type;
  const void *data;
  size_t size;
  bool has_ptx;
} input;

// What one of nvJitLink's handles has been given.
typedef struct linker {
  arena arena;
  VEC(const char *) options;
  VEC(input) inputs;
} linker;

typedef int get_size(void *handle, size_t *size);
typedef int get_text(void *handle, char *text);

static rt_table linkers; // by handle, under the runtime's lock

void *cuda_watch_neighbour(const cuda_entry *entry, const char *name) {
  void *library = dlopen(cuda_file_of(entry->original), RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return NULL;
  void *function = dlsym(library, name);
  dlclose(library);
  return function;
}

static bool add_text(ptx_bundle *bundle, void *handle, get_size *size_of, get_text *text_of) {
  size_t size;
  if (!size_of || !text_of || size_of(handle, &size) != 0 || size <= 1) return false;
  char *text = arena_alloc(&bundle->arena, size + 1);
  diag ignored;
  return text_of(handle, text) == 0 &&
         ptx_bundle_add(bundle, "PTX", text, size, &ignored) == PTX_IMAGE_OK;
}

static void after_compiling(const cuda_entry *entry, void *program, const void *cubin) {
  ptx_bundle bundle = {0};
  if (add_text(&bundle, program, (get_size *)cuda_watch_neighbour(entry, "nvrtcGetPTXSize"),
               (get_text *)cuda_watch_neighbour(entry, "nvrtcGetPTX")))
    cuda_cubin_remember(cubin, &bundle);
  arena_free(&bundle.arena);
}

static void after_creating(void *handle, uint32_t count, const char *const *options) {
  linker *l = RT_NEW(linker);
  for (uint32_t i = 0; i < count; i++)
    VEC_PUSH(&l->arena, &l->options, arena_string(&l->arena, options[i], strlen(options[i])));
  rt_lock();
  rt_table_put(&linkers, handle, l);
  rt_unlock();
}

static linker *linker_of(void *handle, bool remove) {
  rt_lock();
  linker *l = handle ? rt_table_get(&linkers, handle) : NULL;
  if (l && remove) rt_table_remove(&linkers, handle);
  rt_unlock();
  return l;
}

static void after_adding(linker *l, uint32_t type, const void *data, size_t size) {
  if (l && data)
    VEC_PUSH(&l->arena, &l->inputs,
             (input){type, arena_string(&l->arena, data, size), size, false});
}

static void after_adding_file(linker *l, uint32_t type, const char *path) {
  size_t size = 0;
  diag ignored;
  char *data = file_read(path, CUDA_MOST_IMAGE_BYTES, &size, &ignored);
  after_adding(l, type, data, size);
  free(data);
}

// Inputs for link-time optimisation have no PTX until they are linked, so they are linked again by
// a second handle, which is asked for PTX.
static bool link_to_ptx(const cuda_entry *entry, linker *l, bool everything, ptx_bundle *bundle) {
  int (*create)(void **, uint32_t, const char **) = cuda_watch_neighbour(entry, "nvJitLinkCreate");
  int (*add)(void *, uint32_t, const void *, size_t, const char *) =
      cuda_watch_neighbour(entry, "nvJitLinkAddData");
  int (*complete)(void *) = cuda_watch_neighbour(entry, "nvJitLinkComplete");
  int (*destroy)(void **) = cuda_watch_neighbour(entry, "nvJitLinkDestroy");
  VEC_PUSH(&l->arena, &l->options, "-ptx");
  void *handle;
  bool created = create && add && complete && destroy &&
                 create(&handle, l->options.count, l->options.items) == 0;
  l->options.count--;
  if (!created) return false;
  bool linked = true;
  VEC_EACH (in, &l->inputs) {
    if (linked && (everything || !in->has_ptx))
      linked = add(handle, in->type, in->data, in->size, "input") == 0;
  }
  linked =
      linked && complete(handle) == 0 &&
      add_text(bundle, handle, (get_size *)cuda_watch_neighbour(entry, "nvJitLinkGetLinkedPtxSize"),
               (get_text *)cuda_watch_neighbour(entry, "nvJitLinkGetLinkedPtx"));
  destroy(&handle);
  return linked;
}

static void after_linking(const cuda_entry *entry, linker *l, const void *cubin) {
  if (!l) return;
  ptx_bundle given = {0}, whole = {0};
  bool all_have_ptx = true;
  diag ignored;
  VEC_EACH (in, &l->inputs) {
    in->has_ptx = cuda_image_add(&given, "input", in->data, in->size, &ignored) == PTX_IMAGE_OK;
    all_have_ptx = all_have_ptx && in->has_ptx;
  }
  // Linking everything keeps what only the other inputs call, but nvJitLink may refuse the mixture.
  if (!all_have_ptx && link_to_ptx(entry, l, true, &whole))
    cuda_cubin_remember(cubin, &whole);
  else if (all_have_ptx || link_to_ptx(entry, l, false, &given))
    cuda_cubin_remember(cubin, &given);
  arena_free(&given.arena);
  arena_free(&whole.arena);
}

static void before_destroying(void **handle) {
  linker *l = handle ? linker_of(*handle, true) : NULL;
  if (l) arena_free(&l->arena);
  free(l);
}

static int call_original(const cuda_entry *entry, const uint64_t *a) {
  typedef int any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
  return ((any_function *)entry->original)(a[0], a[1], a[2], a[3], a[4]);
}

static int call_and_note(const cuda_entry *entry, const uint64_t *a) {
  void *first = cuda_pointer(a[0]), *second = cuda_pointer(a[1]), *third = cuda_pointer(a[2]);
  const char *name = entry->name;
  if (strcmp(name, "nvJitLinkDestroy") == 0) before_destroying(first);
  int status = call_original(entry, a);
  if (status != 0) return status;
  if (strcmp(name, "nvrtcGetCUBIN") == 0) after_compiling(entry, first, second);
  if (strcmp(name, "nvJitLinkCreate") == 0) after_creating(*(void **)first, a[1], third);
  if (strcmp(name, "nvJitLinkAddData") == 0)
    after_adding(linker_of(first, false), a[1], third, a[3]);
  if (strcmp(name, "nvJitLinkAddFile") == 0)
    after_adding_file(linker_of(first, false), a[1], third);
  if (strcmp(name, "nvJitLinkGetLinkedCubin") == 0)
    after_linking(entry, linker_of(first, false), second);
  return 0;
}

// The libraries call their own exported functions, and so does link_to_ptx.
uint64_t cuda_watch(const cuda_entry *entry, const cuda_frame *frame) {
  static _Thread_local bool is_inside;
  if (strncmp(entry->name, "curand", strlen("curand")) == 0) return cuda_watch_curand(entry, frame);
  if (strcmp(entry->name, "ptxas") == 0) {
    cuda_watch_assembler(cuda_pointer(frame->registers[0]));
    return 0;
  }
  if (is_inside) return call_original(entry, frame->registers);
  is_inside = true;
  int status = call_and_note(entry, frame->registers);
  is_inside = false;
  return status;
}
