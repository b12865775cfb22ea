use serde_json::json;

use super::*;

/// Made up. The prefixes are joined to it at run time, so that scanners find no key in this file.
const RANDOM: &str = "q7Zp2Lm9Xc4Vb8Nn1Kd5Rt3Yw6Hs0Gf2Ja9Ue";

/// `text` with each secret between `«` and `»`.
fn marked(text: &str) -> String {
    let mut marked = text.to_owned();
    for found in find(text).collect::<Vec<_>>().into_iter().rev() {
        marked.replace_range(found.range, &format!("«{}»", found.secret));
    }
    marked
}

/// Checks that exactly the parts between `«` and `»` are found, and nothing once they are masked.
fn check_all<'a>(cases: impl IntoIterator<Item = &'a str>) {
    let mut wrong = Vec::new();
    for case in cases {
        let case = case.replace("RANDOM", RANDOM);
        let masked = case.split(['«', '»']).step_by(2).collect::<Vec<_>>().join("[masked]");
        for expected in [case, masked] {
            let found = marked(&expected.replace(['«', '»'], ""));
            wrong.extend((found != expected).then(|| format!("{expected:?} gave {found:?}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn check(case: &str) {
    check_all([case]);
}

/// A case on each line, in which `⏎` is a line end.
fn check_file(cases: &str) {
    let cases: Vec<_> = cases.lines().map(|case| case.replace('⏎', "\n")).collect();
    check_all(cases.iter().map(String::as_str));
}

#[test]
fn tokens_are_known_by_their_prefix() {
    for prefix in
        ["sk-ant-api03-", "sk-", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "hf_", "sk_live_"]
    {
        check(&format!("密钥«{prefix}RANDOM», or so"));
    }
    check(r"first\n«sk-RANDOM»\nlast");
    check("\u{1b}[32m«ghp_RANDOM»\u{1b}[0m");
    check(concat!("id «AKIA", "Q7ZP2LM9XC4VB8NN»."));
    check("«eyJRANDOM.eyJRANDOM.RANDOM»");
    check("OPENAI_API_KEY=«sk-RANDOM»");
}

#[test]
fn private_keys_go_whole_also_when_cut_short_or_numbered() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} OPENSSH PRIVATE KEY-----"));
    check(&format!("{begin}\n«RANDOM\nRANDOM\nab==»\n{end}\nrest"));
    check(&format!(r"{begin}«\nRANDOM\nab==\n»{end}"));
    check(&format!("1→{begin}\n«2→RANDOM\n3→RANDOM»\nThat is all."));
    check(&format!("It starts with {begin} and ends with {end}."));
}

#[test]
fn secrets_are_known_by_their_place() {
    check_file(include_str!("cases/places.txt"));
}

#[test]
fn secrets_are_known_by_their_name() {
    check_file(include_str!("cases/names.txt"));
}

#[test]
fn both_sides_of_a_diff_are_read() {
    check_file(include_str!("cases/diffs.txt"));
}

#[test]
fn secrets_are_known_by_their_column_or_their_manifest() {
    check_file(include_str!("cases/layouts.txt"));
    check("\u{feff}Access key ID,Secret access key\r\nID,«RANDOM»\r\n");
}

#[test]
fn a_list_of_pairs_names_its_values() {
    let input = json!({"headers": [["Accept", "text/html5"], ["Authorization", "Bearer first5x5x"], ["X-Api-Key", "second5x5x"]]});
    let found: Vec<_> = find_in_value(&input).map(|found| found.secret).collect();
    assert_eq!(found, ["first5x5x", "second5x5x"]);
}

#[test]
fn code_and_prose_stay_as_they_are() {
    check_file(include_str!("cases/ordinary.txt"));
}

#[test]
fn colours_do_not_part_a_name_from_its_value() {
    check("DB_\u{1b}[01;31m\u{1b}[KPASSWORD\u{1b}[m\u{1b}[K=«hunter»\u{1b}[0m\n");
}

#[test]
fn each_rule_compiles_and_finds_nothing_in_plain_words() {
    for rule in issuers::rules().chain(places::rules()) {
        assert_eq!(rule.find("nothing of the kind").count(), 0);
    }
}

#[test]
fn a_finding_has_the_most_telling_kind_and_a_likelihood() {
    let text = format!("API_KEY=sk-ant-{RANDOM} DB_PASSWORD=Xy7k9qq2 OLD_PASSWORD=postgres");
    let found: Vec<_> = find(&text).map(|found| (found.kind.name(), found.likelihood)).collect();
    use Likelihood::{High, Low, Medium};
    assert_eq!(found, [("anthropic_key", High), ("password", Medium), ("password", Low)]);
}

#[test]
fn in_a_tools_input_names_and_neighbours_count() {
    let input = json!({
        "port": 5432, "user": "bob", "pass": "swordfish", "input_tokens": "12345678",
        "env": [{"name": "DB_PASSWORD", "value": "second"}, {"name": "PORT", "value": "80808080"}],
        "args": ["mysql", "-u", "root", "-pthird", "--password", "fourth"],
        "headers": {"Authorization": "Bearer fifth5x5x5x"},
    });
    let found: Vec<_> = find_in_value(&input).map(|found| found.secret).collect();
    assert_eq!(found, ["swordfish", "second", "third", "fourth", "fifth5x5x5x"]);
}

#[test]
fn a_long_value_is_found_to_its_end() {
    check(&format!("token = \"«{}»\", next", "RANDOM".repeat(40)));
}

#[test]
fn no_mix_of_fragments_panics() {
    let fragments = [
        "password",
        "--token",
        "Authorization",
        "Cookie",
        "=",
        ": ",
        " ",
        "\"",
        "\\",
        "\n",
        "é",
        "密",
        "Bearer ",
        "://a:",
        "@b",
        RANDOM,
        "sk-",
        "-----BEGIN PRIVATE KEY-----",
        "-----END",
        "\u{a0}",
        "curl -u a:",
        "<",
        ">",
        "</",
        "\u{1b}[1m",
        "(",
        " is ",
        "value",
        "]]>",
        "'",
        "：",
        "\n-",
        "\n+",
        "|",
        ",",
        "\n|-|\n",
        "kind: Secret\ndata:\n ",
    ];
    for seed in 0..5000_u64 {
        let picks = blake3::hash(&seed.to_le_bytes());
        let text: String =
            picks.as_bytes()[..10].iter().map(|&n| fragments[usize::from(n) % fragments.len()]).collect();
        let found: Vec<_> = find(&text).collect();
        assert!(found.iter().all(|it| !it.secret.is_empty()), "{text}");
        assert!(found.is_sorted_by(|a, b| a.range.end <= b.range.start), "{text}");
    }
}
