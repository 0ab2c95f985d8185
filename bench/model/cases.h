// The fitting set of the models in src/model. A case is one launch of one kernel.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

using Launch = std::function<void()>;

// `prepare` makes the case's buffers and returns its launch. It runs only if the case is chosen.
void add_case(const std::string &name, std::function<Launch()> prepare);

// Device memory that lasts until the case ends.
void *upload(const void *data, size_t bytes);
// Random numbers from 0.5 to 1.5, and below `limit`.
float *floats(size_t count);
int *indices(size_t count, unsigned limit);

template <class... Numbers> std::string named(std::string name, Numbers... numbers) {
  ((name += "_" + std::to_string(numbers)), ...);
  return name;
}

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)
#define THREADS (gridDim.x * blockDim.x)

constexpr int SMS = 132;
