// Programs for gpu_test.py: subject NAME [NUMBER]. Each checks its own result against the host's.
#include <dlfcn.h>
#include <margay/place.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define CHECK(call) REQUIRE((call) == cudaSuccess)

using Words = std::vector<unsigned>;
constexpr int N = 1024, BYTES = N * sizeof(unsigned);

__host__ __device__ unsigned stir(unsigned x, int rounds) {
  for (int i = 0; i < rounds; i++) x = (x ^ x >> 15) * 0x2c1b3c6d + 1;
  return x;
}

__device__ unsigned table[N];

__global__ void mix(unsigned *out, const unsigned *a, const unsigned *b, int count, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = stir(a[i] + 3 * (b ? b[i] : 1), rounds);
}

struct Range {
  int step;
  unsigned *begin, *end;
};

__global__ void bump(Range range) {
  for (unsigned *p = range.begin + threadIdx.x; p < range.end; p += blockDim.x)
    *p += range.step + (range.end - range.begin);
}

__global__ void trade_with_table(unsigned *data) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned old = table[i];
  table[i] = data[i] + 1;
  data[i] ^= old;
}

__global__ void note_pointer(unsigned **list, int index, unsigned *pointer) {
  list[index] = pointer;
}

__global__ void add_through(unsigned **list, int to, int from) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  list[to][i] += list[from][i] / 2;
}

__global__ void wait_for(volatile unsigned *flag, unsigned *seen) {
  while (!*flag) continue;
  *seen = *flag;
}

static unsigned *make(const Words &words) {
  unsigned *memory;
  CHECK(cudaMalloc(&memory, BYTES));
  CHECK(cudaMemcpy(memory, words.data(), BYTES, cudaMemcpyHostToDevice));
  return memory;
}

static Words fetch(const unsigned *memory) {
  Words words(N);
  CHECK(cudaMemcpy(words.data(), memory, BYTES, cudaMemcpyDefault));
  return words;
}

// Random work on a few buffers, done on the device and on a model of it.
struct Game {
  static constexpr int BUFFERS = 6, PINNED = BUFFERS - 1;
  std::mt19937 random;
  std::vector<Words> model;
  bool has_table;
  Words model_table = Words(N);
  unsigned *memory[BUFFERS], **list;
  cudaStream_t streams[3], stream;
  cudaEvent_t baton;

  Game(unsigned seed, bool has_table)
      : random(seed), model(BUFFERS, Words(N, seed)), has_table(has_table) {
    for (auto &s : streams) CHECK(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
    stream = streams[0];
    CHECK(cudaEventCreateWithFlags(&baton, cudaEventDisableTiming));
    CHECK(cudaMalloc(&list, sizeof memory));
    for (int i = 0; i < PINNED; i++) memory[i] = make(model[i]);
    CHECK(cudaMallocHost(&memory[PINNED], BYTES));
    std::copy(model[PINNED].begin(), model[PINNED].end(), memory[PINNED]);
    if (has_table) CHECK(cudaMemcpyToSymbol(table, model_table.data(), BYTES));
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < BUFFERS; i++) note_pointer<<<1, 1, 0, stream>>>(list, i, memory[i]);
  }

  int below(int limit) {
    return random() % limit;
  }

  int pick() {
    return below(12) ? below(PINNED) : PINNED;
  }

  void launch(int to, int a, int b, int first, int count) {
    int rounds = below(4) ? 1 : 400, threads = below(2) ? 64 : 1024;
    // Now and then a long and narrow one, which later writers of its input are renamed around.
    if (below(40) == 0) count = 1, rounds = 200000, threads = 32;
    bool has_b = below(4);
    mix<<<(count + threads - 1) / threads, threads, 0, stream>>>(
        memory[to] + first, memory[a] + first, has_b ? memory[b] + first : nullptr, count, rounds);
    for (int i = first; i < first + count; i++)
      model[to][i] = stir(model[a][i] + 3 * (has_b ? model[b][i] : 1), rounds);
  }

