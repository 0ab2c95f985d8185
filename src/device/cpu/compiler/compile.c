// The plug-in's entry: plans a kernel, emits it, and has LLVM make an object for the host.
#include <limits.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/cpu/compiler/emit.h"
#include "device/cpu/compiler/sidestep.h"

#define PIPELINE "mem2reg,early-cse,simplifycfg,loop-mssa(licm),early-cse,adce"

enum { DEEPEST_RECURSION_BYTES = 64 << 20, LEAST_FRAME_BYTES = 16 };

static void start_llvm(void) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMInitializeNativeAsmParser();
  // These steps take quadratic time on long blocks, and gain nothing on this code.
  static const char *const options[] = {
      "margay", "-enable-post-misched=false", "-combiner-store-merging=false",
      "-dag-maps-huge-region=100", "-cgp-max-address-users-to-scan=8"};
  LLVMParseCommandLineOptions(COUNT_OF(options), options, NULL);
}

static bool has_feature(const char *features, const char *name) {
  for (const char *at = features; (at = strstr(at, name)); at++)
    if (at[strlen(name)] == ',' || !at[strlen(name)]) return true;
  return false;
}

// Gathers are asked for by name: without the hint LLVM turns masked ones into a branch for each
// lane.
static LLVMTargetMachineRef open_machine(cpu_target *target, diag *error) {
  char *triple = LLVMGetDefaultTargetTriple(), *processor = LLVMGetHostCPUName();
  char *features = LLVMGetHostCPUFeatures(), *tuned = NULL, *problem = NULL;
  target->has_avx2 = has_feature(features, "+avx2");
  target->has_f16c = has_feature(features, "+f16c");
  target->has_avx512 = has_feature(features, "+avx512vl") && has_feature(features, "+avx512bw");
  target->vector_bits = target->has_avx512 ? 512 : target->has_avx2 ? 256 : 128;
  target->vector_registers = target->has_avx512 ? 32 : 16;
  LLVMTargetRef kind = NULL;
  LLVMTargetMachineRef machine = NULL;
  if (!LLVMGetTargetFromTriple(triple, &kind, &problem) &&
      asprintf(&tuned, "%s%s", features, target->has_avx2 ? ",+fast-gather,-prefer-256-bit" : "") >
          0) {
    machine = LLVMCreateTargetMachine(kind, triple, processor, tuned, LLVMCodeGenLevelDefault,
                                      LLVMRelocPIC, LLVMCodeModelSmall);
    free(tuned);
  }
  if (!machine)
    diag_fail(error, "LLVM cannot compile for %s: %s", triple, problem ? problem : processor);
  LLVMDisposeMessage(problem);
  LLVMDisposeMessage(features);
  LLVMDisposeMessage(processor);
  LLVMDisposeMessage(triple);
  return machine;
}

// A fibre's stack has two halves: recursion stops at the end of the first, and the second is for
// the call that finds that out.
static uint32_t stack_for(const cpu_plan *plan, uint64_t all_frames) {
  if (!plan->program->is_recursive) return (uint32_t)MIN_OF(all_frames, (uint64_t)INT32_MAX);
  uint64_t deepest = MIN_OF(all_frames * (plan->stack_bytes / LEAST_FRAME_BYTES + 1),
                            (uint64_t)DEEPEST_RECURSION_BYTES);
  return (uint32_t)MIN_OF(2 * MAX_OF(deepest, 2 * all_frames), (uint64_t)INT32_MAX);
}

static void emit_program(emit_module *m) {
  const cpu_plan *plan = m->plan;
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < plan->program->functions.count; i++)
    bytes += emit_function(m, &plan->functions[i]);
  uint64_t frames = (uint64_t)plan->frame_slots * plan->layout.lanes * plan->stack_bytes;
  cpu_summary *summary = m->summary;
  summary->uses_fibres = plan->uses_fibres;
  summary->flushes = plan->flushes_always;
  summary->lanes = plan->layout.lanes;
  summary->regions = plan->functions[0].regions.count;
  summary->context_bytes = plan->uses_fibres ? stack_for(plan, bytes) : (uint32_t)bytes;
  summary->local_bytes =
      (uint32_t)align_up(divide_up(frames, ir_layout_threads(&plan->layout)), 16);
}

static bool take_message(diag *error, const char *stage, char *message) {
  diag_fail(error, "internal error in %s: %s", stage, message);
  LLVMDisposeMessage(message);
  return false;
}

