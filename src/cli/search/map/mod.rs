//! Draws a market, as text or as a picture.

pub mod chart;
pub mod picture;
pub mod svg;
