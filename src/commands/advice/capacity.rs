//! `advice capacity`

use std::collections::BTreeMap;

use chrono::TimeDelta;
use clap::{ArgGroup, Args};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::api::{Advice, Call};
use crate::cli::flags::hardware::{SpotAttachmentFlags, accelerator_type};
use crate::cli::flags::values::{List, Pairs, choice, count};
use crate::commands::Examples;
use crate::context::Context;
use crate::domain::search::spot::{Question, Selection};
use crate::domain::values::choice::{Provisioning, Shape};
use crate::domain::values::names::Zone;
use crate::domain::values::problems::{Field, Problems, listed};
use crate::domain::values::time::parse_duration;
use crate::error::Result;
use crate::yaml_file;

const EXAMPLES: &str = "\
Examples:
  gcap advice capacity --provisioning-model=SPOT --size=100 \\
    --instance-selection-machine-types=n2-standard-2,n2-standard-4 \\
    --region=us-central1 --target-distribution-shape=ANY
  gcap advice capacity --provisioning-model=SPOT --size=4 \\
    --instance-selection-machine-types=n1-standard-8 \\
    --accelerator=type=nvidia-tesla-t4,count=2 \\
    --zones=us-central1-a --target-distribution-shape=ANY_SINGLE_ZONE

`gcap spot` compares regions.";

