//! Names as the filter's mask shows them, so that no choice depends on a secret in one.

use annals_model::marks::ProjectMarks;
use annals_rebuild::Result;
use annals_rebuild::views::Views;
use annals_rebuild::views::marks::Changes;
use annals_rebuild::views::spend::{Models, Spend};
use rustc_hash::FxHashMap;

use super::criteria::Filter;

impl Filter {
    /// A text of the archive, as whoever asks may see it.
    pub(crate) fn shown(&self, text: &str) -> String {
        self.mask.as_ref().map_or_else(|| text.to_owned(), |mask| mask.hider().text(text))
    }

    /// With folders and names as the mask shows them.
    pub(crate) fn project_marks(&self, views: &Views) -> Result<ProjectMarks> {
        let mut marks = Changes::of(views, None)?.project_marks();
        self.mask_names(
            marks.merges.iter_mut().chain(&mut marks.names).flat_map(|(folder, it)| [folder, it]),
        );
        Ok(marks)
    }

    /// The rows of all conversations, with folders and models named as the mask shows them.
    pub(crate) fn named_spends(&self, views: &Views) -> Result<Vec<Spend>> {
        let mut all: Vec<Spend> = views.all(&[])?;
        self.mask_spends(&mut all);
        Ok(all)
    }

    pub(super) fn named_models(&self, views: &Views) -> Result<Vec<Models>> {
        let mut all: Vec<Models> = views.all(&[])?;
        self.mask_names(all.iter_mut().flat_map(|it| it.counted.iter_mut().flatten().chain(&mut it.named)));
        Ok(all)
    }

    pub(super) fn mask_spends(&self, spends: &mut [Spend]) {
        self.mask_names(spends.iter_mut().flat_map(|Spend { about, series }| {
            let models = series.iter_mut().map(|it| &mut it.model).chain(&mut about.unknown);
            let places = [&mut about.project, &mut about.repository];
            models.chain(places).flatten().chain(&mut about.models)
        }));
    }

    pub(super) fn mask_names<'n>(&self, names: impl Iterator<Item = &'n mut String>) {
        let Some(mask) = &self.mask else { return };
        let mut shown = FxHashMap::<String, String>::default();
        for name in names {
            let masked = shown.entry(std::mem::take(name)).or_insert_with_key(|name| mask.hider().text(name));
            name.clone_from(masked);
        }
    }
}
