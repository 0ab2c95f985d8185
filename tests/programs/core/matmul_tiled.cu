// Shared-memory tiled matrix multiplication with ragged edges, in int, float and double.
#include "../common.h"

constexpr int M = 70, N = 83, K = 101;

template <class T, int TILE> __global__ void matmul(const T *a, const T *b, T *c) {
  __shared__ T a_tile[TILE][TILE + 1], b_tile[TILE][TILE + 1];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  T total = 0;
  for (int base = 0; base < K; base += TILE) {
    a_tile[ty][tx] = row < M && base + tx < K ? a[row * K + base + tx] : T(0);
    b_tile[ty][tx] = col < N && base + ty < K ? b[(base + ty) * N + col] : T(0);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE; k++) total += a_tile[ty][k] * b_tile[k][tx];
    __syncthreads();
  }
  if (row < M && col < N) c[row * N + col] = total;
}

template <class T, int TILE>
std::vector<T> multiply(const std::vector<T> &left, const std::vector<T> &right) {
  Buffer<T> a(left), b(right), c(M * N);
  dim3 grid((N + TILE - 1) / TILE, (M + TILE - 1) / TILE);
  matmul<T, TILE><<<grid, dim3(TILE, TILE)>>>(a.ptr, b.ptr, c.ptr);
  SYNC();
  return c.host();
}

int main() {
  auto a = random_ints<int>(M * K, -50, 50, 1), b = random_ints<int>(K * N, -50, 50, 2);
  auto c = multiply<int, 16>(a, b);
  int wrong = 0;
  for (int i = 0; i < M * N; i++) {
    int expected = 0;
    for (int k = 0; k < K; k++) expected += a[i / N * K + k] * b[k * N + i % N];
    wrong += c[i] != expected;
  }
  print_hash("int, tile 16", c);
  printf("int mismatches: %d\n", wrong);

  // Whole numbers, so every product and sum is exact.
  print_hash("double, tile 8", multiply<double, 8>(random_ints<double>(M * K, 1, 999, 3),
                                                   random_ints<double>(K * N, 1, 999, 4)));

  auto f = multiply<float, 32>(random_floats(M * K, 5), random_floats(K * N, 6));
  print_approx("float, tile 32, first", f.front());
  print_approx("float, tile 32, last", f.back());
  print_approx("float, tile 32, sum", sum_of<double>(f));
}
