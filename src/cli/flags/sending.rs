//! `--async` and `--request-id`

use clap::Args;
use uuid::Uuid;

#[derive(Args)]
#[command(next_help_heading = "Sending")]
pub struct Sending {
    /// Return once the call is accepted, without waiting for the outcome
    #[arg(long = "async")]
    pub detach: bool,
    /// A UUID under which Google carries the change out only once [default: a new one]
    #[arg(long, value_name = "UUID", value_parser = request_id)]
    pub request_id: Option<Uuid>,
}

pub fn request_id(text: &str) -> std::result::Result<Uuid, String> {
    let id = text.trim().parse::<Uuid>().ok().filter(|id| !id.is_nil());
    id.ok_or_else(|| "write a UUID that is not all zeros, as uuidgen prints one".into())
}
