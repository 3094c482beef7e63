//! Narrows a search to what the policies allow, so that the rest is not asked about.

use std::collections::BTreeSet;

use super::{Alternative, Need, Sizing};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::scope::Scope;
use crate::domain::policy::budget::Budget;
use crate::domain::policy::proposal::{Charge, Proposal};
use crate::domain::policy::{Breach, Policies};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Project, Region};
use crate::domain::values::time::{Time, Window};

/// The policies' rules on regions and cost, as plain limits.
#[derive(Clone, Default)]
pub struct Allowed {
    /// A region is allowed only if every one of these scopes admits it.
    pub regions: Vec<Scope>,
    pub max_cost: Option<Usd>,
    /// [`Need::within`] sets it, and only if it rules out some start.
    pub budget: Option<Budget>,
}

/// The rule that is broken by each region and each model that the policies leave out.
pub struct LeftOut {
    pub regions: Vec<Breach>,
    pub models: Vec<Breach>,
}

/// Why nothing is left to ask about.
pub enum Forbidden {
    Sharing(Vec<Breach>),
    EveryModel(Vec<Breach>),
    EveryPlace(Vec<Breach>),
}

struct ForbiddenModel {
    breach: Breach,
    /// False if the model is sold only outside the search, so that leaving it out changes nothing.
    is_sold: bool,
}

impl Allowed {
    pub fn by(Policies { readable, .. }: &Policies) -> Self {
        Self {
            regions: readable.iter().filter_map(|policy| policy.regions.clone()).collect(),
            max_cost: readable.iter().filter_map(|policy| policy.max_cost).min(),
            budget: None,
        }
    }

    pub fn admits(&self, region: &Region) -> bool {
        self.regions.iter().all(|scope| scope.admits(region))
    }
}

impl Need {
    /// Sets `self.allowed` from the policies, and says which regions and models they leave out.
    /// This fails if they forbid the sharing, or leave no model or no region to ask about.
    pub fn narrow(
        &mut self,
        policies: &Policies,
        shared_with: &[Project],
        catalog: &Catalog,
        now: Time,
    ) -> Result<LeftOut, Forbidden> {
        let check = |proposal: Proposal| policies.check(&proposal, None, now);
        let sharing = check(Proposal::of_sharing(shared_with));
        if !sharing.is_empty() {
            return Err(Forbidden::Sharing(sharing));
        }

        let of_model = |one: &Alternative| {
            let breach = check(self.cheapest_proposal(one, now, catalog)?).into_iter().next()?;
            Some(ForbiddenModel { breach, is_sold: self.is_sold_in_scope(one, catalog) })
        };
        let models = Vec::from_iter(self.feasible().filter_map(of_model));
        let is_any_model_left = models.len() < self.feasible().count();
        let asked = self.feasible().flat_map(|one| self.regions(&one.hardware, catalog));
        let regions = BTreeSet::from_iter(asked);
        let regions = Vec::from_iter(regions.iter().filter_map(|it| policies.check_region(it)));

        self.allowed = Allowed::by(policies);
        let is_whole = regions.is_empty() && models.is_empty();
        if is_whole || (is_any_model_left && self.has_any_region(catalog)) {
            let sold = models.into_iter().filter(|model| model.is_sold);
            Ok(LeftOut { regions, models: sold.map(|model| model.breach).collect() })
        } else if models.is_empty() || is_any_model_left {
            Err(Forbidden::EveryPlace(regions))
        } else {
            Err(Forbidden::EveryModel(models.into_iter().map(|model| model.breach).collect()))
        }
    }

    /// The same need, with its starts narrowed to those that the budget allows.
    pub fn within(&self, budget: Budget, catalog: &Catalog, now: Time) -> Self {
        let mut need = self.clone();
        need.allowed.budget = Some(budget);
        // A later part may start after the last start of the run.
        let any_part = self.for_any_part();
        let is_narrowed = |one: &Alternative| {
            let Some(starts) = any_part.starts(&one.hardware, catalog, now) else { return false };
            need.sizings(one).iter().any(|sizing| need.affordable(starts, sizing) != [starts])
        };
        if !self.alternatives.iter().any(is_narrowed) {
            need.allowed.budget = None;
        }
        need
    }

    /// Those of `starts` that the budget allows for this sizing, as ranges in order. A sizing with
    /// no price keeps them all, so that the check of its offers says what is missing.
    pub fn affordable(&self, starts: Window, sizing: &Sizing) -> Vec<Window> {
        match self.allowed.budget.as_ref().zip(sizing.hourly_cost()) {
            Some((budget, hourly_cost)) => budget.starts(starts, sizing.length, hourly_cost),
            None => vec![starts],
        }
    }

    /// Fails if the budget leaves no start to ask about, with the breaches of each model's first.
    pub fn check_budget(
        &self,
        policies: &Policies,
        held: &[Charge],
        catalog: &Catalog,
        now: Time,
    ) -> Result<(), Vec<Breach>> {
        let mut breaches = Vec::new();
        for one in self.feasible() {
            let Some(starts) = self.starts(&one.hardware, catalog, now) else { continue };
            if self.sizings(one).iter().any(|it| !self.affordable(starts, it).is_empty()) {
                return Ok(());
            }
            if let Some(first) = self.cheapest_proposal(one, starts.start, catalog) {
                breaches.extend(policies.check(&first, Some(held), now));
            }
        }
        if breaches.is_empty() { Ok(()) } else { Err(breaches) }
    }

    fn cheapest_proposal(
        &self,
        one: &Alternative,
        start: Time,
        catalog: &Catalog,
    ) -> Option<Proposal> {
        let Sizing { alternative, length, .. } = self.cheapest_sizing(one)?;
        let price = alternative.hourly_price.as_ref();
        let charge =
            Charge::new(&alternative.hardware, price, Window::lasting(start, length), catalog);
        Some(Proposal { charges: vec![charge], ..Proposal::default() })
    }
}
