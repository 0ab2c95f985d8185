// From votes to lines, and from lines to the picture.
#pragma once

#include "../showcase/picture.h"
#include "hough.h"

typedef struct peak {
  int angle, bin, votes;
} peak;

// Finds up to `most` lines, strongest first, and returns how many. A line must have a quarter of
// the strongest one's votes, and no stronger line close to it.
int peaks_find(const hough_space *space, const int *votes, int most, peak *found);

// In pixels from the top left one, along the line's normal.
double peaks_distance(const hough_space *space, peak line);

// Draws the line: strongly where it runs along edges, and faintly elsewhere.
void peaks_draw(const hough_space *space, peak line, const unsigned char *edges, picture *p);
