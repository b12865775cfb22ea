//! The files in what was handed in: in zips, in folders, or by themselves.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use annals_clients::read::expansion_limit;
use walkdir::WalkDir;
use zip::ZipArchive;

use crate::capture::open_source;
use crate::discover::Remark;

/// An export as it is handed in.
#[derive(Debug)]
pub enum Given {
    /// A file or a folder.
    Path(PathBuf),
    /// A file that has no path, and what it was called.
    Upload(PathBuf, File),
}

impl Given {
    pub fn name(&self) -> &Path {
        let (Self::Path(name) | Self::Upload(name, _)) = self;
        name
    }
}

#[derive(Default)]
pub(super) struct Bundle {
    pub members: Vec<Member>,
    pub skipped: Vec<Remark>,
    /// What cannot be listed, each with the number of what was given.
    pub refused: Vec<(usize, Remark)>,
    zips: Vec<ZipArchive<BufReader<File>>>,
}

pub(super) struct Member {
    /// The number of what was given.
    pub given: usize,
    /// A zip counts as a folder in it.
    pub path: PathBuf,
    pub size: u64,
    /// It was given by itself, or its name has the ending of a document.
    pub may_be_document: bool,
    place: Place,
}

enum Place {
    AtPath,
    Open(File),
    Zipped { zip: usize, entry: usize },
}

impl Member {
    fn new(given: usize, path: PathBuf, size: u64, place: Place) -> Self {
        let may_be_document = matches!(place, Place::Open(_)) || ends_in(&path, &["json", "jsonl", "html"]);
        Self { given, path, size, may_be_document, place }
    }

    pub(super) fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn is_inner_zip(&self) -> bool {
        ends_in(&self.path, &["zip"])
    }
}

impl Bundle {
    pub(super) fn of(given: &[Given]) -> Self {
        let mut bundle = Self::default();
        for (at, it) in given.iter().enumerate() {
            match it {
                Given::Path(path) if path.is_dir() => bundle.add_folder(at, path),
                Given::Path(path) => bundle.add_file(at, path, open_source(path)),
                Given::Upload(name, file) => bundle.add_file(at, name, file.try_clone()),
            }
        }
        bundle
    }

    pub(super) fn open(&mut self, member: usize) -> io::Result<Box<dyn Read + '_>> {
        let Member { path, size, place, .. } = &mut self.members[member];
        Ok(match place {
            Place::AtPath => Box::new(open_source(path)?),
            Place::Open(file) => Box::new(file.rewind().map(|()| file)?),
            Place::Zipped { zip, entry } => {
                Box::new(Declared(self.zips[*zip].by_index(*entry)?.take(size.saturating_add(1))))
            }
        })
    }

    /// Links are not followed, as an unpacked export has none.
    fn add_folder(&mut self, given: usize, folder: &Path) {
        for entry in WalkDir::new(folder).sort_by_file_name() {
            match entry.and_then(|it| Ok((it.metadata()?, it.into_path()))) {
                Ok((metadata, _)) if !metadata.is_file() => {}
                Ok((_, path)) if ends_in(&path, &["zip"]) => self.add_file(given, &path, open_source(&path)),
                Ok((metadata, path)) => {
                    self.members.push(Member::new(given, path, metadata.len(), Place::AtPath))
                }
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    self.refused.push((given, Remark::new(&path, io::Error::from(error).kind())));
                }
            }
        }
    }

    fn add_file(&mut self, given: usize, path: &Path, file: io::Result<File>) {
        match file.and_then(|file| self.members_of(given, path, file)) {
            Ok(members) => self.members.extend(members),
            Err(error) => self.refused.push((given, Remark::new(path, error))),
        }
    }

    fn members_of(&mut self, given: usize, path: &Path, mut file: File) -> io::Result<Vec<Member>> {
        let (size, mut start) = (file.metadata()?.len(), Vec::new());
        file.rewind()?;
        (&file).take(2).read_to_end(&mut start)?;
        match &start[..] {
            b"PK" => self.members_of_zip(given, path, file, expansion_limit(size)),
            [0x1f, 0x8b] => {
                Err(io::Error::other("it is a .tgz or .gz; unpack it, and import what comes out"))
            }
            _ => Ok(vec![Member::new(given, path.to_owned(), size, Place::Open(file))]),
        }
    }

    /// Judges a zip by its list of contents, before anything in it is expanded.
    fn members_of_zip(
        &mut self,
        given: usize,
        path: &Path,
        file: File,
        limit: u64,
    ) -> io::Result<Vec<Member>> {
        let broken = |error| io::Error::other(format!("{error}; download the export again"));
        let refusal = |reason: String| Err(io::Error::other(format!("the zip is refused, since {reason}")));
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(broken)?;
        let (mut members, mut total) = (Vec::new(), 0_u64);
        for entry in 0..zip.len() {
            let listed = zip.by_index_raw(entry).map_err(broken)?;
            let name = listed.name().replace('\\', "/");
            if name.starts_with('/') || name.get(1..2) == Some(":") || name.split('/').any(|it| it == "..") {
                return refusal(format!("it names a path outside itself: {name}"));
            }
            total = total.saturating_add(listed.size());
            if total > limit {
                return refusal(format!(
                    "it expands past the limit of {} MiB for a zip of its size",
                    limit >> 20
                ));
            }
            let place = Place::Zipped { zip: self.zips.len(), entry };
            members
                .extend(listed.is_file().then(|| Member::new(given, path.join(name), listed.size(), place)));
        }
        self.zips.push(zip);
        Ok(members)
    }
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

/// A zip's entry, cut one byte after the size that the zip lists for it. Reaching that byte is an error.
struct Declared<R>(io::Take<R>);

impl<R: Read> Read for Declared<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(into)?;
        if self.0.limit() == 0 {
            return Err(io::Error::other("it is refused, since it expands past the size that its zip lists"));
        }
        Ok(length)
    }
}
