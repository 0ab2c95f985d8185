// Instructions that only compute. Approximate ones are left out, as devices may differ on them.
#include <string.h>

#include "writer.h"

#define ORDER "<eq|ne|lt|le|gt|ge>"
#define COMPARISON "<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>"
#define ROUNDING "<rn|rn|rn|rz|rm|rp>"
#define TO_INTEGER "<rzi|rzi|rni|rmi|rpi>"

static const char *const words[] = {
    "<add|sub>.<s|u>32 $R, $r, $r;",
    "<add|sub>.s32 $R, $r, $n;",
    "<add|sub>.sat.s32 $R, $r, $r;",
    "mov.b32 $R, $r;",
    "mul.<lo|lo|hi>.<s|u>32 $R, $r, $r;",
    "mad.<lo|lo|hi>.<s|u>32 $R, $r, $r, $r;",
    "mul24.<lo|hi>.<s|u>32 $R, $r, $r;",
    "<div|rem>.<s|u>32 $R, $R, <$R|$U|$n>;",
    "<min|max>.<s|u>32 $R, $r, $r;",
    "<abs|neg>.s32 $R, $r;",
    "<and|or|xor|xor>.b32 $R, $r, $r;",
    "<not|cnot|brev|popc|clz>.b32 $R, $r;",
    "<shl.b32|shr.u32|shr.s32> $R, $r, $s;",
    "shf.<l|r>.<wrap|clamp>.b32 $R, $r, $r, $s;",
    "bfind<|.shiftamt>.<s|u>32 $R, $r;",
    "bfe.<s|u>32 $R, $r, $s, $s;",
    "bfi.b32 $R, $r, $r, $s, $s;",
    "prmt.b32 $R, $r, $r, $r;",
    "lop3.b32 $R, $r, $r, $r, <0x96|0xe8|0xca|0x1e|0x81>;",
    "sad.<s|u>32 $R, $r, $r, $r;",
    "dp4a.<s|u>32.<s|u>32 $R, $R, $R, $R;",
    "cvt.<s32.s8|u32.u8|s32.s16|u32.u16|sat.u8.s32|sat.s16.s32|sat.u32.s32> $R, $R;",
    "add.cc.u32 $R, $r, $r; addc.cc.u32 $R, $r, $r; addc.u32 $R, $r, $r;",
    "sub.cc.u32 $R, $r, $r; subc.u32 $R, $r, $r;",
    "mad.lo.cc.u32 $R, $r, $r, $r; madc.hi.u32 $R, $r, $r, $r;",
    "selp.b32 $R, $r, $r, $P;",
    "slct.b32.s32 $R, $r, $r, $R;",
    "set." ORDER ".u32.<s|u>32 $R, $r, $r;",
    "setp." ORDER ".<s|u>32 $P, $r, $r;",
    "setp." ORDER ".<and|or|xor>.s32 p0|p1, $r, $r, <|!>$P;",
    "<and|or|xor>.pred $P, $P, $P;",
    "<not|mov>.pred $P, $P;",
};

static const char *const other_widths[] = {
    "<add|sub|mul.lo|mul.hi|min|max>.<s|u>16 $H, $h, $h;",
    "<div|rem>.<s|u>16 $H, $H, <$H|$n>;",
    "<and|or|xor>.b16 $H, $h, $h;",
    "<shl.b16|shr.u16|shr.s16> $H, $h, $s;",
    "<abs.s16|neg.s16|not.b16> $H, $h;",
    "mul.wide.<s|u>16 $R, $h, $h;",
    "setp." ORDER ".<s|u>16 $P, $h, $h;",
    "selp.b16 $H, $h, $h, $P;",
    "cvt<|.sat>.<s|u>16.<s|u>32 $H, $R;",
    "cvt.<s|u>32.<s|u>16 $R, $H;",
    "mov.b32 $R, {$H, $H};",
    "mov.b32 {h0, h1}, $R;",
    "<add|sub|mul.lo|mul.hi|min|max>.<s|u>64 $D, $d, $d;",
    "mad.lo.s64 $D, $d, $d, $d;",
    "<div|rem>.<s|u>64 $D, $D, <$D|$n>;",
    "<and|or|xor>.b64 $D, $d, $d;",
    "<shl.b64|shr.u64|shr.s64> $D, $d, $s;",
    "<abs.s64|neg.s64|not.b64|brev.b64> $D, $d;",
    "<popc.b64|clz.b64|bfind.u64|bfind.s64> $R, $D;",
    "bfe.<s|u>64 $D, $d, <$n|40|63>, <$n|32|60>;",
    "mul.wide.<s|u>32 $D, $r, $r;",
    "mad.wide.<s|u>32 $D, $r, $r, $d;",
    "setp." ORDER ".<s|u>64 $P, $d, $d;",
    "selp.b64 $D, $d, $d, $P;",
    "cvt.<s|u>64.<s|u>32 $D, <$R|tid|$U>;",
    "cvt<|.sat>.<s|u>32.<s|u>64 $R, $D;",
    "mov.b64 $D, {$R, $R};",
    "mov.b64 {r2, r3}, $D;",
};

