//! Names as the filter's mask shows them, so that no choice depends on a secret in one.

use annals_model::ConversationId;
use annals_model::marks::ProjectMarks;
use annals_rebuild::Result;
use annals_rebuild::views::Views;
use annals_rebuild::views::marks::Changes;
use annals_rebuild::views::spend::{Models, Spend};
use rustc_hash::FxHashMap;

use super::criteria::Filter;

impl Filter {
    /// With folders and names as the mask shows them.
    pub(crate) fn project_marks(&self, views: &Views) -> Result<ProjectMarks> {
        let mut marks = Changes::of(views, None)?.project_marks();
        if let Some(mask) = &self.mask {
            let texts = marks.merges.iter_mut().chain(&mut marks.names).flat_map(|(folder, it)| [folder, it]);
            texts.for_each(|text| *text = mask.text(text));
        }
        Ok(marks)
    }

    /// The rows of all conversations, with folders and models named as the mask shows them.
    pub(crate) fn named_spends(&self, views: &Views) -> Result<Vec<Spend>> {
        let mut all: Vec<Spend> = views.all(&[])?;
        self.mask_spends(&mut all).map(|()| all)
    }

    pub(super) fn named_models(&self, views: &Views) -> Result<Vec<Models>> {
        let mut all: Vec<Models> = views.all(&[])?;
        self.mask_names(
            all.iter_mut().map(|it| (it.id, it.counted.iter_mut().flatten().chain(&mut it.named))),
        )?;
        Ok(all)
    }

    pub(super) fn mask_spends(&self, spends: &mut [Spend]) -> Result<()> {
        self.mask_names(spends.iter_mut().map(|Spend { about, series }| {
            let models = series.iter_mut().map(|it| &mut it.model).chain(&mut about.unknown);
            let places = [&mut about.project, &mut about.repository];
            (about.id, models.chain(places).flatten().chain(&mut about.models))
        }))
    }

    pub(super) fn mask_names<'n, Names: Iterator<Item = &'n mut String>>(
        &self,
        conversations: impl Iterator<Item = (ConversationId, Names)>,
    ) -> Result<()> {
        // By the secrets that are known, of which most conversations have none.
        let mut by_secrets = FxHashMap::<_, FxHashMap<String, String>>::default();
        for (id, names) in conversations {
            let Some(known) = self.known(id)? else { break };
            let shown = by_secrets.entry(known.secrets.clone()).or_default();
            for name in names {
                let masked =
                    shown.entry(std::mem::take(name)).or_insert_with_key(|name| known.hider.text(name));
                name.clone_from(masked);
            }
        }
        Ok(())
    }
}
