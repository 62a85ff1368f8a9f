//! `#[derive(State)]`. The trait `State` documents what it accepts.

mod attributes;
mod fields;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, parse_macro_input, parse_quote};

use attributes::is_interpolated;
use fields::FieldList;

/// Makes a struct or an enum part of a networked world, an input, an event or a message.
#[proc_macro_derive(State, attributes(state))]
pub fn derive_state(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    if let Some(lifetime) = input.generics.lifetimes().next() {
        return Err(Error::new_spanned(lifetime, "a `State` cannot borrow; let it own its data"));
    }
    let is_interpolated = is_interpolated(&input.attrs)?;
    let name = &input.ident;
    let (variants, methods) = match &input.data {
        Data::Struct(data) => {
            let fields = FieldList::parse(quote!(Self), name, &data.fields)?;
            let methods = struct_methods(&fields);
            (vec![fields], methods)
        }
        Data::Enum(data) if !data.variants.is_empty() => {
            let parse = |variant: &syn::Variant| {
                if let Some(attribute) = variant.attrs.iter().find(|it| it.path().is_ident("state")) {
                    return Err(Error::new_spanned(attribute, "put `#[state(..)]` on a field, or on the enum"));
                }
                let name = &variant.ident;
                FieldList::parse(quote!(Self::#name), name, &variant.fields)
            };
            let variants = data.variants.iter().map(parse).collect::<syn::Result<Vec<_>>>()?;
            let methods = enum_methods(&variants);
            (variants, methods)
        }
        _ => return Err(Error::new_spanned(name, "`State` is for structs, and for enums that have a variant")),
    };
    let is_entity = variants.iter().any(FieldList::has_own_position);
    if !is_entity && let Some(error) = variants.iter().find_map(FieldList::needless_motion) {
        return Err(error);
    }
    let has_position = variants.iter().map(FieldList::has_position);
    let kinds = variants.iter().map(|variant| {
        let (pattern, name) = (variant.wildcard_pattern(), &variant.name);
        quote!(#pattern => #name)
    });
    let declarations = variants.iter().map(FieldList::declare);

    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(__p::State));
    }
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    // Only a type that also implements `Simulation` has a game to register, which the probe finds out.
    let registration = input.generics.params.is_empty().then(|| {
        quote! {
            __p::inventory::submit! {
                __p::Registration(|| {
                    #[allow(unused_imports)]
                    use __p::{IsSimulation as _, IsOtherState as _};
                    (&__p::Probe::<#name>(::core::marker::PhantomData)).game()
                })
            }
        }
    });
    Ok(quote! {
        const _: () = {
            use ::plugsync::__derive as __p;

            #[automatically_derived]
            impl #impl_generics __p::State for #name #type_generics #where_clause {
                const IS_ENTITY: bool = #is_entity;
                const HAS_POSITION: bool = #(#has_position)||*;
                const IS_INTERPOLATED: bool = #is_interpolated;

                #methods

                fn kind(&self) -> &'static str {
                    match self { #(#kinds,)* }
                }

                fn declare(__layout: &mut __p::Layout) {
                    __layout.composite::<Self>(|__layout| { #(#declarations)* });
                }
            }

            #registration
        };
    })
}

fn struct_methods(fields: &FieldList) -> TokenStream {
    let (pattern, encode, decode) = (fields.pattern("field"), fields.encode(), fields.decode());
    let (newer, latch, numbers) = (fields.pattern("newer"), fields.latch(), fields.numbers());
    quote! {
        const NUMBERS: ::core::option::Option<usize> = #numbers;

        fn encode(&self, __out: &mut __p::Encoder) {
            let #pattern = self;
            __out.composite(self, |__out| { #encode });
        }

        fn decode(__input: &mut __p::Decoder<'_>) -> ::core::option::Option<Self> {
            __input.composite(|__input| ::core::option::Option::Some(#decode))
        }

        fn latch(&mut self, __newer: Self) {
            let (#pattern, #newer) = (self, __newer);
            #latch
        }
    }
}

fn enum_methods(variants: &[FieldList]) -> TokenStream {
    let encoders = variants.iter().zip(0u64..).map(|(variant, index)| {
        let (pattern, name, encode) = (variant.pattern("field"), &variant.name, variant.encode());
        quote!(#pattern => { __out.variant(#index, #name); #encode })
    });
    let decoders = variants.iter().zip(0u64..).map(|(variant, index)| {
        let decode = variant.decode();
        quote!(#index => ::core::option::Option::Some(#decode))
    });
    quote! {
        fn encode(&self, __out: &mut __p::Encoder) {
            __out.composite(self, |__out| match self { #(#encoders)* });
        }

        fn decode(__input: &mut __p::Decoder<'_>) -> ::core::option::Option<Self> {
            __input.composite(|__input| match __input.plain::<u64>()? {
                #(#decoders,)*
                _ => ::core::option::Option::None,
            })
        }
    }
}
