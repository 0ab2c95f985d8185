// Measuring the machine at hand.
#pragma once

#include "model/machine.h"

// Takes about a second, and half a gigabyte.
bool cli_calibrate(unsigned threads, model_machine *machine, diag *error);
