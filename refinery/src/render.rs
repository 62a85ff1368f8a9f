//! A plan as text, JSON, DOT and SVG.

mod diagram;
mod dot;
mod json;
mod svg;
mod text;
