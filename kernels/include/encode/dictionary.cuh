// Builds dictionaries. One pass over a stream finds its values, a small kernel ranks them, and the
// pass that packs the stream looks up their codes. A *dense* dictionary is a bitmap over a short
// range of values, and a *hashed* one is a hash table. `Lookup` describes both.
#pragma once
#include "column/tables.cuh"
#include "encode/integers.cuh"

namespace warpfuse::column {

// How far a value lies past the `first` of a dense dictionary, or `span` if it is outside its
// range.
template <class Int> WF_DEVICE u32 distance_of(Int value, Int first, u32 span) {
  return min(Int(value - first) + 0u, decltype(Int() + 0u)(span));
}

// A warp's own bitmap, in shared memory, of the values that it has seen for a dense dictionary.
// Values outside the dictionary's range map to one more word, whose bit is set from the start.
struct Seen {
  u32 *words, span;

  WF_DEVICE explicit Seen(const Stream& stream) : span(stream.lookup.len) {
    words = reinterpret_cast<u32*>(cta_shared_memory()) + warp_idx() * (span / 32 + 1);
    const u32 known = stream.lookup.limit;
    for (u32 idx = lane_idx(); idx <= span / 32; idx += 32) {
      words[idx] = u32(idx == span / 32) | u32(idx == known / 32) << known % 32;
    }
    __syncwarp();
  }

  // After its first chunks a warp seldom meets a new value, so it looks before it writes.
  template <class Int>
  WF_DEVICE void add(const Stream& stream, const Piece& piece, const Lanes<Int>& rows) {
    const Int first = stream.lookup.first;
    u32 known = 0;
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      const u32 distance = distance_of(Int(rows.at[i]), first, span);
      known = __funnelshift_r(known, words[distance / 32] >> distance % 32, 1);
    }
    const u32 fresh = ~known & ~piece.holes_by_lane();
    if (!__any_sync(ALL_LANES, fresh)) return;
    __syncwarp();
    WF_UNROLL for (u32 i = 0; i < 32; i++) {
      const u32 distance = distance_of(Int(rows.at[i]), first, span);
      if (fresh >> i & 1) atomicOr(&words[distance / 32], 1u << distance % 32);
    }
    __syncwarp();
  }

  WF_DEVICE void finish(const Stream& stream) const {
    for (u32 idx = lane_idx(); idx < span / 32; idx += 32) {
      if (words[idx]) atomicOr(global<u32>(stream.lookup.table) + 2 * idx, words[idx]);
    }
  }
};

template <class Int>
WF_DEVICE Lanes<u16> dense_codes(const Stream& stream, Piece& piece, const Lanes<Int>& rows) {
  const auto* table = global<const Vector<u32, 2>>(stream.lookup.table);
  const Int first = stream.lookup.first;
  const u32 span = stream.lookup.len;
  return convert<u16>(piece, rows, [&](Int value, bool& is_exact) {
    const u32 distance = distance_of(value, first, span);
    is_exact = distance < span;
    const Vector<u32, 2> entry = table[min(distance, span - 1) / 32];
    return entry.at[1] + rank_in(entry.at[0], distance % 32);
  });
}

// The table of a hashed dictionary, with linear probing. A slot holds its value, or 0 if it is
// empty. So the value 0 has an extra slot at the end, which holds 1 if that value is present.
struct Slots {
  u64* slots;
  u32 len;

  WF_DEVICE explicit Slots(const Lookup& lookup)
      : slots(global<u64>(lookup.table)), len(lookup.len) {}

  // The hash is the top bits of a product with 2^64 over the golden ratio.
  WF_DEVICE u32 home(u64 value) const {
    constexpr u64 GOLDEN = 0x9e3779b97f4a7c15, HASH_BITS = 24;
    return value ? u32(value * GOLDEN >> (64 - HASH_BITS)) & (len - 1) : len;
  }

  WF_DEVICE u32* codes() const { return reinterpret_cast<u32*>(slots + len + 1); }

  // The slot of a value, or an empty one if the table does not have it.
  WF_DEVICE u32 find(u64 value) const {
    u32 slot = home(value);
    while (value && slots[slot] != value && slots[slot]) slot = (slot + 1) & (len - 1);
    return slot;
  }
};

// Adds a value to a hashed dictionary. It gives up once there are more than `limit` values. Whether
// that happens does not depend on the order in which threads insert them.
__device__ __noinline__ inline void insert(const Stream& stream, u64 value) {
  const Slots table(stream.lookup);
  u64* n_hashed = &summary_of(stream).n_hashed;
  const u64 held = max(value, u64(1));
  for (u32 slot = table.home(value);; slot = (slot + 1) & (table.len - 1)) {
    u64 found = load_relaxed(table.slots + slot);
    if (found == held || load_relaxed(n_hashed) > stream.lookup.limit) return;
    if (found == 0 && (found = atomicCAS(table.slots + slot, u64(0), held)) == 0) {
      const u64 idx = atomicAdd(n_hashed, u64(1));
      if (idx < stream.lookup.limit) global<u64>(stream.lookup.found)[idx] = value;
      return;
    }
    if (found == held) return;
  }
}

