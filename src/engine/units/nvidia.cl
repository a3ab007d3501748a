// The instructions of NVIDIA's matrix units and asynchronous copies, as inline PTX. They need compute capability 8.0.
// emulated.cl has the same macros in plain OpenCL C, and says what each one means.
#define REPEATED UNROLLED

#if WARPGROUPS
// The driver compiles this line, and others like it, as a comment: see build_program.
#define DECLARE_TILES(bytes) \
  uint tiles;                \
  asm volatile("//HOPPER .shared .align 1024 .b8 tile_space[%1]; mov.u32 %0, tile_space; //RESIDENT %2" \
               : "=r"(tiles) : "n"(bytes), "n"(RESIDENT_GROUPS));
#else
#define DECLARE_TILES(bytes)          \
  local uint4 tile_space[bytes / 16]; \
  const uint tiles = (size_t)tile_space;
#endif

#define START_COPY(at, from, is_there)                                                      \
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(tiles + (at)), "l"(from), \
               "r"((is_there) ? 16 : 0) : "memory")
#define STORE_PIECE(at, value) (*(local uint4*)(size_t)(tiles + (at)) = (value))
#define END_COPIES() asm volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(pending) asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")
#define FENCE_FOR_GROUPS() asm volatile("fence.acq_rel.gpu;" ::: "memory")
#define AWAIT_EARLIER_KERNELS() asm volatile("//AWAIT" ::: "memory")
#define HAVE_READY(bits) asm volatile("" ::"r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w))

#define LOAD_WITH(suffix, into, at)                                                           \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" suffix ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(into[0]), "=r"(into[1]), "=r"(into[2]), "=r"(into[3]) : "r"(tiles + (at)) : "memory")
#define LOAD_BLOCKS(into, at) LOAD_WITH("", into, at)
#define LOAD_TRANSPOSED_BLOCKS(into, at) LOAD_WITH(".trans", into, at)

#define MULTIPLY_BLOCKS(sums, a, b)                                                                   \
  asm(WARP_PRODUCT " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                 \
      : SUM((sums)[0]), SUM((sums)[1]), SUM((sums)[2]), SUM((sums)[3])                                \
      : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))

#define FROM_LANE(value, flipped) from_lane(value, flipped)
static inline float from_lane(float value, int flipped) {
  float other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=f"(other) : "f"(value), "r"(flipped));
  return other;
}

static inline uint pair_of_halves(float low, float high) {
  uint pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

#if WARPGROUPS
// Hopper multiplies whole slabs, straight from the tiles, while the work-items go on. A descriptor says that a tile's
// rows have 128 bytes, and are swizzled in eights.
#define DESCRIPTOR(at) ((ulong)((tiles + (at)) >> 4 & 0x3fff) | 1ul << 16 | 64ul << 32 | 1ul << 62)
#define SHOW_TILES_TO_UNITS() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")
#define BEGIN_SLABS() asm volatile("//HOPPER wgmma.fence.sync.aligned;" ::: "memory")
#define MULTIPLY_SLAB(sums, a_at, b_at) \
  asm volatile("//HOPPER " WARPGROUP_PRODUCT : SUMS(sums) : "l"(DESCRIPTOR(a_at)), "l"(DESCRIPTOR(b_at)) : "memory")
#define END_SLABS() asm volatile("//HOPPER wgmma.commit_group.sync.aligned;" ::: "memory")
#define AWAIT_SLABS(pending) asm volatile("//HOPPER wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")
// Keeps the compiler from reading sums before the wait that precedes this.
#define SETTLE(sums) asm volatile("" : SUMS(sums)::"memory")
#endif
