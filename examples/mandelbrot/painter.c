#include "painter.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../showcase/app.h"

enum { COARSE = 8, MEDIUM = 3, BAND_ROWS = 64 };
#define BAND_SECONDS 0.05 // a device cannot be interrupted, so it gets about this much at a time
#define SLOW_SECONDS 0.6  // a picture that takes longer gets a medium pass

struct painter {
  pthread_t thread;
  void (*on_progress)(void);
  renderer renderer;
  pthread_mutex_t lock; // over all that follows
  pthread_cond_t wake;
  request latest;
  int is_stale; // the thread has not yet taken `latest`; this also cancels its job
  bool is_stopping;
  picture picture;
  double seconds;
};

method request_method(const request *r) {
  if (r->method != METHOD_BEST) return r->method;
  return r->backend == BACKEND_CUDA && !view_is_deep(&r->view, r->width) ? METHOD_CYCLES
                                                                         : METHOD_DIVIDED;
}

job request_job(const request *r, const int *is_cancelled) {
  job j = {.width = r->width,
           .height = r->height,
           .limit = r->iterations ? r->iterations : view_iterations(&r->view),
           .method = request_method(r),
           .is_cancelled = is_cancelled};
  view_plan(&r->view, &j);
  return j;
}

// Colours are found outside the lock, so that the window never waits for long.
static void publish(painter *p, const request *r, const job *j, int scale, int top, int bottom) {
  uint32_t *colours = app_allocate((bottom - top) * j->width, sizeof *colours);
  for (int i = 0; i < (bottom - top) * j->width; i++)
    colours[i] = palette_colour(r->palette, p->renderer.escapes[top * j->width + i], j->limit);
  pthread_mutex_lock(&p->lock);
  for (int y = top * scale; y < bottom * scale && y < r->height && !p->is_stale; y++)
    for (int x = 0; x < r->width; x++)
      p->picture.pixels[y * r->width + x] = colours[(y / scale - top) * j->width + x / scale];
  pthread_mutex_unlock(&p->lock);
  free(colours);
  p->on_progress();
}

// Paints a pixel for each square of `scale`. Takes and returns the seconds of a pass at scale 1.
static double paint_pass(painter *p, const request *r, const job *full, int scale, double guess) {
  job j = *full;
  j.width = (j.width + scale - 1) / scale, j.height = (j.height + scale - 1) / scale;
  j.left += j.step * (scale - 1) / 2, j.top -= j.step * (scale - 1) / 2, j.step *= scale;
  double share = fmin(1, BAND_SECONDS * scale * scale / guess), seconds = 0;
  int rows = BAND_ROWS * (int)ceil(share * j.height / BAND_ROWS);
  for (int top = 0; top < j.height && !job_is_cancelled(&j); top += rows) {
    int bottom = top + rows < j.height ? top + rows : j.height;
    seconds += render_rows(&p->renderer, &j, top, bottom);
    if (!job_is_cancelled(&j)) publish(p, r, &j, scale, top, bottom);
  }
  return seconds * scale * scale;
}

static double paint(painter *p, const request *r) {
  job j = request_job(r, &p->is_stale);
  render_prepare(&p->renderer, r->backend, &j);
  double seconds = paint_pass(p, r, &j, COARSE, BAND_SECONDS);
  if (seconds > SLOW_SECONDS) seconds = paint_pass(p, r, &j, MEDIUM, seconds);
  seconds = paint_pass(p, r, &j, 1, seconds);
  free((void *)j.orbit);
  return seconds;
}

static void *serve(void *argument) {
  painter *p = argument;
  pthread_mutex_lock(&p->lock);
  while (!p->is_stopping) {
    if (!p->is_stale) {
      pthread_cond_wait(&p->wake, &p->lock);
      continue;
    }
    request r = p->latest;
    view_copy(&r.view, &p->latest.view);
    __atomic_store_n(&p->is_stale, 0, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&p->lock);
    double seconds = paint(p, &r);
    view_free(&r.view);
    pthread_mutex_lock(&p->lock);
    if (!p->is_stale) p->seconds = seconds;
    p->on_progress();
  }
  pthread_mutex_unlock(&p->lock);
  render_finish(&p->renderer);
  mpfr_free_cache();
  return NULL;
}

painter *painter_start(void (*on_progress)(void)) {
  painter *p = app_allocate(1, sizeof *p);
  p->on_progress = on_progress;
  pthread_mutex_init(&p->lock, NULL);
  pthread_cond_init(&p->wake, NULL);
  int error = pthread_create(&p->thread, NULL, serve, p);
  if (error) app_fail(APP_FAILED, "cannot start a thread: %s", strerror(error));
  return p;
}

static void interrupt_and_unlock(painter *p) {
  __atomic_store_n(&p->is_stale, 1, __ATOMIC_RELAXED);
  pthread_cond_signal(&p->wake);
  pthread_mutex_unlock(&p->lock);
}

void painter_stop(painter *p) {
  pthread_mutex_lock(&p->lock);
  p->is_stopping = true;
  interrupt_and_unlock(p);
  pthread_join(p->thread, NULL);
  if (p->picture.pixels) view_free(&p->latest.view);
  free(p->picture.pixels), free(p);
}

static void resample(const picture *old, picture *new, double right, double down, double factor) {
  double scale = factor * old->width / new->width;
  double left = old->width * (0.5 + right) - scale * (new->width - 1) / 2;
  double top = old->height / 2.0 + old->width * down - scale * (new->height - 1) / 2;
  for (int y = 0; y < new->height; y++) {
    double from_y = top + y * scale;
    for (int x = 0; x < new->width &&from_y >= 0 && from_y < old->height; x++) {
      double from_x = left + x * scale;
      if (from_x >= 0 && from_x < old->width)
        new->pixels[y * new->width + x] = old->pixels[(int)from_y * old->width + (int)from_x];
    }
  }
}

void painter_request(painter *p, const request *r, double right, double down, double factor) {
  picture moved = picture_new(r->width, r->height);
  pthread_mutex_lock(&p->lock);
  resample(&p->picture, &moved, right, down, factor);
  if (p->picture.pixels) view_free(&p->latest.view);
  free(p->picture.pixels);
  p->picture = moved, p->latest = *r, p->seconds = -1;
  view_copy(&p->latest.view, &r->view);
  interrupt_and_unlock(p);
}

double painter_copy(painter *p, uint32_t *pixels) {
  pthread_mutex_lock(&p->lock);
  memcpy(pixels, p->picture.pixels, sizeof *pixels * p->picture.width * p->picture.height);
  double seconds = p->seconds;
  pthread_mutex_unlock(&p->lock);
  return seconds;
}
