//! The sizes by which a remote is kept in shape.

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Packs below this size travel together, and objects below it are folded.
    pub small: u64,
    /// How many small objects may gather.
    pub small_objects: usize,
    /// How many objects one request lists.
    pub page: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { small: 4 << 20, small_objects: 32, page: 1000 }
    }
}
