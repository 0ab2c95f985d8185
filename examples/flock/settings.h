// All that the user can adjust, on the command line and in the window.
#pragma once

#include "../showcase/options.h"
#include "flock.h"

typedef struct settings {
  int boids;
  float side;
  flock_rules rules;
  flock_search search;
} settings;

extern const settings settings_default;
extern const char *const settings_methods[]; // ends with NULL

// Fills that many rows of a table, which then point into the settings.
enum { SETTINGS_OPTIONS = 13 };
void settings_options(settings *s, option *table);
