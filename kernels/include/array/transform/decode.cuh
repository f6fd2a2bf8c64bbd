// Decodes one block of an untrusted frame. The whole CTA calls every function.
//
// Values go to the output as soon as the inverse transform has made them. Corrections and masks,
// which are few, then change them there.
#pragma once
#include "array/checks.cuh"
#include "array/transform/reader.cuh"
#include "array/transform/scale.cuh"
#include "array/transform/values.cuh"

namespace warpfuse::transform {

// What one warp finds out about a block for the whole CTA, and keeps in the CTA's state.
template <class Grid>
struct Opened {
  enum class Kind : u32 { Faulty, Flat, Coded, Raw };
  using Bits = typename Grid::Bits;
  using Word = typename Grid::Word;
  static constexpr u32 VALUE_WORDS = sizeof(Word) / 4;

  Kind kind;
  u32 n_words;
  u32 lists_at;  // In bits.
  Bits flat_value;
  const u32* words;
  Bits* origin;
  Position place, extents;
  bool is_whole, is_regular;
  Decoding<Grid> decoding;

  // One warp finds the block and checks its size. If it is coded, the warp copies it to `stage`,
  // where it can no longer change, and reads its head.
  static WF_DEVICE Opened warp_open(const Frame& frame, u32 block_idx, Team& team, u32* stage) {
    const auto block = Block<Shape, Bits>::at(frame.params, frame.buffers.values, block_idx);
    Opened opened{Kind::Faulty};
    Span span;
    bool is_raw;
    if (!warp_find_block<Block<Shape, Bits>>(frame, block_idx, span, is_raw, team.lane)) {
      return opened;
    }
    frame.prefetch_after(span, team.lane);
    const u32 n_words = span.n_words, *words = frame.payload() + span.offset;
    opened = {Kind::Flat, n_words, 0, 0, words, block.origin, block.place, block.extents,
              block.is_whole(), Values<Bits>::is_regular(block)};
    const auto scale =
        Scale<Grid>::of(frame.stated_bound(), frame.has_extremes() ? frame.extremes() : nullptr);
    if (is_raw) {
      opened.kind = Kind::Raw;
    } else if (n_words == 0 || n_words == VALUE_WORDS) {
      opened.flat_value = n_words == 0 ? scale.narrow(scale.zero()) : Bits(read_words<Word>(words));
    } else if (n_words > VALUE_WORDS && n_words <= MAX_CODED_WORDS * VALUE_WORDS) {
      copy_words<32, 16>(words, stage, n_words, team.lane);
      __syncwarp();
      Reader reader(team, stage, n_words, 0);
      const u32 head = reader.take(HEAD_BITS);
      const Word offset = reader.take_number<Word>(OFFSET_WIDTH_BITS);
      opened.kind = Kind::Coded;
      opened.lists_at = reader.n_bits();
      opened.decoding = scale.decoding(head, offset >> 1 ^ -(offset & 1));
    } else {
      opened.kind = Kind::Faulty;
      if (team.lane == 0) frame.report(FAULT_BLOCK, block_idx);
    }
    return opened;
  }
};

// `Target` gives a pointer to the value at a position of a block, or null if it is not wanted. If
// `IS_ARRAY`, that is the block's own value, so that a regular block can be stored from registers.
template <class Grid, bool IS_ARRAY, class Target>
class Decoder {
  using Bits = typename Grid::Bits;
  using Word = typename Grid::Word;
  using Kind = typename Opened<Grid>::Kind;

