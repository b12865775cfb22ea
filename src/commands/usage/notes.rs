//! What stands below the table: the ledgers, and all that the figures leave out.

use std::io::{self, Write};
use std::path::Path;

use annals_model::event::Usage;
use annals_query::usage::{Difference, Grouping, LedgerComparison, ModelBasis, Tally, UsageReport};

use crate::output::{Column, DIM, Line, Out, Table, count, number};

pub(super) fn write(out: &mut Out, report: &UsageReport, config: &Path) -> io::Result<()> {
    if let Some(ledger) = &report.ledger {
        writeln!(out)?;
        ledgers(report.ledger_total, ledger).write(out)?;
    }
    let mut notes = gaps(&report.summary, config);
    if let Some(alone) = report.ledger.map(|it| it.sessions_without_transcript).filter(|&alone| alone > 0) {
        notes.push(format!("No transcript is left of {} in the ledgers.", count(alone, "session")));
    }
    if report.summary.is_partial() {
        notes.push("? is unknown, and + marks a cost that leaves something out.".to_owned());
    }
    let is_recorded = |basis| matches!(basis, ModelBasis::Recorded | ModelBasis::Mixed);
    if report.by != Grouping::Model && report.summary.models.iter().any(|model| is_recorded(model.basis)) {
        notes.push("~ marks a model that the client recorded but the server did not confirm.".to_owned());
    }
    if report.summary.calls.is_some() {
        notes.push(
            "A tool's share is an estimate: each response counts for the first tool that it called."
                .to_owned(),
        );
    }
    notes.push(format!("Costs are at API list prices, last checked on {}.", report.prices_checked));
    writeln!(out)?;
    let paint = out.paint;
    notes.iter().try_for_each(|note| writeln!(out, "{}", paint.with(DIM, note)))
}

/// Names each unpriced model, and counts the conversations whose tokens are unknown.
pub(super) fn gaps(total: &Tally, config: &Path) -> Vec<String> {
    let mut notes: Vec<_> = total
        .unpriced_models()
        .map(|it| {
            let name = Line(it.model.as_deref().unwrap_or("an unnamed model"));
            format!("No price for {} of {name}.", count(it.unpriced_tokens, "token"))
        })
        .collect();
    if total.unpriced_models().any(|it| it.model.is_some()) {
        notes.push(format!(
            "Prices can be added under [prices.\"MODEL\"] in {}.",
            Line(&config.to_string_lossy())
        ));
    }
    if total.conversations_without_tokens > 0 {
        notes.push(format!(
            "No tokens were recorded for {}.",
            count(total.conversations_without_tokens, "conversation")
        ));
    }
    notes
}

fn ledgers(total: Usage, comparison: &LedgerComparison) -> Table {
    let numbers = ["Input", "Cache read", "Cache write", "Output"].map(Column::number);
    let mut table = Table::new([Column::text("Clients' ledgers (not added)")].into_iter().chain(numbers));
    let exact = |it: Usage| [it.input, it.cache_read, it.cache_write, it.output].map(number);
    let signed =
        |it: i64| format!("{}{}", ["-", "", "+"][(it.signum() + 1) as usize], number(it.unsigned_abs()));
    let Difference { input, cache_read, cache_write, output } = comparison.difference;
    for (label, cells) in [
        (format!("Ledgers of {}", count(comparison.sessions, "session")), exact(total)),
        ("Their transcripts".to_owned(), exact(comparison.transcripts)),
        ("Difference".to_owned(), [input, cache_read, cache_write, output].map(signed)),
    ] {
        table.row([label].into_iter().chain(cells));
    }
    table
}
