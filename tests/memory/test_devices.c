// Several devices. Expected values are from CUDA's programming guide and API reference.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static CUdeviceptr memory_on(int device, uint32_t value) {
  CUdeviceptr memory;
  DO(cudaSetDevice(device));
  DO(cuMemAlloc(&memory, sizeof value));
  DO(poke(memory, value));
  return memory;
}

static void a_kernel_reads_a_peers_memory(void **state) {
  (void)state;
  CUdeviceptr there = memory_on(1, 41), here = memory_on(0, 0);
  int answer = 0;
  DO(cudaDeviceCanAccessPeer(&answer, 0, 1));
  assert_int_equal(answer, 1);
  DO(cudaDeviceGetP2PAttribute(&answer, cudaDevP2PAttrNativeAtomicSupported, 1, 0));
  assert_int_equal(answer, 1);
  DO(cudaDeviceEnablePeerAccess(1, 0));
  add_one(here, there, NULL);
  assert_int_equal(peek(here), 42);
  struct cudaPointerAttributes attributes;
  DO(cudaPointerGetAttributes(&attributes, as_pointer(there)));
  assert_int_equal(attributes.device, 1);
  DO(cudaDeviceDisablePeerAccess(1));
}

static void access_is_one_way_and_ends_with_either_context(void **state) {
  (void)state;
  DO(cudaSetDevice(0));
  DO(cudaDeviceEnablePeerAccess(1, 0));
  assert_int_equal(cudaDeviceEnablePeerAccess(1, 0), cudaErrorPeerAccessAlreadyEnabled);
  assert_int_equal(cudaDeviceDisablePeerAccess(2), cudaErrorPeerAccessNotEnabled);
  DO(cudaSetDevice(1));
  assert_int_equal(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
  DO(cudaDeviceEnablePeerAccess(0, 0));
  DO(cudaDeviceReset());
  assert_int_equal(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
  DO(cudaSetDevice(0));
  assert_int_equal(cudaDeviceDisablePeerAccess(1), cudaErrorPeerAccessNotEnabled);
}

static void a_copy_takes_its_turn_on_both_devices(void **state) {
  (void)state;
  CUdeviceptr to = memory_on(2, 0), from = memory_on(1, 10);
  delay(NULL);
  add_one(from, from, NULL);
  DO(cudaSetDevice(0));
  DO(cudaMemcpyPeer(as_pointer(to), 2, as_pointer(from), 1, 4));
  DO(cudaSetDevice(2));
  add_one(to, to, NULL);
  assert_int_equal(peek(to), 12);
}

static void each_device_has_its_own_pool(void **state) {
  (void)state;
  CUmemoryPool first, second, found;
  CUdeviceptr memory;
  CUmemAccess_flags flags;
  DO(cudaSetDevice(1));
  DO(cuDeviceGetMemPool(&first, 0));
  DO(cuDeviceGetMemPool(&second, 1));
  assert_ptr_not_equal(first, second);
  assert_int_equal(cuDeviceSetMemPool(0, second), CUDA_ERROR_INVALID_VALUE);
  DO(cuMemAllocAsync(&memory, 512, NULL));
  DO(cuPointerGetAttribute((void *)&found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, memory));
  assert_ptr_equal(found, second);
  DO(cuMemPoolGetAccess(&flags, second, &ON_DEVICE(0)));
  assert_int_equal(flags, CU_MEM_ACCESS_FLAGS_PROT_NONE);
  DO(cuMemPoolSetAccess(second,
                        &(CUmemAccessDesc){ON_DEVICE(0), CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
  DO(cuMemPoolGetAccess(&flags, second, &ON_DEVICE(0)));
  assert_int_equal(flags, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

static CUdeviceptr variable_on(int device, CUlibrary library, const char *name) {
  CUdeviceptr address;
  DO(cudaSetDevice(device));
  DO(cuLibraryGetGlobal(&address, NULL, library, name));
  return address;
}

static void only_managed_variables_are_common_to_devices(void **state) {
  (void)state;
  static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                            ".visible .global .attribute(.managed) .u32 common = 1;\n"
                            ".visible .global .u32 own = 1;\n";
  CUlibrary library;
  DO(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
  DO(poke(variable_on(0, library, "own"), 5));
  DO(poke(variable_on(0, library, "common"), 5));
  assert_int_equal(peek(variable_on(1, library, "own")), 1);
  assert_int_equal(peek(variable_on(1, library, "common")), 5);
  DO(cudaSetDevice(0));
  DO(cudaDeviceReset());
  assert_int_equal(peek(variable_on(1, library, "common")), 5);
  assert_int_equal(peek(variable_on(0, library, "common")), 5);
  DO(cuLibraryUnload(library));
}

// Runs this program to list the buses of the devices that it sees, which are numbered from 1.
static const char *buses_seen(const char *choice) {
  static char text[256];
  FILE *output = tmpfile();
  assert_non_null(output);
  setenv("CUDA_VISIBLE_DEVICES", choice, 1);
  pid_t child = fork();
  if (child == 0) {
    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    execl("/proc/self/exe", "devices", "buses", (char *)NULL);
    _exit(1);
  }
  assert_int_equal(waitpid(child, NULL, 0), child);
  ssize_t length = pread(fileno(output), text, sizeof text - 1, 0);
  text[length < 0 ? 0 : length] = '\0';
  fclose(output);
  return text;
}

static void the_environment_chooses_and_orders_devices(void **state) {
  (void)state;
  assert_string_equal(buses_seen("2,0"), "31");
  assert_string_equal(buses_seen("0,2,-1,1"), "13");
  assert_string_equal(buses_seen("1,3,0"), "2");
  assert_string_equal(buses_seen("GPU-4d617267-6179-2064-6576-696365000002,0"), "31");
  assert_non_null(strstr(buses_seen("GPU-4d61"), "hides every device"));
  assert_non_null(strstr(buses_seen(""), "hides every device"));
  assert_non_null(strstr(buses_seen("1,1"), "twice"));
}

int main(int argc, char **argv) {
  (void)argv;
  if (argc > 1) {
    for (int i = 0, bus; cudaDeviceGetAttribute(&bus, cudaDevAttrPciBusId, i) == cudaSuccess; i++)
      printf("%d", bus);
    return 0;
  }
  setenv("MARGAY_DEVICES", "3", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_kernel_reads_a_peers_memory),
      cmocka_unit_test(access_is_one_way_and_ends_with_either_context),
      cmocka_unit_test(a_copy_takes_its_turn_on_both_devices),
      cmocka_unit_test(each_device_has_its_own_pool),
      cmocka_unit_test(only_managed_variables_are_common_to_devices),
      cmocka_unit_test(the_environment_chooses_and_orders_devices),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
