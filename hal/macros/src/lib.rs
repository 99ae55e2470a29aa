//! The macro `avbus::handles!`. The crate `avbus-codegen` does its work.

use std::{env, path::PathBuf};

use avbus_codegen::Handles;
use proc_macro::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Ident, LitStr, Token, Visibility};

/// Makes a module with the typed handles of an ICD: `handles!(pub mod fws = "icd/fws.toml");`
///
/// The path starts at the folder of your `Cargo.toml`. The crate is built again when the file changes.
#[proc_macro]
pub fn handles(input: TokenStream) -> TokenStream {
    expand.parse(input).unwrap_or_else(|error| error.into_compile_error().into())
}

fn expand(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let (attributes, visibility) = (Attribute::parse_outer(input)?, input.parse::<Visibility>()?);
    let (name, file) = declaration(input)
        .map_err(|error| Error::new(error.span(), "expected `mod NAME = \"path/to/icd.toml\"`"))?;
    let path = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(file.value());
    let source = Handles::new(&path).source().map_err(|problems| Error::new(file.span(), problems))?;

    // Including the file is what tells Cargo to watch it.
    let body =
        format!("{{ {source} const _: &[u8] = ::core::include_bytes!({:?}); }}", path.to_string_lossy());
    let mut module = TokenStream::from(quote!(#(#attributes)* #visibility mod #name));
    module.extend(body.parse::<TokenStream>().map_err(|error| Error::new(file.span(), error))?);
    Ok(module)
}

fn declaration(input: ParseStream<'_>) -> syn::Result<(Ident, LitStr)> {
    input.parse::<Token![mod]>()?;
    let name = input.parse()?;
    input.parse::<Token![=]>()?;
    Ok((name, input.parse()?))
}
