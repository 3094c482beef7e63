//! What the policies say before a search begins: where it may look, and for what.

use crate::context::Context;
use crate::domain::policy::Policy;
use crate::domain::search::need::{Forbidden, LeftOut, Need};
use crate::domain::values::names::Project;
use crate::domain::values::problems::counted;
use crate::error::{Error, Result};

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
/// A search is a read, so a broken policy earns only a warning here.
pub fn narrow(need: &mut Need, shared_with: &[Project], context: &Context) -> Result {
    let policies = &context.settings.policies;
    policies.broken.iter().for_each(|why| context.ui.warn(format!("{why}; nothing can be bought")));
    let narrowed =
        need.narrow(&policies.for_search(), shared_with, context.catalog(), context.now());
    let LeftOut { regions, models } = narrowed.map_err(|forbidden| match forbidden {
        Forbidden::Sharing(why) => Error::forbidden("this sharing", &why),
        Forbidden::EveryModel(why) => Error::forbidden("this search", &why),
        Forbidden::EveryPlace(why) => Error::forbidden("every place that could be asked", &why),
    })?;
    if let Some(first) = regions.first() {
        let count = counted(regions.len(), "region");
        context.ui.note(format!("The policy leaves out {count} (regions in {}).", first.file));
    }
    for breach in models {
        context.ui.note(format!("The policy leaves out a model ({breach})."));
    }
    Ok(())
}
