use annals_model::content::{Image, ToolCall};
use serde_json::json;

use super::*;

/// Made up. The prefixes are joined to it at run time, so that scanners find no key in this file.
const RANDOM: &str = "q7Zp2Lm9Xc4Vb8Nn1Kd5Rt3Yw6Hs0Gf2Ja9Ue";

fn masked(text: &str) -> (String, usize) {
    let mut masker = Masker::default();
    (masker.text(text).into_owned(), masker.count())
}

/// Checks that exactly the part between `«` and `»` goes, and that masking again finds nothing.
fn check(marked: &str) {
    let marked = marked.replace("RANDOM", RANDOM);
    let (before, rest) = marked.split_once('«').unwrap();
    let (secret, after) = rest.split_once('»').unwrap();
    let expected = format!("{before}{MASK}{after}");
    assert_eq!(masked(&format!("{before}{secret}{after}")), (expected.clone(), 1));
    assert_eq!(masked(&expected), (expected.clone(), 0));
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
    assert_eq!(masked(&format!("It starts with {begin} and ends with {end}.")).1, 0);
}

#[test]
fn passwords_are_known_by_their_place() {
    check("postgres://shop:«p@ss-w0rd»@db.internal/shop");
    check("redis://:«hunter»@localhost");
    check("curl -s -u admin:«hunter» https://host");
    check("curl -H 'Authorization: Bearer «RANDOM»' https://host");
    check("authorization: Basic «YWRtaW46aHVudGVyMg==»\n");
    check("Cookie: «theme=dark; session=RANDOM»\nAccept: */*");
    check("https://host/a?access_token=«RANDOM»&page=2");
}

#[test]
fn values_are_known_by_their_name() {
    for line in [
        "export DB_PASSWORD=«hunter» && run",
        "+SMTP_PASS=«s3cr&t!»\n",
        "  password: «hunter»\n",
        "password = \"«correct horse battery»\"",
        "const apiKey: string = '«RANDOM»';",
        "aws_secret_access_key = «RANDOM/RANDOM»",
        r#"{\"client_secret\": \"«abc123def456»\"}"#,
        r#"{"password": "«a\"b1c»", "user": "dev"}"#,
        "login --token «RANDOM» --verbose",
        "mysql --password=«hunter» shop",
        "Server=db;Password=«hunter2»;Pooling=true",
        "https://host/blob?sp=r&sig=«RANDOM»",
        "MAPS_KEY=«RANDOM»",
        "x-api-key: «0f8fad5b-d9cb-469f-a165-70867728950e»",
        "**Password:** «hunter22» (change it)",
    ] {
        check(line);
    }
}

#[test]
fn code_and_prose_stay_as_they_are() {
    for line in [
        "let token = lexer.next_token2();",
        "password: string",
        "privateKey: Uint8Array\n",
        "--- PASS: TestResolveSha256On401Retry (0.00s)",
        "password: hashedPassword\n",
        "connect(password=args.db_password2)",
        "if password == other { token => parse(token) }",
        "API_KEY=${API_KEY} TOKEN=$GH_TOKEN SECRET=<your secret> PASSWORD=$(cat file)",
        "OPENAI_API_KEY=sk-your-key-goes-right-here",
        "password: \"Password is required\"",
        "prompt(\"Password: \", hidden, \"x\")",
        "max_tokens: 4096, key: 'cart-item-12345', CACHE_KEY = 'cart:v2'",
        "PWD=/home/dev/shop2 PRIVATE_KEY=/etc/keys/shop1.pem",
        "the task-runner-for-2024-release-notes and Bearer authentication-scheme",
        "https://host:8080/@scope/name postgres://user:${PASSWORD}@db",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ] {
        assert_eq!(masked(line), (line.to_owned(), 0));
    }
}

#[test]
fn every_field_of_a_value_is_reached_but_an_images_bytes() {
    let key = format!("ghp_{RANDOM}");
    let image = json!({"type": "image", "data": format!("+AIza{RANDOM}")});
    let value = |secret: &str, password: &str| {
        json!({
            "deep": [{"note": format!("use {secret}"), secret: 1}],
            "dbPassword": password,
            "env": [{"name": "API_TOKEN", "value": password}, {"name": "PORT", "value": "80808080"}],
            "input_tokens": 12,
            "image": image,
        })
    };
    let mut masker = Masker::default();
    assert_eq!(masker.serialize(&value(&key, "hunter2hunter2")).unwrap(), value(MASK, MASK));
    assert_eq!(masker.count(), 4);
}

#[test]
fn blocks_are_masked_like_their_json() {
    let key = format!("ghp_{RANDOM}");
    let changes = vec![Change::replacing(&key, "", &key)];
    let call = ToolCall { input: json!({"command": key}), changes, ..ToolCall::default() };
    for mut block in [Block::ToolCall(call), Block::Image(Image::from_url(&format!("https://host/?k={key}")))]
    {
        let expected = Masker::default().serialize(&block).unwrap();
        Masker::default().block(&mut block);
        assert_eq!(json!(block), expected);
        assert!(!expected.to_string().contains(RANDOM));
    }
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
    ];
    for seed in 0..5000_u64 {
        let picks = blake3::hash(&seed.to_le_bytes());
        let text: String =
            picks.as_bytes()[..10].iter().map(|&n| fragments[usize::from(n) % fragments.len()]).collect();
        let (masked, count) = masked(&text);
        assert_eq!(masked.matches(MASK).count(), count, "{text}");
    }
}
