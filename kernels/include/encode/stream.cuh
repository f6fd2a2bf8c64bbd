// What the fields of a `Stream` say: its types, its number of rows, and the bits of its bitmaps.
#pragma once
#include "column/rows.cuh"
#include "encode/wire.cuh"

namespace warpfuse::column {

// The ids of types count `u8` to `u64`, then `i8` to `i64`, then `f16` to `f64`.
WF_DEVICE u32 size_of(u32 type) {
  return type < TYPE_F16 ? 1 << type % TYPE_I8 : 1 << (type - (TYPE_F16 - TYPE_U16));
}
WF_DEVICE bool is_signed(u32 type) { return type >= TYPE_I8; }

// The places in `Stream::types`.
enum TypeIdx { ROW_TYPE, FLOAT_TYPE, INTEGER_TYPE, CODE_TYPE, PACKED_TYPE, SHORT_TYPE };

// The values of `Stream::delta`, other than 0 for none.
constexpr u32 SIGNED_DELTAS = 1, ZIGZAG_DELTAS = 2;
// The value of `Stream::usual` for the window that spans a dictionary's codes.
constexpr u32 USUAL_OF_CODES = 2;

// `Record::counts` has a chunk's lines in its lowest bits, then its marks, and then its exceptions.
constexpr u32 COUNT_BITS = 21, MARKS_SHIFT = COUNT_BITS, EXCEPTIONS_SHIFT = 2 * COUNT_BITS;

// The buffers of a stream, in the order of `Summary::places`.
enum Buffer { ROWS, LINES, OFFSETS, REFERENCES, BASES, RIGHT_LINES };

WF_DEVICE Summary& summary_of(const Stream& stream) { return *global<Summary>(stream.summary); }

WF_DEVICE u32 n_rows_of(const Stream& stream) {
  if (stream.n_rows_at) return *global<const u64>(stream.n_rows_at);
  return stream.input.stride ? stream.input.n_rows : (u64(stream.input.n_rows) + 7) / 8;
}

// Whether it is a further stream with so few rows that they are stored as they are. A *further*
// stream holds the positions or values of another stream's patches, runs or dictionary.
WF_DEVICE bool is_short(const Stream& stream) {
  return stream.n_rows_at && n_rows_of(stream) <= SHORT_STREAM_ROWS;
}

WF_DEVICE u32 n_chunks_of(u32 n_rows) { return (u64(n_rows) + CHUNK_ROWS - 1) / CHUNK_ROWS; }

// N bits of a bitmap of `n_bits`, from `row` on, which is a multiple of 8. They are ones past its
// end, or if there is no bitmap. Its first bit may lie anywhere in its byte.
template <u32 N> WF_DEVICE u32 bits_at(u64 bitmap, u32 first_bit, u32 n_bits, u64 row) {
  if (bitmap == 0 || row >= n_bits) return low_bits(N);
  const u32 n_wanted = min(u64(N), n_bits - row);
  u64 bits = 0;
  WF_UNROLL for (u32 k = 0; k <= N / 8; k++) {
    if (8 * k < first_bit + n_wanted) bits |= u64(global<const u8>(bitmap)[row / 8 + k]) << 8 * k;
  }
  return (u32(bits >> first_bit) | ~low_bits(n_wanted)) & low_bits(N);
}

template <u32 N> WF_DEVICE u32 valid_at(const Input& input, u64 row) {
  return bits_at<N>(input.validity, input.first_valid_bit, input.n_rows, row);
}

// Booleans have zeros for their nulls.
template <u32 N> WF_DEVICE u32 booleans_at(const Input& input, u64 row) {
  return bits_at<N>(input.values, input.first_bit, input.n_rows, row) & valid_at<N>(input, row);
}

}  // namespace warpfuse::column
