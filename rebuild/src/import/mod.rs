//! Archives what is new in the clients' folders.

mod capture;
mod exports;
mod find;
mod former;
pub mod last_import;
mod notes;
mod options;
mod quiet;
mod report;
mod round;
pub mod running;

use std::path::{Path, PathBuf};

use annals_ingest::admit::Gate;
use annals_ingest::capture::{Change, Outcome};
use annals_ingest::exports::Given;
use annals_model::event::Key;
use annals_store::{FileKey, Frames, PackWriter};
use rustc_hash::{FxHashMap, FxHashSet};

use self::capture::{Captured, Middle};
use self::exports::Batches;
use self::find::{Candidate, Finder, Finds, known_projects};
pub use self::options::ImportOptions;
pub use self::report::{ImportReport, SourceReport, Waiting};
use self::round::Round;
use self::running::Running;
use crate::pipeline::{Draft, Scope, Update};
use crate::views::rows::{FileRow, Holdings, ONLY};
use crate::{Archive, Problems, Progress, Remark, Result};

/// Stores what is new, and returns once it is searchable. No client's file is changed.
pub fn import(archive: &Archive, options: &ImportOptions) -> Result<ImportReport> {
    if options.dry_run {
        preview_import(archive, options)
    } else {
        import_files(archive, options, &[], &[], Middle::Read)
    }
}

/// Like a real [`import`], for a caller that comes again: the middle of a long transcript that has grown is left to a
/// later one. The files of `known_failures` are reported again without being opened.
pub fn import_except(
    archive: &Archive,
    options: &ImportOptions,
    known_failures: &[Remark],
) -> Result<ImportReport> {
    import_files(archive, options, known_failures, &[], Middle::Trusted)
}

/// Like [`import_except`], for a caller that knows of no change but in the files at `paths`.
///
/// The report's sources do not count those of them that only a whole import can judge.
pub fn import_only(archive: &Archive, options: &ImportOptions, paths: &[PathBuf]) -> Result<ImportReport> {
    import_files(archive, options, &[], paths, Middle::Trusted)
}

fn import_files(
    archive: &Archive,
    options: &ImportOptions,
    known_failures: &[Remark],
    only: &[PathBuf],
    middle: Middle,
) -> Result<ImportReport> {
    let running = Running::start(archive);
    let archive = &running.archive;
    let mut stored = FxHashSet::default();
    let report = archive.write("import", |update| {
        // The gate goes by what the present parsers make of the archive.
        update.queue_outdated()?;
        let unerased = despite_damage(archive, update.catch_up())?;
        let machine = archive.store.machine(&options.host)?;
        let mut report = ImportReport::starting_at(options.now);
        let (mut finder, mut paths) = (Finder::new(options, &machine), FxHashSet::default());
        let Draft { views, holdings, .. } = &update.draft;
        // Whether a record stays out can depend on any other file.
        if options.excluded.is_empty() && holdings.tombstones.is_empty() {
            finder.only = only;
        }
        let mut finds = finder.all(known_projects(views)?, Some(views), &mut report);
        former::keep_sources(&mut finds.candidates, views)?;
        report.failed.extend_from_slice(known_failures);
        loop {
            finds.candidates.retain(|it| {
                !known_failures.iter().any(|known| it.found.full_path.as_os_str() == &*known.path)
            });
            let outcomes = capture(archive, update, &finds, options, middle, &machine, &mut report)?;
            let candidates = finds.candidates;
            paths.extend(count(&mut report, &candidates, outcomes, &mut stored));
            finder.folders.settle(
                candidates.iter().map(|it| (it.source, it.key, &it.found)),
                &mut update.draft.views,
            )?;
            // With very many files, the candidates would take a third of the memory that deriving needs.
            drop(candidates);
            update.derive(Scope::New)?;
            // What was just read may name further projects with history inside.
            finds = finder.learnt(known_projects(&update.draft.views)?, &mut report);
            update.commit()?;
            if finds.candidates.is_empty() {
                break;
            }
        }
        let Problems { rejected, damaged } = Problems::all(&update.draft.views)?;
        let passed = rejected.iter().chain(&damaged).filter(|it| finder.folders.passed(Path::new(&it.path)));
        paths.extend(passed.map(|it| Key::of(&it.path)));
        report.projects = finder.projects;
        conclude(archive, update, report, &paths, unerased)
    })?;
    if only.is_empty() {
        last_import::note_import(archive, &report, options);
    } else {
        last_import::note_nothing_new(archive);
    }
    running.end(&report);
    Ok(report)
}

