// Times one form of the votes that ../votes.py has written, and CUB's histogram. Each line
// is a name and seconds. An argument halves the images that often, for a trial without a GPU.
#include <algorithm>
#include <cstring>
#include <cub/device/device_histogram.cuh>
#include <random>
#include <vector>

#include "device_time.cuh"
#include EMITTED

template <class Job> static void report(const char *name, const char *image, int runs, Job job) {
  std::vector<double> times;
  for (int run = 0; run <= runs; run++) {
    device_seconds = 0;
    job();
    if (run) times.push_back(device_seconds);
  }
  std::sort(times.begin(), times.end());
  printf("%s%s\t%.3e\n", name, image, times[runs / 2]);
}

static void with_cub(int count, const unsigned char *in, unsigned *bins) {
  unsigned char *samples, *scratch;
  unsigned *counts;
  size_t bytes = 0;
  require(cudaMalloc(&samples, count)), require(cudaMalloc(&counts, 1024));
  require(cub::DeviceHistogram::HistogramEven(0, bytes, samples, counts, 257, 0, 256, count));
  require(cudaMalloc(&scratch, bytes));
  require(cudaMemcpy(samples, in, count, cudaMemcpyHostToDevice));
  require(start_clock());
  require(cub::DeviceHistogram::HistogramEven(scratch, bytes, samples, counts, 257, 0, 256, count));
  stop_clock();
  require(cudaMemcpy(bins, counts, 1024, cudaMemcpyDeviceToHost));
  cudaFree(samples), cudaFree(counts), cudaFree(scratch);
}

static void report_image(const char *image, const std::vector<unsigned char> &in) {
  unsigned wanted[256] = {0};
  for (unsigned char value : in) wanted[value]++;
  const std::pair<const char *, decltype(&with_cub)> ways[] = {{"cub ", with_cub},
                                                               {FORM " ", histogram}};
  for (auto way : ways)
    report(way.first, image, 3, [&] {
      unsigned bins[256] = {0};
      way.second(in.size(), in.data(), bins);
      if (memcmp(bins, wanted, sizeof bins)) require(cudaErrorAssert);
    });
}

int main(int argc, char **argv) {
  const long count = 256L << 20 >> (argc > 1 ? atoi(argv[1]) : 0);
  std::vector<unsigned char> noise(count), image(count);
  std::mt19937_64 random;
  for (long i = 0; i < count / 8; i++) ((unsigned long *)noise.data())[i] = random();
#define CASE(name) report(#name, "", 3, [&] { name(margay_memory{noise.data()}); });
  if (argc == 1) {
    CASES
  }
  report_image("noise", noise);
  std::fill(image.begin(), image.end(), 77);
  report_image("flat", image);
  for (long i = 0; i < count; i++) image[i] = i / 64;
  report_image("ramp", image);
  for (long i = 0; i < count; i++) image[i] = noise[i] < 25 ? 0 : 255;
  report_image("text", image);
  for (long i = 0; i < count; i++) image[i] = 100 + i / 4096 % 40 + noise[i] % 8 + noise[i] / 32;
  report_image("dim", image);
}
