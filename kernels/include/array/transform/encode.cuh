// Encodes one block. The whole CTA calls every function.
//
//   values ─forward─ coefficients ─quantise─┬─ list ──────────────────────┬─ words
//                                           └─ inverse ─ compare ─ list ──┘
//
// Registers cannot hold the values meanwhile, so they are read again, from the cache, to be compared.
#pragma once
#include "array/transform/contents.cuh"
#include "array/transform/spectrum.cuh"
#include "array/transform/writer.cuh"

namespace warpfuse::transform {

template <class Grid>
class Encoder {
  using Bits = typename Grid::Bits;
  using Word = typename Grid::Word;
  using Real = typename Reals<Grid>::Real;
  using Whole = decltype(to_signed(Word()));
  static constexpr u32 VALUE_WORDS = sizeof(Word) / 4, RAW = ~0u;
  static constexpr f32 MAX_SPREAD = 1 << SPREAD_BITS;

 public:
  static constexpr u32 STAGE_WORDS = MAX_CODED_WORDS * VALUE_WORDS;

  // It writes `stage` only after a barrier, and leaves a raw block in the array.
  WF_DEVICE Encoder(const Params& params, const Buffers& buffers, const Setup<Grid>& setup,
                    u32 block_idx, u32* stage)
      : block(Block<Shape, Bits>::at(params, buffers.values, block_idx)),
        buffers(buffers),
        setup(setup),
        team(block_idx) {
    size = min(encode(stage), block.raw_words());
  }

  WF_DEVICE u32 n_words() const { return size; }

  // The words are written already. This makes them visible to the whole CTA.
  WF_DEVICE void write() const { __syncthreads(); }

 private:
  WF_DEVICE u32 encode(u32* stage) {
    Bits values[32], one;
    Values<Bits>::load(block, buffers, team.thread, values);
    Contents<Grid> contents(team, setup, block, values);
    if (contents.find_one_value(team, setup, values, one)) {
      if (team.thread == 0) write_words(stage, Word(one));
      return one == setup.narrow(setup.zero()) ? 0 : VALUE_WORDS;
    }
    if (!contents.has_range()) contents.range = {0, 0};
    const Real centre = multiply(contents.middle(), setup.per_unit);
    if (!(centred(contents.range.last, centre) < MAX_SPREAD)) return RAW;

    WF_UNROLL for (u32 i = 0; i < STAGE_WORDS / 4; i += N_THREADS) {
      reinterpret_cast<Vector<u32, 4>*>(stage)[i + team.thread] = {};
    }
    if (team.thread == 0) team.shared.has_failed = 0;
    Writer writer(team, stage, STAGE_WORDS);
    const Decoding<Grid> decoding = write_coefficients(writer, contents, centre, values);

    const u32 strays = contents.known & find_strays(contents.range, decoding, values);
    const Positions positions(team, block.is_whole(), [&] { return contents.present; });
    write_corrections(writer, positions, strays, decoding);
    if (contents.has_exceptions && !write_masks(writer, positions, contents)) return RAW;
    writer.append(0, 1);
    if (!writer.fits() || team.shared.has_failed) return RAW;
    return max(writer.n_words(), VALUE_WORDS + 1);
  }

  WF_DEVICE f32 centred(Real value, Real centre) const {
    return f32(multiply_add(value, setup.per_unit, -centre));
  }

