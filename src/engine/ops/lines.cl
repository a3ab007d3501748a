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

// Combines `term`, an expression in the element `v`, over the line. Blocks keep a long sum accurate.
#define OVER_LINE(result, combine, neutral, term)                                               \
  float result = neutral;                                                                       \
  for (int block = lane; block < LENGTH; block += 256 * LANES) {                                \
    float part = neutral;                                                                       \
    for (int i = block; i < min(block + 256 * LANES, LENGTH); i += LANES) {                     \
      const float v = x[start + i * INNER];                                                     \
      part = combine(part, term);                                                               \
    }                                                                                           \
    result = combine(result, part);                                                             \
  }                                                                                             \
  ACROSS_LANES(result, combine)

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
  OVER_LINE(sum, plus, 0, v)
  if (is_real && lane == 0) y[line] = TASK == REDUCE_MEAN ? sum / LENGTH : sum;
#elif TASK == REDUCE_MAX
  OVER_LINE(most, larger, -INFINITY, v)
  if (is_real && lane == 0) y[line] = most;
#elif TASK == INSTANCE_NORM
  OVER_LINE(sum, plus, 0, v)
  const float mean = sum / LENGTH;
  OVER_LINE(squares, plus, 0, (v - mean) * (v - mean))
  const float factor = scale[line % CHANNELS] / sqrt(squares / LENGTH + EPSILON);
  STORE_LINE((v - mean) * factor + shift[line % CHANNELS])
#else
  OVER_LINE(most, larger, -INFINITY, v)
  OVER_LINE(sum, plus, 0, exp(v - most))
  const float log_sum = log(sum);
  STORE_LINE(TASK == SOFTMAX ? exp(v - most) / sum : v - most - log_sum)
#endif
}
