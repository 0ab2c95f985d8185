// Chooses how a stream's stage lies on a GPU.
#include "plan/window.h"

#include "base/bits.h"
#include "plan/text.h"

enum {
  WARP = 32,
  MOST_WORKERS = 256,
  MOST_THREADS = 512,
  LEAST_RESIDENT = 128, // workers on a processor, for staging to be better than none

  MOST_TILE_BYTES = 48 << 10, // without asking the driver for more
  MOST_PREFETCHED = 16,       // words in each thread's registers
  PREFETCHED_TILES = 4,
};

uint32_t plan_port_words(const plan_port *port, uint32_t items) {
  uint32_t words = (items - 1) * port->step + port->span;
  return words + (uint32_t)divide_up(words, port->step) * port->pad;
}

// Outputs wait in registers until every input has been read, and then take the inputs' place.
static uint32_t tile_words(const plan_windowed *stage, uint32_t workers, bool inputs_only) {
  uint64_t words[2] = {0};
  VEC_EACH (port, &stage->ports)
    if (port->is_staged) words[port->var->is_written] += plan_port_words(port, workers);
  return (uint32_t)MIN_OF(inputs_only ? words[0] : MAX_OF(words[0], words[1]), MOST_TILE_BYTES);
}

static uint32_t resident_by_tiles(const plan_windowed *stage, const model_gpu *gpu,
                                  uint32_t workers) {
  double bytes = 4.0 * tile_words(stage, workers, false);
  if (bytes > MOST_TILE_BYTES) return 0;
  double blocks = MIN_OF(gpu->shared_kib * 1024 / (bytes + 1024), gpu->processor_blocks);
  return (uint32_t)MIN_OF((uint32_t)blocks * workers, gpu->processor_threads);
}

// Larger blocks share more of their windows, so a smaller one must be clearly more resident.
static uint32_t best_workers(const plan_windowed *stage, const model_gpu *gpu) {
  uint32_t best = MOST_WORKERS;
  for (uint32_t workers = best / 2; workers >= WARP; workers /= 2)
    if (resident_by_tiles(stage, gpu, workers) > 1.2 * resident_by_tiles(stage, gpu, best))
      best = workers;
  return best;
}

// A port of high traffic would leave too few threads on a processor, and stays in global memory.
static void classify(plan_windowed *stage, const model_gpu *gpu, unsigned without) {
  VEC_EACH (port, &stage->ports) {
    port->is_staged = port->step && port->span > 1 && port->span < MOST_TILE_BYTES / 4;
    port->pad = port->is_staged && port->step % 2 == 0 && !(without & PLAN_PADDING);
  }
  while (resident_by_tiles(stage, gpu, best_workers(stage, gpu)) < LEAST_RESIDENT) {
    plan_port *widest = NULL;
    VEC_EACH (port, &stage->ports)
      if (port->is_staged && (!widest || port->span > widest->span)) widest = port;
    if (!widest) return;
    widest->is_staged = false, widest->pad = 0;
  }
}

void plan_lay_out(plan_windowed *stage, const model_gpu *gpu, unsigned without) {
  stage->workers = stage->threads = gpu ? MOST_WORKERS / 2 : 2 * WARP;
  stage->tiles = 1;
  if (!gpu || stage->part || (without & PLAN_SHARED)) return;
  classify(stage, gpu, without);
  if (!tile_words(stage, WARP, false)) return;
  uint32_t workers = stage->workers = stage->threads = best_workers(stage, gpu);
  stage->tile_words = tile_words(stage, workers, false);
  stage->is_coalesced = !(without & PLAN_COALESCING);
  // Where shared memory and not registers is what keeps threads out, there is room for helpers.
  double blocks = (double)resident_by_tiles(stage, gpu, workers) / workers;
  double room = MIN_OF(gpu->processor_registers / stage->registers, gpu->processor_threads);
  while (!(without & PLAN_HELPERS) && 2 * stage->threads <= MOST_THREADS &&
         2 * stage->threads * blocks <= room)
    stage->threads *= 2;
  uint32_t fetched = tile_words(stage, workers, true);
  if (!(without & PLAN_PREFETCH) && fetched && fetched <= MOST_PREFETCHED * stage->threads)
    stage->tiles = PREFETCHED_TILES;
}

const char *plan_window_species(arena *a, const plan_windowed *stage) {
  plan_text sides[2] = {0};
  VEC_EACH (port, &stage->ports) {
    const char *how = port->span > port->step
                          ? plan_format(a, "neighbourhood(%u, step %u)", port->span, port->step)
                      : port->step > 1 ? plan_format(a, "chunk(%u)", port->step)
                                       : "element";
    plan_write_item(a, &sides[port->var->is_written], ", ",
                    plan_format(a, "%s %s", port->var->name, how));
  }
  return plan_format(a, "%s -> %s", sides[0].count ? plan_string(a, sides[0]) : "nothing",
                     sides[1].count ? plan_string(a, sides[1]) : "nothing");
}
