// Transposes a matrix whose sides are multiples of eight, or of four where elements are wider
// than two bytes. `to` and `from` do not overlap. A pitch is the bytes from one row to the next.
#pragma once

#include <stddef.h>

void ir_transpose(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t rows,
                  size_t columns, size_t element_bytes);
