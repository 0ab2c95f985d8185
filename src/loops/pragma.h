// What a file's pragmas say about its loops.
#pragma once

#include "loops/source.h"

// NULL, or a located message about a `#pragma margay` that means nothing.
const char *loops_check_pragmas(const loops_source *s);
// `#pragma margay off` holds up to the next `#pragma margay on`. Without one, it holds to the end
// of the function that it stands in or before.
bool loops_is_off(const loops_source *s, uint32_t offset);
// Whether the offset is in a `#pragma scop` or `#pragma species kernel` region.
bool loops_is_hinted(const loops_source *s, uint32_t offset);
// Whether the pragma must go: it is ours, or about a loop that gets a call in front of it, or
// OpenMP that the user did not turn on.
bool loops_drops_pragma(const loops_pragma *pragma, bool has_openmp, bool is_before_call);
