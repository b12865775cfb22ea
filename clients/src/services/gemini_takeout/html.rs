//! Reads Takeout's HTML, which Google made from Markdown and has sanitised.

/// No entity is longer.
const MAX_ENTITY: usize = 12;

/// The text between the tags.
pub(super) fn text(html: &str) -> String {
    let mut text = String::new();
    pieces(html).for_each(|(words, _)| decode(words, &mut text));
    text
}

/// The value of the attribute `name` in each tag that has it.
pub(super) fn attributes<'a>(html: &'a str, name: &'a str) -> impl Iterator<Item = String> + 'a {
    pieces(html).filter_map(move |(_, tag)| attribute(tag, name))
}

pub(super) fn markdown(html: &str) -> String {
    let mut page = Page::default();
    for (words, tag) in pieces(html) {
        page.write(words);
        page.mark(tag);
    }
    page.text
}

/// Each stretch of text, with the inside of the tag that ends it.
fn pieces(mut html: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (words, rest) =
            Some(html).filter(|it| !it.is_empty()).map(|it| it.split_once('<').unwrap_or((it, "")))?;
        let tag;
        (tag, html) = rest.split_once('>').unwrap_or((rest, ""));
        Some((words, tag))
    })
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let values = tag.match_indices(name).filter(|(at, _)| tag[..*at].ends_with(' '));
    let value = values.filter_map(|(at, _)| tag[at + name.len()..].strip_prefix("=\"")).next()?;
    Some(text(value.split('"').next()?))
}

fn decode(mut words: &str, out: &mut String) {
    while let Some(start) = words.find('&') {
        let (before, rest) = words.split_at(start);
        let length = rest.bytes().take(MAX_ENTITY).position(|it| it == b';').map_or(1, |end| end + 1);
        let (letter, length) =
            htmlescape::decode_html(&rest[..length]).map_or(("&".to_owned(), 1), |it| (it, length));
        out.extend([before, &letter]);
        words = &rest[length..];
    }
    out.push_str(words);
}

#[derive(Default)]
struct Page {
    text: String,
    /// What starts each line, for each open quote and item.
    margins: Vec<String>,
    /// For each open list, the next number, if it has numbers.
    lists: Vec<Option<u32>>,
    /// The line breaks that are due before any more text.
    breaks: usize,
    /// Only the mark of an item, a quote or a cell was written since the last break.
    is_fresh: bool,
    link: Option<String>,
    /// The cells in the first row of the open table, until that ends.
    columns: Option<usize>,
    /// The open block of code: its language and its text.
    code: Option<(String, String)>,
    is_hidden: bool,
}

impl Page {
    fn write(&mut self, words: &str) {
        if let Some((_, code)) = &mut self.code {
            return decode(words, code);
        }
        let words = if self.breaks > 0 || self.is_fresh { words.trim_ascii_start() } else { words };
        if !words.is_empty() && !self.is_hidden {
            let mut text = String::new();
            decode(words, &mut text);
            self.put(&text);
        }
    }

    fn put(&mut self, text: &str) {
        let breaks = std::mem::take(&mut self.breaks);
        if breaks > 0 && !self.text.is_empty() {
            self.text.truncate(self.text.trim_ascii_end().len());
            self.text.push_str(&"\n".repeat(breaks));
            self.text.extend(self.margins.iter().map(String::as_str));
        }
        for line in text.split_inclusive('\n') {
            self.text.push_str(line);
            self.text.extend(self.margins.iter().filter(|_| line.ends_with('\n')).map(String::as_str));
        }
        self.is_fresh = false;
    }

    fn space(&mut self, breaks: usize) {
        self.breaks = if self.is_fresh { 0 } else { self.breaks.max(breaks) };
    }

    /// Starts an item or a quote. Markdown shows no deeper nesting, and margins would grow without bound.
    fn indent(&mut self, mark: &str, margin: String) {
        self.put(mark);
        self.margins.extend((self.margins.len() < 16).then_some(margin));
        self.is_fresh = true;
    }

