#include "device/device.h"

#include <string.h>

#include "base/bits.h"
#include "device/host/host.h"

static const struct {
  const char *name;
  const host_engine *engine;
} devices[] = {
    {"cpu", &cpu_engine},
    {"ref", &ref_engine},
};

device *device_open(const char *name, const device_options *options, diag *error) {
  for (unsigned i = 0; i < COUNT_OF(devices); i++) {
    if (strcmp(name, devices[i].name) == 0)
      return host_open(devices[i].name, devices[i].engine, options, error);
  }
  diag_fail(error, "there is no device called '%s'; `margay devices` lists them", name);
  return NULL;
}
