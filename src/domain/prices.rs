//! Prices that are given for one run, and the slips that would let a purchase past a cap.

use std::fmt;

use super::catalog::Catalog;
use super::money::{Quote, Source, Usd};
use super::need::Alternative;
use super::problems::{Field, Problems, listed};

#[derive(Clone)]
pub enum Prices {
    Bare(Usd),
    ByModel(Vec<(String, Usd)>),
}

impl Prices {
    /// A bare price beside GPUs is for a VM, and is easily given for one GPU.
    pub fn refuse_price_of_gpu(
        &self,
        alternatives: &[Alternative],
        catalog: &Catalog,
        problems: &mut Problems,
    ) {
        let Self::Bare(amount) = self else { return };
        for one in alternatives {
            let list = catalog.list_price(&one.hardware);
            let Some((list, gpus)) = list.zip(one.accelerators.as_ref()) else { continue };
            let for_vm = amount.dollars() * f64::from(gpus.count);
            if gpus.count > 2 && (0.5..=2.0).contains(&(for_vm / list.dollars())) {
                let (model, count, name) = (one.hardware.model(), gpus.count, &gpus.name);
                let rule = format!(
                    "this is for a VM of {count} {name}, not for one GPU; write {model}={for_vm:.2}"
                );
                problems.refuse(Field::HourlyPrice.with(self), rule);
            }
        }
    }

    pub fn apply(&self, alternatives: &mut [Alternative], problems: &mut Problems) {
        let given = |amount| Some(Quote { amount, source: Source::Given });
        let models = listed(alternatives.iter().map(|one| one.hardware.model()));
        match (self, alternatives) {
            (Self::Bare(amount), [only]) => only.hourly_price = given(*amount),
            // A price that was meant for the cheapest must not slip the dearest past the cap.
            (Self::Bare(amount), several) => {
                let rule =
                    "one price for several models lowers no known price; write MODEL=USD,...";
                problems.warn(Field::HourlyPrice.with(self), rule);
                for one in several {
                    if one.hourly_price.as_ref().is_none_or(|known| known.amount < *amount) {
                        one.hourly_price = given(*amount);
                    }
                }
            }
            (Self::ByModel(prices), alternatives) => {
                for (model, amount) in prices {
                    match alternatives
                        .iter_mut()
                        .find(|one| one.hardware.model().eq_ignore_ascii_case(model))
                    {
                        Some(one) => one.hourly_price = given(*amount),
                        None => problems.refuse(
                            Field::HourlyPrice.with(model),
                            format!("the models here are {models}"),
                        ),
                    }
                }
            }
        }
    }
}

pub fn warn_if_low(one: &Alternative, catalog: &Catalog, problems: &mut Problems) {
    let prices = one.hourly_price.as_ref().zip(catalog.list_price(&one.hardware));
    if let Some((price, list)) = prices
        && price.amount.times(2).is_some_and(|twice| twice < list)
    {
        let (price, list) = (price.amount.dollars(), list.dollars());
        let rule = format!("${price:.2} an hour is under half the list price, ${list:.2}");
        problems.warn(one.hardware.model(), rule);
    }
}

impl fmt::Display for Prices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bare(amount) => amount.dollars().fmt(f),
            Self::ByModel(prices) => {
                let pairs =
                    prices.iter().map(|(model, amount)| format!("{model}={}", amount.dollars()));
                f.write_str(&pairs.collect::<Vec<_>>().join(","))
            }
        }
    }
}
