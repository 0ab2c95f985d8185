// The first GPU that NVIDIA's driver shows, as a device.
#pragma once

#include "device/device.h"

device *gpu_open(const device_options *options, diag *error);
