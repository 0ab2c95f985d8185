// margay-lines: finds the straight lines in a picture.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../showcase/app.h"
#include "../showcase/options.h"
#include "../showcase/output.h"
#include "edges.h"
#include "peaks.h"

_Static_assert(HOUGH_LONGEST_SIDE - PICTURE_LONGEST_SIDE >= 0, "sums would overflow");

enum { MOST_LINES = 1000 };
enum { FAST, CONSTANT };
enum { SHOW_LINES, SHOW_GREY, SHOW_EDGES, SHOW_VOTES };

static unsigned char *grey_of(const picture *p) {
  unsigned char *grey = app_allocate(p->width, p->height);
  for (int i = 0; i < p->width * p->height; i++) {
    uint32_t pixel = p->pixels[i];
    grey[i] = (77 * (pixel >> 16 & 255) + 150 * (pixel >> 8 & 255) + 29 * (pixel & 255)) >> 8;
  }
  return grey;
}

static void show_bytes(picture *p, const unsigned char *bytes, uint32_t unit) {
  for (int i = 0; i < p->width * p->height; i++) p->pixels[i] = bytes[i] * unit;
}

static void show_votes(picture *p, const hough_space *space, const int *votes) {
  free(p->pixels);
  *p = picture_new(space->bins, HOUGH_ANGLES);
  int most = 1;
  for (int i = 0; i < p->width * p->height; i++) most = votes[i] > most ? votes[i] : most;
  for (int i = 0; i < p->width * p->height; i++)
    p->pixels[i] = (int)(255 * sqrt((double)votes[i] / most)) * 0x010101;
}

int main(int argc, char **argv) {
  (void)argc;
  const char *png = NULL;
  int most = 20, form = FAST, show = SHOW_LINES;
  const option table[] = {
      {"--png", "FILE", "Write the picture with its lines", .text = &png},
      {"--lines", "N", "The most lines to find", .integer = &most, .least = 1, .most = MOST_LINES},
      {"--hough", "FORM", "The transform", .integer = &form,
       .words = (const char *const[]){"fast", "constant", NULL}},
      {"--show", "STAGE", "What --png gets", .integer = &show,
       .words = (const char *const[]){"lines", "grey", "edges", "votes", NULL}},
      {0}};
  const char *path = options_read(
      argv, table, true, "margay-lines PICTURE [OPTION...]",
      "PICTURE is a PNG or a JPEG. Each line is printed as its votes, angle and distance:\n"
      "x cos(angle) + y sin(angle) = distance, in degrees and pixels from the top left.\n");
  if (png) output_require(png);
  app_need_cuda(argv);
  setenv("MARGAY_PARALLEL", "always", 0); // on a GPU too, however small the picture

  picture p = picture_read(path);
  unsigned char *grey = grey_of(&p), *edges = app_allocate(p.width, p.height);
  edges_equalise(p.width, p.height, grey);
  edges_find(p.width, p.height, grey, edges);
  hough_space space = hough_space_of(p.width, p.height);
  int *votes = app_allocate(HOUGH_ANGLES * space.bins, sizeof *votes);
  (form == FAST ? hough_fast : hough_constant)(&space, edges, votes);

  peak lines[MOST_LINES];
  int count = peaks_find(&space, votes, most, lines);
  printf("votes\tangle\tdistance\n");
  for (int i = 0; i < count; i++) {
    printf("%d\t%.1f\t%.1f\n", lines[i].votes, 180.0 * lines[i].angle / HOUGH_ANGLES,
           peaks_distance(&space, lines[i]));
    peaks_draw(&space, lines[i], edges, &p);
  }
  if (show == SHOW_GREY) show_bytes(&p, grey, 0x010101);
  if (show == SHOW_EDGES) show_bytes(&p, edges, 0xffffff);
  if (show == SHOW_VOTES) show_votes(&p, &space, votes);
  bool is_written = !png || picture_write(&p, png);
  free(votes), free(edges), free(grey), free(p.pixels);
  return is_written ? 0 : APP_FAILED;
}
