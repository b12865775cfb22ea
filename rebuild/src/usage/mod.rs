//! Sums tokens.

use annals_ingest::event::Usage;
use serde::Serialize;

use crate::views::rows::{LedgerRow, Spend};
use crate::{Archive, Result};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub total: Usage,
    pub ledger_total: Usage,
}

impl Archive {
    pub fn usage(&self) -> Result<Report> {
        self.read(|snapshot| {
            let mut report = Report::default();
            snapshot.views.scan(&[], |spend: Spend| {
                spend.charges.iter().for_each(|(_, usage)| report.total += *usage)
            })?;
            snapshot.views.scan(&[], |row: LedgerRow| {
                row.ledger.models.values().for_each(|usage| report.ledger_total += *usage)
            })?;
            Ok(report)
        })
    }
}
