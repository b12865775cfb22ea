//! The stretches of some bytes that are worth a closer look, joined so that they are decoded in one go.

/// Which bytes belong.
pub(super) type Class = [bool; 256];

#[derive(Default)]
pub(super) struct Excerpt {
    pub(super) bytes: Vec<u8>,
    /// Where each stretch starts, here and in the source.
    starts: Vec<(usize, usize)>,
}

/// Tools wrap base64 and hex at 60 columns or more, and the last line may be of any length.
const WRAPPED: usize = 60;

impl Excerpt {
    /// The runs of at least `shortest` bytes of `class`, and the lines that continue them. A `gap` frames each.
    pub(super) fn of_runs(source: &[u8], class: &Class, shortest: usize, gap: &[u8]) -> Self {
        let is_other = |byte: &u8| !class[usize::from(*byte)];
        let (mut excerpt, mut start, shortest) = (Self::default(), 0, shortest.clamp(1, WRAPPED));
        // Looking from the far end skips most bytes unseen.
        while let Some(ahead) = source.get(start..start + shortest) {
            if let Some(other) = ahead.iter().rposition(is_other) {
                start += other + 1;
                continue;
            }
            excerpt.bytes.extend_from_slice(gap);
            while let Some(rest) = source.get(start..) {
                let length = rest.iter().position(is_other).unwrap_or(rest.len());
                excerpt.starts.push((excerpt.bytes.len(), start));
                excerpt.bytes.extend_from_slice(&rest[..length]);
                start += length + 1;
                if length < WRAPPED || rest.get(length) != Some(&b'\n') {
                    break;
                }
            }
        }
        excerpt.bytes.extend_from_slice(gap);
        excerpt
    }

    pub(super) fn source_of(&self, at: usize) -> usize {
        let (here, there) = self.starts[self.starts.partition_point(|&(start, _)| start <= at) - 1];
        there + (at - here)
    }
}
