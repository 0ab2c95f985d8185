// Copies and fills. A small one is done at once, and a large one is shared among the workers.
#pragma once

#include "device/device.h"

void host_transfer_submit(device *d, const device_transfer *transfer, device_completion completion);