 public:
  WF_DEVICE Decoder(const Frame& frame, u32 block_idx, Target target)
      : params(frame.params),
        buffers(frame.buffers),
        opened(cta_state<Opened<Grid>>()),
        target_of(target),
        team(block_idx) {
    u32* stage = reinterpret_cast<u32*>(team.shared.spare);
    if (team.warp == N_WARPS - 1) {
      const auto found = Opened<Grid>::warp_open(frame, block_idx, team, stage);
      if (team.lane == 0) cta_state<Opened<Grid>>() = found;
    }
    Rows(team).put({});
    __syncthreads();

    if (opened.kind == Kind::Coded) {
      Reader reader(team, stage, opened.n_words, opened.lists_at);
      decode_coded(reader);
      const u32 n_words = max((reader.n_bits() + 31) / 32, Opened<Grid>::VALUE_WORDS + 1);
      if (team.thread == 0 && n_words != opened.n_words) frame.report(FAULT_BLOCK, block_idx);
    } else if (opened.kind == Kind::Flat) {
      fill(opened.flat_value);
    } else if (opened.kind == Kind::Raw) {
      put_each([&](u32, u32 idx) {
        if constexpr (sizeof(Bits) == 8) return read_words<u64>(opened.words + 2 * idx);
        else return reinterpret_cast<const Bits*>(opened.words)[idx];
      });
    }
  }

 private:
  WF_DEVICE Block<Shape, Bits> block() const {
    return {params, global<Bits>(u64(opened.origin)), opened.place, opened.extents};
  }

  WF_DEVICE bool is_regular() const { return IS_ARRAY && opened.is_regular; }

  WF_DEVICE Bits* target(Position at) const { return target_of(block(), at); }

  WF_DEVICE void decode_coded(Reader& reader) {
    reader.take_list<COEFFICIENT_ROUND>(
        coefficient_positions(team, opened.extents, opened.is_whole),
        [&](u32 position, i32 integer) { coefficient_at(team, position) = f32(integer); });
    __syncthreads();
    f32 results[32];
    inverse(team, opened.extents, results);
    store(results);

    const Positions positions(team, opened.is_whole,
                              [&] { return Values<Bits>::present(block(), team.thread); });
    reader.take_list<VALUE_ROUND>(positions, [&](u32 position, i32 correction) {
      Bits* value = target(Values<Bits>::position(position / 32, position % 32));
      if (value != nullptr && correction != 0) *value = opened.decoding.correct(*value, correction);
    });
    while (WF_UNLIKELY(reader.take(1) == 1)) apply_mask(reader, positions);
  }

  WF_DEVICE void store(const f32 (&results)[32]) {
    const Decoding<Grid> decoding = opened.decoding;
    if (WF_LIKELY(is_regular())) {
      Bits values[32];
      decoding.values(results, values);
      return Values<Bits>::store_regular(block(), buffers, team.thread, values);
    }
    sync_tile();
    Columns(team).put(results);
    __syncthreads();
    put_each([&](u32 place, u32) { return decoding.value(team.shared.numbers[swizzled(place)]); });
  }

  WF_DEVICE void fill(Bits bits) const {
    if (!is_regular()) return put_each([&](u32, u32) { return bits; });
    Bits values[32];
    WF_UNROLL for (Bits& value : values) value = bits;
    Values<Bits>::store_regular(block(), buffers, team.thread, values);
  }

  // Stores `value_at(place, idx)` for each value, as `Values::for_each` numbers them.
  template <class ValueAt>
  WF_DEVICE void put_each(ValueAt value_at) const {
    Values<Bits>::for_each(block(), [&](Position at, u32 place, u32 idx) {
      if (Bits* value = target(at)) *value = value_at(place, idx);
    });
  }

  // A mask lists the positions at which it starts or ends, within each thread's 32.
  WF_DEVICE void apply_mask(Reader& reader, const Positions& positions) {
    const Bits bits = Bits(reader.take_wide<Word>(8 * sizeof(Word)));
    team.shared.marks[team.thread] = 0;
    reader.take_list<VALUE_ROUND>(positions, [&](u32 position, i32 integer) {
      if (integer != 0) atomicOr(team.shared.marks + position / 32, 1u << position % 32);
    });
    __syncthreads();
    u32 mask = team.shared.marks[team.thread];
    WF_UNROLL for (u32 distance = 1; distance < 32; distance *= 2) mask ^= mask << distance;
    WF_NO_UNROLL for (mask &= positions.present; mask != 0; mask &= mask - 1) {
      if (Bits* value = target(Values<Bits>::position(team.thread, __ffs(mask) - 1))) *value = bits;
    }
  }

  const Params& params;
  const Buffers& buffers;
  const Opened<Grid>& opened;
  const Target target_of;
  Team team;
};

}  // namespace warpfuse::transform
