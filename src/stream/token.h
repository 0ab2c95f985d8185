// The words, numbers and signs of a StreamIt program.
#pragma once

#include "stream/stream.h"

typedef struct stream_token {
  enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_SIGN,
    TOKEN_INT,
    TOKEN_REAL,
    TOKEN_IMAGINARY,
    TOKEN_STRING
  } kind;
  uint32_t line;
  const char *text; // a string's without its quotes and escapes
  double number;
} stream_token;

// The last one is a TOKEN_END.
const stream_token *stream_tokens(stream_compiler *c, const char *text, size_t size);
