//! `--hourly-price`: one amount, or one for each model.

use std::fmt;
use std::str::FromStr;

use crate::domain::money::{Quote, Source, Usd};
use crate::domain::need::Alternative;
use crate::domain::problems::{Field, Problems, listed};

#[derive(Clone)]
pub enum Prices {
    Bare(Usd),
    ByModel(Vec<(String, Usd)>),
}

impl FromStr for Prices {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains('=') {
            return text.parse().map(Self::Bare);
        }
        let price = |(model, amount): (String, String)| Ok((model, amount.parse()?));
        let pairs: super::values::Pairs = text.parse()?;
        pairs.0.into_iter().map(price).collect::<Result<_, _>>().map(Self::ByModel)
    }
}

impl Prices {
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