/// Like [`import`], but of the exports that are `given`, and of nothing else.
pub fn import_exports(archive: &Archive, options: &ImportOptions, given: &[Given]) -> Result<ImportReport> {
    let (mut stored, mut paths) = (FxHashSet::default(), FxHashSet::default());
    if options.dry_run {
        let machine = &archive.store.machine_name()?.unwrap_or_default();
        return Batches { archive, given, options, machine }
            .each(|batch, report| preview(archive, &batch, &[], options, machine, report).map(drop));
    }
    let running = Running::start(archive);
    let archive = &running.archive;
    // The steps of one batch say nothing of the whole.
    let told = archive.clone();
    let quiet = &archive.clone().observed_by(move |progress| match progress {
        Progress::Working { .. } | Progress::Counting { .. } => {}
        other => told.report(other),
    });
    quiet
        .write("import", |update| {
            update.queue_outdated()?;
            let unerased = despite_damage(quiet, update.catch_up())?;
            let machine = &archive.store.machine(&options.host)?;
            let report = Batches { archive, given, options, machine }.each(|batch, report| {
                let finds = Finds { candidates: batch, too_old: Vec::new() };
                let outcomes = capture(quiet, update, &finds, options, Middle::Read, machine, report)?;
                paths.extend(count(report, &finds.candidates, outcomes, &mut stored));
                drop(finds);
                update.derive(Scope::New)
            })?;
            update.commit()?;
            conclude(quiet, update, report, &paths, unerased)
        })
        .inspect(|report| running.end(report))
}

/// Erases and tidies after the last commit, and reports what is wrong with the files at `paths`.
fn conclude(
    archive: &Archive,
    update: &mut Update<'_>,
    mut report: ImportReport,
    paths: &FxHashSet<Key>,
    unerased: Option<Remark>,
) -> Result<ImportReport> {
    let unerased = unerased.map_or_else(|| despite_damage(archive, update.erase()), |it| Ok(Some(it)))?;
    update.tidy()?;
    report.add_problems(Problems::all(&update.draft.views)?, paths);
    report.conversations_changed = update.changed.len() as u64;
    report.failed.extend(update.take_unreadable().into_iter().chain(unerased));
    report.failed.extend(update.lasting_damage()?);
    Ok(report)
}

/// Stores what the gate admits of the candidates, and logs the packs.
fn capture(
    archive: &Archive,
    update: &mut Update<'_>,
    Finds { candidates, too_old }: &Finds,
    options: &ImportOptions,
    middle: Middle,
    machine: &str,
    report: &mut ImportReport,
) -> Result<FxHashMap<FileKey, Outcome>> {
    let gate = gate(archive, &update.draft.holdings, options);
    let mut round = Round::new(candidates, options, &update.draft.views, gate)?;
    let lessons = round.learn(&archive.store, options, too_old, machine)?;
    // The notes come second, as they say that the tombstones for their sessions have been written.
    update.add_judged_packs(
        PackWriter::new(&archive.store, PackWriter::FAST).finish_with(lessons.tombstones, Vec::new())?,
    )?;
    lessons.notes.map_or(Ok(()), |it| notes::write(&archive.store, &it))?;
    let Captured { packs, stamps, proofs } =
        Captured::of(&mut round, update, &lessons.knowledge, options, middle, report)?;
    // Frees the round's list of files before the rows are made, since both take much memory.
    let outcomes = round.into_outcomes();
    update.add_judged_packs(packs)?;
    update.save_if_large()?;
    stamps.iter().try_for_each(|row| update.draft.views.put(row.file.as_bytes(), row))?;
    proofs.iter().try_for_each(|(file, proof)| update.draft.views.put(file.as_bytes(), proof))?;
    Ok(outcomes)
}

