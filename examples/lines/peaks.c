#include "peaks.h"

#include <math.h>
#include <stdlib.h>

#include "../showcase/app.h"

enum { NEAR_ANGLES = 6, NEAR_BINS = 8, LEAST_VOTES = 16, COLOUR = 0xff2a55 };

// Half a turn further on is the same line, with its distance negated.
static peak wrapped(const hough_space *s, int angle, int bin) {
  if (angle >= 0 && angle < HOUGH_ANGLES) return (peak){angle, bin, 0};
  return (peak){(angle + HOUGH_ANGLES) % HOUGH_ANGLES, s->bins - 1 - bin, 0};
}

static int compare(const void *one, const void *other) {
  const peak *a = one, *b = other;
  return a->votes != b->votes   ? b->votes - a->votes
         : a->angle != b->angle ? a->angle - b->angle
                                : a->bin - b->bin;
}

static bool is_highest(const hough_space *s, const int *votes, peak own) {
  for (int angle = own.angle - NEAR_ANGLES; angle <= own.angle + NEAR_ANGLES; angle++)
    for (int bin = own.bin - NEAR_BINS; bin <= own.bin + NEAR_BINS; bin++) {
      if (bin < 0 || bin >= s->bins) continue;
      peak other = wrapped(s, angle, bin);
      other.votes = votes[other.angle * s->bins + other.bin];
      if (compare(&other, &own) < 0) return false;
    }
  return true;
}

int peaks_find(const hough_space *s, const int *votes, int most, peak *found) {
  int size = HOUGH_ANGLES * s->bins, least = LEAST_VOTES, count = 0;
  for (int i = 0; i < size; i++)
    if (votes[i] / 4 > least) least = votes[i] / 4;
  peak *all = app_allocate(size, sizeof *all);
  for (int i = 0; i < size; i++) {
    peak own = {i / s->bins, i % s->bins, votes[i]};
    if (own.votes >= least && is_highest(s, votes, own)) all[count++] = own;
  }
  qsort(all, count, sizeof *all, compare);
  if (count > most) count = most;
  for (int i = 0; i < count; i++) found[i] = all[i];
  free(all);
  return count;
}

double peaks_distance(const hough_space *s, peak line) {
  return line.bin + 0.5 - ldexp(s->offset[line.angle], -HOUGH_SHIFT);
}

static bool is_inside(const hough_space *s, int x, int y) {
  return x >= 0 && y >= 0 && x < s->width && y < s->height;
}

static bool is_near_edge(const hough_space *s, const unsigned char *edges, int x, int y) {
  for (int j = y - 1; j <= y + 1; j++)
    for (int i = x - 1; i <= x + 1; i++)
      if (is_inside(s, i, j) && edges[j * s->width + i]) return true;
  return false;
}

void peaks_draw(const hough_space *s, peak line, const unsigned char *edges, picture *p) {
  double angle = M_PI * line.angle / HOUGH_ANGLES, distance = peaks_distance(s, line);
  double cosine = cos(angle), sine = sin(angle);
  bool is_steep = fabs(cosine) > sine;
  for (int i = 0; i < (is_steep ? s->height : s->width); i++) {
    int x = is_steep ? (int)lround((distance - i * sine) / cosine) : i;
    int y = is_steep ? i : (int)lround((distance - i * cosine) / sine);
    int reach = is_near_edge(s, edges, x, y);
    for (int side = -reach; side <= reach; side++) {
      int across = x + side * is_steep, down = y + side * !is_steep;
      if (!is_inside(s, across, down)) continue;
      uint32_t *pixel = &p->pixels[down * p->width + across];
      *pixel = reach ? COLOUR : (*pixel >> 1 & 0x7f7f7f) + (COLOUR >> 1 & 0x7f7f7f);
    }
  }
}
