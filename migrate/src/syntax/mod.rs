//! The small languages inside a setup. Each is parsed by the source's rules and written by the target's.

pub(crate) mod events;
pub(crate) mod front;
pub(crate) mod matcher;
pub(crate) mod prose;
pub(crate) mod template;
pub(crate) mod variables;

/// A regular expression that is compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is a valid constant"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// A word as a POSIX shell reads it back.
pub(crate) fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}
