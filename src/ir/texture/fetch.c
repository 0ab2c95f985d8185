// tex and tld4: from operands to batches that share a texture, and back to results.
#include "ir/texture/sampler.h"

static const uint32_t WHOLE_BATCH = (1U << IR_BATCH) - 1;

// A written operand: `count` sources from `first`.
typedef struct operand {
  unsigned first, count;
} operand;

typedef struct fetch {
  const ir_step *step;
  ir_geometry geometry;
  bool is_indexed; // by integers
  int gathered;    // the channel, or -1
  operand place;   // the layer and the coordinates
  operand level, slopes[2], offsets;
  // The batch in hand.
  unsigned first_lane;
  uint32_t lanes;
} fetch;

// The written operand of this number.
IR_INLINE operand operand_at(const ir_form *form, unsigned group) {
  unsigned first = 0;
  for (unsigned before = 1; before < group; before++) first += form->groups[before];
  return (operand){first, form->groups[group]};
}

// CUDA's textures have no depth comparison, so the operand for it, which comes last, has no effect.
IR_INLINE void decode_fetch(const ir_step *step, int gathered, fetch *f) {
  const ir_form *form = step->form;
  f->step = step;
  f->geometry = ir_geometry_of(form);
  // With gradients an H100 takes the bits of integer coordinates for floats.
  f->is_indexed = form->types[1] == IR_S32 && !ir_has(form, IR_W_GRAD);
  f->gathered = gathered;
  f->place = (operand){1, form->groups[1] - 1U};
  f->level = f->slopes[0] = f->slopes[1] = f->offsets = (operand){0};
  unsigned group = 2;
  if (!form->groups[group]) return;
  if (ir_has(form, IR_W_LEVEL)) f->level = operand_at(form, group++);
  for (unsigned i = 0; i < 2 && ir_has(form, IR_W_GRAD); i++)
    f->slopes[i] = operand_at(form, group++);
  if (form->groups[group] >= f->geometry.axes) f->offsets = operand_at(form, group);
}

// Idle lanes, and elements that the instruction lacks, read as zero.
IR_INLINE void read_element(const fetch *f, operand from, unsigned element, uint32_t *values) {
  const uint64_t *source =
      element < from.count ? f->step->src[from.first + element] + f->first_lane : NULL;
  if (source && f->lanes == WHOLE_BATCH) {
    IR_EACH_IN_BATCH (i) values[i] = (uint32_t)source[i];
    return;
  }
  IR_EACH_IN_BATCH (i) values[i] = 0;
  if (source)
    IR_EACH_LANE (i, f->lanes) values[i] = (uint32_t)source[i];
}

// The request's coordinates are still as they were written.
static void find_levels_of_slopes(const fetch *f, ir_request *request) {
  uint32_t slopes[2][3][IR_BATCH];
  for (unsigned i = 0; i < 6; i++) read_element(f, f->slopes[i / 3], i % 3, slopes[i / 3][i % 3]);
  IR_EACH_LANE (i, f->lanes) {
    float at[3], along[2][3];
    for (unsigned axis = 0; axis < 3; axis++) {
      at[axis] = f->geometry.is_cube ? ir_as_f32(request->at[axis][i]) : 0;
      along[0][axis] = ir_as_f32(slopes[0][axis][i]);
      along[1][axis] = ir_as_f32(slopes[1][axis][i]);
    }
    for (unsigned way = 0; way < 2 && f->geometry.is_cube; way++) ir_project_slope(at, along[way]);
    request->level[i] = ir_level_of_slopes(request->texture, along[0], along[1]);
  }
}

// The bias applies only where the instruction says something about the level.
IR_INLINE void find_levels(const fetch *f, ir_request *request) {
  const ir_texture *texture = request->texture;
  int32_t *level = request->level;
  if (!f->is_indexed && texture->level_count == 1) {
    IR_EACH_IN_BATCH (i) level[i] = 0;
    return;
  }
  read_element(f, f->level, 0, (uint32_t *)level);
  if (f->is_indexed) return;
  if (f->level.count)
    IR_EACH_LANE (i, f->lanes) level[i] = ir_fixed_level(ir_as_f32((uint32_t)level[i]));
  if (f->slopes[0].count) find_levels_of_slopes(f, request);
  int32_t bias = f->level.count || f->slopes[0].count ? texture->level_bias : 0;
  int32_t last = (int32_t)(texture->level_count - 1) * IR_WHOLE_WEIGHT;
  IR_EACH_IN_BATCH (i) {
    int32_t wanted = MAX_OF(MIN_OF(level[i] + bias, texture->most_level), texture->least_level);
    level[i] = MIN_OF(MAX_OF(wanted, 0), last);
    level[i] = texture->blends_levels ? level[i] : (level[i] + 128) & -IR_WHOLE_WEIGHT;
  }
}

