// How matrices_*.cl read `b` to multiply BATCH matrices of HEIGHT x DEPTH by as many of DEPTH x WIDTH. It is in panels
// of UNITS x 16 columns. A unit is one step of depth or, for integers of BITS bits, a word that holds several.
#define PANELS ((WIDTH + 15) / 16)
#define Sum4 VECTOR(Sum, 4)
#define Sum16 VECTOR(Sum, 16)

// FETCH_UNIT declares what n columns from `first` on need of a unit, and UNIT_STEP gives their values at one step of it.
#if BITS == 0
#define UNIT_STEPS 1
#define FETCH_UNIT(n, panel, unit, first) const VECTOR(Sum, n) plain = CONVERT(Sum, n, AT_VECTOR(n, b, ((panel) * DEPTH + (unit)) * 16 + (first)));
#define UNIT_STEP(n, step) plain
#else
#define UNIT_STEPS (32 / BITS)
#define OF_BLOCK(n, x, panel, unit, first) AT_VECTOR(n, x, ((panel) * (DEPTH / BLOCK) + (unit) / (BLOCK / UNIT_STEPS)) * 16 + (first))
#if HAS_ZEROS
#define ZEROS(n, panel, unit, first) OF_BLOCK(n, zeros, panel, unit, first)
#else
#define ZEROS(n, panel, unit, first) (float)(1 << (BITS - 1))
#endif
#define FETCH_UNIT(n, panel, unit, first)                                                   \
  const VECTOR(uint, n) words = AT_VECTOR(n, b, ((panel) * UNITS + (unit)) * 16 + (first)); \
  const VECTOR(float, n) scale = OF_BLOCK(n, scales, panel, unit, first), shift = -scale * ZEROS(n, panel, unit, first);
#define UNIT_STEP(n, step) (CONVERT(float, n, PASTE(as_int, n)(words >> (step) * BITS & (1 << BITS) - 1)) * scale + shift)
#endif
#define UNITS (DEPTH / UNIT_STEPS)
