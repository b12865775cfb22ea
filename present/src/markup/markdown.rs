//! Markdown, less everything in it that could act on the page.

use annals_model::content::Image;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{code, data_url};

pub fn markdown(text: &str) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut filter = Filter::default();
    let mut parser = Parser::new_ext(text, options);
    let events = std::iter::from_fn(|| parser.next().map(|event| filter.pass(event, &mut parser)));
    let mut out = String::with_capacity(text.len() * 2);
    pulldown_cmark::html::push_html(&mut out, events);
    html! { div.prose { (PreEscaped(out)) } }
}

pub(crate) fn is_safe_link(url: &str) -> bool {
    let has = |scheme: &&str| url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    ["https://", "http://", "mailto:"].iter().any(has)
}

#[derive(Default)]
struct Filter {
    /// The end tags of the open links.
    closers: Vec<&'static str>,
    columns: Vec<Alignment>,
    column: usize,
    in_head: bool,
}

impl Filter {
    fn pass<'a>(&mut self, event: Event<'a>, rest: &mut Parser<'a>) -> Event<'a> {
        let own = match event {
            Event::Html(text) | Event::InlineHtml(text) => return Event::Text(text),
            Event::SoftBreak => return Event::HardBreak,
            Event::Start(Tag::HtmlBlock) => r#"<p class="typed">"#.to_owned(),
            Event::End(TagEnd::HtmlBlock) => "</p>".to_owned(),
            Event::Start(Tag::CodeBlock(kind)) => code_block(&kind, rest).into_string(),
            Event::Start(Tag::Link { link_type: LinkType::Email, dest_url, .. }) => {
                self.link(&format!("mailto:{dest_url}"))
            }
            Event::Start(Tag::Link { dest_url, .. }) => self.link(&dest_url),
            Event::Start(Tag::Image { dest_url, .. }) => self.image(&dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => self.closers.pop().unwrap_or_default().to_owned(),
            Event::Start(Tag::Table(columns)) => {
                self.columns = columns;
                return Event::Start(Tag::Table(Vec::new()));
            }
            Event::Start(row @ (Tag::TableHead | Tag::TableRow)) => {
                (self.column, self.in_head) = (0, row == Tag::TableHead);
                return Event::Start(row);
            }
            Event::Start(Tag::TableCell) => self.cell(),
            other => return other,
        };
        Event::InlineHtml(own.into())
    }

    fn link(&mut self, url: &str) -> String {
        let target = html! { (url) }.into_string();
        if is_safe_link(url) && self.closers.is_empty() {
            self.closers.push("</a>");
            format!(r#"<a href="{target}" rel="noopener noreferrer nofollow">"#)
        } else {
            self.closers.push("</span>");
            format!(r#"<span class="inert-link" title="{target}">"#)
        }
    }

    /// Fetching a remote image would tell its host who reads the conversation, so it becomes a link.
    fn image(&mut self, url: &str) -> String {
        let Some(source) = data_url(&Image::from_url(url)) else { return self.link(url) + "Image: " };
        self.closers.push("");
        html! { img.picture src=(source) alt=""; }.into_string()
    }

    /// The library aligns cells with inline styles, which a strict content policy refuses.
    fn cell(&mut self) -> String {
        let class = match self.columns.get(self.column) {
            Some(Alignment::Right) => r#" class="to-right""#,
            Some(Alignment::Center) => r#" class="to-centre""#,
            _ => "",
        };
        self.column += 1;
        format!("<{}{class}>", if self.in_head { "th" } else { "td" })
    }
}

fn code_block(kind: &CodeBlockKind<'_>, rest: &mut Parser<'_>) -> Markup {
    let mut text = String::new();
    while let Some(Event::Text(part)) = rest.next() {
        text.push_str(&part);
    }
    let language = match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',', ':']).next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    };
    code(&text, language)
}
