// Encodes one block. The whole CTA calls every function.
//
//   values ─forward─ coefficients ─quantise─┬─ list ──────────────────────┬─ words
//                                           └─ inverse ─ compare ─ list ──┘
//
// Registers cannot hold the values meanwhile, so they are read again, from the cache, to be
// compared.
#pragma once
#include "array/transform/contents.cuh"
#include "array/transform/spectrum.cuh"
#include "array/transform/writer.cuh"

namespace warpfuse::transform {

// What an attempt gives in place of a number of words.
constexpr u32 RAW = ~0u, NOT_PLAIN = ~1u;

// Most blocks are *plain*: regular, and with no exceptions. They have a copy of this code to
// themselves, which lacks all that the others need, and so stays in registers and in the
// instruction cache.
template <class Grid, bool IS_PLAIN>
class Attempt {
  using Bits = typename Grid::Bits;
  using Word = typename Grid::Word;
  using Real = typename Reals<Grid>::Real;
  using Whole = decltype(to_signed(Word()));
  static constexpr u32 VALUE_WORDS = sizeof(Word) / 4;
  static constexpr f32 MAX_SPREAD = 1 << SPREAD_BITS;

 public:
  static constexpr u32 STAGE_WORDS = MAX_CODED_WORDS * VALUE_WORDS;

  WF_DEVICE Attempt(Block<Shape, Bits> block, const Buffers& buffers, const Setup<Grid>& setup,
                    Team& team)
      : block(block), buffers(buffers), setup(setup), team(team) {}

  // Returns the block's words. It writes `stage` only after a barrier.
  WF_DEVICE u32 encode(u32* stage) {
    Bits values[32], one = 0;
    load(values);
    Contents<Grid> contents(team, setup, values);
    if (!contents.is_plain) {
      if (IS_PLAIN) return NOT_PLAIN;
      contents.find_exceptions(team, setup, block, values);
    }
    if (contents.find_one_value(team, setup, values, one)) {
      if (team.thread == 0) write_words(stage, Word(one));
      return one == setup.narrow(setup.zero()) ? 0 : VALUE_WORDS;
    }
    if (!IS_PLAIN && !contents.has_range()) contents.range = {0, 0};
    const Real centre = multiply(contents.middle(), setup.per_unit);
    if (!(magnitude(centred(contents.range.last, centre)) < MAX_SPREAD)) return RAW;

    WF_UNROLL for (u32 i = 0; i < STAGE_WORDS / 4; i += N_THREADS) {
      reinterpret_cast<Vector<u32, 4>*>(stage)[i + team.thread] = {};
    }
    if (team.thread == 0) team.shared.has_failed = 0;
    Writer writer(team, stage, STAGE_WORDS);
    f32 results[32];
    const Decoding<Grid> decoding = write_coefficients(writer, contents, centre, values, results);
    sync_tile();
    Columns(team).put(results);
    const u32 strays = contents.known & find_strays(contents.range, decoding, values, results);
    const Positions positions(team, block.is_whole(), [&] { return contents.present; });
    write_corrections(writer, positions, strays, decoding);
    if (contents.has_exceptions && !write_masks(writer, positions, contents)) return RAW;
    writer.append(0, 1);
    if (!writer.fits() || team.shared.has_failed) return RAW;
    return max(writer.n_words(), VALUE_WORDS + 1);
  }

 private:
  WF_DEVICE void load(Bits (&values)[32]) const {
    if constexpr (IS_PLAIN) Values<Bits>::load_regular(block, buffers, team.thread, values);
    else Values<Bits>::load(block, team.thread, values);
  }

  WF_DEVICE f32 centred(Real value, Real centre) const {
    return f32(multiply_add(value, setup.per_unit, -centre));
  }

