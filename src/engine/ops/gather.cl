// Gather with indices that are not known beforehand. A row is one index. One out of range gives NaN.
KERNEL(INPUT x, global const long* restrict indices, OUTPUT y PARAMETERS) {
  FOR_EACH(row, column) {
    long index = indices[row % INDICES];
    if (index < 0) index += LENGTH;
    y[row * COLUMNS + column] =
        index >= 0 && index < LENGTH ? x[(row / INDICES * LENGTH + (int)index) * COLUMNS + column] : NAN;
  }
}