  // Writes the head and the coefficients. It leaves the inverse transform's results in shared memory,
  // and reads the `values` again.
  //
  // Exceptions leave holes, and any plain filling would have edges that cost many coefficients. So they
  // take what the block decodes to with a very coarse step, then with half that, and so on.
  WF_DEVICE Decoding<Grid> write_coefficients(Writer& writer, const Contents<Grid>& contents,
                                              Real centre, Bits (&values)[32]) {
    f32 results[32];
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      results[slot] = centred(setup.widen(values[slot]), centre);
    }
    if (!contents.is_plain) set_slots(results, ~contents.known, 0.0f);
    const u32 spread = contents.has_exceptions ? u32(centred(contents.range.last, centre)) : 0;
    u32 head = flags(contents.range);
    Spectrum<Grid> spectrum;
    WF_NO_UNROLL for (u32 n_left = bit_width(4 * spread + 1) - 1;; n_left--) {
      forward(team, block.extents, results);
      spectrum.quantise(team, setup, block.extents, centre, n_left, results);
      if (n_left == 0) {
        writer.append(head |= setup.unit > 0 ? spectrum.step_idx : 0, HEAD_BITS);
        writer.append_number(zigzag(Word(Whole(spectrum.offset))), OFFSET_WIDTH_BITS);
        writer.append_list<COEFFICIENT_ROUND>(
            coefficient_positions(team, block.extents, block.is_whole()), spectrum.non_zeros(team),
            [&](u32 position) { return i32(coefficient_at(team, position)); });
      }
      inverse(team, block.extents, results);
      Pencils<OUTER>(team).put(results);
      __syncwarp();  // Or the compiler would keep the results in registers too.
      Values<Bits>::load(block, buffers, team.thread, values);
      if (n_left == 0) return setup.decoding(head, Word(Whole(spectrum.offset)));

      // The limit on known values matters only if the array has changed since it was first read.
      auto within = [](f32 number, f32 limit) { return lesser(greater(number, -limit), limit); };
      const f32 step = multiply(setup.steps[spectrum.step_idx], power_of_two<f32>(n_left));
      for_each_result([&](u32 slot, f32 result) {
        results[slot] = contents.known >> slot & 1
                            ? within(centred(setup.widen(values[slot]), centre), 2 * MAX_SPREAD)
                            : within(multiply_add(result, step, spectrum.shift), MAX_SPREAD);
      });
      set_slots(results, ~contents.present, 0.0f);
    }
  }

  // The flags of the head. A value can cross a limit only if it is within the bound of it.
  WF_DEVICE u32 flags(Interval<Real> range) const {
    auto is_near = [&](Real above, Real below) { return add(above, -below) <= setup.bound; };
    const bool has_clamp = is_near(range.first, setup.least) || is_near(setup.greatest, range.last);
    const Real size = greater(-range.first, range.last);
    return (range.first >= 0 && range.first <= setup.bound ? HEAD_FLOOR : 0) |
           (has_clamp ? HEAD_CLAMP : 0) | (size < setup.fine_below ? HEAD_FINE : 0);
  }

  // Calls `visit(slot, result)` for each of the thread's slots.
  template <class Visit>
  WF_DEVICE void for_each_result(Visit visit) const {
    const Pencils<OUTER> pencils(team);
    WF_UNROLL for (u32 i = 0; i < SIDE; i++) {
      const auto results = pencils.at<N_PENCILS>(i);
      WF_UNROLL for (u32 p = 0; p < N_PENCILS; p++) visit(p * SIDE + i, results.at[p]);
    }
  }

  // A bit for each slot whose value and what that decodes to pass.
  template <bool HAS_LIMITS = true, class Passes>
  WF_DEVICE u32 slots_where(const Decoding<Grid>& decoding, const Bits (&values)[32],
                            Passes passes) const {
    u32 slots = 0;
    for_each_result([&](u32 slot, f32 result) {
      const Bits decoded = decoding.template value<HAS_LIMITS>(result);
      if (passes(setup.widen(values[slot]), setup.widen(decoded))) slots |= 1u << slot;
    });
    return slots;
  }