static bool optimise(const emit_module *m, LLVMTargetMachineRef machine, diag *error) {
  char *message = NULL;
  if (LLVMVerifyModule(m->module, LLVMReturnStatusAction, &message))
    return take_message(error, "the emitted code", message);
  LLVMDisposeMessage(message);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef failure = LLVMRunPasses(m->module, PIPELINE, machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (!failure) return true;
  message = LLVMGetErrorMessage(failure);
  diag_fail(error, "internal error in LLVM's passes: %s", message);
  LLVMDisposeErrorMessage(message);
  return false;
}

static bool assemble(const emit_module *m, LLVMTargetMachineRef machine, cpu_object *object,
                     diag *error) {
  char *message = NULL;
  LLVMMemoryBufferRef buffer = NULL;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, m->module, LLVMObjectFile, &message, &buffer))
    return take_message(error, "LLVM's code generator", message);
  object->size = LLVMGetBufferSize(buffer);
  object->elf = malloc(object->size);
  if (object->elf) memcpy(object->elf, LLVMGetBufferStart(buffer), object->size);
  LLVMDisposeMemoryBuffer(buffer);
  return object->elf || diag_fail(error, "out of memory");
}

// For whoever works on the compiler: see CONTRIBUTING.md.
static void dump(const emit_module *m, const cpu_object *object) {
#ifdef MARGAY_DUMP_CODE
  const char *folder = getenv("MARGAY_DUMP_CODE");
  const ir_program *program = m->plan->program;
  char *stem = NULL, path[PATH_MAX];
  diag ignored;
  if (!folder ||
      asprintf(&stem, "%s/%.100s", folder,
               program->module->symbols.items[program->functions.items[0]->symbol].name) < 0)
    return;
  snprintf(path, sizeof path, "%s.ir", stem);
  FILE *text = fopen(path, "w");
  if (text) {
    VEC_EACH (function, &program->functions) ptx_print_function(text, program, *function);
    fclose(text);
  }
  snprintf(path, sizeof path, "%s.ll", stem);
  LLVMPrintModuleToFile(m->module, path, NULL);
  snprintf(path, sizeof path, "%s.o", stem);
  if (object->elf) file_write(path, object->elf, object->size, &ignored);
  free(stem);
#else
  (void)m, (void)object;
#endif
}

static bool generate(const cpu_plan *plan, LLVMTargetMachineRef machine, cpu_object *object,
                     diag *error) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiscardValueNames(context, true);
  emit_module m = {plan,
                   &object->summary,
                   .context = context,
                   .module = LLVMModuleCreateWithNameInContext("kernel", context),
                   .i1 = LLVMInt1TypeInContext(context),
                   .i32 = LLVMInt32TypeInContext(context),
                   .i64 = LLVMInt64TypeInContext(context),
                   .pointer = LLVMPointerTypeInContext(context, 0)};
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetModuleDataLayout(m.module, layout);
  LLVMDisposeTargetData(layout);
  char *triple = LLVMGetTargetMachineTriple(machine);
  LLVMSetTarget(m.module, triple);
  LLVMDisposeMessage(triple);

  char *features = LLVMGetTargetMachineFeatureString(machine);
  m.features = features;
  emit_program(&m);
  LLVMDisposeMessage(features);
  bool made = optimise(&m, machine, error);
  if (made && plan->target.has_avx512) sidestep_avx512_faults(m.module);
  dump(&m, object); // in case the next step never ends
  made = made && assemble(&m, machine, object, error);
  dump(&m, object);
  LLVMDisposeModule(m.module);
  LLVMContextDispose(context);
  arena_free(&m.arena);
  return made;
}

__attribute__((visibility("default"))) cpu_compile_function margay_cpu_compile;

bool margay_cpu_compile(const ptx_module *source, uint32_t symbol, const cpu_variant *variant,
                        cpu_object *object, diag *error) {
  static pthread_once_t started = PTHREAD_ONCE_INIT;
  pthread_once(&started, start_llvm);
  *object = (cpu_object){0};
  cpu_plan plan = {.variant = variant};
  LLVMTargetMachineRef machine = open_machine(&plan.target, error);
  if (!machine) return false;
  bool made =
      cpu_plan_kernel(&plan, source, symbol, error) && generate(&plan, machine, object, error);
  cpu_plan_free(&plan);
  LLVMDisposeTargetMachine(machine);
  return made;
}
