#include "profile/footprint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "model/hot.h"

enum {
  MOST_LINES = 4096,
  SITE_BITS = 21,
  WARP_BITS = 8,
  PROGRESS_BITS = 20,
  WAVE_BITS = 14,
  OCTAVES = 16, // of a warp's progress, over which the epochs of one wave are spread
  MIB = 1 << 20,
};

// A split L2 has a line in its home part and in that of each reader. On an H100, reuse starts to
// fail at the first of these shares of its size, and nearly always does at the second.
#define SAFE_SHARE 0.52
#define LOST_SHARE 0.92
// The share that can hold written data, which so need not reach memory during the launch.
#define DIRTY_SHARE 0.45

typedef struct profile_line {
  uint64_t line, epochs;
  uint64_t written_bytes;        // with repeats
  uint64_t first[MODEL_SECTORS]; // the earliest touch: time, warp, whether it reads, site
  uint32_t warp[MODEL_SECTORS];  // one that has touched it
  uint8_t touched, written, read_by[2], by_warps, by_blocks; // masks of sectors
} profile_line;

void profile_date_touch(profile_touch *touch, uint64_t wave, uint64_t waves, uint64_t progress) {
  touch->time = MIN_OF(wave, low_mask(WAVE_BITS)) << PROGRESS_BITS |
                MIN_OF(progress, low_mask(PROGRESS_BITS));
  if (waves > PROFILE_EPOCHS / 2) {
    touch->epoch = (uint8_t)(wave * PROFILE_EPOCHS / waves);
    return;
  }
  // Four times the logarithm. How long the warp will run is not known yet.
  uint64_t scaled = (progress + 1) << 2;
  unsigned octave = 61 - (unsigned)__builtin_clzll(scaled), each = PROFILE_EPOCHS / (unsigned)waves;
  unsigned step = MIN_OF(4 * octave + (unsigned)(scaled >> octave & 3), 4U * OCTAVES - 1);
  touch->epoch = (uint8_t)(wave * each + step * each / (4 * OCTAVES));
}

static profile_line *find(profile_footprint *f, uint64_t line) {
  uint32_t count = f->index.count, number = model_index_of(&f->index, line);
  if (number < count) return &f->lines[number];
  if (count == f->capacity) {
    f->capacity = MAX_OF(2 * count, 16);
    profile_line *grown = realloc(f->lines, f->capacity * sizeof *grown);
    if (!grown) fatal_no_memory();
    f->lines = grown;
  }
  f->lines[number] = (profile_line){.line = line};
  return &f->lines[number];
}

static void keep_sample(profile_footprint *f, uint32_t halvings) {
  uint32_t count = f->index.count;
  f->halvings = halvings;
  model_index_free(&f->index);
  for (uint32_t i = 0; i < count; i++)
    if (profile_is_sampled(f, f->lines[i].line))
      f->lines[model_index_of(&f->index, f->lines[i].line)] = f->lines[i];
}

static void keep_small(profile_footprint *f) {
  while (f->index.count > MOST_LINES && f->halvings < MODEL_PLACE_BITS)
    keep_sample(f, f->halvings + 1);
}

static void note_sector(profile_line *line, unsigned s, uint64_t first, uint32_t warp) {
  if (!(line->touched >> s & 1)) {
    line->touched |= 1U << s;
    line->first[s] = first;
    line->warp[s] = warp;
  }
  line->first[s] = MIN_OF(line->first[s], first);
  line->by_warps |= (line->warp[s] != warp) << s;
  line->by_blocks |= (line->warp[s] / 32 != warp / 32) << s;
}

MODEL_HOT void profile_footprint_add(profile_footprint *f, uint64_t line, unsigned sectors,
                                     const profile_touch *touch) {
  profile_line *own = find(f, line);
  uint64_t first =
      touch->time << WARP_BITS | zero_extend(touch->warp ^ touch->warp >> WARP_BITS, WARP_BITS);
  first = (first << 1 | touch->reads) << SITE_BITS | touch->site;
  for (unsigned s = 0; s < MODEL_SECTORS; s++)
    if (sectors >> s & 1) note_sector(own, s, first, touch->warp);
  own->epochs |= 1ULL << touch->epoch;
  own->written_bytes += touch->written;
  own->written |= touch->writes ? sectors : 0;
  own->read_by[touch->part] |= touch->reads ? sectors : 0;
  keep_small(f);
}

void profile_footprint_merge(profile_footprint *to, profile_footprint *from) {
  if (from->halvings > to->halvings) keep_sample(to, from->halvings);
  for (uint32_t i = 0; i < from->index.count; i++) {
    const profile_line *other = &from->lines[i];
    if (!profile_is_sampled(to, other->line)) continue;
    profile_line *own = find(to, other->line);
    for (unsigned s = 0; s < MODEL_SECTORS; s++)
      if (other->touched >> s & 1) note_sector(own, s, other->first[s], other->warp[s]);
    own->epochs |= other->epochs;
    own->written_bytes += other->written_bytes;
    own->written |= other->written;
    own->by_warps |= other->by_warps;
    own->by_blocks |= other->by_blocks;
    for (unsigned part = 0; part < 2; part++) own->read_by[part] |= other->read_by[part];
  }
  keep_small(to);
  profile_footprint_free(from);
}

void profile_footprint_free(profile_footprint *f) {
  model_index_free(&f->index);
  free(f->lines);
  *f = (profile_footprint){0};
}

typedef struct judge {
  // How many sampled lines are untouched from one epoch to another, both included.
  uint32_t absent[PROFILE_EPOCHS][PROFILE_EPOCHS];
  uint32_t count;
  double scale, capacity; // the second in lines
  uint64_t waves;
  bool is_split;
  double fills; // sectors that are written in part, and must be read to be written back
} judge;

