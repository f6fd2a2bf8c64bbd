// Writes the head of a frame, and gives each buffer its place. One thread does it for each frame.
// Its twin is the code in `warpfuse-cpu` that puts the same trees together.
#pragma once
#include "encode/gather.cuh"

namespace warpfuse::column {

// Lists nodes and buffers. With no frame, it only counts them.
struct Head {
  u64 frame;
  u64 n_nodes = 0, buffers_end = 0;

  WF_DEVICE u64 n_bytes() const { return n_nodes * NODE_BYTES + buffers_end; }

  WF_DEVICE void node(u32 id, u32 type, u64 len, u64 a = 0, u64 b = 0) {
    n_nodes++;
    if (frame) global<Vector<u64, 4>>(frame)[n_nodes] = {{id | type << 8, len, a, b}};
  }

  // Gives a buffer the next place in the frame, and zeroes its padding. Returns `len`.
  WF_DEVICE u64 buffer(const Stream& stream, Buffer which, u64 len) {
    if (frame && len) summary_of(stream).places[which] = frame + buffers_end;
    buffers_end += (len + (FRAME_ALIGNMENT - 1)) / FRAME_ALIGNMENT * FRAME_ALIGNMENT;
    if (frame && len % FRAME_ALIGNMENT) *global<Quad>(frame + buffers_end - sizeof(Quad)) = {};
    return len;
  }

  WF_DEVICE void load(const Stream& stream, Buffer which, u32 type, u64 len) {
    node(NODE_LOAD, type, len, buffer(stream, which, len * size_of(type)));
  }

  // Lists the tree of a further stream. Those nest at most two levels deep, which ends the
  // recursion.
  template <u32 LEVEL> WF_DEVICE void further(u64 address, bool fits_u16 = false) {
    if constexpr (LEVEL < 2) tree<LEVEL + 1>(*global<const Stream>(address), false, fits_u16);
  }

  // Lists the two further streams that hold the positions and the values of some of a stream's
  // `len` rows.
  template <u32 LEVEL> WF_DEVICE void both(const u64 (&streams)[2], u32 len) {
    further<LEVEL>(streams[0], len <= 0xffff);
    further<LEVEL>(streams[1]);
  }

  template <u32 LEVEL>
  __device__ __noinline__ void tree(const Stream& stream, bool is_plain, bool fits_u16 = false) {
    const u32 len = n_rows_of(stream), type = stream.types[ROW_TYPE];
    const u32 float_type = stream.types[FLOAT_TYPE], integer_type = stream.types[INTEGER_TYPE];
    const Summary& summary = summary_of(stream);
    if (is_plain || is_short(stream) || summary.stays_plain) {
      const u32 plain_type = fits_u16 ? TYPE_U16 : type;
      if (frame) summary_of(stream).plain_size = size_of(plain_type);
      return load(stream, ROWS, plain_type, len);
    }
    if (summary.n_exceptions) node(NODE_PATCHED, type, len);
    if (float_type != type) node(NODE_WIDEN, type, len);
    if (stream.float_node) {
      node(stream.float_node, float_type, len, stream.scalars[0], stream.scalars[1]);
    }
    if (stream.remainder) node(NODE_FOR, integer_type, len, stream.remainder);
    if (stream.divisor) node(NODE_SCALE, integer_type, len, stream.divisor);
    if (stream.types[SHORT_TYPE] != integer_type) node(NODE_CAST, integer_type, len);
    if (summary.dictionary_len) node(NODE_DICT, stream.types[SHORT_TYPE], len);
    if (stream.has_runs) {
      node(NODE_RUNEND, stream.types[CODE_TYPE], len);
      both<LEVEL>(stream.marks, len);
    } else {
      packed<LEVEL>(stream, summary, len);
    }
    if (summary.dictionary_len) further<LEVEL>(stream.dictionary);
    if (stream.float_node == NODE_ALPRD) {
      const u64 n_bytes = u64(n_chunks_of(len)) * stream.scalars[0] * LINE_BYTES;
      const u32 bits_type = float_type - (TYPE_F32 - TYPE_U32);
      node(NODE_BITPACKED, bits_type, len, buffer(stream, RIGHT_LINES, n_bytes), stream.scalars[0]);
    }
    if (summary.n_exceptions) both<LEVEL>(stream.exceptions, len);
  }

