//! What the policies say before a search begins: where it may look, and for what.

use std::collections::BTreeSet;

use crate::context::Context;
use crate::domain::names::Project;
use crate::domain::need::{Alternative, Need};
use crate::domain::policy::{Policies, Policy};
use crate::domain::problems::counted;
use crate::domain::proposal::Proposal;
use crate::error::{Error, Result};

pub fn require_readable(context: &Context) -> Result {
    check_sharing(&context.settings.policies, &[], context)
}

pub fn check_sharing(policies: &Policies, projects: &[Project], context: &Context) -> Result {
    let breaches = policies.check(&Proposal::of_sharing(projects), &[], context.now());
    if breaches.is_empty() { Ok(()) } else { Err(Error::forbidden("this sharing", &breaches)) }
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
pub fn narrow(need: &mut Need, context: &Context) -> Result {
    let Policies { readable, broken } = &context.settings.policies;
    broken.iter().for_each(|why| context.ui.warn(format!("{why}; nothing can be bought")));
    if readable.is_empty() {
        return Ok(());
    }
    let regions_of = |need: &Need| {
        let regions = |one: &Alternative| need.regions(&one.hardware, context.catalog());
        BTreeSet::from_iter(need.affordable().flat_map(regions))
    };
    let wanted = regions_of(need);
    need.policies = Policies { readable: readable.clone(), broken: Vec::new() };
    let places = Vec::from_iter(wanted.iter().filter_map(|it| need.policies.check_region(it)));
    let models = need.forbidden_models();
    if !wanted.is_empty() && regions_of(need).is_empty() {
        let (what, breaches) = match models.is_empty() {
            true => ("every place that could be asked", places),
            false => ("this search", models),
        };
        return Err(Error::forbidden(what, &breaches));
    }
    if let Some(first) = places.first() {
        let count = counted(places.len(), "region");
        context.ui.note(format!("The policy leaves out {count} (regions in {}).", first.file));
    }
    for breach in models {
        context.ui.note(format!("The policy leaves out a model ({breach})."));
    }
    Ok(())
}
