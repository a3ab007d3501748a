// How the kernels beside this one read `b`: WIDTH columns of PIECES pieces, for each matrix. With BLOCK, a piece is eight
// integers of four bits, and each BLOCK of those has a scale and a zero.
static inline float8 piece_of_weights(int column, int piece, HELPER_PARAMETERS) {
#if BLOCK > 0
  const uint word = ((global const uint*)b)[column * PIECES + piece];
  const int block = column * (PIECES * 8 / BLOCK) + piece / (BLOCK / 8);
#if HAS_ZEROS
  const float zero = AT(zeros, block);
#else
  const float zero = 8;
#endif
  // With this exponent, a float's lowest bits are units.
  return (as_float8((uint8)word >> (uint8)(0, 4, 8, 12, 16, 20, 24, 28) & 15 | 0x4b000000) - 0x1p23f - zero) * AT(scales, block);
#elif HAS_HALVES
  return AT_VECTOR(8, b, (column * PIECES + piece) * 8);
#else
  return 0;
#endif
}
