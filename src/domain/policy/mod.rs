//! A company's rules for purchases. `docs/policy.md` describes the file that holds them.
//!
//! A **policy** is the rules of one file, and every policy that is in force binds. A **proposal**
//! is what a change would commit a project to, and a **charge** is what one request is billed for.
//! A **breach** is one reason to forbid a proposal.
//! The **cap** (`max_cost`) limits the cost of one booking, and the **budget** (`monthly_budget`)
//! limits a project's cost in each month. A **contract** is what one policy says about prices.
//!
//! [`Policies::check`] applies every policy to a proposal. It is asked about three things: what a
//! search may offer, a booking as a whole, and each change before it is sent.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | The policies, the check of each rule, and the breaches that result |
//! | [`budget`] | The starts that a budget allows, to which a search keeps |
//! | [`proposal`] | A proposal and its charges |

pub mod budget;
pub mod proposal;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use chrono::{NaiveDate, TimeDelta};

use self::proposal::{Charge, Proposal};
use super::catalog::limits::{CANCEL_GRACE, CANCEL_GRACE_NOTICE};
use super::catalog::price_list::{Contract, Unpriced};
use super::catalog::scope::Scope;
use super::compute::sharing::SharedProject;
use super::values::money::Usd;
use super::values::months::{in_months, month_from};
use super::values::names::{Project, Region};
use super::values::problems::listed;
use super::values::time::{Time, Window, show_duration, show_time};

/// Every policy that is in force.
#[derive(Clone, Default)]
pub struct Policies {
    pub readable: Vec<Policy>,
    /// The breaches that forbid every proposal. A file that cannot be read is one, since its rules
    /// might forbid anything. [`Self::forbidding_changes_since`] adds others.
    pub broken: Vec<Breach>,
}

/// Whatever goes through the rules takes this apart without `..`, so that a new one cannot be
/// left out.
#[derive(Clone)]
pub struct Policy {
    pub file: String,
    pub regions: Option<Scope>,
    pub max_cost: Option<Usd>,
    pub monthly_budget: Option<Usd>,
    /// True if every purchase must leave a day in which to cancel.
    pub cancellable: bool,
    /// The projects that may be shared with. `None` allows any, and an empty list allows none.
    pub share_with: Option<Vec<Project>>,
    /// Where runs must take the lock that lets only one buy at a time, written as for `--lock`.
    pub lock: Option<String>,
    /// The file's `hardware`: the hourly price of one item, such as a VM or a chip, under the
    /// item's name in lower case.
    pub prices: BTreeMap<String, Usd>,
}

/// The key of a rule in a policy's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Cancellable,
    Hardware,
    Lock,
    MaxCost,
    MonthlyBudget,
    Regions,
    ShareWith,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Breach {
    pub file: String,
    /// The key of the rule that is breached, or `None` if the file itself is at fault.
    pub key: Option<Key>,
    pub facts: String,
    /// The prices that a policy must have for the cost to be known.
    pub unpriced: Option<Unpriced>,
}

impl Policies {
    pub fn is_empty(&self) -> bool {
        self.readable.is_empty() && self.broken.is_empty()
    }

    /// These freshly read policies, for a run that began under `earlier`. A lock or a contract that
    /// is new since then is added to `broken`, which forbids everything: the run cannot honour a
    /// lock that it did not know of, nor prices other than those that it has shown.
    pub fn forbidding_changes_since(mut self, earlier: &Self) -> Self {
        let facts = "it has changed since this run began; run it again";
        for policy in &self.readable {
            if policy.lock.is_some() && !earlier.any(|old| old.lock == policy.lock) {
                self.broken.push(policy.breach(Key::Lock, facts.into()));
            }
            if policy.contract().is_some()
                && !earlier.any(|old| old.contract() == policy.contract())
            {
                self.broken.push(policy.breach(Key::Hardware, facts.into()));
            }
        }
        self
    }

    /// These policies without `broken`. A search only reads, so a broken policy does not stop it.
    pub fn for_search(&self) -> Self {
        Self { readable: self.readable.clone(), broken: Vec::new() }
    }

    pub fn contracts(&self) -> Vec<Contract> {
        self.readable.iter().filter_map(Policy::contract).collect()
    }

    pub fn have_budget(&self) -> bool {
        self.lowest_budget().is_some()
    }

    /// The budget that binds, with its file.
    pub fn lowest_budget(&self) -> Option<(Usd, &str)> {
        self.readable.iter().filter_map(|it| Some((it.monthly_budget?, &*it.file))).min()
    }

