// Chooses a block's step and offset, and quantises its coefficients into shared memory.
#pragma once
#include "array/transform/list.cuh"
#include "array/transform/scale.cuh"

namespace warpfuse::transform {

template <class Grid>
struct Spectrum {
  using Real = typename Reals<Grid>::Real;

  u32 step_idx;
  Real offset;  // A whole number of units.
  f32 shift;    // How far that is from the centre that the values were counted from.

  // The whole CTA calls it, and it ends with a barrier. The step is doubled `n_doublings` times.
  WF_DEVICE void quantise(Team& team, const Setup<Grid>& setup, Position extents, Real centre,
                          u32 n_doublings, f32 (&slots)[32]) {
    const Vector<u16, 8> ranks = reinterpret_cast<const Vector<u16, 8>*>(QUADS.ranks)[team.thread];
    if (team.thread == 0) team.send(to_bits(slots[0]));
    const u32 energy = energy_of(slots, setup.per_significant);
    const auto energies = team.exchange(warp_sum(energy));
    // Coefficients that are dropped add little error. So the fewer that matter, the larger the step
    // can be before values need corrections.
    const u32 n_values = extents.z * extents.y * extents.x;
    step_idx = min(log2_of_ratio(16 * n_values, energies.sum() + 1), (1u << STEP_BITS) - 1);

    // The offset is the first tile's mean, which its first coefficient gives.
    f32 own_gain = WHOLE_GAIN, per_gain = 1.0f / WHOLE_GAIN;
    if (WF_UNLIKELY(n_values != BLOCK_LEN)) {
      own_gain = gain(extents, team.warp);
      per_gain = divide(1.0f, gain(extents, 0));
    }
    offset = nearest_whole(add(centre, Real(multiply(to_float(team.receive()), per_gain))));
    shift = f32(add(offset, -centre));
    const bool has_constant = !IS_CUBE || team.warp == 0;
    if (has_constant && team.lane == 0) slots[0] = multiply_add(-shift, own_gain, slots[0]);

    const f32 per_step = multiply(setup.per_steps[step_idx], power_of_two<f32>(-i32(n_doublings)));
    WF_UNROLL for (u32 quad = 0; quad < 8; quad++) {
      reinterpret_cast<u8*>(team.shared.spare)[ranks.at[quad]] =
          round_quad(slots + 4 * quad, per_step);
    }
    Rows(team).put(slots);
    __syncthreads();
  }

  // After `quantise`, a bit for each of the thread's 32 positions in the list of coefficients that
  // is not 0.
  static WF_DEVICE u32 non_zeros(const Team& team) {
    const auto marks = reinterpret_cast<const Vector<u32, 2>*>(team.shared.spare)[team.thread];
    return permute_bytes(marks.at[0] | marks.at[0] >> 4, marks.at[1] | marks.at[1] >> 4,
                         EVEN_BYTES);
  }

 private:
  // Turns four coefficients into whole steps. It returns a bit for each that is not 0.
  static WF_DEVICE u8 round_quad(f32* quad, f32 per_step) {
    // Whole numbers that are added to this float show in its low bits.
    f32 non_zeros = 1 << F32_MANTISSA_BITS;
    WF_UNROLL for (u32 i = 0; i < 4; i++) {
      const f32 steps = multiply(quad[i], per_step), is_kept = magnitude(steps) >= DEAD_ZONE;
      quad[i] = nearest_whole(multiply(steps, is_kept));
      non_zeros = multiply_add(is_kept, f32(1 << i), non_zeros);
    }
    return u8(to_bits(non_zeros));
  }

  // Estimates how many of the thread's coefficients are significant, in sixteenths, rounded down
  // for each row. A smaller coefficient counts as the square of its ratio to a significant one.
  static WF_DEVICE u32 energy_of(const f32 (&slots)[32], f32 per_significant) {
    u32 sixteenths = 0;
    WF_UNROLL for (u32 first = 0; first < 32; first += SIDE) {
      f32 energy = 0;
      WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
        const f32 share = __saturatef(multiply(magnitude(slots[first + i]), per_significant));
        energy = multiply_add(share, share, energy);
      }
      sixteenths += u32(multiply(energy, 16.0f));
    }
    return sixteenths;
  }

  // The first coefficient of a tile whose values are all 1.
  static WF_DEVICE f32 gain(Position extents, u32 tile_idx) {
    const Position tile = Shape::tile_extents(extents, tile_idx);
    return __fsqrt_rn(f32(tile.z * tile.y * tile.x));
  }

  static constexpr u32 WHOLE_GAIN = IS_CUBE ? 64 : 32;
};

}  // namespace warpfuse::transform
