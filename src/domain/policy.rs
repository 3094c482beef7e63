//! A company's rules for purchases. `docs/policy.md` describes the file.
//!
//! Nothing that a run is given can loosen them. So a cost is counted at the policy's price or the
//! built-in one, and a price from anywhere else counts only where it is higher.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use chrono::{NaiveDate, TimeDelta};

use super::catalog::Catalog;
use super::hardware::Hardware;
use super::limits::{CANCEL_GRACE, CANCEL_GRACE_NOTICE};
use super::money::Usd;
use super::names::{Project, Region};
use super::problems::listed;
use super::proposal::{Charge, Proposal};
use super::scope::Scope;
use super::spend::in_months;
use super::time::{Time, Window, show_duration, show_time};

/// Every policy that is in force.
#[derive(Clone, Default)]
pub struct Policies {
    pub readable: Vec<Policy>,
    /// One that cannot be read forbids everything, since it might.
    pub broken: Vec<Breach>,
}

#[derive(Clone, Default)]
pub struct Policy {
    pub file: String,
    pub regions: Option<Scope>,
    pub max_cost: Option<Usd>,
    pub monthly_budget: Option<Usd>,
    pub cancellable: bool,
    pub share_with: Option<Vec<Project>>,
    pub lock: Option<String>,
    /// For an hour of one VM or chip, by the model in lower case.
    pub prices: BTreeMap<String, Usd>,
    list_prices: BTreeMap<String, Usd>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Breach {
    pub file: String,
    /// There is none where the file itself is at fault.
    pub key: Option<&'static str>,
    pub facts: String,
}

impl Policies {
    pub fn is_empty(&self) -> bool {
        self.readable.is_empty() && self.broken.is_empty()
    }

    /// For a run that began under `earlier`. It cannot honour a lock that it did not know of then.
    pub fn in_place_of(mut self, earlier: &Self) -> Self {
        let is_new = |it: &&Policy| it.lock.is_some() && !earlier.any(|old| old.lock == it.lock);
        let facts = "it has changed since this run began; run it again";
        let breaches =
            self.readable.iter().filter(is_new).map(|it| it.breach("lock", facts.into()));
        self.broken.extend(breaches);
        self
    }

    pub fn have_budget(&self) -> bool {
        self.any(|policy| policy.monthly_budget.is_some())
    }

    pub fn any(&self, is_such: impl Fn(&Policy) -> bool) -> bool {
        self.readable.iter().any(is_such)
    }

    /// `held` are the project's other requests that are billed, which only a budget needs.
    pub fn check(&self, proposal: &Proposal, held: &[Charge], now: Time) -> Vec<Breach> {
        let breaches = self.readable.iter().flat_map(|policy| policy.check(proposal, held, now));
        let all = BTreeSet::from_iter(breaches.chain(self.broken.iter().cloned()));
        all.into_iter().collect()
    }

    pub fn check_region(&self, region: &Region) -> Option<Breach> {
        self.readable.iter().find_map(|policy| policy.check_regions([region.clone()]))
    }

    /// The cap depends on no place or date, so a search can heed it before it asks.
    pub fn check_cost(&self, charge: &Charge) -> Option<Breach> {
        self.readable.iter().find_map(|policy| policy.check_cost(std::slice::from_ref(charge)))
    }
}

impl Policy {
    pub fn new(file: &str, catalog: &Catalog) -> Self {
        let list_prices = catalog
            .offerings()
            .filter_map(|offering| Some((offering.model.to_lowercase(), offering.list_price?)));
        Self { file: file.into(), list_prices: list_prices.collect(), ..Self::default() }
    }

