//! Tells who wrote each line of a session.
//!
//! A reply is not escaped, and headings and quotations in it look like Aider's marks. But Aider ends each of its own
//! lines in two spaces, and sets a reply off with blank lines.

pub(super) const LINE_END: &str = "  ";
const PROMPT: &str = "####";
const OUTPUT: &str = ">";

pub(super) enum Passage {
    Prompt(String),
    Reply(String),
    /// What Aider itself printed.
    Output(String),
}

pub(super) fn of(session: &str) -> Vec<Passage> {
    let is_marked = |line: &str| after(PROMPT, line).or(after(OUTPUT, line)).is_some();
    // An editor may have taken the spaces off.
    let has_line_ends = session.lines().any(|line| is_marked(line) && line.ends_with(LINE_END));
    let (mut passages, mut follows_blank, mut is_output_open) = (Vec::new(), false, false);
    for line in session.lines() {
        let is_ended = !has_line_ends || line.ends_with(LINE_END);
        let is_in_reply = matches!(passages.last(), Some(Passage::Reply(_)));
        let may_be_mark = follows_blank || !is_in_reply;
        let may_be_long = passages.is_empty() || !follows_blank || line.starts_with("> Tokens: ");
        let prompt = after(PROMPT, line).filter(|_| is_ended && may_be_mark);
        let output = after(OUTPUT, line).filter(|_| may_be_mark && (is_ended || may_be_long));
        let output = output.or(is_output_open.then_some(line)).filter(|_| prompt.is_none());
        is_output_open = output.is_some() && !is_ended;
        match (prompt, output, passages.last_mut()) {
            (Some(line), _, Some(Passage::Prompt(text))) if !follows_blank => text.extend(["\n", line]),
            (Some(line), ..) => passages.push(Passage::Prompt(line.to_owned())),
            (_, Some(line), Some(Passage::Output(text))) => text.extend(["\n", line]),
            (_, Some(line), _) => passages.push(Passage::Output(line.to_owned())),
            (.., Some(Passage::Reply(text))) => text.extend(["\n", line]),
            _ if line.trim().is_empty() => {}
            _ => passages.push(Passage::Reply(line.to_owned())),
        }
        follows_blank = line.is_empty();
    }
    passages
}

fn after<'l>(mark: &str, line: &'l str) -> Option<&'l str> {
    let rest = line.strip_prefix(mark)?;
    rest.strip_prefix(' ').or(rest.is_empty().then_some(rest)).map(str::trim_end)
}
