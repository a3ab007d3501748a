// The two ends of Winograd's convolution for 3x3 kernels: see winograd.cpp. A row is a channel, and a column is a tile
// of TILE x TILE results. TRANSFORM is the matrix, by rows, that is applied down a tile and then across it.
#define SPAN (TILE + 2)

// With the matrix known and the loops unrolled, only its non-zero entries leave any arithmetic.
#define APPLY(result, line, term)                                            \
  result = -0.0f;                                                            \
  UNROLLED(k, SPAN) if (matrix[line * SPAN + k] != 0) result += matrix[line * SPAN + k] * term;

KERNEL {
  const float matrix[] = {TRANSFORM};
  FOR_EACH(channel, tile) {
    const int plane = tile / (DOWN * ACROSS) * CHANNELS + channel;
    const int top = tile / ACROSS % DOWN * TILE, left = tile % ACROSS * TILE;
    const bool is_real = tile < IMAGES * DOWN * ACROSS;
    float values[SPAN][SPAN], halfway[SPAN][SPAN];
#if IS_INPUT
    UNROLLED(i, SPAN) UNROLLED(j, SPAN) {
      const int h = top + i - PAD_H, w = left + j - PAD_W;
      values[i][j] = is_real && (uint)h < IN_H && (uint)w < IN_W ? x[(plane * IN_H + h) * IN_W + w] : 0;
    }
    UNROLLED(i, SPAN) UNROLLED(j, SPAN) { APPLY(halfway[i][j], i, values[k][j]) }
    UNROLLED(i, SPAN) UNROLLED(j, SPAN) {
      float result;
      APPLY(result, j, halfway[i][k])
      y[((i * SPAN + j) * CHANNELS + channel) * COLUMNS + tile] = result;
    }
#else
    if (!is_real) return;
    UNROLLED(i, SPAN) UNROLLED(j, SPAN) values[i][j] = x[((i * SPAN + j) * CHANNELS + channel) * COLUMNS + tile];
    UNROLLED(i, TILE) UNROLLED(j, SPAN) { APPLY(halfway[i][j], i, values[k][j]) }
    UNROLLED(i, TILE) UNROLLED(j, TILE) {
      APPLY(values[i][j], j, halfway[i][k])
      const int h = OUT_H % TILE == 0 ? top + i : min(top + i, OUT_H - 1), w = OUT_W % TILE == 0 ? left + j : min(left + j, OUT_W - 1);
      values[i][j] = FINISH(values[i][j], plane, h * OUT_W + w);
    }
    UNROLLED(i, TILE) {
      global float* const line = y + ((plane * OUT_H + top + i) * OUT_W + left);
      if (top + i >= OUT_H) break;
      if (TILE == 4 && OUT_W % 4 == 0) {
        *(global float4*)line = (float4)(values[i][0], values[i][1], values[i][2], values[i][3]);
      } else {
        UNROLLED(j, TILE) if (left + j < OUT_W) line[j] = values[i][j];
      }
    }
#endif
  }
}
