
        typedef struct { int count; float scale; char tag[5]; } Settings;
        kernel void mix_all(Settings settings, float4 more, ulong wide, local float* tile, global float* none,
                            constant float* table, global float* out) {
          tile[get_local_id(0)] = table[get_local_id(0)] * settings.scale + settings.count + settings.tag[4];
          barrier(CLK_LOCAL_MEM_FENCE);
          out[get_global_id(0)] = tile[15 - get_local_id(0)] + more.w + (wide >> 40) + (none == 0);
        }