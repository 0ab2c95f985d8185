// Surfaces, which are read and written without filtering, and the queries of sizes.
#include "ir/texture/sampler.h"

#include "ir/build.h"
#include "ir/semantics/atomic.h"

// One instruction, with what it needs to know of the surface of the lane in hand.
typedef struct access {
  const ir_step *step;
  const uint64_t *coordinates[3]; // x, y, and z or the layer
  int64_t slice_mask;             // a layer is 16 bits
  ir_word beyond;                 // IR_W_TRAP, IR_W_CLAMP or IR_W_ZERO
  bool in_texels;                 // x counts texels, not bytes
  unsigned values;                // the first source after the coordinates
  unsigned bytes;                 // 0 for a texel

  const ir_texture *surface;
  uint8_t *base;
  int64_t x_scale, x_spare, last[3], row_bytes, slice_bytes;
} access;

IR_INLINE access decode_access(const ir_step *step, unsigned bytes) {
  static const uint64_t zeros[IR_WARP_SIZE];
  const ir_form *form = step->form;
  ir_geometry geometry = ir_geometry_of(form);
  access a = {.step = step,
              .slice_mask = geometry.is_layered ? UINT16_MAX : -1,
              .beyond = IR_WHICH(form, IR_W_TRAP, IR_W_CLAMP, IR_W_ZERO),
              .in_texels = ir_has(form, IR_W_P),
              .values = form->groups[form->op == IR_OP_SULD],
              .bytes = bytes};
  for (unsigned axis = 0; axis < 3; axis++) {
    unsigned source = geometry.is_layered ? 1 + (axis + 1) % 3 : 1 + axis;
    bool is_written = axis < geometry.axes || (axis == 2 && geometry.is_layered);
    a.coordinates[axis] = is_written && source < a.values ? step->src[source] : zeros;
  }
  return a;
}

IR_INLINE void choose_surface(access *a, uint64_t handle) {
  a->surface = ir_texture_of(a->step, handle);
  const ir_texture_level *level = &a->surface->levels[0];
  int64_t texel_bytes = ir_texel_bytes(a->surface->format),
          bytes = a->bytes ? a->bytes : texel_bytes;
  a->base = (uint8_t *)(uintptr_t)level->address;
  a->x_scale = a->in_texels ? texel_bytes : 1;
  a->x_spare = bytes - 1;
  a->last[0] = (level->size[0] * texel_bytes - bytes) & -bytes;
  a->last[1] = level->size[1] - 1L;
  a->last[2] = level->size[2] - 1L;
  a->row_bytes = level->row_texels * texel_bytes;
  a->slice_bytes = a->row_bytes * level->size[1];
}

IR_INLINE int64_t clamped(int64_t x, int64_t last) {
  return MAX_OF(MIN_OF(x, last), 0);
}

// The bytes that a lane names, or NULL if the access is to be dropped.
IR_INLINE uint8_t *locate(access *a, unsigned lane) {
  ir_cta *cta = a->step->cta;
  uint64_t handle = a->step->src[0][lane];
  if (!a->surface || handle != (uintptr_t)a->surface) choose_surface(a, handle);
  int64_t x = (int32_t)a->coordinates[0][lane] * a->x_scale, y = (int32_t)a->coordinates[1][lane];
  int64_t z = (int32_t)a->coordinates[2][lane] & a->slice_mask;
  if (x & a->x_spare) cta->grid->fault(cta, IR_FAULT_MISALIGNED);
  if ((x | y | z | (a->last[0] - x) | (a->last[1] - y) | (a->last[2] - z)) < 0) {
    if (a->beyond == IR_W_TRAP) cta->grid->fault(cta, IR_FAULT_ADDRESS);
    if (a->beyond == IR_W_ZERO || a->last[0] < 0) return NULL;
    x = clamped(x, a->last[0]);
    y = clamped(y, a->last[1]);
    z = clamped(z, a->last[2]);
  }
  return a->base + z * a->slice_bytes + y * a->row_bytes + x;
}

