#include "device/host/printf.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

enum { MAX_WIDTH = 1 << 20, MAX_COUNTED = 32 }; // a GPU takes no more arguments than that

typedef struct printer {
  host_text *text;
  const char *next;
  const uint8_t *arguments;
  size_t offset;
  int used;
} printer;

// %[flags][width][.precision][size]kind
typedef struct conversion {
  char flags[8];
  int width, precision; // a negative precision is none
  unsigned bits;        // of an integer
  char kind;
} conversion;

static uint64_t take_argument(printer *p, size_t bytes) {
  uint64_t value = 0;
  p->offset = align_up(p->offset, bytes);
  memcpy(&value, p->arguments + p->offset, bytes);
  p->offset += bytes;
  p->used++;
  __asm__("" : "+r"(value) : : "memory"); // the read happens even if nothing is printed
  return value;
}

static int parse_number(printer *p) {
  long value = 0;
  if (*p->next == '*') {
    p->next++;
    value = (int32_t)take_argument(p, 4);
  }
  for (; *p->next >= '0' && *p->next <= '9'; p->next++)
    value = MIN_OF(value * 10 + (*p->next - '0'), MAX_WIDTH);
  return (int)MAX_OF(MIN_OF(value, MAX_WIDTH), -MAX_WIDTH);
}

static conversion parse_conversion(printer *p) {
  conversion c = {.precision = -1, .bits = 32};
  for (; *p->next && strchr("-+ #0", *p->next); p->next++)
    if (!strchr(c.flags, *p->next)) c.flags[strlen(c.flags)] = *p->next;
  c.width = parse_number(p);
  if (*p->next == '.') {
    p->next++;
    c.precision = parse_number(p);
  }
  for (; *p->next && strchr("hlLzjt", *p->next); p->next++)
    c.bits = *p->next != 'h' ? 64 : c.bits == 16 ? 8 : 16;
  c.kind = *p->next;
  if (c.kind) p->next++;
  return c;
}

#define PRINT(p, c, size, value)                                                                   \
  do {                                                                                             \
    char format[24];                                                                               \
    snprintf(format, sizeof format, "%%%s*.*%s%c", (c)->flags, size, (c)->kind);                   \
    if ((p)->text) host_text_print((p)->text, format, (c)->width, (c)->precision, value);          \
  } while (0)

static void print_integer(printer *p, const conversion *c) {
  uint64_t value = take_argument(p, c->bits == 64 ? 8 : 4);
  bool is_signed = c->kind == 'd' || c->kind == 'i';
  PRINT(p, c, "l", is_signed ? (uint64_t)sign_extend(value, c->bits) : zero_extend(value, c->bits));
}

static void print_float(printer *p, const conversion *c) {
  uint64_t bits = take_argument(p, 8);
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  PRINT(p, c, "", value);
}

static void print_string(printer *p, const conversion *c) {
  const volatile char *string = (const char *)take_argument(p, 8);
  if (!string) string = "(null)";
  for (int i = 0; i != c->precision && i < INT_MAX && string[i]; i++) continue;
  PRINT(p, c, "", (const char *)string);
}

static void print_scalar(printer *p, const conversion *c) {
  uint64_t value = take_argument(p, c->kind == 'p' ? 8 : 4);
  if (c->kind == 'p')
    PRINT(p, c, "", (void *)value);
  else
    PRINT(p, c, "", (int)value);
}

static void print_literal(const printer *p, const char *start, size_t length) {
  if (p->text) host_text_add(p->text, start, length);
}

int host_printf(host_text *text, const char *format, const uint8_t *arguments) {
  printer p = {.text = text, .next = format, .arguments = arguments};
  while (*p.next) {
    const char *start = p.next;
    if (*p.next++ != '%') {
      while (*p.next && *p.next != '%') p.next++;
      print_literal(&p, start, (size_t)(p.next - start));
      continue;
    }
    conversion c = parse_conversion(&p);
    if (c.kind == '%')
      print_literal(&p, "%", 1);
    else if (!c.kind || !strchr("diouxXeEfFgGaAscp", c.kind))
      print_literal(&p, start, (size_t)(p.next - start));
    else if (strchr("diouxX", c.kind))
      print_integer(&p, &c);
    else if (c.kind == 's')
      print_string(&p, &c);
    else if (c.kind == 'c' || c.kind == 'p')
      print_scalar(&p, &c);
    else
      print_float(&p, &c);
  }
  return MIN_OF(p.used, MAX_COUNTED);
}
