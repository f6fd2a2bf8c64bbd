//! The Lorenzo predictor of any rank: differences along each axis, undone by running sums.
//!
//! A block's rows are a whole number of vectors long.

use fearless_simd::prelude::*;

use crate::{
    geometry::with_constant_extents,
    simd::{Lane, load, store, vectorised},
};

pub(super) fn forward<C: Lane>(extents: [usize; 3], block: &mut [C]) {
    vectorised!(simd => with_constant_extents!(extents, [nz, ny, nx] => {
        let block = &mut block[..nz * ny * nx];
        for row in block.chunks_exact_mut(nx) {
            subtract_within(simd, row);
        }
        for layer in block.chunks_exact_mut(ny * nx) {
            subtract_earlier(simd, layer, nx);
        }
        subtract_earlier(simd, block, ny * nx);
    }));
}

pub(super) fn inverse<C: Lane>(extents: [usize; 3], block: &mut [C]) {
    vectorised!(simd => with_constant_extents!(extents, [nz, ny, nx] => {
        let block = &mut block[..nz * ny * nx];
        for row in block.chunks_exact_mut(nx) {
            sum_within(simd, row);
        }
        for layer in block.chunks_exact_mut(ny * nx) {
            add_earlier(simd, layer, nx);
        }
        add_earlier(simd, block, ny * nx);
    }));
}

/// Takes from each code the one before it. Going backward leaves that one intact until then.
#[inline(always)]
fn subtract_within<S: Simd, C: Lane>(simd: S, row: &mut [C]) {
    let width = C::Vector::<S>::LEN;
    for at in (1..row.len() / width).rev().map(|i| i * width) {
        let codes: C::Vector<S> = load(simd, row, at);
        store(codes - load::<S, C::Vector<S>>(simd, row, at - 1), row, at);
    }
    let first: C::Vector<S> = load(simd, row, 0);
    store(first - first.shift_elements_right::<1>(C::ZERO), row, 0);
}

/// Replaces each code with the sum of those up to it.
#[inline(always)]
fn sum_within<S: Simd, C: Lane>(simd: S, row: &mut [C]) {
    let width = C::Vector::<S>::LEN;
    let mut carry = C::Vector::<S>::splat(simd, C::ZERO);
    for codes in row.chunks_exact_mut(width) {
        // A shift by the whole width gives zeros, so narrow vectors lose the last steps.
        let mut sums = C::Vector::<S>::from_slice(simd, codes);
        sums += sums.shift_elements_right::<1>(C::ZERO);
        sums += sums.shift_elements_right::<2>(C::ZERO);
        sums += sums.shift_elements_right::<4>(C::ZERO);
        sums += sums.shift_elements_right::<8>(C::ZERO);
        (sums + carry).store_slice(codes);
        carry += sums[width - 1];
    }
}

/// Takes from each code the one `stride` before it.
#[inline(always)]
fn subtract_earlier<S: Simd, C: Lane>(simd: S, span: &mut [C], stride: usize) {
    let width = C::Vector::<S>::LEN;
    for column in (0..stride / width).map(|i| i * width) {
        let mut earlier: C::Vector<S> = load(simd, span, column);
        for row in span[stride..].chunks_exact_mut(stride) {
            let codes: C::Vector<S> = load(simd, row, column);
            store(codes - earlier, row, column);
            earlier = codes;
        }
    }
}

/// The inverse of [`subtract_earlier`].
#[inline(always)]
fn add_earlier<S: Simd, C: Lane>(simd: S, span: &mut [C], stride: usize) {
    let width = C::Vector::<S>::LEN;
    for column in (0..stride / width).map(|i| i * width) {
        let mut sums: C::Vector<S> = load(simd, span, column);
        for row in span[stride..].chunks_exact_mut(stride) {
            sums += load::<S, C::Vector<S>>(simd, row, column);
            store(sums, row, column);
        }
    }
}
