//! What a project holds, and what that costs.

pub mod capacity;
pub mod idle;
pub mod spend;
pub mod status;
