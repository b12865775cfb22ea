//! Tells what a person typed from what the client sent in their name.

use annals_model::content::Block;
use annals_model::event::Role;

use super::parsed::Parsed;

/// A client's marks. People type tags too, so only those that are listed count.
pub(crate) struct Injected {
    /// The names of elements that the client puts before or after typed words, or sends alone.
    pub tags: &'static [&'static str],
    /// How a text starts that is all the client's, but for what `typed` finds in it.
    pub openings: &'static [&'static str],
    /// How a text starts, or the words that `typed` finds in it, if it only imitates a prompt.
    pub notices: &'static [&'static str],
    /// The marks between which the client puts typed words. An empty second one is the end of the text.
    pub typed: &'static [(&'static str, &'static str)],
}

impl Injected {
    pub(crate) const NONE: Self = Self { tags: &[], openings: &[], notices: &[], typed: &[] };

    /// Adds a context message and a prompt, as far as `blocks` hold either.
    pub(crate) fn add(&self, blocks: Vec<Block>, out: &mut Parsed) {
        let (context, typed) = self.part(blocks);
        out.add(Role::Context, context);
        out.add(Role::User, typed);
    }

    /// Whether the person typed none of `text`.
    pub(crate) fn covers(&self, text: &str) -> bool {
        self.cut(text).is_some_and(|[_, words, _]| words.trim().is_empty())
    }

    /// The client's blocks, and the person's. Images are the person's.
    pub(crate) fn part(&self, blocks: Vec<Block>) -> (Vec<Block>, Vec<Block>) {
        let (mut context, mut typed) = (Vec::new(), Vec::new());
        for block in blocks {
            let cut = if let Block::Text { text } = &block { self.cut(text) } else { None };
            let Some([before, words, after]) = cut else {
                typed.push(block);
                continue;
            };
            context.extend([before, after].into_iter().filter_map(trimmed));
            typed.extend(trimmed(words));
        }
        (context, typed)
    }

    /// The typed words in `text`, if it has any. Clients make titles out of whatever came first.
    pub(crate) fn words<'t>(&self, text: &'t str) -> Option<&'t str> {
        Some(self.cut(text).map_or(text, |[_, words, _]| words.trim())).filter(|words| !words.is_empty())
    }

    /// What comes before the typed words, those, and what follows. `None` if all of `text` was typed.
    pub(crate) fn cut<'t>(&self, text: &'t str) -> Option<[&'t str; 3]> {
        let starts = |text: &str, marks: &[&str]| marks.iter().any(|mark| text.starts_with(mark));
        let mut rest = text.trim_start();
        while !starts(rest, self.notices)
            && let Some(after) = self.tags.iter().find_map(|tag| after_element(rest, tag))
        {
            rest = after.trim_start();
        }
        let start = text.len() - rest.len();
        if starts(rest, self.notices) {
            return Some([text, "", ""]);
        }
        if let Some([before, words, after]) =
            self.typed.iter().find_map(|(open, close)| between(rest, open, close))
        {
            let is_notice = starts(words.trim_start(), self.notices);
            return Some(if is_notice {
                [text, "", ""]
            } else {
                [&text[..start + before.len()], words, after]
            });
        }
        if starts(rest, self.openings) {
            return Some([text, "", ""]);
        }
        while let Some(before) = self.tags.iter().find_map(|tag| before_element(rest, tag)) {
            rest = before;
        }
        (rest.trim().len() < text.trim().len()).then(|| [&text[..start], rest, &text[start + rest.len()..]])
    }
}

/// The text without the space around it, unless nothing is left.
pub(crate) fn trimmed(text: &str) -> Option<Block> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(Block::text)
}

/// The text before, between and after two marks. One that opens within a sentence is only talked about.
pub(crate) fn between<'t>(text: &'t str, open: &str, close: &str) -> Option<[&'t str; 3]> {
    let opens = |at: &usize| *at == 0 || text[..*at].trim_end_matches(' ').ends_with(['\n', '>']);
    let start = text.match_indices(open).map(|(at, _)| at).find(opens)?;
    let (within, after) = text[start + open.len()..].rsplit_once(close)?;
    Some([&text[..start], within, after])
}

fn opens_with(text: &str, tag: &str) -> bool {
    let rest = text.strip_prefix('<').and_then(|rest| rest.strip_prefix(tag));
    rest.is_some_and(|rest| rest.starts_with(['>', ' ', '\n']))
}

/// What follows the element that opens `text`. One that is never closed was cut short, and takes all.
fn after_element<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    opens_with(text, tag).then(|| text.split_once(&format!("</{tag}>")).map_or("", |(_, after)| after))
}

/// What precedes the element that ends `text`, if that starts on a line of its own.
fn before_element<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let open = text.trim_end().strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("</")?;
    let start = open.rmatch_indices("\n<").map(|(at, _)| at).find(|at| opens_with(&open[at + 1..], tag))?;
    Some(&text[..start])
}

#[cfg(test)]
mod tests {
    use super::*;

    const MARKS: Injected = Injected {
        tags: &["skill"],
        openings: &["# Rules"],
        notices: &["<done>"],
        typed: &[("<q>", "</q>")],
    };

    #[test]
    fn only_typed_words_are_the_prompt() {
        for (text, typed) in [
            ("<skill name=\"a\">\nRead <q>x</q>\n</skill>\n\nFix it", "Fix it"),
            ("Fix it\n<skill>a</skill>\n<skill>b</skill>\n", "Fix it"),
            ("<skill>cut sho", ""),
            ("# Rules\nBe brief", ""),
            ("# Rules\n<q>Fix it</q> more rules", "Fix it"),
            ("<q><done></q>", ""),
            ("<skill>a</skill><done>\n<q>Tell the user</q>", ""),
        ] {
            assert_eq!(MARKS.cut(text).map(|[_, words, _]| words), Some(typed), "{text}");
        }
    }

    #[test]
    fn marks_that_are_talked_about_stay_in_the_prompt() {
        for text in
            [" Why <q>this</q>? ", "<skills>a</skills>", "Explain <skill>a</skill>", "See # Rules", ""]
        {
            assert_eq!(MARKS.cut(text), None, "{text}");
        }
    }
}
