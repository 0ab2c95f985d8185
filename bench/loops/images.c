// Image kernels, each written the way such code usually is. See timer.h for the arguments.
#include <math.h>
#include <stdint.h>

#include "timer.h"

typedef uint8_t pixel;
typedef struct {
  pixel red, green, blue;
} colour;

static int clamp(int value, int low, int high) {
  return value < low ? low : value > high ? high : value;
}

void grey(int count, const colour *in, pixel *out) {
  for (int i = 0; i < count; i++)
    out[i] = (77 * in[i].red + 150 * in[i].green + 29 * in[i].blue) >> 8;
}

void threshold(int count, const pixel *in, pixel *out, int level) {
  for (int i = 0; i < count; i++) out[i] = in[i] > level ? 255 : 0;
}

void blur(int height, int width, const pixel *in, pixel *out) {
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      int sum = 0;
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
          sum += in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
      out[y * width + x] = sum / 9;
    }
  }
}

void gauss(int height, int width, const pixel *in, float *rows, pixel *out) {
  static const float weights[5] = {0.0625F, 0.25F, 0.375F, 0.25F, 0.0625F};
  for (int y = 0; y < height; y++) {
    for (int x = 2; x < width - 2; x++) {
      float sum = 0;
      for (int k = 0; k < 5; k++) sum += weights[k] * (float)in[y * width + x + k - 2];
      rows[y * width + x] = sum;
    }
  }
  for (int y = 2; y < height - 2; y++) {
    for (int x = 2; x < width - 2; x++) {
      float sum = 0;
      for (int k = 0; k < 5; k++) sum += weights[k] * rows[(y + k - 2) * width + x];
      out[y * width + x] = (pixel)sum;
    }
  }
}

void sobel(int height, int width, const pixel in[height][width], pixel out[height][width]) {
  for (int y = 1; y < height - 1; y++) {
    for (int x = 1; x < width - 1; x++) {
      int across = in[y - 1][x + 1] + 2 * in[y][x + 1] + in[y + 1][x + 1] - in[y - 1][x - 1] -
                   2 * in[y][x - 1] - in[y + 1][x - 1];
      int down = in[y + 1][x - 1] + 2 * in[y + 1][x] + in[y + 1][x + 1] - in[y - 1][x - 1] -
                 2 * in[y - 1][x] - in[y - 1][x + 1];
      out[y][x] = clamp((int)sqrtf((float)(across * across + down * down)), 0, 255);
    }
  }
}

void erode(int height, int width, const pixel *in, pixel *out) {
  int x, y, dx, dy;
  pixel least;
  for (y = 2; y < height - 2; y++) {
    for (x = 2; x < width - 2; x++) {
      least = 255;
      for (dy = -2; dy <= 2; dy++)
        for (dx = -2; dx <= 2; dx++)
          if (in[(y + dy) * width + x + dx] < least) least = in[(y + dy) * width + x + dx];
      out[y * width + x] = least;
    }
  }
}

void histogram(int count, const pixel *in, unsigned *bins) {
  for (int i = 0; i < 256; i++) bins[i] = 0;
  for (int i = 0; i < count; i++) bins[in[i]]++;
}

void halve(int height, int width, const pixel *in, pixel *out) {
  for (int y = 0; y < height / 2; y++) {
    const pixel *above = in + 2L * y * width, *below = above + width;
    for (long x = 0; x < width / 2; x++)
      out[y * (long)width + x] =
          (above[2 * x] + above[2 * x + 1] + below[2 * x] + below[2 * x + 1] + 2) / 4;
  }
}

void project(int height, int width, const pixel *in, unsigned *columns) {
  for (int x = 0; x < width; x++) {
    columns[x] = 0;
    for (int y = 0; y < height; y++) columns[x] += in[y * width + x];
  }
}

// A Hough transform: each bright pixel votes for a distance at each of 64 angles.
void lines(int height, int width, const pixel *in, const float *sines, unsigned (*votes)[256]) {
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      if (in[y * width + x] < 240) continue;
      for (int angle = 0; angle < 64; angle++) {
        float distance = (float)x * sines[angle + 32] + (float)y * sines[angle];
        votes[angle][(int)(127 * distance / (float)(width + height)) + 128]++;
      }
    }
  }
}

void mandelbrot(int height, int width, pixel *out) {
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      double real = 3.0 * x / width - 2, imaginary = 2.0 * y / height - 1, a = 0, b = 0;
      int turns = 0;
      while (turns < 64 && a * a + b * b < 4) {
        double next = a * a - b * b + real;
        b = 2 * a * b + imaginary, a = next, turns++;
      }
      out[y * width + x] = turns;
    }
  }
}

#pragma margay off
int main(int argc, char **argv) {
  int width = size_from(argc, argv), height = width - 3, count = width * height;
  colour *photo = (colour *)calloc(count, sizeof *photo);
  pixel *in = (pixel *)calloc(count, 1), *out = (pixel *)calloc(count, 1);
  float *rows = (float *)calloc(count, sizeof *rows), sines[96];
  unsigned *bins = (unsigned *)calloc(64 * 256 + width, sizeof *bins);
  for (long i = 0; i < 3L * count; i++) ((pixel *)photo)[i] = next_random();
  for (int i = 0; i < count; i++) in[i] = next_random();
  for (int i = 0; i < 96; i++) sines[i] = (float)sin(i * M_PI / 64);
  MEASURE(grey, out, count, count, photo, out);
  MEASURE(threshold, out, count, count, in, out, 100);
  MEASURE(blur, out, count, height, width, in, out);
  MEASURE(gauss, out, count, height, width, in, rows, out);
  MEASURE(sobel, out, count, height, width, (void *)in, (void *)out);
  MEASURE(erode, out, count, height, width, in, out);
  MEASURE(histogram, bins, 256, count, in, bins);
  MEASURE(halve, out, count, height, width, in, out);
  MEASURE(project, bins, width, height, width, in, bins);
  MEASURE(lines, bins, 64L * 256, height, width, in, sines, (void *)bins);
  MEASURE(mandelbrot, out, count, height, width, out);
  free(photo), free(in), free(out), free(rows), free(bins);
}
