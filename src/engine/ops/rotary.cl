// Gives the epilogue each element's partner in its pair, negated for the pair's first. A row is one head of one token.
KERNEL {
  FOR_EACH(row, column) {
    const bool is_second = INTERLEAVED ? column % 2 : column >= PAIRS;
    const int partner = row * COLUMNS + column + (is_second ? -1 : 1) * (INTERLEAVED ? 1 : PAIRS);
    PUT(y, row * COLUMNS + column, FINISH(column < 2 * PAIRS ? (is_second ? 1 : -1) * AT(x, partner) : 0, row, column));
  }
}
