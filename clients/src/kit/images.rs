//! Images that lie in files of their own. A message and its image agree on the file's name without its ending.

use annals_model::content::{Block, Image};
use annals_model::event::{Event, Key, Link, Role};
use annals_model::path::SEPARATORS;
use annals_model::thread::{File, Piece, Turn};

use super::output::Outputs;
use super::parsed::{Damage, Parsed};
use super::pattern::Place;

/// A file's name without its ending, if that is an image's.
pub(crate) fn stem(name: &str) -> Option<&str> {
    let (stem, ending) = name.rsplit_once('.')?;
    ["png", "jpg", "jpeg", "gif", "webp"].iter().any(|it| it.eq_ignore_ascii_case(ending)).then_some(stem)
}

/// The name of the image at a path of any system.
pub(crate) fn name_in(path: &str) -> Option<&str> {
    stem(path.rsplit(SEPARATORS).next()?)
}

pub(crate) fn is_image(place: Place<'_>) -> bool {
    name_in(place.path).is_some()
}

pub(crate) fn parse(place: Place<'_>, base64: &str, out: &mut Parsed) -> Result<(), Damage> {
    let format =
        place.path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().replace("jpg", "jpeg");
    out.record.id = name_in(place.path).map(Key::of);
    out.message(Role::Context, vec![Block::Image(Image::embedded(format!("image/{format}"), base64))]);
    Ok(())
}

/// Ends the latest message with the images called `names`. Each is a mere reference until its file is found.
///
/// With a `role` other than context, they are a message of their own where the latest has another.
pub(crate) fn attach(role: Role, names: Vec<String>, out: &mut Parsed) {
    for name in names {
        out.link(Link::SideFile(name.clone()));
        out.message(role, vec![Block::Image(Image { reference: Some(name), ..Image::default() })]);
    }
}

/// Adds a message whose `blocks` may refer to the files of images.
pub(crate) fn add(role: Role, mut blocks: Vec<Block>, out: &mut Parsed) {
    let mut names = Vec::new();
    blocks.retain(|block| {
        let Block::Image(Image { reference: Some(path), .. }) = block else { return true };
        let name = name_in(path).filter(|_| !path.starts_with("http"));
        names.extend(name.map(str::to_owned));
        name.is_none()
    });
    out.add(role, blocks);
    attach(role, names, out);
}

/// The images among `files`.
pub(crate) fn among<'a: 'f, 'f>(files: impl Iterator<Item = &'f File<'a>>) -> Outputs<'a> {
    Outputs::of(files.filter(|it| name_in(it.path).is_some()))
}

/// Puts each image that was attached into its message's turn, from its file if that is among `images`.
pub(crate) fn join<'a>(turns: &mut Vec<Turn<'a>>, images: &Outputs<'a>) {
    let mut last_record = None;
    for mut turn in std::mem::take(turns) {
        let piece = turn.pieces[0];
        let record = Some(std::ptr::from_ref(piece.record));
        let is_same_record = std::mem::replace(&mut last_record, record) == record;
        if let Some(name) = attached(piece) {
            turn.time = turn.time.or(piece.record.time);
            turn.pieces[0] = images.get(name).unwrap_or(piece);
            if let Some(last) = turns.last_mut()
                && is_same_record
                && (turn.role == Role::Context || turn.role == last.role)
            {
                last.pieces.append(&mut turn.pieces);
                continue;
            }
        }
        turns.push(turn);
    }
}

/// The name of the image for which a piece stands.
fn attached(piece: Piece<'_>) -> Option<&str> {
    piece.record.events.windows(2).find_map(|events| match events {
        [Event::Link(Link::SideFile(name)), Event::Message(it)] if it.slot == piece.message.slot => {
            Some(name.as_str())
        }
        _ => None,
    })
}
