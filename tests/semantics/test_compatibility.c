// Writes the list of instructions in docs/compatibility.md from the opcode table, and fails if the
// page differs. The page as it should be is then left in the build folder.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"
#include "bench.h"
#include "ir/syntax.h"

#define PAGE TEST_FOLDER "/../../docs/compatibility.md"
#define FRESH_PAGE BUILD_FOLDER "/compatibility.md"
#define BEGIN "<!-- begin instructions -->\n"
#define END "<!-- end instructions -->\n"

static void write_names(FILE *out, const ir_row *row, unsigned first, unsigned end) {
  for (unsigned name = first; name < end; name++) {
    bool is_used = false;
    for (unsigned i = 0; i < row->count; i++) is_used |= ir_names_have(&row->lines[i].names, name);
    if (is_used) fprintf(out, " %s", ir_name_text(name));
  }
  fprintf(out, " |");
}

static void write_supported(FILE *out) {
  fprintf(out, "### Supported\n\n| Instruction | Types | Modifiers |\n|---|---|---|\n");
  for (ir_op op = 0; op < IR_OP_COUNT; op++) {
    if (op == IR_OP_PHI || op == IR_OP_PROBE) continue;
    const ir_row *row = ir_row_of(op);
    fprintf(out, "| `%s` |", row->name);
    write_names(out, row, IR_WORD_COUNT, IR_NAME_COUNT);
    write_names(out, row, 0, IR_WORD_COUNT);
    fprintf(out, "\n");
  }
}

static void write_refused(FILE *out) {
  static const struct {
    const char *name, *what;
  } refused[] = {
#define IR_REFUSED(name, what) {name, what},
#include "ir/refused.def"
  };
  fprintf(out, "\n### Refused\n\n| What | Instructions and modifiers |\n|---|---|");
  for (size_t i = 0; i < COUNT_OF(refused); i++) {
    if (!i || strcmp(refused[i].what, refused[i - 1].what) != 0)
      fprintf(out, "%s\n| %s |", i ? " |" : "", refused[i].what);
    fprintf(out, " `%s`", refused[i].name);
  }
  fprintf(out, " |\n");
}

static void write_specials(FILE *out) {
  enum { LINE_WIDTH = 100 };
  fprintf(out, "\n### Special registers\n\n");
  size_t column = 0;
  for (ir_special special = 0; special < IR_SPECIAL_COUNT; special++) {
    const char *name = ir_specials[special].name;
    bool wraps = column + strlen(name) + sizeof " ``" > LINE_WIDTH;
    if (column) fputc(wraps ? '\n' : ' ', out);
    column = (wraps ? 0 : column + 1) + fprintf(out, "`%s`", name);
  }
  fprintf(out, "\n");
}

static void the_page_matches_the_table(void **state) {
  (void)state;
  diag error;
  size_t size = 0;
  char *page = file_read(PAGE, 1 << 20, &size, &error);
  assert_non_null(page);
  const char *begin = strstr(page, BEGIN);
  const char *end = strstr(page, END);
  assert_true(begin && end);

  char *fresh = NULL;
  FILE *out = open_memstream(&fresh, &size);
  fprintf(out, "%.*s" BEGIN, (int)(begin - page), page);
  write_supported(out);
  write_refused(out);
  write_specials(out);
  fprintf(out, "%s", end);
  fclose(out);

  bool is_current = strcmp(page, fresh) == 0;
  if (!is_current) assert_true(file_write(FRESH_PAGE, fresh, size, &error));
  free(page);
  free(fresh);
  if (!is_current) fail_msg("the page is out of date: cp " FRESH_PAGE " docs/");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_matches_the_table)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
