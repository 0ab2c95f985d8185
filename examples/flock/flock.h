// A flock of boids in a cube, kept on the device.
//
// In a step, each boid's velocity gains
//   cohesion   × the way to the middle of the others within the cohesion distance,
//   separation × the sum of the ways from the others within the separation distance, and
//   alignment  × the mean velocity of the others within the alignment distance.
// It is then cut to the top speed, and the boid moves; out at one face is in at the opposite one.
#pragma once

#include <vector_types.h>

#ifdef __cplusplus
extern "C" {
#endif

// The ways to find a boid's neighbours.
enum { FLOCK_NAIVE, FLOCK_SCATTERED, FLOCK_COHERENT, FLOCK_TRIMMED, FLOCK_ROWS, FLOCK_METHODS };

typedef struct flock_rules {
  float cohesion, separation, alignment;
  float cohesion_distance, separation_distance, alignment_distance;
  float top_speed, time_step;
} flock_rules;

// None of this changes the result, beyond rounding.
typedef struct flock_search {
  int method, block;
  float cell_width; // in neighbour distances, that being the largest of the three; 0 to have it
                    // chosen
} flock_search;

typedef struct boid {
  float position[3], velocity[3];
} boid;

// The arrays are the device's. Steps reorder them, so a position's `w` has the bits of the boid's
// number.
typedef struct flock {
  int count;
  float side; // of the cube, whose middle is the origin
  float4 *positions, *velocities;
  struct flock_scratch *scratch;
} flock;

// The boids must be inside the cube. Without any given, they are random but always the same.
flock flock_new(int count, float side, const boid *boids);
void flock_free(flock *f);

// Only queues the work.
void flock_step(flock *f, const flock_rules *rules, const flock_search *search);
void flock_wait(void);

// In the order in which flock_new took them.
void flock_read(const flock *f, boid *boids);

#ifdef __cplusplus
}
#endif
