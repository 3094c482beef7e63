//! A local Compute API over raw JSON, with made-up capacity.
//!
//! It is a witness: it shares no type or rule with the client, or one mistake would pass on
//! both sides.

mod advice;
mod control;
mod faults;
mod inventory;
mod pages;
mod requests;
mod routes;
mod scalars;
mod scenario;
mod server;
mod wire;
mod world;

use std::sync::{Mutex, MutexGuard, PoisonError};

use hyper::{Request, Response};

use self::routes::Route;
pub use self::scenario::Scenario;
pub use self::server::serve;
use self::wire::{Call, Refusal};
use self::world::World;
use crate::clock::Clock;

pub const PROJECT: &str = "demo-project";

pub struct Emulator {
    clock: Clock,
    world: Mutex<World>,
}

impl Emulator {
    pub fn new(scenario: Scenario, clock: &Clock) -> Self {
        let clock = clock.fork();
        Self { world: World::new(scenario, &clock).into(), clock }
    }

    /// No response stands for a dropped connection.
    pub async fn handle(&self, request: Request<Vec<u8>>) -> Option<Response<Vec<u8>>> {
        let mut response = match Call::new(&request) {
            Ok(call) if call.path.starts_with("/emulator/") => wire::respond(self.control(&call)),
            Ok(call) => self.answer(&call).await?,
            Err(refusal) => wire::respond(Err(refusal)),
        };
        let now = wire::stamp(self.clock.now()).try_into().expect("a valid header");
        response.headers_mut().insert("x-emulator-time", now);
        Some(response)
    }

    async fn answer(&self, call: &Call) -> Option<Response<Vec<u8>>> {
        let Some(route) = Route::find(call) else {
            return Some(wire::respond(Err(Refusal::not_found(&call.path))));
        };
        // One lock covers the check for capacity and the booking, so a race has one winner.
        let (response, delay) = {
            let mut world = self.world();
            let fault = world.receive(&route, call);
            let answer = fault
                .takes_effect()
                .then(|| route.serve(&mut world, call, &fault, self.clock.now()));
            (fault.respond(answer), world.latency() + fault.delay())
        };
        if !delay.is_zero() {
            self.clock.sleep(delay).await;
        }
        response
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
