//! Careful access to the clients' files.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::left::{Mapped, dropped};

/// The largest settings or prompt file that is read.
const LARGEST: u64 = 64 << 20;
/// How deep commands and rules are looked for.
const DEEPEST: usize = 8;
pub(crate) const BOM: &str = "\u{feff}";
pub(crate) const OWNER_ONLY: u32 = 0o600;
pub(crate) const SHARED: u32 = 0o644;

/// The bytes of a regular file, or `None` if nothing is there.
pub(crate) fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(found) if !found.is_file() => Err(io::Error::other("not a regular file")),
        Ok(found) if found.len() > LARGEST => {
            Err(io::Error::other(format!("larger than the limit of {} MiB", LARGEST >> 20)))
        }
        Ok(_) => fs::read(path).map(Some),
    }
}

/// A file's text without its byte order mark. A missing file is empty.
pub(crate) fn text(path: &Path) -> Mapped<String> {
    let unreadable = |cause: String| dropped(format!("{} cannot be read: {cause}", path.display()));
    let bytes = read(path).map_err(|error| unreadable(error.to_string()))?.unwrap_or_default();
    let text = String::from_utf8(bytes).map_err(|_| unreadable("save it as UTF-8".into()))?;
    Ok(text.strip_prefix(BOM).map(str::to_owned).unwrap_or(text))
}

pub(crate) fn is_blank(bytes: &[u8]) -> bool {
    bytes.strip_prefix(BOM.as_bytes()).unwrap_or(bytes).trim_ascii().is_empty()
}

/// Whether anything is there, even a dead link.
pub(crate) fn exists(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// A folder's entries in order, less the hidden ones.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(|path| !is_hidden(path)).collect();
    paths.sort();
    paths
}

/// The files below `folder` with one of these extensions, each with its relative path.
pub(crate) fn below(folder: &Path, extensions: &[&str]) -> Vec<(PathBuf, PathBuf)> {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(DEEPEST).follow_links(true).sort_by_file_name();
    walk.into_iter()
        .filter_entry(|entry| !is_hidden(entry.path()))
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .filter(|entry| extensions.iter().any(|it| entry.path().extension() == Some(it.as_ref())))
        .filter_map(|entry| {
            Some((entry.path().to_owned(), entry.path().strip_prefix(folder).ok()?.to_owned()))
        })
        .collect()
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether anything but an empty folder is there.
pub(crate) fn is_occupied(path: &Path) -> bool {
    exists(path) && !fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

/// Where `path` really leads, whether or not its last parts exist yet. A dead link is an error.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !exists(path) => Ok(resolve(parent)?.join(name)),
        _ => fs::canonicalize(path),
    }
}

/// Whether `path` lies in `folder` once all links are followed.
pub(crate) fn is_within(path: &Path, folder: &Path) -> bool {
    matches!((resolve(path), resolve(folder)), (Ok(path), Ok(folder)) if path.starts_with(&folder))
}

pub(crate) fn is_same(one: &Path, other: &Path) -> bool {
    one == other || matches!((resolve(one), resolve(other)), (Ok(one), Ok(other)) if one == other)
}

/// A relative path with `separator` between its parts on every platform.
pub(crate) fn joined(relative: &Path, separator: &str) -> String {
    relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join(separator)
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

pub(crate) fn hash_file(path: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string())
}

pub(crate) fn mode(found: &Metadata) -> u32 {
    cfg_select! {
        unix => std::os::unix::fs::MetadataExt::mode(found) & 0o777,
        _ => if found.permissions().readonly() { 0o444 } else { SHARED },
    }
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    cfg_select! {
        unix => fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)),
        _ => {
            let _ = (path, mode);
            Ok(())
        }
    }
}

/// Options that create a file for its owner alone.
pub(crate) fn owner_only() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, OWNER_ONLY);
    options.write(true).create(true);
    options
}

/// Makes the names in the folder that holds `path` durable.
pub(crate) fn sync_parent(path: &Path) -> io::Result<()> {
    match path.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// Writes a file durably. Nobody else can read it before it has its mode.
pub(crate) fn write_new(path: &Path, mut bytes: impl io::Read, mode: u32) -> io::Result<File> {
    let mut file = owner_only().truncate(true).open(path)?;
    io::copy(&mut bytes, &mut file)?;
    set_mode(path, mode)?;
    file.sync_all().map(|()| file)
}

/// Replaces one of annals' own files whole.
pub(crate) fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let next = path.with_extension("tmp");
    write_new(&next, bytes, OWNER_ONLY)?;
    fs::rename(&next, path).and_then(|()| sync_parent(path))
}

pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).and_then(|()| sync_parent(path))
}

/// The last part of a path, as items are named.
pub(crate) fn last_part(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Whether `name` can stand as one part of a path on every platform.
pub(crate) fn is_single_part(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(|it: char| "/\\:".contains(it) || it.is_control())
}
