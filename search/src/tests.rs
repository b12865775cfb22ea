use std::collections::BTreeSet;

use annals_model::event::{Millis, Role};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::pattern::Text;
use super::*;

const DAY: i64 = 86_400_000;

pub(crate) fn said(id: u64, text: &str) -> Entry {
    let (conversation, message, digest) = (id, id, id);
    Entry {
        conversation,
        message,
        digest,
        role: Role::User,
        said: true,
        text: text.into(),
        ..Entry::default()
    }
}

pub(crate) fn output(id: u64, text: &str) -> Entry {
    Entry { role: Role::Tool, said: false, tools: vec!["Bash".into()], ..said(id, text) }
}

pub(crate) struct Indexed {
    pub(crate) folder: TempDir,
    pub(crate) writer: Writer,
}

impl Indexed {
    pub(crate) fn new(entries: impl IntoIterator<Item = Entry>) -> Self {
        let folder = TempDir::new().unwrap();
        let mut indexed = Self { writer: Writer::open(folder.path()).unwrap(), folder };
        indexed.commit(entries);
        indexed
    }

    pub(crate) fn commit(&mut self, entries: impl IntoIterator<Item = Entry>) {
        entries.into_iter().for_each(|entry| self.writer.add(entry).unwrap());
        self.writer.commit("mark").unwrap();
    }

    fn find(&self, query: &Query, scope: &Scope, limit: usize) -> Vec<u64> {
        search(self.folder.path(), query, scope, limit).unwrap().iter().map(|found| found.message).collect()
    }

    fn search(&self, typed: &str) -> Vec<u64> {
        self.find(&Query::words(typed), &Scope::default(), usize::MAX)
    }

    fn files(&self) -> impl Iterator<Item = std::path::PathBuf> {
        self.folder.path().read_dir().unwrap().map(|file| file.unwrap().path())
    }
}

/// Searches `text` both as something said and as tool output.
#[track_caller]
fn check(text: &str, found: &[&str], missed: &[&str]) {
    let index = Indexed::new([said(1, text), output(2, text)]);
    found.iter().for_each(|typed| assert_eq!(index.search(typed), [1, 2], "{typed}"));
    missed.iter().for_each(|typed| assert_eq!(index.search(typed), [0; 0], "{typed}"));
}

/// The snippet, with its highlights in brackets.
fn snippet(query: &Query, text: &str) -> String {
    let snippet = Snippet::around(text, &query.places(&Text::new(text)));
    snippet.stretches().map(|(text, lit)| if lit { format!("[{text}]") } else { text.to_owned() }).collect()
}

#[test]
fn identifiers_are_found_whole_and_by_any_run_of_their_parts() {
    check(
        "call loadHTTPServerConfigFile(MAX_retry_count, __init__) or utf8Decode",
        &[
            "loadhttpserverconfigfile",
            "http",
            "SERVERCONFIGFILE",
            "max_retry",
            "retry_count",
            "__init__",
            "utf8",
        ],
        &["loadhttpserverconfigfiles", "erver", "max_count", "retrycount", "utf"],
    );
}

#[test]
fn random_ids_are_found_whole() {
    check(
        "toolu_01Ab3xYz9QkLm2NpRs7TuVw",
        &["toolu_01Ab3xYz9QkLm2NpRs7TuVw", "01ab3xyz9qklm2nprs7tuvw"],
        &["Qk"],
    );
}

#[test]
fn punctuation_is_text() {
    check(
        r#"see /w/src/main.rs:12, x => a.b() "quoted cc -Wall --force *.rs AND (c++)"#,
        &[
            "src/main.rs",
            "main.rs:12",
            "12",
            "1*",
            "=>",
            "a.b()",
            "\"quoted",
            "-Wall",
            "--force",
            "*.rs",
            "AND",
            "(c++",
            "\"",
        ],
        &["main/src", "src/main.r", "=<", "a.b(c)", "--wall", "c#"],
    );
}

#[test]
fn phrases_prefixes_and_exclusions() {
    check(
        "open: No **such**\n  file, x = 1",
        &[
            "\"no such file\"",
            "\"x = 1\"",
            "su*",
            "\"such fi\"*",
            "file -folder",
            "file -\"file such\"",
            "open -su",
        ],
        &[
            "\"such no\"",
            "\"no file\"",
            "\"such fi\"",
            "uch*",
            "file -open",
            "file -op*",
            "open -\"such file\"",
        ],
    );
}

#[test]
fn or_joins_the_terms_on_both_sides() {
    check(
        "the cart is empty OR full, 12",
        &[
            "cart OR till",
            "till OR emp* OR x",
            "cart till OR \"is empty\"",
            "till OR 12",
            "x OR ,",
            "OR",
            "cart OR",
            "OR cart",
            "cart OR -till",
        ],
        &[
            "till OR box",
            "till cart OR box",
            "till or cart",
            "till \"OR\" cart",
            "cart OR till -full",
            "till OR -box",
        ],
    );
}

