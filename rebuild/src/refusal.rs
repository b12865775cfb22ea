//! Why a text cannot be redacted. No reason quotes it.

use annals_ingest::Unfit;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Unfit(Unfit),
    #[error("it is too common: it reads as words, and {0} files have it")]
    CommonWord(usize),
    #[error("it is an everyday word, which later history would lose too")]
    EverydayWord,
    #[error("it reads as words and is not in the archive, so it may be part of some client's format")]
    UnknownWord,
    #[error("it is part of an archived file's path, or of a machine's name")]
    Path,
    #[error("the files of {0} need it, as a field's name, a session's id, a project, a model or a time")]
    Format(String),
}
