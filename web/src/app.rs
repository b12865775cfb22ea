//! What all requests share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use annals_config::Config;
use annals_migrate::Migrator;
use annals_query::prices::Prices;
use annals_query::usage::{Grouping, UsageQuery, UsageReport};
use annals_query::{Filter, Queries};
use annals_rebuild::{ImportReport, Verification};
use jiff::ZonedDateTime;

use crate::Site;
use crate::catalog::Catalog;
use crate::failure::Result;
use crate::job::Job;
use crate::reader::Recent;

pub(crate) struct App {
    pub site: Site,
    pub queries: Queries,
    pub import: Job<ImportReport>,
    pub verification: Job<Verification>,
    /// Its outcome is in the migration's receipt.
    pub migration: Job<()>,
    pub transcripts: Recent,
    catalog: Mutex<Option<Arc<Catalog>>>,
}

impl App {
    pub(crate) fn new(site: Site) -> Self {
        let (import, verification, migration, transcripts, catalog) = Default::default();
        Self {
            queries: Queries::of(&site.archive),
            site,
            import,
            verification,
            migration,
            transcripts,
            catalog,
        }
    }

    pub(crate) fn now(&self) -> ZonedDateTime {
        (self.site.clock)().to_zoned_datetime(self.site.zone.clone())
    }

    /// Read each time, as the person may edit the file.
    pub(crate) fn config(&self) -> Result<Config> {
        Ok(self.site.config_files.load(&self.site.homes.home)?)
    }

    pub(crate) fn catalog(&self) -> Result<Arc<Catalog>> {
        let (revision, prices) = (self.queries.revision()?, self.config()?.prices);
        let mut slot = locked(&self.catalog);
        match &*slot {
            Some(catalog) if catalog.revision == revision && catalog.prices == prices => Ok(catalog.clone()),
            _ => Ok(slot.insert(Arc::new(Catalog::load(self, revision, prices)?)).clone()),
        }
    }

    pub(crate) fn usage(
        &self,
        filter: &Filter,
        by: Grouping,
        split: Option<Grouping>,
        prices: &Prices,
    ) -> Result<UsageReport> {
        Ok(self.queries.usage(&UsageQuery { filter, by, split, zone: self.site.zone.clone(), prices })?)
    }

    pub(crate) fn migrator(&self) -> Result<Migrator> {
        let Site { archive, homes, import_options, .. } = &self.site;
        Ok(Migrator::new(archive.clone(), homes.clone(), import_options(&self.config()?)))
    }
}

/// Nothing here is left half changed by a panic, so a poisoned lock is as good as any.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