#[test]
fn an_order_of_conversations_comes_before_relevance() {
    let index = Indexed::new([
        said(1, "cart"),
        output(2, "cart"),
        Entry { conversation: 2, ..said(3, "a cart too") },
    ]);
    let scope = Scope { places: Some([(2, 0), (1, 1)].into_iter().collect()), ..Scope::default() };
    assert_eq!(index.find(&Query::words("cart"), &scope, 9), [3, 2, 1]);
}

#[test]
fn a_phrase_may_start_and_end_inside_identifiers() {
    check(
        "if currentUser.idOf(x_no) such",
        &["user.id", "currentuser.idof", "\"no such\"", "\"if cur\"*"],
        &["ser.id"],
    );
}

#[test]
fn scripts_without_spaces_and_other_cases() {
    check(
        "修复购物车bug的问题。ΟΔΟΣ Größe ค้นหา 장바구니가",
        &["购物", "物车", "题", "修", "bug", "车bug的", "购物车", "οδος", "GRÖßE", "หา", "장바구니"],
        &["购车", "题的", "bu", "grö"],
    );
}

#[test]
fn scans_see_inside_words() {
    let index = Indexed::new([said(1, "Unfindable\r\nE404"), output(2, "found e404")]);
    let find = |query| index.find(&query, &Scope::default(), 9);
    assert_eq!(find(Query::substring("NFIND")), [1]);
    assert_eq!(find(Query::regex(r"^E\d+$").unwrap()), [1]);
    assert_eq!(find(Query::regex(r"(?i)e4\d").unwrap()), [1, 2]);
}

#[test]
fn what_was_said_comes_first_then_relevance_then_recency() {
    let on = |day, entry| Entry { time: Some(Millis(day * DAY)), ..entry };
    let index = Indexed::new([
        on(90, Entry { role: Role::Context, ..output(1, "cart") }),
        on(90, output(2, "cart")),
        on(90, said(3, &format!("cart{}", " and more".repeat(900)))),
        on(1, said(4, "the cart")),
        on(90, said(5, "the cart")),
    ]);
    assert_eq!(index.search("cart"), [5, 4, 3, 2, 1]);
}

#[test]
fn a_message_and_its_copies_are_one_hit() {
    let copy = Entry { digest: 1, shared: true, copied: true, time: Some(Millis(DAY)), ..said(2, "cart") };
    let coincidence = Entry { digest: 1, ..said(3, "cart") };
    let index = Indexed::new([copy, said(1, "cart"), output(1, "cart"), coincidence]);
    assert_eq!(index.search("cart"), [1, 3]);
    let fork = Scope { conversations: Some([2].into_iter().collect()), ..Scope::default() };
    assert_eq!(index.find(&Query::words("cart"), &fork, 9), [2]);
}

#[test]
fn a_scope_narrows_by_role_tool_and_time() {
    let index = Indexed::new([Entry { time: Some(Millis(5)), ..said(1, "cart") }, output(2, "cart")]);
    let find = |scope| index.find(&Query::words("cart"), &scope, 9);
    assert_eq!(find(Scope { roles: vec![Role::Tool], ..Scope::default() }), [2]);
    assert_eq!(find(Scope { tools: vec!["bash".into()], ..Scope::default() }), [2]);
    assert_eq!(find(Scope { since: Some(Millis(5)), ..Scope::default() }), [1]);
    assert_eq!(find(Scope { until: Some(Millis(5)), ..Scope::default() }), [0; 0]);
}

#[test]
fn a_snippet_is_one_line_around_the_most_terms() {
    assert_eq!(snippet(&Query::words("CART"), " Why is\n\tthe cart empty?\n"), "Why is the [cart] empty?");
    let filler = "so on ".repeat(60);
    let both = snippet(&Query::words("red cart"), &format!("cart {filler}red\ncart {filler}"));
    assert!(both.starts_with("…on so") && both.contains(" [red cart] ") && both.ends_with('…'), "{both}");
    let wide = snippet(&Query::words("购物"), &format!("a{0}购物{0}", "字".repeat(200)));
    assert!(wide.contains("字[购物]字") && wide.len() < 240, "{wide}");
}

#[test]
fn masking_comes_before_the_snippet_is_cut() {
    struct Known(Vec<String>);
    impl crate::Hide for Known {
        fn text(&self, text: &str) -> String {
            self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[masked]"))
        }

        fn part(&self, part: &mut serde_json::Value) {
            if let serde_json::Value::String(text) = part {
                *text = self.text(text);
            }
        }
        fn title(&self, _: &mut annals_model::Title) {}
    }
    let index = Indexed::new([said(1, &format!("password={} cart", "Zx81".repeat(30)))]);
    let rules = Rules {
        edition: None,
        keeps_findings: false,
        secrets_in: |stored| stored.text.split(['=', ' ']).skip(1).take(1).map(str::to_owned).collect(),
        knowing: |secrets| Box::new(Known(secrets.iter().cloned().collect())),
    };
    let masked = Scope { mask: Mask::open(index.folder.path(), rules).ok(), ..Scope::default() };
    let found = search(index.folder.path(), &Query::words("cart"), &masked, 9).unwrap();
    assert_eq!(found[0].snippet.text, "password=[masked] cart");
    assert_eq!(index.find(&Query::substring("Zx81"), &masked, 9), [0; 0]);
}

