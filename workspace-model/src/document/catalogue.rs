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

fn bare(name: Option<&str>) -> Tree {
    Tree { shape: Shape::Struct, name: name.map(String::from), ..Tree::string("", "") }
}
