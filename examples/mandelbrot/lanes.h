// Iterates many pixels at once on one core.
#pragma once

#include "job.h"

// Sets escapes[place] for each listed place, which is y * width + x.
void lanes_iterate(const job *j, const int *places, int count, escape *escapes);
