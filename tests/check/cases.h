// A program with many cases for `margay check`, of which it runs the one that its argument names.
// Everything from one `// case NAME` to the next belongs to that case. A line that ends in
// `// error: KIND` must be reported, and no other may be; a race is at either of its two lines.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

inline std::map<std::string, void (*)()> cases;

#define CASE(name)                                                                                 \
  static void case_##name();                                                                       \
  static bool listed_##name = cases[#name] = case_##name;                                          \
  static void case_##name()

// Device memory that is freed at the end of its scope.
template <class T> struct Memory {
  T *data;
  explicit Memory(size_t count, bool is_cleared = true) {
    cudaMalloc(&data, count * sizeof(T));
    if (is_cleared) cudaMemset(data, 0, count * sizeof(T));
    cudaDeviceSynchronize();
  }
  ~Memory() {
    cudaFree(data);
  }
  operator T *() const {
    return data;
  }
};

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

int main(int argc, char **argv) {
  if (argc != 2 || !cases.count(argv[1])) return 2;
  cases[argv[1]]();
  cudaDeviceSynchronize();
  puts("finished");
}
