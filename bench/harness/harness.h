// What the three implementations of a workload share: inputs, timing and the check of results.
//
// A workload's problem.h defines struct Problem and problem_make; its cuda.cu, opencl.c and
// openmp.c each define problem_run. Linked with the harness and one back end, each is a program:
//
//   PROGRAM [--scale N] [--seconds S] [--save FILE | --compare FILE]
//
// It runs once, saves or compares the result, then repeats for S seconds and prints one line of
// JSON. Buffers live on the device: under OpenCL the pointers are really cl_mem handles.
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Problem Problem;
const Problem *problem_make(void);
// Starts the timed work. The harness waits for it to finish.
void problem_run(const Problem *problem);

// Inputs. The same calls in the same order give the same data in every program.
uint32_t bench_random(void);
float bench_uniform(float low, float high);
float *bench_floats(size_t count, float low, float high);
// Element i is make(i); the calls are made in order.
uint32_t *bench_words(size_t count, uint32_t (*make)(size_t index));
uint32_t *bench_random_words(size_t count);
// Zeroed room for `count` elements of four bytes.
void *bench_zeros(size_t count);
// The --scale option, by which some workloads multiply their data.
int bench_scale(void);

// Names the result. An element differs if its error, relative to 1 + its size, is above
// `tolerance`; zero asks for equal bits. At most the share `outliers` may differ, which allows for
// decisions that rounding tips the other way.
void bench_result(void *buffer, size_t count, double tolerance, double outliers);
// The least work that one run needs, for comparing with the machine's ceilings.
void bench_work(double bytes, double operations);

// What a back end provides.
void *backend_allocate(size_t bytes);
void backend_write(void *buffer, size_t offset, const void *data, size_t bytes);
void backend_read(void *buffer, size_t offset, void *data, size_t bytes);
void backend_wait(void);

__attribute__((noreturn, format(printf, 1, 2))) void bench_fail(const char *format, ...);

static inline int divide_up(int count, int part) {
  return (count + part - 1) / part;
}

#ifdef __cplusplus
}
#endif
