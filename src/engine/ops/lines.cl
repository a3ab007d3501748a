// Work along one axis of an OUTER x LENGTH x INNER tensor. LANES work-items share each line. TASK says which work.
#define REDUCE_SUM 0
#define REDUCE_MEAN 1
#define REDUCE_MAX 2
#define SOFTMAX 3
#define LOG_SOFTMAX 4
#define INSTANCE_NORM 5

float plus(float a, float b) { return a + b; }

#if LANES > 1
#define ACROSS_LANES(value, combine)                                                             \
  for (int distance = LANES / 2; distance > 0; distance /= 2) {                                  \
    shared[get_local_id(0)] = value;                                                             \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                \
    value = combine(value, shared[get_local_id(0) ^ distance]);                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                \
  }
#else
#define ACROSS_LANES(value, combine)
#endif

// Runs `statement` for each element `v` of this lane's share of the line from `begin` up to `end`.
#define FOR_ELEMENTS(begin, end, statement)   \
  for (int i = begin; i < end; i += LANES) {  \
    const float v = x[start + i * INNER];     \
    statement;                                \
  }

#define LARGEST_OF_LINE(result)                             \
  float result = -INFINITY;                                 \
  FOR_ELEMENTS(lane, LENGTH, result = larger(result, v))    \
  ACROSS_LANES(result, larger)

// Of `term`, an expression in `v`. Short blocks are summed plainly, which is fast, and their sums exactly.
#define SUM_OF_LINE(result, term)                                         \
  float result = 0, result##_lost = 0;                                    \
  for (int block = lane; block < LENGTH; block += 64 * LANES) {           \
    float part = 0;                                                       \
    FOR_ELEMENTS(block, min(block + 64 * LANES, LENGTH), part += term)    \
    result = add_exactly(result, part, &result##_lost);                   \
  }                                                                       \
  ACROSS_LANES(result, plus)

#define STORE_LINE(term)                                   \
  for (int i = lane; i < LENGTH && is_real; i += LANES) {  \
    const float v = x[start + i * INNER];                  \
    y[start + i * INNER] = term;                           \
  }

KERNEL(INPUT x, OUTPUT y PARAMETERS) {
#if LANES > 1
  local float shared[GROUP_SIZE];
#endif
  // Spare work-items repeat the last line, because all must reach the barriers.
  const bool is_real = get_global_id(0) / LANES < OUTER * INNER;
  const int line = is_real ? get_global_id(0) / LANES : OUTER * INNER - 1;
  const int lane = get_global_id(0) % LANES;
  const int start = line / INNER * LENGTH * INNER + line % INNER;

#if TASK == REDUCE_SUM || TASK == REDUCE_MEAN
  SUM_OF_LINE(sum, v)
  if (is_real && lane == 0) y[line] = TASK == REDUCE_MEAN ? sum / LENGTH : sum;
#elif TASK == REDUCE_MAX
  LARGEST_OF_LINE(most)
  if (is_real && lane == 0) y[line] = most;
#elif TASK == INSTANCE_NORM
  // The mean is kept as a distance from the first element. Its rounding is then small beside the deviation, and not
  // just beside the values.
  const float origin = x[start];
  SUM_OF_LINE(sum, v - origin)
  const float mean = sum / LENGTH;
  SUM_OF_LINE(squares, (v - origin - mean) * (v - origin - mean))
  const float factor = scale[line % CHANNELS] / sqrt(squares / LENGTH + EPSILON);
  STORE_LINE((v - origin - mean) * factor + shift[line % CHANNELS])
#else
  LARGEST_OF_LINE(most)
  SUM_OF_LINE(sum, exp(v - most))
  const float log_sum = log(sum);
  STORE_LINE(TASK == SOFTMAX ? exp(v - most) / sum : v - most - log_sum)
#endif
}
