//! The rows of gcap's own commands. A row's keys are its fields, so the two cannot drift apart.

use crate::render::RowKey;

pub trait Row: serde::Serialize {
    fn keys() -> Vec<RowKey>;
}

/// Declares a row. It may begin with all the keys of another, as `..field: OtherRow;`. A field
/// whose name begins with `_` is no key.
macro_rules! row {
    ($(#[$note:meta])* $visible:vis struct $name:ident<'a> {
        $(..$base:ident: $base_type:ty;)?
        $($(#[$field_note:meta])* $field_visible:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$note])*
        #[derive(serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        $visible struct $name<'a> {
            $(#[serde(flatten)] pub $base: $base_type,)?
            $($(#[$field_note])* $field_visible $field: $type,)*
        }

        impl<'a> $crate::cli::output::row::Row for $name<'a> {
            fn keys() -> Vec<$crate::render::RowKey> {
                let own = [$($crate::cli::output::row::key(stringify!($field), stringify!($type))),*];
                let keys = own.into_iter().flatten();
                $(let keys = <$base_type as $crate::cli::output::row::Row>::keys().into_iter().chain(keys);)?
                keys.collect()
            }
        }
    };
}

pub(crate) use row;

pub fn key(field: &str, its_type: &str) -> Option<RowKey> {
    let mut words = field.split('_');
    let first = words.next().filter(|first| !first.is_empty())?;
    let rest = words.map(|word| word[..1].to_uppercase() + &word[1..]);
    let is_list = its_type.contains("Vec") || its_type.contains('[');
    Some(RowKey { name: first.to_owned() + &String::from_iter(rest), is_plain: !is_list })
}