  // The thread's slots whose values may not decode as they would, if they are known.
  WF_DEVICE u32 find_strays(Interval<Real> range, const Decoding<Grid>& decoding,
                            const Bits (&values)[32]) const {
    auto is_far = [&](Real value, Real to) { return setup.is_out_of_bound(value, to); };
    auto strays = [&](Real value, Real to) { return setup.strays(value, to); };
    const bool has_extreme = setup.is_extreme(range.first) || setup.is_extreme(range.last);
    u32 slots = !decoding.has_limits ? slots_where<false>(decoding, values, is_far)
                : !has_extreme       ? slots_where(decoding, values, is_far)
                                     : slots_where(decoding, values, strays);
    WF_NO_UNROLL for (u32 i = 0; i < setup.n_fills; i++) {
      const Real fill = setup.fills[i];
      if (add(range.first, -fill) > setup.bound || add(fill, -range.last) > setup.bound) continue;
      slots |= slots_where(decoding, values, [&](Real, Real to) { return to == fill; });
    }
    return slots;
  }

  // Strays are few, so their corrections are worked out, and checked, as the list takes them.
  WF_DEVICE void write_corrections(Writer& writer, const Positions& positions, u32 strays,
                                   const Decoding<Grid>& decoding) {
    team.shared.marks[team.thread] = strays;
    writer.append_list<VALUE_ROUND>(positions, strays, [&](u32 position) {
      if (!(team.shared.marks[position / 32] >> position % 32 & 1)) return 0;
      const u32 place = Pencils<OUTER>::place(position / 32, position % 32);
      const Real value = setup.widen(block[Shape::position(place)]);
      const Bits stray = decoding.value(team.shared.numbers[swizzled(place)]);
      const Real error = add(value, -setup.widen(stray));
      const f32 pitches = lesser(f32(divide(magnitude(error), decoding.pitch)), MAX_SPREAD);
      // An extreme is overshot, so that clamping makes it exact.
      const i32 size = max(i32(add(pitches, add(0.5f, -decoding.bias))) + setup.is_extreme(value), 1);
      const i32 correction = error < 0 ? -size : size;
      if (!setup.allows(value, setup.widen(decoding.correct(stray, correction)))) {
        atomicOr(&team.shared.has_failed, 1);
      }
      return correction;
    });
  }

  // Calls `visit` with the bit of each of the thread's `slots`, and its value.
  template <class Visit>
  WF_DEVICE void for_each_in(u32 slots, Visit visit) const {
    WF_NO_UNROLL for (; slots != 0; slots &= slots - 1) {
      visit(slots & -slots, Word(block[Values<Bits>::position(team.thread, __ffs(slots) - 1)]));
    }
  }

  // Writes a mask for each distinct exception, by rising bits. Returns whether there were few enough.
  WF_DEVICE bool write_masks(Writer& writer, const Positions& positions,
                             const Contents<Grid>& contents) {
    u32 left = contents.present & ~contents.known;
    WF_NO_UNROLL for (u32 n_masks = 0;; n_masks++) {
      Word least = ~Word(0);
      for_each_in(left, [&](u32, Word bits) { least = min(least, bits); });
      const auto found = team.greatest(Word(left), Word(~least));
      if (found.first == 0 || n_masks == MAX_MASKS) return found.first == 0;

      u32 mask = 0, flips = 0;
      for_each_in(left, [&](u32 slot, Word bits) { mask |= bits == Word(~found.second) ? slot : 0; });
      left &= ~mask;
      bool was_masked = false;
      WF_NO_UNROLL for (u32 slots = contents.present; slots != 0; slots &= slots - 1) {
        const bool is_masked = mask & slots & -slots;
        if (is_masked != was_masked) flips |= slots & -slots;
        was_masked = is_masked;
      }
      team.shared.marks[team.thread] = flips;
      writer.append(1, 1);
      writer.append_wide(Word(~found.second), 8 * sizeof(Word));
      writer.append_list<VALUE_ROUND>(positions, flips, [&](u32 position) {
        return i32(team.shared.marks[position / 32] >> position % 32 & 1);
      });
    }
  }

  const Block<Shape, Bits> block;
  const Buffers& buffers;
  const Setup<Grid>& setup;
  Team team;
  u32 size;
};

}  // namespace warpfuse::transform
