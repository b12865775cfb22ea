//! Writes a sentence model that is small enough to make in a test.

use std::fs;
use std::path::Path;

use serde_json::{Map, json};

pub(crate) const WIDTH: usize = 12;
const INNER: usize = 20;
const LAYERS: usize = 2;
const POSITIONS: usize = 32;
pub(crate) const MARKS: [&str; 3] = ["[UNK]", "[CLS]", "[SEP]"];

/// A BERT that knows the marks and then `words`. `weight` gives each value, by its tensor's name and its place.
pub(crate) fn write(folder: &Path, words: &[&str], weight: impl Fn(&str, usize) -> f32) {
    let vocab =
        Map::from_iter(MARKS.iter().chain(words).zip(0..).map(|(it, id)| (it.to_string(), json!(id))));
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "vocab_size": vocab.len(), "type_vocab_size": 2,
        "max_position_embeddings": POSITIONS, "hidden_size": WIDTH, "intermediate_size": INNER,
        "num_hidden_layers": LAYERS, "num_attention_heads": 3, "layer_norm_eps": 1e-12,
    });
    let (mut header, mut values) = (Map::new(), Vec::new());
    for (name, shape) in tensors(vocab.len()) {
        let start = values.len();
        values.extend((0..shape.iter().product()).flat_map(|at| weight(&name, at).to_le_bytes()));
        header.insert(name, json!({"dtype": "F32", "shape": shape, "data_offsets": [start, values.len()]}));
    }
    header.insert("__metadata__".to_owned(), json!({"format": "pt"}));
    let header = json!(header).to_string().into_bytes();
    let tokenizer =
        json!({"normalizer": {"lowercase": true}, "model": {"type": "WordPiece", "vocab": vocab}});
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    let length = (header.len() as u64).to_le_bytes().to_vec();
    fs::write(folder.join("model.safetensors"), [length, header, values].concat()).unwrap();
}

fn tensors(words: usize) -> Vec<(String, Vec<usize>)> {
    let tables = [("word", words), ("position", POSITIONS), ("token_type", 2)];
    let mut tensors = tables
        .map(|(name, rows)| (format!("embeddings.{name}_embeddings.weight"), vec![rows, WIDTH]))
        .to_vec();
    let mut add = |name: &str, shape: &[usize]| {
        tensors
            .extend([(format!("{name}.weight"), shape.to_vec()), (format!("{name}.bias"), vec![shape[0]])]);
    };
    add("embeddings.LayerNorm", &[WIDTH]);
    for layer in (0..LAYERS).map(|number| format!("encoder.layer.{number}")) {
        for part in ["self.query", "self.key", "self.value", "output.dense"] {
            add(&format!("{layer}.attention.{part}"), &[WIDTH, WIDTH]);
        }
        add(&format!("{layer}.attention.output.LayerNorm"), &[WIDTH]);
        add(&format!("{layer}.intermediate.dense"), &[INNER, WIDTH]);
        add(&format!("{layer}.output.dense"), &[WIDTH, INNER]);
        add(&format!("{layer}.output.LayerNorm"), &[WIDTH]);
    }
    tensors
}
