// A part of the plane, to any depth.
#pragma once

#include <mpfr.h>

#include "job.h"

#define VIEW_NARROWEST 1e-280
#define VIEW_WIDEST 100.0
enum { VIEW_TEXT = 700 };

typedef struct view {
  mpfr_t x, y; // the middle
  double width;
} view;

// Reads X,Y,WIDTH. Even after a failure the view needs view_free.
bool view_parse(view *v, const char *text);
void view_copy(view *to, const view *from);
void view_free(view *v);

// Writes X,Y,WIDTH with as many digits as the width calls for.
void view_print(const view *v, char text[VIEW_TEXT]);

// Moves the middle by these fractions of the width, rightwards and downwards, and then multiplies
// the width. Returns false, having changed nothing, if that would pass a limit.
bool view_move(view *v, double right, double down, double factor);

// 1,000 iterations for each tenfold zoom, and at least 3,000.
int view_iterations(const view *v);

// Whether doubles would hardly tell that many pixels across it apart.
bool view_is_deep(const view *v, int pixels);

// Completes a job that has its size, limit and method. In a deep view that takes a reference orbit,
// which the caller frees.
void view_plan(const view *v, job *j);