    /// Each key that binds, with its value.
    pub fn rules(&self) -> Vec<(&'static str, String)> {
        let price = |(model, price): (&String, &Usd)| format!("{model} at ${:.2}", price.dollars());
        let rules = [
            ("regions", self.regions.as_ref().map(|scope| listed(scope.as_given()))),
            ("max_cost", self.max_cost.map(|cap| cap.to_string())),
            ("monthly_budget", self.monthly_budget.map(|budget| budget.to_string())),
            ("cancellable", self.cancellable.then(|| "true".into())),
            ("share_with", self.share_with.as_deref().map(projects_or_none)),
            ("lock", self.lock.clone()),
            ("hardware", (!self.prices.is_empty()).then(|| listed(self.prices.iter().map(price)))),
        ];
        rules.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// What these come to in the month that begins on `month`, or the first whose cost is unknown.
    pub fn cost_in<'a>(
        &self,
        month: NaiveDate,
        charges: impl IntoIterator<Item = &'a Charge>,
    ) -> Result<Usd, &'a Charge> {
        let share = |charge: &'a Charge| {
            let mut months = in_months(charge.window.ok_or(charge)?);
            match months.find(|(first_day, _)| *first_day == month) {
                Some((_, share)) => self.cost(charge, share.length()).ok_or(charge),
                None => Ok(Usd::default()),
            }
        };
        charges.into_iter().map(share).sum()
    }

    fn check(&self, proposal: &Proposal, held: &[Charge], now: Time) -> Vec<Breach> {
        let breaches = [
            self.check_regions(proposal.zones.iter().map(|zone| zone.region())),
            self.check_cost(&proposal.charges),
            self.check_start(proposal.start, now),
            self.check_sharing(&proposal.shared_with),
        ];
        breaches.into_iter().flatten().chain(self.check_budget(&proposal.charges, held)).collect()
    }

    fn check_regions(&self, regions: impl IntoIterator<Item = Region>) -> Option<Breach> {
        let allowed = self.regions.as_ref()?;
        let outside = regions.into_iter().find(|region| !allowed.admits(region))?;
        Some(self.breach("regions", format!("{outside} is outside {}", listed(allowed.as_given()))))
    }

    fn check_cost(&self, charges: &[Charge]) -> Option<Breach> {
        let cap = self.max_cost?;
        let cost = |charge: &Charge| self.cost(charge, charge.window?.length());
        let facts = match charges.iter().map(|it| cost(it).ok_or(it)).sum::<Result<Usd, _>>() {
            Ok(total) if total <= cap => return None,
            Ok(total) => format!("{} costs about {total}, and the cap is {cap}", what(charges)),
            Err(unpriced) => format!("{}, and the cap is {cap}", unknown_cost(unpriced)),
        };
        Some(self.breach("max_cost", facts))
    }

    fn check_budget(&self, charges: &[Charge], held: &[Charge]) -> Vec<Breach> {
        let Some(budget) = self.monthly_budget else { return Vec::new() };
        let breach =
            |facts| self.breach("monthly_budget", format!("{facts}, and the budget is {budget}"));
        if let Some(undated) = charges.iter().find(|charge| charge.window.is_none()) {
            return vec![breach(unknown_cost(undated))];
        }
        let check_month = |month: NaiveDate| {
            let costs = (self.cost_in(month, charges), self.cost_in(month, held));
            let month = month.format("%Y-%m");
            Some(breach(match costs {
                (Ok(new), Ok(old)) if [new, old].into_iter().sum::<Usd>() <= budget => return None,
                (Ok(new), Ok(old)) => format!("in {month} this adds about {new} to the {old} held"),
                (Err(unpriced), _) => unknown_cost(unpriced),
                (_, Err(old)) => format!("{} is held in {month}; {}", old.name, unknown_cost(old)),
            }))
        };
        let windows = charges.iter().filter_map(|charge| charge.window);
        let months = BTreeSet::from_iter(windows.flat_map(in_months).map(|(month, _)| month));
        months.into_iter().filter_map(check_month).collect()
    }

    fn check_start(&self, start: Option<Time>, now: Time) -> Option<Breach> {
        let soonest = now + CANCEL_GRACE_NOTICE + CANCEL_GRACE;
        let start = start.filter(|start| self.cancellable && *start < soonest)?;
        let [start, soonest] = [start, soonest].map(show_time);
        let facts =
            format!("it starts at {start}, and a day to cancel takes a start after {soonest}");
        Some(self.breach("cancellable", facts))
    }

    fn check_sharing(&self, projects: &[Project]) -> Option<Breach> {
        let allowed = self.share_with.as_deref()?;
        let others = BTreeSet::from_iter(projects.iter().filter(|it| !allowed.contains(it)));
        let facts = format!("it allows {}, not {}", projects_or_none(allowed), listed(&others));
        (!others.is_empty()).then(|| self.breach("share_with", facts))
    }

    fn cost(&self, charge: &Charge, length: TimeDelta) -> Option<Usd> {
        let hardware = charge.hardware.as_ref()?;
        let model = hardware.model().to_lowercase();
        let listed = self.list_prices.get(&model).filter(|_| charge.is_calendar);
        let price = *self.prices.get(&model).or(listed)?;
        price.max(charge.stated_price.unwrap_or_default()).for_hours(hardware.count(), length)
    }

    fn breach(&self, key: &'static str, facts: String) -> Breach {
        Breach { file: self.file.clone(), key: Some(key), facts }
    }
}

/// `8x a3-ultragpu-8g for 14d`
fn what(charges: &[Charge]) -> String {
    let length = charges.iter().filter_map(|charge| charge.window).map(Window::length).sum();
    let hardware = charges.iter().find_map(|charge| charge.hardware.as_ref());
    format!("{} for {}", listed(hardware), show_duration(length))
}

fn unknown_cost(charge: &Charge) -> String {
    match charge.hardware.as_ref().filter(|_| charge.window.is_some()).map(Hardware::model) {
        Some(model) => format!("the cost is unknown, as `hardware` has no price for {model}"),
        None => "the cost is unknown, as gcap cannot price these machines".into(),
    }
}

fn projects_or_none(projects: &[Project]) -> String {
    if projects.is_empty() { "no project".into() } else { listed(projects) }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key {
            Some(key) => write!(f, "{key} in {}: {}", self.file, self.facts),
            None => write!(f, "cannot use the policy {}: {}", self.file, self.facts),
        }
    }
}