  void rare_step(int to, int from) {
    static const char *const places[] = {"cpu", "gpu", "ref", "auto", "auto", "auto"};
    switch (below(5)) {
    case 0:
      add_through<<<N / 256, 256, 0, stream>>>(list, to, from);
      for (int i = 0; i < N; i++) model[to][i] += model[from][i] / 2;
      break;
    case 1: {
      cudaError_t status = margay_run_on(places[below(6)]);
      REQUIRE(status == cudaSuccess || status == cudaErrorInvalidDevice);
      break;
    }
    case 2:
      CHECK(cudaEventRecord(baton, stream));
      stream = streams[below(3)];
      CHECK(cudaStreamWaitEvent(stream, baton));
      break;
    case 3: {
      Words words(N);
      CHECK(cudaMemcpyAsync(words.data(), memory[to], BYTES, cudaMemcpyDefault, stream));
      CHECK(cudaStreamSynchronize(stream));
      REQUIRE(words == model[to]);
      break;
    }
    default:
      for (unsigned &word : model[to]) word = random();
      CHECK(cudaMemcpyAsync(memory[to], model[to].data(), BYTES, cudaMemcpyDefault, stream));
      if (to == PINNED) CHECK(cudaStreamSynchronize(stream));
    }
  }

  void step() {
    int to = pick(), from = pick(), first = below(2) ? 0 : below(N);
    int count = first ? 1 + below(N - first) : N, bytes = count * sizeof(unsigned);
    unsigned *target = memory[to] + first;
    int choice = below(16);
    if (choice < 9) {
      launch(to, from, pick(), first, count);
    } else if (choice == 9) {
      bump<<<1, 96, 0, stream>>>(Range{7, target, target + count});
      for (int i = first; i < first + count; i++) model[to][i] += 7 + count;
    } else if (choice == 10 && has_table) {
      trade_with_table<<<N / 128, 128, 0, stream>>>(memory[to]);
      for (int i = 0; i < N; i++) {
        unsigned old = model_table[i];
        model_table[i] = model[to][i] + 1;
        model[to][i] ^= old;
      }
    } else if (choice == 11) {
      CHECK(cudaMemsetAsync(target, from, bytes, stream));
      memset(&model[to][first], from, bytes);
    } else if (choice < 14 && to != from) {
      CHECK(cudaMemcpyAsync(target, memory[from] + first, bytes, cudaMemcpyDefault, stream));
      memcpy(&model[to][first], &model[from][first], bytes);
    } else {
      rare_step(to, from);
    }
  }

  void finish() {
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < BUFFERS; i++) REQUIRE(fetch(memory[i]) == model[i]);
    for (int i = 0; i < PINNED; i++) CHECK(cudaFree(memory[i]));
    CHECK(cudaFreeHost(memory[PINNED]));
    CHECK(cudaFree(list));
    for (auto s : streams) CHECK(cudaStreamDestroy(s));
    CHECK(cudaEventDestroy(baton));
  }
};

static void play_from(int first, int games) {
  for (int seed = first; seed < first + games; seed++) {
    Game game(seed, first == 0);
    for (int i = 0; i < 300; i++) game.step();
    game.finish();
  }
}

static void play(int games) {
  play_from(0, games);
}

static void play_in_threads(int games) {
  std::thread threads[3];
  for (int i = 0; i < 3; i++) threads[i] = std::thread(play_from, i * games, games);
  for (auto &thread : threads) thread.join();
}

// A long reader of `shared`, and then a writer of it that need not wait.
static void overlap(int rounds) {
  Words start(N, 5);
  unsigned *shared = make(start), *slow = make(start), *quick = make(start), expected = 5, last = 0;
  for (int i = 0; i < 6; i++) {
    mix<<<1, 32>>>(slow, shared, nullptr, 1, rounds);
    bump<<<1, 32>>>(Range{0, shared, shared + 1});
    trade_with_table<<<N / 128, 128>>>(quick);
    CHECK(cudaDeviceSynchronize());
    last = expected++;
  }
  REQUIRE(fetch(shared)[0] == expected && fetch(slow)[0] == stir(last + 3, rounds));
}

