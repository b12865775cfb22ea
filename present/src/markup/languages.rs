//! The little that the highlighter knows of each family of languages.

pub(super) struct Language {
    /// Fence labels and file extensions.
    names: &'static str,
    keywords: &'static str,
    ignores_case: bool,
    pub line_comment: Option<&'static str>,
    pub block_comment: Option<(&'static str, &'static str)>,
    pub quotes: &'static str,
    /// `$name` is a variable.
    pub has_variables: bool,
    /// Data, in which the name before a colon stands out.
    pub has_keys: bool,
    pub is_markup: bool,
}

impl Language {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        LANGUAGES
            .iter()
            .find(|language| words(language.names).any(|known| known.eq_ignore_ascii_case(name.as_bytes())))
    }

    pub(super) fn is_keyword(&self, word: &str) -> bool {
        if self.ignores_case {
            return words(self.keywords).any(|keyword| keyword.eq_ignore_ascii_case(word.as_bytes()));
        }
        // Most words are none, which one vector search shows.
        self.keywords.contains(word) && words(self.keywords).any(|keyword| keyword == word.as_bytes())
    }
}

fn words(list: &str) -> impl Iterator<Item = &[u8]> {
    list.as_bytes().split(|&byte| byte == b' ')
}

/// A file's extension, or its whole name where it has none.
pub(super) fn of_path(path: &str) -> &str {
    path.rsplit(['/', '\\', '.']).next().unwrap_or_default()
}

const BRACES: Language = Language {
    names: "",
    keywords: "",
    ignores_case: false,
    line_comment: Some("//"),
    block_comment: Some(("/*", "*/")),
    quotes: "\"'",
    has_variables: false,
    has_keys: false,
    is_markup: false,
};

const SCRIPT: Language = Language { line_comment: Some("#"), block_comment: None, ..BRACES };

static LANGUAGES: [Language; 13] = [
    Language {
        names: "rust rs",
        keywords: "as async await break const continue crate dyn else enum extern fn for if impl in let loop \
                   match mod move mut pub ref return self static struct super trait type unsafe use where while",
        quotes: "\"",
        ..BRACES
    },
    Language {
        names: "javascript js jsx mjs cjs typescript ts tsx mts",
        keywords: "as async await break case catch class const continue default delete do else enum export \
                   extends finally for from function if implements import in instanceof interface let new of \
                   private readonly return static switch this throw try type typeof var void while yield",
        quotes: "\"'`",
        ..BRACES
    },
    Language {
        names: "go golang",
        keywords: "break case chan const continue default defer else for func go if import interface map \
                   package range return select struct switch type var",
        quotes: "\"'`",
        ..BRACES
    },
    Language {
        names: "c h cpp c++ cc hpp java kotlin kt kts csharp cs swift scala dart php zig proto",
        keywords: "abstract async auto await bool break case catch char class const continue default do double \
                   else enum extends final float fn for fun func function guard if implements import include \
                   int interface let long namespace new override package private protected public return \
                   static struct switch template this throw try typedef unsigned using val var void when while",
        ..BRACES
    },
    Language {
        names: "python py pyi",
        keywords: "and as assert async await break class continue def del elif else except finally for from \
                   global if import in is lambda not or pass raise return self try while with yield",
        ..SCRIPT
    },
    Language {
        names: "ruby rb elixir ex exs",
        keywords: "alias and begin case class def defmodule defp do else elsif end ensure fn if import in \
                   module not or raise require rescue return self unless use when while yield",
        ..SCRIPT
    },
    Language {
        names: "sh bash zsh shell console fish powershell ps1 dockerfile makefile",
        keywords: "case cd do done echo elif else esac exit export fi for function if in local return set \
                   source then until while FROM RUN COPY ENV ARG CMD WORKDIR ENTRYPOINT",
        has_variables: true,
        ..SCRIPT
    },
    Language {
        names: "sql",
        keywords: "add alter and as by case create default delete desc distinct drop else end exists from \
                   group having if in index inner insert into is join key left limit not null on or order \
                   primary references select set table then union unique update values when where with",
        ignores_case: true,
        line_comment: Some("--"),
        ..BRACES
    },
    Language {
        names: "lua",
        keywords: "and break do else elseif end for function if in local not or repeat return then until while",
        line_comment: Some("--"),
        ..SCRIPT
    },
    Language { names: "json jsonc jsonl json5", quotes: "\"", has_keys: true, ..BRACES },
    Language { names: "yaml yml toml ini env hcl tf", has_keys: true, ..SCRIPT },
    Language { names: "css scss less", line_comment: None, has_keys: true, ..BRACES },
    Language {
        names: "html xml svg vue svelte astro",
        line_comment: None,
        block_comment: Some(("<!--", "-->")),
        quotes: "\"",
        is_markup: true,
        ..BRACES
    },
];
