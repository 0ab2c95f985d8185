#include "model/gpu.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "ir/execute.h"

enum { ASSUMED_REGISTERS = 32, REGISTER_UNIT = 256, SHARED_UNIT = 128, KIB = 1024 };

static const struct {
  const char *name, *text;
} built_in[] = {
#include "gpus.inc"
};

static const model_figure figures[] = {
#define FIGURE(name, least, most) {#name, offsetof(model_gpu, name), least, most},
#include "model/gpu.def"
};

const char *model_gpu_name(unsigned index) {
  return index < COUNT_OF(built_in) ? built_in[index].name : NULL;
}

const char *model_gpu_text(const char *name) {
  for (size_t i = 0; i < COUNT_OF(built_in); i++)
    if (strcasecmp(name, built_in[i].name) == 0) return built_in[i].text;
  return NULL;
}

bool model_gpu_read(const char *text, const char *file, model_gpu *gpu, diag *error) {
  if (!model_read_figures(model_gpu_text("h100"), "h100.gpu", figures, COUNT_OF(figures), gpu,
                          gpu->title, error))
    return false;
  gpu->measured = 0;
  snprintf(gpu->title, sizeof gpu->title, "%s", file);
  return model_read_figures(text, file, figures, COUNT_OF(figures), gpu, gpu->title, error);
}

static model_gpu known[COUNT_OF(built_in)];

static void read_known(void) {
  diag error;
  for (size_t i = 0; i < COUNT_OF(built_in); i++)
    if (!model_gpu_read(built_in[i].text, built_in[i].name, &known[i], &error)) abort();
}

const model_gpu *model_gpu_like(const char *card) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_known);
  char joined[256] = "";
  for (size_t length = 0; card && *card && length + 1 < sizeof joined; card++)
    if (*card != ' ') joined[length++] = *card;
  for (size_t i = 0; i < COUNT_OF(built_in); i++) {
    const char *at = strcasestr(joined, built_in[i].name);
    if (at && !isdigit((unsigned char)at[strlen(built_in[i].name)])) return &known[i];
  }
  return model_gpu_like("h100");
}

uint32_t model_registers(const model_launch *launch) {
  return launch->registers ? launch->registers : ASSUMED_REGISTERS;
}

// The driver gives shared memory the least of a few sizes that holds the resident blocks. An H100's
// was seen to leave room for more where the blocks are small.
static double carve_out_kib(const model_gpu *gpu, const model_occupancy *o, uint64_t shared) {
  enum { SMALL_WARPS = 8, SMALL_BLOCKS = 16, LEAST_KIB = 32, MOST_SPARE_KIB = 100 };
  uint64_t bytes = o->resident * shared, kib = o->warps <= SMALL_WARPS ? LEAST_KIB : 8;
  if (o->warps <= SMALL_WARPS)
    bytes = MAX_OF(bytes, MIN_OF(SMALL_BLOCKS * shared, (uint64_t)MOST_SPARE_KIB * KIB));
  while (kib * KIB < bytes) kib = kib < 64 ? 2 * kib : kib == 64 ? 100 : kib + 32;
  return MIN_OF((double)kib, gpu->shared_kib);
}

model_occupancy model_occupy(const model_gpu *gpu, const model_launch *launch) {
  model_occupancy o = {
      .blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
      .warps = divide_up(launch->block[0] * launch->block[1] * launch->block[2], IR_WARP_SIZE)};
  uint64_t registers = align_up((uint64_t)model_registers(launch) * IR_WARP_SIZE, REGISTER_UNIT);
  uint64_t shared = align_up((uint64_t)launch->shared_bytes + IR_SHARED_START, SHARED_UNIT);
  uint64_t room[MODEL_ROOMS] = {
      [MODEL_ROOM_THREADS] = (uint64_t)gpu->processor_threads / IR_WARP_SIZE / o.warps,
      [MODEL_ROOM_BLOCKS] = (uint64_t)gpu->processor_blocks,
      [MODEL_ROOM_REGISTERS] = (uint64_t)gpu->processor_registers / MODEL_SCHEDULERS / registers *
                               MODEL_SCHEDULERS / o.warps,
      [MODEL_ROOM_SHARED] = (uint64_t)gpu->shared_kib * KIB / shared};
  for (model_room r = 0; r < MODEL_ROOMS; r++)
    if (room[r] < room[o.limit]) o.limit = r;
  o.resident = MAX_OF(room[o.limit], 1);
  o.busy = MIN_OF(o.blocks, (uint64_t)gpu->processors);
  o.rounds = divide_up(o.blocks, (uint64_t)gpu->processors);
  double kib = gpu->l1_kib - carve_out_kib(gpu, &o, shared);
  o.l1_lines = (uint32_t)(MAX_OF(kib, 1) * KIB / MODEL_LINE_BYTES);
  return o;
}
