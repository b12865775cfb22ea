//! What a text means to a model.

use serde::{Deserialize, Serialize};

/// A direction, in one signed byte for each dimension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vector {
    #[serde(with = "serde_bytes")]
    steps: Vec<u8>,
    /// Brings its length to one.
    scale: f32,
}

impl Vector {
    pub(crate) fn along(values: &[f32]) -> Self {
        let largest = values.iter().fold(0.0, |largest, it| it.abs().max(largest));
        let steps =
            Vec::from_iter(values.iter().map(|it| ((it / largest * 127.0).round() as i8).cast_unsigned()));
        Self { scale: dot(&steps, &steps).max(1.0).sqrt().recip(), steps }
    }

    /// The cosine of the angle between the two: 1 for the same meaning, and less for any other.
    pub fn similarity(&self, other: &Self) -> f32 {
        dot(&self.steps, &other.steps) * self.scale * other.scale
    }
}

fn dot(a: &[u8], b: &[u8]) -> f32 {
    a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed())).sum::<i32>() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_is_the_cosine_and_always_a_number() {
        let similarity = |a: &[f32], b: &[f32]| Vector::along(a).similarity(&Vector::along(b));
        assert!((similarity(&[3.0, -4.0], &[0.4, -0.3]) - 0.96).abs() < 0.005);
        assert!((similarity(&[3.0, -4.0], &[-30.0, 40.0]) + 1.0).abs() < 1e-6);
        for broken in [0.0, f32::NAN, f32::INFINITY] {
            assert_eq!(similarity(&[broken, broken], &[1.0, 2.0]), 0.0);
        }
    }
}
