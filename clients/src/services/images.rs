//! The images that an export holds as files of their own. Each is archived with every chat that points to it.

use annals_model::content::Image;
use annals_model::event::{Event, Record};
use annals_model::thread::{Piece, Turn};

use crate::kit::output::Outputs;
use crate::kit::*;

/// The second is for a part of a chat that can be forgotten by itself. The image goes with either.
const PATHS: &[&str] = &["images/{session}/{file}", "images/{parent}/{session}/{file}"];
pub(super) const RULE: Rule = Rule::binary(PATHS, Group::SESSION, parse);

/// Where the file is archived that a `session` calls `name`, if its `bytes` are an image. Names do not tell.
pub fn image_path(session: &str, name: &str, bytes: &[u8]) -> Option<String> {
    let format = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpeg",
        [b'G', b'I', b'F', b'8', ..] => "gif",
        _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") => "webp",
        _ => return None,
    };
    Some(format!("images/{session}/{name}.{format}"))
}

/// A file's name without its ending, if that is an image's.
pub(super) fn stem(name: &str) -> Option<&str> {
    let (stem, ending) = name.rsplit_once('.')?;
    ["png", "jpg", "jpeg", "gif", "webp"].iter().any(|it| it.eq_ignore_ascii_case(ending)).then_some(stem)
}

fn parse(place: Place<'_>, base64: &str, out: &mut Parsed) -> Result<(), Damage> {
    let (name, format) = place.get("file").and_then(|it| it.rsplit_once('.')).unwrap_or_default();
    out.record.id = Some(Key::of(name));
    out.also_in = place.get("parent").map(str::to_owned);
    out.message(Role::Context, vec![Block::Image(Image::embedded(format!("image/{format}"), base64))]);
    Ok(())
}

/// Ends the latest message with the images called `names`. Each is a mere reference until its file is found.
pub(super) fn attach(names: Vec<String>, out: &mut Parsed) {
    for name in names {
        out.link(Link::SideFile(name.clone()));
        out.message(Role::Context, vec![Block::Image(Image { reference: Some(name), ..Image::default() })]);
    }
}

/// A group's images, and its other files.
pub(super) fn apart<'a>(files: &[File<'a>]) -> (Outputs<'a>, Vec<File<'a>>) {
    let (images, others): (Vec<File<'a>>, _) =
        files.iter().copied().partition(|it| Place::of(PATHS, it.path).is_some());
    (Outputs::of(images.iter()), others)
}

/// A record's messages, each with its images.
pub(super) fn turns<'a>(file: &File<'a>, record: &'a Record, images: &Outputs<'a>) -> Vec<Turn<'a>> {
    let (mut turns, mut image) = (Vec::<Turn<'a>>::new(), None);
    for event in &record.events {
        match event {
            Event::Link(Link::SideFile(name)) => image = Some(name),
            Event::Message(message) => {
                let piece = Piece::new(file, record, message);
                match image.take().zip(turns.last_mut()) {
                    Some((name, turn)) => turn.pieces.push(images.get(name).unwrap_or(piece)),
                    None => turns.push(Turn::new(piece)),
                }
            }
            _ => {}
        }
    }
    turns
}
