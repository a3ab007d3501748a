// What kernels use of matrix units, in plain OpenCL C. It is slow, and lets those kernels be tested on any device.
// A warp is 32 neighbouring work-items, which are its lanes. The whole work-group must reach each macro that uses them.

// A loop that real units need unrolled, so that its arrays are registers.
#define REPEATED(i, count) _Pragma("unroll 1") for (int i = 0; i < count; ++i)

// Local memory, in which `at` is a number of bytes.
#define DECLARE_TILES(bytes)     \
  local uint4 tiles[bytes / 16]; \
  local uint lanes[GROUP_SIZE * 6];
#define OWN_WARP (lanes + get_local_id(0) / 32 * 32 * 6)

// Of 16 bytes, or of zeros. The copies up to each END_COPIES are a batch. AWAIT_COPIES waits for all of this work-item's
// batches but the last `pending`.
#define START_COPY(at, from, is_there) (tiles[(at) / 16] = (is_there) ? *(global const uint4*)(from) : (uint4)0)
#define STORE_PIECE(at, value) (tiles[(at) / 16] = (value))
#define END_COPIES()
#define AWAIT_COPIES(pending)
// Orders this work-item's accesses to global memory, as other work-groups see them.
#define FENCE_FOR_GROUPS() mem_fence(CLK_GLOBAL_MEM_FENCE)
// In a chain, what comes before this line runs while earlier kernels still do, so it may only read constants.
// HAVE_READY keeps the compiler from putting off the work for a uint4.
#define AWAIT_EARLIER_KERNELS()
#define HAVE_READY(bits)

// A block is 8 rows of 16 bytes, of which lane i holds word i % 4 of row i / 4. These load four blocks, for each of whose
// 32 rows one lane says where it is. Transposing takes the rows as eight values of 16 bits.
#define LOAD_BLOCKS(into, at) load_blocks(into, at, false, (local const ushort*)tiles, OWN_WARP)
#define LOAD_TRANSPOSED_BLOCKS(into, at) load_blocks(into, at, true, (local const ushort*)tiles, OWN_WARP)
void load_blocks(uint* into, uint at, bool transposes, local const ushort* tiles, local uint* rows) {
  const int lane = get_local_id(0) % 32;
  rows[lane] = at / 2;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int block = 0; block < 4; ++block) {
    into[block] = 0;
    for (int part = 0, row = lane / 4, column = lane % 4 * 2; part < 2; ++part, ++column)
      into[block] |= (uint)tiles[rows[block * 8 + (transposes ? column : row)] + (transposes ? row : column)] << 16 * part;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// Adds the product of 16 x 32 bytes, whose blocks `a` go down first, and the transpose of 8 x 32 bytes. Lane i has the
// sums for rows i / 4 and i / 4 + 8, and for two columns from i % 4 * 2 on.
#define MULTIPLY_BLOCKS(sums, a, b) multiply_blocks(sums, a, b, OWN_WARP)
void multiply_blocks(Sum* sums, const uint* a, const uint* b, local uint* words) {
  const int lane = get_local_id(0) % 32;
  for (int block = 0; block < 6; ++block) words[block * 32 + lane] = block < 4 ? a[block] : b[block - 4];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int result = 0; result < 4; ++result) {
    for (int side = 0; side < 2; ++side) {
      local const uint* const row = words + (side * 2 + result / 2) * 32 + lane / 4 * 4;
      local const uint* const column = words + (4 + side) * 32 + (lane % 4 * 2 + result % 2) * 4;
#if HAS_BYTES
      const int16 all = convert_int16(vload16(0, (local const First*)row)) * convert_int16(vload16(0, (local const Second*)column));
      const int8 eight = all.lo + all.hi;
#else
      const float8 eight = vload_half8(0, (local const half*)row) * vload_half8(0, (local const half*)column);
#endif
      sums[result] += eight.s0 + eight.s1 + eight.s2 + eight.s3 + eight.s4 + eight.s5 + eight.s6 + eight.s7;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// The value of the lane whose number differs in the bits of `flipped`.
#define FROM_LANE(value, flipped) from_lane(value, flipped, OWN_WARP)
float from_lane(float value, int flipped, local uint* values) {
  values[get_local_id(0) % 32] = as_uint(value);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float other = as_float(values[get_local_id(0) % 32 ^ flipped]);
  barrier(CLK_LOCAL_MEM_FENCE);
  return other;
}

uint pair_of_halves(float low, float high) {
  uint pair;
  vstore_half2((float2)(low, high), 0, (half*)&pair);
  return pair;
}
