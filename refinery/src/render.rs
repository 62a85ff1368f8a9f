//! A plan as text, JSON, DOT and SVG.

mod dot;
mod figure;
mod json;
mod svg;
mod text;
