//! The files of a model's folder, as the hub has them.

pub(crate) const TOKENIZER: &str = "tokenizer.json";
/// The first that is there counts. Weights of eight bits load and run fastest.
pub(crate) const NETWORKS: [&str; 3] = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
/// Without it, a text's vector is the mean of its tokens'.
pub(crate) const POOLING: &str = "1_Pooling/config.json";
