// Attention in float16 on matrix units. Each warp has 16 rows, whose queries, scores and sums stay in its registers:
// four lanes share a row. The work-group fetches TILE_KEYS keys and values while it uses the ones before.
#define PARTS ((SIZE + 15) / 16)
#define VALUE_PARTS ((VALUE_SIZE + 15) / 16)
// A spare piece in each row puts neighbouring rows in different banks.
#define KEY_PITCH (PARTS * 32 + 16)
#define VALUE_PITCH (VALUE_PARTS * 32 + 16)
#define STAGE_BYTES (TILE_KEYS * (KEY_PITCH + VALUE_PITCH))

// With zeros beyond the last key, and beyond each row's `size`.
#define FETCH_ROWS(x, size, pitch, to, first)                                                                  \
  for (uint at = id; at < TILE_KEYS * (pitch / 16 - 1); at += GROUP_SIZE) {                                    \
    const int key = at / (pitch / 16 - 1), piece = at % (pitch / 16 - 1);                                      \
    START_COPY(to + key * pitch + piece * 16, x + (START(x, image, key_head, first + key) + piece * 8),        \
               first + key < end && piece * 8 < size);                                                         \
  }
#define FETCH(stage, first)                                                               \
  if (first < end) {                                                                      \
    FETCH_ROWS(k, SIZE, KEY_PITCH, stage, first)                                          \
    FETCH_ROWS(v, VALUE_SIZE, VALUE_PITCH, stage + TILE_KEYS * KEY_PITCH, first)          \
  }                                                                                       \
  END_COPIES();

#define ACROSS_ROW(value, combine) REPEATED(bit, 2) value = combine(value, FROM_LANE(value, bit + 1))
#define plus(a, b) ((a) + (b))

KERNEL {
  DECLARE_TILES(2 * STAGE_BYTES)
  const uint id = get_local_id(0), lane = id % 32;
  const int strips = (ROWS + GROUP_SIZE / 2 - 1) / (GROUP_SIZE / 2), group = get_group_id(0);
  const int image = group / strips / KEY_HEADS, key_head = group / strips % KEY_HEADS;
  const int first_row = group % strips * (GROUP_SIZE / 2), own = first_row + id / 32 * 16 + lane / 4;
#define ROW(r) row_at(image, key_head, r, ARGUMENTS)
  const int begin = ROW(first_row).first_key, end = ROW(first_row + GROUP_SIZE / 2 - 1).end_key;
  FETCH(0, begin)

  const Row rows[2] = {ROW(own), ROW(own + 8)};
  uint queries[PARTS][4];
  UNROLLED(part, PARTS) UNROLLED(i, 4) {
    const int d = part * 16 + i / 2 * 8;
    queries[part][i] = d < SIZE ? *(global const uint*)(q + (rows[i % 2].q_start + d + (int)lane % 4 * 2)) : 0;
  }

  float sums[VALUE_PARTS * 2][4], most[2] = {-INFINITY, -INFINITY}, total[2] = {0, 0};
  UNROLLED(j, VALUE_PARTS * 2) UNROLLED(i, 4) sums[j][i] = 0;
#pragma unroll 1
  for (int tile = begin, stage = 0; tile < end; tile += TILE_KEYS, stage = STAGE_BYTES - stage) {
    FETCH(STAGE_BYTES - stage, tile + TILE_KEYS)
#define KEY(j, i) (tile + j * 8 + (int)lane % 4 * 2 + i % 2)
    float scores[TILE_KEYS / 8][4], biases[TILE_KEYS / 8][4];
    UNROLLED(j, TILE_KEYS / 8) UNROLLED(i, 4) {
      scores[j][i] = 0;
      biases[j][i] = BIAS(rows[i / 2], min(KEY(j, i), KEYS - 1));
    }
    AWAIT_COPIES(1);
    barrier(CLK_LOCAL_MEM_FENCE);

    uint blocks[4];
    REPEATED(part, PARTS) REPEATED(j, TILE_KEYS / 16) {
      LOAD_BLOCKS(blocks, stage + (j * 16 + lane / 16 * 8 + lane % 8) * KEY_PITCH + part * 32 + lane / 8 % 2 * 16);
      REPEATED(i, 2) MULTIPLY_BLOCKS(scores[2 * j + i], queries[part], blocks + 2 * i);
    }
    float next_most[2] = {most[0], most[1]};
    UNROLLED(j, TILE_KEYS / 8) UNROLLED(i, 4) {
      const bool is_seen = (!IS_CAUSAL || KEY(j, i) >= rows[i / 2].first_key) && KEY(j, i) < rows[i / 2].end_key;
      scores[j][i] = is_seen ? BIASED(scores[j][i] * SCALE, biases[j][i]) : -INFINITY;
      next_most[i / 2] = fmax(next_most[i / 2], scores[j][i]);
    }
    REPEATED(r, 2) {
      ACROSS_ROW(next_most[r], fmax);
      const float origin = next_most[r] == -INFINITY ? 0 : next_most[r], kept = native_exp(most[r] - origin);
      most[r] = next_most[r];
      total[r] *= kept;
      UNROLLED(j, VALUE_PARTS * 2) UNROLLED(i, 2) sums[j][2 * r + i] *= kept;
      UNROLLED(j, TILE_KEYS / 8) UNROLLED(i, 2) total[r] += scores[j][2 * r + i] = native_exp(scores[j][2 * r + i] - origin);
    }

    REPEATED(j, TILE_KEYS / 16) {
      uint weights[4];
      UNROLLED(i, 4) weights[i] = pair_of_halves(scores[2 * j + i / 2][i % 2 * 2], scores[2 * j + i / 2][i % 2 * 2 + 1]);
      REPEATED(part, VALUE_PARTS) {
        LOAD_TRANSPOSED_BLOCKS(blocks, stage + TILE_KEYS * KEY_PITCH + (j * 16 + lane % 16) * VALUE_PITCH + part * 32 + lane / 16 * 16);
        REPEATED(i, 2) MULTIPLY_BLOCKS(sums[2 * part + i], weights, blocks + 2 * i);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  REPEATED(r, 2) {
    ACROSS_ROW(total[r], plus);
    const float factor = 1 / total[r];
    UNROLLED(j, VALUE_SIZE / 8) if (own + 8 * r < ROWS)
      *(global uint*)(y + (rows[r].y_start + j * 8 + (int)lane % 4 * 2)) =
          IS_ZERO(total[r]) ? 0 : pair_of_halves(sums[j][2 * r] * factor, sums[j][2 * r + 1] * factor);
  }
}
