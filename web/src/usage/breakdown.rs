//! Where the tokens went: the largest models, sources, projects and conversations.

use annals_query::usage::UsageReport;
use maud::{Markup, html};

use super::{Metric, conversations_of, costliest_first, label};
use crate::units::{self, number};
use crate::visit::Fields;

const SHARES_SHOWN: usize = 8;
const CONVERSATIONS_SHOWN: usize = 10;

pub(super) fn shares(report: &UsageReport, metric: Metric, period: &Fields) -> Markup {
    let largest = report.rows.first().map_or(0.0, |row| metric.of(&row.tally)).max(f64::MIN_POSITIVE);
    let (shown, rest) = report.rows.split_at(report.rows.len().min(SHARES_SHOWN));
    let list = |rows: &[annals_query::usage::UsageRow]| {
        html! {
            @for row in rows {
                a.share href=(conversations_of(report.by, row, period)) title=[&row.key] {
                    span { (label(report.by, row)) } b { (metric.show(&row.tally)) }
                    progress value=(format!("{:.3}", metric.of(&row.tally) / largest)) aria-hidden="true" {}
                }
            }
        }
    };
    html! {
        section.card {
            header { h2 { "By " (report.by.name()) } }
            (list(shown))
            @if !rest.is_empty() { details.more { summary { (number(rest.len())) " more" } (list(rest)) } }
        }
    }
}

pub(super) fn costliest(report: &UsageReport, metric: Metric, period: &Fields) -> Markup {
    html! {
        section.card {
            header {
                h2 { @if metric == Metric::Cost { "Costliest conversations" } @else { "Conversations with the most tokens" } }
                a href=(costliest_first(period)) { "See all" }
            }
            table {
                thead { tr { th { "Conversation" } th.optional { "Model" } th.figure.optional { "Responses" } th.figure { "Tokens" } th.figure { "Cost" } } }
                tbody {
                    @for row in report.rows.iter().take(CONVERSATIONS_SHOWN) {
                        tr {
                            td.stretch {
                                @if row.parent.is_some() { span.badge { "subagent" } " " }
                                a href={ "/c/" (row.key.as_deref().unwrap_or_default()) } { (units::title(row.title.as_deref().unwrap_or_default())) }
                            }
                            td.optional.muted { (row.tally.models.first().and_then(|it| it.model.as_deref()).unwrap_or_default()) }
                            td.figure.optional { (number(row.tally.responses)) }
                            td.figure { (units::tokens(&row.tally)) }
                            td.figure { (units::spent(&row.tally)) }
                        }
                    }
                }
            }
        }
    }
}
