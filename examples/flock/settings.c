#include "settings.h"

#include <string.h>

const settings settings_default = {.boids = 20000,
                                   .side = 200,
                                   .rules = {.cohesion = 0.01f,
                                             .separation = 0.1f,
                                             .alignment = 0.1f,
                                             .cohesion_distance = 5,
                                             .separation_distance = 3,
                                             .alignment_distance = 5,
                                             .top_speed = 1,
                                             .time_step = 0.2f},
                                   .search = {.method = FLOCK_ROWS, .block = 256}};

const char *const settings_methods[] = {"naive", "scattered", "coherent", "trimmed", "rows", NULL};

void settings_options(settings *s, option *table) {
  flock_rules *r = &s->rules;
  const option own[SETTINGS_OPTIONS] = {
      {"--cohesion", "K", "The pull to the neighbours' middle", .real = &r->cohesion, .most = 10},
      {"--separation", "K", "The push from close ones", .real = &r->separation, .most = 10},
      {"--alignment", "K", "The pull along their velocity", .real = &r->alignment, .most = 10},
      {"--cohesion-distance", "D", "How far that rule sees", .real = &r->cohesion_distance,
       .least = 0.01, .most = 1000},
      {"--separation-distance", "D", "Likewise", .real = &r->separation_distance, .least = 0.01,
       .most = 1000},
      {"--alignment-distance", "D", "Likewise", .real = &r->alignment_distance, .least = 0.01,
       .most = 1000},
      {"--top-speed", "V", "No boid is faster", .real = &r->top_speed, .most = 100},
      {"--time-step", "T", "The time of a step", .real = &r->time_step, .most = 10},
      {"--boids", "N", "How many", .integer = &s->boids, .least = 1, .most = 1 << 24},
      {"--side", "D", "Of the cube", .real = &s->side, .least = 1, .most = 10000},
      {"--method", "NAME", "The search", .integer = &s->search.method, .words = settings_methods},
      {"--cell-width", "K", "In neighbour distances, if not to be chosen",
       .real = &s->search.cell_width, .least = 0.001, .most = 1000},
      {"--block", "N", "Threads in a block", .integer = &s->search.block, .least = 1,
       .most = 1024}};
  memcpy(table, own, sizeof own);
}
