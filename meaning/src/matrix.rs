//! Matrices with a column for each token, so that SIMD lanes run along tokens and weights are used as they are stored.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::{Exp, Gelu};

/// The part of a product that is summed in registers. With AVX2 it fills twelve of the sixteen.
const TILE_ROWS: usize = 6;
const TILE_COLUMNS: usize = 16;
/// The least that any instruction set has.
const MIN_LANES: usize = 4;

/// Its rows are filled up to whole tiles. No column's values depend on another's, so the filling does no harm.
pub(crate) struct Matrix {
    values: Vec<f32>,
    columns: usize,
}

impl Matrix {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self { values: vec![0.0; rows * columns.next_multiple_of(TILE_COLUMNS)], columns }
    }

    fn stride(&self) -> usize {
        self.columns.next_multiple_of(TILE_COLUMNS)
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.stride()).map(|row| &row[..self.columns])
    }

    pub(crate) fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let (stride, columns) = (self.stride(), self.columns);
        self.values.chunks_exact_mut(stride).map(move |row| &mut row[..columns])
    }

    /// `left` times the rows of this matrix that are `within`. Each row of `left` has a value for each of those.
    pub(crate) fn multiplied(&self, left: &[f32], within: Range<usize>) -> Self {
        let (mut product, stride) = (Self::zeros(left.len() / within.len(), self.columns), self.stride());
        let right = &self.values[within.start * stride..within.end * stride];
        Product { left, right, stride, out: &mut product.values }.dispatch();
        product
    }

    /// Puts the rows of `other` below its own.
    pub(crate) fn append(&mut self, other: &Self) {
        self.values.extend(&other.values);
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value += other);
    }

    pub(crate) fn gelu(&mut self) {
        Gelu {}.map_mut(&mut self.values);
    }

    /// The softmax of each column, times `scale` first.
    pub(crate) fn softmax(&mut self, scale: f32) {
        let largest = self.fold(f32::MIN, f32::max);
        self.update(&largest, |value, largest| (value - largest) * scale);
        Exp {}.map_mut(&mut self.values);
        let sums = self.fold(0.0, |sum, value| sum + value);
        self.update(&sums, |value, sum| value / sum);
    }

    /// Gives each column a mean of zero and a variance of one.
    pub(crate) fn standardize(&mut self, epsilon: f32) {
        let share = self.stride() as f32 / self.values.len() as f32;
        let means = self.fold(0.0, |mean, value| mean + value * share);
        self.update(&means, |value, mean| value - mean);
        let variances = self.fold(epsilon, |variance, value| variance + value * value * share);
        self.update(&variances, |value, variance| value / variance.sqrt());
    }

    /// Folds each column.
    fn fold(&self, start: f32, step: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let mut folded = vec![start; self.columns];
        for row in self.rows() {
            folded.iter_mut().zip(row).for_each(|(folded, &value)| *folded = step(*folded, value));
        }
        folded
    }

    /// Changes each value by what its column has in `by_column`.
    fn update(&mut self, by_column: &[f32], change: impl Fn(f32, f32) -> f32) {
        for row in self.rows_mut() {
            row.iter_mut().zip(by_column).for_each(|(value, &own)| *value = change(*value, own));
        }
    }
}

struct Product<'a> {
    left: &'a [f32],
    right: &'a [f32],
    /// Of `right` and of `out`.
    stride: usize,
    out: &'a mut [f32],
}

impl SimdOp for Product<'_> {
    type Output = ();

    // Inlined, it is compiled once for each instruction set, and the loops over a tile unroll.
    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (Self { left, right, stride, out }, ops) = (self, isa.f32());
        let (depth, lanes) = (right.len() / stride, ops.len());
        for (left, out) in left.chunks(TILE_ROWS * depth).zip(out.chunks_mut(TILE_ROWS * stride)) {
            // A short last tile repeats its first row, and drops those sums.
            let mut rows = [&left[..depth]; TILE_ROWS];
            rows.iter_mut().zip(left.chunks_exact(depth)).for_each(|(row, own)| *row = own);
            let rows = rows.map(|row| &row[..depth]);
            for column in (0..stride).step_by(TILE_COLUMNS) {
                let mut sums = [[ops.zero(); TILE_COLUMNS / MIN_LANES]; TILE_ROWS];
                for (step, right) in (0..depth).zip(right.chunks_exact(stride)) {
                    let right = &right[column..][..TILE_COLUMNS];
                    for (sums, row) in sums.iter_mut().zip(rows) {
                        let weight = ops.splat(row[step]);
                        for (sum, right) in sums.iter_mut().zip(right.chunks_exact(lanes)) {
                            *sum = ops.mul_add(weight, ops.load(right), *sum);
                        }
                    }
                }
                for (sums, out) in sums.into_iter().zip(out.chunks_exact_mut(stride)) {
                    for (sum, out) in
                        sums.into_iter().zip(out[column..][..TILE_COLUMNS].chunks_exact_mut(lanes))
                    {
                        ops.store(sum, out);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_right_whatever_its_shape() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let [rows, depth, columns, skipped] = [1..20, 1..40, 1..50, 0..3].map(|it| random.usize(it));
            let mut whole = || f32::from(random.i8(..));
            let left = Vec::from_iter((0..rows * depth).map(|_| whole()));
            let mut right = Matrix::zeros(skipped + depth, columns);
            right.rows_mut().flatten().for_each(|value| *value = whole());

            let product = right.multiplied(&left, skipped..skipped + depth);

            assert_eq!(product.rows().count(), rows);
            for (row, left) in product.rows().zip(left.chunks(depth)) {
                let sum = |column: usize| -> f32 {
                    left.iter().zip(right.rows().skip(skipped)).map(|(it, row)| it * row[column]).sum()
                };
                assert_eq!(row, Vec::from_iter((0..columns).map(sum)));
            }
        }
    }
}
