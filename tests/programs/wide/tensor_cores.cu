// Tensor cores through wmma and through mma.sync with ldmatrix; small whole inputs keep results
// exact.
#include <cuda_fp16.h>
#include <mma.h>

#include "../common.h"

namespace wmma = nvcuda::wmma;

constexpr int S = 32; // all matrices are S x S; A is row-major and B is column-major

template <class In, class Out> __global__ void with_wmma(const In *a, const In *b, Out *c) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, In, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, In, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, Out> total;
  int row = blockIdx.y * 16, col = blockIdx.x * 16;
  wmma::fill_fragment(total, Out(1));
  for (int k = 0; k < S; k += 16) {
    wmma::load_matrix_sync(left, a + row * S + k, S);
    wmma::load_matrix_sync(right, b + col * S + k, S);
    wmma::mma_sync(total, left, right, total);
  }
  wmma::store_matrix_sync(c + row * S + col, total, S, wmma::mem_row_major);
}

__device__ u32 shared_address(const void *p) {
  return u32(__cvta_generic_to_shared(p));
}

// One warp computes a 16 x 8 tile.
__global__ void with_ptx(const __half *a, const __half *b, float *c, u32 *transposed) {
  __shared__ alignas(16) __half left[S * S], right[S * S];
  int lane = threadIdx.x, row = blockIdx.y * 16, col = blockIdx.x * 8;
  for (int i = lane; i < S * S; i += 32) left[i] = a[i], right[i] = b[i];
  __syncwarp();
  float d[4] = {1, 1, 1, 1};
  u32 x[4], y[2];
  for (int k = 0; k < S; k += 16) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(shared_address(&left[(row + lane % 16) * S + k + lane / 16 * 8]))
                 : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(y[0]), "=r"(y[1])
                 : "r"(shared_address(&right[(col + lane % 8) * S + k + lane / 8 % 2 * 8]))
                 : "memory");
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, "
                 "%7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  }
  for (int i = 0; i < 4; i++)
    c[(row + lane / 4 + i / 2 * 8) * S + col + lane % 4 * 2 + i % 2] = d[i];

  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];"
               : "=r"(x[0])
               : "r"(shared_address(&left[(row + lane % 8) * S + col]))
               : "memory");
  transposed[(blockIdx.y * gridDim.x + blockIdx.x) * 32 + lane] = x[0];
}

template <class T>
void report(const char *label, const Buffer<T> &c, const std::vector<int> &expected) {
  std::vector<int> got;
  for (T v : c.host()) got.push_back(int(float(v)));
  printf("%s: %016llx, %s\n", label, fnv(got.data(), got.size() * sizeof(int)),
         got == expected ? "matches" : "differs");
}

int main() {
  auto a = random_ints<int>(S * S, -4, 4, 1), b = random_ints<int>(S * S, -4, 4, 2);
  std::vector<int> expected(S * S, 1);
  for (int i = 0; i < S * S; i++)
    for (int k = 0; k < S; k++) expected[i] += a[i / S * S + k] * b[i % S * S + k];

  Buffer<__half> left(random_ints<__half>(S * S, -4, 4, 1)),
      right(random_ints<__half>(S * S, -4, 4, 2)), narrow(S * S);
  Buffer<float> wide(S * S), by_hand(S * S);
  Buffer<u32> transposed(8 * 32);
  with_wmma<<<dim3(2, 2), 32>>>(left.ptr, right.ptr, wide.ptr);
  with_wmma<<<dim3(2, 2), 32>>>(left.ptr, right.ptr, narrow.ptr);
  with_ptx<<<dim3(4, 2), 32>>>(left, right, by_hand, transposed);
  SYNC();
  report("wmma, float accumulator", wide, expected);
  report("wmma, half accumulator", narrow, expected);
  report("mma.sync with ldmatrix", by_hand, expected);
  print_hash("ldmatrix.trans", transposed.host());
}
