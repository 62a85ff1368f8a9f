//! Type to tree, with every default spelt out.

use ron::extensions::Extensions;
use serde::Serialize;

use super::tree::Shape;
use super::{Diagnostic, Source, Tree};
use crate::assets::FILE_MARK;
use crate::plug_in::PLUG_IN_MARK;

impl Tree {
    /// The tree that decodes to `value`.
    pub fn encode(value: &impl Serialize) -> Result<Self, Diagnostic> {
        let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
        let style = ron::ser::PrettyConfig::new().struct_names(true).depth_limit(0);
        let text = ron::Options::default().with_default_extension(extensions).to_string_pretty(value, style);
        let text = text.map_err(|error| {
            Diagnostic::new(format!("a value cannot be written as RON: {error}"), "check the plug-in's `Serialize`")
        })?;
        let mut tree = Self::parse(&Source::inline("the defaults", &text))?;
        tree.unwrap_marks();
        Ok(tree)
    }

    fn unwrap_marks(&mut self) {
        self.children.iter_mut().for_each(Self::unwrap_marks);
        let unwrapped = match (self.name.as_deref(), self.children.as_mut_slice()) {
            (Some(FILE_MARK), [path]) => {
                path.text().map(|text| Self::leaf(Shape::File(text.into()), path.span.clone()))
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
