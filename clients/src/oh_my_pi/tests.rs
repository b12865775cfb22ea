use super::{PROFILE, without_number};
use crate::pi;

#[test]
fn a_session_in_a_folder_that_pi_shares_is_one_clients() {
    const NAME: &str = "2030-01-01T10-00-00-000Z_11110000-0000-4000-8000-000000000001.jsonl";
    let (title, header) = (r#"{"type":"title","v":1"#, r#"{"type":"session","version":3"#);
    for (path, start, writers) in [
        (format!("sessions/--shop--/{NAME}"), header, [true, false]),
        (format!("sessions/--shop--/{NAME}"), title, [false, true]),
        (NAME.to_owned(), title, [false, true]),
        (format!("sessions/-shop/{NAME}"), header, [false, true]),
        (
            "sessions/--shop--/2030-01-01T10-00-00-000Z_14a3f09c5e7b2d61.jsonl".to_owned(),
            header,
            [false, true],
        ),
        (format!("sessions/--shop--/{NAME}"), r#"{"type":"#, [false, false]),
    ] {
        assert_eq!(
            [pi::PROFILE, PROFILE].map(|it| it.wrote.unwrap()(&path, start.as_bytes())),
            writers,
            "{path}"
        );
    }
}

#[test]
fn the_lines_of_a_diff_lose_their_numbers() {
    let lines = ["+12|a|b", "- 3 c", " 4|", "+plain", "@@ -1 +1 @@"].into_iter().filter_map(without_number);
    assert_eq!(lines.collect::<String>(), "+a|b\n-c\n \n+plain\n");
}
