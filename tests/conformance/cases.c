// Chooses the forms to test from the opcode table. A line with few combinations gives all of them.
// A larger one gives a sample in which every two choices occur together.
#include <string.h>

#include "base/map.h"
#include "conformance.h"
#include "ir/opcode.h"

enum {
  MOST_SLOTS = 16,
  MOST_CHOICES = 24,
  MOST_COMBINATIONS = 160,
  CANDIDATES = 400, // for each form of a sample
  FEW_FORMS = 12,   // a line with no more is repeated, where operands can vary
  REPEATS = 4,
};

enum {
  ARITHMETIC,
  COMPARE,
  CONVERT,
  VIDEO,
  MEMORY,
  ATOMIC,
  CLUSTER,
  WARP,
  FRAGMENTS,
  MATRIX,
  TEXTURE
};

const family families[] = {
    [ARITHMETIC] = {"arithmetic", 2048, 16, false}, [COMPARE] = {"compare", 1280, 16, false},
    [CONVERT] = {"convert", 2048, 16, false},       [VIDEO] = {"video", 1280, 16, false},
    [MEMORY] = {"memory", 256, 16, false},          [ATOMIC] = {"atomic", 1280, 16, false},
    [CLUSTER] = {"cluster", 1280, 16, true},        [WARP] = {"warp", 2048, 16, false},
    [FRAGMENTS] = {"fragments", 256, 64, false},    [MATRIX] = {"matrix", 2048, 16, false},
    [TEXTURE] = {"texture", 256, 16, false, true},
};
const size_t family_count = COUNT_OF(families);

static unsigned family_of(const ir_form *form) {
  if (ir_has(form, IR_W_SHARED_CLUSTER)) return CLUSTER;
  switch (form->op) {
  case IR_OP_MOV ... IR_OP_DP2A: return ARITHMETIC;
  case IR_OP_SETP ... IR_OP_SLCT: return COMPARE;
  case IR_OP_CVT ... IR_OP_CVT_PACK: return CONVERT;
  case IR_OP_VADD ... IR_OP_VSET4: return VIDEO;
  case IR_OP_ATOM ... IR_OP_RED: return ATOMIC;
  case IR_OP_MAPA ... IR_OP_GETCTARANK:
  case IR_OP_CP_BULK ... IR_OP_MBARRIER_PENDING_COUNT:
  case IR_OP_BARRIER_CLUSTER: return CLUSTER;
  case IR_OP_BAR ... IR_OP_BAR_WARP:
  case IR_OP_SHFL ... IR_OP_ACTIVEMASK: return WARP;
  case IR_OP_WMMA_LOAD ... IR_OP_WMMA_STORE:
  case IR_OP_LDMATRIX ... IR_OP_MOVMATRIX: return FRAGMENTS;
  case IR_OP_WMMA_MMA ... IR_OP_MMA: return MATRIX;
  case IR_OP_TEX ... IR_OP_SUQ: return TEXTURE;
  default: return MEMORY;
  }
}

static bool has_any(const ir_form *form, ir_word first, ir_word last) {
  for (ir_word word = first; word <= last; word++)
    if (ir_has(form, word)) return true;
  return false;
}

static bool access_assembles(const ir_form *form) {
  unsigned bits = ir_types[form->types[0]].bits;
  bool is_vector = IR_WHICH(form, IR_W_V2, IR_W_V4);
  bool is_global = !has_any(form, IR_W_SHARED, IR_W_PARAM);
  bool evicts = has_any(form, IR_W_L1_EVICT_NORMAL, IR_W_L1_NO_ALLOCATE);
  if (bits * (ir_has(form, IR_W_V4) ? 4 : 1 + is_vector) > 128) return false;
  if (has_any(form, IR_W_L2_EVICT_NORMAL, IR_W_L2_EVICT_LAST)) return false;
  if (!is_global && (evicts || has_any(form, IR_W_L2_CACHE_HINT, IR_W_L2_256B))) return false;
  if (evicts && has_any(form, IR_W_CA, IR_W_WT)) return false;
  if (ir_has(form, IR_W_NC))
    return ir_has(form, IR_W_GLOBAL) && !IR_WHICH(form, IR_W_WEAK, IR_W_LU, IR_W_CV);
  if (ir_has(form, IR_W_MMIO))
    return ir_has(form, IR_W_RELAXED) && ir_has(form, IR_W_SYS) && is_global && !is_vector &&
           !has_any(form, IR_W_L1_EVICT_NORMAL, IR_W_L2_256B);
  if (form->op == IR_OP_ST && ir_has(form, IR_W_PARAM)) return false; // only for calls
  return !ir_has(form, IR_W_LOCAL) || !has_any(form, IR_W_VOLATILE, IR_W_RELEASE);
}

