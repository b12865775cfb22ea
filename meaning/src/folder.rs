//! The files of a model's folder, as sentence-transformers writes them.

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
/// Without it, a text's vector is the mean of its tokens'.
pub(crate) const POOLING: &str = "1_Pooling/config.json";

pub(crate) const REQUIRED: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];
