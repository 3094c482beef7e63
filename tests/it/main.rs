//! gcap from the outside. Everything here stays on loopback, with made-up credentials.

mod book;
mod catalog;
mod choosing;
mod claims;
mod command_line;
mod conformance;
mod consent;
mod credentials;
mod docs;
mod doubt;
mod emulator;
mod find;
mod fleet;
mod follow;
mod map;
mod network;
mod oversize;
mod plans;
mod process;
mod purchase;
mod recipes;
mod schedules;
#[cfg(unix)]
mod setup_action;
mod slips;
mod spot;
mod stand_in;
mod support;
mod transcripts;
