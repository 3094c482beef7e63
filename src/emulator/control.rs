//! The routes under `/emulator/`, with which a test steers it.

use serde::Deserialize;
use serde_json::json;

use super::scalars::{Moment, Span};
use super::wire::{Answer, Call, Refusal, require, stamp};
use super::world::World;
use super::{Emulator, Scenario};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Move {
    Advance(Span),
    Set(Moment),
}

impl Emulator {
    pub(super) fn control(&self, call: &Call) -> Answer {
        let mistake = |error: serde_json::Error| Refusal::invalid(error.to_string());
        match (call.method.as_str(), call.path.as_str()) {
            ("GET", "/emulator/calls") => return Ok(json!({"calls": self.world().calls})),
            ("GET", "/emulator/requests") => {
                let mut world = self.world();
                let now = self.clock.now();
                world.catch_up(now);
                let shown: Vec<_> =
                    world.requests.iter().map(|one| one.show(super::PROJECT, now)).collect();
                return Ok(json!({"requests": shown}));
            }
            ("GET", "/emulator/clock") => {}
            ("POST", "/emulator/clock") => {
                let now = self.clock.now();
                let then = match Move::deserialize(&call.body).map_err(mistake)? {
                    Move::Advance(Span(length)) => now + length,
                    Move::Set(moment) => moment.from(now),
                };
                let year = chrono::Datelike::year(&then);
                require((1970..9000).contains(&year), "The clock goes no further")?;
                self.clock.set(then);
            }
            ("PUT", "/emulator/scenario") => {
                *self.world() =
                    World::new(Scenario::deserialize(&call.body).map_err(mistake)?, &self.clock);
            }
            _ => return Err(Refusal::not_found(&call.path)),
        }
        Ok(json!({"now": stamp(self.clock.now())}))
    }
}