static const char *const floats[] = {
    "<add|sub|mul>.f32 $F, $f, $F;",
    "mul.f32 f3, $F, $f; <add|sub>.f32 $F, f3, $f;",
    "<add|sub|mul>." ROUNDING "<||.ftz><|||.sat>.f32 $F, $F, $f;",
    "fma." ROUNDING "<||.ftz>.f32 $F, $F, $f, $f;",
    "div." ROUNDING "<||.ftz>.f32 $F, $f, $F;",
    "<sqrt|rcp>." ROUNDING ".f32 $F, $F;",
    "<min|max><||.ftz><||.NaN>.f32 $F, $F, $f;",
    "<abs|neg|mov>.f32 $F, $F;",
    "copysign.f32 $F, $F, $F;",
    "setp." COMPARISON "<||.ftz>.f32 $P, $F, $f;",
    "testp.<finite|infinite|number|notanumber|normal|subnormal>.f32 $P, $F;",
    "selp.f32 $F, $f, $f, $P;",
    "cvt." ROUNDING ".f32.<s|u>32 $F, <$R|tid|$U>;",
    "cvt." TO_INTEGER ".<s|u>32.f32 $R, $F;",
    "cvt.<rni|rzi|rmi|rpi|sat>.f32.f32 $F, $F;",
    "cvt.rn.<f16|bf16>.f32 $H, $F;",
    "cvt.f32.f16 $F, $H;",
    "cvt.rn.f32.<s|u>64 $F, $D;",
    "cvt." TO_INTEGER ".<s|u>64.f32 $D, $F;",
    "<add|mul>.rn.f16x2 $R, $R, $R;",
    "mov.b32 $R, $F;",
    "mov.b32 $F, $R;",
};

// None lets the bits of a NaN out, except after write_clean_double.
static const char *const doubles[] = {
    "<add|sub|mul>.f64 $X, $x, $X;",
    "<add|sub|mul|div>." ROUNDING ".f64 $X, $X, $x;",
    "fma." ROUNDING ".f64 $X, $X, $x, $x;",
    "<sqrt|rcp>.rn.f64 $X, $X;",
    "<min|max>.f64 $X, $X, $x;",
    "<abs|neg|mov>.f64 $X, $X;",
    "setp." COMPARISON ".f64 $P, $X, $x;",
    "selp.f64 $X, $x, $x, $P;",
    "cvt.rn.f64.<s|u>32 $X, $R;",
    "cvt." ROUNDING ".f64.<s|u>64 $X, $D;",
    "cvt." TO_INTEGER ".f64.f64 $X, $X;",
    "cvt.f64.f32 $X, $F;",
    "mov.b64 $X, $D;",
};

static const char *const from_clean_double[] = {
    "cvt." TO_INTEGER ".<s|u>32.f64 $R, x0;",
    "cvt." TO_INTEGER ".<s|u>64.f64 $D, x0;",
    "cvt." ROUNDING ".f32.f64 $F, x0;",
    "copysign.f64 $X, x0, $X;",
    "mov.b64 $D, x0;",
};

void write_clean_double(writer *w, unsigned index) {
  emit(w, "setp.nan.f64 c1, x%1$u, x%1$u; selp.f64 x%1$u, 0d4008000000000000, x%1$u, c1;", index);
}

static const char *choose_instruction(writer *w) {
  for (;;) {
    unsigned group = below(w, 10);
    if (group < 3) return PICK(w, words);
    if (group < 5 && uses(w, USES_WIDE)) return PICK(w, other_widths);
    if (group >= 5 && group < 8 && uses(w, USES_FLOAT)) return PICK(w, floats);
    if (group < 8 || !uses(w, USES_DOUBLE)) continue;
    if (!one_in(w, 4)) return PICK(w, doubles);
    write_clean_double(w, 0);
    return PICK(w, from_clean_double);
  }
}

bool write_arithmetic(writer *w, scope s) {
  (void)s;
  const char *text = choose_instruction(w);
  bool is_single = !strchr(text, ';')[1];
  emit(w, "%s%s", is_single && one_in(w, 8) ? "@<|!>$P " : "", text);
  return true;
}

bool write_uniform_arithmetic(writer *w, scope s) {
  static const char *const instructions[] = {
      "<add|sub|mul.lo|min|max>.s32 $U, $U, $u;",
      "<xor|xor|or>.b32 $U, $U, $u;",
      "<shl.b32|shr.u32|shr.s32|div.u32|rem.s32> $U, $U, $n;",
      "and.b32 t0, $U, 1020; cvt.u64.u32 q0, t0; add.u64 q0, q0, in; ld.global.u32 $U, [q0];",
  };
  if (s.is_uniform) emit(w, "%s", PICK(w, instructions));
  return s.is_uniform;
}

bool write_observation(writer *w, scope s) {
  if (s.counters && one_in(w, 2))
    emit(w, "mad.lo.u32 hash, hash, 33, i%d;", __builtin_ctz(s.counters));
  else if (uses(w, USES_FLOAT) && one_in(w, 2))
    emit(w, "mov.b32 t0, $F; mad.lo.u32 hash, hash, 33, t0;");
  else
    emit(w, "mad.lo.u32 hash, hash, 33, $R;");
  return true;
}

void write_condition(writer *w, bool is_uniform) {
  static const char *const divergent[] = {
      "mov.pred c0, $P;",
      "setp." ORDER ".<s|u>32 c0, $R, $r;",
      "and.b32 t0, $R, <1|3|8>; setp.<eq|ne>.u32 c0, t0, 0;",
      "and.b32 t0, tid, <1|3|16|32|48>; setp.<eq|ne>.u32 c0, t0, 0;",
      "setp.<lt|ge|eq|ne>.u32 c0, <tid|gid|lane>, <0|$n|16|31|32|40|100>;",
      "and.b32 t0, $U, 127; setp.<lt|ge>.s32 c0, <tid|gid>, t0;",
      "mov.u32 t0, %tid.<x|y|z>; setp.<lt|gt|eq>.u32 c0, t0, <0|1|$n>;",
  };
  static const char *const uniform[] = {
      "setp." ORDER ".<s|u>32 c0, $U, $u;",
      "and.b32 t0, $U, <1|2|6>; setp.<eq|ne>.u32 c0, t0, 0;",
  };
  emit(w, "%s", is_uniform ? PICK(w, uniform) : PICK(w, divergent));
}