  template <u32 LEVEL>
  WF_DEVICE void packed(const Stream& stream, const Summary& summary, u32 len) {
    const auto is_common = [&](u32 which) {
      return summary.greatest[which] == ~summary.greatest[which + 1];
    };
    const u32 code_type = stream.types[CODE_TYPE], type = stream.types[PACKED_TYPE];
    const u32 n_chunks = n_chunks_of(len);
    const u64 reference = summary.greatest[Tally::REFERENCE];
    const bool has_one_reference = is_common(Tally::REFERENCE);
    const bool is_constant = has_one_reference && summary.n_lines + summary.n_marks == 0;
    if (is_constant && stream.delta == SIGNED_DELTAS && is_common(Tally::ORIGIN)) {
      const u64 start =
          (summary.greatest[Tally::ORIGIN] + reference) & ~u64(0) >> (64 - 8 * size_of(type));
      return node(NODE_SEQUENCE, code_type, len, start, reference);
    }
    if (stream.delta) node(NODE_DELTA, code_type, len);
    if (stream.delta == ZIGZAG_DELTAS) node(NODE_ZIGZAG, type + (TYPE_I8 - TYPE_U8), len);
    if (is_constant) {
      node(NODE_CONSTANT, type, len, reference);
    } else {
      if (!has_one_reference) node(NODE_FOR_PER_CHUNK, type, len);
      else if (reference) node(NODE_FOR, type, len, reference);
      if (summary.n_marks) node(NODE_PATCHED, type, len);
      const u64 n_bytes = buffer(stream, LINES, summary.n_lines * LINE_BYTES);
      if (is_common(Tally::WIDTH)) {
        node(NODE_BITPACKED, type, len, n_bytes, summary.greatest[Tally::WIDTH]);
      } else {
        node(NODE_BITPACKED_PER_CHUNK, type, len, n_bytes,
             buffer(stream, OFFSETS, 4 * (u64(n_chunks) + 1)));
      }
      if (summary.n_marks) both<LEVEL>(stream.marks, len);
      if (!has_one_reference) load(stream, REFERENCES, type, n_chunks);
    }
    if (stream.delta) load(stream, BASES, code_type, n_chunks);
  }
};

// Reads a word in each 32 bytes of a `T`, to bring all of it into the L1 cache. Returns their OR.
template <class T> WF_DEVICE u32 bring_near(u64 address) {
  u32 any = global<const u32>(address)[sizeof(T) / 4 - 1];
  WF_UNROLL for (u32 idx = 0; idx < sizeof(T) / 4; idx += 8) any |= global<const u32>(address)[idx];
  return any;
}

// The body of the kernel.
WF_DEVICE void write_heads(const u8* work, u32 n_jobs) {
  const Job<Frame> job(work, n_jobs);
  const Frame& frame = job.task;
  // The warp first brings the streams and their summaries into the cache. Otherwise the one thread
  // that writes the head would wait for each load in turn.
  u32 any = 0;
  for (u64 at = frame.first_stream + job.thread * sizeof(Stream);
       at <= max(frame.streams[0], frame.streams[1]); at += 32 * sizeof(Stream)) {
    any |= bring_near<Stream>(at) | bring_near<Summary>(global<const Stream>(at)->summary);
  }
  // No stream is all zeros, but the compiler cannot know that, and so keeps the reads.
  if (warp_or(any) == 0 || job.thread > 0) return;
  const Stream& values = *global<const Stream>(frame.streams[0]);
  const u64 null_count =
      frame.streams[1] ? summary_of(*global<const Stream>(frame.streams[1])).n_odd : 0;
  const u32 n_trees = null_count ? 2 : 1;

  // A tree is plain if that is no larger.
  bool is_plain[2];
  u64 n_nodes = 0;
  for (u32 idx = 0; idx < n_trees; idx++) {
    const Stream& stream = *global<const Stream>(frame.streams[idx]);
    Head plain{0}, encoded{0};
    plain.tree<0>(stream, true);
    encoded.tree<0>(stream, n_rows_of(stream) == 0);
    is_plain[idx] = plain.n_bytes() <= encoded.n_bytes();
    n_nodes += is_plain[idx] ? plain.n_nodes : encoded.n_nodes;
  }
  Head head{frame.output, 0, (1 + n_nodes) * NODE_BYTES};
  for (u32 idx = 0; idx < n_trees; idx++) {
    head.tree<0>(*global<const Stream>(frame.streams[idx]), is_plain[idx]);
  }

  constexpr u64 MAGIC_AND_VERSION = FRAME_MAGIC | u64(FRAME_VERSION) << 32;
  const u64 flags =
      (null_count ? FRAME_FLAG_VALIDITY : 0) | (values.input.stride ? 0 : FRAME_FLAG_BOOLEAN);
  // The header's first word: | magic: 4 bytes | version: 1 | flags: 1 | nodes: 2 |
  const u64 first_word = MAGIC_AND_VERSION | flags << 40 | n_nodes << 48;
  *global<Vector<u64, 4>>(frame.output) = {{first_word, head.buffers_end, values.input.n_rows, 0}};
  const Summary& summary = summary_of(values);
  *global<Outcome>(frame.outcome) = {
      head.buffers_end,
      null_count,
      summary.n_odd,
      {summary.greatest[Tally::KEY], summary.greatest[Tally::KEY + 1]}};
}

}  // namespace warpfuse::column