#[derive(Args)]
#[command(examples = EXAMPLES, group = ArgGroup::new("machines").required(true).multiple(true))]
pub struct Capacity {
    /// How the VMs are obtained
    #[arg(long, value_name = "MODEL", value_parser = choice::<Provisioning>())]
    provisioning_model: Provisioning,
    /// How many VMs
    #[arg(long, value_name = "N", value_parser = count)]
    size: u32,
    /// How they may be spread over zones
    #[arg(long, value_name = "SHAPE", value_parser = choice::<Shape>())]
    target_distribution_shape: Shape,
    /// Up to five machine types, of which any will do
    #[arg(long, value_name = "TYPE,...", group = "machines")]
    instance_selection_machine_types: Option<List>,
    /// The same as a named selection, with accelerator-type, accelerator-count or rank if wanted;
    /// may be repeated
    #[arg(long, value_name = "name=NAME,machine-type=TYPE,...", group = "machines")]
    #[arg(value_parser = selection)]
    instance_selection: Vec<Typed>,
    /// The whole policy, as JSON, or in a JSON or YAML file
    #[arg(
        long, value_name = "POLICY", group = "machines", value_parser = policy,
        conflicts_with_all = ["instance_selection", "instance_selection_machine_types"],
    )]
    instance_flexibility_policy: Option<Policy>,
    /// The region to ask
    #[arg(long)]
    region: Option<String>,
    /// Only these zones, all in one region
    #[arg(long, value_name = "ZONE,...")]
    zones: Option<List>,
    /// How long Flex-start VMs are to run
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_run_duration: Option<TimeDelta>,
    /// How the accelerators are linked, such as 2x2
    #[arg(long, value_name = "TOPOLOGY")]
    accelerator_topology: Option<String>,
    #[command(flatten)]
    attachments: SpotAttachmentFlags,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Policy {
    instance_selections: BTreeMap<String, Written>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written {
    machine_types: Vec<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// One `--instance-selection`.
#[derive(Clone)]
struct Typed {
    name: Option<String>,
    selection: Written,
    /// gcloud takes any key, and drops those that it does not know.
    dropped: Vec<String>,
}

impl Capacity {
    pub fn call(self, context: &Context) -> Result<Call<Advice>> {
        let (flag, written) = self.selections();
        context.check_with_flag((Field::MachineType, flag), |problems| {
            if written.len() < self.instance_selection.len() {
                problems.refuse(flag, "two selections have the same name");
            }
            for key in self.instance_selection.iter().flat_map(|typed| &typed.dropped) {
                let rule = format!("`{key}` is left out; the keys are {}", listed(SELECTION_KEYS));
                problems.warn(flag, rule);
            }
            if !context.settings.calls_alpha() {
                self.warn_of_alpha_fields(&written, problems);
            }
            let project = context.project(problems);
            let zones: Vec<Zone> =
                problems.parse_all("--zones", self.zones.as_deref().unwrap_or_default());
            let region = match (&self.region, &self.zones) {
                (None, Some(_)) => zones.first().map(Zone::region),
                (given, _) => context.settings.required(
                    Field::Region,
                    given.as_deref(),
                    "compute/region",
                    problems,
                ),
            };
            let selections =
                written.into_iter().map(|(name, one)| (name, one.check(problems))).collect();
            let question = Question {
                model: self.provisioning_model,
                size: self.size,
                shape: self.target_distribution_shape,
                zones,
                selections,
                accelerators: self.attachments.accelerator,
                local_ssds: self.attachments.local_ssd_count,
                max_run: self.max_run_duration,
                topology: self.accelerator_topology,
            };
            question.check(problems);
            question.check_zones(region.as_ref(), problems);
            Some(Call::capacity(&project?, &region?, &question))
        })
    }

    fn warn_of_alpha_fields(&self, written: &BTreeMap<String, Written>, problems: &mut Problems) {
        for (field, is_given) in [
            ("--max-run-duration", self.max_run_duration.is_some()),
            ("--accelerator-topology", self.accelerator_topology.is_some()),
            ("rank", written.values().any(|one| one.rest.contains_key("rank"))),
        ] {
            if is_given {
                problems.warn(field, "only the alpha API has this; begin with `alpha compute`");
            }
        }
    }

    /// The selections, and the flag that gave them. A named one wins over a bare list, as in gcloud.
    fn selections(&self) -> (&'static str, BTreeMap<String, Written>) {
        if let Some(policy) = &self.instance_flexibility_policy {
            ("--instance-flexibility-policy", policy.instance_selections.clone())
        } else if !self.instance_selection.is_empty() {
            let named = |(typed, number): (&Typed, u32)| {
                let name = typed.name.clone().unwrap_or_else(|| Selection::name(number));
                (name, typed.selection.clone())
            };
            ("--instance-selection", self.instance_selection.iter().zip(1..).map(named).collect())
        } else {
            let List(machine_types) =
                self.instance_selection_machine_types.clone().unwrap_or_default();
            let only = (Selection::name(1), Written { machine_types, rest: Map::new() });
            ("--instance-selection-machine-types", [only].into())
        }
    }
}

impl Written {
    fn check(self, problems: &mut Problems) -> Selection {
        Selection {
            machine_types: problems.parse_all(Field::MachineType, &self.machine_types),
            rest: self.rest,
        }
    }
}

const SELECTION_KEYS: [&str; 5] =
    ["name", "machine-type", "accelerator-type", "accelerator-count", "rank"];

fn selection(text: &str) -> std::result::Result<Typed, String> {
    let pairs = Pairs::with_any_keys(text)?;
    let machine_types: Vec<_> = pairs.all("machine-type").map(Into::into).collect();
    if machine_types.is_empty() {
        return Err("give at least one machine-type".into());
    }
    let mut rest = Map::new();
    match (pairs.all("accelerator-type").last(), pairs.get("accelerator-count", count)?) {
        (Some(kind), each) => {
            let kind = accelerator_type(kind);
            let each = each.unwrap_or(1);
            let gpus = json!([{"acceleratorType": kind, "acceleratorCount": each}]);
            rest.insert("guestAccelerators".into(), gpus);
        }
        (None, Some(_)) => return Err("accelerator-count needs an accelerator-type".into()),
        (None, None) => {}
    }
    rest.extend(pairs.get("rank", count)?.map(|rank| ("rank".into(), rank.to_string().into())));
    Ok(Typed {
        name: pairs.all("name").last().map(Into::into),
        selection: Written { machine_types, rest },
        dropped: pairs.unknown(&SELECTION_KEYS).map(Into::into).collect(),
    })
}

fn policy(text: &str) -> std::result::Result<Policy, String> {
    let read = if text.trim_start().starts_with('{') {
        yaml_file::parse(text)
    } else {
        yaml_file::read(text.as_ref())
    };
    read.map(|(policy, _)| policy)
}
