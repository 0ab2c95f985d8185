// The tables of types, words and special registers.
#include "ir/ir.h"

const ir_type_info ir_types[IR_TYPE_COUNT] = {
    [IR_NO_TYPE] = {"", IR_KIND_BITS, 0, 1},
#define IR_TYPE(id, text, kind, bits, parts) [IR_##id] = {text, kind, bits, parts},
#include "ir/types.def"
};

const char *const ir_word_names[IR_WORD_COUNT] = {
    [IR_NO_WORD] = "",
#define IR_WORD(id, text) [IR_W_##id] = (text),
#include "ir/words.def"
};

const ir_special_info ir_specials[IR_SPECIAL_COUNT] = {
#define IR_SPECIAL(id, text, bits, variation) [IR_SR_##id] = {text, bits, variation},
#include "ir/specials.def"
};
