//! What keeps vectors current, and what damage to them or to the model costs.

use std::fs;

use super::{embed, file_of, found, shop, switch_on, vector_files, write_model};
use crate::home::{claude_path, claude_turn};
use crate::watch::{Watch, until};

#[test]
fn only_new_text_is_embedded() {
    let home = shop();
    assert_eq!(switch_on(&home), 12);
    assert_eq!(embed(&home), 0);

    home.append(&claude_path("cart"), claude_turn("cart", 2, "Change its colour."));
    home.import();
    assert_eq!(found(&home, "trolley"), ["cart"]);
    assert_eq!(embed(&home), 2);
    assert_eq!(found(&home, "shade"), ["cart"]);
}

#[test]
fn the_watcher_keeps_up() {
    let home = shop();
    switch_on(&home);
    let _watch = Watch::start(&home);
    home.append(&claude_path("login"), claude_turn("login", 2, "Change its colour."));
    until(|| found(&home, "shade") == ["login"]);
}

#[test]
fn an_import_does_not_wait_for_embedding() {
    let home = shop();
    switch_on(&home);
    let embedding = fs::File::open(home.archive().join("meaning.lock")).unwrap();
    embedding.lock().unwrap();
    let _watch = Watch::start(&home);
    home.append(&claude_path("login"), claude_turn("login", 2, "Change its colour."));
    until(|| found(&home, "colour") == ["login"]);
    assert_eq!(home.json(["status"])["meaning"]["pending"], 1);
}

#[test]
fn a_rebuild_keeps_the_vectors_and_deleting_derived_data_keeps_the_choice() {
    let home = shop();
    switch_on(&home);
    let before = vector_files(&home);
    home.annals(["index", "rebuild"]).success();
    assert_eq!(vector_files(&home), before);

    fs::remove_dir_all(home.archive().join("derived")).unwrap();
    assert_eq!(embed(&home), 12);
    assert_eq!(vector_files(&home), before);
}

#[test]
fn damaged_vectors_cost_only_their_embedding() {
    let home = shop();
    switch_on(&home);
    let (before, path) = (vector_files(&home), file_of(&home, "cart"));
    let (sound, mut flipped) = (&before[&path], before[&path].clone());
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..sound.len() - 1], &[], &before[&file_of(&home, "slow")]] {
        fs::write(&path, damaged).unwrap();
        assert_eq!([found(&home, "cart"), found(&home, "sluggish")], [["cart"], ["slow"]]);
        assert_eq!(embed(&home), 4);
        assert_eq!(vector_files(&home), before);
    }
    home.annals(["verify"]).success();
}

#[test]
fn words_still_answer_when_the_model_has_changed_or_gone() {
    let home = shop();
    switch_on(&home);
    write_model(&home.scratch("model"), 1);
    home.annals(["find", "cart"]).success().says("Why is the cart").says("model cannot be used");
    home.annals(["status"]).success().says("no longer the one");
    assert_eq!(embed(&home), 12);
    assert_eq!(found(&home, "trolley"), ["cart"]);

    fs::remove_dir_all(home.scratch("model")).unwrap();
    assert_eq!(found(&home, "cart"), ["cart"]);
    home.annals(["index", "meaning"]).exits(1).says("model.onnx").says("Give --model");

    fs::write(home.archive().join("meaning.json"), "{").unwrap();
    assert_eq!(found(&home, "cart"), ["cart"]);
    home.annals(["index", "meaning"]).exits(1).says("meaning.json").says("--off");
    switch_on(&home);
    assert_eq!(found(&home, "trolley"), ["cart"]);
}
