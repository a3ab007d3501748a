// Each kernel has one fault. A comment gives the kind of advice that must come first, on the line that it must name.

kernel void stride(global const float* in, global float* out) {
  const size_t i = get_global_id(0);
  const float value = in[i * 32];  // fault: uncoalesced_access
  out[i] = value + 1;
}

kernel void divergence(global const float* in, global float* out) {
  const size_t i = get_global_id(0);
  float value = in[i];
  if (i % 8 == 0) {  // fault: divergence
    for (int k = 0; k < 300; ++k) {
      value = value * value * 0.5f + 0.1f;
    }
  }
  out[i] = value;
}

kernel void spill(global const float* in, global float* out) {
  const size_t i = get_global_id(0);
  float table[128];
  const float first = in[i];
  for (int k = 0; k < 128; ++k) table[k] = first + k;
  int at = first * 127;
  for (int k = 0; k < 200; ++k) {
    at = (int)(table[at] += table[127 - at]) & 127;  // fault: spills
  }
  out[i] = at;
}

kernel void local_size(global const float* in, global float* out) {  // fault: poor_local_size
  float value = in[get_global_id(0)];
  for (int k = 0; k < 100; ++k) value = value * value * 0.5f + 0.1f;
  out[get_global_id(0)] = value;
}

kernel void costly(global const float* in, global float* out) {
  const size_t i = get_global_id(0);
  const float value = in[i];
  float total = 0;
  for (int k = 0; k < 8 + value; ++k) {
    total += exp(-value * k * k);  // fault: costly_function
  }
  out[i] = total;
}

kernel void race(global const float* in, global float* out) {
  local float tile[64];
  const size_t i = get_local_id(0);
  tile[i] = in[get_global_id(0)];  // fault: race
  out[get_global_id(0)] = tile[63 - i];
}

kernel void precision(global const float* in, global float* out) {
  float value = in[get_global_id(0)];
  for (int k = 0; k < 100; ++k) {
    value = ((value * 0.3 + 0.1) * value + 0.2) * value / 1.7;  // fault: float64
  }
  out[get_global_id(0)] = value;
}

kernel void healthy(global const float* in, global float* out) {
  const size_t i = get_global_id(0);
  out[i] = exp(in[i]) + in[i + 1];
}
