//! The counts that describe a conversation, worked out the same way for every client.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Joining, Piece, Thread};
use crate::content::ToolKind;
use crate::event::{CallFact, ChangeFact, Key, Mount, ResponseKind, ResultFact, Role};

/// What happened on a thread's active branch. The models are those of every branch.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub messages: u32,
    pub prompts: u32,
    pub tool_calls: u32,
    pub failed_tool_calls: u32,
    pub images: u32,
    pub lines_added: u64,
    pub lines_removed: u64,
    pub files: Vec<String>,
    pub commits: Vec<String>,
    pub recorded_models: Vec<String>,
    pub response_models: Vec<String>,
}

/// A call, and all that was recorded about how it went.
struct Exchange<'a> {
    call: Option<&'a CallFact>,
    results: Vec<&'a ResultFact>,
}

impl Outline {
    pub fn of(thread: &Thread<'_>) -> Self {
        Self::of_files(thread, &|_| true)
    }

    /// Its files and lines are only those of the paths for which `counts` holds.
    pub fn of_files(thread: &Thread<'_>, counts: &dyn Fn(&str) -> bool) -> Self {
        let mut outline = Self::default();
        let mut exchanges: Vec<Exchange<'_>> = Vec::new();
        // Some providers number their calls anew in each response, so an id means its latest call.
        let mut latest = FxHashMap::default();
        for turn in thread.turns.iter().filter(|turn| !turn.abandoned) {
            outline.messages += 1;
            outline.prompts += u32::from(turn.role == Role::User);
            for piece in &turn.pieces {
                if !matches!(piece.joining, Joining::Amend(_)) {
                    outline.images += piece.message.images;
                }
                for call in piece.message.calls() {
                    latest.insert(call.id, exchanges.len());
                    exchanges.push(Exchange { call: Some(call), results: Vec::new() });
                }
                for result in piece.message.results() {
                    let at = *latest.entry(piece.call_of(result)).or_insert(exchanges.len());
                    if at == exchanges.len() {
                        exchanges.push(Exchange { call: None, results: Vec::new() });
                    }
                    exchanges[at].results.push(result);
                }
            }
        }
        let (project, mut awaited) = (thread.project.as_deref(), Vec::new());
        for exchange in &exchanges {
            outline.count(exchange, thread, counts);
            outline.note_commits(exchange, project, &mut awaited);
        }
        outline.files = distinct(&outline.files);

        let messages = thread.turns.iter().flat_map(|turn| &turn.pieces).map(|piece| &piece.message.model);
        // A copy of a subagent's response names the subagent's model.
        let responses = || {
            thread
                .responses
                .iter()
                .map(|counted| &counted.response)
                .filter(|it| it.kind != ResponseKind::Copy)
        };
        let recorded = messages.chain(responses().map(|response| &response.recorded_model)).flatten();
        outline.recorded_models = distinct(recorded.chain(&thread.recorded_models));
        let served = responses().filter_map(|response| response.served_model.as_ref());
        outline.response_models = distinct(served.chain(&thread.response_models));
        outline
    }

    fn count(
        &mut self,
        Exchange { call, results }: &Exchange<'_>,
        thread: &Thread<'_>,
        counts: &dyn Fn(&str) -> bool,
    ) {
        let failed = results.iter().any(|result| result.failed);
        if call.is_some() {
            self.tool_calls += 1;
            self.failed_tool_calls += u32::from(failed);
        }
        // A script may apply one patch and then fail, so applied changes are judged by their own result.
        let mut changes: Vec<&ChangeFact> =
            results.iter().filter(|result| !result.failed).flat_map(|result| &result.changes).collect();
        if changes.is_empty() && !failed && !results.is_empty() {
            changes.extend(call.iter().flat_map(|call| &call.changes));
        }
        for change in changes.into_iter().filter(|it| counts(&it.path)) {
            self.lines_added += u64::from(change.added);
            self.lines_removed += u64::from(change.removed);
            self.files.push(located(&change.path, thread.project.as_deref(), &thread.mounts));
        }
    }

