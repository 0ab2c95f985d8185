// Launching OpenCL kernels in one line. A workload's opencl.c is compiled twice: by the C compiler,
// and at run time by OpenCL's, which defines __OPENCL_VERSION__ and so sees the kernels.
#pragma once
#include <stddef.h>

typedef struct {
  size_t x, y, z; // zero counts as one
} Shape;

typedef struct {
  const void *value;
  size_t size;
} Argument;

#define SHAPE(...) ((Shape){.x = __VA_ARGS__})
#define ARG(value) {&(__typeof__(value)){value}, sizeof(value)}

// Enqueues `groups` work-groups of shape `group`, as CUDA's <<<groups, group>>> would.
#define LAUNCH(kernel, groups, group, ...)                                                         \
  opencl_launch(__FILE__, kernel, groups, group, (Argument[]){__VA_ARGS__, {0}})

void opencl_launch(const char *path, const char *name, Shape groups, Shape group,
                   const Argument *arguments);
