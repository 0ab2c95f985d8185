// C as people write it. A comment above a loop is what --explain must start by saying of it.
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define N 300
#define AT(a, i, j) (a)[(i) * n + (j)]
#define EACH(i, n) for (int i = 0; (i) < (n); (i)++)

typedef float real;
typedef struct {
  real x, y;
  int tags[2];
} point;
struct image {
  int width, height;
  real *pixels;
};

static real a[N * N], b[N * N], c[N * N], grid[N][N], other[N][N];
static int keys[N * N], counts[4096];
static short shorts[48];
static point points[N * N];

static real cube(real x) {
  return x * x * x;
}

void flat(int n, const real *x, const real *y, real *z) {
  // parallel: x[0:n-1,0:n-1]|chunk(0:0,0:n-1) ^ y[0:n-1,0:n-1]|chunk(0:n-1,0:0) -> z[0:n-1,0:n-1]
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      real sum = 0;
      for (int k = 0; k < n; k++) sum += x[i * n + k] * AT(y, k, j);
      AT(z, i, j) = sum;
    }
  }
}

long total(size_t n, const int *values) {
  long s = 0;
  // parallel: values[0:n-1]|element -> s[0:0]|shared
  for (size_t i = 0; i < n; i++) s += values[i];
  return s;
}

void votes(int n, const int *values, int *h) {
  // parallel: values[0:n-1]|element -> h[*]|shared
  for (int i = 0; i < n; i++) h[values[i]]++;
}

void tallies(int rows, int n, int bins, const int (*values)[n], int (*h)[bins]) {
  // parallel: values[0:rows-1,0:n-1]|chunk
  for (int r = 0; r < rows; r++)
    for (int i = 0; i < n; i++) h[r][(values[r][i] + 1000) % bins] += i;
}

void brightest(int rows, int height, short most[rows][2][8]) {
  // parallel
  for (int r = 0; r < rows; r++)
    for (int y = 1; y < height; y++)
      for (int x = 0; x < N; x++) {
        short key = (short)(keys[y * N + x] >> r);
        if (key > most[r][x % 2][key & 7]) most[r][x % 2][key & 7] = key;
      }
}

void stencil(void) {
  // parallel: grid[1:298,1:298]|neighbourhood(-1:1,-1:1) -> other[1:298,1:298]|element
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++) other[i][j] = grid[i - 1][j - 1] + grid[i + 1][j + 1];
  // parallel: other[1:298,1:298]|neighbourhood(-1:1,0:0)
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++) c[i * N + j] = other[i - 1][j] - other[i + 1][j];
}

void bordered(int n, const real in[n][n], real out[n][n]) {
  // parallel
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      out[i][j] = in[i][j == n - 1 ? j : j + 1];
      if (i > 0 && j > 1) out[i][j] += in[i - 1][j - 2];
    }
  }
}

void records(int n, point *p) {
  // parallel: p[0:n-1]|element -> p[0:n-1]|element
  EACH(i, n) {
    point q = p[i];
    p[i].x = cube(q.y) + (real)q.tags[1];
    p[i].tags[0] = i;
  }
}

void fields(struct image *image) {
  // parallel
  for (int y = 0; y < image->height; y++)
    for (int x = 0; x < image->width; x++) image->pixels[y * image->width + x] += (real)(x ^ y);
}

void collatz(int n, int *out) {
  // parallel
  for (int i = 0; i < n; i++) {
    int steps = 0;
    for (long x = i + 1; x != 1; steps++) x = x % 2 ? 3 * x + 1 : x / 2;
    out[i] = steps;
  }
}

void columns(int n, real *x) {
  // parallel
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) AT(x, i, j) = AT(x, i - 1, j) / 2 + 1;
}

void shifted(int n, const real *from, real *to) {
  // parallel
  for (int i = 0; i < n; i++) to[i] = from[i] + 1;
}

real largest(int n, const real *x, int *last) {
  real most = -INFINITY;
  int i;
#pragma scop
  // parallel: x[0:n-1]|element -> most[0:0]|shared
  for (i = 0; i < n; i++) most = fmaxf(most, x[i]);
#pragma endscop
  *last = i;
  return most;
}

void prefix(int n, int *x) {
  // sequential: flow dependence on x: a turn of i writes x[i], and a later one may read it as x[i
  for (int i = 1; i < n; i++) x[i] = x[i - 1] / 2 + x[i];
}

void halve(int n, int *x) {
  // parallel: x[0:n-1]|element -> x[0:n-1]|element
  for (int i = n - 1; i != -1; i--) x[i] /= 2;
  // sequential: it is not a `for`
  while (n--) x[n] ^= 1;
}

void scratch(int n, const real *x, real *row, real *y) {
  // parallel
  for (int i = n - 1; i >= 0; i--) {
    for (int j = 0; j < n; j++) row[j] = cube(cube(AT(x, i, j)) / 64) / 3;
    for (int j = 0; j < n; j++) AT(y, i, j) = row[j] / (1 + row[n - 1 - j]);
  }
}

int search(int n, const int *x) {
  // sequential: line
  for (int i = 0; i < n; i++)
    if (x[i] == 77) return i;
  return -1;
}

#pragma margay off
void untouched(int n, real *x) {
  // sequential: `#pragma margay off`
  for (int i = 0; i < n; i++) x[i] *= 2;
}

static void show(const char *name, const void *memory, size_t bytes) {
  const unsigned char *byte = memory;
  unsigned long hash = 0;
  // sequential: flow dependence on hash
  for (size_t i = 0; i < bytes; i++) hash = hash * 31 + byte[i];
  printf("%s %lx\n", name, hash);
}

#define SHOW(call, array) (call, show(#call, array, sizeof(array)))

int main(void) {
#pragma species kernel fill
  // parallel
  for (int i = 0; i < N * N; i++) {
    keys[i] = i * 37 % 3001 - 1000;
    a[i] = (real)(i % 13), b[i] = (real)(i % 7);
    grid[i / N][i % N] = (real)(i % 29);
    points[i].y = (real)(i % 5), points[i].tags[1] = i;
  }
#pragma species endkernel fill
  int last = 0;
  SHOW(flat(70, a, b, c), c);
  SHOW(flat(9, a, c, c), c);
  SHOW(votes(N * N, keys, counts + 1000), counts);
  SHOW(votes(0, NULL, NULL), counts);
  SHOW(tallies(2, 45000, 2000, (void *)keys, (void *)counts), counts);
  SHOW(tallies(70, 50, 50, (void *)keys, (void *)counts), counts);
  SHOW(tallies(4, 9, 1000, (void *)keys, (void *)counts), counts);
  SHOW(brightest(3, 3, (void *)shorts), shorts);
  SHOW(brightest(3, 200, (void *)shorts), shorts);
  SHOW(stencil(), c);
  SHOW(bordered(N, grid, other), other);
  SHOW(bordered(1, grid, other), other);
  SHOW(records(N * N, points), points);
  SHOW(fields(&(struct image){211, 97, b}), b);
  SHOW(columns(N, a), a);
  SHOW(shifted(N * N - 1, b, a), a);
  SHOW(shifted(N * N - 1, b, b + 1), b);
  SHOW(untouched(N * N, c), c);
  SHOW(collatz(3000, counts), counts);
  SHOW(scratch(N, a, grid[0], c), grid);
  show("scratch", c, sizeof c);
  SHOW(halve(N * N, keys), keys);
  SHOW(prefix(N * N, keys), keys);
  printf("%ld %d %g", total((size_t)N * N, keys), search(3000, counts), largest(N * N, c, &last));
  printf(" %d\n", last);
}
