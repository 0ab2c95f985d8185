#include "plot.h"

#include <math.h>

enum { WIDE = 250, HIGH = 190, LEFT = 60, TOP = 70, ACROSS = 320, DOWN = 270 };
static const char *const colours[PLOT_SERIES] = {"#777", "#d55e00", "#0072b2", "#009e73",
                                                 "#c2188b"};

// In powers of ten.
typedef struct range {
  int low, high;
} range;

static range range_of(const chart *charts, int count) {
  double low = INFINITY, high = 0;
  for (const chart *c = charts; c < charts + count; c++)
    for (int s = 0; s < PLOT_SERIES; s++)
      for (int i = 0; i < c->points; i++)
        if (c->y[s][i] > 0) low = fmin(low, c->y[s][i]), high = fmax(high, c->y[s][i]);
  return high ? (range){(int)floor(log10(low)), (int)floor(log10(high)) + 1} : (range){0, 1};
}

static double x_at(const chart *c, int i) {
  return c->points < 2 ? WIDE / 2.0
                       : WIDE * log(c->x[i] / c->x[0]) / log(c->x[c->points - 1] / c->x[0]);
}

static double y_at(range r, double value) {
  return HIGH * (r.high - log10(value)) / (r.high - r.low);
}

static void write_axes(FILE *file, const chart *c, range r) {
  fprintf(file, "<text y='-12' font-weight='bold'>%s</text>\n", c->title);
  for (int power = r.low; power <= r.high; power++) {
    double value = pow(10, power), y = y_at(r, value);
    fprintf(file, "<path d='M0 %.1fh%d' stroke='#ddd'/>", y, WIDE);
    fprintf(file, "<text x='-8' y='%.1f' text-anchor='end'>%g</text>\n", y + 4, value);
  }
  for (int i = 0; i < c->points; i++)
    fprintf(file, "<text x='%.1f' y='%d' text-anchor='middle'>%.8g</text>\n", x_at(c, i), HIGH + 17,
            c->x[i]);
  fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n", WIDE / 2, HIGH + 35,
          c->x_name);
}

static void write_series(FILE *file, const chart *c, range r, int s) {
  fprintf(file, "<polyline fill='none' stroke-width='2' stroke='%s' points='", colours[s]);
  for (int i = 0; i < c->points; i++)
    if (c->y[s][i] > 0) fprintf(file, "%.1f,%.1f ", x_at(c, i), y_at(r, c->y[s][i]));
  fprintf(file, "'/>\n");
  for (int i = 0; i < c->points; i++)
    if (c->y[s][i] > 0)
      fprintf(file, "<circle r='3' cx='%.1f' cy='%.1f' fill='%s'/>\n", x_at(c, i),
              y_at(r, c->y[s][i]), colours[s]);
}

void plot_write(FILE *file, const char *y_name, const char *const *series, const chart *charts,
                int rows, int columns) {
  range r = range_of(charts, rows * columns);
  fprintf(file,
          "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-size='12' "
          "font-family='sans-serif'>\n<rect width='100%%' height='100%%' fill='white'/>\n"
          "<text x='%d' y='24' font-size='14'>%s</text>\n",
          columns * ACROSS + 30, rows * DOWN + 40, LEFT, y_name);
  for (int s = 0; s < PLOT_SERIES; s++)
    fprintf(file, "<text x='%d' y='24' font-size='14' font-weight='bold' fill='%s'>%s</text>\n",
            LEFT + ACROSS + 100 * s, colours[s], series[s]);
  for (int i = 0; i < rows * columns; i++) {
    fprintf(file, "<g transform='translate(%d %d)'>\n", LEFT + i % columns * ACROSS,
            TOP + i / columns * DOWN);
    write_axes(file, &charts[i], r);
    for (int s = 0; s < PLOT_SERIES; s++) write_series(file, &charts[i], r, s);
    fprintf(file, "</g>\n");
  }
  fprintf(file, "</svg>\n");
}
