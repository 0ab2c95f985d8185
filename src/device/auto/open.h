// Two devices as one. docs/gpu.md describes the scheduler.
#pragma once

#include "device/device.h"

// Takes over both. The program's addresses are those of `home`, and `away` is a host device.
device *auto_open(device *home, device *away, const device_options *options);