fn preview_import(archive: &Archive, options: &ImportOptions) -> Result<ImportReport> {
    let machine = archive.store.machine_name()?.unwrap_or_default();
    let (Finds { candidates, too_old }, mut report) = archive.read(|snapshot| {
        let mut report = ImportReport::starting_at(options.now);
        let projects = known_projects(&snapshot.views)?;
        let mut finds = Finder::new(options, &machine).all(projects.clone(), None, &mut report);
        report.projects = projects;
        former::keep_sources(&mut finds.candidates, &snapshot.views)?;
        Ok((finds, report))
    })?;
    let paths = preview(archive, &candidates, &too_old, options, &machine, &mut report)?;
    report.add_problems(archive.read(|snapshot| Problems::all(&snapshot.views))?, &paths);
    Ok(report)
}

/// Counts what [`capture`] would do, and returns the keys of the candidates' paths.
fn preview(
    archive: &Archive,
    candidates: &[Candidate],
    too_old: &[Candidate],
    options: &ImportOptions,
    machine: &str,
    report: &mut ImportReport,
) -> Result<FxHashSet<Key>> {
    let frames = Frames::new(&archive.store);
    let mut round = archive.read(|it| {
        Round::new(
            candidates,
            options,
            &it.views,
            gate(archive, &it.views.get(ONLY)?.unwrap_or_default(), options),
        )
    })?;
    round.learn(&archive.store, options, too_old, machine)?;
    let Round { to_read, mut outcomes, gate, .. } = round;
    for unread in to_read {
        let candidate = unread.candidate;
        let own = archive
            .read(|snapshot| snapshot.views.get::<FileRow>(candidate.key.as_bytes()))?
            .map(|row| row.stored);
        match candidate.subject(&gate).preview(
            unread.survey.map(|it| *it),
            own.as_ref(),
            &frames,
            options.now.into(),
        ) {
            Ok(outcome) => _ = outcomes.insert(candidate.key, outcome),
            Err(error) => report.failed.push(Remark::new(&candidate.found.full_path, error)),
        }
    }
    Ok(count(report, candidates, outcomes, &mut FxHashSet::default()))
}

fn gate(archive: &Archive, holdings: &Holdings, options: &ImportOptions) -> Gate {
    let clients = [archive.context().clients, &options.clients].concat();
    Gate::new(&clients, &holdings.tombstones, options.excluded.clone())
}

/// Damage that holds up an erasure must not keep new history out.
fn despite_damage(archive: &Archive, result: Result<()>) -> Result<Option<Remark>> {
    match result {
        Err(error) if error.is_in_raw() => Ok(Some(Remark::new(&archive.store.raw_folder(), error))),
        result => result.map(|()| None),
    }
}

/// Counts the outcomes, and returns the keys of the candidates' paths. One without an outcome could not be read.
///
/// A retry after damage in the views finds its files `stored` already, and must still report them.
fn count(
    report: &mut ImportReport,
    candidates: &[Candidate],
    mut outcomes: FxHashMap<FileKey, Outcome>,
    stored: &mut FxHashSet<FileKey>,
) -> FxHashSet<Key> {
    stored.extend(outcomes.iter().filter(|(_, it)| it.change == Change::Stored).map(|(key, _)| *key));
    outcomes
        .iter_mut()
        .filter(|(key, _)| stored.contains(*key))
        .for_each(|(_, it)| it.change = Change::Stored);
    for it in candidates {
        outcomes
            .get(&it.key)
            .into_iter()
            .for_each(|outcome| report.count(it.source, &it.found.full_path, *outcome));
    }
    candidates.iter().map(|it| Key::of(&*it.found.full_path.to_string_lossy())).collect()
}
