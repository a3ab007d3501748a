kernel void light(global float* x) { x[__builtin_amdgcn_workitem_id_x()] += 1; }

__attribute__((amdgpu_num_vgpr(24))) kernel void heavy(global volatile float* x) {
  local volatile float tile[300];
  float held[64];
  const uint i = __builtin_amdgcn_workitem_id_x();
#pragma unroll
  for (int k = 0; k < 64; ++k) held[k] = x[i + k];
  tile[i] = x[0];
#pragma unroll
  for (int k = 0; k < 64; ++k) x[i + k] = held[63 - k] + tile[k];
}
