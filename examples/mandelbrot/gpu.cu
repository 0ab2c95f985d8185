#include "gpu.h"

#include <cuComplex.h>
#include <stdlib.h>

#include "../showcase/app.h"
#include "iterate.h"

// Kernels work on a strip of the picture: `rows` rows from `top`, which are all that `escapes` has.
struct strip {
  escape *escapes;
  int top, rows;
};

static __global__ void textbook(job j, strip s) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= j.width || y >= s.rows) return;
  point at = point_of(&j, x, s.top + y);
  cuDoubleComplex c = make_cuDoubleComplex(at.x, at.y), z = make_cuDoubleComplex(0, 0);
  int count = 0;
  for (; count < j.limit && cuCabs(z) < 2; count++) z = cuCadd(cuCmul(z, z), c);
  s.escapes[y * j.width + x] = (escape)count << SHADE_BITS;
}

static __global__ void compute_pixels(job j, strip s, bool only_unknown) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= j.width || y >= s.rows) return;
  escape *own = &s.escapes[y * j.width + x];
  if (!only_unknown || *own == ESCAPE_UNKNOWN) *own = iterate(&j, x, s.top + y);
}

// The borders of squares of that size. The first `across` rows of blocks take the horizontal ones.
static __global__ void compute_borders(job j, strip s, int size, int across) {
  int along = blockIdx.x * blockDim.x + threadIdx.x, line = blockIdx.y;
  int x = line < across ? along : min((line - across) * size, j.width - 1);
  int y = line < across ? min(line * size, s.rows - 1) : along;
  if (x >= j.width || y >= s.rows) return;
  if (line >= across && (y % size == 0 || y == s.rows - 1)) return;
  escape *own = &s.escapes[y * j.width + x];
  if (*own == ESCAPE_UNKNOWN) *own = iterate(&j, x, s.top + y);
}

// A block for each square. The set has no holes, so it contains whatever it surrounds.
static __global__ void fill_squares(job j, strip s, int size) {
  int left = blockIdx.x * size, top = blockIdx.y * size, t = threadIdx.x;
  int wide = min(size, j.width - 1 - left), high = min(size, s.rows - 1 - top);
  escape *corner = &s.escapes[top * j.width + left];
  bool is_inside = true;
  for (int i = t; i <= size; i += blockDim.x) {
    int x = min(i, wide), y = min(i, high);
    is_inside &= corner[x] == inside(&j) && corner[high * j.width + x] == inside(&j) &&
                 corner[y * j.width] == inside(&j) && corner[y * j.width + wide] == inside(&j);
  }
  if (!__syncthreads_and(is_inside)) return;
  for (int y = 1; y < high; y++)
    for (int x = 1 + t; x < wide; x += blockDim.x) corner[y * j.width + x] = inside(&j);
}

static int groups_of(int items, int size) {
  return (items + size - 1) / size;
}

static void launch(const job *j, strip s, cudaStream_t stream) {
  if (j->method == METHOD_TEXTBOOK && !j->orbit) {
    dim3 grid(groups_of(j->width, 16), groups_of(s.rows, 16));
    textbook<<<grid, dim3(16, 16), 0, stream>>>(*j, s);
    return;
  }
  bool divides = j->method >= METHOD_DIVIDED && j->width > 1 && s.rows > 1;
  if (divides)
    APP_CUDA(cudaMemsetAsync(s.escapes, 0xff, sizeof(escape) * j->width * s.rows, stream));
  for (int size = 64; size >= 16 && divides; size /= 4) {
    dim3 squares(groups_of(j->width - 1, size), groups_of(s.rows - 1, size));
    dim3 lines(groups_of(max(j->width, s.rows), 64), squares.x + squares.y + 2);
    compute_borders<<<lines, 64, 0, stream>>>(*j, s, size, squares.y + 1);
    fill_squares<<<squares, 32, 0, stream>>>(*j, s, size);
  }
  // A warp covers 8×4 pixels, which are more alike than 32 in a row.
  dim3 grid(groups_of(j->width, 8), groups_of(s.rows, 16));
  compute_pixels<<<grid, dim3(8, 16), 0, stream>>>(*j, s, divides);
}

// Several devices take strips in turn, since the slow pixels tend to lie together.
enum { MOST_DEVICES = 16, STRIPS_OF_DEVICE = 4 };

