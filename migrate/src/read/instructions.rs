//! Instruction files and rules.

use std::path::Path;

use super::Setup;
use crate::left::{Mapped, dropped, skipped};
use crate::model::{Instructions, Rule, Scope, Thing};
use crate::syntax::front::Document;
use crate::{Client, Kind, files};

impl Setup<'_> {
    pub(super) fn main_file(&mut self, path: &Path, scope: &Scope) {
        let shared = scope.project.as_ref().map(|project| project.join("AGENTS.md"));
        if shared.is_some_and(|shared| shared.exists() && files::is_same(path, &shared)) {
            self.add_instructions(
                path,
                scope,
                Err(skipped("it is linked to AGENTS.md, which the target reads")),
            );
        } else if files::exists(path) {
            self.add_instructions(
                path,
                scope,
                files::text(path).map(|body| Instructions { body, rule: None }),
            );
        }
    }

    /// A project's `AGENTS.md`, which never needs to move.
    pub(super) fn shared_instructions(&mut self, project: &Path, scope: &Scope) {
        let path = project.join("AGENTS.md");
        if path.exists() {
            self.add_instructions(&path, scope, Err(skipped("the target reads it where it is")));
        }
    }

    pub(super) fn rules(&mut self, folder: &Path, scope: &Scope) {
        let extensions: &[_] = if self.client == Client::Cursor { &["mdc", "md"] } else { &["md"] };
        for (path, relative) in files::below(folder, extensions) {
            self.add_instructions(&path, scope, self.rule(&path, &relative));
        }
    }

    fn rule(&self, path: &Path, relative: &Path) -> Mapped<Instructions> {
        let document = Document::parse(&files::text(path)?);
        let always = document.is_true("alwaysApply") || document.text("trigger") == Some("always_on");
        let globs = ["paths", "globs", "glob"].into_iter().find_map(|key| document.list(key));
        let paths = globs.filter(|_| !always).unwrap_or_default();
        let on_request = self.client == Client::Cursor || document.get("trigger").is_some();
        if on_request && !always && paths.is_empty() {
            return Err(dropped("it applies only when it is asked for, which no target's rules can do"));
        }
        Ok(Instructions {
            body: document.body,
            rule: Some(Rule { file: relative.with_extension("md"), paths }),
        })
    }

    fn add_instructions(&mut self, path: &Path, scope: &Scope, instructions: Mapped<Instructions>) {
        let name = files::joined(
            path.strip_prefix(scope.project.as_ref().unwrap_or(&self.root)).unwrap_or(path),
            "/",
        );
        let thing = instructions.and_then(|it| match it.body.trim() {
            "" => Err(skipped("it is blank")),
            _ => Ok(Thing::Instructions(it)),
        });
        self.add(Kind::Instructions, name, scope, path, thing);
    }
}