    fn any(&self, is_such: impl Fn(&Policy) -> bool) -> bool {
        self.readable.iter().any(is_such)
    }

    /// Every breach of every policy by `proposal`, sorted and without repeats. `held` has the
    /// charges of the project's other billed requests. If `held` is `None`, no budget is checked.
    pub fn check(&self, proposal: &Proposal, held: Option<&[Charge]>, now: Time) -> Vec<Breach> {
        let breaches = self.readable.iter().flat_map(|policy| policy.check(proposal, held, now));
        let all = BTreeSet::from_iter(breaches.chain(self.broken.iter().cloned()));
        all.into_iter().collect()
    }

    /// The first rule that forbids this region, if any does.
    pub fn check_region(&self, region: &Region) -> Option<Breach> {
        let regions = std::slice::from_ref(region);
        self.readable.iter().find_map(|it| it.check_regions(it.regions.as_ref()?, regions))
    }
}

impl Policy {
    /// The key and value of each rule that this policy sets, as text to show.
    pub fn rules(&self) -> Vec<(&'static str, String)> {
        let Self {
            file: _,
            regions,
            max_cost,
            monthly_budget,
            cancellable,
            share_with,
            lock,
            prices,
        } = self;
        let price = |(model, price): (&String, &Usd)| format!("{model} at ${:.2}", price.dollars());
        let rules = [
            (Key::Regions, regions.as_ref().map(|scope| listed(scope.as_given()))),
            (Key::MaxCost, max_cost.map(|cap| cap.to_string())),
            (Key::MonthlyBudget, monthly_budget.map(|budget| budget.to_string())),
            (Key::Cancellable, cancellable.then(|| "true".into())),
            (Key::ShareWith, share_with.as_deref().map(projects_or_none)),
            (Key::Lock, lock.clone()),
            (Key::Hardware, (!prices.is_empty()).then(|| listed(prices.iter().map(price)))),
        ];
        rules.into_iter().filter_map(|(key, value)| Some((key.name(), value?))).collect()
    }

    fn contract(&self) -> Option<Contract> {
        let limits_cost = self.max_cost.is_some() || self.monthly_budget.is_some();
        let contract =
            Contract { file: self.file.clone(), prices: self.prices.clone(), limits_cost };
        (limits_cost || !self.prices.is_empty()).then_some(contract)
    }

    fn check(&self, proposal: &Proposal, held: Option<&[Charge]>, now: Time) -> Vec<Breach> {
        // The lock and the prices forbid nothing by themselves.
        let Self {
            file: _,
            regions,
            max_cost,
            monthly_budget,
            cancellable,
            share_with,
            lock: _,
            prices: _,
        } = self;
        let mut breaches = Vec::new();
        if let Some(allowed) = regions {
            breaches.extend(self.check_regions(allowed, &proposal.regions));
        }
        if let Some(cap) = max_cost {
            breaches.extend(self.check_cost(*cap, &proposal.charges));
        }
        if let (Some(budget), Some(held)) = (monthly_budget, held) {
            breaches.extend(self.check_budget(*budget, &proposal.charges, held));
        }
        if *cancellable {
            breaches.extend(self.check_start(proposal.start, now));
        }
        if let Some(allowed) = share_with {
            breaches.extend(self.check_sharing(allowed, &proposal.shared_with));
        }
        breaches
    }

    fn check_regions(&self, allowed: &Scope, regions: &[Region]) -> Option<Breach> {
        let outside = regions.iter().find(|region| !allowed.admits(region))?;
        Some(
            self.breach(
                Key::Regions,
                format!("{outside} is outside {}", listed(allowed.as_given())),
            ),
        )
    }

    fn check_cost(&self, cap: Usd, charges: &[Charge]) -> Option<Breach> {
        let breach =
            |facts: &str| self.breach(Key::MaxCost, format!("{facts}, and the cap is {cap}"));
        let Some(windows) = windows(charges) else { return Some(breach(UNDATED)) };
        let costs = charges.iter().zip(&windows).map(|(it, window)| it.cost_of(window.length()));
        match costs.sum::<Result<Usd, _>>() {
            Ok(total) if total <= cap => None,
            Ok(total) => {
                let length: TimeDelta = windows.into_iter().map(Window::length).sum();
                let what = &charges[0].what;
                let length = show_duration(length);
                Some(breach(&format!("{what} for {length} costs about {total}")))
            }
            Err(unpriced) => Some(breach(&unknown_cost(unpriced)).mended_by(unpriced)),
        }
    }

