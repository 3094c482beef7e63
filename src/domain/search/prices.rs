//! The prices that `--hourly-price` gives, and checks for the mistakes in them that would let a
//! purchase past a cap.

use super::need::Alternative;
use crate::domain::catalog::Catalog;
use crate::domain::values::money::{Quote, Source, Usd};
use crate::domain::values::problems::{Field, Problems, listed};

/// Each price is for an hour of one VM or chip.
#[derive(Clone, Default)]
pub struct Prices {
    /// A price that names no model. It stands for every model that `by_model` leaves out.
    pub bare: Option<Usd>,
    pub by_model: Vec<(String, Usd)>,
}

impl Prices {
    /// Merges the prices of repeated flags. Of two prices for one thing, the later counts.
    pub fn together(flags: &[Self]) -> Self {
        Self {
            bare: flags.iter().rev().find_map(|flag| flag.bare),
            by_model: flags.iter().flat_map(|flag| flag.by_model.clone()).collect(),
        }
    }

    /// Refuses a bare price that looks like the price of one GPU. A bare price is for a whole VM,
    /// which a user who counts in GPUs easily overlooks.
    pub fn refuse_price_of_gpu(
        &self,
        alternatives: &[Alternative],
        catalog: &Catalog,
        problems: &mut Problems,
    ) {
        let Some(amount) = self.bare else { return };
        for one in alternatives {
            let list = catalog.prices.listed(one.hardware.model());
            let Some((list, gpus)) = list.zip(one.accelerators.as_ref()) else { continue };
            let for_vm = amount.dollars() * f64::from(gpus.count);
            if gpus.count > 2 && (0.5..=2.0).contains(&(for_vm / list.amount.dollars())) {
                let model = one.hardware.model();
                let count = gpus.count;
                let name = &gpus.name;
                let rule = format!(
                    "this is for a VM of {count} {name}, not for one GPU; write {model}={for_vm:.2}"
                );
                problems.refuse(Field::HourlyPrice.with(amount.dollars()), rule);
            }
        }
    }

    /// Sets the hourly price of each alternative that a price was given for, but never below the
    /// price that a policy counts. A price for a model that is no alternative is refused.
    pub fn apply(
        &self,
        alternatives: &mut [Alternative],
        catalog: &Catalog,
        problems: &mut Problems,
    ) {
        let is_of =
            |one: &Alternative, model: &str| one.hardware.model().eq_ignore_ascii_case(model);
        for (model, _) in &self.by_model {
            if !alternatives.iter().any(|one| is_of(one, model)) {
                let models = listed(alternatives.iter().map(|one| one.hardware.model()));
                problems.refuse(
                    Field::HourlyPrice.with(model),
                    format!("the models here are {models}"),
                );
            }
        }
        // A price that was meant for the cheapest must not slip the dearest past the cap.
        let bare_only_raises = alternatives.len() > 1;
        if let Some(amount) = self.bare.filter(|_| bare_only_raises) {
            let rule = "one price for several models lowers no known price; write MODEL=USD,...";
            problems.warn(Field::HourlyPrice.with(amount.dollars()), rule);
        }
        for one in alternatives {
            let named = self.by_model.iter().rev().find(|(model, _)| is_of(one, model));
            let known = one.hourly_price.as_ref().map(|price| price.amount);
            let bare = self.bare.filter(|bare| !bare_only_raises || known < Some(*bare));
            let Some(amount) = named.map(|(_, amount)| *amount).or(bare) else { continue };
            let model = one.hardware.model();
            let given = Quote { amount, source: Source::Given };
            one.hourly_price = catalog.prices.of_model(model, Some(given));
            if let Some(least) = one.hourly_price.as_ref().filter(|least| least.amount > amount) {
                let rule = format!("the policy counts {model} at ${:.2}", least.amount.dollars());
                problems.warn(Field::HourlyPrice.with(amount.dollars()), rule);
            }
        }
    }
}

/// Warns if the alternative's price is under half the list price. A price from a policy earns no
/// warning, since it comes from a contract and not from a slip of the user's.
pub fn warn_if_low(one: &Alternative, catalog: &Catalog, problems: &mut Problems) {
    let prices = one.hourly_price.as_ref().zip(catalog.prices.listed(one.hardware.model()));
    if let Some((price, list)) = prices
        && !matches!(price.source, Source::Policy { .. })
        && price.amount.times(2).is_some_and(|twice| twice < list.amount)
    {
        let price = price.amount.dollars();
        let list = list.amount.dollars();
        let rule = format!("${price:.2} an hour is under half the list price, ${list:.2}");
        problems.warn(one.hardware.model(), rule);
    }
}