  // Writes the head and the coefficients. It gives the inverse transform's `results`, and reads the
  // `values` again.
  //
  // The transform needs numbers in place of the exceptions, and a constant would make edges that
  // cost many coefficients. So the block is first coded with a very coarse step, and the exceptions
  // take what it decodes to. That repeats with half the step, and so on down to the real one.
  WF_DEVICE Decoding<Grid> write_coefficients(Writer& writer, const Contents<Grid>& contents,
                                              Real centre, Bits (&values)[32], f32 (&results)[32]) {
    WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
      results[slot] = centred(setup.widen(values[slot]), centre);
    }
    if (!IS_PLAIN) set_slots(results, ~contents.known, 0.0f);
    const u32 spread = contents.has_exceptions ? u32(centred(contents.range.last, centre)) : 0;
    u32 head = flags(contents.range);
    Spectrum<Grid> spectrum;
    WF_NO_UNROLL for (u32 n_left = bit_width(4 * spread + 1) - 1;; n_left--) {
      forward<IS_PLAIN>(team, block.extents, results);
      spectrum.quantise(team, setup, block.extents, centre, n_left, results);
      if (n_left == 0) {
        head |= setup.unit > 0 ? spectrum.step_idx : 0;
        writer.append_head(head, zigzag(Word(Whole(spectrum.offset))));
        writer.append_list<COEFFICIENT_ROUND>(
            coefficient_positions(team, block.extents, block.is_whole()), spectrum.non_zeros(team),
            [&](u32 position) { return i32(coefficient_at(team, position)); });
      }
      inverse<IS_PLAIN>(team, block.extents, results);
      load(values);
      if (n_left == 0) return setup.decoding(head, Word(Whole(spectrum.offset)));

      // The limit on known values matters only if the array has changed since it was first read.
      auto within = [](f32 number, f32 limit) { return lesser(greater(number, -limit), limit); };
      const f32 step = multiply(setup.steps[spectrum.step_idx], power_of_two<f32>(n_left));
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        results[slot] = contents.known >> slot & 1
                            ? within(centred(setup.widen(values[slot]), centre), 2 * MAX_SPREAD)
                            : within(multiply_add(results[slot], step, spectrum.shift), MAX_SPREAD);
      }
      set_slots(results, ~contents.present, 0.0f);
    }
  }

  // The flags of the head. A value can cross a limit only if it is within the bound of it.
  WF_DEVICE u32 flags(Interval<Real> range) const {
    auto is_near = [&](Real above, Real below) { return add(above, -below) <= setup.bound; };
    const bool has_clamp = is_near(range.first, setup.least) || is_near(setup.greatest, range.last);
    const Real size = greater(-range.first, range.last);
    // A few negative values that are mere round-off must not let the others turn negative.
    const Real lowest = range.first == setup.least ? 0 : multiply(setup.bound, Real(-FLOOR_REACH));
    return (range.first >= lowest && range.first <= setup.bound ? HEAD_FLOOR : 0) |
           (has_clamp ? HEAD_CLAMP : 0) | (size < setup.fine_below ? HEAD_FINE : 0);
  }

  // The *strays* among the thread's slots, which are those that need a correction. The bits of
  // slots that are not known mean nothing.
  WF_DEVICE u32 find_strays(Interval<Real> range, const Decoding<Grid>& decoding,
                            const Bits (&values)[32], const f32 (&results)[32]) const {
    Bits decoded[32];
    decoding.values(results, decoded);
    u32 within = 0;
    WF_UNROLL for (i32 slot = 31; slot >= 0; slot--) {
      const Real error = add(setup.widen(values[slot]), -setup.widen(decoded[slot]));
      const Word excess = to_bits(add(magnitude(error), -setup.bound));
      within = __funnelshift_l(u32(excess >> 32 * (VALUE_WORDS - 1)), within, 1);
    }
    if (WF_UNLIKELY(decoding.has_clamp || setup.n_fills > 0)) {
      within &= exact_enough(range, decoding, values);
    }
    return ~within;
  }

  // The thread's slots that decode to no fill, and that decode exactly if their value is an
  // extreme.
  WF_DEVICE u32 exact_enough(Interval<Real> range, const Decoding<Grid>& decoding,
                             const Bits (&values)[32]) const {
    u32 slots = ~0u;
    WF_NO_UNROLL for (u32 i = 0; i < 2 + setup.n_fills; i++) {
      const bool is_fill = i >= 2;
      const Real special = is_fill ? setup.exact[i - 2] : i == 0 ? setup.least : setup.greatest;
      if (add(range.first, -special) > setup.bound || add(special, -range.last) > setup.bound) {
        continue;
      }
      const Columns results(team);
      WF_UNROLL for (u32 slot = 0; slot < 32; slot++) {
        const bool is_hit = setup.widen(decoding.value(results.at(slot).at[0])) == special;
        if (is_fill ? is_hit : !is_hit && setup.widen(values[slot]) == special) {
          slots &= ~(1u << slot);
        }
      }
    }
    return slots;
  }

  // Strays are few, so their corrections are worked out, and checked, as the list takes them.
  WF_DEVICE void write_corrections(Writer& writer, const Positions& positions, u32 strays,
                                   const Decoding<Grid>& decoding) {
    writer.append_list<VALUE_ROUND>(positions, strays, [&](u32 position) {
      if (!(team.shared.marks[position / 32] >> position % 32 & 1)) return 0;
      const u32 place = Columns::place(position / 32, position % 32);
      const Position at = Shape::position(place);
      const Real value = setup.widen(IS_PLAIN ? *block.strided(at) : block[at]);
      const Bits stray = decoding.value(team.shared.numbers[swizzled(place)]);
      const Real error = add(value, -setup.widen(stray));
      const f32 pitches = lesser(f32(divide(magnitude(error), decoding.pitch)), MAX_SPREAD);
      // An extreme is overshot, so that clamping makes it exact.
      const i32 size =
          max(i32(add(pitches, add(0.5f, -decoding.bias))) + setup.is_extreme(value), 1);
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

  // Writes a mask for each distinct exception, in rising order of their bits. Returns false if
  // there are more than `MAX_MASKS`.
  WF_DEVICE bool write_masks(Writer& writer, const Positions& positions,
                             const Contents<Grid>& contents) {
    u32 left = contents.present & ~contents.known;
    WF_NO_UNROLL for (u32 n_masks = 0;; n_masks++) {
      Word least = ~Word(0);
      for_each_in(left, [&](u32, Word bits) { least = min(least, bits); });
      const auto found = team.greatest(Word(left), Word(~least));
      if (found.first == 0 || n_masks == MAX_MASKS) return found.first == 0;

      u32 mask = 0, flips = 0;
      for_each_in(left,
                  [&](u32 slot, Word bits) { mask |= bits == Word(~found.second) ? slot : 0; });
      left &= ~mask;
      bool was_masked = false;
      WF_NO_UNROLL for (u32 slots = contents.present; slots != 0; slots &= slots - 1) {
        const bool is_masked = mask & slots & -slots;
        if (is_masked != was_masked) flips |= slots & -slots;
        was_masked = is_masked;
      }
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
  Team& team;
};

}  // namespace warpfuse::transform
