//! Narrows a search to what the policies allow, so that the rest is not asked about.

use std::collections::BTreeSet;

use super::{Alternative, Need, Sizing};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::scope::Scope;
use crate::domain::policy::proposal::{Charge, Proposal};
use crate::domain::policy::{Breach, Policies};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Project, Region};
use crate::domain::values::time::{Time, Window};

/// The policies' rules on regions and cost, which depend on no date, as plain limits.
#[derive(Clone, Default)]
pub struct Allowed {
    /// A region is allowed only if every one of these scopes admits it.
    pub regions: Vec<Scope>,
    pub max_cost: Option<Usd>,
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
            let Sizing { alternative, length, .. } = self.cheapest_sizing(one)?;
            let window = Window::lasting(now, length);
            let price = alternative.hourly_price.as_ref();
            let charge = Charge::new(&alternative.hardware, price, window, catalog);
            let breaches = check(Proposal { charges: vec![charge], ..Proposal::default() });
            let breach = breaches.into_iter().next()?;
            Some(ForbiddenModel { breach, is_sold: self.is_sold_in_scope(one, catalog) })
        };
        let models = Vec::from_iter(self.feasible().filter_map(of_model));
        let is_any_model_left = models.len() < self.feasible().count();
        let regions = self.all_regions(catalog);
        let regions = Vec::from_iter(regions.iter().filter_map(|it| policies.check_region(it)));

        self.allowed = Allowed::by(policies);
        let is_whole = regions.is_empty() && models.is_empty();
        if is_whole || (is_any_model_left && !self.all_regions(catalog).is_empty()) {
            let sold = models.into_iter().filter(|model| model.is_sold);
            Ok(LeftOut { regions, models: sold.map(|model| model.breach).collect() })
        } else if models.is_empty() || is_any_model_left {
            Err(Forbidden::EveryPlace(regions))
        } else {
            Err(Forbidden::EveryModel(models.into_iter().map(|model| model.breach).collect()))
        }
    }

    fn all_regions(&self, catalog: &Catalog) -> BTreeSet<Region> {
        self.feasible().flat_map(|one| self.regions(&one.hardware, catalog)).collect()
    }
}
