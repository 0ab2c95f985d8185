// Modules and launches. The driver gets the program's own fat binary where there is one, so kernels
// are the machine code that they would be without Margay; otherwise it compiles the PTX.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/gpu/gpu.h"
#include "device/gpu/queue.h"

enum { PORTABLE_CLUSTER = 8, LOG_BYTES = 700 };

struct device_kernel {
  const device_module *module;
  const ir_symbol *symbol;
  CUfunction function; // NULL until it is first used
  _Atomic uint32_t allowed_shared;
};

struct device_module {
  gpu_device *gpu;
  const ptx_module *source;
  CUmodule handle;
  bool prints;
  device_kernel kernels[]; // by symbol
};

// The runtime keeps graphs itself, and a condition's handle is the address of its value.
static const char set_conditional[] =
    ".version 6.0\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".visible .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value) {\n"
    "  .reg .b64 %address;\n"
    "  .reg .b32 %value;\n"
    "  ld.param.b64 %address, [handle];\n"
    "  ld.param.b32 %value, [value];\n"
    "  st.global.b32 [%address], %value;\n"
    "  ret;\n"
    "}\n";

static bool imports(const ptx_module *source, const char *name) {
  int symbol = ptx_module_find(source, name);
  return symbol >= 0 && !ptx_module_symbols(source)->symbols.items[symbol].is_defined;
}

static CUresult add_text(const gpu_driver *cu, CUlinkState link, const char *name,
                         const char *text) {
  return cu->cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)text, strlen(text) + 1, name, 0, NULL,
                           NULL);
}

static CUresult compile(device_module *module, bool sets_conditions, char *log) {
  const gpu_driver *cu = &module->gpu->cu;
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)LOG_BYTES};
  const ptx_text *unit = ptx_module_unit(module->source, 0);
  if (unit && !ptx_module_unit(module->source, 1) && !sets_conditions)
    return cu->cuModuleLoadDataEx(&module->handle, unit->text, COUNT_OF(names), names, values);
  CUlinkState link = NULL;
  CUresult status = cu->cuLinkCreate(COUNT_OF(names), names, values, &link);
  if (status != CUDA_SUCCESS) return status;
  for (size_t i = 0; !status && (unit = ptx_module_unit(module->source, i)); i++)
    status = add_text(cu, link, unit->name, unit->text);
  if (!status && sets_conditions) status = add_text(cu, link, "conditions", set_conditional);
  void *image = NULL;
  size_t size = 0;
  if (!status) status = cu->cuLinkComplete(link, &image, &size);
  if (!status) status = cu->cuModuleLoadData(&module->handle, image);
  cu->cuLinkDestroy(link);
  return status;
}

device_module *gpu_load(device *d, const ptx_module *source, diag *error) {
  gpu_device *gpu = gpu_of(d);
  const gpu_driver *cu = gpu_enter(gpu);
  uint32_t count = ptx_module_symbols(source)->symbols.count;
  device_module *module = calloc(1, sizeof *module + count * sizeof(device_kernel));
  if (!module) fatal_no_memory();
  *module = (device_module){
      gpu, source, .prints = imports(source, "vprintf") || imports(source, "__assertfail")};
  if (imports(source, "malloc")) gpu->needs_reset = true;
  bool sets_conditions = imports(source, "cudaGraphSetConditional");
  const void *fatbin = sets_conditions ? NULL : ptx_module_fatbin(source);
  if (fatbin && cu->cuModuleLoadData(&module->handle, fatbin) == CUDA_SUCCESS) return module;
  char log[LOG_BYTES] = "";
  CUresult status = compile(module, sets_conditions, log);
  if (status == CUDA_SUCCESS) return module;
  const ptx_text *unit = ptx_module_unit(source, 0);
  diag_fail(error, "%s: NVIDIA's driver cannot load it: %s%s%.*s", unit ? unit->name : "a module",
            gpu_error_text(cu, status), *log ? ": " : "", (int)strcspn(log, "\n"), log);
  free(module);
  return NULL;
}

void gpu_unload(device *d, device_module *module) {
  gpu_enter(gpu_of(d))->cuModuleUnload(module->handle);
  free(module);
}

