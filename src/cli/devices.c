// margay devices
#include <string.h>

#include "cli/calibrate.h"
#include "cli/cli.h"
#include "device/host/machine.h"
#include "runtime/settings.h"

static bool show_device(const char *name, const char *about, const device_options *options) {
  diag error;
  device *d = device_open(name, options, &error);
  if (!d) {
    printf("%-6s missing: %s\n", name, error.text);
    return false;
  }
  uint64_t total_bytes;
  d->ops->memory_info(d, NULL, &total_bytes);
  double gibibytes = (double)total_bytes / (1 << 30);
  if (d->gpu_name)
    printf("%-6s %s; %s, %.1f GiB\n", name, about, d->gpu_name, gibibytes);
  else
    printf("%-6s %s; %u thread%s, %.1f GiB, an H100's limits\n", name, about, d->threads,
           d->threads == 1 ? "" : "s", gibibytes);
  d->ops->close(d);
  return true;
}

static int show_ceilings(const rt_settings *settings, bool calibrates) {
  const char *folder = settings->cache_folder[0] ? settings->cache_folder : NULL;
  unsigned threads = settings->threads ? settings->threads : host_processor_count();
  model_machine machine = model_machine_load(folder, threads);
  diag error;
  if (calibrates && !cli_calibrate(threads, &machine, &error))
    return cli_fail(CLI_FAILED, "%s", error.text);
  if (!machine.is_calibrated) {
    printf("%-6s not measured: margay devices --calibrate does that\n", "speed");
    return 0;
  }
  printf("%-6s %.0f GFLOP/s and %.1f GB/s for a thread; %.1f GB/s in all\n", "speed",
         machine.thread_flops / 1e9, machine.thread_bytes / 1e9, machine.bytes / 1e9);
  if (calibrates && !folder) return cli_fail(0, "the cache is off, so the speeds are not kept");
  return !calibrates || model_machine_save(&machine, folder, &error)
             ? 0
             : cli_fail(CLI_FAILED, "%s", error.text);
}

int cli_devices(int argc, char **argv) {
  if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) return cli_help();
  bool calibrates = argc > 1 && strcmp(argv[1], "--calibrate") == 0;
  if (argc > 1 + calibrates)
    return cli_fail(CLI_USAGE, "devices takes no arguments but --calibrate, not '%s'",
                    argv[1 + calibrates]);
  rt_settings settings;
  char folder[PATH_MAX], nvcc[PATH_MAX];
  diag error;
  if (!rt_settings_read(&settings, &error)) return cli_fail(CLI_USAGE, "%s", error.text);
  if (!cli_library_folder(folder, &error)) return cli_fail(CLI_FAILED, "%s", error.text);

  device_options options = {.threads = settings.threads, .plugin_folder = folder};
  show_device("cpu", "compiles kernels to vector code", &options);
  show_device("ref", "interprets kernels", &options);
  bool has_gpu = show_device("gpu", "runs kernels through NVIDIA's driver", &options);
  printf("%-6s %s\n", "auto",
         has_gpu ? "chooses between gpu and cpu for each launch"
                 : "the same as cpu, for lack of a GPU");
  printf("%-6s %s\n", "nvcc",
         cli_find_nvcc(nvcc) ? nvcc : "missing: needed only to run .cu files; put it on PATH");
  printf("%-6s %s\n", "cache", settings.cache_folder[0] ? settings.cache_folder : "off");
  return show_ceilings(&settings, calibrates);
}
