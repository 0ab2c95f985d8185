// The back end for OpenCL programs, on the CPU device of the first platform.
#include "opencl.h"
#include "harness.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_KERNELS = 8 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void check(cl_int status, const char *action) {
  if (status != CL_SUCCESS) bench_fail("OpenCL: error %d when %s", status, action);
}

static void open_device(void) {
  cl_platform_id platform;
  cl_int status;
  check(clGetPlatformIDs(1, &platform, NULL), "looking for a platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "looking for a device");
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status, "making a context");
  queue = clCreateCommandQueue(context, device, 0, &status);
  check(status, "making a queue");
}

static cl_program build_program(const char *path) {
  char text[PATH_MAX + 16], log[4096] = "";
  snprintf(text, sizeof text, "#include \"%s\"\n", path);
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, &status);
  check(status, "making a program");
  if (clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS) return program;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
  bench_fail("OpenCL: cannot build %s\n%s", path, log);
}

static cl_kernel find_kernel(const char *path, const char *name) {
  static cl_program program;
  static const char *names[MAX_KERNELS];
  static cl_kernel kernels[MAX_KERNELS];
  if (!program) program = build_program(path);
  for (int i = 0; i < MAX_KERNELS; i++) {
    if (!names[i]) {
      cl_int status;
      names[i] = name;
      kernels[i] = clCreateKernel(program, name, &status);
      check(status, "looking for a kernel");
    }
    if (strcmp(names[i], name) == 0) return kernels[i];
  }
  bench_fail("OpenCL: more than %d kernels", MAX_KERNELS);
}

void opencl_launch(const char *path, const char *name, Shape groups, Shape group,
                   const Argument *arguments) {
  cl_kernel kernel = find_kernel(path, name);
  for (int i = 0; arguments[i].value; i++)
    check(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value), "setting an argument");
  size_t local[] = {group.x, group.y ?: 1, group.z ?: 1};
  size_t global[] = {groups.x * local[0], (groups.y ?: 1) * local[1], (groups.z ?: 1) * local[2]};
  check(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global, local, 0, NULL, NULL), "launching");
}

void *backend_allocate(size_t bytes) {
  if (!context) open_device();
  cl_int status;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
  check(status, "allocating");
  return buffer;
}

void backend_write(void *buffer, size_t offset, const void *data, size_t bytes) {
  check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, bytes, data, 0, NULL, NULL),
        "writing");
}

void backend_read(void *buffer, size_t offset, void *data, size_t bytes) {
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, bytes, data, 0, NULL, NULL), "reading");
}

void backend_wait(void) {
  check(clFinish(queue), "waiting");
}
