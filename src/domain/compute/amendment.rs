//! What `update` changes in a request, the request that results, and whether it commits to more.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::draft::{End, RequestOptions};
use super::request::{Request, Stage};
use super::sharing::SharedProject;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::{Attachments, Hardware};
use crate::domain::values::choice::Planning;
use crate::domain::values::months::in_months;
use crate::domain::values::names::{Id, MachineType};
use crate::domain::values::time::{Time, Window};

/// A change to the request `id`. A field that is neither set nor in `cleared` stays as it is.
#[derive(Debug)]
pub struct Amendment {
    pub id: Id,
    pub options: RequestOptions,
    pub machine_type: Option<MachineType>,
    pub count: Option<u32>,
    pub attachments: Attachments,
    pub start: Option<Time>,
    pub end: Option<End>,
    pub emergent_maintenance: Option<bool>,
    pub cleared: Vec<Clearable>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clearable {
    NamePrefix,
    Sharing,
    Accelerators,
    LocalSsds,
}

impl Amendment {
    /// The request as this amendment would leave it, as far as a policy looks. Only the hardware,
    /// attached GPUs, template, window and sharing are changed.
    pub fn applied_to(&self, before: &Request) -> Request {
        let mut after = before.clone();
        after.count = self.count.or(before.count());
        after.hardware = after.count.and_then(|count| match &self.machine_type {
            Some(new) => Some(Hardware::Vm { machine_type: new.clone(), count }),
            None => Some(before.hardware.as_ref()?.with_count(count)),
        });
        let gpus = &self.attachments.accelerators;
        if !gpus.is_empty() || self.cleared.contains(&Clearable::Accelerators) {
            after.attachments.accelerators.clone_from(gpus);
        }
        if self.machine_type.is_some() {
            after.template = None;
        }
        after.window = self.window_after(before.window);
        if self.options.sharing.is_some() || self.cleared.contains(&Clearable::Sharing) {
            after.shared_with = self.options.shared_with();
            after.shared = !after.shared_with.is_empty();
        }
        after
    }

    /// False if the amendment commits to no more, whatever the request is like. If this is true,
    /// [`Self::adds_to`] decides, which takes a read of the request.
    pub fn may_add(&self) -> bool {
        let has_hardware = self.machine_type.is_some()
            || self.count.is_some()
            || !self.attachments.accelerators.is_empty();
        let has_dates = self.start.is_some() || self.end.is_some();
        let is_shared = !self.options.shared_projects().is_empty();
        has_hardware || has_dates || is_shared || self.submits() || self.adds_uncounted_cost()
    }

    /// True if the amendment commits to more: the request might cost more in some month, or would
    /// start sooner, be submitted or revived, or be shared with a further project.
    pub fn adds_to(&self, before: &Request, catalog: &Catalog) -> bool {
        let after = self.applied_to(before);
        let stage = before.reported_stage();
        // An update makes Google look again at a request that it had turned down.
        let comes_to_bind = !stage.is_live() || (stage == Stage::Draft && self.submits());
        let is_new = |project: &SharedProject| {
            !before.shared_with.iter().any(|known| known.is(&project.to_string()))
        };
        comes_to_bind
            || self.adds_uncounted_cost()
            || after.shared_with.iter().any(is_new)
            || !costs_no_more(&after, before, catalog)
    }

    fn submits(&self) -> bool {
        self.options.planning == Some(Planning::Submitted)
    }

    /// True if the amendment sets something that gcap has no price for: local SSDs, a commitment,
    /// or reservations that may outlast the window.
    fn adds_uncounted_cost(&self) -> bool {
        let options = &self.options;
        let commits = options.commitment_name.is_some()
            || options.commitment_plan.is_some()
            || options.previous_terms.is_some();
        let outlasts = options.auto_delete == Some(false) || options.auto_delete_end.is_some();
        commits || outlasts || !self.attachments.local_ssds.is_empty()
    }

    fn window_after(&self, before: Option<Window>) -> Option<Window> {
        let start = self.start.or(before.map(|window| window.start))?;
        let end = match self.end {
            Some(End::At(end)) => end,
            Some(End::After(length)) => start + length,
            // The server keeps an end or a duration, whichever it was given. A `Request` does not
            // say which, so the later of the two possible ends is assumed.
            None => before?.end.max(start + before?.length()),
        };
        Some(Window { start, end })
    }
}

/// True if `after` starts no sooner than `before` and costs no more in any month. If either price
/// is unknown, the hours of each billed item are compared instead. An unknown window gives false.
fn costs_no_more(after: &Request, before: &Request, catalog: &Catalog) -> bool {
    let (Some(new), Some(old)) = (after.window, before.window) else { return false };
    let new_unit = after.billing_unit(catalog);
    let old_unit = before.billing_unit(catalog);
    let prices =
        catalog.prices.of_unit(&new_unit, None).zip(catalog.prices.of_unit(&old_unit, None));
    let earlier = BTreeMap::from_iter(in_months(old));
    let is_no_more = |(month, share): (_, Window)| {
        let old_length = earlier.get(&month).map_or(TimeDelta::zero(), |share| share.length());
        if let Some((new_price, old_price)) = &prices {
            let new_cost = new_price.amount.for_hours(after.billed_count(), share.length());
            let old_cost = old_price.amount.for_hours(before.billed_count(), old_length);
            return new_cost.is_some() && new_cost <= old_cost;
        }
        let seconds = |request: &Request, each: u32, length: TimeDelta| {
            i128::from(request.billed_count()) * i128::from(each) * i128::from(length.num_seconds())
        };
        new_unit.items.iter().all(|(key, each)| {
            let had = old_unit.items.iter().find(|(known, _)| known == key);
            let had = had.map_or(0, |(_, each)| seconds(before, *each, old_length));
            seconds(after, *each, share.length()) <= had
        })
    };
    new.start >= old.start && in_months(new).all(is_no_more)
}
