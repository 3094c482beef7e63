//! `limits`

use clap::Args;

use super::Examples;
use crate::cli::limits::{Row, page, row};
use crate::cli::output::{Output, Rows};
use crate::context::Context;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap limits
  gcap limits --filter=zones:europe-west4 \\
    --format='table(hardware,hourlyPriceUsd)'";

const COLUMNS: &str = "hardware, workloadType, hourlyPriceUsd, zones";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Limits {
    #[command(flatten)]
    rows: Rows,
}

impl Limits {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows::<Row>(context, COLUMNS, &self.rows, None)?;
        let catalog = context.catalog();
        if output.is_default && self.rows.are_all_as_given() {
            return output.text(&page(catalog));
        }
        let rows = catalog
            .classes
            .iter()
            .flat_map(|class| class.offerings.iter().map(|offering| row(offering, class, catalog)));
        output.rows(rows).map(drop)
    }
}
