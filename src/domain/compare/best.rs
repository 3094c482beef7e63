//! Chooses a way's row among its candidates. Every way is held to the same bounds, here.

use std::collections::BTreeMap;

use super::{Candidate, Case, Lack, Way};
use crate::domain::values::time::Window;

/// `all` is in the way's own order, best first.
pub(super) fn choose(way: Way, all: Vec<Candidate>, case: Case) -> Result<Candidate, Lack> {
    let best = finalists(way, all, case)?.remove(0);
    // Any other way is refused at once, but a queue would wait for ever without saying why.
    if way == Way::FlexStart && best.quota.bars_start() {
        return Err(Lack::NoQuota(best.into()));
    }
    Ok(best)
}

/// The candidates between which only their order decides. There is at least one.
pub(super) fn finalists(way: Way, all: Vec<Candidate>, case: Case) -> Result<Vec<Candidate>, Lack> {
    // Such a way has not been asked about, so having no candidates says nothing of its places.
    if way.acts_at_once() && !case.demand.may_start_now(case.now) {
        return Err(Lack::NotNow);
    }
    let all = keep(all, |it| case.allows_place(it), |_| Lack::NotOffered)?;
    let all = keep(all, is_unrestricted, restricted)?;
    let all = in_fewest_vms(all, |it| it.region.clone(), case);
    let all = keep(all, |it| case.allows_dates(it), |mut all| Lack::TooLate(all.remove(0).into()))?;
    let mut all = keep(all, |it| case.allows_cost(it), over_cap)?;
    if all.iter().any(|it| !it.quota.bars_start()) {
        all.retain(|it| !it.quota.bars_start());
    }
    Ok(in_fewest_vms(all, |_| (), case))
}

impl Case<'_> {
    /// A policy is about spending, so it does not keep anybody from what is paid for.
    fn allows_place(&self, candidate: &Candidate) -> bool {
        let Candidate { region, zone, .. } = candidate;
        let need = &self.demand.need;
        zone.as_ref().map_or(need.scope.admits(region), |zone| need.scope.includes(zone))
            && (candidate.way() == Way::Reserved || need.allowed.admits(region))
    }

    /// A queue may move at once, so it counts as a start now.
    fn allows_dates(&self, candidate: &Candidate) -> bool {
        let need = &self.demand.need;
        need.bounds.admit(Window::lasting(candidate.start.unwrap_or(self.now), need.length))
    }

    /// An unknown cost is over any cap.
    fn allows_cost(&self, candidate: &Candidate) -> bool {
        self.demand.need.cap().is_none_or(|cap| candidate.cost.is_some_and(|cost| cost <= cap))
    }
}

/// The candidates that pass the test, or else the lack that is made of those that failed.
fn keep(
    all: Vec<Candidate>,
    test: impl Fn(&Candidate) -> bool,
    lack: impl FnOnce(Vec<Candidate>) -> Lack,
) -> Result<Vec<Candidate>, Lack> {
    let (passed, failed): (Vec<_>, _) = all.into_iter().partition(test);
    if passed.is_empty() { Err(lack(failed)) } else { Ok(passed) }
}

fn is_unrestricted(candidate: &Candidate) -> bool {
    let terms = candidate.sale().zip(candidate.zone.as_ref());
    terms.is_none_or(|(sale, zone)| !sale.restricted_zones.contains(zone))
}

fn restricted(all: Vec<Candidate>) -> Lack {
    Lack::Restricted(all.into_iter().filter_map(|it| it.zone).collect())
}

fn over_cap(all: Vec<Candidate>) -> Lack {
    Lack::OverCap(all.iter().filter_map(|it| it.cost).min())
}

/// Leaves out each candidate whose GPUs another in its `area` holds in fewer VMs. A reservation is
/// left in, since its VMs are there already.
fn in_fewest_vms<A: Ord>(
    mut all: Vec<Candidate>,
    area: impl Fn(&Candidate) -> A,
    case: Case,
) -> Vec<Candidate> {
    let group = |it: &Candidate| Some((area(it), it.lineup.gpus(case.catalog)?.name));
    let mut fewest = BTreeMap::new();
    for candidate in all.iter().filter(|it| it.way() != Way::Reserved) {
        let Some(group) = group(candidate) else { continue };
        let count = fewest.entry(group).or_insert(u32::MAX);
        *count = candidate.lineup.hardware.count().min(*count);
    }
    all.retain(|it| {
        let fewest = group(it).and_then(|group| fewest.get(&group));
        fewest.is_none_or(|fewest| it.lineup.hardware.count() == *fewest)
    });
    all
}
