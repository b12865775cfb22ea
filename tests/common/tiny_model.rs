//! Writes a sentence model that is small enough to make in a test.

use std::fs;
use std::path::Path;

use serde_json::{Map, json};

pub(crate) const WIDTH: usize = 12;
pub(crate) const MARKS: [&str; 3] = ["[UNK]", "[CLS]", "[SEP]"];
pub(crate) const NETWORK: &str = "model.onnx";

/// A model that knows the marks and then `words`. `state` gives each token's value in each dimension.
pub(crate) fn write(folder: &Path, words: &[&str], state: impl Fn(usize, usize) -> f32) {
    let vocab =
        Map::from_iter(MARKS.iter().chain(words).zip(0..).map(|(it, id)| (it.to_string(), json!(id))));
    let states = Vec::from_iter((0..vocab.len() * WIDTH).map(|at| state(at / WIDTH, at % WIDTH)));
    let tokenizer = json!({
        "version": "1.0", "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocab,
        },
    });
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    fs::write(folder.join(NETWORK), lookup(&states)).unwrap();
}

/// An ONNX model whose one step looks each token up in `table`. The numbers are those of `onnx.proto`.
fn lookup(table: &[f32]) -> Vec<u8> {
    let (float, long) = (1, 7);
    let node = [bytes(1, "table"), bytes(1, "input_ids"), bytes(2, "states"), bytes(4, "Gather")].concat();
    let values = Vec::from_iter(table.iter().flat_map(|it| it.to_le_bytes()));
    let shape = [number(1, table.len() / WIDTH), number(1, WIDTH)].concat();
    let table = [shape, number(2, float), bytes(8, "table"), bytes(9, values)].concat();
    let tensor = |name, kind| [bytes(1, name), bytes(2, bytes(1, number(1, kind)))].concat();
    let inputs = ["input_ids", "attention_mask"].map(|name| bytes(11, tensor(name, long))).concat();
    let graph = [bytes(1, node), bytes(5, table), inputs, bytes(12, tensor("states", float))].concat();
    [number(1, 8), bytes(7, graph), bytes(8, number(2, 17))].concat()
}

fn number(field: usize, value: usize) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn bytes(field: usize, value: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(value.as_ref().len()), value.as_ref()].concat()
}

fn varint(value: usize) -> Vec<u8> {
    if value < 128 { vec![value as u8] } else { [vec![value as u8 | 128], varint(value >> 7)].concat() }
}