    /// `awaited` are the subjects of the commits that were asked for, and whose hashes have not been seen.
    fn note_commits(
        &mut self,
        Exchange { call, results }: &Exchange<'_>,
        project: Option<&str>,
        awaited: &mut Vec<Key>,
    ) {
        if call.is_some_and(|call| call.kind != ToolKind::Shell) {
            return;
        }
        let mut made: Vec<_> = results.iter().flat_map(|result| &result.commits).collect();
        let printed = || results.iter().flat_map(|result| &result.listed);
        let listed = || printed().filter(|it| !it.is_pushed);
        let has_succeeded = !results.is_empty() && results.iter().all(|result| !result.failed);
        if let Some(CallFact { committing, .. }) = call.filter(|_| has_succeeded) {
            let is_refused = !committing.shows_status && results.iter().any(|result| result.finds_nothing);
            // A later listing could only give the subject of a refused or a reported commit to another.
            if !is_refused && made.len() < committing.subjects.len() {
                awaited.extend(&committing.subjects);
            }
            // Of a loop's files, only those that were changed here are known.
            for globbed in committing.globbed.iter().filter(|_| made.is_empty()) {
                let key = |file: &String| globbed.key_for(file.strip_prefix(project?)?.strip_prefix('/')?);
                awaited.extend(distinct(&self.files).iter().filter_map(key));
            }
            if made.is_empty() {
                let shown = if committing.shows_each { usize::MAX } else { committing.shows_head.into() };
                let pushed = printed().filter(|it| it.is_pushed && committing.pushes_head);
                made.extend(listed().take(shown).chain(pushed).map(|it| &it.hash));
            }
        }
        // A listing starts with the newest.
        let mut known = Vec::new();
        for it in listed() {
            if let Some(at) = awaited.iter().position(|subject| *subject == it.subject) {
                awaited.swap_remove(at);
                known.insert(0, &it.hash);
            }
        }
        for commit in known.into_iter().chain(made) {
            if !self.commits.iter().any(|known| commit.starts_with(known) || known.starts_with(commit)) {
                self.commits.push(commit.clone());
            }
        }
    }
}

impl Piece<'_> {
    /// The call to which one of this piece's results belongs.
    pub fn call_of(&self, result: &ResultFact) -> Key {
        match self.joining {
            Joining::Amend(call) | Joining::Step(call) => call,
            Joining::Append | Joining::Continue | Joining::Paste(_) => result.id,
        }
    }
}

fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    names.into_iter().filter(|name| !name.is_empty() && seen.insert(*name)).cloned().collect()
}

/// Where a path that a tool was given lies on the person's machine.
pub fn located(path: &str, project: Option<&str>, mounts: &[Mount]) -> String {
    let mounted = |mount: &Mount| {
        let rest = path.trim_start_matches("./").strip_prefix(mount.inside.as_str())?;
        let is_within = rest.is_empty() || rest.starts_with('/') && !rest.starts_with("/../");
        is_within.then(|| absolute(&format!(".{rest}"), Some(mount.folder.as_str())))
    };
    mounts.iter().find_map(mounted).unwrap_or_else(|| absolute(path, project))
}

/// Joins a relative path to the project. Both may come from another system, so `std::path` cannot.
pub fn absolute(path: &str, project: Option<&str>) -> String {
    let Some(project) = project.filter(|it| !it.is_empty() && crate::path::is_relative(path)) else {
        return path.to_owned();
    };
    let separator = crate::path::separator(project);
    let takes_both = separator != "/" || crate::path::is_windows(project);
    let mut parts: Vec<_> = project.trim_end_matches(separator).split(separator).collect();
    for part in path.split(|c| c == '/' || takes_both && c == '\\') {
        match part {
            "" | "." => {}
            ".." if parts.len() > 1 => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join(separator)
}

#[cfg(test)]
mod tests {
    use super::absolute;

    #[test]
    fn relative_paths_are_taken_against_the_project_of_any_system() {
        assert_eq!(absolute("./src/../cart.py", Some("/work/shop/")), "/work/shop/cart.py");
        assert_eq!(absolute("src/cart.py", Some(r"C:\shop")), r"C:\shop\src\cart.py");
        assert_eq!(absolute(r"D:\cart.py", Some("/work/shop")), r"D:\cart.py");
        assert_eq!(absolute("cart.py", None), "cart.py");
    }

    #[test]
    fn a_path_goes_on_with_the_separator_of_its_project() {
        assert_eq!(absolute("src/a.rs", Some("~/shop")), "~/shop/src/a.rs");
        assert_eq!(absolute("src/a.rs", Some("shop")), "shop/src/a.rs");
        assert_eq!(absolute("src/a.rs", Some(r"~\shop")), r"~\shop\src\a.rs");
        assert_eq!(absolute(r"..\src\a.rs", Some("C:/shop/web")), "C:/shop/src/a.rs");
        assert_eq!(absolute("a.rs", Some("C:")), r"C:\a.rs");
        assert_eq!(absolute("a.rs", Some("")), "a.rs");
    }
}
