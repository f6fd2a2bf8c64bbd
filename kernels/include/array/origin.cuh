// Values often have no order, and then differences only widen them. Such a block counts its codes
// from one *origin* instead: their peak magnitude, their greatest, their least or their centre.
#pragma once
#include "array/samples.cuh"

namespace warpfuse {

template <class Shape>
struct Origin {
  // The whole warp calls it. If some origin costs less than `to_beat`, it counts the codes from the
  // cheapest, and returns its bits of the head. Otherwise it returns 0. Without `TRIES_ALL`, it
  // tries only the peak.
  template <bool TRIES_ALL, class Code>
  static WF_DEVICE u32 warp_try(Code (&brick)[32], Code& anchor, u32 to_beat, bool counts) {
    constexpr Code SIGN = Code(1) << (8 * sizeof(Code) - 1);
    auto low = to_signed(brick[0]), high = low;
    WF_UNROLL for (u32 slot = 1; slot < 32; slot++) {
      low = min(low, to_signed(brick[slot]));
      high = max(high, to_signed(brick[slot]));
    }
    const Code greatest = warp_max(Code(high) ^ SIGN) ^ SIGN;
    const Code least = ~(warp_max(~Code(low) ^ SIGN) ^ SIGN);
    const Code peak = Code(max(to_signed(greatest), to_signed(Code(~least))));

    // A cost has its origin's number as two low bits, so that `best` records both.
    u32 best = 4 * to_beat;
    Code chosen = 0;
    auto offer = [&](u32 origin, Code from, Code total, u32 penalty) {
      const u32 cost = 4 * (warp_sum(Samples<Shape>::cost_of(total, counts)) + penalty) + origin;
      if (cost < best) best = cost, chosen = from;
    };
    offer(FROM_PEAK, peak, total(brick, [&](Code code) { return peak - (code ^ sign_mask(code)); }),
          0);
    // In a wider range the totals would wrap.
    if (const Code range = greatest - least; TRIES_ALL && range < SIGN / 2) {
      const Code above = total(brick, [&](Code code) { return code - least; });
      offer(FROM_GREATEST, greatest, (4 * range - above) / 2, 0);
      offer(FROM_LEAST, least, above / 2, 0);
      if (range < MAX_CENTRED_RANGE) {
        const u32 n = 4 * count_ones(__ballot_sync(ALL_LANES, counts));
        const Code centre = least + (warp_sum(counts ? u32(above) : 0) + n / 2) / n;
        auto distance = [&](Code code) { return Code(abs(i32(code - centre))); };
        offer(FROM_CENTRE, centre, total(brick, distance), CENTRE_PENALTY);
      }
    }
    if (best == 4 * to_beat) return 0;

    anchor = chosen;
    const u32 origin = TRIES_ALL ? best % 4 : FROM_PEAK;
    if (origin == FROM_PEAK) {
      reflect(brick, anchor);
    } else if (origin == FROM_CENTRE) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] -= anchor;
    } else {
      // These distances are never negative. The coder's zigzag cancels this `unzigzag`, so they are
      // stored with no sign bit.
      const Code flip = origin == FROM_GREATEST ? ~Code(0) : 0;
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        brick[slot] = unzigzag(Code((brick[slot] ^ flip) - (anchor ^ flip)));
      }
    }
    return HEAD_ORIGIN | origin << HEAD_FIRST_AXES_SHIFT;
  }

  template <class Code>
  static WF_DEVICE void undo(Code (&brick)[32], Code anchor, u32 origin) {
    if (origin == FROM_PEAK) {
      reflect(brick, anchor);
    } else if (origin == FROM_CENTRE) {
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) brick[slot] += anchor;
    } else {
      const Code flip = origin == FROM_GREATEST ? ~Code(0) : 0;
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        brick[slot] = (zigzag(brick[slot]) + (anchor ^ flip)) ^ flip;
      }
    }
  }

 private:
  template <class Code, class Size>
  static WF_DEVICE Code total(const Code (&brick)[32], Size size) {
    Code sum = 0;
    WF_UNROLL for (u32 i = 0; i < 4; i++) sum += size(brick[Samples<Shape>::slot(i)]);
    return sum;
  }

  // Takes each magnitude from the peak, and keeps its sign. It is its own inverse.
  template <class Code>
  static WF_DEVICE void reflect(Code (&brick)[32], Code peak) {
    const Code negative_peak = -peak - 2;
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      brick[slot] = (to_signed(brick[slot]) < 0 ? negative_peak : peak) - brick[slot];
    }
  }
};

}  // namespace warpfuse
