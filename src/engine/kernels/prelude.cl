// What every kernel may use. Before it come the definitions that KernelCall writes.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define VECTOR(type, n) PASTE(type, n)
#define CONVERT(type, n, value) PASTE(convert_, VECTOR(type, n))(value)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < count; ++i)

// As ONNX's Max and Min, and unlike fmax and fmin, these pass NaN on. They take their operands several times.
#define larger(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))
#define smaller(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))

// Kahan's summation, whose error does not grow with the number of terms. `lost` begins as 0.
#define ADD_EXACTLY(type, sum, term, lost)                \
  {                                                       \
    const type whole = (term) + lost, next = sum + whole; \
    lost = next - next == 0 ? whole - (next - sum) : 0;   \
    sum = next;                                           \
  }

static inline ushort to_bfloat(float value) {
  return isnan(value) ? 0x7fc0 : (as_uint(value) + 0x7fff + (as_uint(value) >> 16 & 1)) >> 16;
}
static inline float round_to_bfloat16(float value) { return as_float((uint)to_bfloat(value) << 16); }
static inline float round_to_float16(float value) {
  ushort bits;
  vstore_half(value, 0, (half*)&bits);
  return vload_half(0, (half*)&bits);
}

static inline long whole_power(long base, long exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  ulong result = 1;
  for (ulong factor = base, rest = exponent; rest != 0; rest /= 2, factor *= factor) result *= rest % 2 != 0 ? factor : 1;
  return result;
}

// Element i of the buffer x, whatever its type: a float if that is float16 or bfloat16. AT_VECTOR gives n elements, and
// PUT_QUAD stores a float4, from an i that is a multiple of their number. LOAD reads through another pointer into x.
#define LOAD(x, pointer, i) PASTE(LOAD_, x##_format)(pointer, (i))
#define AT(x, i) LOAD(x, x, i)
#define AT_VECTOR(n, x, i) PASTE(VECTOR_, x##_format)(n, x##_stored, (x + (i)))
#define PUT(y, i, value) PASTE(PUT_, y##_format)(y, (i), (value))
#define PUT_QUAD(y, i, value) PASTE(QUAD_, y##_format)((y + (i)), (value))

#define LOAD_PLAIN(x, i) x[i]
#define LOAD_HALF(x, i) vload_half(i, (global const half*)x)
#define LOAD_BFLOAT(x, i) as_float((uint)x[i] << 16)
#define LOAD_UINT4(x, i) (x[i / 2] >> i % 2 * 4 & 15)
#define LOAD_INT4(x, i) ((LOAD_UINT4(x, i) ^ 8) - 8)
#define VECTOR_PLAIN(n, stored, at) (*(global const VECTOR(stored, n)*)at)
#if GPU_FORM
// NVIDIA's vloada_half reads its elements one by one.
static inline float4 halves4(global const ushort* at) {
  const uint2 bits = *(global const uint2*)at;
  return vload_half4(0, (const half*)&bits);
}
static inline float8 widened(uint4 bits) { return vload_half8(0, (const half*)&bits); }
static inline float8 halves8(global const ushort* at) { return widened(*(global const uint4*)at); }
#define VECTOR_HALF(n, stored, at) PASTE(halves, n)(at)
#else
#define VECTOR_HALF(n, stored, at) PASTE(vloada_half, n)(0, (global const half*)at)
#endif
#define VECTOR_BFLOAT(n, stored, at) PASTE(as_float, n)(CONVERT(uint, n, VECTOR_PLAIN(n, stored, at)) << 16)
#define PUT_PLAIN(y, i, value) (y[i] = value)
#define PUT_HALF(y, i, value) vstore_half((float)value, i, (global half*)y)
#define PUT_BFLOAT(y, i, value) (y[i] = to_bfloat(value))
#define QUAD_PLAIN(at, value) (*(global float4*)at = value)
#define QUAD_HALF(at, value) vstorea_half4(value, 0, (global half*)at)
#define QUAD_BFLOAT(at, value) \
  (*(global ushort4*)at = (ushort4)(to_bfloat(value.x), to_bfloat(value.y), to_bfloat(value.z), to_bfloat(value.w)))

// A run is eight neighbours, from a position that is a multiple of eight. These take it as an array.
#define PUT_RUN(y, i, run) PASTE(RUN_, y##_format)(y##_stored, (y + (i)), run)
#define RUN_AS(type, run) \
  (VECTOR(type, 8))((type)run[0], (type)run[1], (type)run[2], (type)run[3], (type)run[4], (type)run[5], (type)run[6], (type)run[7])
#define RUN_PLAIN(stored, at, run) *(global VECTOR(stored, 8)*)at = RUN_AS(stored, run);
#define RUN_BFLOAT(stored, at, run) UNROLLED(lane, 8) at[lane] = to_bfloat(run[lane]);
#define RUN_HALF(stored, at, run)                     \
  {                                                   \
    uint4 bits;                                       \
    vstore_half8(RUN_AS(float, run), 0, (half*)&bits); \
    *(global uint4*)at = bits;                        \
  }
// Applies the epilogue, and stores the results if `is_stored`. Its reads come first, and need no branch.
#define FINISH_RUN(y, run, row, column, is_stored)                          \
  {                                                                         \
    Finished finished[8];                                                   \
    finish(run, finished, row, column, ARGUMENTS);                          \
    if (is_stored) PUT_RUN(y, (row) * FINISH_COLUMNS + (column), finished) \
  }

// Fails the run, and gives 0. The first fault of a run is the one that is reported: see KernelCall::fault.
#define FAIL(code, number) note_fault(fault_record, run_number, code, number)
static inline int note_fault(global int* record, int run, int code, long number) {
  if (atomic_xchg(record, run) == run) return 0;
  record[1] = code;
  *(global long*)(record + 2) = number;
  return 0;
}

// Oclgrind cannot run what inlining a function with `restrict` leaves behind.
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void NAME(PARAMETER_LIST(restrict))
// For one that uses AWAIT_EARLIER_KERNELS. With `restrict`, a compiler could move its other reads ahead too.
#define KERNEL_THAT_READS_AHEAD kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void NAME(PARAMETER_LIST())
#define HELPER_PARAMETERS PARAMETER_LIST()

// Runs the statement after it for this work-item's share of ROWS x COLUMNS: see KernelCall::launch_for_each.
#if GPU_FORM
#define FOR_EACH(row, column)                                                                          \
  for (int item = get_global_id(0), row = item / COLUMNS, column = item % COLUMNS; item < ROWS * COLUMNS; \
       item = INT_MAX)
#else
#define FOR_EACH(row, column)                                                                                   \
  for (int row = get_global_id(1), column = get_global_id(0) * STRETCH, stop = min(column + STRETCH, COLUMNS); \
       column < stop; ++column)
#endif
