#define SPIN(name)                                           \
  kernel void name(global float* values, int rounds) {       \
    float x = get_global_id(0);                              \
    for (int round = 0; round < rounds; ++round) x = x * 0.999f + 1; \
    values[get_global_id(0)] = x;                            \
  }
SPIN(first) SPIN(second) SPIN(third) SPIN(fourth) SPIN(fifth)
SPIN(renamed)
