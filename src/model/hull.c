#include "model/hull.h"

#include <math.h>

// A current x86 core, with 32-byte vectors.
static const double vector_bytes_a_cycle = 64, scalars_a_cycle = 3.2, scattered_cycles = 2.5;
static const double efficiency = 0.85;  // of threads, which share caches and sometimes cores
static const double merge_cycles = 2.5; // for each copy of a bin
static const double own_cache_bytes = 512e3, shared_cache_bytes = 20e6;
static const double fork_seconds = 2e-6, least_part_seconds = 4e-6;

double model_hull_cpu(const model_machine *machine, const model_work *work) {
  double clock = fmin(fmax(machine->thread_flops / 32, 2e9), 4e9);
  double issued = work->vector_bytes / vector_bytes_a_cycle + work->scalars / scalars_a_cycle;
  double resident = fmax(work->resident_bytes, work->bytes);
  double stalled = resident > own_cache_bytes ? work->scattered * scattered_cycles : 0;
  double computing = fmax(fmax(issued, work->chain), stalled) / clock;
  // The shared cache gives each core about twice what memory does.
  double far = work->bytes > shared_cache_bytes ? work->repeated_bytes : 0;
  double near = work->repeated_bytes - far;
  if (!work->resident_bytes || resident > shared_cache_bytes)
    far += work->bytes;
  else if (resident > own_cache_bytes)
    near += work->bytes;
  double moving = (near / 2 + far) / machine->thread_bytes, alone = fmax(computing, moving);
  double threads = floor(fmin(fmin(machine->threads, work->threads), alone / least_part_seconds));
  if (threads < 2) return alone + 20 / clock;
  double merging = merge_cycles * work->bins * threads / clock;
  return fmin(alone,
              fork_seconds + merging + fmax(alone / threads / efficiency, far / machine->bytes));
}

// Fitted to an H100, in cycles: a warp's vote in shared memory, the barriers and the last atomics
// of a pass, and a vote in the L2 as a share of the atomics that it can take at once.
static const double vote_cycles = 2, pass_cycles = 2900, far_vote_share = 0.75;

// A vote goes through its items once for each range of bins, and then merges the blocks' copies.
// `streaming` is one such pass without the votes.
static double vote_seconds(const model_gpu *gpu, const model_work *work, bool is_steady,
                           double streaming) {
  double clock = gpu->core_mhz * 1e6, room = (gpu->shared_kib - 2) * 1024;
  double bytes = work->bins * fmax(work->bin_bytes, 4), start = 2 * gpu->memory_latency / clock;
  if (!is_steady && bytes > room)
    return start + fmax(streaming, far_vote_share * work->votes / gpu->atomic_sectors / clock);
  double passes = is_steady ? ceil(bytes * 32 / room) : 1;
  double copies = is_steady ? 32 : fmin(32, exp2(floor(log2(room / bytes))));
  double conflicts = 1 + 2.5 * (1 - log2(copies) / 5);
  double blocks = fmin(gpu->processors, ceil(work->threads / 16384));
  double voting = work->votes / 32 * vote_cycles * conflicts / blocks / clock;
  double merging = bytes * copies / 48 + blocks * bytes / MODEL_SECTOR_BYTES / gpu->atomic_sectors;
  bool is_kept = work->bytes < gpu->l2_mib * 0.6e6;
  double again = fmax(voting, is_kept ? streaming / 2 : streaming);
  return start + fmax(voting, streaming) + (passes - 1) * again +
         (passes * pass_cycles + merging) / clock;
}

double model_hull_gpu(const model_gpu *gpu, const model_work *work, bool has_steady_votes) {
  double clock = gpu->core_mhz * 1e6, launch = gpu->launch_us * 1.3e-6;
  double processors = fmin(gpu->processors, ceil(work->threads / 64));
  double pipes = fmax(work->floats / gpu->float_lanes + work->doubles / gpu->double_lanes,
                      work->integers / gpu->integer_lanes);
  double l1 = work->request_bytes / MODEL_LINE_BYTES + work->scattered / 2;
  double computing = fmax(pipes, l1) / processors / clock;
  bool is_cached = work->resident_bytes && work->resident_bytes < gpu->l2_mib * 0.6e6;
  double moving =
      work->bytes / (is_cached ? gpu->l2_read_bytes * 0.6 * clock : gpu->memory_gb_s * 1e9);
  if (work->votes)
    return launch + vote_seconds(gpu, work, has_steady_votes, fmax(computing, moving));
  double waves = fmax(1, work->threads / (gpu->processors * gpu->processor_threads));
  double waiting = waves *
                   (work->trips * (is_cached ? gpu->l2_latency : gpu->memory_latency) +
                    2 * work->chain / work->threads) /
                   clock;
  // No real kernel is at its ceilings from start to end.
  return launch + fmax(fmax(computing / 0.6, moving / 0.9), waiting);
}

double model_transfer_seconds(const model_gpu *gpu, double buffers, double bytes) {
  return buffers * gpu->allocation_us * 1e-6 + bytes / (gpu->link_gb_s * 1e9);
}
