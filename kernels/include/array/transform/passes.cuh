// The transform of a block, one axis at a time. The whole CTA calls `forward` and `inverse`.
//
// Along a whole axis the basis is constants in the code. A short axis has a basis of its own in a
// table, and spreads its coefficients over the frequencies of a whole one.
#pragma once
#include "array/transform/pencils.cuh"
#include "float.cuh"

namespace warpfuse::transform {

// A bit for each frequency at which an axis of `len` values has a coefficient. The whole warp calls it.
WF_DEVICE u32 warp_frequencies(u32 len, u32 lane) {
  return warp_or(lane < len ? 1u << lane * SIDE / len : 0);
}

// Calls `visit(frequency, weights)` for each basis vector of a short axis. The weights run on into
// other vectors, up to `SIDE` of them.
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

// The slots must be 0 from `len` on. The thread's places along the axis are its scratch.
template <u32 AXIS>
WF_DEVICE void forward_along(const Team& team, u32 len, f32 (&slots)[32]) {
  if (len == SIDE) return forward_whole(slots);
  const Pencils<AXIS> pencils(team);
  pencils.put({});
  for_each_short_vector(len, team.lane, [&](u32 frequency, const f32* weights) {
    WF_UNROLL for (u32 first = 0; first < 32; first += SIDE) {
      f32 sum = 0;
      WF_UNROLL for (u32 i = 0; i < SIDE; i++) sum = multiply_add(weights[i], slots[first + i], sum);
      pencils.at(first + frequency).at[0] = sum;
    }
  });
  pencils.get(slots);
}

// From values along the outer axis, which are 0 at padding, to coefficients along x.
WF_DEVICE void forward(const Team& team, Position extents, f32 (&slots)[32]) {
  const Position tile = Shape::tile_extents(extents, team.warp);
  if constexpr (IS_CUBE) {
    forward_along<Z>(team, tile.z, slots);
    Pencils<Z>(team).put(slots);
    __syncthreads();
    Pencils<Y>(team).get(slots);
  }
  forward_along<Y>(team, tile.y, slots);
  Pencils<Y>(team).put(slots);
  __syncwarp();
  Pencils<X>(team).get(slots);
  forward_along<X>(team, tile.x, slots);
}

// From coefficients in shared memory, which are 0 from quad `n_quads` on, to slots. Those from `len`
// on mean nothing.
template <u32 AXIS>
WF_DEVICE void inverse_along(const Team& team, u32 len, u32 n_quads, f32 (&slots)[32]) {
  const Pencils<AXIS> pencils(team);
  if (len < SIDE) {
    WF_UNROLL for (f32& slot : slots) slot = 0;
    return for_each_short_vector(len, team.lane, [&](u32 frequency, const f32* weights) {
      WF_UNROLL for (u32 first = 0; first < 32; first += SIDE) {
        const f32 coefficient = pencils.at(first + frequency).at[0];
        WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
          slots[first + i] = multiply_add(weights[i], coefficient, slots[first + i]);
        }
      }
    });
  }
  f32 halves[N_PENCILS][2][SIDE / 2];
  WF_UNROLL for (u32 quad = 0; quad < SIDE / 4; quad++) {
    if (quad > 0 && quad >= n_quads) break;
    pencils.get(slots, 4 * quad, 4 * quad + 4);
    WF_UNROLL for (u32 k = 4 * quad; k < 4 * quad + 4; k++) {
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) {
        WF_UNROLL for (u32 i = 0; i < SIDE / 2; i++) {
          f32& sum = halves[p][k % 2][i];
          const f32 coefficient = slots[p * SIDE + k];
          sum = k < 2 ? multiply(basis(k, i), coefficient) : multiply_add(basis(k, i), coefficient, sum);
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

// A bit for each quad of frequencies that the warp has coefficients in: along x in the low byte, and
// along y in the next.
WF_DEVICE u32 warp_quads_in_use(const Team& team) {
  f32 slots[32];
  Pencils<X>(team).get(slots);
  u32 along_x = 0;
  WF_UNROLL for (u32 quad = 0; quad < SIDE / 4; quad++) {
    u32 bits = 0;
    WF_UNROLL for (u32 i = 0; i < 4 * N_PENCILS; i++) {
      bits |= to_bits(slots[i / 4 * SIDE + 4 * quad + i % 4]);
    }
    if (bits != 0) along_x |= 1 << quad;
  }
  return warp_or(along_x != 0 ? along_x | 256 << (team.lane * N_PENCILS % SIDE / 4) : 0);
}

// From coefficients in shared memory, which it spoils, to results along the outer axis. Most
// coefficients are 0, and frequencies that have no others are left out. Afterwards a thread may write
// its own places along that axis.
WF_DEVICE void inverse(Team& team, Position extents, f32 (&slots)[32]) {
  const Position tile = Shape::tile_extents(extents, team.warp);
  const u32 in_use = warp_quads_in_use(team);
  __syncwarp();  // Or the compiler would keep all that was just read in registers.
  if (in_use != 0) {
    inverse_along<X>(team, tile.x, bit_width(in_use % 256), slots);
    Pencils<X>(team).put(slots);
  }
  __syncwarp();
  if (in_use != 0 || !IS_CUBE) {
    inverse_along<Y>(team, tile.y, bit_width(in_use / 256), slots);
    if constexpr (IS_CUBE) Pencils<Y>(team).put(slots);
  }
  if constexpr (IS_CUBE) {
    // Each warp has one quad of the frequencies along z.
    const auto all = team.exchange(in_use);
    const u32 n_quads = all.of[3] != 0 ? 4 : all.of[2] != 0 ? 3 : all.of[1] != 0 ? 2 : 1;
    inverse_along<Z>(team, tile.z, n_quads, slots);
  }
}

}  // namespace warpfuse::transform
