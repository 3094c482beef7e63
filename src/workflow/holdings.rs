//! Finds things by name, when no zone is given.

use std::collections::BTreeSet;

use crate::api::{self, Call, Client, Page, Resource};
use crate::domain::lifecycle::Holding;
use crate::domain::time::Time;

pub struct Matches {
    pub resources: Vec<Resource>,
    /// The zones that did not answer, where there may be more.
    pub unreachable: BTreeSet<String>,
}

impl Matches {
    pub fn live_and_ended(&self, now: Time) -> (Vec<Holding>, Vec<Holding>) {
        self.resources.iter().map(Resource::holding).partition(|held| held.stage(now).is_live())
    }
}

pub async fn named(api: &Client, list: Call<Page>, name: &str) -> Result<Matches, api::Error> {
    let mut listing = api.list(list, usize::MAX).await?;
    let wanted =
        listing.drain().filter(|item| item.as_ref().map_or(true, |item| item.name() == name));
    Ok(Matches { resources: wanted.collect::<Result<_, _>>()?, unreachable: listing.unreachable })
}