    fn check_budget(&self, budget: Usd, charges: &[Charge], held: &[Charge]) -> Vec<Breach> {
        let breach = |facts: &str| {
            self.breach(Key::MonthlyBudget, format!("{facts}, and the budget is {budget}"))
        };
        let Some(windows) = windows(charges) else { return vec![breach(UNDATED)] };
        let check_month = |first_day: NaiveDate| {
            let month = first_day.format("%Y-%m");
            Some(match (cost_in(first_day, charges), cost_in(first_day, held)) {
                (Ok(new), Ok(old)) if [new, old].into_iter().sum::<Usd>() <= budget => return None,
                (Ok(new), Ok(old)) => {
                    breach(&format!("in {month} this adds about {new} to the {old} held"))
                }
                (Err((_, unpriced)), _) => breach(&unknown_cost(unpriced)).mended_by(unpriced),
                (_, Err((name, unpriced))) => {
                    let facts = format!("{name} is held in {month}; {}", unknown_cost(unpriced));
                    breach(&facts).mended_by(unpriced)
                }
            })
        };
        let months = BTreeSet::from_iter(windows.into_iter().flat_map(in_months).map(|it| it.0));
        months.into_iter().filter_map(check_month).collect()
    }

    /// Checks the rule `cancellable`: the start must be far enough off to leave the whole grace
    /// period in which to cancel.
    fn check_start(&self, start: Option<Time>, now: Time) -> Option<Breach> {
        let soonest = now + CANCEL_GRACE_NOTICE + CANCEL_GRACE;
        let start = start.filter(|start| *start < soonest)?;
        let [start, soonest] = [start, soonest].map(show_time);
        let facts =
            format!("it starts at {start}, and a day to cancel takes a start after {soonest}");
        Some(self.breach(Key::Cancellable, facts))
    }

    fn check_sharing(&self, allowed: &[Project], projects: &[SharedProject]) -> Option<Breach> {
        let others = projects.iter().filter(|shared| !allowed.iter().any(|it| shared.is(it)));
        let others = BTreeSet::from_iter(others.map(ToString::to_string));
        let facts = format!("it allows {}, not {}", projects_or_none(allowed), listed(&others));
        (!others.is_empty()).then(|| self.breach(Key::ShareWith, facts))
    }

    fn breach(&self, key: Key, facts: String) -> Breach {
        Breach { file: self.file.clone(), key: Some(key), facts, unpriced: None }
    }
}

impl Key {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cancellable => "cancellable",
            Self::Hardware => "hardware",
            Self::Lock => "lock",
            Self::MaxCost => "max_cost",
            Self::MonthlyBudget => "monthly_budget",
            Self::Regions => "regions",
            Self::ShareWith => "share_with",
        }
    }
}

impl Breach {
    /// The breach for a policy file that cannot be read.
    pub fn of_file(file: String, facts: String) -> Self {
        Self { file, key: None, facts, unpriced: None }
    }

    fn mended_by(self, unpriced: &Unpriced) -> Self {
        Self { unpriced: Some(unpriced.clone()), ..self }
    }
}

/// What `charges` cost in the month that begins on `first_day`. A charge whose dates are unknown
/// counts for the whole month. Fails with the name of the first charge in that month that has no
/// price, and with the prices that it lacks.
pub fn cost_in(first_day: NaiveDate, charges: &[Charge]) -> Result<Usd, (&str, &Unpriced)> {
    let in_month = |charge: &Charge| {
        let month = month_from(first_day)?;
        let window = charge.window.unwrap_or(month);
        let length = window.end.min(month.end) - window.start.max(month.start);
        (length > TimeDelta::zero()).then_some(length)
    };
    let billed = charges.iter().filter_map(|charge| Some((charge, in_month(charge)?)));
    billed.map(|(it, length)| it.cost_of(length).map_err(|why| (&*it.name, why))).sum()
}

const UNDATED: &str = "the cost is unknown until --start-time and --duration give the dates";

/// The window of each charge, or `None` if any is unknown.
fn windows(charges: &[Charge]) -> Option<Vec<Window>> {
    charges.iter().map(|charge| charge.window).collect()
}

fn unknown_cost(unpriced: &Unpriced) -> String {
    format!("the cost is unknown, as `hardware` has no price for {}", listed(&unpriced.keys))
}

fn projects_or_none(projects: &[Project]) -> String {
    if projects.is_empty() { "no project".into() } else { listed(projects) }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key {
            Some(key) => write!(f, "{} in {}: {}", key.name(), self.file, self.facts),
            None => write!(f, "cannot use the policy {}: {}", self.file, self.facts),
        }
    }
}
