//! Encodes a Rust value as a tree, with every default written out.

use ron::extensions::Extensions;
use serde::Serialize;

use crate::file_path::FILE_MARK;
use crate::tree::TreeKind;
use crate::{Diagnostic, Source, Tree};

/// The name of the newtype that wraps a serialized plug-in, so that it can be printed as `Name(parameters)`.
pub(crate) const PLUG_IN_MARK: &str = "PlugsyncPlugIn";

/// Whether two values serialize to the same RON. A value that cannot be serialized equals nothing.
///
/// This compares declarations that hold plug-ins, whose traits do not require `PartialEq`.
pub fn same_ron<T: Serialize>(first: &T, second: &T) -> bool {
    to_ron(first).is_ok_and(|first| to_ron(second).is_ok_and(|second| first == second))
}

/// Takes a trait object, so that the large serializer of `ron` is compiled once and not for each type.
fn to_ron(value: &dyn erased_serde::Serialize) -> Result<String, Diagnostic> {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
    let style = ron::ser::PrettyConfig::new().struct_names(true).depth_limit(0);
    let text = ron::Options::default().with_default_extension(extensions).to_string_pretty(value, style);
    text.map_err(|error| {
        Diagnostic::new(format!("a value cannot be written as RON: {error}"), "check the plug-in's `Serialize`")
    })
}

impl Tree {
    /// The tree that decodes to `value`.
    pub fn encode(value: &impl Serialize) -> Result<Self, Diagnostic> {
        Self::encode_erased(value)
    }

    fn encode_erased(value: &dyn erased_serde::Serialize) -> Result<Self, Diagnostic> {
        let mut tree = Self::parse(&Source::inline("the defaults", &to_ron(value)?))?;
        tree.unwrap_marks();
        Ok(tree)
    }

    fn unwrap_marks(&mut self) {
        for child in &mut self.children {
            child.unwrap_marks();
        }
        let unwrapped = match (self.name.as_deref(), self.children.as_mut_slice()) {
            (Some(FILE_MARK), [path]) => {
                path.text().map(|text| Self::leaf(TreeKind::File(text.into()), path.span.clone()))
            }
            (Some(PLUG_IN_MARK), [map]) => {
                map.children.pop().map(|entry| Self { name: entry.key().map(String::from), ..entry })
            }
            _ => None,
        };
        if let Some(unwrapped) = unwrapped {
            self.replace(unwrapped);
        }
    }
}
