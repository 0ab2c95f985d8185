// Textbook kernels, good and bad, at several sizes and block shapes.
#pragma once

#include "cases.h"

#define KERNEL(name) __global__ void name(const float *a, const float *b, float *c, int n)

KERNEL(axpy) {
  if (THREAD < n * n) c[THREAD] += 1.5F * a[THREAD];
}

KERNEL(records) {
  const float *p = a + 3 * THREAD;
  if (3 * THREAD + 2 < n * n) c[THREAD] = sqrtf(p[0] * p[0] + p[1] * p[1] + p[2] * p[2]);
}

KERNEL(product) {
  int j = THREAD, i = ROW;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
  c[i * n + j] = sum;
}

KERNEL(product_in_memory) {
  int j = THREAD, i = ROW;
  for (int k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

KERNEL(distances) {
  int j = THREAD, i = ROW;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += fabsf(a[i * n + k] - b[j * n + k]);
  c[i * n + j] = sum;
}

template <int T> KERNEL(tiled_product) {
  __shared__ float left[T][T], right[T][T];
  int x = threadIdx.x, y = threadIdx.y;
  float sum = 0;
  for (int start = 0; start < n; start += T) {
    left[y][x] = a[ROW * n + start + x];
    right[y][x] = b[(start + y) * n + THREAD];
    __syncthreads();
    for (int k = 0; k < T; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[ROW * n + THREAD] = sum;
}

template <bool BY_ROW, bool IN_MEMORY> KERNEL(matrix_vector) {
  int i = THREAD;
  float sum = 0;
  for (int k = 0; k < n; k++) (IN_MEMORY ? c[i] : sum) += a[BY_ROW ? i * n + k : k * n + i] * b[k];
  if (!IN_MEMORY) c[i] = sum;
}

KERNEL(running_rows) {
  for (int i = THREAD, k = 1; k < n; k++) c[i * n + k] = c[i * n + k - 1] / b[i * n + k] + a[k];
}

KERNEL(triangle) {
  int i = THREAD;
  float sum = 0;
  for (int k = i; k < n; k++) sum += a[k * n + i] * b[k];
  c[i] = sum;
}

KERNEL(serial_sum) {
  if (THREAD) return;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[k * n];
  *c = sum;
}

KERNEL(transpose) {
  c[THREAD * n + ROW] = a[ROW * n + THREAD];
}

template <int PAD> KERNEL(tiled_transpose) {
  __shared__ float tile[32][32 + PAD];
  tile[threadIdx.y][threadIdx.x] = a[ROW * n + THREAD];
  __syncthreads();
  c[(blockIdx.x * 32 + threadIdx.y) * n + blockIdx.y * 32 + threadIdx.x] =
      tile[threadIdx.x][threadIdx.y];
}

KERNEL(cross) {
  int j = THREAD, i = ROW, at = i * n + j;
  if (i > 0 && j > 0 && i < n - 1 && j < n - 1)
    c[at] = 0.25F * (a[at - 1] + a[at + 1] + a[at - n] + a[at + n]) - b[at];
}

template <int R> KERNEL(blur) {
  int j = THREAD, i = ROW;
  float sum = 0;
  for (int y = -R; y <= R; y++)
    for (int x = -R; x <= R; x++)
      if (i + y >= 0 && i + y < n && j + x >= 0 && j + x < n)
        sum += a[(i + y) * n + j + x] * b[(y + R) * (2 * R + 1) + x + R];
  c[i * n + j] = sum;
}

// 32 slices of n / 4 by n / 8.
KERNEL(march) {
  int w = n / 4, slice = w * (n / 8), at = ROW * w + THREAD + slice;
  if (THREAD >= w || ROW >= n / 8) return;
  for (int z = 1; z < 31; z++, at += slice)
    c[at] = a[at - 1] + a[at + 1] + a[at - w] + a[at + w] + a[at - slice] + a[at + slice];
}

template <bool INTERLEAVED> KERNEL(tree_sum) {
  __shared__ float part[256];
  unsigned t = threadIdx.x;
  part[t] = a[THREAD];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    unsigned half = blockDim.x / (2 * step);
    if (INTERLEAVED ? t % (2 * step) == 0 : t < half)
      part[t] += part[t + (INTERLEAVED ? step : half)];
  }
  if (t == 0) c[blockIdx.x] = part[0];
}

KERNEL(warp_rows) {
  float sum = 0;
  for (int k = THREAD % 32; k < n; k += 32) sum += expf(a[THREAD / 32 * n + k]);
  for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  for (int k = THREAD % 32; k < n; k += 32) c[THREAD / 32 * n + k] = a[THREAD / 32 * n + k] / sum;
}

KERNEL(block_scan) {
  __shared__ float part[256];
  unsigned t = threadIdx.x;
  float own = part[t] = a[THREAD];
  for (unsigned step = 1; step < 256; step *= 2) {
    __syncthreads();
    if (t >= step) own += part[t - step];
    __syncthreads();
    part[t] = own;
  }
  c[THREAD] = own;
}

KERNEL(block_sort) {
  __shared__ float keys[256];
  unsigned t = threadIdx.x;
  keys[t] = a[THREAD];
  for (unsigned size = 2; size <= blockDim.x; size *= 2) {
    for (unsigned step = size / 2; step; step /= 2) {
      __syncthreads();
      if ((t ^ step) < t) continue;
      float x = keys[t], y = keys[t ^ step];
      if ((x > y) == !(t & size)) keys[t] = y, keys[t ^ step] = x;
    }
  }
  __syncthreads();
  c[THREAD] = keys[t];
}

KERNEL(histogram) {
  __shared__ int bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = THREAD; i < n * n; i += THREADS) atomicAdd(&bins[int((a[i] - 0.5F) * 255)], 1);
  __syncthreads();
  atomicAdd((int *)c + threadIdx.x, bins[threadIdx.x]);
}

KERNEL(forces) {
  const float4 *bodies = (const float4 *)a;
  float4 own = bodies[THREAD];
  float pull = 0;
  for (int k = 0; k < n; k++) {
    float4 other = bodies[k];
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    float r = rsqrtf(x * x + y * y + z * z + 0.01F);
    pull += other.w * r * r * r * (x + y + z);
  }
  c[THREAD] = pull;
}

template <class T> KERNEL(escape) {
  T re = T(3) * THREAD / n - 2, im = T(2) * ROW / n - 1, x = 0, y = 0;
  int turns = 0;
  for (; turns < 256 && x * x + y * y < 4; turns++) {
    T next = x * x - y * y + re;
    y = 2 * x * y + im, x = next;
  }
  c[ROW * n + THREAD] = turns;
}

template <class T> KERNEL(formula) {
  T x = a[THREAD], y = b[THREAD];
  c[THREAD] = exp(-x) * sin(y) + log(x / y) * sqrt(x + y);
}

// Rows of uneven length, whose columns lie near the diagonal.
KERNEL(sparse) {
  int row = THREAD, rows = n * n / 16, length = int((b[row] - 0.5F) * 16);
  float sum = 0;
  for (int k = row * 16; k < row * 16 + length; k++) sum += b[(row + int(a[k] * 4096)) % rows];
  c[row] = sum;
}

KERNEL(search) {
  int low = 0, high = n * n;
  for (float wanted = (a[THREAD] - 0.5F) * high; high - low > 1;) {
    int middle = (low + high) / 2;
    (middle + b[middle] > wanted ? high : low) = middle;
  }
  c[THREAD] = low;
}

// A thread for each point, whose 32 features lie together.
KERNEL(nearest) {
  float best = 1e9F;
  for (int centre = 0; centre < n / 128; centre++) {
    float sum = 0;
    for (int k = 0; k < n / 32; k++) sum += fabsf(a[THREAD * 32 + k] - b[centre * 32 + k]);
    best = fminf(best, sum);
  }
  c[THREAD] = best;
}

using Kernel = void (*)(const float *, const float *, float *, int);

// On n by n matrices, with `threads` in all.
static void add(const char *name, Kernel kernel, int n, dim3 threads, dim3 block) {
  add_case(named(name, n, block.x, block.y), [=]() -> Launch {
    float *a = floats(n * n), *b = floats(n * n), *c = floats(n * n);
    dim3 grid((threads.x + block.x - 1) / block.x, (threads.y + block.y - 1) / block.y);
    return [=] { kernel<<<grid, block>>>(a, b, c, n); };
  });
}

static void add_square(const char *name, Kernel kernel, int n, dim3 block) {
  add(name, kernel, n, dim3(n, n), block);
}

static void add_flat(const char *name, Kernel kernel, int n) {
  add(name, kernel, n, n * n, 256);
}

static void add_programs() {
  for (int n : {128, 1024, 4096}) {
    add_flat("axpy", axpy, n);
    add_square("cross", cross, n, {32, 8});
    add_square("transpose", transpose, n, {16, 16});
  }
  for (int n : {256, 2048}) {
    add_flat("records", records, n);
    add_flat("tree_sum", tree_sum<false>, n);
    add_flat("interleaved_sum", tree_sum<true>, n);
    add_flat("block_scan", block_scan, n);
    add_flat("formula", formula<float>, n);
    add_flat("double_formula", formula<double>, n);
    add_flat("block_sort", block_sort, n / 2);
    add_flat("search", search, n / 2);
    add_square("blur1", blur<1>, n, {16, 16});
    add_square("blur3", blur<3>, n / 2, {32, 8});
    add("warp_rows", warp_rows, n, 32 * n, 128);
    add("sparse", sparse, n, n * n / 16, 128);
    add("histogram", histogram, n, 32 * n, 256);
    add("march", march, n, dim3(n / 4, n / 8), {32, 4});
    add("serial_sum", serial_sum, n, 256, 256);
    add("triangle", triangle, n, n, 64);
  }
  for (int n : {128, 512}) {
    add_square("product", product, n, {16, 16});
    add_square("product_in_memory", product_in_memory, n, {32, 4});
    add_square("distances", distances, n, {32, 8});
    add_square("tiled_product", tiled_product<16>, n, {16, 16});
    add_square("escape", escape<float>, 2 * n, {16, 16});
    add("forces", forces, 8 * n, 32 * n, 128);
  }
  add_square("product", product, 1024, {32, 8});
  add_square("distances", distances, 512, {8, 8});
  add_square("tiled_product", tiled_product<32>, 1024, {32, 32});
  add_square("double_escape", escape<double>, 1024, {32, 4});
  add_square("tiled_transpose", tiled_transpose<0>, 2048, {32, 32});
  add_square("padded_transpose", tiled_transpose<1>, 2048, {32, 32});
  add_square("cross", cross, 2000, {8, 8});
  add_square("cross", cross, 2000, {128, 1});
  add("nearest", nearest, 1024, 32768, 256);
  for (auto [n, threads] : {std::pair{512, 64}, {2048, 256}, {3072, 1024}}) {
    add("by_rows", matrix_vector<true, false>, n, n, threads);
    add("by_columns", matrix_vector<false, false>, n, n, threads);
    add("by_rows_in_memory", matrix_vector<true, true>, n, n, threads);
    add("by_columns_in_memory", matrix_vector<false, true>, n, n, threads);
    add("running_rows", running_rows, n, n, threads);
  }
}
