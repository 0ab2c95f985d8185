// Plain C: `margay cc --explain hough.c` says what becomes of each loop.
#include "hough.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../showcase/app.h"

enum { ONE = 1 << HOUGH_SHIFT, HALF = HOUGH_ANGLES / 2 };

// The fast form takes a few angles at a time, so that a point is read once for all of them. Each
// group has bins of its own, which on a GPU are kept in shared memory.
enum { GROUP = 3, GROUPS = HOUGH_ANGLES / GROUP };

static void vote(const hough_space *s, int bins, int count, const unsigned *points,
                 int votes[GROUPS][GROUP][bins]) {
  for (int g = 0; g < GROUPS; g++)
    for (int i = 0; i < count; i++) {
      int x = points[i] & 0xffff, y = points[i] >> 16;
      for (int k = 0; k < GROUP; k++) {
        int a = g * GROUP + k;
        votes[g][k][(x * s->cosine[a] + y * s->sine[a] + s->offset[a]) >> HOUGH_SHIFT]++;
      }
    }
}

// The constant form has no votes at all. With the running sums of each row, one look-up counts the
// row's edges to the left of a line. `left` gets their total for the line between each two bins.
typedef struct border {
  long start, by_bin, by_row; // where it crosses the row, in pixels with 32 bits after the point
} border;

static void count_to_the_left(int height, int width, int bins,
                              const unsigned char edges[height][width],
                              unsigned short sums[height][width + 1], const border (*borders)[HALF],
                              int *left) {
  for (int y = 0; y < height; y++) {
    int sum = 0;
    sums[y][0] = 0;
    for (int x = 0; x < width; x++) {
      sum += edges[y][x] != 0;
      sums[y][x + 1] = sum;
    }
  }
  for (int line = 0; line < HALF * (bins + 1); line++) {
    int a = line / (bins + 1), bin = line % (bins + 1), total = 0;
    long place = (*borders)[a].start + bin * (*borders)[a].by_bin, step = (*borders)[a].by_row;
    for (int y = 0; y < height; y++) {
      int x = (int)(place >> 32);
      total += sums[y][x < 0 ? 0 : x > width ? width : x];
      place += step;
    }
    left[line] = total;
  }
}

// The rest only prepares and unpacks.
#pragma margay off

hough_space hough_space_of(int width, int height) {
  hough_space s = {.width = width, .height = height};
  s.bins = 2 * (int)(hypot(width, height) / 2) + 3;
  for (int a = 0; a < HOUGH_ANGLES; a++) {
    s.cosine[a] = (int)lround(ONE * cos(M_PI * a / HOUGH_ANGLES));
    s.sine[a] = (int)lround(ONE * sin(M_PI * a / HOUGH_ANGLES));
    s.offset[a] = s.bins * (ONE / 2) - width / 2 * s.cosine[a] - height / 2 * s.sine[a];
  }
  return s;
}

// Points are y << 16 | x.
static int list_points(const hough_space *s, const unsigned char *edges, unsigned *points) {
  int count = 0;
  for (int y = 0, width = s->width; y < s->height; y++)
    for (int x = 0; x < width; x++) {
      points[count] = y << 16 | x;
      count += edges[y * width + x] != 0;
    }
  return count;
}

void hough_fast(const hough_space *s, const unsigned char *edges, int *votes) {
  unsigned *points = app_allocate(s->width * s->height, sizeof *points);
  memset(votes, 0, sizeof *votes * HOUGH_ANGLES * s->bins);
  vote(s, s->bins, list_points(s, edges, points), points, (void *)votes);
  free(points);
}

// Takes the half of the angles, from `first`, whose lines cross the rows steeply. A border passes a
// pixel by at least 2^-16, and its place is off by less than 2^-18, so adding 2^-17 makes it exact.
static void count_steep_lines(const hough_space *s, int width, int height, const int *along,
                              const int *across, int first, const unsigned char *edges,
                              int *votes) {
  border borders[HALF];
  for (int i = 0; i < HALF; i++) {
    int a = (first + i) % HOUGH_ANGLES;
    double unit = 0x1p32 / along[a];
    borders[i] = (border){lround((-s->offset[a] - (along[a] > 0)) * unit + 0x1p32 + 0x1p15),
                          lround(ONE * unit), lround(-across[a] * unit)};
  }
  unsigned short *sums = app_allocate(height * (width + 1), sizeof *sums);
  int *left = app_allocate(HALF * (s->bins + 1), sizeof *left);
  count_to_the_left(height, width, s->bins, (const void *)edges, (void *)sums, &borders, left);
  for (int i = 0; i < HALF; i++) {
    const int *own = left + i * (s->bins + 1);
    for (int bin = 0; bin < s->bins; bin++)
      votes[(first + i) % HOUGH_ANGLES * s->bins + bin] = abs(own[bin + 1] - own[bin]);
  }
  free(left), free(sums);
}

void hough_constant(const hough_space *s, const unsigned char *edges, int *votes) {
  unsigned char *turned = app_allocate(s->width * s->height, 1);
  for (int y = 0; y < s->height; y++)
    for (int x = 0; x < s->width; x++) turned[x * s->height + y] = edges[y * s->width + x];
  count_steep_lines(s, s->width, s->height, s->cosine, s->sine, 3 * HALF / 2, edges, votes);
  count_steep_lines(s, s->height, s->width, s->sine, s->cosine, HALF / 2, turned, votes);
  free(turned);
}

#pragma margay on
