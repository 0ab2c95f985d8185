// Plain C: `margay cc --explain hough.c` says what becomes of each loop.
#include "hough.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "../showcase/app.h"

enum { ONE = 1 << HOUGH_SHIFT, HALF = HOUGH_ANGLES / 2 };

// The fast form takes the angles in bands whose bins fit in the shared memory of a block on an
// H100. No line has 65,536 pixels, so one word holds a bin of each of a pair of angles. A band has
// a price, so it has only the bins that pixels can reach.
enum { BAND_WORDS = 57856, ALL_WORKERS = 132 * 2048, WARP = 32 };

// These offsets lead to the pair's words in its band.
typedef struct angle_pair {
  unsigned cosine[2], sine[2], offset[2];
} angle_pair;

// A worker keeps to one pair, and takes a column of the points, which come two to a word. As its
// neighbours have the same pair, a block has few bins to pass on when it ends.
static void vote_in_bands(int bands, int pairs, int count, int rounds, int workers,
                          const unsigned long points[rounds][workers],
                          const angle_pair angles[bands][pairs],
                          unsigned packed[bands][BAND_WORDS]) {
  unsigned band[BAND_WORDS] = {0};
  for (int b = 0; b < bands; b++) {
    for (int worker = 0; worker < pairs * workers; worker++) {
      int pair = worker / workers, column = worker % workers;
      int wanted = pair * bands + b < HALF ? count : 0; // a band may be a pair short
      unsigned c0 = angles[b][pair].cosine[0], c1 = angles[b][pair].cosine[1];
      unsigned s0 = angles[b][pair].sine[0], s1 = angles[b][pair].sine[1];
      unsigned o0 = angles[b][pair].offset[0], o1 = angles[b][pair].offset[1];
      for (int round = 0; round < rounds; round++) {
        unsigned long two = points[round][column];
        for (int k = 0; k < 2; k++) {
          unsigned x = two >> 32 * k & 0xffff, y = (unsigned)(two >> 32 * k) >> 16;
          unsigned weight = 2 * (round * workers + column) + k < wanted;
          band[(x * c0 + y * s0 + o0) >> HOUGH_SHIFT] += weight;
          band[(x * c1 + y * s1 + o1) >> HOUGH_SHIFT] += weight << 16;
        }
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

static int groups_of(int items, int size) {
  return (items + size - 1) / size;
}

// The bins that the picture reaches at one angle, and the word of the first in its band.
typedef struct row {
  int first, last, word;
} row;

static row reach_of(const hough_space *s, int a) {
  int across = (s->width - 1) * s->cosine[a], down = (s->height - 1) * s->sine[a];
  return (row){(s->offset[a] + (across < 0 ? across : 0)) >> HOUGH_SHIFT,
               (s->offset[a] + (across > 0 ? across : 0) + down) >> HOUGH_SHIFT, 0};
}

// Deals the pairs to that many bands in turn, and says whether they fit.
static bool deal_rows(const hough_space *s, int bands, row *rows) {
  for (int b = 0; b < bands; b++) {
    int used = 0;
    for (int a = 2 * b; a < HOUGH_ANGLES; a += 2 * bands) {
      rows[a] = reach_of(s, a), rows[a + 1] = reach_of(s, a + 1);
      rows[a].word = rows[a + 1].word = used;
      used += 1 + (int)fmax(rows[a].last - rows[a].first, rows[a + 1].last - rows[a + 1].first);
    }
    if (used > BAND_WORDS) return false;
  }
  return true;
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

static int common_divisor(int a, int b) {
  return b ? common_divisor(b, a % b) : a;
}

// The points of one row would all vote for one bin at right angles, and make a warp's lanes wait
// for each other. So they are taken at a long stride, which after all of them begins again.
static unsigned long *scatter(const unsigned *points, int count, int words) {
  unsigned long *scattered = app_allocate(words, sizeof *scattered);
  int stride = (int)(count * 0.382) + 1;
  while (common_divisor(count, stride) != 1) stride++;
  for (int i = 0, from = 0; i < 2 * words && count; i++, from = (from + stride) % count)
    scattered[i / 2] |= (unsigned long)points[from] << 32 * (i % 2);
  return scattered;
}

void hough_fast(const hough_space *s, const unsigned char *edges, int *votes) {
  row rows[HOUGH_ANGLES];
  int bands = 1;
  while (!deal_rows(s, bands, rows)) bands++;
  int pairs = groups_of(HALF, bands), workers = ALL_WORKERS / pairs / WARP * WARP;
  angle_pair *angles = app_allocate(bands * pairs, sizeof *angles);
  for (int i = 0; i < 2 * bands * pairs; i++) {
    angle_pair *pair = &angles[i / 2 % bands * pairs + i / 2 / bands];
    int a = i % HOUGH_ANGLES;
    pair->cosine[a % 2] = s->cosine[a], pair->sine[a % 2] = s->sine[a];
    pair->offset[a % 2] = s->offset[a] + (unsigned)(rows[a].word - rows[a].first) * ONE;
  }
  unsigned *listed = app_allocate(s->width * s->height, sizeof *listed);
  int count = list_points(s, edges, listed), rounds = groups_of(count, 2 * workers);
  unsigned long *points = scatter(listed, count, rounds * workers);
  unsigned(*packed)[BAND_WORDS] = app_allocate(bands, sizeof *packed);
  vote_in_bands(bands, pairs, count, rounds, workers, (void *)points, (void *)angles, packed);
  memset(votes, 0, sizeof *votes * HOUGH_ANGLES * s->bins);
  for (int a = 0; a < HOUGH_ANGLES; a++) {
    const unsigned *word = &packed[a / 2 % bands][rows[a].word];
    for (int bin = rows[a].first; bin <= rows[a].last; bin++)
      votes[a * s->bins + bin] = *word++ >> 16 * (a % 2) & 0xffff;
  }
  free(packed), free(points), free(listed), free(angles);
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
