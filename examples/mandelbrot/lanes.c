// Every lane takes a stride; then those that have finished each take the next pixel. So no lane
// waits for a slow neighbour, and the inner loops have no tests.
#include "lanes.h"

#include "iterate.h"

enum { LANES = 32, IDLE = -1 }; // several vectors, to hide the latency of a multiply-add

typedef struct lanes {
  double x[LANES], y[LANES], cx[LANES], cy[LANES], past_x[LANES], past_y[LANES];
  double later_x[LANES], later_y[LANES];
  int count[LANES], on_orbit[LANES], later_on_orbit[LANES];
  int place[LANES], has_ended[LANES];
} lanes;

EVERYWHERE void stride(const job *j, lanes *s) {
  double x[LANES], y[LANES], tolerance = cycle_tolerance(j);
  memcpy(x, s->x, sizeof x), memcpy(y, s->y, sizeof y);
  for (int i = 0; i < STRIDE; i++) {
#pragma GCC unroll 8
    for (int l = 0; l < LANES; l++) {
      point z = next((point){x[l], y[l]}, (point){s->cx[l], s->cy[l]});
      x[l] = z.x, y[l] = z.y;
    }
  }
#pragma omp simd
  for (int l = 0; l < LANES; l++) {
    s->later_x[l] = x[l], s->later_y[l] = y[l];
    bool repeats = fabs(x[l] - s->past_x[l]) + fabs(y[l] - s->past_y[l]) < tolerance;
    s->has_ended[l] = repeats | (x[l] * x[l] + y[l] * y[l] < 4 ? 0 : 1);
  }
}

EVERYWHERE void perturbed_stride(const job *j, lanes *s) {
  const double *orbit = &j->orbit->x;
  int last = j->orbit_length - 1;
  memcpy(s->later_x, s->x, sizeof s->x), memcpy(s->later_y, s->y, sizeof s->y);
  memcpy(s->later_on_orbit, s->on_orbit, sizeof s->on_orbit);
  for (int i = 0; i < STRIDE; i++) {
    double x[LANES], y[LANES];
    for (int l = 0; l < LANES; l++)
      x[l] = orbit[2 * s->later_on_orbit[l]], y[l] = orbit[2 * s->later_on_orbit[l] + 1];
#pragma omp simd
    for (int l = 0; l < LANES; l++) {
      point d = perturbed_next((point){s->later_x[l], s->later_y[l]}, (point){s->cx[l], s->cy[l]},
                               (point){x[l], y[l]}, last, &s->later_on_orbit[l]);
      s->later_x[l] = d.x, s->later_y[l] = d.y;
    }
  }
  for (int l = 0; l < LANES; l++) {
    point on = j->orbit[s->later_on_orbit[l]];
    s->has_ended[l] = !is_bounded((point){on.x + s->later_x[l], on.y + s->later_y[l]});
  }
}

// The lanes that have ended stay where they were before the stride.
EVERYWHERE bool accept_stride(const job *j, lanes *s) {
  int any = 0, limit = j->limit;
#pragma omp simd reduction(| : any)
  for (int l = 0; l < LANES; l++) {
    int count = s->count[l] + STRIDE;
    int ended = (s->has_ended[l] | (count > limit)) & (s->place[l] != IDLE);
    s->x[l] = ended ? s->x[l] : s->later_x[l];
    s->y[l] = ended ? s->y[l] : s->later_y[l];
    s->past_x[l] = count & (count - 1) ? s->past_x[l] : s->later_x[l];
    s->past_y[l] = count & (count - 1) ? s->past_y[l] : s->later_y[l];
    s->on_orbit[l] = ended ? s->on_orbit[l] : s->later_on_orbit[l];
    s->count[l] = ended | (s->place[l] == IDLE) ? s->count[l] : count;
    any |= s->has_ended[l] = ended;
  }
  return any;
}

EVERYWHERE escape finish(const job *j, const lanes *s, int l) {
  point c = {s->cx[l], s->cy[l]}, z = {s->x[l], s->y[l]};
  if (j->orbit) return perturb_to_the_end(j, c, z, s->on_orbit[l], s->count[l]);
  if (is_bounded((point){s->later_x[l], s->later_y[l]})) return inside(j);
  return step_to_the_end(j, c, z, s->count[l]);
}

// Gives the lane the next pixel that needs iterating, if there is one.
EVERYWHERE bool refill(const job *j, lanes *s, int l, const int **places, const int *end,
                       escape *escapes) {
  s->x[l] = s->y[l] = s->past_x[l] = s->past_y[l] = s->cx[l] = s->cy[l] = 0;
  s->count[l] = s->on_orbit[l] = 0;
  s->place[l] = IDLE;
  while (*places < end) {
    int place = *(*places)++;
    point c = point_of(j, place % j->width, place / j->width);
    if (j->orbit || !is_in_cardioid_or_bulb(c)) {
      s->cx[l] = c.x, s->cy[l] = c.y, s->place[l] = place;
      return true;
    }
    escapes[place] = inside(j);
  }
  return false;
}

__attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
lanes_iterate(const job *j, const int *places, int count, escape *escapes) {
  _Alignas(64) lanes s = {0};
  const int *end = places + count;
  int busy = 0;
  for (int l = 0; l < LANES; l++) busy += refill(j, &s, l, &places, end, escapes);
  while (busy && !job_is_cancelled(j)) {
    if (j->orbit)
      perturbed_stride(j, &s);
    else
      stride(j, &s);
    if (!accept_stride(j, &s)) continue;
    for (int l = 0; l < LANES; l++) {
      if (!s.has_ended[l]) continue;
      escapes[s.place[l]] = finish(j, &s, l);
      busy -= !refill(j, &s, l, &places, end, escapes);
    }
  }
}
