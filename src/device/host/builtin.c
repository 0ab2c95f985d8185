// The system calls of the PTX ABI, and what else nvcc leaves for the driver to define.
#include "device/host/builtin.h"

#include <string.h>

#include "base/bits.h"
#include "device/host/nested/calls.h"
#include "device/host/printf.h"

// int vprintf(const char *format, void *arguments)
HOST_BUILTIN(print, 1) {
  const char *format = (const char *)host_take_u64(call);
  const uint8_t *arguments = (const uint8_t *)host_take_u64(call);
  if (!format) return (uint64_t)-1;
  int used = host_printf(NULL, format, arguments);
  host_text text = {0};
  host_printf(&text, format, arguments);
  host_launch_print(call->launch, &call->launch->output, &text);
  return (uint64_t)used;
}

// void __assertfail(const char *condition, const char *file, unsigned line, const char *function,
//                   size_t character_size)
HOST_BUILTIN(report_assertion, 0) {
  struct {
    uint64_t file, line, function;
    uint32_t block[3], thread[3];
    uint64_t condition;
  } values;
  const ir_cta *cta = call->step->cta;
  values.condition = host_take_u64(call);
  values.file = host_take_u64(call);
  values.line = host_take_u32(call);
  values.function = host_take_u64(call);
  for (unsigned i = 0; i < 3; i++) {
    values.block[i] = cta->id[i];
    values.thread[i] = (uint32_t)ir_special_value(cta, host_call_thread(call), IR_SR_TID_X + i);
  }
  const char *format = "%s:%lu: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n";
  host_printf(NULL, format, (const uint8_t *)&values);
  host_text text = {0};
  host_printf(&text, format, (const uint8_t *)&values);
  host_launch_print(call->launch, &call->launch->error_output, &text);
  return 0;
}

static void fail_assertion(const ir_step *step) {
  report_assertion(step);
  host_fault_raise(step->cta, IR_FAULT_ASSERT);
}

// void *malloc(size_t bytes)
HOST_BUILTIN(allocate, 2) {
  return host_monitor_allocate(call->step->cta, host_call_thread(call), host_take_u64(call), 16);
}

// void *__nv_aligned_device_malloc(size_t bytes, size_t alignment)
HOST_BUILTIN(allocate_aligned, 2) {
  uint64_t bytes = host_take_u64(call);
  return host_monitor_allocate(call->step->cta, host_call_thread(call), bytes, host_take_u64(call));
}

// void free(void *address)
HOST_BUILTIN(release, 0) {
  if (!host_monitor_release(call->step->cta, host_call_thread(call), host_take_u64(call)))
    host_fault_raise(call->step->cta, IR_FAULT_ADDRESS);
  return 0;
}

// void cudaGraphSetConditional(cudaGraphConditionalHandle handle, unsigned value)
// The runtime's handle is the device address of the value.
HOST_BUILTIN(set_conditional, 0) {
  _Atomic uint32_t *value = (_Atomic uint32_t *)host_take_u64(call);
  *value = host_take_u32(call);
  return 0;
}

static void trap(const ir_step *step) {
  host_fault_raise(step->cta, IR_FAULT_TRAP);
}

static const host_builtin_entry builtins[] = {
    {"vprintf", print},
    {"__assertfail", fail_assertion},
    {"malloc", allocate},
    {"__nv_aligned_device_malloc", allocate_aligned},
    {"free", release},
    {"cudaGraphSetConditional", set_conditional},
    {"__cxa_pure_virtual", trap},
};

ir_meaning *host_builtin(const char *name) {
  for (unsigned i = 0; i < COUNT_OF(builtins); i++)
    if (strcmp(builtins[i].name, name) == 0) return builtins[i].meaning;
  return host_runtime_call(name);
}
