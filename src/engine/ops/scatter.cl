// Puts each of COUNT rows of updates at the row of `y` that its index, which is in range, names. To COMBINE them with
// what is there, one work-item takes a whole column, in order.
KERNEL {
  FOR_EACH(row, column) {
    for (int update = row; update < (IS_COMBINED ? COUNT : row + 1); ++update) {
      const int at = (int)indices[update] * COLUMNS + column;
      const Number x0 = IS_COMBINED ? AT(y, at) : 0, x1 = AT(updates, update * COLUMNS + column);
      PUT(y, at, COMBINE);
    }
  }
}
