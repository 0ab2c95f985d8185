// margay devices
#include <string.h>

#include "cli/cli.h"
#include "runtime/settings.h"

static void show_device(const char *name, const char *about, const device_options *options) {
  diag error;
  device *d = device_open(name, options, &error);
  if (!d) {
    printf("%-6s missing: %s\n", name, error.text);
    return;
  }
  uint64_t free_bytes, total_bytes;
  d->ops->memory_info(d, &free_bytes, &total_bytes);
  printf("%-6s %s; %u thread%s, %.1f GiB, an H100's limits\n", name, about, d->threads,
         d->threads == 1 ? "" : "s", (double)total_bytes / (1 << 30));
  d->ops->close(d);
}

int cli_devices(int argc, char **argv) {
  if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) return cli_help();
  if (argc > 1) return cli_fail(CLI_USAGE, "devices takes no arguments, not '%s'", argv[1]);
  rt_settings settings;
  char folder[PATH_MAX], nvcc[PATH_MAX];
  diag error;
  if (!rt_settings_read(&settings, &error)) return cli_fail(CLI_USAGE, "%s", error.text);
  if (!cli_library_folder(folder, &error)) return cli_fail(CLI_FAILED, "%s", error.text);

  device_options options = {.threads = settings.threads, .plugin_folder = folder};
  show_device("cpu", "compiles kernels to vector code", &options);
  show_device("ref", "interprets kernels", &options);
  printf("%-6s missing: this version does not run kernels on a GPU\n", "gpu");
  printf("%-6s %s\n", "nvcc",
         cli_find_nvcc(nvcc) ? nvcc : "missing: needed only to run .cu files; put it on PATH");
  printf("%-6s %s\n", "cache", settings.cache_folder[0] ? settings.cache_folder : "off");
  return 0;
}