uint64_t gpu_variable_address(device_module *module, uint32_t symbol) {
  const char *name = ptx_module_symbols(module->source)->symbols.items[symbol].name;
  CUdeviceptr address = 0;
  if (ptx_module_find(module->source, name) != (int)symbol) return 0;
  CUresult status = gpu_enter(module->gpu)->cuModuleGetGlobal(&address, NULL, module->handle, name);
  return status == CUDA_SUCCESS ? address : 0;
}

static uint32_t attribute_of(const device_kernel *kernel, CUfunction_attribute attribute) {
  int value = 0;
  kernel->module->gpu->cu.cuFuncGetAttribute(&value, attribute, kernel->function);
  return (uint32_t)value;
}

static void log_kernel(const device_kernel *kernel, const device_kernel_info *info) {
  diag line;
  diag_fail(&line, "%.800s: on the GPU, with %u registers", kernel->symbol->name, info->registers);
  kernel->module->gpu->log(line.text);
}

device_kernel *gpu_kernel(device_module *module, uint32_t symbol, device_kernel_info *info,
                          diag *error) {
  const gpu_driver *cu = gpu_enter(module->gpu);
  device_kernel *kernel = &module->kernels[symbol];
  kernel->module = module;
  kernel->symbol = &ptx_module_symbols(module->source)->symbols.items[symbol];
  CUresult status =
      cu->cuModuleGetFunction(&kernel->function, module->handle, kernel->symbol->name);
  if (status != CUDA_SUCCESS) {
    diag_fail(error, "NVIDIA's driver cannot load kernel %.800s: %s", kernel->symbol->name,
              gpu_error_text(cu, status));
    return NULL;
  }
  *info = (device_kernel_info){
      .shared_bytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
      .local_bytes = attribute_of(kernel, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
      .registers = attribute_of(kernel, CU_FUNC_ATTRIBUTE_NUM_REGS),
      .max_threads = attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .ptx_target = attribute_of(kernel, CU_FUNC_ATTRIBUTE_PTX_VERSION),
      .binary_target = attribute_of(kernel, CU_FUNC_ATTRIBUTE_BINARY_VERSION)};
  kernel->allowed_shared = attribute_of(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  if (module->gpu->log) log_kernel(kernel, info);
  return kernel;
}

// The runtime has checked that the program asked for these.
static void allow(const gpu_driver *cu, const device_launch *launch) {
  device_kernel *kernel = launch->kernel;
  if (launch->dynamic_shared > kernel->allowed_shared) {
    cu->cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                           (int)launch->dynamic_shared);
    kernel->allowed_shared = launch->dynamic_shared;
  }
  if (launch->cluster[0] * launch->cluster[1] * launch->cluster[2] > PORTABLE_CLUSTER)
    cu->cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                           1);
}

static CUresult issue(gpu_device *gpu, const void *request, CUstream stream) {
  const device_launch *launch = request;
  const ir_kernel *declared = &launch->kernel->symbol->kernel;
  const uint32_t *block = launch->block, *cluster = launch->cluster;
  uint32_t grid[3];
  for (unsigned i = 0; i < 3; i++)
    grid[i] = launch->grid[i] / (declared->blocks_are_clusters ? MAX_OF(cluster[i], 1) : 1);
  CUlaunchAttribute attributes[2];
  CUlaunchConfig config = {
      grid[0], grid[1],    grid[2], block[0], block[1], block[2], launch->dynamic_shared,
      stream,  attributes, 0};
  if (launch->cooperative)
    attributes[config.numAttrs++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  if (cluster[0] && !declared->required_cluster[0])
    attributes[config.numAttrs++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                            .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
  allow(&gpu->cu, launch);
  size_t size = declared->param_bytes;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)launch->params,
                   CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  return gpu->cu.cuLaunchKernelEx(&config, launch->kernel->function, NULL, size ? extra : NULL);
}

void gpu_launch(device *d, const device_launch *launch, device_completion completion) {
  gpu_step step = {issue,
                   launch,
                   .name = launch->kernel->symbol->name,
                   .has_priority = true,
                   .priority = launch->priority,
                   .prints = launch->kernel->module->prints};
  gpu_queue_submit(gpu_of(d)->queue, &step, completion);
}
