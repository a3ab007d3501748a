// Six chains of multiply-adds, none of which waits for another.
kernel void multiply(global VECTOR* result, float factor, int rounds) {
  VECTOR a = result[get_global_id(0)], b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5;
#pragma unroll 8
  for (int round = 0; round < rounds; ++round) {
    a = a * factor + factor, b = b * factor + factor, c = c * factor + factor;
    d = d * factor + factor, e = e * factor + factor, f = f * factor + factor;
  }
  result[get_global_id(0)] = a + b + c + d + e + f;
}

kernel void copy(global const VECTOR* source, global VECTOR* target) { target[get_global_id(0)] = source[get_global_id(0)]; }
