//! What the policies say before a search begins: where it may look, and for what.

use std::collections::BTreeSet;

use crate::context::Context;
use crate::domain::policy::{Breach, Policies, Policy};
use crate::domain::search::need::{Forbidden, LeftOut, Need};
use crate::domain::values::names::{Project, Region};
use crate::domain::values::problems::counted;
use crate::error::{Error, Result};

const EVERY_PLACE: &str = "every place that could be asked";

/// A purchase needs the lock and the prices that a policy names, long before its rules.
pub fn require_readable(context: &Context) -> Result {
    let broken = &context.settings.policies.broken;
    if broken.is_empty() { Ok(()) } else { Err(Error::forbidden("it", broken)) }
}

/// Whether a policy stands in for `--cancellable`.
pub fn asks_for_cancellable(context: &Context) -> bool {
    let policy = context.settings.policies.readable.iter().find(|policy| policy.cancellable);
    if let Some(Policy { file, .. }) = policy {
        context
            .ui
            .note(format!("The policy leaves out the soonest starts (cancellable in {file})."));
    }
    policy.is_some()
}

/// Leaves out the regions and models that are forbidden, and fails if that leaves nothing to ask.
pub fn narrow(need: &mut Need, shared_with: &[Project], context: &Context) -> Result {
    let narrowed = need.narrow(&for_search(context), shared_with, context.catalog(), context.now());
    let LeftOut { regions, models } = narrowed.map_err(|forbidden| match forbidden {
        Forbidden::Sharing(why) => Error::forbidden("this sharing", &why),
        Forbidden::EveryModel(why) => Error::forbidden("this search", &why),
        Forbidden::EveryPlace(why) => Error::forbidden(EVERY_PLACE, &why),
    })?;
    note_regions(&regions, context);
    for breach in models {
        context.ui.note(format!("The policy leaves out a model ({breach})."));
    }
    Ok(())
}

/// Leaves out those of these regions that are forbidden, and fails if that leaves none.
pub fn narrow_regions(regions: &mut BTreeSet<Region>, context: &Context) -> Result {
    let policies = for_search(context);
    let mut breaches = Vec::new();
    regions.retain(|region| match policies.check_region(region) {
        Some(breach) => {
            breaches.push(breach);
            false
        }
        None => true,
    });
    if regions.is_empty() {
        return Err(Error::forbidden(EVERY_PLACE, &breaches));
    }
    note_regions(&breaches, context);
    Ok(())
}

/// A search is a read, so a broken policy earns only a warning here.
fn for_search(context: &Context) -> Policies {
    let policies = &context.settings.policies;
    policies.broken.iter().for_each(|why| context.ui.warn(format!("{why}; nothing can be bought")));
    policies.for_search()
}

/// There is a breach for each region that is left out.
fn note_regions(breaches: &[Breach], context: &Context) {
    if let Some(first) = breaches.first() {
        let count = counted(breaches.len(), "region");
        context.ui.note(format!("The policy leaves out {count} (regions in {}).", first.file));
    }
}