static bool changes_nothing_when_saturated(const ir_form *form) {
  const ir_type_info *to = &ir_types[form->types[0]];
  const ir_type_info *from = &ir_types[form->types[1]];
  if (to->kind == IR_KIND_FLOAT || from->kind == IR_KIND_FLOAT) return false;
  if (to->kind == from->kind) return to->bits >= from->bits;
  return to->kind == IR_KIND_SIGNED && to->bits > from->bits;
}

static bool reduction_assembles(const ir_form *form) {
  ir_type type = form->types[0];
  bool is_logic = IR_WHICH(form, IR_W_AND, IR_W_OR);
  if (ir_has(form, IR_W_P)) return type == IR_B32 || IR_WHICH(form, IR_W_MIN, IR_W_MAX);
  return is_logic == (type == IR_B32) && (type != IR_S64 || !ir_has(form, IR_W_ADD));
}

// The table allows some harmless combinations that NVIDIA's assembler does not, and a few rows
// cannot stand in a kernel of this kind.
static bool is_testable(const ir_form *form) {
  bool is_narrow = form->types[0] == IR_U32;
  switch (form->op) {
  case IR_OP_LD:
  case IR_OP_ST: return access_assembles(form);
  case IR_OP_ATOM:
  case IR_OP_RED:
    // On an H100 with CUDA 13.0 these add integers when the address is another block's.
    if (ir_has(form, IR_W_SHARED_CLUSTER) && ir_types[form->types[0]].parts == 2) return false;
    return !ir_has(form, IR_W_L2_CACHE_HINT) || !has_any(form, IR_W_SHARED, IR_W_SHARED_CLUSTER);
  case IR_OP_CVT: return !ir_has(form, IR_W_SAT) || !changes_nothing_when_saturated(form);
  case IR_OP_CVTA:
  case IR_OP_ALLOCA ... IR_OP_STACKRESTORE: return !is_narrow;
  case IR_OP_MAPA:
  case IR_OP_GETCTARANK: return !is_narrow || ir_has(form, IR_W_SHARED_CLUSTER);
  case IR_OP_MBARRIER_EXPECT_TX ... IR_OP_MBARRIER_TRY_WAIT:
    return has_any(form, IR_W_RELAXED, IR_W_RELEASE) == has_any(form, IR_W_CTA, IR_W_CLUSTER);
  case IR_OP_SULD:
  case IR_OP_SUST: return form->types[0] != IR_B64 || !ir_has(form, IR_W_V4);
  case IR_OP_SURED: return reduction_assembles(form);
  case IR_OP_SETMAXNREG:
  case IR_OP_TRAP ... IR_OP_PHI: return false;
  default: return !has_any(form, IR_W_TENSORMAP, IR_W_TENSORMAP_GENERIC);
  }
}

// The names that each slot can hold, where 0 is leaving it out.
typedef struct choices {
  unsigned slots;
  unsigned count[MOST_SLOTS];
  unsigned names[MOST_SLOTS][MOST_CHOICES];
  uint64_t combinations;
} choices;

typedef struct pick {
  uint8_t of[MOST_SLOTS];
} pick;

typedef struct lister {
  arena *arena;
  ir_op op;
  const ir_syntax *line;
  choices choices;
  map seen;
  test_cases cases;
} lister;

static choices choices_of(const ir_syntax *line) {
  choices c = {.combinations = 1};
  VEC_EACH (slot, &line->slots) {
    unsigned *count = &c.count[c.slots];
    *count = slot->is_optional;
    for (unsigned name = 1; name < IR_NAME_COUNT; name++)
      if (ir_names_have(&slot->choices, name)) c.names[c.slots][(*count)++] = name;
    c.combinations *= *count;
    c.slots++;
  }
  return c;
}

static bool make_form(const lister *l, const pick *p, ir_form *form) {
  char text[256];
  int length = sprintf(text, "%s", l->op == IR_OP_BAR ? "barrier" : ir_op_name(l->op));
  for (unsigned slot = 0; slot < l->choices.slots; slot++) {
    unsigned name = l->choices.names[slot][p->of[slot]];
    if (name) length += sprintf(text + length, ".%s", ir_name_text(name));
  }
  diag error;
  return ir_form_parse(text, length, form, &error) && is_testable(form);
}

static test_case *add_case(lister *l, const ir_form *form, const char *suffix) {
  char mnemonic[256];
  char name[320];
  ir_form_print(form, mnemonic, sizeof mnemonic);
  size_t length = (size_t)sprintf(name, "%s%s", mnemonic, suffix);
  test_case c = {.name = arena_string(l->arena, name, length),
                 .mnemonic = arena_string(l->arena, mnemonic, strlen(mnemonic)),
                 .form = *form,
                 .line = ir_exact_syntax(form),
                 .seed = digest_bytes(name, length)};
  if ((*map_insert(l->arena, &l->seen, c.name, length))++) return NULL;
  VEC_PUSH(l->arena, &l->cases, c);
  return &l->cases.items[l->cases.count - 1];
}

