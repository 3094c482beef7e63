//! A catalog of the user's own, laid over the built-in one. `docs/limits.md` describes the format.
//!
//! Each entry is applied as it is read, so that a mistake gets its own line.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::{AcceleratorSet, Catalog, GpuMachine, Offering, TpuFamilies};
use crate::domain::values::money::{Quote, Source, Usd};
use crate::domain::values::names::{MachineType, Name, Zone};
use crate::domain::values::problems::nearest;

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

struct Version;

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (text.parse() == Ok(1.0))
            .then_some(Self)
            .ok_or_else(|| format!("this gcap reads version 1, not {text}"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(default, deserialize_with = "present")]
    hourly_price: Option<Text<Usd>>,
    zones: Option<Vec<Text<Zone>>>,
    // The rest describe a new model.
    class: Option<String>,
    gpu: Option<String>,
    gpus_per_vm: Option<Text<std::num::NonZeroU16>>,
    vm_family: Option<String>,
    host_family: Option<Text<Name>>,
}

/// A price that is left empty, as by a template, must not pass for one that is left out.
fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Text<Usd>>, D::Error> {
    Text::deserialize(from).map(Some)
}

impl Entry {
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
            for Text(zone) in self.zones.iter().flatten() {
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
        if self.zones.as_ref().is_none_or(Vec::is_empty) {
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

/// The built-in catalog, with every entry applied.
struct Overlaid(Catalog);

impl<'de> Deserialize<'de> for Overlaid {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Catalog::built_in()))
    }
}

impl<'de> Visitor<'de> for Overlaid {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an entry for each model")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut models: A) -> Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some(model) = models.next_key::<String>()? {
            let is_repeat = !seen.insert(model.trim().to_lowercase());
            let is_too_many = seen.len() > MOST_MODELS;
            models.next_value_seed(Model {
                name: model.trim(),
                is_repeat,
                is_too_many,
                catalog: &mut self.0,
            })?;
        }
        Ok(self)
    }
}

const MOST_MODELS: usize = 256;
const MOST_ZONES: usize = 256;

struct Model<'a> {
    name: &'a str,
    is_repeat: bool,
    is_too_many: bool,
    catalog: &'a mut Catalog,
}

impl<'de> DeserializeSeed<'de> for Model<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Model<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("keys such as hourly_price and zones")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<(), A::Error> {
        let entry = Entry::deserialize(MapAccessDeserializer::new(fields))?;
        let applied = if self.is_repeat {
            Err("this model is here twice".into())
        } else if self.is_too_many
            || entry.zones.as_ref().is_some_and(|zones| zones.len() > MOST_ZONES)
        {
            Err(format!("a catalog has at most {MOST_MODELS} models, with {MOST_ZONES} zones each"))
        } else {
            entry.apply(self.name, self.catalog)
        };
        applied.map_err(de::Error::custom)
    }
}

/// A value that is read from its text, whether or not that is quoted.
struct Text<T>(T);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(Text(PhantomData))
    }
}

impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for Text<PhantomData<T>> {
    type Value = Text<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Text<T>, E> {
        if text.trim().is_empty() {
            return Err(E::custom("the value is empty"));
        }
        text.trim().parse().map(Text).map_err(E::custom)
    }
}
