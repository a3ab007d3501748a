// Weights of float16 for matrix units are columns of PIECES pieces, and a piece is eight steps of depth. With BLOCK, they
// are stored as integers of four bits, and each BLOCK of those has a scale and a zero.
#if BLOCK > 0
static inline uint4 unpacked(uint word, float scale, float zero) {
  // With this exponent, a float's lowest bits are units.
  const float8 whole = as_float8((uint8)word >> (uint8)(0, 4, 8, 12, 16, 20, 24, 28) & 15 | 0x4b000000) - 0x1p23f;
  uint4 bits;
  vstore_half8((whole - zero) * scale, 0, (half*)&bits);
  return bits;
}
#define OF_BLOCK(table, column, piece) AT(table, (column) * (PIECES * 8 / BLOCK) + (piece) / (BLOCK / 8))
#if HAS_ZEROS
#define ZERO OF_BLOCK
#else
#define ZERO(table, column, piece) 8
#endif
#define PIECE_OF(b, column, piece) \
  unpacked(((global const uint*)b)[(column) * PIECES + (piece)], OF_BLOCK(b##_scales, column, piece), ZERO(b##_zeros, column, piece))
#else
#define PIECE_OF(b, column, piece) ((global const uint4*)b)[(column) * PIECES + (piece)]
#endif
