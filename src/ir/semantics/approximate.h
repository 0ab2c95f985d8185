// ex2, lg2, sin, cos and tanh in f32. PTX bounds their errors and leaves the bits open. These are
// short sequences of IEEE operations without branches, so that compiled code can repeat them in
// vectors and agree to the bit. Polynomials are minimax fits, lowest power first, and are evaluated
// by Horner's rule with fused multiply-adds.
#pragma once

// Adding this to a number below 2^22 leaves the nearest integer in the low bits of the sum.
#define IR_ROUNDER 0x1.8p23F

// 2^f for |f| <= 1/2. Arguments are first clamped to +-IR_EX2_LIMIT.
static const float ir_ex2_terms[] = {1.0F,          0.693146825F,   0.240222365F,
                                     0.0555089153F, 0.00967176352F, 0.00132257084F};
#define IR_EX2_LIMIT 160.0F

// log2(1 + t) / t, where 1 + t is from the float with the bits IR_LG2_START to twice that.
static const float ir_lg2_terms[] = {1.44269478F,  -0.721357167F, 0.480939448F, -0.360087216F,
                                     0.286707371F, -0.250069022F, 0.236890972F, -0.145745233F};
#define IR_LG2_START 0x3f3504f3

// sin(r) / r and cos(r) in powers of r^2, for |r| <= IR_HALF_TURN / 2.
static const float ir_sin_terms[] = {1.0F, -0.166666567F, 0.00833301712F, -0.000198066147F,
                                     2.60005436e-06F};
static const float ir_cos_terms[] = {1.0F, -0.499999315F, 0.0416639894F, -0.00138559274F,
                                     2.31943814e-05F};
// Pi in two parts, both positive so that -0 keeps its sign.
#define IR_HALF_TURN 3.1415925F
#define IR_HALF_TURN_REST 1.50995803e-07F
#define IR_HALF_TURNS_PER_RADIAN 0.318309873F

// tanh(x) / x as a ratio in powers of x^2. Arguments are first clamped to +-IR_TANH_LIMIT.
static const float ir_tanh_numerator[] = {1.0F, 0.101842925F, 0.000649967871F};
static const float ir_tanh_denominator[] = {1.0F, 0.434884936F, 0.0126274126F};
#define IR_TANH_LIMIT 6.0F
