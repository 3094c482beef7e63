//! The flags that say where to search.

use clap::Args;

use super::values::List;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::scope::Scope;
use crate::domain::values::problems::Problems;

#[derive(Args)]
#[command(next_help_heading = "Where")]
pub struct Places {
    /// Such as us,europe-west4, or eu for the EU
    #[arg(long, visible_alias = "region", value_name = "REGION,...")]
    regions: Option<List>,
    /// These zones and no others
    #[arg(long, visible_alias = "zone", value_name = "ZONE,...")]
    zones: Option<List>,
    /// Every region that the project can see, not only those in the catalog
    #[arg(long, conflicts_with = "zones")]
    pub all_regions: bool,
}

impl Places {
    pub fn scope(&self, catalog: &Catalog, problems: &mut Problems) -> Scope {
        let [regions, zones] =
            [&self.regions, &self.zones].map(|it| it.as_deref().unwrap_or_default());
        let scope = Scope::new(regions, zones, problems);
        scope.warn_of_unknown(catalog, problems);
        scope
    }
}
