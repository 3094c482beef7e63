//! The names that people give to a slice of TPUs, such as `v6e-8`. The number in a name counts
//! cores, and some generations have two cores to a chip.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::series::Series;
use crate::domain::values::problems::listed;

#[derive(Clone, Debug, PartialEq)]
pub struct TpuName {
    /// The TPU version, as the catalog spells it.
    pub version: String,
    pub chips: u32,
}

impl FromStr for TpuName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let (generation, number) = text.split_once(['-', '_', ' ']).unwrap_or((&text, ""));
        let tpus = Series::all().iter().filter_map(|series| Some((series, series.tpu.as_ref()?)));
        let known = tpus.clone().find(|(series, _)| {
            series.name.eq_ignore_ascii_case(generation)
                || series.xpk.as_ref().is_some_and(|xpk| xpk.name == generation)
        });
        let Some((Series { name: version, .. }, tpu)) = known else {
            let names = BTreeSet::from_iter(tpus.map(|(series, _)| series.name.to_lowercase()));
            let generations = listed(names);
            return Err(format!("write a name such as v6e-8; the generations are {generations}"));
        };
        match number.trim().parse::<u32>() {
            Ok(cores) if cores % tpu.cores == 0 => {
                Ok(Self { version: version.clone(), chips: cores / tpu.cores })
            }
            Ok(_) => Err(format!("{generation} counts cores, {} to a chip", tpu.cores)),
            Err(_) => {
                Err(format!("add a count, as in {generation}-8, or give --tpu-version={version}"))
            }
        }
    }
}

impl fmt::Display for TpuName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cores = Series::of_tpus(&self.version).tpu.as_ref().map_or(1, |tpu| tpu.cores);
        write!(f, "{}-{}", self.version.to_lowercase(), u64::from(self.chips) * u64::from(cores))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_name_that_is_read_reads_back_the_same(
            text in " ?(v6e|V5P|v5e|v5litepod|TPU7x|v4|.{0,3})[-_ ]?[0-9]{0,11}.?",
        ) {
            if let Ok(name) = text.parse::<TpuName>() {
                prop_assert_eq!(name.to_string().parse(), Ok(name));
            }
        }
    }
}
