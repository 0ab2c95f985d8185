// Device code. A library is an image and belongs to no context; a module is a library loaded into
// one context, with its own variables. Kernels are to libraries what functions are to modules.
// Each step is put off until something needs it: opening the image, loading it, parsing a kernel.
#pragma once

#include "base/map.h"
#include "ptx/fatbin.h"
#include "runtime/context.h"

typedef struct rt_variable {
  uint64_t address, size;
  bool is_managed;
} rt_variable;

struct CUlib_st {
  rt_object object;
  arena arena;
  const char *name;
  const void *image; // until it is opened
  ptx_module *source;
  unsigned target;                     // of its PTX, before any probes
  const struct ptx_counters *counters; // what its probes count, or NULL
  bool is_registered; // by nvcc's start-up code, and so not the program's to unload
  CUresult failure;   // why it cannot be opened
  map registers;      // from a kernel's name to its register count
  map kernels;        // from a name to the rt_kernel
  VEC(rt_kernel *) kernel_list;
  LIST_HEAD(, CUmod_st) modules;
  // Called when a module has been made of the library. May be NULL.
  void (*on_load)(void *argument, rt_module *module);
  void *on_load_argument;
};

struct CUkern_st {
  rt_object object;
  rt_library *library;
  const char *name;
  const void *stand_in; // the host function by which the runtime API knows it, or NULL
  rt_function *recent;  // the function that was last asked for, or NULL
};

struct CUmod_st {
  rt_object object;
  rt_library *library;
  bool owns_library;
  device_module *loaded;
  rt_function **functions; // by symbol; NULL until asked for
  LIST_ENTRY(CUmod_st) library_link;
};

struct CUfunc_st {
  rt_object object;
  rt_module *module;
  const char *name;
  uint32_t symbol;
  const ir_kernel *declared;
  device_kernel *code; // NULL until prepared
  CUresult failure;    // why it cannot be prepared
  device_kernel_info info;
  unsigned registers, max_threads;
  // What the program can set.
  unsigned max_dynamic_shared;
  uint32_t required_cluster[3];
  int shared_carveout, cluster_scheduling;
  bool allows_large_clusters;
  struct rt_next_launch *next_launch; // for cuLaunchGrid; one block, or NULL
};

extern const rt_class rt_library_class, rt_kernel_class, rt_module_class, rt_function_class;

// A library whose image is not looked at before its first use, and must last until then.
rt_library *rt_library_defer(const char *name, const void *image);
// Links the units of a bundle, which it does not keep. With `check`, parses every kernel now.
CUresult rt_library_link(const char *name, const ptx_bundle *bundle, bool check, rt_library **made,
                         diag *error);
CUresult rt_library_open(rt_library *library);
// The caller has seen to it that none of the library's kernels is queued or running.
void rt_library_destroy(rt_library *library);
// The handle for a name, made without asking whether the image has such a kernel.
rt_kernel *rt_library_kernel(rt_library *library, const char *name);
// The status for a failure of ptx_bundle_add.
CUresult rt_image_status(ptx_image_status status);

// The library's module in a context, loaded if need be.
CUresult rt_module_get(rt_library *library, rt_context *context, rt_module **found);
// The same condition as for rt_library_destroy.
void rt_module_destroy(rt_module *module);
CUresult rt_module_variable(const rt_module *module, const char *name, rt_variable *found);
// The function is not prepared.
CUresult rt_module_function(rt_module *module, const char *name, rt_function **found);

// Parses the kernel, after which the function can be launched and asked about.
CUresult rt_function_prepare(rt_function *function);
// The kernel's prepared function in a context.
CUresult rt_kernel_function(rt_kernel *kernel, rt_context *context, rt_function **found);