    fn mark(&mut self, tag: &str) {
        let name = tag.split_ascii_whitespace().next().unwrap_or_default().trim_end_matches('/');
        if let Some((language, code)) = &mut self.code {
            match name {
                "code" => *language = attribute(tag, "class").unwrap_or_default().replace("language-", ""),
                "br" => code.push('\n'),
                "/pre" => self.end_code(),
                _ => {}
            }
            return;
        }
        match name {
            "p" | "/p" | "/h1" | "/h2" | "/h3" | "/h4" | "/h5" | "/h6" | "/table" => self.space(2),
            "br" | "div" | "/div" => self.space(1),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.space(2);
                self.put(&("#".repeat(name[1..].parse().unwrap_or(1)) + " "));
            }
            "hr" => {
                self.space(2);
                self.put("---");
                self.space(2);
            }
            "b" | "/b" | "strong" | "/strong" => self.put("**"),
            "i" | "/i" | "em" | "/em" => self.put("*"),
            "code" | "/code" => self.put("`"),
            "pre" => self.code = Some(Default::default()),
            "a" => {
                self.link = attribute(tag, "href").filter(|it| it.starts_with("http"));
                self.put(if self.link.is_some() { "[" } else { "" });
            }
            "/a" => self.link.take().into_iter().for_each(|link| self.put(&format!("]({link})"))),
            "script" | "/script" | "style" | "/style" => self.is_hidden = !name.starts_with('/'),
            _ => self.mark_structure(name, tag),
        }
    }

    fn mark_structure(&mut self, name: &str, tag: &str) {
        match name {
            "ul" | "ol" => {
                self.space(if self.lists.is_empty() { 2 } else { 1 });
                let start = || attribute(tag, "start").and_then(|it| it.parse().ok()).unwrap_or(1);
                self.lists.push((name == "ol").then(start));
            }
            "/ul" | "/ol" => {
                self.lists.pop();
                self.space(if self.lists.is_empty() { 2 } else { 1 });
            }
            "li" => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let number = number.map(|next| std::mem::replace(next, next.saturating_add(1)));
                let mark = number.map_or("- ".to_owned(), |it| format!("{it}. "));
                self.space(1);
                self.indent(&mark, " ".repeat(mark.len()));
            }
            "blockquote" => {
                self.space(2);
                self.indent("> ", "> ".to_owned());
            }
            "/li" | "/blockquote" => {
                self.margins.pop();
                self.is_fresh = false;
                self.space(if name == "/li" { 1 } else { 2 });
            }
            "table" => {
                self.space(2);
                self.columns = Some(0);
            }
            "th" | "td" => {
                self.columns = self.columns.map(|it| it + 1);
                self.put("| ");
                self.is_fresh = true;
            }
            "/th" | "/td" => {
                self.breaks = 0;
                self.put(" ");
                self.is_fresh = true;
            }
            "/tr" => {
                let rule = self.columns.take().map(|columns| format!("\n|{}", " --- |".repeat(columns)));
                self.put(&format!("|{}", rule.unwrap_or_default()));
                self.space(1);
            }
            _ => {}
        }
    }

    fn end_code(&mut self) {
        let (language, code) = self.code.take().unwrap_or_default();
        let longest = code.split(|it| it != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        self.space(2);
        self.put(&format!("{fence}{language}\n{}\n{fence}", code.trim_end_matches('\n')));
        self.space(2);
    }
}

#[cfg(test)]
mod tests {
    use super::markdown;

    #[test]
    fn a_reply_is_markdown_again() {
        let html = "<h2>Tax &amp; R&D</h2>\n<p>It&#39;s <strong>late</strong>, see <a href=\"https://a.example/?a&amp;b\">this</a>.</p>\n\
            <ol start=\"2\">\n<li><p>Add</p>\n<ul>\n<li>then <code>round</code></li>\n</ul>\n</li>\n<li>Pay</li>\n</ol>\n\
            <pre><code class=\"language-py\">if a &lt; b:\n    pay()\n</code></pre>\n<script>alert(1)</script>\
            <table>\n<tr>\n<th>A</th>\n<th>B</th>\n</tr>\n<tr><td>1</td><td></td></tr></table>";
        let expected = "## Tax & R&D\n\nIt's **late**, see [this](https://a.example/?a&b).\n\n2. Add\n\n   - then `round`\n3. Pay\n\n\
            ```py\nif a < b:\n    pay()\n```\n\n| A | B |\n| --- | --- |\n| 1 |  |";
        assert_eq!(markdown(html), expected);
    }
}
