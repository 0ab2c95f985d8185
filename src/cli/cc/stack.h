// clang recurses on a chain of `else if` or of operators until it has no stack left.
#pragma once

// From now on, that ends the process with a message about this file.
void cc_guard_stack(const char *path);
