//! Reads tensors from a safetensors file: a length, a JSON header of that length, then the values.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, InFile, Result};

/// Small enough to stay in the processor's cache between being read, hashed and converted.
const READ_STEP: usize = 64 << 10;

pub(crate) struct Weights {
    path: PathBuf,
    tensors: FxHashMap<String, Tensor>,
    /// Where the values lie in the file.
    start: u64,
    length: u64,
}

/// The header's one other entry, its metadata, reads as an empty tensor.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

/// Reads on one thread, and hashes what it reads.
pub(crate) struct Reader<'a> {
    weights: &'a Weights,
    file: File,
    hasher: Xxh3,
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let read = || {
            let (mut file, mut size, mut header) = (File::open(path)?, [0; 8], Vec::new());
            file.read_exact(&mut size)?;
            let start = u64::from_le_bytes(size).saturating_add(8);
            let length = file.metadata()?.len().checked_sub(start);
            let length = length.ok_or_else(|| io::Error::other("it is not a safetensors file"))?;
            file.take(start - 8).read_to_end(&mut header)?;
            io::Result::Ok(Self {
                path: path.to_owned(),
                tensors: serde_json::from_slice(&header)?,
                start,
                length,
            })
        };
        let weights = read().in_file(path)?;
        if weights.tensors.values().any(|it| it.data_offsets[1] > weights.length) {
            return Err(Error::file(path, "it is cut short"));
        }
        Ok(weights)
    }

    pub(crate) fn reader(&self) -> Result<Reader<'_>> {
        Ok(Reader { weights: self, file: File::open(&self.path).in_file(&self.path)?, hasher: Xxh3::new() })
    }

    /// Where the tensor starts, if it has this shape.
    fn find(&self, name: &str, shape: &[usize]) -> Result<u64> {
        let tensor = self.tensors.get(name).or_else(|| self.tensors.get(&format!("bert.{name}")));
        let size = shape.iter().try_fold(4, |size: u64, &it| size.checked_mul(it as u64));
        let problem = match tensor {
            None => "is missing".to_owned(),
            Some(it) if it.dtype != "F32" => format!("is {}, and only F32 is supported", it.dtype),
            Some(Tensor { shape: own, data_offsets: [start, end], .. })
                if own == shape && size.is_some() && end.checked_sub(*start) == size =>
            {
                return Ok(self.start + start);
            }
            Some(_) => format!("does not have the shape {shape:?} that the model's config gives"),
        };
        Err(Error::file(&self.path, format!("the tensor `{name}` {problem}")))
    }
}

impl Reader<'_> {
    pub(crate) fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.values(self.weights.find(name, shape)?, shape.iter().product())
    }

    /// One row of a table.
    pub(crate) fn row(
        &mut self,
        name: &str,
        shape @ [rows, width]: [usize; 2],
        row: usize,
    ) -> Result<Vec<f32>> {
        let start = self.weights.find(name, &shape)?;
        if row >= rows {
            return Err(Error::file(&self.weights.path, format!("the tensor `{name}` has no row {row}")));
        }
        self.values(start + (4 * width * row) as u64, width)
    }

    pub(crate) fn digest(&self) -> u64 {
        self.hasher.digest()
    }

    fn values(&mut self, offset: u64, count: usize) -> Result<Vec<f32>> {
        let path = &self.weights.path;
        self.file.seek(SeekFrom::Start(offset)).in_file(path)?;
        let (mut values, mut bytes) = (Vec::with_capacity(count), Vec::new());
        while values.len() < count {
            bytes.resize(READ_STEP.min(4 * (count - values.len())), 0);
            self.file.read_exact(&mut bytes).in_file(path)?;
            self.hasher.update(&bytes);
            values.extend(bytes.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)));
        }
        Ok(values)
    }
}
