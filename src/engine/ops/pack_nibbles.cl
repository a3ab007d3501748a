// Puts COUNT integers two to a byte.
KERNEL {
  FOR_EACH(row, column) y[column] = (x[2 * column] & 15) | (2 * column + 1 < COUNT ? (x[2 * column + 1] & 15) << 4 : 0);
}
