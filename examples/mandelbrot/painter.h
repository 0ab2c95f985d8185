// A thread that paints the latest request: coarsely at first, and then band by band.
#pragma once

#include "../showcase/picture.h"
#include "palette.h"
#include "render.h"
#include "view.h"

typedef struct request {
  view view;
  int width, height;
  int iterations; // 0 to follow the depth
  int backend, method, palette;
} request;

// Subdivision takes several passes, and on a GPU each lasts as long as its slowest pixel. That pays
// only in a deep view, where no cycles are looked for. Otherwise the best method is the last.
enum { METHOD_BEST = METHOD_COUNT };
method request_method(const request *r);

// The job for the request. The caller frees its orbit.
job request_job(const request *r, const int *is_cancelled);

typedef struct painter painter;

// The thread calls `on_progress` whenever there is more to show.
painter *painter_start(void (*on_progress)(void));
void painter_stop(painter *p);

// Drops the work in hand for this, and returns at once. Until something better comes, the picture
// is the old one, moved as view_move has moved the view.
void painter_request(painter *p, const request *r, double right, double down, double factor);

// Copies the picture, which has the size of the last request. Returns the seconds that its finest
// pass took to compute, or -1 while it is unfinished.
double painter_copy(painter *p, uint32_t *pixels);
