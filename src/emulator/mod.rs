//! A local Compute API over raw JSON, and a little of Cloud Storage, with made-up capacity.
//!
//! It is a witness: it shares no type or rule with the client, or one mistake would pass on
//! both sides.

mod advice;
mod changes;
mod control;
mod faults;
mod inventory;
mod pages;
mod quotas;
mod requests;
mod reservations;
mod rewrites;
mod routes;
mod rules;
mod scalars;
mod scenario;
mod server;
mod storage;
mod wire;
mod world;

use std::sync::{Mutex, MutexGuard, PoisonError};

use hyper::{Request, Response};

use self::faults::Fault;
use self::routes::{Kind, Route};
pub use self::scenario::Scenario;
pub use self::server::serve;
use self::wire::{Answer, Call, Refusal, Time};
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
        let id = self.world().id.as_str().try_into().expect("a valid header");
        response.headers_mut().insert("x-emulator-id", id);
        Some(response)
    }

    async fn answer(&self, call: &Call) -> Option<Response<Vec<u8>>> {
        let Some(route) = Route::find(call) else {
            return Some(wire::respond(Err(Refusal::not_found(&call.path))));
        };
        // One lock covers the check for capacity and the booking, so a race has one winner.
        let (response, delay) = {
            let mut world = self.world();
            world.catch_up(self.clock.now());
            let fault = world.receive(&route, call);
            let answer = fault
                .takes_effect()
                .then(|| dispatch(&mut world, &route, call, &fault, self.clock.now()));
            (
                fault.respond(answer).map(|reply| storage::dress(reply, call)),
                world.latency() + fault.delay(),
            )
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

fn dispatch(
    world: &mut World,
    route: &Route,
    call: &Call,
    fault: &Fault,
    now: Time,
) -> Answer<Response<Vec<u8>>> {
    world.admit(route)?;
    let body = match route.kind {
        Kind::CalendarMode => world.advise_window(route, &call.body, now),
        Kind::Extension => world.advise_extension(route, &call.body),
        Kind::Capacity => world.advise_spot(route, &call.body),
        Kind::History => world.spot_history(route, &call.body, now),
        Kind::Get => world.read(route, now),
        Kind::List => world.list_requests(route, call, now),
        Kind::Regions => world.list_regions(route, call),
        Kind::Region => Ok(world.show_region(route.project, route.place)),
        Kind::Project => Ok(world.show_project(route.project)),
        Kind::QuotaInfo => world.quota_info(route),
        Kind::Instances => world.instances(route, call),
        Kind::Operation => world.operation(route),
        Kind::Permissions => Ok(world.granted(&call.body)),
        Kind::Reservations | Kind::Reservation => world.reservations(route, call, now),
        Kind::Share | Kind::Insert | Kind::Update | Kind::Cancel | Kind::Delete => {
            world.change(route, call, fault, now)
        }
        Kind::ObjectGet | Kind::ObjectInsert | Kind::ObjectDelete => {
            return world.storage.serve(route, call);
        }
    }?;
    Ok(wire::respond(Ok(fault.patch(body))))
}
