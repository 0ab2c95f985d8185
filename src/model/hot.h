// For the functions that see every access: one copy for each generation of processor, with all that
// it calls in its file inlined.
#pragma once

#include "ir/semantics/meanings.h"

#define MODEL_HOT IR_VECTORISED __attribute__((flatten))
