//! The closed sets of words that flags choose from.

use std::fmt::Display;

pub trait Choice: Copy + Display + Send + Sync + 'static {
    const ALL: &'static [Self];

    /// The word for this choice, spelled as the API spells it if the API has it.
    fn word(self) -> &'static str;

    /// Reads a word in either case, with dashes or underscores.
    fn read(text: &str) -> Option<Self> {
        let wanted = text.trim().replace('-', "_");
        Self::ALL.iter().copied().find(|choice| choice.word().eq_ignore_ascii_case(&wanted))
    }
}

/// Declares an enum for each set of words, and implements [`Choice`] for it.
macro_rules! choices {
    ($($name:ident { $($variant:ident = $word:literal),+ })+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl Choice for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }
    )+};
}

choices! {
    Workload { Batch = "BATCH", Serving = "SERVING" }
    Interface { Scsi = "SCSI", Nvme = "NVME" }
    Deployment { Dense = "DENSE", Flexible = "FLEXIBLE" }
    Planning { Draft = "DRAFT", Submitted = "SUBMITTED" }
    Mode { Calendar = "CALENDAR", Default = "DEFAULT" }
    Scheduling { Grouped = "GROUPED", Independent = "INDEPENDENT" }
    CommitmentPlan { OneYear = "TWELVE_MONTH", ThreeYears = "THIRTY_SIX_MONTH" }
    PreviousTerms { Extend = "EXTEND" }
    ShareSetting { Local = "local", Projects = "projects" }
    ZonePolicy { Allow = "ALLOW", Deny = "DENY" }
    Provisioning { Spot = "SPOT", FlexStart = "FLEX_START" }
    // `SpotOnly` is the provisioning model for the history of capacity, which takes only Spot.
    SpotOnly { Spot = "SPOT" }
    Shape { Any = "ANY", AnySingleZone = "ANY_SINGLE_ZONE", Balanced = "BALANCED" }
    HistoryKind { Preemption = "PREEMPTION", Price = "PRICE" }
    // The milestones are the states that a request passes through, in their order.
    Milestone {
        PendingApproval = "PENDING_APPROVAL",
        Approved = "APPROVED",
        Procuring = "PROCURING",
        Provisioning = "PROVISIONING",
        Fulfilled = "FULFILLED"
    }
    Prefer { Earliest = "earliest", Cheapest = "cheapest" }
    Verbosity {
        Debug = "debug",
        Info = "info",
        Warning = "warning",
        Error = "error",
        Critical = "critical",
        None = "none"
    }
    MessageFormat { Text = "text", Json = "json" }
    WayPrefer { Best = "best", Cheapest = "cheapest" }
    SpotPrefer { Odds = "odds", Cheapest = "cheapest" }
    // A consumer is a tool or service that can start VMs on a reservation.
    Consumer {
        Vm = "vm",
        Mig = "mig",
        Gke = "gke",
        Vertex = "vertex",
        Slurm = "slurm",
        Xpk = "xpk",
        SkyPilot = "skypilot",
        Terraform = "terraform"
    }
}
