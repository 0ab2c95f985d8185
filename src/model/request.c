#include "model/request.h"

#include "base/bits.h"
#include "model/hot.h"

enum { BANKS = 32, BANK_BYTES = 4, ROW_BYTES = BANKS * BANK_BYTES };

static uint64_t address_of(const model_access *access, unsigned lane) {
  return access->base + (uint64_t)access->offsets[lane];
}

// `repeaters` are the lanes whose address an earlier one has.
static uint32_t count_repeats(const model_access *access, uint32_t repeaters) {
  uint32_t most = 0;
  for (uint32_t left = repeaters; (uint32_t)__builtin_popcount(left) > most;) {
    int64_t offset = access->offsets[__builtin_ctz(left)];
    uint32_t same = 0;
    IR_EACH_LANE (lane, left) same |= (uint32_t)(access->offsets[lane] == offset) << lane;
    most = MAX_OF(most, (uint32_t)__builtin_popcount(same));
    left &= ~same;
  }
  return most + 1;
}

MODEL_HOT void model_coalesce(const model_access *access, bool counts_repeats,
                              model_request *request) {
  uint64_t starts[IR_WARP_SIZE][2]; // for each line, the bytes at which a lane starts
  uint64_t filter = 0, line = 0;    // a bit for each line so far, by a hash
  uint32_t count = 0, at = 0, repeaters = 0, sectors = 0;
  IR_EACH_LANE (lane, access->active) {
    uint64_t address = address_of(access, lane);
    if (!count || address / MODEL_LINE_BYTES != line) {
      line = address / MODEL_LINE_BYTES;
      uint64_t bit = 1ULL << (line * 0x9e3779b97f4a7c15ULL >> 58);
      for (at = filter & bit ? 0 : count; at < count && request->lines[at] != line;) at++;
      filter |= bit;
      if (at == count) {
        request->lines[count++] = line;
        request->sectors[at] = 0;
        starts[at][0] = starts[at][1] = 0;
      }
    }
    unsigned byte = address % MODEL_LINE_BYTES, sector = byte / MODEL_SECTOR_BYTES;
    sectors += !(request->sectors[at] >> sector & 1);
    request->sectors[at] |= 1U << sector;
    repeaters |= (uint32_t)(starts[at][byte / 64] >> byte % 64 & 1) << lane;
    starts[at][byte / 64] |= 1ULL << byte % 64;
  }
  uint32_t addresses = (uint32_t)__builtin_popcount(access->active & ~repeaters);
  request->line_count = count;
  request->sector_count = sectors;
  request->addresses = addresses;
  request->least_sectors = (uint32_t)divide_up(addresses * access->bytes, MODEL_SECTOR_BYTES);
  request->most_repeats = counts_repeats ? count_repeats(access, repeaters) : 1;
}

// The most different units in one bank, where a bank is as wide as the access.
static uint32_t passes_of(const model_access *access, uint32_t lanes, unsigned shift,
                          bool updates) {
  uint32_t units[IR_WARP_SIZE];
  uint8_t newest[BANKS] = {0}, earlier[IR_WARP_SIZE], depth[IR_WARP_SIZE + 1]; // 1 + a lane
  uint32_t most = depth[0] = 0, mask = (ROW_BYTES >> shift) - 1;
  IR_EACH_LANE (lane, lanes) {
    uint32_t unit = (uint32_t)(address_of(access, lane) >> shift), bank = unit & mask;
    unsigned same = updates ? 0 : newest[bank];
    while (same && units[same - 1] != unit) same = earlier[same - 1];
    if (same) continue;
    units[lane] = unit;
    earlier[lane] = newest[bank];
    depth[lane + 1] = depth[newest[bank]] + 1;
    newest[bank] = lane + 1;
    most = MAX_OF(most, depth[lane + 1]);
  }
  return most;
}

static bool repeats_in_pairs(const model_access *access, unsigned distance) {
  IR_EACH_LANE (lane, access->active) {
    unsigned other = lane ^ distance;
    if (access->active >> other & 1 && access->offsets[lane] != access->offsets[other])
      return false;
  }
  return true;
}

// A pass serves 128 bytes, so a wide access is done for a half or a quarter of the warp at a time.
// In shared memory twice as many lanes go together where neighbours read the same.
MODEL_HOT model_passes model_bank_passes(const model_access *access, model_banking banking) {
  bool updates = banking == MODEL_SHARED_UPDATE;
  unsigned bytes = MIN_OF(MAX_OF(access->bytes, BANK_BYTES), 16U), group = ROW_BYTES / bytes;
  if (bytes > BANK_BYTES && banking == MODEL_SHARED_ACCESS &&
      (repeats_in_pairs(access, 1) || repeats_in_pairs(access, 2)))
    group *= 2;
  model_passes passes = {0};
  for (unsigned first = 0; first < IR_WARP_SIZE; first += group) {
    uint32_t lanes = access->active & (uint32_t)(low_mask(group) << first);
    if (!lanes) continue;
    passes.taken += passes_of(access, lanes, (unsigned)__builtin_ctz(bytes), updates);
    passes.least++;
  }
  return passes;
}
