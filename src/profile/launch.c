#include "profile/launch.h"

#include <stdlib.h>

#include "base/fatal.h"
#include "base/shuffle.h"

enum {
  SAMPLED_WAVES = 4,
  MOST_EVENTS = 4 << 20, // of all a launch's traces
  // A kernel that is launched again and again is looked at closely only now and then.
  THOROUGH_LAUNCHES = 4,
  USUAL_SAMPLES = 4,
  FEW_WARPS = 64,
};

static void *allocate(size_t count, size_t bytes) {
  void *memory = calloc(count, bytes);
  if (!memory) fatal_no_memory();
  return memory;
}

// The samples are spread over the processors and, in a long launch, over its time. Processor 0 gets
// the first block, and one of the last round.
static void choose_samples(profile_launch *l) {
  const model_occupancy *shape = &l->shape;
  l->sample_rounds = (uint32_t)MIN_OF(shape->rounds, (uint64_t)SAMPLED_WAVES * shape->resident);
  uint32_t warps = l->sample_rounds * shape->warps;
  uint32_t wanted = !l->is_thorough ? 1 : warps <= FEW_WARPS ? PROFILE_MOST_SAMPLES : USUAL_SAMPLES;
  l->sample_count = MIN_OF(wanted, shape->busy);
  l->most_events = MOST_EVENTS / MAX_OF(l->sample_count, USUAL_SAMPLES) / warps;
  for (uint32_t i = 0; i < l->sample_count; i++) {
    // A lone sample comes from further in, where blocks are more likely to be typical.
    uint64_t place = l->is_thorough ? i : 1 + l->number % 3,
             places = l->is_thorough ? MAX_OF(l->sample_count - 1, 1) : 4;
    l->samples[i] = (profile_sample){(uint32_t)(place * (shape->busy - 1) / places),
                                     place * (shape->rounds - l->sample_rounds) / places,
                                     allocate(l->sample_rounds, sizeof(profile_block_trace))};
  }
}

profile_launch *profile_launch_new(profile_kernel *kernel, const model_gpu *gpu,
                                   const model_launch *shape, uint64_t number) {
  static _Atomic uint64_t count;
  profile_launch *l = allocate(1, sizeof *l);
  *l = (profile_launch){kernel,
                        gpu,
                        ++count,
                        number,
                        .is_thorough = number < THOROUGH_LAUNCHES || is_power_of_two(number),
                        .shape = model_occupy(gpu, shape)};
  l->waves = divide_up(l->shape.rounds, l->shape.resident);
  pthread_mutex_init(&l->lock, NULL);
  choose_samples(l);
  return l;
}

static void free_tally(profile_tally *tally) {
  profile_footprint_free(&tally->footprint);
  free(tally->atomic_rounds);
  free(tally);
}

void profile_launch_free(profile_launch *l) {
  for (profile_sample *sample = l->samples; sample < l->samples + l->sample_count; sample++) {
    for (profile_block_trace *b = sample->blocks; b < sample->blocks + l->sample_rounds; b++) {
      for (uint32_t w = 0; b->warps && w < l->shape.warps; w++) free(b->warps[w].events);
      free(b->warps);
    }
    free(sample->blocks);
  }
  for (profile_tally *tally = l->tallies, *next = NULL; tally; tally = next) {
    next = tally->next;
    free_tally(tally);
  }
  pthread_mutex_destroy(&l->lock);
  free(l);
}

// Blocks are dealt in rounds of one for each processor. In the first wave an H100's order slips by
// eight now and then. Later, who gets which depends on who is free, which is as good as chance.
uint32_t profile_processor_of(const profile_launch *l, uint64_t block) {
  uint64_t round = block / l->shape.busy;
  uint64_t turn = round < l->shape.resident ? l->shape.busy * 8 - (round + 1) / 3 % 8 * 8
                                            : mix_bits(round) >> 32;
  if (round + 1 == l->shape.rounds) turn = 0;
  return (uint32_t)((block + turn) % l->shape.busy);
}

profile_warp_trace *profile_traces_of(profile_launch *l, uint64_t block) {
  uint32_t processor = profile_processor_of(l, block);
  for (profile_sample *sample = l->samples; sample < l->samples + l->sample_count; sample++) {
    uint64_t round = block / l->shape.busy - sample->first_round;
    if (sample->processor == processor && round < l->sample_rounds)
      return sample->blocks[round].warps = allocate(l->shape.warps, sizeof(profile_warp_trace));
  }
  return NULL;
}

profile_tally *profile_tally_of(profile_launch *l) {
  pthread_mutex_lock(&l->lock);
  profile_tally *tally = l->tallies;
  while (tally && !pthread_equal(tally->thread, pthread_self())) tally = tally->next;
  if (!tally) {
    tally = allocate(1, sizeof *tally + l->kernel->site_count * sizeof *tally->counters);
    tally->thread = pthread_self();
    if (l->kernel->has_atomics)
      tally->atomic_rounds = allocate(PROFILE_ATOMIC_SLOTS, sizeof(uint64_t));
    tally->next = l->tallies;
    l->tallies = tally;
  }
  pthread_mutex_unlock(&l->lock);
  return tally;
}

static void add_words(void *to, const void *from, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
    ((uint64_t *)to)[i] += ((const uint64_t *)from)[i];
}

const profile_tally *profile_merge_tallies(profile_launch *l) {
  profile_tally *all = l->tallies;
  while (all && all->next) {
    profile_tally *one = all->next;
    all->next = one->next;
    add_words(all->counters, one->counters, l->kernel->site_count * sizeof *one->counters);
    if (one->atomic_rounds)
      add_words(all->atomic_rounds, one->atomic_rounds, PROFILE_ATOMIC_SLOTS * sizeof(uint64_t));
    profile_footprint_merge(&all->footprint, &one->footprint);
    all->weight += one->weight;
    all->heaviest_warp = MAX_OF(all->heaviest_warp, one->heaviest_warp);
    all->longest_block = MAX_OF(all->longest_block, one->longest_block);
    all->longest_warp = MAX_OF(all->longest_warp, one->longest_warp);
    free_tally(one);
  }
  return all;
}
