// Line charts as SVG, with both axes logarithmic.
#pragma once

#include <stdio.h>

enum { PLOT_POINTS = 8, PLOT_SERIES = 5 };

typedef struct chart {
  const char *title, *x_name;
  int points;
  double x[PLOT_POINTS];              // rising
  double y[PLOT_SERIES][PLOT_POINTS]; // 0 where there is none
} chart;

// The charts are laid out row by row, and share the range of y.
void plot_write(FILE *file, const char *y_name, const char *const *series, const chart *charts,
                int rows, int columns);
