#include "model/pattern.h"

#include "base/bits.h"
#include "model/hot.h"

enum { CREDIT = 8, FARTHEST_BITS = 40 };

static uint64_t relative(const model_access *access, unsigned lane, unsigned first) {
  return (uint64_t)access->offsets[lane] - (uint64_t)access->offsets[first];
}

static bool matches(const model_pattern *p, const model_access *access, unsigned first) {
  uint64_t differences = 0;
  if (access->active == UINT32_MAX) {
    for (unsigned l = 0; l < IR_WARP_SIZE; l++)
      differences |= relative(access, l, 0) ^ (uint64_t)p->offsets[l];
  } else {
    IR_EACH_LANE (l, access->active)
      differences |= relative(access, l, first) ^ (uint64_t)p->offsets[l];
  }
  return !differences;
}

static uint32_t find_runs(model_pattern *p) {
  uint32_t count = 0;
  IR_EACH_LANE (l, p->active) {
    int64_t at = p->offsets[l];
    if (at < 0 || at >> FARTHEST_BITS) return 0;
    if (!count || at > p->runs[count - 1].last + MODEL_SECTOR_BYTES) {
      p->runs[count].first = p->runs[count].last = at;
      count++;
    }
    p->runs[count - 1].last = MAX_OF(p->runs[count - 1].last, at);
    uint32_t run = 0;
    while (at > p->runs[run].last) run++;
    if (at < p->runs[run].first) return 0;
  }
  return count;
}

static void study(model_pattern *p, const model_access *access) {
  model_request request;
  model_coalesce(access, true, &request);
  p->addresses = request.addresses;
  p->most_repeats = request.most_repeats;
  p->shared_passes = model_bank_passes(access, MODEL_SHARED_ACCESS);
  p->global_passes = model_bank_passes(access, MODEL_GLOBAL_ACCESS);
  p->run_count = find_runs(p);
  p->is_known = true;
}

MODEL_HOT const model_pattern *model_recall(model_patterns *patterns, const model_access *access) {
  unsigned first = (unsigned)__builtin_ctz(access->active),
           last = 31 - (unsigned)__builtin_clz(access->active);
  uint32_t skew =
      (access->base + (uint64_t)access->offsets[first]) & (MAX_OF(access->bytes, 4U) - 1);
  uint64_t hash =
      (relative(access, last, first) << 8) + access->active * 0x10001ULL + access->bytes + skew;
  model_pattern *p = &patterns->slots[hash * 0x9e3779b97f4a7c15ULL >> (64 - MODEL_PATTERN_BITS)];
  if (p->active == access->active && p->bytes == access->bytes && p->skew == skew &&
      matches(p, access, first)) {
    if (!p->is_known) study(p, access);
    p->credit = CREDIT;
    return p;
  }
  if (p->credit && p->credit--) return NULL;
  p->active = access->active;
  p->bytes = access->bytes;
  p->skew = skew;
  p->is_known = false;
  IR_EACH_LANE (l, access->active) p->offsets[l] = (int64_t)relative(access, l, first);
  return NULL;
}

MODEL_HOT void model_coalesce_runs(const model_pattern *pattern, const model_access *access,
                                   model_request *request) {
  uint64_t start = access->base + (uint64_t)access->offsets[__builtin_ctz(access->active)];
  uint32_t count = 0, sectors = 0;
  for (uint32_t r = 0; r < pattern->run_count; r++) {
    uint64_t sector = (start + (uint64_t)pattern->runs[r].first) / MODEL_SECTOR_BYTES;
    uint64_t last = (start + (uint64_t)pattern->runs[r].last) / MODEL_SECTOR_BYTES;
    while (sector <= last) {
      uint64_t line = sector / MODEL_SECTORS, end = MIN_OF(last + 1, (line + 1) * MODEL_SECTORS);
      unsigned mask = ((1U << (end - sector)) - 1) << sector % MODEL_SECTORS;
      if (count && request->lines[count - 1] == line) mask |= request->sectors[--count];
      request->lines[count] = line;
      request->sectors[count++] = (uint8_t)mask;
      sectors += (uint32_t)(end - sector);
      sector = end;
    }
  }
  request->line_count = count;
  request->sector_count = sectors;
  request->addresses = pattern->addresses;
  request->most_repeats = pattern->most_repeats;
  request->least_sectors =
      (uint32_t)divide_up(pattern->addresses * access->bytes, MODEL_SECTOR_BYTES);
}
