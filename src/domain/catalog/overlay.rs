//! A catalog of the user's own, laid over the built-in one. `docs/limits.md` describes the format.
//!
//! Each entry is applied while it is read, so that a mistake is reported with its line.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use serde::{Deserialize, Deserializer};

use super::{AcceleratorSet, Catalog, GpuMachine, Offering, TpuFamilies};
use crate::domain::values::money::{Quote, Source, Usd};
use crate::domain::values::names::{MachineType, Name, Zone};
use crate::domain::values::problems::nearest;
use crate::yaml_value::{List, Text, Version, entries, filled};

const MOST_MODELS: usize = 256;
const MOST_ZONES: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overlay {
    #[serde(rename = "version")]
    _version: Text<Version>,
    hardware: Option<Overlaid>,
}

impl Overlay {
    /// `file` is what costs will name as their source.
    pub fn into_catalog(self, file: &str) -> Catalog {
        let mut catalog = self.hardware.map_or_else(Catalog::built_in, |Overlaid(catalog)| catalog);
        catalog.file = Some(file.into());
        for price in catalog.prices.own.values_mut() {
            price.source = Source::Catalog { file: file.into() };
        }
        catalog
    }
}

/// The built-in catalog, with every entry applied.
struct Overlaid(Catalog);

impl<'de> Deserialize<'de> for Overlaid {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut catalog = Catalog::built_in();
        let mut seen = BTreeSet::new();
        entries(from, |model, entry: Entry| {
            if !seen.insert(model.to_lowercase()) {
                return Err("this model is here twice".into());
            }
            if seen.len() > MOST_MODELS || entry.zones().len() > MOST_ZONES {
                return Err(format!(
                    "a catalog has at most {MOST_MODELS} models, with {MOST_ZONES} zones each"
                ));
            }
            entry.apply(model, &mut catalog)
        })?;
        Ok(Self(catalog))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(default, deserialize_with = "filled")]
    hourly_price: Option<Text<Usd>>,
    zones: Option<List<Zone>>,
    // The rest describe a new model.
    class: Option<String>,
    gpu: Option<String>,
    gpus_per_vm: Option<Text<NonZeroU16>>,
    vm_family: Option<String>,
    host_family: Option<Text<Name>>,
}

impl Entry {
    fn zones(&self) -> &[Zone] {
        self.zones.as_ref().map_or(&[], |List(zones)| zones)
    }

    fn apply(self, model: &str, catalog: &mut Catalog) -> Result<(), String> {
        let is_it = |offering: &Offering| offering.model.eq_ignore_ascii_case(model);
        let texts = [&self.class, &self.gpu, &self.vm_family];
        let describes = texts.iter().any(|text| text.is_some())
            || self.gpus_per_vm.is_some()
            || self.host_family.is_some();
        if !catalog.offerings().any(is_it) {
            self.add_model(model, catalog)?;
        } else if describes && !self.agrees_with(catalog.offerings().find(|one| is_it(one))) {
            return Err(
                "gcap knows this model as something else; give only `hourly_price` and `zones`"
                    .into(),
            );
        }
        if let Some(Text(amount)) = self.hourly_price {
            catalog
                .prices
                .own
                .insert(model.to_lowercase(), Quote { amount, source: Source::Given });
        }
        let offerings = catalog.classes.iter_mut().flat_map(|class| &mut class.offerings);
        for offering in offerings.filter(|offering| is_it(offering)) {
            for zone in self.zones() {
                if !offering.zones.contains(zone) {
                    offering.zones.push(zone.clone());
                    offering.own_zones.push(zone.clone());
                }
            }
        }
        Ok(())
    }

    /// A later gcap may know a model that the file introduced, and the file must still open then.
    fn agrees_with(&self, known: Option<&Offering>) -> bool {
        let agrees = |given: &Option<String>, known: Option<&String>| {
            given.as_ref().is_none_or(|given| {
                known.is_some_and(|known| known.eq_ignore_ascii_case(given.trim()))
            })
        };
        let gpus = known.and_then(|it| it.gpus.as_ref());
        let tpu = known.and_then(|it| it.tpu.as_ref());
        agrees(&self.gpu, gpus.map(|gpus| &gpus.name))
            && agrees(&self.vm_family, tpu.map(|tpu| &tpu.vm_family))
            && self
                .gpus_per_vm
                .as_ref()
                .is_none_or(|Text(count)| gpus.is_some_and(|it| it.count == u32::from(count.get())))
    }

    fn add_model(&self, model: &str, catalog: &mut Catalog) -> Result<(), String> {
        let lower = model.to_lowercase();
        let is_tpu = !model.contains('-');
        let known =
            nearest(&lower, catalog.offerings().map(|offering| &*offering.model)).to_owned();
        let lacks = |what| format!("a new model needs {what} (nearest known model: {known})");
        let machine_type = lower.parse::<MachineType>();
        let machine_type =
            machine_type.map_err(|_| "a model is a machine type or a TPU version")?;
        // Spot is asked about in every region, so a machine that is sold only so needs no zones.
        if let (None, None, Some(gpu), Some(Text(count))) =
            (&self.zones, &self.class, &self.gpu, &self.gpus_per_vm)
            && !is_tpu
        {
            let gpu = gpu.trim().to_uppercase();
            let count = count.get().into();
            catalog
                .spot_machines
                .insert(0, GpuMachine { machine_type, gpu, count, attached: None });
            return Ok(());
        }
        if self.zones().is_empty() {
            return Err(lacks("`zones`"));
        }
        let mut offering = Offering::new(if is_tpu { model.to_uppercase() } else { lower.clone() });
        if is_tpu {
            let vm_family =
                self.vm_family.as_ref().ok_or_else(|| lacks("`vm_family`, if it is a TPU"))?;
            let host_family = self
                .host_family
                .as_ref()
                .map_or(format!("{lower}-standard"), |Text(name)| name.to_string());
            offering.tpu =
                Some(TpuFamilies { vm_family: vm_family.trim().to_uppercase(), host_family });
        }
        offering.gpus = match (&self.gpu, &self.gpus_per_vm) {
            (Some(name), Some(Text(count))) if !is_tpu => {
                Some(AcceleratorSet { name: name.trim().to_uppercase(), count: count.get().into() })
            }
            (None, None) => None,
            _ => return Err("`gpu` and `gpus_per_vm` go together, and with a machine type".into()),
        };
        let wanted = self.class.as_deref().unwrap_or(if is_tpu { "TPU" } else { "GPU" }).trim();
        let class =
            catalog.classes.iter_mut().find(|class| class.name.eq_ignore_ascii_case(wanted));
        let class = class.filter(|class| (class.name == "TPU") == is_tpu);
        class
            .ok_or("`class` is GPU or H4D for a machine type, and TPU for a TPU")?
            .offerings
            .push(offering);
        Ok(())
    }
}
