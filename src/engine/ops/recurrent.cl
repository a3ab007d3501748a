// A work-group takes one sequence in one direction through all its steps. The inputs' share of the gates is in `x`,
// with the biases; `r` is HIDDEN x GATES * HIDDEN for each direction. GATES is 1 for RNN, 3 for GRU and 4 for LSTM.
#define WIDTH (GATES * HIDDEN)
#define EACH(j, begin, end) for (int j = begin + (int)get_local_id(0); j < end; j += GROUP_SIZE)
#if GROUP_SIZE > 1
#define MEET barrier(CLK_GLOBAL_MEM_FENCE);
#else
#define MEET
#endif

// `how` is a position in recurrent.cpp's kActivations, alpha and beta.
static inline Number activate(Number v, global const float* how) {
  const Number alpha = how[1], beta = how[2];
  switch ((int)how[0]) {
    case 0: return 1 / (1 + exp(-v));
    case 1: return tanh(v);
    case 2: return larger(v, 0);
    case 3: return alpha * v + beta;
    case 4: return v < 0 ? alpha * v : v;
    case 5: return v > alpha ? v : 0;
    case 6: return alpha * tanh(beta * v);
    case 7: return clamp(alpha * v + beta, (Number)0, (Number)1);
    case 8: return v < 0 ? alpha * expm1(v) : v;
    case 9: return v / (1 + fabs(v));
    default: return larger(v, 0) + log1p(exp(-fabs(v)));
  }
}
#define GATE(number, v) activate(clamp(v, -(Number)CLIP, (Number)CLIP), activations + 3 * number)

// The columns from `begin` up to `end` of `vector` times r.
#if GPU_FORM
#define RECUR(vector, begin, end)                                       \
  EACH(j, begin, end) {                                                 \
    Number sum = 0;                                                     \
    for (int k = 0; k < HIDDEN; ++k) sum += vector[k] * r[k * WIDTH + j]; \
    sums[j] = sum;                                                      \
  }                                                                     \
  MEET
#else
#define RECUR(vector, begin, end)                                \
  EACH(j, begin, end) sums[j] = 0;                               \
  for (int k = 0; k < HIDDEN; ++k) {                             \
    const Number factor = vector[k];                             \
    EACH(j, begin, end) sums[j] += factor * (r + k * WIDTH)[j];  \
  }
#endif

KERNEL {
  const int line = get_group_id(0), direction = line / BATCH, image = line % BATCH;
  const int length = clamp(lengths[image], 0, STEPS);
  if (length != lengths[image] && get_local_id(0) == 0) FAIL(BAD_LENGTH, lengths[image]);
  global Number* const h = last_h + line * HIDDEN;
  global Number* const c = last_c + line * HIDDEN;  // For GRU, h after its reset gate.
  global Number* const sums = work + line * WIDTH;
  r += direction * HIDDEN * WIDTH;
  extra += direction * 3 * HIDDEN;  // LSTM's peepholes, or GRU's recurrent biases.
  activations += direction * 9;
  EACH(j, 0, HIDDEN) h[j] = first_h[line * HIDDEN + j], c[j] = first_c[line * HIDDEN + j];
  MEET

  for (int step = 0; step < length; ++step) {
    const int time = direction == BACKWARD ? length - 1 - step : step;
    global const Number* const given = x + ((time * BATCH + image) * DIRECTIONS + direction) * WIDTH;
#define SUM(gate) (given[gate * HIDDEN + j] + sums[gate * HIDDEN + j])
#if GATES == 3 && !RESETS_LAST
    RECUR(h, 0, 2 * HIDDEN)
    EACH(j, 0, HIDDEN) c[j] = GATE(0, SUM(1)) * h[j];
    MEET
    RECUR(c, 2 * HIDDEN, WIDTH)
#else
    RECUR(h, 0, WIDTH)
#endif
    EACH(j, 0, HIDDEN) {
#if GATES == 1
      h[j] = GATE(0, SUM(0));
#elif GATES == 3
      const Number update = GATE(0, SUM(0)), recurrent = sums[2 * HIDDEN + j] + extra[2 * HIDDEN + j];
      h[j] = (1 - update) * GATE(1, given[2 * HIDDEN + j] + (RESETS_LAST ? GATE(0, SUM(1)) : 1) * recurrent) + update * h[j];
#else
      const Number input = GATE(0, SUM(0) + extra[j] * c[j]);
      const Number forget = FORGETS_INPUT ? 1 - input : GATE(0, SUM(2) + extra[2 * HIDDEN + j] * c[j]);
      c[j] = forget * c[j] + input * GATE(1, SUM(3));
      h[j] = GATE(0, SUM(1) + extra[HIDDEN + j] * c[j]) * activate(c[j], activations + 6);
#endif
      y[(time * DIRECTIONS * BATCH + line) * HIDDEN + j] = h[j];
    }
    MEET
  }
  for (int time = length; time < STEPS; ++time) EACH(j, 0, HIDDEN) y[(time * DIRECTIONS * BATCH + line) * HIDDEN + j] = 0;
}
