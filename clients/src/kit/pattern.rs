//! Patterns for paths.
//!
//! | In a pattern | Fits |
//! | --- | --- |
//! | `*` | any text without a `/` |
//! | `**` | any text |
//! | `{name}` | the same as `*`, but not nothing, and can be asked for by its name |
//! | `{name..}` | the same for `**` |
//!
//! Each takes as little as it can.

/// A path, with the pattern that it fits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place<'p> {
    pub path: &'p str,
    pattern: &'static str,
}

impl<'p> Place<'p> {
    /// The place by the first of the `patterns` that fits the whole path.
    pub(crate) fn of(patterns: &[&'static str], path: &'p str) -> Option<Self> {
        // This is asked for each record, and the last letter rules most patterns out.
        let may_fit =
            |pattern: &str| pattern.ends_with(['*', '}']) || pattern.bytes().last() == path.bytes().last();
        let pattern =
            patterns.iter().find(|it| may_fit(it) && fit(it, path, Reach::Exact, &mut |_, _| {}))?;
        Some(Self { path, pattern })
    }

    /// The text that the pattern calls `name`.
    pub(crate) fn get(self, name: &str) -> Option<&'p str> {
        let mut found = None;
        fit(self.pattern, self.path, Reach::Exact, &mut |own, text| {
            found = found.or((own == name).then_some(text))
        });
        found
    }

    /// `template` with each `{name}` filled in. `{path}` is the whole path.
    pub(crate) fn fill(self, template: &str) -> String {
        let mut parts = template.split(['{', '}']);
        let mut text = String::new();
        while let Some(literal) = parts.next() {
            let value =
                parts.next().and_then(|name| if name == "path" { Some(self.path) } else { self.get(name) });
            text.extend([literal, value.unwrap_or_default()]);
        }
        text
    }
}

/// Whether the pattern fits `path` or a folder above it.
pub(super) fn covers(pattern: &str, path: &str) -> bool {
    fit(pattern, path, Reach::OrAbove, &mut |_, _| {})
}

/// Whether the pattern fits some path that goes on from `start`.
pub(super) fn goes_on_from(pattern: &str, start: &str) -> bool {
    fit(pattern, start, Reach::Longer, &mut |_, _| {})
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Exact,
    OrAbove,
    Longer,
}

/// Tells `found` of the named parts, if the pattern fits.
fn fit<'p>(pattern: &str, path: &'p str, reach: Reach, found: &mut impl FnMut(&str, &'p str)) -> bool {
    let is_shared = |(own, other): &(u8, u8)| own == other && !matches!(own, b'*' | b'{');
    let shared = pattern.bytes().zip(path.bytes()).take_while(is_shared).count();
    let Some((pattern, path)) = pattern.get(shared..).zip(path.get(shared..)) else { return false };
    let (name, is_deep, rest) = match pattern.as_bytes() {
        [] => {
            return reach != Reach::Longer && path.is_empty()
                || reach == Reach::OrAbove && path.starts_with('/');
        }
        _ if reach == Reach::Longer && path.is_empty() => return true,
        [b'*', b'*', ..] => ("", true, &pattern[2..]),
        [b'*', ..] => ("", false, &pattern[1..]),
        [b'{', ..] => {
            let (name, rest) = pattern[1..].split_once(['}']).unwrap_or_default();
            (name.trim_end_matches('.'), name.ends_with('.'), rest)
        }
        _ => return false,
    };
    if is_deep && reach == Reach::Longer {
        return true;
    }
    let most = memchr::memchr(b'/', path.as_bytes()).filter(|_| !is_deep).unwrap_or(path.len());
    let next = rest.bytes().next().filter(|byte| !matches!(byte, b'*' | b'{'));
    let ends = memchr::memchr_iter(next.unwrap_or(b'/'), &path.as_bytes()[..most]).chain([most]);
    let end =
        ends.filter(|&end| end > 0 || name.is_empty()).find(|&end| fit(rest, &path[end..], reach, found));
    end.inspect(|&end| found(name, &path[..end])).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_found_by_name() {
        let fill = |path| Some(Place::of(&["s/*/*_{id}/{rest..}.jsonl"], path)?.fill("{id}:{rest}"));
        assert_eq!(fill("s/é/1_a_b/run/x.y.jsonl").as_deref(), Some("a_b:run/x.y"));
        for other in ["s/p/1_/x.jsonl", "s/p/q/1_a/x.jsonl", "s/p/1_a/x.jsonl.bak", "s/p/1_a/.jsonl", ""] {
            assert_eq!(fill(other), None, "{other}");
        }
    }

    #[test]
    fn folders_are_judged_by_what_can_lie_in_them() {
        let leads_on = |folder| goes_on_from("a/{id}/b/*.md", folder);
        assert_eq!(
            ["", "a/", "a/x/", "a/x/b/", "a/x/c/", "a/x/b/c/"].map(leads_on),
            [true, true, true, true, false, false]
        );
        assert!(goes_on_from("a/**", "a/x/y/") && goes_on_from("a/{rest..}", "a/x/"));
        assert_eq!(["a/x", "a/x/y", "a/xy", "a"].map(|path| covers("*/x", path)), [true, true, false, false]);
    }
}
