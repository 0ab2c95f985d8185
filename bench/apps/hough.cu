// Times the kernels that `margay cc` makes of both Hough forms, against one atomic in memory for
// each vote, and checks all their votes against a sequential loop. An argument divides the
// pictures' sides.
#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "../loops/device_time.cuh"
static double kernel_seconds; // a form may be several jobs
#undef cudaGetLastError
#define cudaGetLastError() (stop_clock(), kernel_seconds += device_seconds, cudaSuccess)
#define MARGAY_KERNELS_ONLY
#include EMITTED

extern "C" {
#include "lines/hough.h"
}

using bytes = std::vector<unsigned char>;

static __host__ __device__ int bin_of(const hough_space &s, int a, unsigned point) {
  int x = point & 0xffff, y = point >> 16;
  return a * s.bins + ((x * s.cosine[a] + y * s.sine[a] + s.offset[a]) >> HOUGH_SHIFT);
}

// A thread takes a point at some of the angles. The peer's time is that of the best division of
// the angles, with the points in rows or shuffled.
static __global__ void vote_in_memory(__grid_constant__ const hough_space s, int count,
                                      const unsigned *points, int *votes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  unsigned point = points[i];
  for (int a = blockIdx.y; a < HOUGH_ANGLES; a += gridDim.y)
    atomicAdd(&votes[bin_of(s, a, point)], 1);
}

static void with_atomics(const hough_space &s, const std::vector<unsigned> &points, int parts,
                         std::vector<int> &votes) {
  unsigned *listed;
  int *counted;
  require(cudaMalloc(&listed, 4 * points.size() + 4)),
      require(cudaMalloc(&counted, 4 * votes.size()));
  require(cudaMemcpy(listed, points.data(), 4 * points.size(), cudaMemcpyHostToDevice));
  require(cudaMemset(counted, 0, 4 * votes.size()));
  require(start_clock());
  vote_in_memory<<<dim3(points.size() / 256 + 1, parts), 256>>>(s, points.size(), listed, counted);
  require(cudaGetLastError());
  require(cudaMemcpy(votes.data(), counted, 4 * votes.size(), cudaMemcpyDeviceToHost));
  cudaFree(listed), cudaFree(counted);
}

template <class Form> static double median_us(const std::vector<int> &wanted, Form form) {
  std::vector<double> times;
  for (int run = 0; run < 5; run++) {
    std::vector<int> votes(wanted.size(), -1);
    kernel_seconds = 0;
    form(votes);
    if (votes != wanted) fprintf(stderr, "the votes differ from the sequential loop's\n"), exit(1);
    times.push_back(kernel_seconds * 1e6);
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// Returns the constant form's time.
static double report(const char *name, const hough_space &s, const bytes &edges) {
  std::vector<unsigned> points;
  for (size_t i = 0; i < edges.size(); i++)
    if (edges[i]) points.push_back(i / s.width << 16 | i % s.width);
  std::vector<int> wanted(HOUGH_ANGLES * s.bins);
  for (int a = 0; a < HOUGH_ANGLES; a++)
    for (unsigned point : points) wanted[bin_of(s, a, point)]++;
  double peer = INFINITY;
  for (int order = 0; order < 2; order++) {
    for (int parts : {1, 24, (int)HOUGH_ANGLES})
      peer = fmin(peer, median_us(wanted, [&](auto &v) { with_atomics(s, points, parts, v); }));
    std::shuffle(points.begin(), points.end(), std::mt19937());
  }
  double fast = median_us(wanted, [&](auto &v) { hough_fast(&s, edges.data(), v.data()); });
  double constant = median_us(wanted, [&](auto &v) { hough_constant(&s, edges.data(), v.data()); });
  printf("| %s | %.1f%% | %.0f ", name, 100.0 * points.size() / edges.size(), peer);
  if (points.empty())
    printf("| | "); // the fast form runs no kernel
  else
    printf("| %.0f | %.1fx ", fast, peer / fast);
  printf("| %.0f |\n", constant);
  fflush(stdout);
  return constant;
}

// Straight strokes in any direction, or single pixels, until about that share is covered.
static bytes scribble(const hough_space &s, double share, int length) {
  bytes edges(s.width * s.height);
  std::mt19937 random;
  for (double drawn = 0; drawn < -log(1 - share) * edges.size(); drawn += length) {
    double x = random() % s.width, y = random() % s.height, angle = random() % 6283 / 1e3;
    double pace = 1 / fmax(fabs(cos(angle)), fabs(sin(angle)));
    for (int i = 0; i < length; i++, x += pace * cos(angle), y += pace * sin(angle))
      edges[(int)(y + s.height * 64) % s.height * s.width + (int)(x + s.width * 64) % s.width] = 1;
  }
  return edges;
}

int main(int argc, char **argv) {
  int smaller = argc > 1 ? atoi(argv[1]) : 1;
  setenv("MARGAY_PARALLEL", "always", 1);
  for (int scale : {1, 2}) {
    hough_space s = hough_space_of(1920 * scale / smaller, 1080 * scale / smaller);
    printf("\nHough transforms of %dx%d pixels, in µs.\n\n| Picture | Edges | Atomics | Fast | "
           "Speed | "
           "Constant |\n|---|--:|--:|--:|--:|--:|\n",
           s.width, s.height);
    bytes ruled(s.width * s.height);
    for (size_t i = 0; i < ruled.size(); i++)
      ruled[i] = i / s.width % 20 == 0 || i % s.width % 20 == 0;
    auto [least, most] = std::minmax(
        {report("blank", s, scribble(s, 0, 1)), report("strokes", s, scribble(s, 0.02, 60)),
         report("strokes", s, scribble(s, 0.05, 60)), report("strokes", s, scribble(s, 0.1, 60)),
         report("squared paper", s, ruled), report("noise", s, scribble(s, 0.1, 1)),
         report("noise", s, scribble(s, 0.3, 1))});
    printf("\nThe constant form varies by %.1f%%.\n", 100 * (most / least - 1));
  }
}
