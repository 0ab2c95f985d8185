// The five ways to find neighbours. Each kernel moves one boid a thread, from `now` to `next`.
#pragma once

#include "flock.h"
#include "grid.cuh"

struct boids {
  float4 *positions, *velocities;
};

struct step {
  int count;
  flock_rules rules;
  grid cells;
  boids now, next;
};

static __device__ float3 xyz(float4 a) {
  return {a.x, a.y, a.z};
}
static __device__ float3 operator+(float3 a, float3 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
static __device__ float3 operator-(float3 a, float3 b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
static __device__ float3 operator*(float3 a, float k) {
  return {a.x * k, a.y * k, a.z * k};
}
// Spelled out, so that every method rounds alike and sees the same neighbours.
static __device__ float squared(float3 a) {
  return fmaf(a.z, a.z, fmaf(a.y, a.y, a.x * a.x));
}

static __device__ float wrap(float at, float half) {
  return fabsf(at) <= half ? at : at - 2 * half * floorf((at + half) / (2 * half));
}

static __device__ void fly(const step &s, int i, float4 own, float3 change) {
  float3 v = xyz(s.now.velocities[i]) + change;
  float speed = sqrtf(squared(v)), half = s.cells.half;
  if (speed > s.rules.top_speed) v = v * (s.rules.top_speed / speed);
  float3 p = xyz(own) + v * s.rules.time_step;
  s.next.positions[i] = {wrap(p.x, half), wrap(p.y, half), wrap(p.z, half), own.w};
  s.next.velocities[i] = {v.x, v.y, v.z, 0};
}

// What a boid has seen of the others.
struct senses {
  float3 toward = {}, crowd = {}, heading = {};
  int near = 0, aligned = 0;

  __device__ void meet(const step &s, float4 own, int other) {
    const flock_rules &r = s.rules;
    float3 way = xyz(s.now.positions[other]) - xyz(own), velocity = xyz(s.now.velocities[other]);
    float distance = squared(way);
    if (distance < r.cohesion_distance * r.cohesion_distance) toward = toward + way, near++;
    if (distance < r.separation_distance * r.separation_distance) crowd = crowd + way;
    if (distance < r.alignment_distance * r.alignment_distance)
      heading = heading + velocity, aligned++;
  }

  // Every boid meets itself. It is cheaper to undo that once than to test for it each time.
  __device__ float3 change(const step &s, int self) const {
    float3 others = heading - xyz(s.now.velocities[self]);
    return toward * (near > 1 ? s.rules.cohesion / (near - 1) : 0) - crowd * s.rules.separation +
           others * (aligned > 1 ? s.rules.alignment / (aligned - 1) : 0);
  }
};

static __global__ void __launch_bounds__(1024) search_all(step s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  float4 own = s.now.positions[i];
  senses seen;
  for (int other = 0; other < s.count; other++) seen.meet(s, own, other);
  fly(s, i, own, seen.change(s, i));
}

static __global__ void sort_numbers(int count, const int2 *tickets, const int *starts, int *order) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) order[starts[tickets[i].x] + tickets[i].y] = i;
}

static __global__ void sort_boids(step s, const int2 *tickets) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  int place = s.cells.starts[tickets[i].x] + tickets[i].y;
  s.next.positions[place] = s.now.positions[i];
  s.next.velocities[place] = s.now.velocities[i];
}

// Visits the cells that the cube around the search sphere touches. The scattered method reaches
// boids through `order`; for the others, the boids themselves have been sorted.
template <int METHOD>
static __global__ void __launch_bounds__(1024) search_cells(step s, const int *order) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  const grid &g = s.cells;
  float4 own = s.now.positions[i];
  senses seen;
  for (int z = g.layer(own.z - g.reach); z <= g.layer(own.z + g.reach); z++)
    for (int y = g.layer(own.y - g.reach); y <= g.layer(own.y + g.reach); y++)
      for (int x = g.layer(own.x - g.reach); x <= g.layer(own.x + g.reach); x++) {
        if (METHOD == FLOCK_TRIMMED &&
            g.gap(own.x, x) + g.gap(own.y, y) + g.gap(own.z, z) > g.reach * g.reach)
          continue;
        const int *start = g.starts + g.row(y, z) + x;
        for (int k = start[0], end = start[1]; k < end; k++)
          seen.meet(s, own, METHOD == FLOCK_SCATTERED ? order[k] : k);
      }
  fly(s, i, own, seen.change(s, i));
}

