// Stands in for one of NVIDIA's closed libraries, which ask the driver for its private tables.
// With MAIN, a program that needs it.
#include <dlfcn.h>
#include <stdio.h>

__attribute__((visibility("default"))) void cufftCreate(void);

#ifdef MAIN
int main(int argc, char **argv) {
  (void)argv;
  if (argc > 1) cufftCreate();
  return 0;
}
#else
void cufftCreate(void) {
  int (*get_table)(const void **, const char *) =
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetExportTable");
  const void *table;
  static const char id[16];
  for (int i = 0; i < 2; i++) printf("%d\n", get_table(&table, id));
}
#endif
