//! Images that are safe to embed.

use annals_model::content::Image;
use maud::{Markup, html};

use super::gist;

/// SVG is left out: it can hold scripts and refer to other files.
const RASTER_TYPES: [&str; 6] =
    ["image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/bmp"];

pub(super) fn image(image: &Image) -> Markup {
    html! {
        @if let Some(source) = data_url(image) {
            img.picture src=(source) alt="An image from the conversation" loading="lazy";
        } @else {
            p.absent { "Image not shown: " (gist(image.reference.as_ref().unwrap_or(&image.media_type))) }
        }
    }
}

/// The image as a `data:` URL, if the history holds its bytes and its type is safe.
pub(crate) fn data_url(image: &Image) -> Option<String> {
    let data = image.base64()?;
    let media_type = image.media_type.to_ascii_lowercase().replace("/jpg", "/jpeg");
    RASTER_TYPES
        .contains(&&*media_type)
        .then(|| format!("data:{media_type};base64,{}", data.replace(['\r', '\n'], "")))
}
