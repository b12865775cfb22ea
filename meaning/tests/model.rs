//! Loads and runs a model that the tests make.
#![allow(clippy::unwrap_used)]

#[path = "../../tests/common/tiny_model.rs"]
mod tiny_model;

use std::fs;

use annals_meaning::Model;
use tempfile::TempDir;

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    tiny_model::write(folder.path(), &["cart", "empty", "##s"], |name, at| {
        let noise = ((name.bytes().map(usize::from).sum::<usize>() + at * at) as f64).sin() as f32;
        noise * if name.ends_with("bias") { 0.1 } else { 0.5 } + f32::from(name.ends_with("Norm.weight"))
    });
    folder
}

/// The expected values are those of the same weights in a BERT written with NumPy.
#[test]
fn vectors_are_those_of_bert() {
    let folder = folder();
    let check = |expected: [i8; tiny_model::WIDTH]| {
        let vector = Model::load(folder.path()).unwrap().embed(&"Cart emptys ".repeat(6)).unwrap();
        let steps: Vec<u8> = serde_json::from_value(serde_json::json!(vector)["steps"].take()).unwrap();
        let steps = Vec::from_iter(steps.into_iter().map(u8::cast_signed));
        assert!(steps.iter().zip(expected).all(|(it, expected)| it.abs_diff(expected) <= 1), "{steps:?}");
    };
    check([123, 35, -27, -127, 122, -5, -98, -106, 102, 104, -1, -12]);
    fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    fs::write(folder.path().join("1_Pooling/config.json"), r#"{"pooling_mode_cls_token": true}"#).unwrap();
    check([99, 21, -43, -127, 117, 6, -77, -85, 93, 82, -4, 18]);
}

#[test]
fn only_the_start_of_a_long_text_counts() {
    let folder = folder();
    let model = Model::load(folder.path()).unwrap();
    let embed = |end: &str| model.embed(&("cart ".repeat(40) + &end.repeat(100_000))).unwrap();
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
        ("config.json", "\"bert\"", "\"mpnet\"", "config.json: unknown variant `mpnet`"),
        ("config.json", "heads\":3", "heads\":5", "config.json: its attention heads do not divide"),
        ("config.json", "heads\":3", "heads\":0", "config.json: invalid value"),
        (
            "config.json",
            "layers\":2",
            "layers\":3",
            "`encoder.layer.2.attention.self.query.weight` is missing",
        ),
        ("config.json", "size\":20", "size\":9000000000000000000", "does not have the shape"),
        ("tokenizer.json", "\"cart\":3", "\"cart\":6", "has no row 6"),
        ("tokenizer.json", "[CLS]", "[BOS]", "tokenizer.json: it has no token `[CLS]`"),
    ] {
        let folder = folder();
        let path = folder.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        let error = Model::load(folder.path()).and_then(|it| it.embed("cart")).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn weights_that_are_cut_or_changed_are_noticed() {
    let folder = folder();
    let (path, load) = (folder.path().join("model.safetensors"), || Model::load(folder.path()));
    let (mut whole, fingerprint) = (fs::read(&path).unwrap(), load().unwrap().fingerprint());
    for length in [0, 7, 100, whole.len() / 2, whole.len() - 1] {
        fs::write(&path, &whole[..length]).unwrap();
        assert!(load().err().unwrap().to_string().contains("model.safetensors"));
    }
    *whole.last_mut().unwrap() ^= 1;
    fs::write(&path, whole).unwrap();
    assert_ne!(load().unwrap().fingerprint(), fingerprint);
}
