// Integer edge cases: high products, division, wide shifts, bit fields, permutes, carries, dot
// products.
#include "../common.h"

constexpr int V = 16, PAIRS = V * V, OPS = 24;

#define PTX2(op, a, b)                                                                             \
  [&] {                                                                                            \
    u32 r;                                                                                         \
    asm(op " %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b));                                             \
    return r;                                                                                      \
  }()
#define PTX3(op, a, b, c)                                                                          \
  [&] {                                                                                            \
    u32 r;                                                                                         \
    asm(op " %0, %1, %2, %3;" : "=r"(r) : "r"(a), "r"(b), "r"(c));                                 \
    return r;                                                                                      \
  }()

__device__ u64 pack(u32 hi, u32 lo) {
  return u64(hi) << 32 | lo;
}

__global__ void evaluate(const u32 *values, u64 *out) {
  u32 a = values[threadIdx.x], b = values[threadIdx.y],
      c = values[(threadIdx.x * 5 + threadIdx.y * 3 + 1) % V];
  int sa = a, sb = b;
  u64 x = pack(a, c), y = pack(b >> threadIdx.x, b), shifted;
  u32 position = b & 63, length = c & 63, lo, hi, top;
  u64 *slot = out + threadIdx.y * V + threadIdx.x;
  auto put = [&](u64 v) { *slot = v, slot += PAIRS; };

  put(pack(__mulhi(sa, sb), __umulhi(a, b)));
  put(__umul64hi(x, y) * 3 + __mul64hi(x, y));
  put(pack(__mul24(sa, sb), __umul24(a, b)));
  put(b ? pack(a / b, a % b) : 0);
  put(sb && !(a == 0x80000000u && sb == -1) ? pack(sa / sb, sa % sb) : 0);
  put(y ? x / y * 31 + x % y : 0);
  put(y && y != ~0ull ? u64(i64(x) / i64(y)) * 31 + u64(i64(x) % i64(y)) : 0);
  put(pack(PTX2("shl.b32", a, b), PTX2("shr.u32", a, b)));
  put(PTX2("shr.s32", a, b));
  asm("shr.s64 %0, %1, %2;" : "=l"(shifted) : "l"(x), "r"(b & 127));
  put(shifted);
  asm("shl.b64 %0, %1, %2;" : "=l"(shifted) : "l"(x), "r"(b & 127));
  put(shifted);
  put(pack(PTX3("bfe.u32", a, position, length), PTX3("bfe.s32", a, position, length)));
  asm("bfi.b32 %0, %1, %2, %3, %4;" : "=r"(lo) : "r"(a), "r"(~c), "r"(position), "r"(length));
  put(lo);
  put(pack(PTX3("prmt.b32", a, c, b), __byte_perm(a, c, b & 0x7777)));
  put(pack(PTX3("prmt.b32.f4e", a, c, b), PTX3("prmt.b32.rc8", a, c, b)));
  put(pack(__funnelshift_l(a, c, b), __funnelshift_r(a, c, b)));
  put(pack(__funnelshift_lc(a, c, b), __funnelshift_rc(a, c, b)));
  asm("add.cc.u32 %0, %3, %4; addc.cc.u32 %1, %4, %5; addc.u32 %2, 0, 0;"
      : "=&r"(lo), "=&r"(hi), "=&r"(top)
      : "r"(a), "r"(b), "r"(c));
  put(pack(hi, lo) * 3 + top);
  asm("sub.cc.u32 %0, %3, %4; subc.cc.u32 %1, %4, %5; subc.u32 %2, 0, 0;"
      : "=&r"(lo), "=&r"(hi), "=&r"(top)
      : "r"(a), "r"(b), "r"(c));
  put(pack(hi, lo) * 3 + top);
  asm("mad.lo.cc.u32 %0, %2, %3, %4; madc.hi.u32 %1, %2, %3, 0;"
      : "=&r"(lo), "=&r"(hi)
      : "r"(a), "r"(b), "r"(c));
  put(pack(hi, lo));
  put(pack(__dp4a(sa, sb, int(c)), __dp4a(a, b, c)));
  put(pack(__dp2a_lo(sa, sb, int(c)), __dp2a_hi(a, b, c)));
  put(pack(__brev(a), __clz(sa) | __popcll(x) << 8 | __ffs(sb) << 16 | __clzll(y) << 24));
  put(pack(PTX2("add.sat.s32", a, b), __vaddus4(a, b) ^ __usad(a, b, c)));
}

int main() {
  Buffer<u32> values(std::vector<u32>{0, 1, 2, 7, 31, 32, 33, 64, 255, 0x8000, 0x00ffffff,
                                      0x7fffffff, 0x80000000, 0x9abc5e61, 0xfffffff9, 0xffffffff});
  Buffer<u64> out(OPS * PAIRS);
  evaluate<<<1, dim3(V, V)>>>(values, out);
  SYNC();
  print_rows({"mulhi 32",
              "mulhi 64",
              "mul24",
              "div/rem u32",
              "div/rem s32",
              "div/rem u64",
              "div/rem s64",
              "shl/shr u32",
              "shr s32",
              "shr s64",
              "shl b64",
              "bfe",
              "bfi",
              "prmt",
              "prmt modes",
              "funnel wrap",
              "funnel clamp",
              "add with carry",
              "subtract with borrow",
              "multiply-add with carry",
              "dp4a",
              "dp2a",
              "brev/clz/popc/ffs",
              "saturating add/sad"},
             out.host());
}
