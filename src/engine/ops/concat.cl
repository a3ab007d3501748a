// Copies some of Concat's inputs into each row of its output, from the column FIRST on. PIECE has a CHOOSE for each.
#define CHOOSE(x, begin, width) column < begin + width ? x[row * width + column - begin]:

KERNEL {
  FOR_EACH(row, column) y[row * WIDTH + FIRST + column] = PIECE 0;
}
