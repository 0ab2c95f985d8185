// Plain C: `margay cc --explain edges.c` says what becomes of each loop.
#include "edges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../showcase/app.h"

enum { LEVELS = 256, MARGIN = 4, LEAST_SLOPE = 4 };

// A pointer to a whole array tells the compiler how far a subscript can reach.
static void count_levels(int count, const unsigned char *values, int (*counts)[LEVELS]) {
  for (int i = 0; i < count; i++) (*counts)[values[i]]++;
}

static void look_up(int count, unsigned char *values, unsigned char (*table)[LEVELS]) {
  for (int i = 0; i < count; i++) values[i] = (*table)[values[i]];
}

// A binomial blur, Sobel's slopes, and the ridges of their size.
static void find_ridges(int height, int width, const unsigned char grey[height][width],
                        unsigned short blur[height][width], short across[height][width],
                        short down[height][width], float size[height][width],
                        unsigned char ridges[height][width]) {
  for (int y = 2; y < height - 2; y++)
    for (int x = 2; x < width - 2; x++) {
      int sum = 0;
      for (int j = -2; j <= 2; j++)
        sum += (j == 0       ? 6
                : j * j == 1 ? 4
                             : 1) *
               (grey[y + j][x - 2] + 4 * grey[y + j][x - 1] + 6 * grey[y + j][x] +
                4 * grey[y + j][x + 1] + grey[y + j][x + 2]);
      blur[y][x] = sum / 16;
    }
  for (int y = 3; y < height - 3; y++)
    for (int x = 3; x < width - 3; x++) {
      int falling = blur[y + 1][x + 1] - blur[y - 1][x - 1];
      int rising = blur[y - 1][x + 1] - blur[y + 1][x - 1];
      int dx = falling + rising + 2 * (blur[y][x + 1] - blur[y][x - 1]);
      int dy = falling - rising + 2 * (blur[y + 1][x] - blur[y - 1][x]);
      across[y][x] = dx;
      down[y][x] = dy;
      size[y][x] = sqrtf(dx * dx + dy * dy) / 64;
    }
  for (int y = MARGIN; y < height - MARGIN; y++)
    for (int x = MARGIN; x < width - MARGIN; x++) {
      int dx = across[y][x], dy = down[y][x];
      float own = size[y][x];
      int is_ridge = 6 * dy * dy < dx * dx   ? own > size[y][x - 1] && own >= size[y][x + 1]
                     : 6 * dx * dx < dy * dy ? own > size[y - 1][x] && own >= size[y + 1][x]
                     : dx * dy > 0           ? own > size[y - 1][x - 1] && own >= size[y + 1][x + 1]
                                   : own > size[y - 1][x + 1] && own >= size[y + 1][x - 1];
      ridges[y][x] = is_ridge ? (int)own : 0;
    }
}

// The rest works on a histogram, which is too small to share out.
#pragma margay off

void edges_equalise(int width, int height, unsigned char *grey) {
  int counts[LEVELS] = {0}, count = width * height, darkest = 0;
  count_levels(count, grey, &counts);
  while (!counts[darkest]) darkest++;
  long brighter = count - counts[darkest], seen = 0;
  if (!brighter) return;
  unsigned char table[LEVELS] = {0};
  for (int level = darkest + 1; level < LEVELS; level++) {
    seen += counts[level];
    table[level] = (seen * (LEVELS - 1) + brighter / 2) / brighter;
  }
  look_up(count, grey, &table);
}

// Otsu's method: the first level of the upper of two classes whose means are furthest apart, for
// their sizes. Level 0 is left out, but for one pixel, which gives equal ridges a lower class.
static int best_split(const int counts[LEVELS]) {
  double count = 1, sum = 0, lower_count = 1, lower_sum = 0, most = 0;
  for (int level = 1; level < LEVELS; level++)
    count += counts[level], sum += (double)level * counts[level];
  int best = 1;
  for (int level = 1; level < LEVELS && lower_count < count; level++) {
    double gap = (sum - lower_sum) / (count - lower_count) - lower_sum / lower_count;
    double spread = lower_count * (count - lower_count) * gap * gap;
    if (spread > most) most = spread, best = level;
    lower_count += counts[level], lower_sum += (double)level * counts[level];
  }
  return best;
}

void edges_find(int width, int height, const unsigned char *grey, unsigned char *edges) {
  int count = width * height, counts[LEVELS] = {0};
  void *blur = app_allocate(count, sizeof(short)), *across = app_allocate(count, sizeof(short));
  void *down = app_allocate(count, sizeof(short)), *size = app_allocate(count, sizeof(float));
  memset(edges, 0, count);
  find_ridges(height, width, (const void *)grey, blur, across, down, size, (void *)edges);
  free(size), free(down), free(across), free(blur);

  count_levels(count, edges, &counts);
  int least = best_split(counts);
  unsigned char is_edge[LEVELS];
  for (int level = 0; level < LEVELS; level++)
    is_edge[level] = level >= least && level >= LEAST_SLOPE;
  look_up(count, edges, &is_edge);
}

#pragma margay on
