#include "device/device.h"

#include <string.h>

#include "base/bits.h"
#include "device/auto/open.h"
#include "device/gpu/driver.h"
#include "device/gpu/open.h"
#include "device/host/host.h"
#include "device/host/machine.h"

static bool is_name(const char *text, size_t length, const char *name) {
  return strlen(name) == length && strncmp(text, name, length) == 0;
}

static bool is_host_name(const char *text, size_t length) {
  return is_name(text, length, "cpu") || is_name(text, length, "ref");
}

bool device_name_check(const char *name, diag *error) {
  size_t length = strcspn(name, "+");
  const char *second = name[length] ? name + length + 1 : NULL;
  bool is_known = is_host_name(name, length) || is_name(name, length, "gpu");
  if (second && is_known && !is_host_name(second, strlen(second)))
    return diag_fail(error, "in '%s', the device after the + must be cpu or ref", name);
  return is_known || strcmp(name, "auto") == 0 ||
         diag_fail(error, "unknown device '%s'; use cpu, ref, gpu or auto", name);
}

static device *open_one(const char *name, size_t length, const device_options *options,
                        diag *error) {
  if (is_name(name, length, "gpu")) return gpu_open(options, error);
  return is_name(name, length, "cpu") ? host_open("cpu", &cpu_engine, options, error)
                                      : host_open("ref", &ref_engine, options, error);
}

device *device_open(const char *name, const device_options *options, diag *error) {
  if (!device_name_check(name, error)) return NULL;
  bool is_automatic = strcmp(name, "auto") == 0;
  if (is_automatic) name = "gpu+cpu";
  size_t length = strcspn(name, "+");
  device *first = open_one(name, length, options, error);
  if (!name[length] || (!first && !is_automatic)) return first;
  if (!first && options->log) options->log(error->text);
  device *second = open_one(name + length + 1, strlen(name + length + 1), options, error);
  if (first && second) return auto_open(first, second, options);
  if (first) first->ops->close(first);
  return second;
}

bool device_can_be_monitored(const char *names, diag *error) {
  return !(strstr(names, "gpu") || strstr(names, "auto") || strchr(names, '+')) ||
         diag_fail(error, "this command works on the devices cpu and ref, not on %s", names);
}

bool device_has_driver(diag *error) {
  gpu_driver driver;
  return gpu_driver_load(&driver, error);
}

uint64_t device_now(void) {
  return host_nanoseconds();
}
