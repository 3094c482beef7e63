//! The one place where a price is resolved. Tables, prompts, caps, plans and `spend` all use it.
//!
//! A price that the user gives replaces the list price. A policy sets a floor under the user's
//! price, so that no run can loosen the policy's rules. The floor is the policy's own price or, if
//! the policy has none but limits a cost, the list price. The highest of the user's price and the
//! floors counts, and where there is none of them the list price does.

use std::collections::BTreeMap;

use super::hardware::Hardware;
use crate::domain::values::choice::Mode;
use crate::domain::values::money::{Quote, Source, Usd};

/// The known prices. Each is for an hour of one item, and is kept under the item's key in lower
/// case. A key is a model, an accelerator type, `templates/NAME` or `requests/NAME`.
#[derive(Clone, Default)]
pub struct PriceList {
    /// Google's list prices, which apply only in calendar mode.
    pub list: BTreeMap<String, Quote>,
    /// The prices in the user's own catalog, which apply only in calendar mode.
    pub own: BTreeMap<String, Quote>,
    pub contracts: Vec<Contract>,
}

/// What one policy says of prices.
#[derive(Clone, PartialEq)]
pub struct Contract {
    pub file: String,
    pub prices: BTreeMap<String, Usd>,
    /// True if the policy has a cap or a budget.
    pub limits_cost: bool,
}

/// What one VM or chip is billed for.
pub struct Unit {
    /// The key of each item that is billed, with how many of that item the unit has.
    pub items: Vec<(String, u32)>,
    pub mode: Mode,
}

/// Why a cost is unknown: these keys need a price under a policy's `hardware`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unpriced {
    pub keys: Vec<String>,
    /// The file of the policy that needs the cost and lacks the prices, if there is such a policy.
    pub file: Option<String>,
}

impl Unit {
    pub fn in_calendar_mode(hardware: &Hardware) -> Self {
        Self { items: vec![(hardware.model().into(), 1)], mode: Mode::Calendar }
    }
}

impl PriceList {
    /// The hourly price of one VM or chip in calendar mode. `given` is the user's price from a flag
    /// or a plan, and takes the place of the one in the user's catalog.
    pub fn of_model(&self, model: &str, given: Option<Quote>) -> Option<Quote> {
        self.of_item(model, Mode::Calendar, given)
    }

    /// The hourly price of all the unit's items together, or `None` if any is unknown. `given` is
    /// the user's price for the whole unit.
    pub fn of_unit(&self, unit: &Unit, given: Option<Quote>) -> Option<Quote> {
        let items = unit.items.iter();
        let Some(given) = given else {
            let prices =
                items.map(|(key, count)| self.of_item(key, unit.mode, None)?.times(*count));
            return sum(prices.collect::<Option<_>>()?);
        };
        let floors = items.filter_map(|(key, count)| self.floor(key, unit.mode)?.times(*count));
        higher(Some(given), sum(floors.collect()))
    }

    /// The amount of `price` for a cap or a budget to count. Fails if there is no price, or if a
    /// policy that limits a cost has no floor for one of the unit's items. The user's price alone
    /// is not enough for such a policy, since it could be too low.
    pub fn counted(&self, unit: &Unit, price: Option<&Quote>) -> Result<Usd, Unpriced> {
        let lacking = |is_known: &dyn Fn(&str) -> bool| {
            Vec::from_iter(unit.items.iter().map(|(key, _)| key.clone()).filter(|it| !is_known(it)))
        };
        for contract in self.contracts.iter().filter(|contract| contract.limits_cost) {
            let keys = lacking(&|key| self.least(contract, key, unit.mode).is_some());
            if !keys.is_empty() {
                return Err(Unpriced { keys, file: Some(contract.file.clone()) });
            }
        }
        price.map(|price| price.amount).ok_or_else(|| Unpriced {
            keys: lacking(&|key| self.of_item(key, unit.mode, None).is_some()),
            file: None,
        })
    }

    pub fn listed(&self, model: &str) -> Option<&Quote> {
        self.list.get(&model.to_lowercase())
    }

