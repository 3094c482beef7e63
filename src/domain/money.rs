//! Amounts of US dollars.

use std::fmt;
use std::str::FromStr;

use chrono::TimeDelta;

use super::hardware::Hardware;
use super::limits;

const MICROS: u64 = 1_000_000;

/// Held in millionths, so that comparing a cost with a cap is exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(u64);

impl Usd {
    pub const fn cents(cents: u64) -> Self {
        Self(cents * (MICROS / 100))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / MICROS as f64
    }

    /// Rounded up, as an estimate should be.
    pub fn whole_dollars(self) -> u64 {
        self.0.div_ceil(MICROS)
    }
}

/// The cost of a whole window, at `hourly` for each chip or VM, or else at the list price.
pub fn estimate(hardware: &Hardware, length: TimeDelta, hourly: Option<Usd>) -> Option<Usd> {
    let Usd(hourly) = hourly.or_else(|| limits::offerings(hardware).next()?.hourly_price)?;
    let seconds = u128::try_from(length.num_seconds()).ok()?;
    let micros = (u128::from(hourly) * u128::from(hardware.count())).checked_mul(seconds)?;
    micros.div_ceil(3600).try_into().ok().map(Usd)
}

impl FromStr for Usd {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_start_matches('$');
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        if whole.split(',').skip(1).any(|group| group.len() != 3) || whole.starts_with("0,") {
            return Err("a comma may only separate thousands; write cents after a point".into());
        }
        let digits = format!("{}{fraction:0<6}", whole.replace(',', ""));
        let plain = fraction.len() <= 6 && digits.bytes().all(|byte| byte.is_ascii_digit());
        let micros = digits.parse().ok().filter(|_| plain && text.contains(char::is_numeric));
        micros.map(Self).ok_or_else(|| "write US dollars, such as 25000 or 59.36".into())
    }
}

impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = self.whole_dollars().to_string();
        for at in (1..digits.len()).rev().skip(2).step_by(3) {
            digits.insert(at, ',');
        }
        write!(f, "${digits}")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_fortnight_of_h200s_costs_what_the_list_price_says() {
        let hardware = Hardware::of_machines("a3-ultragpu-8g".parse().unwrap(), 8, None);
        let cost = estimate(&hardware, TimeDelta::days(14), None).unwrap();
        assert_eq!(Ok(cost), "159559.68".parse());
        assert_eq!(cost.to_string(), "$159,560");
    }

    #[test]
    fn unclear_amounts_are_refused() {
        for text in ["", ".", "-1", "+1", "59,36", "0,125", "1e6", "NaN", "1.000.000"] {
            assert!(text.parse::<Usd>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_shown_amount_reads_back(dollars in 0..10_000_000_000_u64) {
            let amount = Usd::cents(dollars * 100);
            prop_assert_eq!(amount.to_string().parse(), Ok(amount));
        }
    }
}