IR_INLINE void read_request(const fetch *f, const ir_texture *texture, ir_request *request) {
  ir_geometry geometry = f->geometry;
  request->texture = texture;
  request->axes = geometry.axes;
  request->has_offsets = f->offsets.count && texture->dimensions; // linear memory ignores them
  IR_EACH_IN_BATCH (i) request->live[i] = -(f->lanes >> i & 1);
  for (unsigned axis = 0; axis < MAX_OF(geometry.axes, 2U); axis++) {
    read_element(f, axis < geometry.axes ? f->place : (operand){0}, axis + geometry.is_layered,
                 request->at[axis]);
    if (!request->has_offsets) continue;
    int32_t *offsets = request->offsets[axis];
    read_element(f, f->offsets, axis, (uint32_t *)offsets);
    IR_EACH_IN_BATCH (i) offsets[i] = (int32_t)sign_extend((uint32_t)offsets[i], 4);
  }
  read_element(f, geometry.is_layered ? f->place : (operand){0}, 0, request->slice);
  if (geometry.is_layered) {
    uint32_t slices = geometry.is_cube ? 6 : 1, last = texture->levels[0].size[2] / slices - 1;
    IR_EACH_IN_BATCH (i) request->slice[i] = MIN_OF(request->slice[i], last) * slices;
  }
  find_levels(f, request);
  if (geometry.is_cube) ir_project_on_cube(request);
}

// A fetch of the wrong shape gives zeros, except that one and two dimensions are interchangeable.
static bool fits(const fetch *f, const ir_texture *texture) {
  if (texture->is_empty || f->geometry.is_cube != texture->is_cube) return false;
  if (texture->dimensions == 0) return f->is_indexed && f->geometry.axes == 1;
  bool is_for_buffer = f->step->form->types[1] == IR_S32 && ir_has(f->step->form, IR_W_1D);
  if (is_for_buffer) return false;
  return texture->is_cube || (f->geometry.axes == 3) == (texture->dimensions == 3);
}

// Returns how many of the four values it has set.
IR_INLINE unsigned fetch_batch(const fetch *f, const ir_texture *texture, ir_texels *values) {
  if (!fits(f, texture) || f->gathered >= texture->format.channels) return 0;
  ir_request request;
  read_request(f, texture, &request);
  if (f->gathered >= 0) {
    ir_gather(&request, (unsigned)f->gathered, values);
    return 4;
  }
  if (f->is_indexed)
    ir_sample_indexed(&request, f->level.count != 0, values);
  else
    ir_sample(&request, values);
  return texture->format.channels;
}

static void narrow_to_halves(ir_texels *values, bool in_pairs) {
  for (unsigned i = 0; i < IR_BATCH; i++) {
    uint32_t halves[4];
    for (unsigned c = 0; c < 4; c++) {
      uint32_t single = values->channels[c][i];
      halves[c] = ir_is_nan(&ir_f32, single) ? 0x7fff : ir_narrow_to_half(single, IR_TO_NEAREST);
    }
    for (unsigned c = 0; c < (in_pairs ? 2U : 4U); c++)
      values->channels[c][i] = in_pairs ? halves[2 * c] | halves[2 * c + 1] << 16 : halves[c];
  }
}

// The predicate says that the texels are resident, as they always are.
IR_INLINE void write_results(const fetch *f, ir_texels *values) {
  const ir_form *form = f->step->form;
  if (form->types[0] == IR_F16 || form->types[0] == IR_F16X2)
    narrow_to_halves(values, form->types[0] == IR_F16X2);
  uint64_t mask = form->types[0] == IR_S32 ? UINT64_MAX : UINT32_MAX;
  unsigned count = form->dst_count - form->paired;
  for (unsigned c = 0; c < count; c++) {
    uint64_t *result = f->step->dst[c] + f->first_lane;
    const int32_t *value = (const int32_t *)values->channels[c];
    if (f->lanes == WHOLE_BATCH)
      IR_EACH_IN_BATCH (i) result[i] = (uint64_t)value[i] & mask;
    else
      IR_EACH_LANE (i, f->lanes) result[i] = (uint64_t)value[i] & mask;
  }
  if (form->paired)
    IR_EACH_LANE (i, f->lanes) f->step->dst[count][f->first_lane + i] = 1;
}

IR_INLINE uint32_t lanes_with_handle(const uint64_t *handles, uint32_t lanes, uint64_t handle) {
  uint64_t differences = lanes != WHOLE_BATCH;
  if (lanes == WHOLE_BATCH)
    IR_EACH_IN_BATCH (i) differences |= handles[i] ^ handle;
  if (!differences) return lanes;
  uint32_t same = 0;
  IR_EACH_LANE (i, lanes) same |= (uint32_t)(handles[i] == handle) << i;
  return same;
}

IR_VECTORISED static void run_fetch(const ir_step *step, int gathered) {
  fetch f;
  decode_fetch(step, gathered, &f);
  for (uint32_t left = step->active; left; left &= ~(f.lanes << f.first_lane)) {
    unsigned leader = (unsigned)__builtin_ctz(left);
    uint64_t handle = step->src[0][leader];
    f.first_lane = leader / IR_BATCH * IR_BATCH;
    f.lanes =
        lanes_with_handle(step->src[0] + f.first_lane, left >> f.first_lane & WHOLE_BATCH, handle);
    ir_texels values;
    for (unsigned c = fetch_batch(&f, ir_texture_of(step, handle), &values); c < 4; c++)
      IR_EACH_IN_BATCH (i) values.channels[c][i] = 0;
    write_results(&f, &values);
  }
}

void ir_do_tex(const ir_step *step) {
  run_fetch(step, -1);
}

void ir_do_tld4(const ir_step *step) {
  const ir_form *form = step->form;
  run_fetch(step, ir_has(form, IR_W_G) + 2 * ir_has(form, IR_W_B) + 3 * ir_has(form, IR_W_A));
}
