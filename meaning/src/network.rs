//! A model's neural network, which rten runs from an ONNX file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rten::{ModelOptions, RunOptions, ThreadPool, Value};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, InFile, Result};

pub(crate) struct Network {
    graph: rten::Model,
    threads: Arc<ThreadPool>,
    path: PathBuf,
    pub digest: u64,
}

impl Network {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).in_file(path)?;
        let digest = xxh3_64(&bytes);
        // Otherwise each text would pay for packing the weights.
        let graph = ModelOptions::with_all_ops().prepack_weights(true).load(bytes).in_file(path)?;
        // rten's own pool would ignore the limit under which the watcher embeds.
        let threads = Arc::new(ThreadPool::with_num_threads(rayon::current_num_threads()));
        Ok(Self { graph, threads, path: path.to_owned(), digest })
    }

    /// The last layer's state for each token.
    pub(crate) fn states(&self, tokens: &[u32]) -> Result<Vec<Vec<f32>>> {
        let mut inputs = Vec::new();
        for &id in self.graph.input_ids() {
            let values = match self.graph.node_info(id).and_then(|it| it.name()).unwrap_or_default() {
                "input_ids" => tokens.iter().map(|token| token.cast_signed()).collect(),
                "attention_mask" => vec![1; tokens.len()],
                "token_type_ids" => vec![0; tokens.len()],
                other => return Err(Error::file(&self.path, format!("it needs the input `{other}`"))),
            };
            inputs.push((id, Value::from_shape([1, tokens.len()], values).in_file(&self.path)?.into()));
        }
        let output = self.graph.output_ids().first().ok_or("it has no output").in_file(&self.path)?;
        let options = RunOptions::default().with_thread_pool(Some(self.threads.clone()));
        let [states] = self.graph.run_n(inputs, [*output], Some(options)).in_file(&self.path)?;
        let ([_, _, width], values) = states.into_shape_vec::<f32, 3>().in_file(&self.path)?;
        Ok(values.chunks(width.max(1)).map(<[f32]>::to_vec).collect())
    }
}