// With a constant `bytes`, each copy is one move.
IR_INLINE void load_elements(const ir_step *step, unsigned bytes) {
  unsigned count = step->form->dst_count;
  access a = decode_access(step, bytes * count);
  IR_EACH_LANE (lane, step->active) {
    const uint8_t *at = locate(&a, lane);
    for (unsigned i = 0; i < count; i++) {
      uint64_t value = 0;
      if (at) memcpy(&value, at + (size_t)i * bytes, bytes);
      step->dst[i][lane] = value;
    }
  }
}

IR_INLINE void store_elements(const ir_step *step, unsigned bytes) {
  unsigned count = step->form->groups[1];
  access a = decode_access(step, bytes * count);
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = locate(&a, lane);
    for (unsigned i = 0; at && i < count; i++)
      memcpy(at + (size_t)i * bytes, &step->src[a.values + i][lane], bytes);
  }
}

void ir_do_suld(const ir_step *step) {
  switch (step->form->types[0]) {
  case IR_B8: load_elements(step, 1); break;
  case IR_B16: load_elements(step, 2); break;
  case IR_B32: load_elements(step, 4); break;
  default: load_elements(step, 8); break;
  }
}

void ir_do_sust(const ir_step *step) {
  switch (step->form->types[0]) {
  case IR_B8: store_elements(step, 1); break;
  case IR_B16: store_elements(step, 2); break;
  case IR_B32: store_elements(step, 4); break;
  default: store_elements(step, 8); break;
  }
}

void ir_do_sust_formatted(const ir_step *step) {
  access a = decode_access(step, 0);
  IR_EACH_LANE (lane, step->active) {
    uint32_t values[4] = {0};
    for (unsigned i = a.values; i < step->form->src_count; i++)
      values[i - a.values] = (uint32_t)step->src[i][lane];
    uint8_t *at = locate(&a, lane);
    if (at) ir_encode_texel(a.surface->format, values, true, at);
  }
}

// Addressed by texel, a reduction takes its sign from the surface's format.
void ir_do_sured(const ir_step *step) {
  ir_update update = ir_update_of(step);
  access a = decode_access(step, update.bytes);
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = locate(&a, lane);
    bool is_signed = a.surface->format.kind == IR_TEXEL_SIGNED;
    if (a.in_texels) update.type = ir_integer_type(update.bytes * 8, is_signed);
    if (at) ir_apply_update(&update, at, step->src[a.values][lane], 0);
  }
}

// A dimension that the object lacks has size 0, and layers count as the next dimension.
static uint32_t surface_size(const ir_texture *texture, uint32_t level, unsigned axis) {
  if (level >= texture->level_count || texture->is_empty) return 0;
  const uint32_t *size = texture->levels[level].size;
  unsigned dimensions = MAX_OF(texture->dimensions, 1);
  if (axis < dimensions) return size[axis];
  return axis == dimensions && (texture->is_layered || texture->is_cube) ? size[2] : 0;
}

// As a texture, a 1-D array is one row high, and the layers of a cube map are whole cubes.
static uint32_t texture_size(const ir_texture *texture, uint32_t level, unsigned axis) {
  uint32_t size = surface_size(texture, level, axis);
  if (axis == 2 && texture->is_cube) return texture->is_layered ? size / 6 : 0;
  return axis == 1 && texture->dimensions && level < texture->level_count ? MAX_OF(size, 1) : size;
}

void ir_do_texture_query(const ir_step *step) {
  const ir_form *form = step->form;
  unsigned axis = ir_has(form, IR_W_HEIGHT) + 2 * ir_has(form, IR_W_DEPTH);
  IR_EACH_LANE (lane, step->active) {
    const ir_texture *texture = ir_texture_of(step, step->src[0][lane]);
    uint32_t level = form->src_count > 1 ? (uint32_t)step->src[1][lane] : 0;
    step->dst[0][lane] = form->op == IR_OP_SUQ ? surface_size(texture, level, axis)
                                               : texture_size(texture, level, axis);
  }
}
