//! What `find` answers with a model.

use serde_json::json;

use super::{embed, found, shop, switch_on, vector_files};
use crate::sync::add_chat;

#[test]
fn finds_other_words_than_were_used_until_it_is_switched_off() {
    let home = shop();
    assert!(found(&home, "trolley").is_empty());
    home.annals(["status"]).success().says("By meaning   off");

    switch_on(&home);
    assert_eq!(found(&home, "trolley"), ["cart"]);
    assert_eq!(found(&home, "sluggish"), ["slow"]);
    let shown = home.annals(["find", "basket"]).success().says("cart").says("annals show");
    assert!(!shown.stdout.contains("Left out"), "{shown:#?}");
    home.annals(["status"]).success().says("model, for 3 conversations");

    home.annals(["index", "meaning", "--off"]).success();
    assert!(found(&home, "trolley").is_empty() && vector_files(&home).is_empty());
    assert_eq!(home.json(["status"])["meaning"], json!(null));
}

#[test]
fn nonsense_and_unrelated_words_find_nothing() {
    let home = shop();
    switch_on(&home);
    for words in ["zqxwv", "zqxwv qwrtz trolley", "marmalade", "?!"] {
        assert_eq!(found(&home, words), [""; 0], "{words}");
    }
}

#[test]
fn meaning_orders_what_the_words_find() {
    let home = shop();
    add_chat(&home, "wordy", "Checkout: its colour.");
    add_chat(&home, "near", "Today the checkout has latency.");
    assert_eq!(found(&home, "checkout sluggish sluggish"), ["wordy", "near"]);

    switch_on(&home);
    assert_eq!(found(&home, "checkout sluggish sluggish")[0], "near");
}

#[test]
fn filters_and_pages_hold() {
    let home = shop();
    add_chat(&home, "second", "Empty the basket.");
    switch_on(&home);
    let page = |offset| home.json(["find", "trolley", "--limit", "1", "--offset", offset]);
    let pages = [page("0"), page("1")];
    assert_eq!(pages.each_ref().map(|it| it["more"] == true), [true, false]);
    assert_eq!(
        pages.each_ref().map(|it| it["conversations"][0]["native_id"].as_str().unwrap()),
        *found(&home, "trolley")
    );
    assert_eq!(home.json(["find", "trolley", "--source", "codex"])["conversations"], json!([]));
}

#[test]
fn a_conversation_without_vectors_keeps_the_place_of_its_words() {
    let home = shop();
    switch_on(&home);
    add_chat(&home, "new", "Basket, basket.");
    assert_eq!(found(&home, "basket"), ["new", "cart"]);
    home.annals(["find", "basket"]).success().says("only by their words");
    assert_eq!(home.json(["status"])["meaning"]["pending"], 1);

    embed(&home);
    assert_eq!(found(&home, "basket"), ["new", "cart"]);
    assert_eq!(home.json(["find", "basket"])["meaning"], "used");
}