// The only way for the kernel to end is a copy in another stream to the buffer that it is reading.
static void release_waiter(int) {
  unsigned *flag = make(Words(N)), *seen = make(Words(N)), *word;
  CHECK(cudaMallocHost(&word, sizeof *word));
  *word = 9;
  cudaStream_t streams[2];
  for (auto &s : streams) CHECK(cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking));
  CHECK(cudaDeviceSynchronize());
  wait_for<<<1, 1, 0, streams[0]>>>(flag, seen);
  for (int i = 0; i < 300; i++) CHECK(cudaMemsetAsync(seen + 1, i, 4, streams[0]));
  REQUIRE(cudaStreamQuery(streams[0]) == cudaErrorNotReady);
  CHECK(cudaMemcpyAsync(flag, word, sizeof *word, cudaMemcpyHostToDevice, streams[1]));
  CHECK(cudaDeviceSynchronize());
  REQUIRE(fetch(seen)[0] == 9);
}

static void switch_places(int) {
  unsigned *data = make(Words(N, 1)), expected = 1;
  for (const char *place : {"gpu", "cpu", "gpu"}) {
    CHECK(margay_run_on(place));
    mix<<<N / 256, 256>>>(data, data, nullptr, N, 2);
    expected = stir(expected + 3, 2);
  }
  REQUIRE(margay_run_on("tpu") == cudaErrorInvalidDevice);
  REQUIRE(fetch(data) == Words(N, expected));
}

static void use_two_devices(int) {
  int count, is_peer;
  CHECK(cudaGetDeviceCount(&count));
  CHECK(cudaDeviceCanAccessPeer(&is_peer, 0, 1));
  REQUIRE(count == 2 && !is_peer);
  unsigned *data[2], *pinned, expected = 1;
  for (int d = 0; d < 2; d++) {
    CHECK(cudaSetDevice(d));
    data[d] = make(Words(N, 1));
  }
  CHECK(cudaMallocHost(&pinned, BYTES));
  std::fill_n(pinned, N, 4);
  for (int turn = 0; turn < 4; turn++) {
    int d = turn % 2;
    CHECK(cudaSetDevice(d));
    mix<<<N / 256, 256>>>(data[d], data[d], pinned, N, 1);
    CHECK(cudaMemcpyPeer(data[!d], !d, data[d], d, BYTES));
    expected = stir(expected + 12, 1);
  }
  REQUIRE(fetch(data[0]) == Words(N, expected) && fetch(data[1]) == Words(N, expected));
}

// Python clients load the driver by name, long after the runtime has started.
static void load_driver_late(int) {
  CHECK(cudaFree(nullptr));
  auto get_name = reinterpret_cast<int (*)(char *, int, int)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDeviceGetName"));
  char name[256];
  REQUIRE(get_name(name, sizeof name, 0) == 0 && strstr(name, "Margay gpu on ") == name);
}

// Three warps, of which the last has four lanes inside `count`. They read from one word further on.
static void be_counted(int rounds) {
  unsigned *in = make(Words(N, 1)), *out = make(Words(N));
  mix<<<1, 96>>>(out, in + 1, nullptr, 68, rounds);
  REQUIRE(fetch(out)[67] == stir(4, rounds));
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*run)(int);
  } cases[] = {{"play", play},
               {"threads", play_in_threads},
               {"overlap", overlap},
               {"waiter", release_waiter},
               {"switch", switch_places},
               {"two", use_two_devices},
               {"late", load_driver_late},
               {"counted", be_counted}};
  for (const auto &c : cases) {
    if (argc < 2 || strcmp(argv[1], c.name) != 0) continue;
    c.run(argc > 2 ? atoi(argv[2]) : 0);
    puts("ok");
    return 0;
  }
  return 2;
}
