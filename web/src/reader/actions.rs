//! What can be done with a conversation: export, restore and resume.

use annals_migrate::Readied;
use annals_present::export::{ExportFormat, ExportOptions};
use annals_present::mask::{MaskedArchive, Masker};
use annals_query::Tools;
use annals_rebuild::RestoreTarget;
use axum::response::Response;
use maud::html;

use crate::failure::Result;
use crate::units::{count, source_name};
use crate::visit::Visit;
use crate::widgets::{Fold, command, remarks};
use crate::{Site, layout};

pub(crate) fn export(visit: &Visit) -> Result<Response> {
    let (archive, zone) = (&visit.app.queries, &visit.app.site.zone);
    let id = archive.conversation(visit.fields.require("id")?)?.id;
    let format: ExportFormat = visit.fields.parse("format")?.unwrap_or_default();
    let branches = visit.branches();
    let options = ExportOptions { format, branches, tools: Tools::Included, zone: zone.clone() };
    let mut document = Vec::new();
    let masked = MaskedArchive::new(archive.clone(), Masker::default());
    annals_present::export::export(&masked, &[id], &options, &mut document)?;
    Ok(layout::download(
        &format!("conversation-{}.{}", id.short(), format.extension()),
        format.media_type(),
        document,
    ))
}

pub(crate) fn restore(visit: &Visit) -> Result<Response> {
    let Site { archive, homes, options, .. } = &visit.app.site;
    let id = visit.app.queries.conversation(visit.fields.require("id")?)?.id;
    let target = RestoreTarget::Clients(visit.app.config()?.extend(homes.clone()));
    let report = annals_rebuild::restore(archive, &[id.to_string()], &target)?;
    let body = html! {
        p { "Restored " (count(report.restored.len(), "file")) "; " (report.present.len()) " already there." }
        ul.paths { @for path in &report.restored { li { code { (path) } } } }
        (remarks("Left as they are", "", &report.skipped, Fold::Open))
        (remarks("Not restored", "", &report.failed, Fold::Open))
        @if !report.failed.is_empty() {
            p { "This restores all of it to a new folder, which you can name:" }
            (command(&format!("annals restore {id} --to restored-{}{options}", id.short())))
        }
    };
    Ok(layout::dialog("Restore", body))
}

pub(crate) fn resume(visit: &Visit) -> Result<Response> {
    let (name, client) = (visit.fields.require("id")?, visit.fields.choice("client")?);
    let resumption = visit.app.migrator()?.resume(name, client, &visit.app.site.homes.home)?;
    let client = source_name(&resumption.client);
    let body = html! {
        p {
            @match resumption.how {
                Readied::Present => { (client) " has this conversation." }
                Readied::Restored => "The original files are back in their place.",
                Readied::Converted => { (client) " now has a copy of this conversation." }
            }
            " Run this to continue it:"
        }
        (command(&resumption.command))
        ul.notes { @for note in &resumption.notes { li { (note) } } }
        @if let Some(id) = &resumption.migration { p { a href={ "/settings/migrate/" (id) } { "See what was written, or undo it" } } }
    };
    Ok(layout::dialog(&format!("Resume in {client}"), body))
}