static void find_absences(judge *j, const profile_footprint *f) {
  for (uint32_t i = 0; i < j->count; i++) {
    unsigned start = 0;
    for (uint64_t rest = f->lines[i].epochs; rest; rest &= rest - 1) {
      unsigned epoch = (unsigned)__builtin_ctzll(rest);
      if (epoch > start) j->absent[start][epoch - 1]++;
      start = epoch + 1;
    }
    if (start < PROFILE_EPOCHS) j->absent[start][PROFILE_EPOCHS - 1]++;
  }
  for (unsigned first = 0; first < PROFILE_EPOCHS; first++) {
    uint32_t longer = 0;
    for (unsigned last = PROFILE_EPOCHS; last-- > first;) {
      longer += j->absent[first][last];
      j->absent[first][last] = longer + (first ? j->absent[first - 1][last] : 0);
    }
  }
}

// Each touch is taken to be in the middle of its epoch.
static double distance(const judge *j, unsigned from, unsigned to) {
  return j->scale * (j->count - (j->absent[from][to - 1] + j->absent[from + 1][to]) / 2.0);
}

static unsigned count_waves(const judge *j, uint64_t epochs) {
  unsigned each = (unsigned)MAX_OF(PROFILE_EPOCHS / j->waves, 1), count = 0;
  for (; epochs; epochs = each < PROFILE_EPOCHS ? epochs >> each : 0)
    count += (epochs & low_mask(each)) != 0;
  return count;
}

// Device memory is read two sectors at a time.
static unsigned in_pairs(unsigned sectors) {
  return 2 * (unsigned)__builtin_popcount((sectors | sectors >> 1) & 5);
}

// A read of one sector brings the other of its pair, which is then a hit.
static unsigned first_of_pairs(const profile_line *line, unsigned sectors) {
  for (unsigned s = 0; s < MODEL_SECTORS; s++)
    if ((sectors >> s & 1) && (sectors >> (s ^ 1) & 1) && line->first[s ^ 1] < line->first[s])
      sectors &= ~(1U << s);
  return sectors;
}

// What both parts read is missed by the far one, and by its home unless the other came well before.
static double count_misses(const judge *j, const profile_line *line, unsigned sectors) {
  unsigned first = first_of_pairs(line, sectors);
  unsigned twice = j->is_split ? first & line->read_by[0] & line->read_by[1] : 0;
  return j->scale * (__builtin_popcount(first) +
                     __builtin_popcount(twice) * (is_power_of_two(line->epochs) ? 1 : 0.5));
}

// How often a line is touched again after it has been pushed out.
static double count_returns(const judge *j, uint64_t epochs, double misses,
                            profile_totals *totals) {
  double returns = 0;
  for (uint64_t rest = epochs; rest & (rest - 1); rest &= rest - 1) {
    double lines =
        distance(j, (unsigned)__builtin_ctzll(rest), (unsigned)__builtin_ctzll(rest & (rest - 1)));
    double share = lines / j->capacity;
    totals->l2_distances[model_bucket(
        (uint64_t)(j->is_split ? 2 * lines / (SAFE_SHARE + LOST_SHARE) : lines))] += misses;
    returns +=
        j->is_split ? fmin(fmax(share - SAFE_SHARE, 0) / (LOST_SHARE - SAFE_SHARE), 1) : share >= 1;
  }
  return returns;
}

static void judge_line(judge *j, const profile_line *line, profile_firsts *firsts,
                       profile_totals *totals) {
  unsigned read = line->read_by[0] | line->read_by[1], cold = 0;
  double misses = count_misses(j, line, read),
         returns = count_returns(j, line->epochs, misses, totals);
  for (unsigned s = 0; s < MODEL_SECTORS; s++) {
    if (!(line->touched >> s & 1)) continue;
    bool is_cold = line->first[s] >> SITE_BITS & 1;
    profile_firsts *own = &firsts[line->first[s] & low_mask(SITE_BITS)];
    cold |= (unsigned)is_cold << s;
    own->touched += j->scale;
    own->shared_by_warps += j->scale * (line->by_warps >> s & 1);
    own->shared_by_blocks += j->scale * (line->by_blocks >> s & 1);
    own->fetches += j->scale * (is_cold + returns);
    own->waves += j->scale * fmax(count_waves(j, line->epochs), 1 + returns);
  }
  unsigned written = (unsigned)__builtin_popcount(line->written);
  if (line->written_bytes < written * MODEL_SECTOR_BYTES / 2 + 1)
    j->fills += j->scale * __builtin_popcount(line->written & ~cold);
  double first_misses = count_misses(j, line, cold);
  totals->l2_first_misses += first_misses;
  totals->l2_misses += first_misses + returns * misses;
  totals->memory_reads += j->scale * (in_pairs(cold) + returns * in_pairs(read));
  totals->memory_writes += j->scale * (1 + returns) * written;
}

MODEL_HOT void profile_footprint_judge(const profile_footprint *f, const model_gpu *gpu,
                                       uint64_t waves, profile_firsts *firsts,
                                       profile_totals *totals) {
  if (!f->index.count) return;
  judge j = {.count = f->index.count,
             .scale = (double)(1U << f->halvings),
             .waves = waves,
             .is_split = gpu->l2_parts > 1};
  j.capacity = gpu->l2_mib * MIB / MODEL_LINE_BYTES;
  find_absences(&j, f);
  for (uint32_t i = 0; i < j.count; i++) judge_line(&j, &f->lines[i], firsts, totals);
  double kept = fmin(DIRTY_SHARE * j.capacity / (j.scale * j.count), 1);
  totals->memory_writes *= 1 - kept;
  totals->memory_reads += j.fills * (1 - kept);
}
