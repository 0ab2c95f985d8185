#include "cli/cc/request.h"

#include <fnmatch.h>
#include <string.h>

#include "base/bits.h"

// `patterns` are a shell's, with a space after each.
static bool is_among(const char *patterns, const char *word) {
  for (const char *at = patterns; *at; at += strcspn(at, " ") + 1) {
    char pattern[32] = {0};
    memcpy(pattern, at, strcspn(at, " "));
    if (fnmatch(pattern, word, 0) == 0) return true;
  }
  return false;
}

static const char with_value[] =
    "-[oIDULlxTuzBe] -include -imacros -isystem -iquote -idirafter -isysroot -M[FTQ] -Xlinker "
    "-Xassembler -Xpreprocessor --param --sysroot ";
static const char for_linking[] =
    "-[LlTuze]* -Wl,* -Xlinker -shared -static* -rdynamic -s -pie -no-pie ";
static const char for_clang[] =
    "-[IDUO]* -include -imacros -isystem* -iquote* -idirafter* -isysroot* --sysroot* -std=* -ansi "
    "-nostdinc -pthread -f*signed-char -fopenmp -fshort-enums -fpack-struct* -ffast-math "
    "-f[pP][iI]* "
    "-march=* -mavx* -msse* -mfma -fms-extensions -fno-builtin* -ffreestanding -Wp,-[DU]* "
    "-trigraphs ";
// With these the code may mean something else than we take it to.
static const char objectionable[] =
    "-fwrapv -ftrapv -fno-strict-overflow -m32 -mx32 -frounding-math "
    "-fsingle-precision-constant -Xpreprocessor @* ";

// Returns how many words the option takes; 0 if it is not ours, and -1 if it is wrong.
static int read_own(cc_request *r, char **words, diag *error) {
  const struct {
    const char *flag, **value;
    bool takes_value;
  } options[] = {{"--target", &r->target, true}, {"--emit", &r->emit, true},
                 {"--gpu", &r->gpu, true},       {"--explain", &r->explain, false},
                 {"--exact", &r->exact, false},  {"--steady-votes", &r->steady_votes, false}};
  size_t length = strcspn(words[0], "=");
  for (size_t i = 0; i < COUNT_OF(options); i++) {
    if (strlen(options[i].flag) != length || strncmp(words[0], options[i].flag, length) != 0)
      continue;
    bool is_joined = words[0][length], takes_value = options[i].takes_value;
    *options[i].value = is_joined ? words[0] + length + 1 : takes_value ? words[1] : "1";
    if (*options[i].value && **options[i].value && (takes_value || !is_joined))
      return 1 + (takes_value && !is_joined);
    diag_fail(error, takes_value ? "%s needs a value" : "%s takes no value", options[i].flag);
    return -1;
  }
  return 0;
}

static void note_flag(arena *a, cc_request *r, const char *word) {
  if (strcmp(word, "-c") == 0 && r->goal == CC_LINK) r->goal = CC_OBJECT;
  if (strcmp(word, "-S") == 0 && r->goal != CC_UNCHANGED) r->goal = CC_ASSEMBLY;
  if (is_among("-E -M -MM -fsyntax-only -x* -### ", word)) r->goal = CC_UNCHANGED;
  if (is_among(objectionable, word))
    r->options.objection = plan_format(a, "the flag %s is not modelled", word);
  if (is_among("-ansi -std=c[89][90] -std=iso9899:199[04]* ", word) &&
      strcmp(word, "-std=c99") != 0)
    r->newer_standard = "-std=c99";
  if (is_among("-std=gnu89 -std=gnu90 ", word)) r->newer_standard = "-std=gnu99";
  r->has_other_sources |= is_among("[!-]*.[sSiC] [!-]*.cc [!-]*.cpp [!-]*.cxx ", word);
  r->has_level |= is_among("-O* ", word);
  r->may_contract |= is_among("-ffast-math -Ofast -ffp-contract=fast ", word);
  r->options.has_openmp |= strcmp(word, "-fopenmp") == 0;
  r->options.has_loose_types |= strcmp(word, "-fno-strict-aliasing") == 0;
}

bool cc_read_request(arena *a, int argc, char **argv, cc_request *r, diag *error) {
  *r = (cc_request){0};
  for (int i = 1, count; i < argc; i += count) {
    const char *word = argv[i];
    if ((count = read_own(r, argv + i, error)) < 0) return false;
    if (count) continue;
    count = 1 + is_among(with_value, word);
    if (i + count > argc) return diag_fail(error, "%s needs a value", word);
    note_flag(a, r, word);
    bool is_output = strncmp(word, "-o", 2) == 0;
    if (is_output) r->output = count == 2 ? argv[i + 1] : word + 2;
    bool is_flag = is_among("-?* @* ", word) && !is_output && !is_among("-[cS] ", word);
    loops_words *list = is_among("[!@-]*.c ", word)               ? &r->sources
                        : is_among("-M* -Wp,-M* ", word)          ? &r->rule_flags
                        : is_flag && !is_among(for_linking, word) ? &r->flags
                                                                  : NULL;
    for (int k = i; k < i + count; k++) {
      VEC_PUSH(a, &r->all, argv[k]);
      if (list) VEC_PUSH(a, list, argv[k]);
      if (is_among(for_clang, word)) VEC_PUSH(a, &r->options.flags, argv[k]);
    }
  }
  if (r->target && !is_among("cuda openmp ", r->target))
    return diag_fail(error, "--target takes cuda or openmp, not '%s'", r->target);
  if (r->output && r->sources.count > 1 && (r->goal == CC_OBJECT || r->goal == CC_ASSEMBLY))
    return diag_fail(error, "-o cannot name the outputs of several files");
  return r->all.count || diag_fail(error, "cc needs a file; see margay --help");
}
