// ld and st. Up to sixteen bytes move in one access of the host, as on a GPU: programs pass a flag
// and a value between blocks in one vector.
#include <string.h>

#include "ir/semantics/address.h"

enum { LARGEST_ACCESS = 32 };

typedef uint8_t sixteen_bytes __attribute__((vector_size(16)));

typedef union staging {
  uint8_t bytes[LARGEST_ACCESS];
  uint16_t two;
  uint32_t four;
  uint64_t eight;
  sixteen_bytes sixteen;
} staging;

IR_INLINE void read_at_once(staging *to, const void *from, unsigned bytes) {
  switch ((uintptr_t)from & (bytes - 1) ? 0 : bytes) {
  case 1: to->bytes[0] = *(const volatile uint8_t *)from; break;
  case 2: to->two = *(const volatile uint16_t *)from; break;
  case 4: to->four = *(const volatile uint32_t *)from; break;
  case 8: to->eight = *(const volatile uint64_t *)from; break;
  case 16: to->sixteen = *(const volatile sixteen_bytes *)from; break;
  default: memcpy(to->bytes, from, bytes); break;
  }
}

IR_INLINE void write_at_once(void *to, const staging *from, unsigned bytes) {
  switch ((uintptr_t)to & (bytes - 1) ? 0 : bytes) {
  case 1: *(volatile uint8_t *)to = from->bytes[0]; break;
  case 2: *(volatile uint16_t *)to = from->two; break;
  case 4: *(volatile uint32_t *)to = from->four; break;
  case 8: *(volatile uint64_t *)to = from->eight; break;
  case 16: *(volatile sixteen_bytes *)to = from->sixteen; break;
  default: memcpy(to, from->bytes, bytes); break;
  }
}

IR_INLINE void load(const ir_step *step, unsigned size, unsigned count) {
  ir_window window = ir_step_window(step);
  ir_width w = ir_step_width(step);
  IR_EACH_LANE (lane, step->active) {
    staging data;
    read_at_once(&data, ir_locate(&window, step->src[0][lane], size * count), size * count);
    for (size_t i = 0; i < count; i++) {
      uint64_t element = 0;
      memcpy(&element, data.bytes + i * size, size);
      step->dst[i][lane] = ir_fit(w, element);
    }
  }
}

IR_INLINE void store(const ir_step *step, unsigned size, unsigned count) {
  ir_window window = ir_step_window(step);
  IR_EACH_LANE (lane, step->active) {
    staging data = {0};
    for (size_t i = 0; i < count; i++) memcpy(data.bytes + i * size, &step->src[1 + i][lane], size);
    write_at_once(ir_locate(&window, step->src[0][lane], size * count), &data, size * count);
  }
}

// Gives each common size and count of elements a loop of its own.
#define BY_COUNT(access, step, size, count)                                                        \
  switch (count) {                                                                                 \
  case 1: access(step, size, 1); break;                                                            \
  case 2: access(step, size, 2); break;                                                            \
  case 4: access(step, size, 4); break;                                                            \
  default: access(step, size, count); break;                                                       \
  }
#define BY_SIZE(access, step, count)                                                               \
  switch (ir_leaf_bytes((step)->form->types[0])) {                                                 \
  case 1: BY_COUNT(access, step, 1, count) break;                                                  \
  case 2: BY_COUNT(access, step, 2, count) break;                                                  \
  case 4: BY_COUNT(access, step, 4, count) break;                                                  \
  default: BY_COUNT(access, step, 8, count) break;                                                 \
  }

void ir_do_ld(const ir_step *step) {
  unsigned count = step->form->dst_count;
  BY_SIZE(load, step, count)
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
}

void ir_do_st(const ir_step *step) {
  unsigned count = step->form->src_count - 1 - ir_has(step->form, IR_W_L2_CACHE_HINT);
  __atomic_thread_fence(__ATOMIC_RELEASE);
  BY_SIZE(store, step, count)
}
