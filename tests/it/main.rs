//! gcap from the outside. Everything here stays on loopback, with made-up credentials.

mod book;
mod command_line;
mod conformance;
mod credentials;
mod docs;
mod emulator;
mod find;
mod follow;
mod network;
mod process;
mod purchase;
mod schedules;
mod support;
mod transcripts;
