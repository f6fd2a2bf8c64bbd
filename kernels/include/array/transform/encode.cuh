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

#ifndef PARTV
#define PARTV 16
#endif
// What an attempt gives in place of a number of words.
constexpr u32 RAW = ~0u, NOT_PLAIN = ~1u;

// Most blocks are *plain*: regular, and with no exceptions. They have a copy of this code to themselves,
// which lacks all that the others need, and so stays in registers and in the instruction cache.
template <class Grid, bool IS_PLAIN>
class Attempt {
  using Bits = typename Grid::Bits;
  using Word = typename Grid::Word;
  using Real = typename Reals<Grid>::Real;
  using Whole = decltype(to_signed(Word()));
  static constexpr u32 VALUE_WORDS = sizeof(Word) / 4;
  static constexpr f32 MAX_SPREAD = 1 << SPREAD_BITS;
  // The values that a thread compares at a time.
  static constexpr u32 PART = PARTV;

 public:
  static constexpr u32 STAGE_WORDS = MAX_CODED_WORDS * VALUE_WORDS;

  WF_DEVICE Attempt(Block<Shape, Bits> block, const Buffers& buffers, const Setup<Grid>& setup,
                    Team& team)
      : block(block), buffers(buffers), setup(setup), team(team) {}

  // Returns the block's words. It writes `stage` only after a barrier.
  WF_DEVICE u32 encode(u32* stage) {
    Bits values[32], one = 0;
    loader().take(values);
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
    const u32 strays = contents.known & find_strays(decoding, results);
    const Positions positions(team, block.is_whole(), [&] { return contents.present; });
    write_corrections(writer, positions, strays, decoding);
    if (contents.has_exceptions && !write_masks(writer, positions, contents)) return RAW;
    writer.append(0, 1);
    if (!writer.fits() || team.shared.has_failed) return RAW;
    return max(writer.n_words(), VALUE_WORDS + 1);
  }

 private:
  WF_DEVICE Loader<Bits, IS_PLAIN> loader() const { return {block, buffers, team.thread}; }

  WF_DEVICE f32 centred(Real value, Real centre) const {
    return f32(multiply_add(value, setup.per_unit, -centre));
  }

  // Writes the head and the coefficients. It gives the inverse transform's `results`.
  //
  // Exceptions leave holes, and any plain filling would have edges that cost many coefficients. So they
  // take what the block decodes to with a very coarse step, then with half that, and so on.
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
      spectrum.quantise(team, setup, block.extents, centre, n_left);
      if (n_left == 0) {
        head |= setup.unit > 0 ? spectrum.step_idx : 0;
        writer.append_head(head, zigzag(Word(Whole(spectrum.offset))));
        writer.append_list<COEFFICIENT_ROUND>(
            coefficient_positions(team, block.extents, block.is_whole()), spectrum.non_zeros(team),
            [&](u32 position) { return i32(coefficient_at(team, position)); });
      }
      inverse<IS_PLAIN>(team, block.extents, results);
      if (n_left == 0) return setup.decoding(head, Word(Whole(spectrum.offset)));

      loader().take(values);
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
    return (range.first >= 0 && range.first <= setup.bound ? HEAD_FLOOR : 0) |
           (has_clamp ? HEAD_CLAMP : 0) | (size < setup.fine_below ? HEAD_FINE : 0);
  }

  // The thread's slots whose values may not decode as they would, if they are known. It leaves the
  // results in shared memory.
  WF_DEVICE u32 find_strays(const Decoding<Grid>& decoding, const f32 (&results)[32]) const {
    constexpr u32 LEN = PART / N_PENCILS;
    Bits values[PART], decoded[PART];
    auto originals = loader();
    originals.take(values);
    Columns columns(team);
    sync_tile();
    columns.put(results);
    WF_NO_UNROLL for (u32 first = 0, strays = 0;; columns.skip(PART)) {
      f32 part[PART];
      columns.get(part);
      decoding.values(part, decoded);
      u32 in_part = out_of_bound(values, decoded);
      if (WF_UNLIKELY(decoding.has_clamp || setup.n_fills > 0)) in_part |= not_exact(values, decoded);
      strays |= (IS_CUBE ? in_part % (1 << LEN % 32) | in_part >> LEN % 32 << SIDE % 32 : in_part) << first;
      if ((first += LEN) == SIDE) return strays;
      originals.take(values);
    }
  }

  // A bit for each value that is not within the bound.
  WF_DEVICE u32 out_of_bound(const Bits (&values)[PART], const Bits (&decoded)[PART]) const {
    u32 within = 0;
    WF_UNROLL for (i32 i = PART - 1; i >= 0; i--) {
      const Real error = add(setup.widen(values[i]), -setup.widen(decoded[i]));
      const Word excess = to_bits(add(magnitude(error), -setup.bound));
      within = __funnelshift_l(u32(excess >> 32 * (VALUE_WORDS - 1)), within, 1);
    }
    return within ^ low_bits(PART);
  }

  // A bit for each value that misses an extreme, or decodes to a fill.
  WF_DEVICE u32 not_exact(const Bits (&values)[PART], const Bits (&decoded)[PART]) const {
    u32 misses = 0;
    WF_UNROLL for (u32 i = 0; i < PART; i++) {
      const Real value = setup.widen(values[i]);
      if (setup.is_extreme(value) & (value != setup.widen(decoded[i]))) misses |= 1 << i;
    }
    WF_NO_UNROLL for (u32 fill = 0; fill < setup.n_fills; fill++) {
      WF_UNROLL for (u32 i = 0; i < PART; i++) {
        if (setup.widen(decoded[i]) == setup.fills[fill]) misses |= 1 << i;
      }
    }
    return misses;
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