#[test]
fn removal_spares_later_entries_and_waits_for_the_commit() {
    let mut index = Indexed::new([said(1, "old"), said(2, "other")]);
    index.writer.add(said(1, "pending")).unwrap();
    index.writer.remove(1);
    index.writer.add(said(1, "new")).unwrap();
    assert_eq!(index.search("old"), [1]);
    index.commit([]);
    assert_eq!(["old", "pending", "new", "other"].map(|word| index.search(word).len()), [0, 0, 1, 1]);
    assert_eq!(mark(index.folder.path()).unwrap().as_deref(), Some("mark"));
}

#[test]
fn compaction_leaves_no_file_that_held_the_removed_text() {
    let mut index = Indexed::new((1..9).map(|id| said(id, "kept")).chain([said(9, "secret")]));
    let is_segment =
        |file: &std::path::PathBuf| file.extension().is_some_and(|it| it != "json" && it != "lock");
    let before: Vec<_> = index.files().filter(is_segment).collect();
    index.writer.remove(9);
    index.commit([]);
    index.writer.compact().unwrap();
    assert!(!before.is_empty() && !before.iter().any(|file| file.exists()));
    assert_eq!((index.search("kept").len(), index.search("secret").len()), (8, 0));
    assert_eq!(mark(index.folder.path()).unwrap().as_deref(), Some("mark"));
}

#[test]
fn small_commits_are_folded_together() {
    let mut index = Indexed::new([]);
    (0..30).for_each(|id| index.commit([said(id, "cart")]));
    let Indexed { folder, writer } = index;
    writer.finish().unwrap();
    assert!(segment::Segment::open_all(folder.path()).unwrap().len() < 8);
}

#[test]
fn verify_names_a_damaged_or_missing_file() {
    let index = Indexed::new([said(1, "cart")]);
    verify(index.folder.path()).unwrap();
    let store = index.files().find(|file| file.extension().is_some_and(|it| it == "store")).unwrap();
    let mut bytes = std::fs::read(&store).unwrap();
    bytes[6] ^= 1;
    std::fs::write(&store, bytes).unwrap();
    assert!(verify(index.folder.path()).unwrap_err().to_string().contains(".store"));
    std::fs::remove_file(&store).unwrap();
    assert!(verify(index.folder.path()).unwrap_err().to_string().contains(".store"));
}

/// Few letters, so that terms recur, in every class and of every length that the tokenizer tells apart.
const TEXT: &str =
    "(a|b|A|B|Ab|ab|Configuration|no|No|1|_|_| | |\n|\\.|-|é|É|ς|Σ|İ|ẞ|\u{301}|购|物|𠀀|ค|😀){0,24}";

/// A stretch of one of the texts, dressed up as some kind of term.
fn term(texts: &[String], (text, start, length, style): (usize, usize, usize, u8)) -> String {
    let text = &texts[text % texts.len()];
    let stretch: String = text.chars().skip(start % (text.chars().count() + 1)).take(length).collect();
    match style {
        0 => format!("\"{stretch}\""),
        1 => format!("\"{stretch}\"*"),
        2 => format!("{stretch}*"),
        3 => format!("a -{stretch}"),
        4 => stretch.to_uppercase(),
        5 => format!("b {stretch} OR Configuration OR no*"),
        _ => stretch,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_index_finds_what_a_plain_scan_finds_in_any_layout(
        texts in prop::collection::vec(TEXT, 40),
        terms in prop::collection::vec((0..40_usize, 0..99_usize, 1..40_usize, 0..8_u8), 80),
    ) {
        let entry = |(id, text): (u64, &String)| Entry { conversation: id / 5, ..[said, output][id as usize % 2](id, text) };
        let entries = || (0..).zip(&texts).map(entry);
        let whole = Indexed::new(entries());
        let mut pieced = Indexed::new(entries().filter(|entry| entry.message % 3 > 0));
        (0..4).for_each(|id| pieced.writer.remove(id));
        pieced.commit(entries().filter(|entry| entry.message < 20 || entry.message % 3 == 0));

        for typed in terms.into_iter().map(|choice| term(&texts, choice)) {
            let query = Query::words(&typed);
            let scanned = entries().filter(|entry| query.matches(&Text::new(&entry.text)));
            let found = whole.search(&typed);
            let expected: BTreeSet<u64> = scanned.map(|entry| entry.message).collect();
            prop_assert_eq!(BTreeSet::from_iter(found.clone()), expected, "{:?}", typed);
            prop_assert_eq!(&pieced.find(&query, &Scope::default(), 5), &found[..found.len().min(5)], "{:?}", typed);
        }
    }
}
