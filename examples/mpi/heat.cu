// Heat spreads over a plate whose rows are divided among MPI ranks. After each step, neighbours
// exchange their edge rows straight from device memory. Any number of ranks gives the same result.
//
//   nvcc -ccbin mpicxx heat.cu -o heat
//   mpirun -np 4 --bind-to none margay run ./heat [SIZE [STEPS]]
#include <mpi.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "heat: %s\n", cudaGetErrorString(status));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

// A rank's strip has one more row above its own and one below, which stay cold at the plate's edge.
__global__ void warm_spots(float *strip, int size, int first_row) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = first_row + blockIdx.y;
  if (x < size) strip[size_t(blockIdx.y + 1) * size + x] = (x * 7 + y * 13) % 31 == 0 ? 100 : 0;
}

__global__ void spread(const float *from, float *to, int size) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= size) return;
  size_t at = size_t(blockIdx.y + 1) * size + x;
  float left = x > 0 ? from[at - 1] : 0, right = x + 1 < size ? from[at + 1] : 0;
  to[at] = (left + right + from[at - size] + from[at + size]) * 0.25f;
}

static void exchange_edges(float *strip, int size, int rows, int rank, int ranks) {
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  float *last = strip + size_t(rows) * size;
  check(cudaDeviceSynchronize()); // MPI knows nothing of streams
  MPI_Sendrecv(strip + size, size, MPI_FLOAT, above, 0, last + size, size, MPI_FLOAT, below, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(last, size, MPI_FLOAT, below, 1, strip, size, MPI_FLOAT, above, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

// Of every cell's bits and place; a sum of integers does not depend on how it is divided.
static uint64_t checksum(const std::vector<float> &cells, uint64_t first_place) {
  uint64_t own = 0, all = 0;
  for (size_t i = 0; i < cells.size(); i++) {
    uint32_t bits;
    memcpy(&bits, &cells[i], sizeof bits);
    own += bits * (2 * (first_place + i) + 1);
  }
  MPI_Reduce(&own, &all, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
  return all;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, ranks, devices;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int size = argc > 1 ? atoi(argv[1]) : 2048, steps = argc > 2 ? atoi(argv[2]) : 200;
  if (size < ranks || size > 65535 || steps < 0) {
    if (rank == 0)
      fprintf(stderr, "usage: heat [SIZE [STEPS]], with SIZE from %d to 65535\n", ranks);
    MPI_Finalize();
    return 2;
  }
  check(cudaGetDeviceCount(&devices));
  check(cudaSetDevice(rank % devices));

  int first_row = int64_t(size) * rank / ranks;
  int rows = int64_t(size) * (rank + 1) / ranks - first_row;
  size_t bytes = sizeof(float) * size * (rows + 2);
  float *now, *next;
  for (float **strip : {&now, &next}) {
    check(cudaMalloc(strip, bytes));
    check(cudaMemset(*strip, 0, bytes));
  }
  dim3 block(256), grid((size + block.x - 1) / block.x, rows);
  warm_spots<<<grid, block>>>(now, size, first_row);
  for (int step = 0; step < steps; step++) {
    exchange_edges(now, size, rows, rank, ranks);
    spread<<<grid, block>>>(now, next, size);
    std::swap(now, next);
  }
  check(cudaGetLastError());

  std::vector<float> cells(size_t(rows) * size);
  check(cudaMemcpy(cells.data(), now + size, cells.size() * sizeof(float), cudaMemcpyDeviceToHost));
  uint64_t sum = checksum(cells, uint64_t(first_row) * size);
  if (rank == 0) printf("%d x %d after %d steps: checksum %" PRIu64 "\n", size, size, steps, sum);
  check(cudaFree(now));
  check(cudaFree(next));
  MPI_Finalize();
}
