// A uniform grid, and a counting sort of the boids by cell.
#pragma once

// Cells are numbered along x first, so the boids of a row of cells are together once sorted.
struct grid {
  float half;         // of the cube's side
  float scale, width; // cells in a unit of y or z, and the inverse
  float scale_x;
  int cells, cells_x; // along a side
  float reach;        // the neighbour distance, and a margin for rounding
  int *starts;        // each cell's first boid in sorted order; one more entry ends the last

  __device__ int layer(float at) const {
    return min(max((int)((at + half) * scale), 0), cells - 1);
  }
  __device__ int slice(float x) const {
    return min(max((int)((x + half) * scale_x), 0), cells_x - 1);
  }
  __device__ int row(int y, int z) const {
    return (z * cells + y) * cells_x;
  }

  // The square of the distance from a coordinate to a layer of cells.
  __device__ float gap(float at, int layer) const {
    float beyond = fmaxf(fabsf(at + half - (layer + 0.5f) * width) - 0.5f * width, 0);
    return beyond * beyond;
  }
};

// A ticket is a boid's cell, and how many boids had come to that cell before it.
static __global__ void take_tickets(int count, const float4 *positions, grid g, int *counts,
                                    int2 *tickets) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float4 p = positions[i];
  int cell = g.row(g.layer(p.y), g.layer(p.z)) + g.slice(p.x);
  tickets[i] = make_int2(cell, atomicAdd(&counts[cell], 1));
}

// The counts become starts by a scan: of each tile, of the tiles' totals, and of each tile again.
enum { SCAN_THREADS = 256, SCAN_TILE = 4 * SCAN_THREADS };

// Returns the sum of the values of the threads before this one.
static __device__ int scan_block(int value, int *total) {
  __shared__ int of_warp[SCAN_THREADS / 32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32, sum = value;
  for (int back = 1; back < 32; back *= 2) {
    int other = __shfl_up_sync(~0u, sum, back);
    if (lane >= back) sum += other;
  }
  if (lane == 31) of_warp[warp] = sum;
  __syncthreads();
  *total = 0;
  for (int w = 0; w < SCAN_THREADS / 32; w++) {
    if (w == warp) sum += *total;
    *total += of_warp[w];
  }
  return sum - value;
}

static __global__ void add_tiles(const int4 *counts, int *totals) {
  int4 own = counts[blockIdx.x * SCAN_THREADS + threadIdx.x];
  int total;
  scan_block(own.x + own.y + own.z + own.w, &total);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

static __global__ void scan_totals(int tiles, int *totals) {
  int each = (tiles + SCAN_THREADS - 1) / SCAN_THREADS, first = threadIdx.x * each;
  int end = min(first + each, tiles), sum = 0, all;
  for (int i = first; i < end; i++) sum += totals[i];
  sum = scan_block(sum, &all);
  for (int i = first; i < end; i++) {
    int own = totals[i];
    totals[i] = sum;
    sum += own;
  }
}

// This also clears the counts for the next step.
static __global__ void scan_tiles(int4 *counts, const int *totals, int4 *starts) {
  int i = blockIdx.x * SCAN_THREADS + threadIdx.x, all;
  int4 own = counts[i];
  int first = totals[blockIdx.x] + scan_block(own.x + own.y + own.z + own.w, &all);
  starts[i] = make_int4(first, first + own.x, first + own.x + own.y, first + own.x + own.y + own.z);
  counts[i] = make_int4(0, 0, 0, 0);
}
