// Plain C: `margay cc --explain hough.c` says what becomes of each loop.
#include "hough.h"

#include <math.h>
#include <stdlib.h>

#include "../showcase/app.h"

enum { ONE = 1 << HOUGH_SHIFT, HALF = HOUGH_ANGLES / 2 };

// The fast form takes the angles in bands whose bins fit in the shared memory of a GPU's block. No
// line has 65,536 pixels, so one word holds a bin of each of a pair of angles.
enum { BAND_WORDS = 57000, BLOCKS = 128, WORKERS_IN_BLOCK = 2048 };

typedef struct angle_pair {
  int cosine[2], sine[2], offset[2];
} angle_pair;

// A worker keeps to one pair, and takes a column of the points. As its neighbours have the same
// pair, a block has few bins to pass on when it ends.
static void vote_in_bands(int bands, int pairs, int bins, int count, int rounds, int workers,
                          const unsigned points[rounds][workers],
                          const angle_pair angles[bands][pairs],
                          unsigned packed[bands][BAND_WORDS]) {
  unsigned band[BAND_WORDS] = {0};
  for (int b = 0; b < bands; b++) {
    for (int worker = 0; worker < pairs * workers; worker++) {
      int pair = worker / workers, column = worker % workers;
      int c0 = angles[b][pair].cosine[0], c1 = angles[b][pair].cosine[1];
      int s0 = angles[b][pair].sine[0], s1 = angles[b][pair].sine[1];
      int o0 = angles[b][pair].offset[0], o1 = angles[b][pair].offset[1];
      for (int round = 0; round < rounds; round++) {
        int x = points[round][column] & 0xffff, y = points[round][column] >> 16;
        unsigned weight = round * workers + column < count;
        band[pair * bins + ((x * c0 + y * s0 + o0) >> HOUGH_SHIFT)] += weight;
        band[pair * bins + ((x * c1 + y * s1 + o1) >> HOUGH_SHIFT)] += weight << 16;
      }
    }
    for (int i = 0; i < BAND_WORDS; i++) {
      packed[b][i] = band[i];
      band[i] = 0;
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
                              unsigned short sums[height][width + 1], const border (*borders)[HALF], int *left) {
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

static int groups_of(int items, int size) {
  return (items + size - 1) / size;
}

void hough_fast(const hough_space *s, const unsigned char *edges, int *votes) {
  int room = BAND_WORDS / s->bins < BLOCKS ? BAND_WORDS / s->bins : BLOCKS;
  int bands = groups_of(HALF, room), pairs = groups_of(HALF, bands);
  int workers = BLOCKS / pairs * WORKERS_IN_BLOCK, count = 0;
  unsigned *points = app_allocate(s->width * s->height + workers, sizeof *points);
  for (int y = 0; y < s->height; y++)
    for (int x = 0; x < s->width; x++) {
      points[count] = y << 16 | x;
      count += edges[y * s->width + x] != 0;
    }
  // What pads the last round has no weight, but equal points would make lanes wait for each other.
  for (int i = 0; i < workers; i++) points[count + i] = i % s->height << 16 | i % s->width;

  angle_pair *angles = app_allocate(bands * pairs, sizeof *angles);
  for (int i = 0; i < 2 * bands * pairs; i++) {
    angles[i / 2].cosine[i % 2] = s->cosine[i % HOUGH_ANGLES];
    angles[i / 2].sine[i % 2] = s->sine[i % HOUGH_ANGLES];
    angles[i / 2].offset[i % 2] = s->offset[i % HOUGH_ANGLES];
  }
  unsigned(*packed)[BAND_WORDS] = app_allocate(bands, sizeof *packed);
  vote_in_bands(bands, pairs, s->bins, count, groups_of(count, workers), workers, (void *)points,
                (void *)angles, packed);
  for (int a = 0; a < HOUGH_ANGLES; a++) {
    const unsigned *row = packed[a / 2 / pairs] + a / 2 % pairs * s->bins;
    for (int bin = 0; bin < s->bins; bin++)
      votes[a * s->bins + bin] = row[bin] >> 16 * (a % 2) & 0xffff;
  }
  free(packed), free(angles), free(points);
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
    const int *row = left + i * (s->bins + 1);
    for (int bin = 0; bin < s->bins; bin++)
      votes[(first + i) % HOUGH_ANGLES * s->bins + bin] = abs(row[bin + 1] - row[bin]);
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
