// The last stage of a plan that ends in offsets or tokens. Each chunk's rows are then lengths or
// codes, which together stand for a *span* of the output.
//
// In a specialised kernel `sink` is a constant, so the compiler drops the code of the other sinks.
#pragma once
#include "column/launch.cuh"
#include "column/tokens.cuh"

namespace warpfuse::column {

// Turns the lengths of one chunk into offsets. A `Sum` can hold the lengths of a whole chunk.
template <class Sum> struct OffsetWriter {
  // The start of the chunk's span, its size, and the lengths so far.
  u64 start;
  Sum room, carry;

  // `output` is where the node's row 0 would go, and `wanted` has the rows of the chunk to store.
  template <class Word, u32 N> WF_DEVICE void add(u64 output, const Chunk& wanted, Rows<N> rows) {
    WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
      u64* values = &rows.values[4 * strip];
      const Sum mine = Sum(values[0]) + Sum(values[1]) + Sum(values[2]) + Sum(values[3]);
      Sum sum = carry + warp_exclusive_sum(mine, lane_idx());
      WF_UNROLL for (u32 j = 0; j < 4; j++) {
        const Sum length = values[j];
        values[j] = Word(Word(start) + Word(min(sum, room)));
        sum += length;
      }
      carry = __shfl_sync(ALL_LANES, sum, 31);
    }
    store(global<Word>(output), 0, wanted, rows);
  }
};

// Hands `visit` the rows of a chunk, N strips at a time.
template <u32 N, class Reader, class Visit>
WF_DEVICE void read_chunk(const Reader& reader, const Chunk& chunk, Visit visit) {
  reader.begin(chunk);
  Rows<N> rows{};
  WF_NO_UNROLL do {
    reader.read(chunk, rows);
    visit(rows);
    rows.first_strip += N;
  } while (rows.first_strip * STRIP_ROWS < chunk.to);
}

// Appends the tokens that some strips name.
template <u32 N>
WF_DEVICE void add_tokens(Sink sink, TokenWriter& writer, const TokenTable& table,
                          const Chunk& chunk, const Rows<N>& rows) {
  const u32 last = table.n_tokens - 1;
  WF_UNROLL for (u32 strip = 0; strip < N; strip++) {
    u32 codes[4];
    WF_UNROLL for (u32 j = 0; j < 4; j++) {
      const u64 code = rows.values[4 * strip + j];
      codes[j] = code >> 32 ? last : min(u32(code), last);
    }
    if (chunk.to < CHUNK_ROWS) {
      WF_UNROLL for (u32 j = 0; j < 4; j++) {
        if (rows.row(4 * strip + j) >= chunk.to) codes[j] = table.n_tokens;
      }
    }
    if (sink == Sink::Tokens8) writer.add_padded<2>(table, codes);
    else if (sink == Sink::Tokens16) writer.add_padded<4>(table, codes);
    else if (sink == Sink::Tokens32) writer.add_padded<8>(table, codes);
    else writer.add_long(table, codes);
  }
}

// Runs the last stage of a plan, which is followed by its `Spread`. A warp skips each chunk that
// has none of the wanted rows.
template <class Sum, u32 N, class Reader>
WF_DEVICE void spread_output(Sink sink, const Task& task, const Stage& stage, Reader reader) {
  const Spread& spread = reinterpret_cast<const Spread&>(stage_after(stage, stage.n_ops));
  const TokenTable table = spread.tokens;
  const bool makes_offsets = sink == Sink::Offsets32 || sink == Sink::Offsets64;
  const u32 size = sink == Sink::Offsets32 ? 4 : sink == Sink::Offsets64 ? 8 : 1;
  const u64 first = spread.first, end = spread.end, output = task.header->output - first * size;
  const u64* starts = global<const u64>(spread.starts);
  const Share share = task.output_share();
  const u32 last_chunk = min(share.first + share.n_chunks, stage.n_chunks);

  bool follows = false;
  WF_NO_UNROLL for (u32 idx = share.first; idx < last_chunk; idx++) {
    const u32 to = min(stage.n_rows - idx * CHUNK_ROWS, CHUNK_ROWS);
    const Chunk chunk{idx, stage.n_chunks, 0, to, follows, task.slots()};
    const u64 start = starts[idx], stop = starts[idx + 1];
    if (makes_offsets && idx + 1 == stage.n_chunks && end > stage.n_rows && lane_idx() == 0) {
      if (size == 4) global<u32>(output)[stage.n_rows] = stop;
      else global<u64>(output)[stage.n_rows] = stop;
    }
    const u64 from_row = max(first, makes_offsets ? chunk.first_row() : start);
    const u64 to_row = min(end, makes_offsets ? chunk.first_row() + to : stop);
    follows = from_row < to_row;
    if (!follows) continue;

    Chunk wanted = chunk;
    wanted.from = from_row - chunk.first_row();
    wanted.to = to_row - chunk.first_row();
    OffsetWriter<Sum> offsets{start, Sum(min(stop - start, u64(Sum(-1)))), 0};
    u32* staged = chunk.slots[stage.n_slots].words[0];
    TokenWriter tokens{output + from_row, output + to_row, output + start, staged, 0, 0};
    if (sink != Sink::LongTokens) tokens.align();
    read_chunk<N>(reader, chunk, [&](const Rows<N>& rows) {
      if (sink == Sink::Offsets32) offsets.template add<u32>(output, wanted, rows);
      else if (sink == Sink::Offsets64) offsets.template add<u64>(output, wanted, rows);
      else add_tokens(sink, tokens, table, chunk, rows);
    });
    if (!makes_offsets) tokens.finish();
  }
}

}  // namespace warpfuse::column
