//! Loads and runs a model that the tests make.
#![allow(clippy::unwrap_used)]

#[path = "../../tests/common/tiny_model.rs"]
mod tiny_model;

use std::fs;

use annals_meaning::Model;
use tempfile::TempDir;

/// Each token has a dimension of its own.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    tiny_model::write(folder.path(), &["cart", "empty", "##s"], |token, at| f32::from(token == at));
    folder
}

#[test]
fn a_vector_is_the_mean_of_the_tokens_or_the_first() {
    let folder = folder();
    let similarity = || {
        let model = Model::load(folder.path()).unwrap();
        model.embed("Carts").unwrap().similarity(&model.embed("empty cart").unwrap())
    };
    // With the marks at the ends, they share three of four tokens.
    assert!((similarity() - 0.75).abs() < 0.001);
    fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    fs::write(folder.path().join("1_Pooling/config.json"), r#"{"pooling_mode_cls_token": true}"#).unwrap();
    assert!((similarity() - 1.0).abs() < 0.001);
}

#[test]
fn only_the_start_of_a_long_text_counts() {
    let folder = folder();
    let model = Model::load(folder.path()).unwrap();
    let embed = |end: &str| model.embed(&("cart ".repeat(62) + &end.repeat(100_000))).unwrap();
    assert_eq!(embed("empty "), embed("购"));
}

#[test]
fn nonsense_is_not_understood() {
    let model = Model::load(folder().path()).unwrap();
    assert!(model.understands("Empty cart?") && model.understands("empty carts, again"));
    assert!(!["", "?!", "12345", "xqzvw cart qwrtz", "cartssssss"].iter().any(|it| model.understands(it)));
}

#[test]
fn a_file_that_cannot_be_used_is_named_with_the_cause() {
    for (file, from, to, expected) in [
        ("tokenizer.json", "WordPiece", "WordPieze", "tokenizer.json: "),
        ("tokenizer.json", "\"cart\":3", "\"cart\":6", "model.onnx: "),
        (tiny_model::NETWORK, "attention_mask", "pixels_of_mask", "it needs the input `pixels_of_mask`"),
        (tiny_model::NETWORK, "Gather", "Garden", "Garden"),
    ] {
        let folder = folder();
        let path = folder.path().join(file);
        let mut bytes = fs::read(&path).unwrap();
        let at = bytes.windows(from.len()).position(|it| it == from.as_bytes()).unwrap();
        bytes[at..at + to.len()].copy_from_slice(to.as_bytes());
        fs::write(&path, bytes).unwrap();
        let error = Model::load(folder.path()).and_then(|it| it.embed("cart")).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_network_that_is_cut_or_changed_is_noticed() {
    let folder = folder();
    let (path, load) = (folder.path().join(tiny_model::NETWORK), || Model::load(folder.path()));
    let (mut whole, fingerprint) = (fs::read(&path).unwrap(), load().unwrap().fingerprint());
    let middle = whole.len() / 2;
    for length in [0, 7, 100, middle] {
        fs::write(&path, &whole[..length]).unwrap();
        assert!(load().err().unwrap().to_string().contains(tiny_model::NETWORK));
    }
    whole[middle] ^= 1;
    fs::write(&path, whole).unwrap();
    assert_ne!(load().unwrap().fingerprint(), fingerprint);
}
