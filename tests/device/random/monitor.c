// A monitor that asks for every probe and does nothing with them, to show that they change no
// result.
#include "monitor.h"

#include <stdlib.h>

#include "base/shuffle.h"

// It calls some loads undefined, so that the code that follows such values runs.
static void hear(ir_event *event) {
  for (unsigned i = 0; i < IR_MAX_PROBE_MARKS; i++)
    event->results[i] = (uint32_t)mix_bits(event->site + i);
}

static void *start_launch(void *tag, const ir_program *program, void **kernel,
                          const ir_grid *grid) {
  (void)tag, (void)kernel, (void)grid;
  return calloc(program->sites.count + 1, sizeof(ir_skip));
}

static void start_block(ir_cta *cta) {
  cta->skips = cta->grid->watcher;
}

static void end_block(ir_cta *cta) {
  (void)cta;
}

static void note_fault(ir_cta *cta, ir_fault fault) {
  (void)cta, (void)fault;
}

const device_monitor random_monitor = {.probes = IR_PROBE_STRAYS | IR_PROBE_ACCESSES |
                                                 IR_PROBE_BARRIERS | IR_PROBE_ORDER |
                                                 IR_PROBE_UNDEFINED,
                                       .listen = hear,
                                       .start_launch = start_launch,
                                       .end_launch = free,
                                       .start_block = start_block,
                                       .end_block = end_block,
                                       .drop_block_watcher = free,
                                       .fault = note_fault};
