//! Makes sure that an item's writes only fill blanks, in places where annals may write.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use annals_clients::Homes;
use serde_json::Value;

use crate::edit::Placing;
use crate::left::{Left, Mapped, dropped, skipped};
use crate::model::Found;
use crate::write::{Sharing, Write};
use crate::{Client, Request, files};

pub(super) struct Blanks {
    target: Client,
    /// The source's own folders.
    source: Vec<PathBuf>,
    settings: HashMap<PathBuf, Mapped<Value>>,
    /// The places that earlier items will fill, with their ids.
    claims: HashMap<(PathBuf, Vec<String>), String>,
}

impl Blanks {
    pub(super) fn new(request: &Request, homes: &Homes) -> Self {
        let in_projects = request.projects.iter().map(|project| project.join(request.from.folder_name()));
        let mut source: Vec<_> = in_projects.chain([request.from.root(homes)]).collect();
        source.retain(|folder| *folder != homes.home);
        Self { target: request.to, source, settings: HashMap::new(), claims: HashMap::new() }
    }

    pub(super) fn check(&mut self, item: &Found, writes: &[Write]) -> Mapped<()> {
        let mut is_taken = false;
        for write in writes {
            is_taken = self.is_taken(write)?;
            if !is_taken {
                self.require_allowed(item, write.path())?;
            }
        }
        writes.last().filter(|_| is_taken).map_or(Ok(()), |write| Err(taken(write, self.target)))
    }

    /// Reserves the item's place, unless an earlier item has it.
    pub(super) fn claim(&mut self, id: &str, writes: &[Write]) -> Mapped<()> {
        let place = match writes.last() {
            Some(Write::Entry(file, entry)) if entry.placing == Placing::Key => {
                (file.path.clone(), entry.keys.clone())
            }
            Some(Write::File { path, sharing: Sharing::Alone, .. } | Write::Folder(path, _)) => {
                (path.clone(), Vec::new())
            }
            _ => return Ok(()),
        };
        match self.claims.entry(place).or_insert_with(|| id.to_owned()) {
            first if first == id => Ok(()),
            first => Err(skipped(format!("{first} takes the same name in {}", self.target))),
        }
    }

    fn is_taken(&mut self, write: &Write) -> Mapped<bool> {
        match write {
            Write::Entry(file, entry) => {
                let settings = self.settings.entry(file.path.clone()).or_insert_with(|| file.read());
                let settings = settings.as_ref().map_err(Clone::clone)?;
                entry.fits(settings).then(|| entry.is_taken(settings)).ok_or_else(|| file.misshapen(entry))
            }
            Write::File { path, .. } => {
                Ok(!files::read(path).is_ok_and(|it| it.is_none_or(|it| files::is_blank(&it))))
            }
            Write::Folder(path, _) => Ok(files::is_occupied(path)),
        }
    }

    fn require_allowed(&self, item: &Found, path: &Path) -> Mapped<()> {
        let real = files::resolve(path)
            .map_err(|cause| dropped(format!("{} cannot be reached: {cause}", path.display())))?;
        let leaves = |project: &PathBuf| path.starts_with(project) && !files::is_within(&real, project);
        let fault = match () {
            () if item.scope.project.as_ref().is_some_and(leaves) => {
                "leads out of the project through a link"
            }
            () if self.source.iter().any(|it| files::is_within(&real, it)) => {
                "leads into the source's own files"
            }
            () if real.metadata().is_ok_and(|found| found.permissions().readonly()) => "is read-only",
            () => return Ok(()),
        };
        Err(dropped(format!("{} {fault}", path.display())))
    }
}

/// Why a write is not needed.
pub(crate) fn taken(write: &Write, target: Client) -> Left {
    match write {
        Write::Entry(file, entry) => skipped(format!(
            "{target} already has {}, in {}",
            entry.keys.last().map_or("it", |key| key),
            file.path.display()
        )),
        Write::File { path, .. } => skipped(format!("{} already has text", path.display())),
        Write::Folder(path, _) => skipped(format!("{target} already has {}", path.display())),
    }
}