template <class Int>
WF_DEVICE void add_hashed(const Stream& stream, const Piece& piece, const Lanes<Int>& rows) {
  if (__any_sync(ALL_LANES, load_relaxed(&summary_of(stream).n_hashed) > stream.lookup.limit)) {
    return;
  }
  const Slots table(stream.lookup);
  u32 fresh = 0;
  WF_UNROLL for (u32 i = 0; i < 32; i++) {
    if (table.slots[table.home(rows.at[i])] != max(u64(rows.at[i]), u64(1))) fresh |= 1u << i;
  }
  for (fresh &= ~piece.holes_by_lane(); fresh; fresh &= fresh - 1) {
    insert(stream, rows.pick(__ffs(fresh) - 1));
  }
  __syncwarp();
}

template <class Int>
WF_DEVICE Lanes<Int> hashed_codes(const Stream& stream, Piece&, const Lanes<Int>& rows) {
  if (summary_of(stream).dictionary_len == 0) return rows;
  const Slots table(stream.lookup);
  // Most values are in their home slots, which can all be read at once.
  Lanes<Int> codes;
  u32 moved = 0;
  WF_UNROLL for (u32 i = 0; i < 32; i++) {
    const u32 home = table.home(rows.at[i]);
    codes.at[i] = table.codes()[home];
    if (rows.at[i] && table.slots[home] != rows.at[i]) moved |= 1u << i;
  }
  for (; moved; moved &= moved - 1) {
    const u32 idx = __ffs(moved) - 1, code = table.codes()[table.find(rows.pick(idx))];
    WF_UNROLL for (u32 i = 0; i < 32; i++) codes.at[i] = idx == i ? code : u32(codes.at[i]);
  }
  __syncwarp();
  return codes;
}

WF_DEVICE void store_entry(u64 table, u32 size, u64 idx, u64 value) {
  WF_WITH_WORD(size, global<Word>(table)[idx] = value)
}

// The values of a hashed dictionary that are sorted together.
constexpr u32 SORTED_TILE = 1024;

WF_DEVICE u64 sign_of_values(const Stream& stream) {
  return is_signed(stream.types[SHORT_TYPE]) ? u64(1) << (8 * size_of(stream.types[SHORT_TYPE]) - 1)
                                             : 0;
}

// The body of the kernel that lists the keys of a hashed dictionary's values, with each tile
// sorted.
WF_DEVICE void sort_tiles(const u8* work, u32 n_tasks) {
  const Duty<Stream> duty(work, n_tasks);
  const Stream& stream = *duty.target;
  const u64 len = summary_of(stream).n_hashed, sign = sign_of_values(stream);
  if (len > stream.lookup.limit) return;
  u64 *found = global<u64>(stream.lookup.found), *sorted = found + stream.lookup.limit;
  for (u32 idx = 32 * duty.warp + lane_idx(); idx < len; idx += 32 * duty.n_warps) {
    const u32 first = idx / SORTED_TILE * SORTED_TILE, end = min(first + SORTED_TILE, u32(len));
    const u64 key = found[idx] ^ sign;
    u32 place = first;
    for (u32 other = first; other < end; other++) place += (found[other] ^ sign) < key;
    sorted[place] = key;
  }
}

// The body of the kernel that gives the values their codes, and lists them in that order.
WF_DEVICE void rank_values(const u8* work, u32 n_tasks) {
  const Duty<Stream> duty(work, n_tasks);
  const Stream& stream = *duty.target;
  const Lookup lookup = stream.lookup;
  const Input list = global<const Stream>(stream.dictionary)->input;
  u32 len = 0;
  if (lookup.found == 0) {
    // Each warp takes 32 words, and counts the values of all the others for itself.
    auto* table = global<Vector<u32, 2>>(lookup.table);
    const u32 n_words = lookup.len / 32, mine = 32 * duty.warp + lane_idx();
    u32 n_before = 0;
    for (u32 idx = lane_idx(); idx < n_words; idx += 32) {
      len += count_ones(table[idx].at[0]);
      if (idx < 32 * duty.warp) n_before = len;
    }
    u32 bits = mine < n_words ? table[mine].at[0] : 0;
    u32 code = warp_sum(n_before) + warp_exclusive_sum(count_ones(bits), lane_idx());
    len = warp_sum(len);
    if (mine < n_words) table[mine].at[1] = code;
    for (; bits; bits &= bits - 1) {
      store_entry(list.values, list.stride, code++, lookup.first + 32 * mine + __ffs(bits) - 1);
    }
  } else if (summary_of(stream).n_hashed <= lookup.limit) {
    // A value's code is the number of lesser ones, which is found in each sorted tile by halving.
    len = summary_of(stream).n_hashed;
    const u64* sorted = global<const u64>(lookup.found) + lookup.limit;
    for (u32 idx = 32 * duty.warp + lane_idx(); idx < len; idx += 32 * duty.n_warps) {
      const u64 key = sorted[idx], value = key ^ sign_of_values(stream);
      u32 code = 0;
      WF_UNROLL_TWICE for (u32 first = 0; first < len; first += SORTED_TILE) {
        u32 end = first;
        WF_UNROLL for (u32 step = SORTED_TILE / 2; step > 0; step /= 2) {
          if (end + step < len && sorted[end + step] < key) end += step;
        }
        code += end - first + (sorted[end] < key);
      }
      const Slots table(lookup);
      table.codes()[table.find(value)] = code;
      store_entry(list.values, list.stride, code, value);
    }
  }
  if (duty.warp == 0 && lane_idx() == 0) summary_of(stream).dictionary_len = len;
}

}  // namespace warpfuse::column
