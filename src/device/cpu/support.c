#include "device/cpu/support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "device/cpu/strand.h"
#include "device/host/engine.h"
#include "ir/probe.h"
#include "ir/semantics/meanings.h"

void cpu_point_at_operands(ir_step *step, uint64_t **pointers, cpu_lanes *operands) {
  for (unsigned i = 0; i < step->form->dst_count + step->form->src_count; i++)
    pointers[i] = operands[i];
  step->dst = pointers;
  step->src = (const uint64_t *const *)pointers + step->form->dst_count;
}

void cpu_call(ir_meaning *meaning, const ir_form *form, ir_cta *cta, uint32_t first_thread,
              uint32_t active, cpu_lanes *operands) {
  uint64_t *pointers[form->dst_count + form->src_count + 1];
  ir_step step = {.form = form, .cta = cta, .first_thread = first_thread, .active = active};
  cpu_point_at_operands(&step, pointers, operands);
  meaning(&step);
}

IR_VECTORISED void cpu_widen(cpu_lanes *operands, uint64_t which) {
  for (; which; which &= which - 1) {
    uint64_t *wide = operands[__builtin_ctzll(which)];
    uint32_t words[IR_WARP_SIZE];
    memcpy(words, wide, sizeof words);
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) wide[lane] = words[lane];
  }
}

IR_VECTORISED void cpu_narrow(cpu_lanes *operands, uint64_t which) {
  for (; which; which &= which - 1) {
    uint64_t *wide = operands[__builtin_ctzll(which)];
    uint32_t words[IR_WARP_SIZE];
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) words[lane] = (uint32_t)wide[lane];
    memcpy(wide, words, sizeof words);
  }
}

void cpu_tell(ir_event *event) {
  event->cta->grid->listen(event);
}

void cpu_fault(ir_cta *cta, uint32_t fault) {
  cta->grid->fault(cta, fault);
}

static void *meaning_from_hex(const char *hex) {
  ir_form form;
  if (strlen(hex) != 2 * sizeof form) return NULL;
  for (size_t i = 0; i < sizeof form; i++)
    ((uint8_t *)&form)[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
  return (void *)ir_meaning_of(&form);
}

static const char *after_prefix(const char *name, const char *prefix) {
  return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

#define NAMED(function) {#function, (void *)(function)}

void *cpu_resolve(const char *name) {
  static const struct {
    const char *name;
    void *address;
  } known[] = {NAMED(cpu_call),   NAMED(cpu_fault),   NAMED(ir_special_value), NAMED(cpu_poll),
               NAMED(cpu_meet),   NAMED(cpu_barrier), NAMED(cpu_sync_threads), NAMED(cpu_widen),
               NAMED(cpu_narrow), NAMED(cpu_tell)};
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (strcmp(name, known[i].name) == 0) return known[i].address;
  if (after_prefix(name, CPU_MEANING_PREFIX))
    return meaning_from_hex(after_prefix(name, CPU_MEANING_PREFIX));
  if (after_prefix(name, CPU_BUILTIN_PREFIX))
    return (void *)host_builtin(after_prefix(name, CPU_BUILTIN_PREFIX));
  // LLVM calls the C library for memset, and for fma or floor on a processor without them.
  return dlsym(RTLD_DEFAULT, name);
}