static bool operands_can_vary(const ir_form *form, const ir_syntax *line) {
  VEC_EACH (p, &line->patterns)
    if (p->is_optional || p->may_pair || p->may_negate || p->role >= IR_ROLE_PARTS) return true;
  return setting_of(form)->given[3] != NULL;
}

static void add_all(lister *l) {
  for (uint64_t index = 0; index < l->choices.combinations; index++) {
    pick p = {0};
    uint64_t rest = index;
    for (unsigned slot = l->choices.slots; slot--; rest /= l->choices.count[slot])
      p.of[slot] = (uint8_t)(rest % l->choices.count[slot]);
    ir_form form;
    if (!make_form(l, &p, &form)) continue;
    add_case(l, &form, "");
    if (l->choices.combinations > FEW_FORMS || !operands_can_vary(&form, l->line)) continue;
    for (char suffix[] = "#2"; suffix[1] <= '0' + REPEATS; suffix[1]++) add_case(l, &form, suffix);
  }
}

// Bit j of [s][t][i] is set once choice i of slot s has occurred with choice j of slot t.
typedef uint32_t pair_table[MOST_SLOTS][MOST_SLOTS][MOST_CHOICES];

static unsigned new_pairs(pair_table covered, unsigned slots, const pick *p, bool mark) {
  unsigned count = 0;
  for (unsigned s = 0; s < slots; s++)
    for (unsigned t = s + 1; t < slots; t++) {
      count += !(covered[s][t][p->of[s]] >> p->of[t] & 1);
      covered[s][t][p->of[s]] |= (uint32_t)mark << p->of[t];
    }
  return count;
}

// Half of the optional slots stay empty, since many modifiers exclude each other.
static pick random_pick(const choices *c, uint64_t *state) {
  pick p = {0};
  for (unsigned slot = 0; slot < c->slots; slot++) {
    uint64_t random = mix(++*state);
    bool is_empty = !c->names[slot][0] && c->count[slot] > 2 && random >> 63;
    p.of[slot] = (uint8_t)(is_empty ? 0 : (uint32_t)random % c->count[slot]);
  }
  return p;
}

static void add_sample(lister *l) {
  pair_table covered = {0};
  uint64_t state = digest_bytes(l->line->modifiers, strlen(l->line->modifiers));
  for (unsigned most = 1; most;) {
    pick best = {0};
    ir_form form;
    most = 0;
    for (unsigned i = 0; i < (most ? CANDIDATES : 20 * CANDIDATES); i++) {
      pick p = random_pick(&l->choices, &state);
      unsigned gain = new_pairs(covered, l->choices.slots, &p, false);
      if (gain <= most || !make_form(l, &p, &form)) continue;
      most = gain;
      best = p;
    }
    if (most && make_form(l, &best, &form)) add_case(l, &form, "");
    new_pairs(covered, l->choices.slots, &best, true);
  }
}

// The special registers whose values a launch decides.
static void add_specials(lister *l) {
  for (ir_special special = 0; special < IR_SR_CURRENT_GRAPH_EXEC; special++) {
    const ir_special_info *info = &ir_specials[special];
    if (info->variation == IR_VARIES_WITH_TIME || special == IR_SR_WARPID ||
        special == IR_SR_SMID || special == IR_SR_GRIDID)
      continue;
    char suffix[64];
    sprintf(suffix, "#%s", info->name);
    ir_form form = {.op = IR_OP_MOV, .types = {info->bits == 1 ? IR_PRED : IR_U32}};
    add_case(l, &form, suffix)->special = info->name;
  }
}

static bool may_belong(ir_op op, const ir_syntax *line, const family *f) {
  if (line->is_old) return false;
  if (f == &families[CLUSTER] && ir_names_have(&line->names, IR_W_SHARED_CLUSTER)) return true;
  return f == &families[family_of(&(ir_form){.op = op})];
}

test_cases list_cases(arena *a, const family *f, unsigned thinning) {
  lister l = {.arena = a};
  for (l.op = 0; l.op <= IR_OP_SUQ; l.op++) {
    const ir_row *row = ir_row_of(l.op);
    for (l.line = row->lines; l.line < row->lines + row->count; l.line++) {
      if (!may_belong(l.op, l.line, f)) continue;
      l.choices = choices_of(l.line);
      if (l.choices.combinations > MOST_COMBINATIONS)
        add_sample(&l);
      else
        add_all(&l);
    }
  }
  add_specials(&l);
  test_cases chosen = {0};
  VEC_EACH (c, &l.cases)
    if (&families[c->special ? CLUSTER : family_of(&c->form)] == f && c->seed % thinning == 0)
      VEC_PUSH(a, &chosen, *c);
  return chosen;
}
