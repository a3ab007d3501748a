// Work along one axis of an OUTER x LENGTH x INNER tensor. LANES work-items share each line. TASK says which work.
// A Number holds an element, and a Total their sum or product, which wraps for integers.
#define REDUCE_SUM 0
#define REDUCE_MEAN 1
#define REDUCE_PRODUCT 2
#define REDUCE_MAX 3
#define REDUCE_MIN 4
#define ARG_MAX 5
#define ARG_MIN 6
#define SOFTMAX 7
#define LOG_SOFTMAX 8
#define NORMALISE 9
#define RUNNING_SUM 10
#define RUNNING_PRODUCT 11

#define plus(a, b) ((a) + (b))
#define times(a, b) ((a) * (b))

#if LANES > 1
#define ACROSS_LANES(type, value, combine)                      \
  for (int distance = LANES / 2; distance > 0; distance /= 2) { \
    shared[get_local_id(0)] = value;                            \
    barrier(CLK_LOCAL_MEM_FENCE);                               \
    const type other = shared[get_local_id(0) ^ distance];      \
    value = combine(value, other);                              \
    barrier(CLK_LOCAL_MEM_FENCE);                               \
  }
#else
#define ACROSS_LANES(type, value, combine)
#endif

// This lets a CPU's compiler reorder a sum.
#if GPU_FORM
#define IN_ANY_ORDER
#else
#define IN_ANY_ORDER VECTORISED
#endif

// This has a GPU's work-item read several elements at a time.
#if GPU_FORM
#define SEVERAL_AT_A_TIME _Pragma("unroll 8")
#else
#define SEVERAL_AT_A_TIME
#endif

// Runs `statement` for each element `v` of this lane's share of the line from `begin` up to `end`.
#define FOR_ELEMENTS(begin, end, statement)    \
  SEVERAL_AT_A_TIME for (int i = begin; i < end; i += LANES) {   \
    const Number v = AT(x, start + i * INNER); \
    statement;                                 \
  }

#define COMBINE_LINE(type, result, initial, combine)      \
  type result = initial;                                  \
  FOR_ELEMENTS(lane, LENGTH, result = combine(result, v)) \
  ACROSS_LANES(type, result, combine)

// Of `term`, an expression in `v`. Short blocks are summed plainly, which is fast, and their sums exactly.
#define BLOCK (GPU_FORM ? 64 * LANES : 256)
#define SUM_OF_LINE(result, term)                                               \
  Total result = 0, result##_lost = 0;                                          \
  for (int block = lane; block < LENGTH; block += BLOCK) {                      \
    Total part = 0;                                                             \
    IN_ANY_ORDER FOR_ELEMENTS(block, min(block + BLOCK, LENGTH), part += term)  \
    ADD_EXACTLY(Total, result, part, result##_lost)                             \
  }                                                                             \
  ACROSS_LANES(Total, result, plus)

#define STORE_LINE(term) \
  if (is_real) FOR_ELEMENTS(lane, LENGTH, PUT(y, start + i * INNER, term))
#define STORE_RESULT(value) \
  if (is_real && lane == 0) PUT(y, line, value);

KERNEL {
#if LANES > 1
  local Number shared[GROUP_SIZE];
#endif
  // Spare work-items repeat the last line, because all must reach the barriers.
  const bool is_real = get_global_id(0) / LANES < OUTER * INNER;
  const int line = is_real ? get_global_id(0) / LANES : OUTER * INNER - 1;
  const int lane = get_global_id(0) % LANES;
  const int start = line / INNER * LENGTH * INNER + line % INNER;

#if TASK == REDUCE_SUM || TASK == REDUCE_MEAN
  SUM_OF_LINE(sum, v)
  STORE_RESULT(TASK == REDUCE_MEAN ? (Number)sum / LENGTH : (Number)sum)
#elif TASK == REDUCE_PRODUCT
  COMBINE_LINE(Total, product, 1, times)
  STORE_RESULT(product)
#elif TASK == REDUCE_MAX || TASK == ARG_MAX
  COMBINE_LINE(Number, extreme, LOWEST, larger)
#elif TASK == REDUCE_MIN || TASK == ARG_MIN
  COMBINE_LINE(Number, extreme, HIGHEST, smaller)
#elif TASK == NORMALISE && CENTRES
  // The mean is kept as a distance from the first element. Its rounding is then small beside the deviation, and not
  // just beside the values.
  const Number origin = AT(x, start);
  SUM_OF_LINE(sum, v - origin)
  const Number mean = sum / LENGTH;
  SUM_OF_LINE(squares, (v - origin - mean) * (v - origin - mean))
  const Number factor = 1 / sqrt(squares / LENGTH + EPSILON);
  STORE_LINE(FINISH((v - origin - mean) * factor, line, i))
#elif TASK == NORMALISE
  SUM_OF_LINE(squares, v * v)
  const Number factor = 1 / sqrt(squares / LENGTH + EPSILON);
  STORE_LINE(FINISH(v * factor, line, i))
#elif TASK == SOFTMAX || TASK == LOG_SOFTMAX
  COMBINE_LINE(Number, most, LOWEST, larger)
  SUM_OF_LINE(sum, exp(v - most))
  const Number log_sum = log(sum);
  STORE_LINE(TASK == SOFTMAX ? exp(v - most) / sum : v - most - log_sum)
#else
  // Each lane takes a stretch of the line, and begins with the total of the stretches before it.
#define POSITION(step) (start + (REVERSES ? LENGTH - 1 - (step) : (step)) * INNER)
#if TASK == RUNNING_SUM
#define TAKE(v) ADD_EXACTLY(Total, total, (Total)(v), lost)
#else
#define TAKE(v) total *= (Total)(v);
#endif
  const int stretch = (LENGTH + LANES - 1) / LANES, end = min((lane + 1) * stretch, LENGTH);
  Total total = TASK == RUNNING_PRODUCT, lost = 0;
#if LANES > 1
  for (int step = lane * stretch; step < end; ++step) TAKE((Number)AT(x, POSITION(step)))
  shared[get_local_id(0)] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  total = TASK == RUNNING_PRODUCT, lost = 0;
  for (int before = 0; before < lane; ++before) TAKE(shared[get_local_id(0) - lane + before])
#endif
  for (int step = lane * stretch; step < end && is_real; ++step) {
    const Total before = total;
    TAKE((Number)AT(x, POSITION(step)))
    PUT(y, POSITION(step), EXCLUDES ? before : total);
  }
#endif

#if TASK == REDUCE_MAX || TASK == REDUCE_MIN
  STORE_RESULT(extreme)
#elif TASK == ARG_MAX || TASK == ARG_MIN
#if LANES > 1
  local int positions[GROUP_SIZE];
#define shared positions
#endif
  // Negative for the last one, so that the least wins either way.
  int found = INT_MAX;
  FOR_ELEMENTS(lane, LENGTH, if (v == extreme || v != v) found = min(found, TAKES_LAST ? -i : i))
  ACROSS_LANES(int, found, min)
  STORE_RESULT(abs(found))
#endif
}
