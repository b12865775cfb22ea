use super::*;
use crate::tests::{Indexed, output, said};
use crate::{Entry, Scope};

/// A conversation for each list of messages, numbered from 0.
fn entries(conversations: &[&[&str]]) -> Vec<Entry> {
    let all = (0..)
        .zip(conversations)
        .flat_map(|(conversation, texts)| texts.iter().map(move |it| (conversation, it)));
    (0..).zip(all).map(|(id, (conversation, text))| Entry { conversation, ..said(id, text) }).collect()
}

fn scores(index: &Indexed, typed: &str) -> (Vec<(u64, f32)>, Reading) {
    let (reader, scope) = (Reader::open(index.folder.path()).unwrap(), Scope::default());
    let mut finder = Finder::new(&reader, typed, &scope).unwrap();
    (std::iter::from_fn(|| finder.next_best().unwrap()).collect(), finder.reading().clone())
}

fn ranked(index: &Indexed, typed: &str) -> Vec<u64> {
    scores(index, typed).0.iter().map(|(conversation, _)| *conversation).collect()
}

/// Each of `found` leads to `text` as it is typed, and none of `missed` does at all.
#[track_caller]
fn check(text: &str, found: &[&str], missed: &[&str]) {
    let index = Indexed::new([said(1, text)]);
    for typed in found {
        let (scores, reading) = scores(&index, typed);
        assert_eq!((scores.len(), reading), (1, Reading::default()), "{typed}");
    }
    missed.iter().for_each(|typed| assert_eq!(ranked(&index, typed), [0; 0], "{typed}"));
}

#[test]
fn a_word_is_found_in_any_form() {
    check(
        "Retrying the migrations, hoping to configure normalizations",
        &["retries", "migrate", "hope", "configurations", "normalize", "what's the migration's hope?", "the"],
        &["hop", "migraine", "con"],
    );
}

#[test]
fn identifiers_are_split_on_both_sides() {
    check(
        "call parse_config from loadUserSettings on github",
        &["parseConfig", "user setting", "load_settings", "loadusersettings", "GitHub", "parse-config"],
        &["saveCart"],
    );
}

#[test]
fn scripts_without_spaces_are_found_by_pairs() {
    check(
        "修复购物车的问题。장바구니가 비어",
        &["为什么购物车是空的", "购", "题", "장바구니를"],
        &["数据库", "库"],
    );
}

#[test]
fn a_typo_becomes_its_commonest_neighbour() {
    let index = Indexed::new(entries(&[&["cart"], &["cart"], &["card größe authentication"]]));
    for (typed, meant) in [
        ("carx", "cart"),
        ("crad", "card"),
        ("caard", "card"),
        ("göße", "größe"),
        ("gröeß", "größe"),
        ("große", "größe"),
        ("caarts", "cart"),
        ("authetication", "authentication"),
    ] {
        let corrected = scores(&index, typed).1.corrected;
        assert_eq!(corrected, [Correction { from: typed.into(), to: meant.into() }]);
    }
    assert_eq!(scores(&index, "cat car7").1.dropped, ["cat", "car7"]);
}

#[test]
fn a_word_that_is_left_out_spoils_no_other_unless_all_is_nonsense() {
    let index = Indexed::new(entries(&[&["the database migration"]]));
    for typed in ["teh databse", "teh databse migraton", "database zzxq qqzv wwkj"] {
        assert_eq!(ranked(&index, typed), [0], "{typed}");
    }
    for typed in ["zqxjv databse", "zq xj databse"] {
        assert_eq!(ranked(&index, typed), [0; 0], "{typed}");
    }
}

#[test]
fn a_message_that_two_conversations_share_counts_once_within_the_scope() {
    let shared = |conversation, copied| Entry {
        conversation,
        digest: 1,
        shared: true,
        copied,
        ..said(conversation, "cart")
    };
    let index = Indexed::new([shared(3, false), shared(2, false), shared(1, true)]);
    assert_eq!(ranked(&index, "cart"), [2]);
    let reader = Reader::open(index.folder.path()).unwrap();
    for only in [1, 3] {
        let scope = Scope { conversations: Some([only].into_iter().collect()), ..Scope::default() };
        assert_eq!(Finder::new(&reader, "cart", &scope).unwrap().next_best().unwrap().unwrap().0, only);
    }
}

#[test]
fn more_words_rank_first_and_then_those_that_stand_together() {
    let index = Indexed::new(entries(&[
        &["red hat", "blue box", "wet"],
        &["red box", "wet hat", "blue"],
        &["red cap", "blue bag", "dry"],
        &["old cap", "blue bag", "dry"],
    ]));
    assert_eq!(ranked(&index, "red box"), [1, 0, 2]);
    assert_eq!(ranked(&index, "red box wet hat"), [1, 0]);
}

#[test]
fn tool_text_counts_for_words_that_nobody_said() {
    let index = Indexed::new([said(1, "the pipe"), output(2, "EPIPE in the pipe")]);
    assert_eq!(ranked(&index, "pipe"), [1]);
    assert_eq!(ranked(&index, "epipe").len(), 2);
    assert_eq!(scores(&index, "epipe zqxjv").1.dropped, ["zqxjv"]);
}

#[test]
fn a_forks_copies_count_for_nothing() {
    let copy = Entry { digest: 1, shared: true, copied: true, ..said(2, "cart") };
    let index = Indexed::new([said(1, "cart"), copy, Entry { conversation: 2, ..said(3, "till") }]);
    assert_eq!([ranked(&index, "cart"), ranked(&index, "till")], [[1], [2]]);
}

#[test]
fn scores_do_not_depend_on_segments_or_on_what_was_removed() {
    let all =
        entries(&[&["carts and tills", "a till"], &["cart", "carted off", "box"], &["tills", "cart box"]]);
    let mut pieced = Indexed::new([said(9, "carts boxs boxs"), all[3].clone()]);
    pieced.writer.remove(9);
    all.iter().rev().filter(|it| it.message != 3).for_each(|it| pieced.commit([it.clone()]));
    assert_eq!(scores(&pieced, "cart till boxx"), scores(&Indexed::new(all), "cart till boxx"));
}
