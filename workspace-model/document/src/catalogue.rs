//! Lists the plug-ins of a trait by probing the decoder, so that plug-ins need not describe themselves.

use std::cell::RefCell;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Tree;
use crate::error::{DecodeError, ErrorTrace};
use crate::tree::TreeKind;

/// The description of one plug-in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// The plug-in's name in RON.
    pub name: &'static str,
    /// The plug-in's parameters, in declared order.
    pub parameters: Vec<Parameter>,
}

/// One parameter of a plug-in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// The parameter's name in RON.
    pub name: &'static str,
    /// The default value as RON, or `None` if the parameter is required.
    pub default: Option<String>,
}

/// Lists every plug-in that is linked into the program and decodes as `P`, sorted by name.
pub fn catalogue<P: Serialize + DeserializeOwned>() -> Vec<Listing> {
    list_plug_ins(&|tree, trace| Ok(Tree::encode(&tree.deserialize::<P>(trace)?).ok()))
}

/// The fields that a struct accepts, including those that it skips when it is encoded.
pub fn fields_of<T: DeserializeOwned>() -> &'static [&'static str] {
    first_fields(&empty_struct(None), &|tree, trace| tree.deserialize::<T>(trace).map(|_| None))
}

/// Decodes a tree as some type, and returns the value encoded again if it can be. This hides the type from the
/// functions below, so that they are compiled once.
type RoundTripFn<'a> = dyn Fn(&Tree, &RefCell<ErrorTrace>) -> Result<Option<Tree>, DecodeError> + 'a;

fn list_plug_ins(round_trip: &RoundTripFn<'_>) -> Vec<Listing> {
    match round_trip(&empty_struct(None), &RefCell::default()) {
        Err(DecodeError::UnknownName(names)) => names.into_iter().map(|name| listing(name, round_trip)).collect(),
        _ => Vec::new(),
    }
}

fn first_fields(tree: &Tree, round_trip: &RoundTripFn<'_>) -> &'static [&'static str] {
    let trace = RefCell::default();
    // The fields are recorded whether or not decoding succeeds.
    let _ = round_trip(tree, &trace);
    trace.into_inner().first_fields.unwrap_or_default()
}

fn listing(name: &'static str, round_trip: &RoundTripFn<'_>) -> Listing {
    let mut tree = empty_struct(Some(name));
    let fields = first_fields(&tree, round_trip);
    // Decoding inserts a placeholder for each required field, and gives the other fields their defaults.
    let mut encoded = None;
    tree.patch_until_decoded(&mut |tree, trace| round_trip(tree, trace).map(|result| encoded = result));
    let parameter = |&name: &&'static str| {
        let default = encoded.as_ref().and_then(|encoded| encoded.get(&[name])).map(Tree::to_string);
        Parameter { name, default: default.filter(|_| tree.get(&[name]).is_none()) }
    };
    Listing { name, parameters: fields.iter().map(parameter).collect() }
}

/// Removes the parameters that have their default values from a plug-in, and from any nested plug-in in `listings`.
pub(crate) fn without_defaults(mut plug_in: Tree, listings: &[Listing]) -> Tree {
    let Some(listing) = listings.iter().find(|listing| plug_in.name() == Some(listing.name)) else {
        return plug_in;
    };
    let is_default = |value: &Tree| {
        let parameter = listing.parameters.iter().find(|parameter| value.key() == Some(parameter.name));
        parameter.is_some_and(|parameter| parameter.default == Some(value.to_string()))
    };
    let chosen = plug_in.children.drain(..).filter(|value| !is_default(value));
    plug_in.children = chosen.map(|value| without_defaults(value, listings)).collect();
    plug_in
}

/// A struct with no fields: `Name`, or `()`.
fn empty_struct(name: Option<&str>) -> Tree {
    Tree { kind: TreeKind::Struct, name: name.map(String::from), ..Tree::string("", "") }
}
