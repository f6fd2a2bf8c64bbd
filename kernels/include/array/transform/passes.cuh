// The transform of a block, one axis at a time. The whole CTA calls `forward` and `inverse`.
//
// Along a whole axis the basis is constants in the code. A short axis has a basis of its own in a
// table, and spreads its coefficients over the frequencies of a whole one.
#pragma once
#include "array/transform/pencils.cuh"
#include "float.cuh"

namespace warpfuse::transform {

// A bit for each frequency at which an axis of `len` values has a coefficient. The whole warp calls
// it.
WF_DEVICE u32 warp_frequencies(u32 len, u32 lane) {
  return warp_or(lane < len ? 1u << lane * SIDE / len : 0);
}

// Calls `visit(frequency, weights)` for each basis vector of a short axis. `SIDE` weights may be
// read, though only the first `len` belong to that vector.
template <class Visit>
WF_DEVICE void for_each_short_vector(u32 len, u32 lane, Visit visit) {
  const f32* weights = SHORT_BASES + (len - 1) * len * (2 * len - 1) / 6;
  WF_NO_UNROLL for (u32 left = warp_frequencies(len, lane); left != 0; left &= left - 1) {
    visit(__ffs(left) - 1, weights);
    weights += len;
  }
}

// Even frequencies see only the sums of mirrored values, and odd ones only their differences.
WF_DEVICE void forward_whole(f32 (&slots)[32]) {
  WF_UNROLL for (u32 first = 0; first < 32; first += SIDE) {
    f32 halves[2][SIDE / 2];
    WF_UNROLL for (u32 i = 0; i < SIDE / 2; i++) {
      halves[0][i] = add(slots[first + i], slots[first + SIDE - 1 - i]);
      halves[1][i] = add(slots[first + i], -slots[first + SIDE - 1 - i]);
    }
    WF_UNROLL for (u32 k = 0; k < SIDE; k++) {
      f32 sum = multiply(basis(k, 0), halves[k % 2][0]);
      WF_UNROLL for (u32 i = 1; i < SIDE / 2; i++) {
        sum = multiply_add(basis(k, i), halves[k % 2][i], sum);
      }
      slots[first + k] = sum;
    }
  }
}

// The slots must be 0 from `len` on. The thread's rows are its scratch.
WF_DEVICE void forward_short(const Team& team, u32 len, f32 (&slots)[32]) {
  const Rows rows(team);
  rows.put({});
  for_each_short_vector(len, team.lane, [&](u32 frequency, const f32* weights) {
    WF_UNROLL for (u32 first = 0; first < 32; first += SIDE) {
      f32 sum = 0;
      WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
        sum = multiply_add(weights[i], slots[first + i], sum);
      }
      rows.at(first + frequency).at[0] = sum;
    }
  });
  rows.get(slots);
}

// The lengths of the axes of the warp's tile, a byte each, with x in the lowest. A 1 in the byte
// above them marks the end.
WF_DEVICE u32 lengths(const Team& team, Position extents) {
  const Position tile = Shape::tile_extents(extents, team.warp);
  return (IS_CUBE ? 256 + tile.z : 1) << 16 | tile.y << 8 | tile.x;
}

// From columns of values, which are 0 at padding, to rows of coefficients. No thread may still be
// reading the numbers in shared memory. Afterwards a thread may write its own rows.
template <bool IS_WHOLE = false>
WF_DEVICE void forward(const Team& team, Position extents, f32 (&slots)[32]) {
  const u32 lens = lengths(team, extents);
  WF_NO_UNROLL for (i32 shift = afresh(8 * (N_AXES - 1)); shift >= 0; shift -= 8) {
    const u32 len = lens >> shift & 255;
    if (IS_WHOLE || len == SIDE) forward_whole(slots);
    else forward_short(team, len, slots);
    if (afresh(shift) == 0) continue;  // A `break` would make the compiler repeat the pass.
    Rows(team).put(slots);
    sync_tile();
    Columns(team).get(slots);
    sync_tile();
  }
}

// Transforms the thread's rows of coefficients back into `slots`. Most coefficients are 0, so it
// skips each group of four frequencies that is 0 in the whole warp.
WF_DEVICE void inverse_whole(const Rows& rows, f32 (&slots)[32]) {
  f32 halves[N_PENCILS][2][SIDE / 2];
  WF_UNROLL for (u32 first = 0; first < SIDE; first += 4) {
    rows.get(slots, first, first + 4);
    u32 bits = 0;
    WF_UNROLL for (u32 i = 0; i < 4 * N_PENCILS; i++) {
      bits |= to_bits(slots[i / 4 * SIDE + first + i % 4]);
    }
    if (first > 0 && !__any_sync(ALL_LANES, (bits & ~0u >> 1) != 0)) continue;
    WF_UNROLL for (u32 k = first; k < first + 4; k++) {
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) {
        WF_UNROLL for (u32 i = 0; i < SIDE / 2; i++) {
          f32& sum = halves[p][k % 2][i];
          const f32 coefficient = slots[p * SIDE + k];
          sum = k < 2 ? multiply(basis(k, i), coefficient)
                      : multiply_add(basis(k, i), coefficient, sum);
        }
      }
    }
  }
  WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) {
    WF_UNROLL for (u32 i = 0; i < SIDE / 2; i++) {
      slots[p * SIDE + i] = add(halves[p][0][i], halves[p][1][i]);
      slots[p * SIDE + SIDE - 1 - i] = add(halves[p][0][i], -halves[p][1][i]);
    }
  }
}

// The slots from `len` on mean nothing.
WF_DEVICE void inverse_short(const Rows& rows, u32 len, u32 lane, f32 (&slots)[32]) {
  WF_UNROLL for (f32& slot : slots) slot = 0;
  for_each_short_vector(len, lane, [&](u32 frequency, const f32* weights) {
    WF_UNROLL for (u32 first = 0; first < 32; first += SIDE) {
      const f32 coefficient = rows.at(first + frequency).at[0];
      WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
        slots[first + i] = multiply_add(weights[i], coefficient, slots[first + i]);
      }
    }
  });
}

// From coefficients in shared memory, which it overwrites, to columns of results. Afterwards other
// threads may still be reading their own rows.
template <bool IS_WHOLE = false>
WF_DEVICE void inverse(const Team& team, Position extents, f32 (&slots)[32]) {
  WF_NO_UNROLL for (u32 lens = afresh(lengths(team, extents));;) {
    if (IS_WHOLE || WF_LIKELY(lens % 256 == SIDE)) inverse_whole(Rows(team), slots);
    else inverse_short(Rows(team), lens % 256, team.lane, slots);
    if ((lens >>= 8) == 1) return;
    sync_tile();
    Columns(team).put(slots);
    sync_tile();
  }
}

}  // namespace warpfuse::transform
