//! The code for the fields of one struct or variant. Whatever can fail to compile has the span of its field.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Fields, Ident, Member, Type};

use crate::attributes::{Coding, FieldAttributes, Role};

pub(crate) struct FieldList {
    /// `Self`, or `Self::Variant`.
    path: TokenStream,
    pub(crate) name: String,
    fields: Vec<Field>,
}

struct Field {
    member: Member,
    index: usize,
    declared: Type,
    role: Option<Role>,
    coding: Coding,
}

impl FieldList {
    pub(crate) fn parse(path: TokenStream, name: &Ident, declared: &Fields) -> syn::Result<Self> {
        let mut fields: Vec<Field> = Vec::new();
        for (index, (field, member)) in declared.iter().zip(declared.members()).enumerate() {
            let FieldAttributes { role, coding } = FieldAttributes::parse(&field.attrs)?;
            if role.is_some() && fields.iter().any(|earlier| earlier.role == role) {
                return Err(Error::new_spanned(field, "an earlier field has this role; give it to one field only"));
            }
            fields.push(Field { member, index, declared: field.ty.clone(), role, coding });
        }
        Ok(Self { path, name: name.unraw().to_string(), fields })
    }

    pub(crate) fn has_own_position(&self) -> bool {
        self.fields.iter().any(|field| field.role == Some(Role::Position))
    }

    /// The error for a velocity or a rotation in a type that has no position.
    pub(crate) fn needless_motion(&self) -> Option<Error> {
        let field = self.fields.iter().find(|field| matches!(field.role, Some(Role::Velocity | Role::Rotation)))?;
        Some(Error::new(field.span(), "only an entity moves; mark a field of this type with `#[state(position)]`"))
    }

