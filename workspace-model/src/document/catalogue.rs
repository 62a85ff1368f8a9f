//! Lists the plug-ins of a trait by asking the decoder, so that no plug-in needs to describe itself.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Tree;
use super::fault::Fault;
use super::tree::Shape;

/// One plug-in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// Its name in RON.
    pub name: &'static str,
    /// Its parameters, in declared order.
    pub parameters: Vec<Parameter>,
}

/// One parameter of a plug-in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in RON.
    pub name: &'static str,
    /// Its default as RON, unless it must be given.
    pub default: Option<String>,
}

/// Every plug-in that is linked into the program and decodes as `P`, in order of name.
pub fn catalogue<P: Serialize + DeserializeOwned>() -> Vec<Listing> {
    match bare(None).attempt::<P>() {
        (Err(Fault::UnknownName(names)), _) => names.into_iter().map(listing::<P>).collect(),
        _ => Vec::new(),
    }
}

/// The fields that a struct may have, even those that it leaves out when it is encoded.
pub fn fields_of<T: DeserializeOwned>() -> &'static [&'static str] {
    bare(None).attempt::<T>().1.first_fields.unwrap_or_default()
}

fn listing<P: Serialize + DeserializeOwned>(name: &'static str) -> Listing {
    let fields = bare(Some(name)).attempt::<P>().1.first_fields.unwrap_or_default();
    // Decoding makes up each field that must be given, and leaves the rest to their defaults.
    let decoded = bare(Some(name)).decode::<P>();
    let spelt_out = decoded.value.and_then(|value| Tree::encode(&value).ok());
    let parameter = |&name: &&'static str| {
        let default = spelt_out.as_ref().and_then(|tree| tree.get(&[name])).map(Tree::to_string);
        Parameter { name, default: default.filter(|_| decoded.tree.get(&[name]).is_none()) }
    };
    Listing { name, parameters: fields.iter().map(parameter).collect() }
}

/// A plug-in's tree without the parameters that have their defaults, in plug-ins of its own kind inside it too.
pub(crate) fn without_defaults<P: Serialize + DeserializeOwned>(mut plug_in: Tree) -> Tree {
    let Some(listing) = catalogue::<P>().into_iter().find(|listing| plug_in.name() == Some(listing.name)) else {
        return plug_in;
    };
    let is_default = |value: &Tree| {
        let parameter = listing.parameters.iter().find(|parameter| value.key() == Some(parameter.name));
        parameter.is_some_and(|parameter| parameter.default == Some(value.to_string()))
    };
    let chosen = plug_in.children.drain(..).filter(|value| !is_default(value)).map(without_defaults::<P>);
    plug_in.children = Vec::from_iter(chosen);
    plug_in
}

fn bare(name: Option<&str>) -> Tree {
    Tree { shape: Shape::Struct, name: name.map(String::from), ..Tree::string("", "") }
}