struct device {
  cudaStream_t stream;
  cudaEvent_t started, finished;
  escape *escapes;
  point *orbit;
  size_t room;
  int orbit_serial;
};

struct gpu {
  int count;
  device devices[MOST_DEVICES];
  escape *pinned;
  size_t pinned_room;
};

gpu *gpu_open(void) {
  gpu *g = (gpu *)app_allocate(1, sizeof *g);
  APP_CUDA(cudaGetDeviceCount(&g->count));
  g->count = min(g->count, (int)MOST_DEVICES);
  for (int i = 0; i < g->count; i++) {
    APP_CUDA(cudaSetDevice(i));
    APP_CUDA(cudaStreamCreate(&g->devices[i].stream));
    APP_CUDA(cudaEventCreate(&g->devices[i].started));
    APP_CUDA(cudaEventCreate(&g->devices[i].finished));
  }
  return g;
}

void gpu_close(gpu *g) {
  for (int i = 0; i < g->count; i++) {
    device *d = &g->devices[i];
    APP_CUDA(cudaSetDevice(i));
    APP_CUDA(cudaFree(d->escapes));
    APP_CUDA(cudaFree(d->orbit));
    APP_CUDA(cudaEventDestroy(d->started));
    APP_CUDA(cudaEventDestroy(d->finished));
    APP_CUDA(cudaStreamDestroy(d->stream));
  }
  APP_CUDA(cudaFreeHost(g->pinned));
  free(g);
}

escape *gpu_pinned_escapes(gpu *g, size_t count) {
  if (count > g->pinned_room) {
    APP_CUDA(cudaFreeHost(g->pinned));
    APP_CUDA(cudaHostAlloc(&g->pinned, count * sizeof(escape), cudaHostAllocPortable));
    g->pinned_room = count;
  }
  return g->pinned;
}

// Returns the job as the current device must see it.
static job prepare(device *d, const job *j, size_t pixels) {
  if (pixels > d->room) {
    APP_CUDA(cudaFree(d->escapes));
    APP_CUDA(cudaMalloc(&d->escapes, pixels * sizeof(escape)));
    d->room = pixels;
  }
  job own = *j;
  if (!j->orbit) return own;
  if (d->orbit_serial != j->orbit_serial) {
    size_t bytes = j->orbit_length * sizeof(point);
    APP_CUDA(cudaFree(d->orbit));
    APP_CUDA(cudaMalloc(&d->orbit, bytes));
    APP_CUDA(cudaMemcpyAsync(d->orbit, j->orbit, bytes, cudaMemcpyHostToDevice, d->stream));
    d->orbit_serial = j->orbit_serial;
  }
  own.orbit = d->orbit;
  return own;
}

double gpu_render(gpu *g, const job *j, int top, int bottom, escape *escapes) {
  int turns = g->count > 1 ? STRIPS_OF_DEVICE : 1;
  int rows = groups_of(bottom - top, turns * g->count);
  for (int i = 0; i < g->count; i++) {
    device *d = &g->devices[i];
    APP_CUDA(cudaSetDevice(i));
    job own = prepare(d, j, (size_t)turns * rows * j->width);
    strip strips[STRIPS_OF_DEVICE];
    int count = 0;
    for (int y = top + i * rows; y < bottom; y += g->count * rows, count++)
      strips[count] = {d->escapes + count * rows * j->width, y, min(rows, bottom - y)};
    APP_CUDA(cudaEventRecord(d->started, d->stream));
    for (int k = 0; k < count; k++) launch(&own, strips[k], d->stream);
    APP_CUDA(cudaGetLastError());
    APP_CUDA(cudaEventRecord(d->finished, d->stream));
    for (int k = 0; k < count; k++)
      APP_CUDA(cudaMemcpyAsync(escapes + strips[k].top * j->width, strips[k].escapes,
                               sizeof(escape) * j->width * strips[k].rows, cudaMemcpyDeviceToHost,
                               d->stream));
  }
  float longest = 0, milliseconds;
  for (device *d = g->devices; d < g->devices + g->count; d++) {
    APP_CUDA(cudaStreamSynchronize(d->stream));
    APP_CUDA(cudaEventElapsedTime(&milliseconds, d->started, d->finished));
    longest = fmaxf(longest, milliseconds);
  }
  return longest / 1e3;
}
