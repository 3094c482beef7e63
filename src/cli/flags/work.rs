//! The flags that say how much is wanted: a length, or an amount of work.

use chrono::TimeDelta;
use clap::{ArgGroup, Args};

use super::values::{Pairs, amount};
use crate::context::Context;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::limits::SHORTEST;
use crate::domain::search::need::work::Work;
use crate::domain::search::need::{Alternative, Need};
use crate::domain::values::problems::{Problems, listed};
use crate::domain::values::time::parse_duration;

#[derive(Args)]
#[command(next_help_heading = "How much", group = ArgGroup::new("amount").required(true))]
pub struct Amount {
    /// How long the window lasts, such as 14d
    #[arg(long, value_parser = parse_duration, group = "amount")]
    duration: Option<TimeDelta>,
    /// The work to be done; gcap chooses the count and the length
    #[arg(long, value_name = "N", value_parser = amount, group = "amount")]
    gpu_hours: Option<f64>,
    /// The same, for TPUs
    #[arg(long, value_name = "N", value_parser = amount, group = "amount")]
    chip_hours: Option<f64>,
    /// Hours of work that one GPU does in an hour, such as h200=1.3 [default: 1]
    #[arg(long, value_name = "MODEL=N,...", conflicts_with = "duration")]
    speed: Vec<Pairs>,
}

impl Amount {
    pub fn length(&self) -> TimeDelta {
        self.duration.unwrap_or(SHORTEST)
    }

    pub fn work(&self, has_count: bool) -> Option<Work> {
        Some(Work { hours: self.gpu_hours.or(self.chip_hours)?, has_count })
    }

    /// Gives each alternative its speed.
    pub fn apply(&self, alternatives: &mut [Alternative], problems: &mut Problems) {
        let is_of_tpus = matches!(alternatives[0].hardware, Hardware::Tpu { .. });
        if is_of_tpus && self.gpu_hours.is_some() {
            problems.refuse("--gpu-hours", "for TPUs, give --chip-hours");
        } else if !is_of_tpus && self.chip_hours.is_some() {
            problems.refuse("--chip-hours", "for GPUs, give --gpu-hours");
        }
        let models = listed(names(alternatives.iter()));
        let mut speeds = Vec::from_iter(self.speed.iter().flat_map(|Pairs(speeds)| speeds));
        // A machine type is the closer name, and wins over its GPU.
        speeds.sort_by_key(|(model, _)| alternatives.iter().any(|one| is_model(one, model)));
        for (model, speed) in speeds {
            let subject = format!("--speed={model}={speed}");
            let speed = amount(speed).map_err(|rule| problems.refuse(&*subject, rule)).ok();
            let is_named =
                |one: &Alternative| is_model(one, model) || name(one).eq_ignore_ascii_case(model);
            if !alternatives.iter().any(is_named) {
                problems.refuse(&*subject, format!("the models here are {models}"));
            }
            alternatives.iter_mut().filter(|one| is_named(one)).for_each(|one| one.speed = speed);
        }
    }
}

pub fn note_assumptions(need: &Need, context: &Context) {
    if need.work.is_none() {
        return;
    }
    context.ui.note("The job is taken to scale evenly: twice the count, half the time.");
    let unrated = names(need.alternatives.iter().filter(|one| one.speed.is_none()));
    if !unrated.is_empty() && names(need.alternatives.iter()).len() > 1 {
        let unrated = listed(unrated);
        context
            .ui
            .note(format!("The speed of {unrated} is taken to be 1; --speed gives your own."));
    }
}

fn is_model(one: &Alternative, model: &str) -> bool {
    one.hardware.model().eq_ignore_ascii_case(model)
}

fn name(one: &Alternative) -> &str {
    one.accelerators.as_ref().map_or(one.hardware.model(), |each| &each.name)
}

fn names<'a>(alternatives: impl Iterator<Item = &'a Alternative>) -> Vec<&'a str> {
    let mut names = Vec::from_iter(alternatives.map(name));
    names.sort();
    names.dedup();
    names
}
