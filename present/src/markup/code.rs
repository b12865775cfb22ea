//! A block of code, as it stands in a fence or a file.

use maud::{Markup, html};

use super::diff;
use super::highlight::highlight;
use super::languages::Language;

/// A block of code in a language named by a fence's label or a file's extension.
pub fn code(text: &str, language: &str) -> Markup {
    let text = text.trim_matches(['\n', '\r']);
    match language {
        "diff" | "patch" => diff::lines(text, None),
        _ => html! { pre.code { code { (highlight(text, Language::named(language))) } } },
    }
}
