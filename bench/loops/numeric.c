// Dense and sparse kernels, one for each way of scheduling. See timer.h for the arguments.
#include <math.h>

#include "timer.h"

void product(int n, const double *a, const double *b, double *c) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) c[i * n + j] = 0;
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
  }
}

void distances(int n, const double *points, double *out) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j <= i; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) {
        double gap = points[i * n + k] - points[j * n + k];
        sum += gap * gap;
      }
      out[i * n + j] = sqrt(sum);
    }
  }
}

void apply(int n, const double *matrix, const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += matrix[i * n + j] * x[j];
    y[i] = sum;
  }
}

void energy(int count, const double *x, double *out) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += x[i] * x[i];
  *out = sum;
}

void gather(int n, const int *starts, const int *columns, const double *x, double *y) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int k = starts[i]; k < starts[i + 1]; k++) sum += x[columns[k]];
    y[i] = sum;
  }
}

void diffuse(int n, double u[n][n], double v[n][n]) {
  for (int step = 0; step < 20; step++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4;
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) u[i][j] += (v[i][j] - u[i][j]) / 2;
  }
}

void relax(int n, double u[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) u[i][j] = (u[i][j] + u[i - 1][j] + u[i][j - 1]) / 3;
}

void eliminate(int n, const double in[n][n], double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] = in[i][j] + (i == j ? n : 0);
  for (int k = 0; k < n; k++) {
    for (int i = k + 1; i < n; i++) {
      a[i][k] /= a[k][k];
      for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];
    }
  }
}

#pragma margay off
int main(int argc, char **argv) {
  int n = size_from(argc, argv), count = n * n;
  double *a = (double *)calloc(3L * count, sizeof *a), *b = a + count, *c = b + count;
  int *starts = (int *)calloc(n + 1 + count, sizeof *starts), *columns = starts + n + 1;
  for (int i = 0; i < 2 * count; i++) a[i] = next_random() % 1024 / 1024.0;
  for (int i = 0; i < count; i++) columns[i] = (int)(next_random() % count);
  for (int i = 0; i < n; i++) starts[i + 1] = starts[i] + (int)(next_random() % (n < 96 ? n : 96));
  MEASURE(product, c, count, n, a, b, c);
  MEASURE(distances, c, count, n, a, c);
  MEASURE(apply, c, n, n, a, b, c);
  MEASURE(energy, c, 1, count, a, c);
  MEASURE(gather, c, n, n, starts, columns, a, c);
  MEASURE(eliminate, c, count, n, (void *)a, (void *)c);
  MEASURE(diffuse, b, count, n, (void *)b, (void *)c);
  MEASURE(relax, a, count, n, (void *)a);
  free(a), free(starts);
}
