// For programs that print what the APIs answer. Each part runs in a process of its own, so that it
// starts afresh and may end in a sticky error.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

inline const char *name_of(cudaError_t status) {
  return cudaGetErrorName(status);
}

inline const char *name_of(CUresult status) {
  const char *name = "unknown";
  cuGetErrorName(status, &name);
  return name;
}

#define SHOW(...) printf("%s: %s\n", #__VA_ARGS__, name_of(__VA_ARGS__))
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
// Says nothing unless the call fails.
#define OK(...)                                                                                    \
  do {                                                                                             \
    if (auto status_ = (__VA_ARGS__)) printf("FAILED %s: %s\n", #__VA_ARGS__, name_of(status_));   \
  } while (0)
#define PART(function) run_part(#function, function)

inline void run_part(const char *name, void (*part)()) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  printf("== %s\n", name);
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    part();
    exit(0);
  }
  int status;
  waitpid(child, &status, 0);
  if (status) printf("ended with status %d\n", status);
}

template <class T> T *on_device(size_t count) {
  T *pointer = nullptr;
  OK(cudaMalloc(&pointer, count * sizeof(T)));
  OK(cudaMemset(pointer, 0, count * sizeof(T)));
  OK(cudaDeviceSynchronize());
  return pointer;
}

template <class T> T read(const T *pointer) {
  T value{};
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(&value, pointer, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

inline cudaStream_t new_stream(unsigned flags = 0) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event(unsigned flags = 0) {
  cudaEvent_t event = nullptr;
  OK(cudaEventCreateWithFlags(&event, flags));
  return event;
}

// Holds a stream up until it is opened.
struct Gate {
  volatile unsigned *word;
  Gate() {
    OK(cudaMallocHost((void **)&word, sizeof *word));
    *word = 0;
  }
  void block(cudaStream_t stream) {
    OK(cuStreamWaitValue32(stream, (CUdeviceptr)word, 1, CU_STREAM_WAIT_VALUE_EQ));
  }
  void open() {
    *word = 1;
  }
};
