#include "../../harness/portable.h"

PORTABLE int escape_time(int column, int row, int width, int height, int limit) {
  float cx = -2.2F + 3.2F * column / width, cy = -1.2F + 2.4F * row / height;
  float x = 0, y = 0;
  int steps = 0;
  while (steps < limit && x * x + y * y < 4) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
    steps++;
  }
  return steps;
}
