// Small kernels whose floating-point operations and global bytes for each work-item can be counted by eye. Each gets
// 1,024 work-items in groups of 64, and buffers of 64 floats for each.

kernel void copy(global const float* in, global float* out) {  // 0 operations, 8 bytes
  out[get_global_id(0)] = in[get_global_id(0)];
}

kernel void axpy(global const float* in, global float* out) {  // 2 operations, 12 bytes
  const size_t i = get_global_id(0);
  out[i] = 3.0f * in[i] + out[i];
}

kernel void vectors(global const float4* in, global float4* out) {  // 12 operations, 48 bytes
  const size_t i = get_global_id(0);
  out[i] = fma(in[i], in[i + 1], 1.0f) / 3.0f;
}

kernel void sum(global const float* in, global float* out) {  // 32 operations, 68 bytes
  float total = 1;
#pragma unroll
  for (int k = 0; k < 16; ++k)
    total = mad(in[k * get_global_size(0) + get_global_id(0)], 0.3f, total);
  out[get_global_id(0)] = total;
}

kernel void guarded(global const float* in, global float* out) {  // 0.25 operations, 2 bytes
  const size_t i = get_global_id(0);
  if (get_group_id(0) < get_num_groups(0) / 4) out[i] = in[i] - 1;
}

kernel void staged(global const float* in, global float* out) {  // 1 operations, 8 bytes
  local float tile[64];
  const size_t i = get_local_id(0);
  tile[i] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = tile[i] + tile[63 - i];
}

kernel void integers(global const ushort* in, global long* out) {  // 0 operations, 10 bytes
  out[get_global_id(0)] = in[get_global_id(0)] * 7 + 1;
}

kernel void doubles(global const float* in, global double* out) {  // 2 operations, 12 bytes
  out[get_global_id(0)] = sqrt(in[get_global_id(0)] * 0.3);
}

kernel void dots(global const float* in, global float* out) {  // 7 operations, 36 bytes
  const size_t i = get_global_id(0);
  out[i] = dot(vload4(i, in), vload4(i + 1, in));
}

kernel void triangle(global const float* in, global float* out) {  // 31.5 operations, 130 bytes
  float total = 1;
  for (size_t k = 0; k < get_local_id(0); ++k) total *= in[k];
  out[get_global_id(0)] = total;
}