    /// An expression for whether a field, or a field of a field, is a position.
    pub(crate) fn has_position(&self) -> TokenStream {
        let is_own = self.has_own_position();
        let nested = self.fields.iter().filter_map(Field::state_type).map(|ty| constant(ty, "HAS_POSITION"));
        quote!(#is_own #(|| #nested)*)
    }

    /// An expression for how many numbers the fields are, if they are nothing else.
    pub(crate) fn numbers(&self) -> TokenStream {
        let encoded = self.fields.iter().filter(|field| !matches!(field.coding, Coding::Skip));
        let counts = encoded.map(|field| match field.state_type().filter(|_| field.role.is_none()) {
            Some(ty) => constant(ty, "NUMBERS"),
            None => quote!(::core::option::Option::None),
        });
        quote!(__p::sum_of_numbers(&[#(#counts),*]))
    }

    pub(crate) fn wildcard_pattern(&self) -> TokenStream {
        let path = &self.path;
        quote!(#path { .. })
    }

    /// A pattern that binds each encoded field.
    pub(crate) fn pattern(&self, prefix: &str) -> TokenStream {
        let path = &self.path;
        let bindings = self.encoded().map(|field| {
            let (member, binding) = (&field.member, field.binding(prefix));
            quote!(#member: #binding)
        });
        quote!(#path { #(#bindings,)* .. })
    }

    pub(crate) fn encode(&self) -> TokenStream {
        self.encoded().map(Field::encode).collect()
    }

    pub(crate) fn decode(&self) -> TokenStream {
        let (path, members) = (&self.path, self.fields.iter().map(|field| &field.member));
        let values = self.fields.iter().map(Field::decode);
        quote!(#path { #(#members: #values),* })
    }

    pub(crate) fn latch(&self) -> TokenStream {
        let latch = |field: &Field| {
            let (ours, newer, ty) = (field.binding("field"), field.binding("newer"), &field.declared);
            match field.coding {
                Coding::State => quote_spanned!(field.span()=> <#ty as __p::State>::latch(#ours, #newer);),
                _ => quote!(*#ours = #newer;),
            }
        };
        self.encoded().map(latch).collect()
    }

    pub(crate) fn declare(&self) -> TokenStream {
        let (name, has_position) = (&self.name, self.has_position());
        let fields = self.encoded().map(Field::declare);
        quote!(__layout.variant(#name, #has_position); #(#fields)*)
    }

    fn encoded(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| !matches!(field.coding, Coding::Skip))
    }
}

fn constant(ty: &Type, name: &str) -> TokenStream {
    let name = Ident::new(name, ty.span());
    quote_spanned!(ty.span()=> <#ty as __p::State>::#name)
}

impl Field {
    fn span(&self) -> Span {
        self.declared.span()
    }

    fn name(&self) -> String {
        match &self.member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(_) => self.index.to_string(),
        }
    }

    fn binding(&self, prefix: &str) -> Ident {
        format_ident!("__{prefix}_{}", self.index, span = self.span())
    }

    /// The type whose `State` encodes the field.
    fn state_type(&self) -> Option<&Type> {
        match &self.coding {
            Coding::State => Some(&self.declared),
            Coding::Via(ty) => Some(ty),
            Coding::Serde | Coding::Skip => None,
        }
    }

    fn channel(&self) -> Option<TokenStream> {
        match self.role? {
            Role::Position => Some(quote!(__p::Motion::Position)),
            Role::Velocity => Some(quote!(__p::Motion::Velocity)),
            Role::Rotation => Some(quote!(__p::Motion::Rotation)),
            Role::Owner | Role::Predicted | Role::Kind => None,
        }
    }

    fn encode(&self) -> TokenStream {
        let (name, binding, span) = (self.name(), self.binding("field"), self.span());
        let Some(ty) = self.state_type() else {
            return quote_spanned!(span=> __out.field(#name, |__out| __out.serialized(#binding)););
        };
        let value = match self.coding {
            Coding::Via(_) => {
                quote_spanned!(span=> &::core::convert::Into::<#ty>::into(::core::clone::Clone::clone(#binding)))
            }
            _ => quote!(#binding),
        };
        let encode = match self.channel() {
            Some(channel) => quote_spanned!(span=> __out.motion::<#ty>(#channel, #value)),
            None => quote_spanned!(span=> <#ty as __p::State>::encode(#value, __out)),
        };
        let role = match self.role {
            Some(Role::Owner) => quote_spanned!(span=> __out.owner(__p::PlayerNumber::player_number(#value));),
            Some(Role::Predicted) => quote_spanned!(span=> __out.predicted(*#value);),
            Some(Role::Kind) => quote_spanned!(span=> __out.kind(*#value);),
            _ => quote!(),
        };
        quote!(#role __out.field(#name, |__out| #encode);)
    }

    fn decode(&self) -> TokenStream {
        let (declared, span) = (&self.declared, self.span());
        let value = match (self.state_type(), self.channel()) {
            (Some(ty), Some(channel)) => quote_spanned!(span=> __input.motion::<#ty>(#channel)?),
            (Some(ty), None) => quote_spanned!(span=> <#ty as __p::State>::decode(__input)?),
            (None, _) if matches!(self.coding, Coding::Serde) => {
                quote_spanned!(span=> __input.serialized::<#declared>()?)
            }
            (None, _) => quote_spanned!(span=> <#declared as ::core::default::Default>::default()),
        };
        match self.coding {
            Coding::Via(_) => quote_spanned!(span=> ::core::convert::Into::<#declared>::into(#value)),
            _ => value,
        }
    }

    fn declare(&self) -> TokenStream {
        let (name, span) = (self.name(), self.span());
        let Some(ty) = self.state_type() else { return quote!(__layout.name(#name);) };
        let numbers = constant(ty, "NUMBERS");
        let (counts, problem) = match self.role {
            Some(Role::Position | Role::Velocity) => (
                quote!(1..=3),
                "this must be one, two or three numbers of `f32`, `f64`, or an integer of up to 32 bits",
            ),
            Some(Role::Rotation) => (quote!(1 | 4), "a rotation must be an angle in radians, or a quaternion"),
            _ => return quote_spanned!(span=> __layout.name(#name); <#ty as __p::State>::declare(__layout);),
        };
        let channel = self.channel();
        quote_spanned! {span=>
            const { ::core::assert!(::core::matches!(#numbers, ::core::option::Option::Some(#counts)), #problem) };
            __layout.name(#name);
            __layout.motion::<#ty>(#channel);
        }
    }
}