// The fifth method cuts cells into thin slices along x. Of each row of cells it takes only the
// chord inside the sphere, which is one run of sorted boids however many slices it has.
template <class Visit>
static __device__ void each_in_chords(const grid &g, float4 own, Visit visit) {
  int first_y = g.layer(own.y - g.reach), last_y = g.layer(own.y + g.reach);
  for (int z = g.layer(own.z - g.reach), last_z = g.layer(own.z + g.reach); z <= last_z; z++) {
    float disc = g.reach * g.reach - g.gap(own.z, z);
    for (int y = first_y; y <= last_y; y++) {
      float rest = disc - g.gap(own.y, y);
      if (rest <= 0) continue;
      float chord = rest * rsqrtf(rest);
      const int *row = g.starts + g.row(y, z);
      int end = row[g.slice(own.x + chord) + 1];
#pragma unroll 2
      for (int k = row[g.slice(own.x - chord)]; k < end; k++) visit(k);
    }
  }
}

static __global__ void __launch_bounds__(1024) search_rows(step s) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  float4 own = s.now.positions[i];
  senses seen;
  each_in_chords(s.cells, own, [&](int other) { seen.meet(s, own, other); });
  fly(s, i, own, seen.change(s, i));
}

// Where cohesion and alignment reach equally far, they are one mean: of each neighbour's pull,
// cohesion × position + alignment × velocity. So a neighbour is 24 bytes, not 32, and one test
// less.
struct pulls {
  float4 *position_and_x;
  float2 *y_and_z;
};

static __device__ float3 pull_of(const flock_rules &r, float4 position, float4 velocity) {
  return xyz(position) * r.cohesion + xyz(velocity) * r.alignment;
}

// A boid's number moves to its velocity's `w`, so that its position is written only once.
static __global__ void sort_pulls(step s, const int2 *tickets, pulls sorted) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  int place = s.cells.starts[tickets[i].x] + tickets[i].y;
  float4 p = s.now.positions[i], v = s.now.velocities[i];
  float3 pull = pull_of(s.rules, p, v);
  sorted.position_and_x[place] = {p.x, p.y, p.z, pull.x};
  sorted.y_and_z[place] = {pull.y, pull.z};
  s.next.velocities[place] = {v.x, v.y, v.z, p.w};
}

static __global__ void __launch_bounds__(1024) search_pulls(step s, pulls sorted) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= s.count) return;
  const flock_rules &r = s.rules;
  float4 own = sorted.position_and_x[i];
  float far = r.cohesion_distance * r.cohesion_distance;
  float close = r.separation_distance * r.separation_distance, near = -1;
  float3 sum = {-own.w, -sorted.y_and_z[i].x, -sorted.y_and_z[i].y}, crowd = {};
  each_in_chords(s.cells, own, [&](int other) {
    float4 first = __ldg(&sorted.position_and_x[other]);
    float2 second = __ldg(&sorted.y_and_z[other]);
    float3 way = xyz(first) - xyz(own);
    float distance = squared(way), is_near = distance < far, is_close = distance < close;
    sum = sum + float3{first.w, second.x, second.y} * is_near;
    crowd = crowd + way * is_close;
    near += is_near;
  });
  float3 pull = near > 0 ? sum * (1 / near) - xyz(own) * r.cohesion : float3{};
  own.w = s.now.velocities[i].w;
  fly(s, i, own, pull - crowd * r.separation);
}
