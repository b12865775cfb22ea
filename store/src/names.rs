//! Keeps a file's name, which may be any bytes, as text.
//!
//! A byte that is not UTF-8 becomes the private character U+10FE00 plus its value. Where a name has such a character
//! itself, each of its bytes is treated so, and so no two names share a text.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::PathBuf;

const ESCAPE: u32 = 0x10_fe00;

pub fn encode(name: &OsStr) -> Cow<'_, str> {
    if let Some(text) = name.to_str().filter(|text| !has_escapes(text)) {
        return text.into();
    }
    let escape = |byte: &u8| char::from_u32(ESCAPE + u32::from(*byte));
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text.into()
}

/// The name that `text` stands for. A system whose names are not bytes keeps the private characters.
pub fn decode(text: &str) -> PathBuf {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    match String::from_utf8(bytes) {
        Ok(name) => name.into(),
        // macOS takes bytes, but its file systems refuse those that are not UTF-8.
        #[cfg(all(unix, not(target_vendor = "apple")))]
        Err(error) => {
            <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(error.into_bytes()).into()
        }
        #[cfg(not(all(unix, not(target_vendor = "apple"))))]
        Err(_) => text.into(),
    }
}

/// Whether `text` stands for another name than itself, which format 1 did not know of.
pub fn has_escapes(text: &str) -> bool {
    text.chars().any(|it| escaped_byte(it).is_some())
}

/// ASCII is never escaped, so no text can hide a separator.
fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPE)?).ok().filter(|byte| !byte.is_ascii())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn every_name_comes_back_and_ordinary_ones_are_their_own_text() {
        let pieces: [&[u8]; 7] = [
            b"a/",
            "é".as_bytes(),
            b"\xe9",
            b"\xc3",
            b"\xa9",
            "\u{10fee9}".as_bytes(),
            "\u{10fe2f}".as_bytes(),
        ];
        for number in 0..7_usize.pow(3) {
            let name = [1, 7, 49].map(|place| pieces[number / place % 7]).concat();
            assert_eq!(decode(&encode(OsStr::from_bytes(&name))).as_os_str().as_bytes(), name);
        }
        assert_eq!(encode("café/\u{fffd}".as_ref()), "café/\u{fffd}");
    }
}
