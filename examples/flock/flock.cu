#include "flock.h"

#include <stdlib.h>
#include <string.h>

#include "../showcase/app.h"
#include "search.cuh"

// Along a side. The fifth method cuts each cell into slices along x.
enum { MOST_CELLS = 256, MOST_SLICES = 512, SLICES_OF_CELL = 4 };

struct flock_scratch {
  boids spare;
  int2 *tickets;
  int *order;
  float2 *pulls;
  int tiles; // that these have room for:
  int *counts, *starts, *totals;
};

static int groups_of(int items, int size) {
  return (items + size - 1) / size;
}

template <class T> static void allocate(T **array, size_t count) {
  APP_CUDA(cudaFree(*array));
  APP_CUDA(cudaMalloc(array, count * sizeof(T)));
}

flock flock_new(int count, float side, const boid *given) {
  flock f = {count, side, NULL, NULL, (flock_scratch *)app_allocate(1, sizeof(flock_scratch))};
  allocate(&f.positions, count), allocate(&f.velocities, count);
  allocate(&f.scratch->spare.positions, count), allocate(&f.scratch->spare.velocities, count);
  allocate(&f.scratch->tickets, count), allocate(&f.scratch->order, count);
  allocate(&f.scratch->pulls, count);

  float4 *positions = (float4 *)app_allocate(2 * count, sizeof(float4));
  float4 *velocities = positions + count;
  unsigned short seed[3] = {1, 2, 3};
  for (int i = 0; i < count; i++) {
    boid b = given ? given[i] : boid{};
    for (int axis = 0; axis < 3 && !given; axis++) {
      b.position[axis] = side * (erand48(seed) - 0.5);
      b.velocity[axis] = erand48(seed) - 0.5;
    }
    memcpy(&positions[i], b.position, sizeof b.position), memcpy(&positions[i].w, &i, sizeof i);
    memcpy(&velocities[i], b.velocity, sizeof b.velocity);
  }
  APP_CUDA(cudaMemcpy(f.positions, positions, count * sizeof(float4), cudaMemcpyHostToDevice));
  APP_CUDA(cudaMemcpy(f.velocities, velocities, count * sizeof(float4), cudaMemcpyHostToDevice));
  free(positions);
  return f;
}

void flock_free(flock *f) {
  flock_scratch *s = f->scratch;
  void *all[] = {f->positions, f->velocities, s->spare.positions, s->spare.velocities, s->tickets,
                 s->order,     s->pulls,      s->counts,          s->starts,           s->totals};
  for (void *array : all) APP_CUDA(cudaFree(array));
  free(s);
}

void flock_read(const flock *f, boid *boids) {
  size_t bytes = f->count * sizeof(float4);
  float4 *positions = (float4 *)app_allocate(2, bytes), *velocities = positions + f->count;
  APP_CUDA(cudaMemcpy(positions, f->positions, bytes, cudaMemcpyDeviceToHost));
  APP_CUDA(cudaMemcpy(velocities, f->velocities, bytes, cudaMemcpyDeviceToHost));
  for (int i = 0; i < f->count; i++) {
    int number;
    memcpy(&number, &positions[i].w, sizeof number);
    memcpy(boids[number].position, &positions[i], sizeof boids->position);
    memcpy(boids[number].velocity, &velocities[i], sizeof boids->velocity);
  }
  free(positions);
}

void flock_wait(void) {
  APP_CUDA(cudaDeviceSynchronize());
}

static grid grid_for(const flock *f, const flock_rules *r, const flock_search *search) {
  float distance =
      fmaxf(r->cohesion_distance, fmaxf(r->separation_distance, r->alignment_distance));
  // Narrow rows fit the sphere better, but cells pay only if there are boids in them.
  bool is_dense = f->count * powf(distance / f->side, 3) > 8;
  float width = search->method == FLOCK_ROWS && is_dense ? distance / 2 : distance;
  width = search->cell_width ? distance * search->cell_width
                             : fmaxf(width, f->side / cbrtf(4.0f * f->count));
  grid g = {};
  g.half = f->side / 2;
  g.width = fminf(fmaxf(width, f->side / MOST_CELLS), f->side);
  g.scale = 1 / g.width;
  g.cells = (int)ceilf(f->side / g.width);
  int slices = search->method == FLOCK_ROWS ? min((int)SLICES_OF_CELL, MOST_SLICES / g.cells) : 1;
  g.scale_x = g.scale * slices, g.cells_x = g.cells * slices;
  g.reach = distance * 1.00001f + f->side * 1e-6f;
  return g;
}

static void find_starts(const flock *f, grid *g, int block) {
  flock_scratch *s = f->scratch;
  int tiles = groups_of(g->cells * g->cells * g->cells_x + 1, SCAN_TILE);
  if (tiles > s->tiles) {
    allocate(&s->counts, tiles * SCAN_TILE), allocate(&s->starts, tiles * SCAN_TILE);
    allocate(&s->totals, tiles);
    APP_CUDA(cudaMemset(s->counts, 0, sizeof(int) * tiles * SCAN_TILE));
    s->tiles = tiles;
  }
  g->starts = s->starts;
  take_tickets<<<groups_of(f->count, block), block>>>(f->count, f->positions, *g, s->counts,
                                                      s->tickets);
  add_tiles<<<tiles, SCAN_THREADS>>>((int4 *)s->counts, s->totals);
  scan_totals<<<1, SCAN_THREADS>>>(tiles, s->totals);
  scan_tiles<<<tiles, SCAN_THREADS>>>((int4 *)s->counts, s->totals, (int4 *)s->starts);
}

// A pull grows with the distance from the origin, and a large one would drown its own differences.
static bool has_one_pull(const flock *f, const flock_rules *r) {
  return r->cohesion_distance == r->alignment_distance && r->cohesion * f->side <= 16;
}

static void turn_over(step *s) {
  boids written = s->next;
  s->next = s->now, s->now = written;
}

void flock_step(flock *f, const flock_rules *rules, const flock_search *search) {
  flock_scratch *own = f->scratch;
  step s = {
      f->count, *rules, grid_for(f, rules, search), {f->positions, f->velocities}, own->spare};
  int method = search->method, block = search->block, blocks = groups_of(f->count, block);
  if (method != FLOCK_NAIVE) find_starts(f, &s.cells, block);

  if (method == FLOCK_NAIVE) {
    search_all<<<blocks, block>>>(s);
  } else if (method == FLOCK_SCATTERED) {
    sort_numbers<<<blocks, block>>>(s.count, own->tickets, own->starts, own->order);
    search_cells<FLOCK_SCATTERED><<<blocks, block>>>(s, own->order);
  } else if (method == FLOCK_ROWS && has_one_pull(f, rules)) {
    pulls sorted = {s.next.positions, own->pulls};
    sort_pulls<<<blocks, block>>>(s, own->tickets, sorted);
    turn_over(&s);
    search_pulls<<<blocks, block>>>(s, sorted);
  } else {
    sort_boids<<<blocks, block>>>(s, own->tickets);
    turn_over(&s);
    if (method == FLOCK_COHERENT) search_cells<FLOCK_COHERENT><<<blocks, block>>>(s, NULL);
    if (method == FLOCK_TRIMMED) search_cells<FLOCK_TRIMMED><<<blocks, block>>>(s, NULL);
    if (method == FLOCK_ROWS) search_rows<<<blocks, block>>>(s);
  }
  APP_CUDA(cudaGetLastError());
  f->positions = s.next.positions, f->velocities = s.next.velocities, own->spare = s.now;
}
