#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/bits.h"
#include "cli/cli.h"

static const char usage[] =
    "Margay runs CUDA programs on the CPU.\n"
    "\n"
    "usage: margay run [OPTION...] PROGRAM [ARG...]   run a program, or build and run a .cu file\n"
    "       margay check [OPTION...] PROGRAM [ARG...] the same, and report its bugs\n"
    "       margay profile [OPTION...] PROGRAM [ARG...] the same, and model it on a GPU\n"
    "       margay cc [OPTION...] FILE...             compile C, with its loops in parallel\n"
    "       margay stream [OPTION...] FILE            compile and run a StreamIt program\n"
    "       margay query [OPTION...] [FILE | -c SQL]  run SQL, or Datalog from a .dl or .logic "
    "file\n"
    "       margay ptx [OPTION...] FILE               show a file's PTX (see margay ptx --help)\n"
    "       margay devices [OPTION...]                what is there and what is missing\n"
    "       margay env [OPTION...]                    shell commands that make `run` unnecessary\n"
    "       margay --help | --version\n"
    "\n"
    "options of run, check, profile and env:\n"
    "  --device cpu|ref|gpu|auto  compile kernels (the default), interpret them, or use the GPU\n"
    "                     or both; gpu,cpu shows them as two devices           MARGAY_DEVICE\n"
    "  --threads N        worker threads (default: every usable core)          MARGAY_THREADS\n"
    "  --devices N        how many GPUs the program sees (default: 1)          MARGAY_DEVICES\n"
    "  --log              say how each kernel runs                             MARGAY_LOG=1\n"
    "  --perf-map         name compiled kernels for perf                       MARGAY_PERF_MAP=1\n"
    "  --shuffle SEED     run blocks and warps in a repeatable random order    MARGAY_SHUFFLE\n"
    "  --trace F          write a timeline of copies and launches              MARGAY_TRACE\n"
    "  --probes LIST      count inside kernels: blocks, branches, memory,\n"
    "                     processors, or your own probe's .ptx file            MARGAY_PROBES\n"
    "  --counts F         write each probe's count at each place               MARGAY_COUNTS\n"
    "\n"
    "options of check:\n"
    "  --kinds LIST       look only for these, or with a - in front not for these: out-of-bounds,\n"
    "                     misaligned, use-after-free, host-pointer, leak (together: memory),\n"
    "                     uninitialized, race, barrier\n"
    "  --strict           also report equal racing stores, and copies of unwritten memory to the "
    "host\n"
    "  --suppressions F   ignore the findings that match the lines KIND:PATTERN of this file\n"
    "  --json F           also write the findings as JSON\n"
    "  --sarif F          also write them as SARIF, for code review tools\n"
    "\n"
    "options of profile:\n"
    "  --gpu NAME         h100 (the default), h200, a100, rtx4090, t4, or a file that describes "
    "one\n"
    "  --json F           also write every figure as JSON\n"
    "  --html F           also write a page with the roofline, the source and the caches\n"
    "\n"
    "options of cc:\n"
    "  --target cuda|openmp  the default is cuda where there is a GPU; other flags go to cc\n"
    "  --explain          say what became of each loop nest, and predict its time\n"
    "  --emit F           keep the generated source\n"
    "  --exact            keep the order of floating-point reductions\n"
    "  --steady-votes     make a histogram's time on a GPU independent of its data\n"
    "  --gpu NAME         the GPU that predictions are for, as in profile\n"
    "\n"
    "options of stream:\n"
    "  --device cpu|ref|gpu|auto  where kernels run; auto is the GPU if there is one\n"
    "  --threads N        worker threads, as in run\n"
    "  --iterations N     stop after this many iterations of the steady state\n"
    "  --input F          read this, and not the FileReader's own file; - is standard input\n"
    "  --output F         write this, and not the FileWriter's own file; - is standard output\n"
    "  --rate N           samples a second, for a WAV file that is written\n"
    "  --emit F           keep the generated CUDA\n"
    "  --graph F          draw the graph before and after, for Graphviz or as .svg, .png or .pdf\n"
    "  --gpu NAME         the GPU that kernels are laid out for, as in profile\n"
    "  --without LIST     turn off some of: fusion, fission, indexing, shared, coalescing, "
    "helpers,\n"
    "                     padding, prefetch, unrolling; or all\n"
    "  --sequential       run it all as one plain C function, the reference\n"
    "  --exact            never fuse a product and a sum\n"
    "  --time             say where the time went\n"
    "\n"
    "options of query (and --device, --threads, --emit and --time, as in stream):\n"
    "  --data DIR         the folder whose .csv, .tsv and .tbl files are the tables (default: .)\n"
    "  --format table|csv|json  how results are printed\n"
    "  --explain          print each plan and its kernels, and run nothing\n"
    "  --without LIST     turn off fusion, fission or all\n"
    "  --memory N         use at most N MiB of the device's memory\n"
    "\n"
    "options of devices:\n"
    "  --calibrate        measure this machine's arithmetic and memory speeds, and keep them\n"
    "\n"
    "other variables:\n"
    "  MARGAY_CACHE       the folder for compiled code, or `off` (default: ~/.cache/margay)\n"
    "  MARGAY_CC          the C compiler that cc and stream run (default: cc)\n"
    "  MARGAY_PARALLEL    `always` or `never` overrides the cost model in a program from cc\n"
    "  MARGAY_JIT=always  compile every kernel, even for a launch that is quicker to interpret\n";

// Hands over to the program that stands beside this one as margay-COMMAND.
static int start_beside(int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    if (strcmp(argv[i], "--help") == 0) return cli_help();
  char name[32], path[PATH_MAX];
  snprintf(name, sizeof name, "bin/margay-%s", argv[0]);
  if (cli_in_own_tree(path, name)) execv(path, argv);
  return cli_fail(CLI_CANNOT_RUN, "cannot start %s: %s", name, strerror(errno));
}

static const struct {
  const char *name;
  int (*run)(int argc, char **argv);
} commands[] = {
    {"run", cli_run},     {"ptx", cli_ptx},         {"devices", cli_devices},
    {"env", cli_env},     {"check", cli_check},     {"profile", cli_profile},
    {"cc", start_beside}, {"stream", start_beside}, {"query", start_beside},
};

int cli_help(void) {
  fputs(usage, stdout);
  return 0;
}

static int dispatch(int argc, char **argv) {
  const char *name = argv[0];
  if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
    return cli_help();
  if (strcmp(name, "--version") == 0) {
    puts("margay " MARGAY_VERSION);
    return 0;
  }
  for (size_t i = 0; i < COUNT_OF(commands); i++)
    if (strcmp(name, commands[i].name) == 0) return commands[i].run(argc, argv);
  return cli_fail(CLI_USAGE, "unknown command '%s'; see margay --help", name);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs(usage, stderr);
    return CLI_USAGE;
  }
  int status = dispatch(argc - 1, argv + 1);
  if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0)
    return cli_fail(CLI_FAILED, "cannot write to standard output");
  return status;
}
