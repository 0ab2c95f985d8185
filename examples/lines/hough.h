// The Hough transform: each edge pixel votes for every line through it.
//
// A line is the points with x cos(angle) + y sin(angle) = distance, measured from the picture's
// middle. Sines are fixed-point numbers, so that every form on every processor gives the same
// votes.
#pragma once

enum {
  HOUGH_ANGLES = 360, // in half a turn
  HOUGH_SHIFT = 16,   // bits of a sine after the point
  HOUGH_LONGEST_SIDE = 8192,
};

// The pixel (x, y) votes, at angle a, for the bin
// (x * cosine[a] + y * sine[a] + offset[a]) >> HOUGH_SHIFT, which is below `bins`.
typedef struct hough_space {
  int width, height, bins;
  int cosine[HOUGH_ANGLES], sine[HOUGH_ANGLES], offset[HOUGH_ANGLES];
} hough_space;

hough_space hough_space_of(int width, int height);

// Both forms fill votes[HOUGH_ANGLES][bins] from the pixels that are not 0. The first takes time
// for each of those. The second does the same work whatever the picture shows.
void hough_fast(const hough_space *space, const unsigned char *edges, int *votes);
void hough_constant(const hough_space *space, const unsigned char *edges, int *votes);
