#include "ir/semantics/transpose.h"

#include <string.h>

#include "ir/semantics/meanings.h"

typedef uint16_t halves __attribute__((vector_size(16)));
typedef uint32_t words __attribute__((vector_size(16)));

IR_INLINE void interleave(halves *to, halves a, halves b, size_t size) {
  if (size == sizeof(uint16_t)) {
    to[0] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
    to[1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
  } else {
    to[0] = (halves)__builtin_shufflevector((words)a, (words)b, 0, 4, 1, 5);
    to[1] = (halves)__builtin_shufflevector((words)a, (words)b, 2, 6, 3, 7);
  }
}

// Interleaving the upper rows with the lower, once for each bit of the side, transposes a square.
IR_INLINE void transpose_square(uint8_t *to, size_t to_pitch, const uint8_t *from,
                                size_t from_pitch, size_t size) {
  size_t side = sizeof(halves) / size;
  halves rows[8];
  for (size_t i = 0; i < side; i++) memcpy(&rows[i], from + i * from_pitch, sizeof(halves));
  for (size_t bit = 1; bit < side; bit *= 2) {
    halves mixed[8];
    for (size_t i = 0; i < side / 2; i++)
      interleave(&mixed[2 * i], rows[i], rows[side / 2 + i], size);
    for (size_t i = 0; i < side; i++) rows[i] = mixed[i];
  }
  for (size_t i = 0; i < side; i++) memcpy(to + i * to_pitch, &rows[i], sizeof(halves));
}

IR_INLINE void transpose(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch,
                         size_t rows, size_t columns, size_t size) {
  size_t side = size == 2 || size == 4 ? sizeof(halves) / size : 1;
  for (size_t row = 0; row < rows; row += side)
    for (size_t column = 0; column < columns; column += side) {
      uint8_t *target = to + column * to_pitch + row * size;
      const uint8_t *source = from + row * from_pitch + column * size;
      if (side == 1)
        memcpy(target, source, size);
      else
        transpose_square(target, to_pitch, source, from_pitch, size);
    }
}

void ir_transpose(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t rows,
                  size_t columns, size_t element_bytes) {
  switch (element_bytes) {
  case 1: transpose(to, to_pitch, from, from_pitch, rows, columns, 1); break;
  case 2: transpose(to, to_pitch, from, from_pitch, rows, columns, 2); break;
  case 4: transpose(to, to_pitch, from, from_pitch, rows, columns, 4); break;
  default: transpose(to, to_pitch, from, from_pitch, rows, columns, 8); break;
  }
}
