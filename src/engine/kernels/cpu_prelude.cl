// What kernels in the form for a CPU may also use.

// For a loop whose turns are independent, but for sums, which may be reordered.
#if defined(__x86_64__) || defined(__aarch64__)
#define VECTORISED _Pragma("clang loop vectorize_width(16) interleave_count(1)")
#else
#define VECTORISED
#endif

// Sixteen elements from any position.
#define LOAD_SIXTEEN(x, i) PASTE(SIXTEEN_, x##_format)((x + (i)))
#define SIXTEEN_PLAIN(at) vload16(0, at)
#define SIXTEEN_HALF(at) vload_half16(0, (global const half*)at)
#define SIXTEEN_BFLOAT(at) as_float16(convert_uint16(vload16(0, at)) << 16)
#define LANE_NUMBERS ((int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

// Of sixteen float16. Each round moves one bit of an element's position from its lane to its row.
#define TRANSPOSE(rows)                                                         \
  UNROLLED(round, 4) {                                                          \
    float16 before[16];                                                         \
    UNROLLED(i_, 16) before[i_] = rows[i_];                                     \
    UNROLLED(i_, 8) {                                                           \
      rows[i_] = (float16)(before[2 * i_].even, before[2 * i_ + 1].even);       \
      rows[8 + i_] = (float16)(before[2 * i_].odd, before[2 * i_ + 1].odd);     \
    }                                                                           \
  }

// A driver's exp, erf and tanh are calls, which keep a loop from using vectors. These are plain arithmetic, and are within
// 3 units of the last place. The polynomials of erf and tanh are minimax fits over the ranges that they serve.
#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Adding 1.5 * 2^23 rounds to a whole number n, and e^x is 2^n * e^r. 2^n comes in halves, so that it never overflows alone.
#define DEFINE_EXP(name, Floats, Bits)                                                                          \
  ALWAYS_INLINE Floats name(Floats x) {                                                                         \
    x = x < -104 ? (Floats)-104 : x > 89 ? (Floats)89 : x;                                                      \
    const Floats shifted = x * 1.44269504f + 0x1.8p23f, n = shifted - 0x1.8p23f;                                \
    const Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;                                                 \
    const Floats tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));                    \
    const Bits exponents = as_##Bits(shifted) - (0x4b400000u - 2 * 127), first = exponents >> 1;                \
    return (1 + (r + r * r * (0.5f + r * (1.0f / 6 + r * tail)))) * as_##Floats(first << 23) *                  \
           as_##Floats((exponents - first) << 23);                                                              \
  }
DEFINE_EXP(inline_exp, float, uint)
DEFINE_EXP(exp_of_sixteen, float16, uint16)

ALWAYS_INLINE float inline_erf(float x) {
  const float size = x < 0 ? -x : x, s = x * x, t = size > 4 ? 3 : size - 1;
  const float near = 1.12837917f + s * (-0.376126271f + s * (0.112836002f + s * (-0.0268544445f +
                     s * (0.00518953509f + s * (-0.000802083862f + s * 7.88910948e-05f)))));
  const float far = 1 - inline_exp(-1.84960552f + t * (-2.63896682f + t * (-0.843118334f + t * (-0.0415006984f +
                                   t * (0.00989090994f + t * (-0.00182617723f + t * 0.000185577878f))))));
  return size < 1 ? x * near : x < 0 ? -far : far;
}

ALWAYS_INLINE float inline_tanh(float x) {
  const float size = x < 0 ? -x : x, s = x * x, far = 1 - 2 / (inline_exp(2 * size) + 1);
  const float near = 1 + s * (-0.333332851f + s * (0.133317294f + s * (-0.0537718441f + s * (0.0207635765f - s * 0.00586320567f))));
  return size < 0.6f ? x * near : x < 0 ? -far : far;
}

// Overloads, so that doubles and vectors go on using the driver's, whose names may be macros.
#define OVERLOAD(name, type, function) ALWAYS_INLINE __attribute__((overloadable)) type chosen_##name(type x) { return function(x); }
#define OVERLOAD_ALL(type) OVERLOAD(exp, type, exp) OVERLOAD(erf, type, erf) OVERLOAD(tanh, type, tanh)
OVERLOAD(exp, float, inline_exp) OVERLOAD(erf, float, inline_erf) OVERLOAD(tanh, float, inline_tanh)
OVERLOAD_ALL(float2) OVERLOAD_ALL(float3) OVERLOAD_ALL(float4) OVERLOAD_ALL(float8) OVERLOAD_ALL(float16)
#ifdef cl_khr_fp64
OVERLOAD_ALL(double)
#endif
#undef exp
#undef erf
#undef tanh
#define exp chosen_exp
#define erf chosen_erf
#define tanh chosen_tanh
