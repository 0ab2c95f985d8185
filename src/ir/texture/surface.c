// Surfaces, which are read and written without filtering, and the queries of sizes.
#include "ir/build.h"
#include "ir/semantics/atomic.h"
#include "ir/texture/sampler.h"

typedef struct access {
  const ir_step *step;
  ir_geometry geometry;
  ir_word beyond;  // IR_W_TRAP, IR_W_CLAMP or IR_W_ZERO
  bool in_texels;  // x counts texels, not bytes
  unsigned values; // the first source after the coordinates
} access;

static access decode_access(const ir_step *step) {
  const ir_form *form = step->form;
  return (access){step, ir_geometry_of(form), IR_WHICH(form, IR_W_TRAP, IR_W_CLAMP, IR_W_ZERO),
                  ir_has(form, IR_W_P), form->groups[form->op == IR_OP_SULD]};
}

static int64_t coordinate(const access *a, unsigned index, unsigned lane) {
  return 1 + index < a->values ? (int32_t)a->step->src[1 + index][lane] : 0;
}

static void fault(const access *a, ir_fault kind) {
  a->step->cta->grid->fault(a->step->cta, kind);
}

// The `bytes` bytes that a lane names, or NULL if the access is to be dropped.
IR_INLINE uint8_t *locate(const access *a, unsigned lane, const ir_texture *surface,
                          unsigned bytes) {
  const ir_texture_level *level = &surface->levels[0];
  int64_t texel_bytes = ir_texel_bytes(surface->format), at[3] = {0};
  for (unsigned axis = 0; axis < a->geometry.axes; axis++)
    at[axis] = coordinate(a, axis + a->geometry.is_layered, lane);
  if (a->geometry.is_layered) at[2] = (uint16_t)coordinate(a, 0, lane);
  if (a->in_texels) at[0] *= texel_bytes;
  if (at[0] & (bytes - 1)) fault(a, IR_FAULT_MISALIGNED);

  int64_t last[] = {(level->size[0] * texel_bytes - bytes) & -(int64_t)bytes, level->size[1] - 1,
                    level->size[2] - 1};
  for (unsigned axis = 0; axis < 3; axis++) {
    if (at[axis] >= 0 && at[axis] <= last[axis]) continue;
    if (a->beyond == IR_W_TRAP) fault(a, IR_FAULT_ADDRESS);
    if (a->beyond == IR_W_ZERO || last[axis] < 0) return NULL;
    at[axis] = at[axis] < 0 ? 0 : last[axis];
  }
  int64_t row = at[2] * level->size[1] + at[1];
  return (uint8_t *)(uintptr_t)level->address + row * level->row_texels * texel_bytes + at[0];
}

static const ir_texture *surface_of(const ir_step *step, unsigned lane) {
  return ir_texture_of(step, step->src[0][lane]);
}

// With a constant `bytes`, each copy is one move.
IR_INLINE void load_elements(const ir_step *step, unsigned bytes) {
  access a = decode_access(step);
  unsigned count = step->form->dst_count;
  IR_EACH_LANE (lane, step->active) {
    const uint8_t *at = locate(&a, lane, surface_of(step, lane), bytes * count);
    for (unsigned i = 0; i < count; i++) {
      uint64_t value = 0;
      if (at) memcpy(&value, at + (size_t)i * bytes, bytes);
      step->dst[i][lane] = value;
    }
  }
}

IR_INLINE void store_elements(const ir_step *step, unsigned bytes) {
  access a = decode_access(step);
  unsigned count = step->form->src_count - a.values;
  IR_EACH_LANE (lane, step->active) {
    uint8_t *at = locate(&a, lane, surface_of(step, lane), bytes * count);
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
  access a = decode_access(step);
  IR_EACH_LANE (lane, step->active) {
    const ir_texture *surface = surface_of(step, lane);
    uint32_t values[4] = {0};
    for (unsigned i = a.values; i < step->form->src_count; i++)
      values[i - a.values] = (uint32_t)step->src[i][lane];
    uint8_t *at = locate(&a, lane, surface, ir_texel_bytes(surface->format));
    if (at) ir_encode_texel(surface->format, values, true, at);
  }
}

// Addressed by texel, a reduction takes its sign from the surface's format.
void ir_do_sured(const ir_step *step) {
  access a = decode_access(step);
  ir_update update = ir_update_of(step);
  IR_EACH_LANE (lane, step->active) {
    const ir_texture *surface = surface_of(step, lane);
    bool is_signed = surface->format.kind == IR_TEXEL_SIGNED;
    if (a.in_texels) update.type = ir_integer_type(update.bytes * 8, is_signed);
    uint8_t *at = locate(&a, lane, surface, update.bytes);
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
    const ir_texture *texture = surface_of(step, lane);
    uint32_t level = form->src_count > 1 ? (uint32_t)step->src[1][lane] : 0;
    step->dst[0][lane] = form->op == IR_OP_SUQ ? surface_size(texture, level, axis)
                                               : texture_size(texture, level, axis);
  }
}