    fn of_item(&self, key: &str, mode: Mode, given: Option<Quote>) -> Option<Quote> {
        if mode != Mode::Calendar {
            return higher(given, self.floor(key, mode));
        }
        let users = given.or_else(|| self.own.get(&key.to_lowercase()).cloned());
        higher(users, self.floor(key, mode)).or_else(|| self.listed(key).cloned())
    }

    /// The highest floor that any policy sets under the price of an item.
    fn floor(&self, key: &str, mode: Mode) -> Option<Quote> {
        let floors = self.contracts.iter().filter_map(|it| self.least(it, key, mode));
        floors.max_by_key(|price| price.amount)
    }

    /// The floor that one policy sets under the price of an item.
    fn least(&self, contract: &Contract, key: &str, mode: Mode) -> Option<Quote> {
        let source = || Source::Policy { file: contract.file.clone() };
        match contract.prices.get(&key.to_lowercase()) {
            Some(&amount) => Some(Quote { amount, source: source() }),
            None if mode == Mode::Calendar && contract.limits_cost => self.listed(key).cloned(),
            None => None,
        }
    }
}

/// Of equal prices this gives the floor, which is a policy's.
fn higher(users: Option<Quote>, floor: Option<Quote>) -> Option<Quote> {
    users.into_iter().chain(floor).max_by_key(|price| price.amount)
}

/// The sum names the source of the first price.
fn sum(prices: Vec<Quote>) -> Option<Quote> {
    let amount = prices.iter().map(|price| price.amount).sum();
    Some(Quote { amount, ..prices.into_iter().next()? })
}

impl Unpriced {
    /// Adds the keys of `other`, and keeps the file of `self`.
    pub fn and(mut self, other: Self) -> Self {
        self.keys.extend(other.keys);
        self.keys.sort();
        self.keys.dedup();
        self
    }

    /// Tells the user which prices to add to a policy, in YAML that can be pasted.
    pub fn remedy(&self) -> String {
        let entries = self.keys.iter().map(|key| format!("{key}: {{hourly_price: USD}}"));
        let file = self.file.as_deref();
        let entries = Vec::from_iter(entries).join(", ");
        format!("give a price in {}: hardware: {{{entries}}}", file.unwrap_or("a policy"))
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::domain::catalog::Catalog;

    #[test]
    fn a_fortnight_of_h200s_costs_what_the_list_price_says() {
        let catalog = Catalog::built_in();
        let hardware = catalog.machines("a3-ultragpu-8g".parse().unwrap(), 8, None);
        let price = catalog.hourly_price(&hardware).unwrap();
        let cost = price.for_hours(8, TimeDelta::days(14)).unwrap().amount;
        assert_eq!(Ok(cost), "159559.68".parse());
        assert_eq!(cost.to_string(), "$159,560");
    }

    #[test]
    fn the_price_is_the_highest_of_each_policys_and_the_users() {
        let usd = |dollars: f64| Usd::try_from(dollars).unwrap();
        let policy = |price: Option<f64>, limits_cost| Contract {
            file: String::new(),
            prices: price.map(|price| ("v6e".into(), usd(price))).into_iter().collect(),
            limits_cost,
        };
        for (contracts, given, expected) in [
            (vec![], None, 1.89),
            (vec![], Some(1.0), 1.0),
            (vec![policy(None, false)], Some(1.0), 1.0),
            (vec![policy(None, true)], Some(1.0), 1.89),
            (vec![policy(Some(1.5), false)], None, 1.5),
            (vec![policy(Some(1.5), false)], Some(1.0), 1.5),
            (vec![policy(Some(1.5), true)], Some(1.7), 1.7),
            (vec![policy(Some(3.0), true), policy(Some(1.5), true)], None, 3.0),
            (vec![policy(None, true), policy(Some(1.5), true)], None, 1.89),
        ] {
            let prices = PriceList { contracts, ..Catalog::built_in().prices };
            let given = given.map(|given| Quote { amount: usd(given), source: Source::Given });
            let unit = Unit { items: vec![("V6E".into(), 1)], mode: Mode::Calendar };
            assert_eq!(prices.of_unit(&unit, given.clone()).unwrap().amount, usd(expected));
            assert_eq!(prices.of_model("V6E", given).unwrap().amount, usd(expected));
        }
    }
}
