// Encodes one block of a lossless spec: load, set aside what is missing, pack, take the form,
// predict, code. The whole warp calls every function. `stage` is the warp's own shared memory, as
// large as a raw block.
#pragma once
#include "array/encode.cuh"
#include "array/lossless/form.cuh"
#include "array/lossless/holes.cuh"
#include "array/lossless/marker.cuh"

namespace warpfuse {

template <class Spec>
class LosslessEncoder : public BlockEncoder<Spec> {
  using Base = BlockEncoder<Spec>;
  using Grid = typename Spec::Grid;
  using Shape = typename Spec::Shape;
  using Coder = typename Spec::Coder;
  using Base::block, Base::stage, Base::lane, Base::brick, Base::exceptions, Base::second_mask;
  using Base::head, Base::form, Base::size;
  using Base::valid_slots, Base::has_padding, Base::quantise, Base::lend_to_exceptions;
  using Base::measure;

 public:
  WF_DEVICE LosslessEncoder(const Params& params, const Buffers& buffers,
                            const Quantiser<Grid>& quantiser, u32 block_idx, u32* stage)
      : LosslessEncoder(BlockOf<Spec>::at(params, buffers.values, block_idx), buffers.is_aligned,
                        quantiser, stage) {}

  WF_DEVICE LosslessEncoder(const BlockOf<Spec>& block, bool is_aligned,
                            const Quantiser<Grid>& quantiser, u32* stage)
      : Base(block, quantiser, stage) {
    measure_rounds(is_aligned);
    size = min(size, block.raw_words());
  }

 private:
  // A thorough coder measures a block that has holes unpacked, and then packed. If packing did not
  // make it smaller, it measures it unpacked again, because only the last measurement can be
  // written. One loop runs all the rounds, to keep the kernel quick to compile.
  WF_DEVICE void measure_rounds(bool is_aligned) {
    enum class Round { Unpacked, Packed, UnpackedAgain };
    u32 unpacked_size = 0;
    WF_NO_UNROLL for (Round round = Round::Unpacked;;) {
      head = 0, exceptions = {}, lane = afresh(lane);
      Tile<Spec>::warp_load(block, is_aligned, stage, brick, lane);
      quantise();
      const Profile<Grid> profile = take_profile();
      Holes<Spec> holes;
      bool are_costly = false;
      if (head == 0 && profile.may_have_zeros) {
        holes =
            Holes<Spec>::warp_of_zeros(brick, valid_slots()).warp_with_padding(valid_slots(), lane);
        are_costly = holes.warp_are_costly(brick, profile, lane);
      } else if (Coder::IS_THOROUGH && (head & HEAD_SHARED_EXCEPTION)) {
        holes = Holes<Spec>{exceptions}.warp_with_padding(valid_slots(), lane);
      }

      const bool is_packed = Coder::IS_THOROUGH ? round == Round::Packed : are_costly;
      u32 coded = valid_slots();
      if (is_packed) {
        coded = holes.warp_pack(brick, stage, lane);
        pad_with_first(coded);
        exceptions = holes.first, second_mask = holes.second;
        head = HEAD_EXCEPTIONS | HEAD_SHARED_EXCEPTION | HEAD_PACKED |
               (second_mask.warp_has_any() ? HEAD_SECOND_MASK : 0);
      }
      form = Form<Grid>::warp_take(brick, profile, lane < Shape::Bricks::SIZE);
      if (form != 0) head |= HEAD_FORM;
      // A brick with slots that only repeat another's code would make the block seem smooth. So
      // only full bricks and the first one take part in the predictor's choices.
      measure(is_packed || has_padding(), coded, coded == ALL_SLOTS || lane == 0);

      if (!Coder::IS_THOROUGH) return;
      if (round == Round::Unpacked && (are_costly || holes.warp_may_pay(size, lane))) {
        round = Round::Packed, unpacked_size = size;
      } else if (round == Round::Packed && size >= unpacked_size) {
        round = Round::UnpackedAgain;
      } else {
        return;
      }
    }
  }

  // Gives every slot a code, and makes exceptions of a marker if it finds one.
  WF_DEVICE Profile<Grid> take_profile() {
    WF_NO_UNROLL for (;;) {
      lend_to_exceptions();
      if (has_padding()) pad_with_first(valid_slots());
      const auto profile = Profile<Grid>::warp_of(brick);
      if (head != 0) return profile;
      if constexpr (Grid::IS_FLOAT) {
        exceptions = warp_find_marker<Shape>(brick, profile, valid_slots());
      }
      if (!Grid::IS_FLOAT || !exceptions.warp_has_any()) return profile;
      head = HEAD_EXCEPTIONS | HEAD_SHARED_EXCEPTION;
    }
  }

  // Copies the block's first code into the slots that are not `coded`, so that they affect neither
  // the form nor the range of the codes.
  WF_DEVICE void pad_with_first(u32 coded) {
    set_slots(brick, ~coded, __shfl_sync(ALL_LANES, brick[0], 0));
  }
};

}  // namespace warpfuse
